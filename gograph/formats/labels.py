"""Tables of protein and GO term, such as Kaggle's `train_terms.tsv`."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.errors import GographError
from gograph.formats.text import Table, matches

GO_ID = r"GO[:_]\d{7}"
NEGATED = r"(^|[|\s,])NOT($|[|\s,_])"


def go_ids(cells: pa.Array) -> pa.Array:
    """Term ids in their standard spelling."""
    return pc.replace_substring(pc.ascii_upper(cells), "_", ":")


def listed(cells: pa.Array, pattern: str) -> tuple[pa.Array, pa.Array]:
    """The items of cells that may hold lists, if they match; and the cell that each came from."""
    items = pc.split_pattern_regex(cells, r"[\s,;|\[\]()']+")
    keep = matches(items.flatten(), pattern)
    return items.flatten().filter(keep), pc.list_parent_indices(items).filter(keep)


def label_blocks(table: Table) -> Iterator[tuple[pa.Array, pa.Array, int]]:
    """Blocks of proteins and terms, each with the number of rows left out for a NOT qualifier."""
    table.require_rows("annotations")
    term, qualifier = table.holding(GO_ID), table.named("qualifiers?|relation")
    if term is None or table.width < 2:
        raise GographError(
            f"{table.path} has no column of protein ids beside one of GO ids like GO:0003824; "
            "give a GAF or a protein, term table"
        )
    protein = table.protein_column(term, qualifier, table.named("aspect|namespace|ontology"))
    for block in table:
        rows = block.where(~matches(block.column(qualifier), NEGATED))
        proteins, cells = rows.names(protein), rows.column(term)
        if not matches(cells, f"^{GO_ID}$").all():
            # UniProt's export lists all of a protein's terms in one cell, or none.
            rows.require(matches(cells, f"{GO_ID}|^$") & (rows.widths > term), "a GO id")
            cells, sources = listed(cells, f"^{GO_ID}")
            proteins = proteins.take(sources)
        yield proteins, go_ids(cells), len(block) - len(rows)
