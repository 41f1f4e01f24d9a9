"""Protein sequences, from FASTA or from a table with a Sequence column (UniProt's export)."""

import re
import string
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from gograph.core.errors import GographError
from gograph.core.evidence import AMINO_ACIDS, UNKNOWN_RESIDUE
from gograph.core.files import PathLike
from gograph.core.progress import say
from gograph.formats import codons
from gograph.formats.columns import PROTEIN, TAXON, UNIPROT_ACCESSION, taxon_ids
from gograph.formats.ids import protein_id
from gograph.formats.layout import Column, Layout
from gograph.formats.recognise import NoLayout
from gograph.formats.rows import MISSING
from gograph.formats.table import Table
from gograph.formats.text import Paths, blocks, expand

MAX_RESIDUES = 200_000
MAX_SEQUENCES = 10_000_000
SHORTEST_DNA = 16  # below this, a run of A, C, G and T may well be a peptide
MOST_NUCLEIC = 0.01  # of a file's records; so few are odd proteins or strays, not the wrong file

_LETTERS = string.ascii_uppercase + "*"
_RESIDUES = "".join(letter if letter in AMINO_ACIDS else UNKNOWN_RESIDUE for letter in _LETTERS)
_TO_RESIDUES = bytes.maketrans(_LETTERS.encode(), _RESIDUES.encode())
_TO_LETTERS = bytes(
    ord(c) if c in _LETTERS else 0 for c in bytes(range(256)).upper().decode("latin-1")
)
_LAYOUT = (string.whitespace + string.digits + "-.").encode()  # numbering and alignment gaps
_COMMENTS = re.compile(r"^ *(?:[#;!]|```).*", re.MULTILINE)
_TAXON = re.compile(r"\b(?:OX|TaxID)=(\d{1,9})\b")
# After any other id than an accession, a bare number could as well be a length.
_KAGGLE_HEADER = re.compile(rf"{UNIPROT_ACCESSION}\s+(?P<taxon>\d{{1,9}})")
_PLACEHOLDER = re.compile(  # what BioMart writes for a transcript that codes for no protein
    r"\s*(sequence unavailable|no \w+ is annotated for this transcript)\s*", re.IGNORECASE
)

SEQUENCE_TABLE = Layout(
    "table with a Sequence column",
    {
        "protein": PROTEIN,
        "sequence": Column("a sequence", names=("(protein|aa|aminoacid)?(sequences?|seq)",)),
        "taxon": TAXON.named(TAXON.names[0]).if_present(),
    },
)


class Record(NamedTuple):
    id: str
    sequence: bytes  # the 20 amino acids and X; empty if the file gave a name and no residues
    taxon: int = 0


def read_fasta(paths: Paths, translate: bool = False) -> Iterator[Record]:
    """Streams the records of one or more files. An id that is repeated is given once.

    With `translate`, the records are coding sequences, and their proteins are given.
    """
    seen: dict[str, int] = {}
    for path in expand(paths):
        repeats = 0
        for record in fasta_records(path, translate):
            if record.id not in seen:
                if len(seen) == MAX_SEQUENCES:
                    raise GographError(
                        f"{path} goes past the limit of {MAX_SEQUENCES:,} sequences; give a part"
                    )
                seen[record.id] = hash(record.sequence)
                yield record
            elif seen[record.id] != hash(record.sequence):
                raise conflicting(path, record.id)
            else:
                repeats += 1
        say_repeats(path, repeats)


def say_repeats(path: PathLike, count: int) -> None:
    if count:
        say(f"{path}: {count:,} records repeat an earlier one, and are read once")


def fasta_records(path: PathLike, translate: bool = False) -> Iterator[Record]:
    """One file's records, repeats included. Stops if more than a stray few are DNA."""
    empty: list[str] = []
    nucleic: list[str] = []
    total = 0
    for total, (name, text, taxon) in enumerate(_entries(path), 1):
        letters = _letters(path, name, text)
        if not letters:
            empty.append(name)
        elif translate:
            letters = codons.translate(path, name, letters)
        elif _is_nucleic(letters):
            nucleic.append(name)
            if len(nucleic) * MOST_NUCLEIC > 1 and 2 * len(nucleic) > total:
                break  # no need to read a whole transcriptome to be sure
        yield Record(protein_id(name), _residues(path, name, letters), taxon)
    if len(nucleic) > MOST_NUCLEIC * total:
        raise _not_protein(path, nucleic[0])
    for names, oddity in (
        (empty, "have no sequence"),
        (nucleic, "look like DNA, but are read as protein like the rest"),
    ):
        if names:
            say(f"{path}: {len(names):,} of {total:,} records {oddity}, such as {names[0]}")


