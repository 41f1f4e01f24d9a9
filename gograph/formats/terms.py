"""Terms of interest: a list of GO ids, or the live terms of an ontology's release."""

from pathlib import Path

from gograph.formats.columns import GO_ID, TERM, go_ids
from gograph.formats.layout import Layout
from gograph.formats.obo import read_obo
from gograph.formats.rows import fits
from gograph.formats.table import Table

# Further cells may describe the term, as a name or a weight does.
LAYOUT = Layout("list of terms", {"term": TERM.at(0)}, ragged=True)


def read_terms(path: Path) -> list[str]:
    """The ids in a table's column of terms, or in a file whose name ends in .obo or .obo.gz."""
    if ".obo" in path.suffixes:
        return list(read_obo(path).ids)
    table, ids = Table(path, "terms", [LAYOUT]), []
    for rows in table:
        for index in table.unused(rows):
            rows.require(~fits(rows.column(index), GO_ID), "one GO id a line")
        ids += go_ids(table.cells(rows, "term")).to_pylist()
    return ids
