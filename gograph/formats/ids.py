"""Protein identifiers: their usual spellings, and files that list them."""

import re

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.columns import PROTEIN, STRING_NODE, UNIPROT_ACCESSION
from gograph.formats.layout import Layout
from gograph.formats.table import Table

ACCESSION = re.compile(UNIPROT_ACCESSION)
STRING_ID = re.compile(STRING_NODE)
_WRAPPED = re.compile(r"(?:(?:sp|tr)\||UniProtKB:)([^|]+)", re.IGNORECASE)

ID_LIST = Layout("list of ids", {"protein": PROTEIN.at(0)}, ragged=True, separators="\t;,")


def protein_id(name: str) -> str:
    """P00750 for `sp|P00750|TPA_HUMAN` and `UniProtKB:P00750`; any other name as it is."""
    wrapped = _WRAPPED.match(name)
    return wrapped[1] if wrapped else name


def string_taxon(name: str) -> int:
    """4932 for `4932.YBR009C`; 0 for a name that is no STRING id."""
    found = STRING_ID.fullmatch(name) if "." in name else None
    return int(found[1]) if found else 0


def read_ids(path: PathLike, *, repeats: bool = False) -> list[str]:
    """The ids in a list or in a table's first column, in order, and once unless `repeats`."""
    table = Table(path, "protein ids", [ID_LIST])
    if len(table.head) == 1 and not table.header and table.head.width > 2:
        raise GographError(f"{path} has one row of several cells; put one id a line")
    ids = []
    for rows in table:
        for name in table.cells(rows, "protein").to_pylist():
            # FASTA headers, as `grep '>'` lists them, name what `read_fasta` would.
            ids.append(protein_id("".join(name[1:].split()[:1]) if name[0] == ">" else name))
    return ids if repeats else list(dict.fromkeys(ids))