def clean_sequence(source: PathLike, name: str, text: str) -> bytes:
    """One protein's residues, as `read_fasta` would give them. `source` is for messages."""
    if _is_nucleic(letters := _letters(source, name, text)):
        raise _not_protein(source, name)
    return _residues(source, name, letters)


def conflicting(path: PathLike, name: str) -> GographError:
    return GographError(
        f"{path}: {name} is given twice with different sequences; rename or remove one (an id "
        "ends at the first space of its header)"
    )


def _not_protein(path: PathLike, name: str) -> GographError:
    return GographError(
        f"{path}: {name} is DNA or RNA, not protein; for coding sequences, give predict "
        "--translate; otherwise call genes first"
    )


def _letters(path: PathLike, name: str, text: str) -> bytes:
    """In upper case, without numbering, gaps and the final stop."""
    if _PLACEHOLDER.fullmatch(text) or text in MISSING:
        return b""
    letters = text.encode().translate(_TO_LETTERS, _LAYOUT).rstrip(b"*")  # others become NUL
    if 0 in letters:
        found = next(
            c for c in text if not c.isascii() or c.upper() not in _LETTERS + _LAYOUT.decode()
        )
        raise GographError(f"{path}: the sequence of {name} holds {found!r}, which is no residue")
    return letters


def _residues(path: PathLike, name: str, letters: bytes) -> bytes:
    if len(letters) > MAX_RESIDUES and _is_nucleic(letters):
        raise _not_protein(path, name)
    if len(letters) > MAX_RESIDUES:
        raise GographError(
            f"{path}: {name} has {len(letters):,} residues, past the limit of {MAX_RESIDUES:,}; "
            "split or remove it"
        )
    return letters.translate(_TO_RESIDUES)


def _is_nucleic(letters: bytes) -> bool:
    """Nearly all bases, with all four of them, which a poly-alanine or a silk repeat is not."""
    # The first eighth is enough to clear almost any protein.
    for part in (letters[: len(letters) // 8], letters):
        if 20 * len(part.translate(None, b"ACGTUN")) > len(letters):
            return False
    return len(letters) >= SHORTEST_DNA and set(b"ACGT") <= set(letters.replace(b"U", b"T"))


def _entries(path: PathLike) -> Iterator[tuple[str, str, int]]:
    """Each protein's name, uncleaned sequence and taxon."""
    texts = _texts(path)
    if not _COMMENTS.sub("", next(texts)).strip() and (first := next(texts, None)) is not None:
        return (_entry(path, text) for text in chain([first], texts))
    return _table_entries(path)


def _texts(path: PathLike) -> Iterator[str]:
    """What stands before the first `>` (or the start of it), then each record without its `>`."""
    pending, started = "", False
    for block in blocks(path):
        text = pending + "\n" + block
        is_indented = "\n " in text or "\n\t" in text
        *whole, pending = re.split(r"\n[ \t]*>", text) if is_indented else text.split("\n>")
        started = started or bool(whole)
        if not started:
            break
        yield from whole
        if len(pending) > 4 * MAX_RESIDUES:
            clean_sequence(path, *_entry(path, pending)[:2])  # refuses a chromosome unread
    yield pending


def _entry(path: PathLike, text: str) -> tuple[str, str, int]:
    header, _, body = text.partition("\n")
    if not (words := header.split(maxsplit=1)):
        raise GographError(f"{path}: the record that starts {body[:20]!r} has no id after its '>'")
    if "#" in body or ";" in body or "!" in body or "`" in body:
        body = _COMMENTS.sub("", body)
    if kaggle := _KAGGLE_HEADER.fullmatch(header.strip()):
        return words[0], body, int(kaggle["taxon"])
    taxon = _TAXON.search(header)
    return words[0], body, int(taxon[1]) if taxon else 0


def _table_entries(path: PathLike) -> Iterator[tuple[str, str, int]]:
    try:
        table = Table(path, "sequences", [SEQUENCE_TABLE])
    except NoLayout as error:
        raise GographError(
            f"{path} is not FASTA (line {error.line} should start with '>'), nor a table with a "
            "protein and a Sequence column; check the file"
        ) from None
    for rows in table:
        names, texts = table.cells(rows, "protein"), table.raw(rows, "sequence")
        taxa = taxon_ids(table.raw(rows, "taxon"))
        yield from zip(names.to_pylist(), texts.to_pylist(), taxa.tolist(), strict=True)
