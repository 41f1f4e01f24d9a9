"""Swiss-Prot's text release, turned into a FASTA file and a GAF.

It has each protein's sequence, taxon and GO terms with their evidence, in a small part of the
size of UniProt-GOA's file of all annotations.
"""

import re
from collections.abc import Iterable, Iterator
from typing import IO

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.progress import progress
from gograph.formats.text import blocks

_END = "\n//\n"
_ANNOTATION = re.compile(r"\nDR   GO; (GO:\d{7}); ([FPC]):.*; ([A-Z]+):([^\n]*)\.")
_ENTRY = re.compile(
    r"ID   (?P<name>\S+).*?\nAC   (?P<accession>\w+);.*?\nOX   NCBI_TaxID=(?P<taxon>\d+)"
    r".*?\nSQ   [^\n]*\n(?P<residues>.*)",
    re.DOTALL,
)


def _entries(path: PathLike) -> Iterator[str]:
    pending = ""
    for block in blocks(path):
        *whole, pending = (pending + block).split(_END)
        yield from whole
    if pending.strip():
        raise GographError(f"{path} ends inside an entry; download it again with --overwrite")


def split_swissprot(path: PathLike, evidence: Iterable[str], fasta: IO[str], gaf: IO[str]) -> None:
    """Writes the proteins that have GO terms with such evidence, and those terms.

    The release does not date its annotations or cite their papers, so those columns stay empty.
    """
    codes, written = set(evidence), 0
    gaf.write("!gaf-version: 2.1\n")
    with progress("Reading Swiss-Prot's entries") as advance:
        for text in _entries(path):
            advance(1)
            if not (kept := [row for row in _ANNOTATION.findall(text) if row[2] in codes]):
                continue
            if not (entry := _ENTRY.search(text)):
                raise GographError(f"{path}: the entry {text[:30]!r} is damaged; download it again")
            name, accession, taxon, residues = entry.groups()
            fasta.write(f">sp|{accession}|{name} OX={taxon}\n{''.join(residues.split())}\n")
            for term, aspect, code, curator in kept:
                gaf.write(
                    f"UniProtKB\t{accession}\t{name}\t\t{term}\t\t{code}\t\t{aspect}\t\t\tprotein\t"
                    f"taxon:{taxon}\t\t{curator}\t\t\n"
                )
            written += 1
    if not written:
        raise GographError(f"{path} has no entry with an experimental GO term; is it Swiss-Prot?")
