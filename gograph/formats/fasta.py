"""Protein sequences, from FASTA or from a table with a Sequence column (UniProt's export)."""

import re
import string
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from gograph.core.errors import GographError
from gograph.core.evidence import AMINO_ACIDS, UNKNOWN_RESIDUE
from gograph.core.files import PathLike
from gograph.formats.ids import protein_id
from gograph.formats.text import Paths, Table, blocks, expand

MAX_RESIDUES = 200_000
MAX_SEQUENCES = 10_000_000
SHORTEST_DNA = 16  # below this, a run of A, C, G and T may well be a peptide

_LETTERS = string.ascii_uppercase + "*"
_RESIDUES = "".join(letter if letter in AMINO_ACIDS else UNKNOWN_RESIDUE for letter in _LETTERS)
_TO_RESIDUES = bytes.maketrans(_LETTERS.encode(), _RESIDUES.encode())
_LAYOUT = (string.whitespace + string.digits + "-.").encode()  # numbering and alignment gaps
_COMMENTS = re.compile(r"^ *(?:[#;!]|```).*", re.MULTILINE)
_TAXON = re.compile(r"\b(?:OX|TaxID)=(\d{1,9})\b")


class Record(NamedTuple):
    id: str
    sequence: bytes  # the 20 amino acids and X; empty if the file gave a name and no residues
    taxon: int = 0


def read_fasta(paths: Paths) -> Iterator[Record]:
    """Streams the records of one or more files. An id that is repeated is given once."""
    seen: dict[str, int] = {}
    for path in expand(paths):
        for name, text, taxon in _entries(path):
            record = Record(protein_id(name), _residues(path, name, text), taxon)
            if record.id not in seen:
                if len(seen) == MAX_SEQUENCES:
                    raise GographError(
                        f"{path} goes past the limit of {MAX_SEQUENCES:,} sequences; give a part"
                    )
                seen[record.id] = hash(record.sequence)
                yield record
            elif seen[record.id] != hash(record.sequence):
                raise conflicting(path, record.id)


def conflicting(path: PathLike, name: str) -> GographError:
    return GographError(
        f"{path}: {name} is given twice with different sequences; rename or remove one (an id "
        "ends at the first space of its header)"
    )


def _residues(path: PathLike, name: str, text: str) -> bytes:
    letters = text.encode().upper().translate(None, _LAYOUT).rstrip(b"*")
    if strange := letters.translate(None, _LETTERS.encode()):
        found = strange.decode(errors="replace")[0]
        raise GographError(f"{path}: the sequence of {name} holds {found!r}, which is no residue")
    if len(letters) >= SHORTEST_DNA and _is_nucleic(letters):
        raise GographError(
            f"{path}: {name} is DNA or RNA, not protein; translate it, or call genes, first"
        )
    if len(letters) > MAX_RESIDUES:
        raise GographError(
            f"{path}: {name} has {len(letters):,} residues, past the limit of {MAX_RESIDUES:,}; "
            "split or remove it"
        )
    return letters.translate(_TO_RESIDUES)


def _is_nucleic(letters: bytes) -> bool:
    """Nearly all bases, with all four of them, which a poly-alanine or a silk repeat is not."""
    if 20 * len(letters.translate(None, b"ACGTUN")) > len(letters):
        return False
    return set(b"ACGT") <= set(letters.replace(b"U", b"T"))


def _entries(path: PathLike) -> Iterator[tuple[str, str, int]]:
    """Each protein's name, uncleaned sequence and taxon."""
    texts = _texts(path)
    if not _COMMENTS.sub("", next(texts)).strip() and (first := next(texts, None)) is not None:
        return (_entry(path, text) for text in chain([first], texts))
    return _table_entries(Table(path))


def _texts(path: PathLike) -> Iterator[str]:
    """What stands before the first `>` (or the start of it), then each record without its `>`."""
    pending, started = "", False
    for block in blocks(path):
        *whole, pending = re.split(r"\n[ \t]*>", pending + "\n" + block)
        started = started or bool(whole)
        if not started:
            break
        yield from whole
        if len(pending) > 4 * MAX_RESIDUES:
            _residues(path, *_entry(path, pending)[:2])  # refuses a chromosome before it is read
    yield pending


def _entry(path: PathLike, text: str) -> tuple[str, str, int]:
    header, _, body = text.partition("\n")
    if not (words := header.split(maxsplit=1)):
        raise GographError(f"{path}: the record that starts {body[:20]!r} has no id after its '>'")
    if "#" in body or ";" in body or "!" in body or "`" in body:
        body = _COMMENTS.sub("", body)
    taxon = _TAXON.search(header)
    return words[0], body, int(taxon[1]) if taxon else 0


def _table_entries(table: Table) -> Iterator[tuple[str, str, int]]:
    table.require_rows("sequences")
    column, taxon = table.named("sequence|seq"), table.named("organismid|taxonid|taxid")
    if column is None:
        raise GographError(
            f"{table.path} is not FASTA (line {table.head.lines[0]} should start with '>'), nor "
            "a table with a Sequence column; check the file"
        )
    for rows in table:
        names = rows.names(table.protein_column(column, taxon)).to_pylist()
        taxa = (int(cell) if cell.isdecimal() else 0 for cell in rows.column(taxon).to_pylist())
        yield from zip(names, rows.column(column).to_pylist(), taxa, strict=True)
