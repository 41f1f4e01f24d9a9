"""Protein identifiers: their usual spellings, and files that list them."""

import re

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.text import Table, matches

ACCESSION = re.compile(r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?")
STRING_ID = re.compile(r"(\d{1,9})\.\S*[A-Za-z]\S*")
_WRAPPED = re.compile(r"(?:(?:sp|tr)\||UniProtKB:)([^|]+)", re.IGNORECASE)


def protein_id(name: str) -> str:
    """P00750 for `sp|P00750|TPA_HUMAN` and `UniProtKB:P00750`; any other name as it is."""
    wrapped = _WRAPPED.match(name)
    return wrapped[1] if wrapped else name


def string_taxon(name: str) -> int:
    """4932 for `4932.YBR009C`; 0 for a name that is no STRING id."""
    found = STRING_ID.fullmatch(name)
    return int(found[1]) if found else 0


def read_ids(path: PathLike, *, repeats: bool = False) -> list[str]:
    """The ids in a list or in a table's first column, in order, and once unless `repeats`."""
    table = Table(path)
    if table.separator == " ":  # an id may hold a space
        table = Table(path, "\t")
    table.require_rows("protein ids")
    marked = matches(table.head.column(0), "^>")
    if marked[0] and not marked.all():
        raise GographError(f"{path} is FASTA, not a list of ids; give it as --fasta")
    if len(table.head) == 1 and not table.header and len(table.head.row(0)) > 2:
        raise GographError(f"{path} has one row of several cells; put one id a line")
    column = table.protein_column()
    names = (name for rows in table for name in rows.names(column).to_pylist())
    ids = [protein_id(name.removeprefix(">")) for name in names]
    return ids if repeats else list(dict.fromkeys(ids))
