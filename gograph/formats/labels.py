"""Tables of protein and GO term, such as Kaggle's `train_terms.tsv`."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.errors import GographError
from gograph.formats.text import Table, matches

GO_ID = r"GO[:_]\d{7}"
_ASPECT = r"^([FPC]|(MF|BP|CC)O?|molecular.function|biological.process|cellular.component)$"
NEGATED = r"(^|[|\s,])NOT($|[|\s,_])"


def go_ids(cells: pa.Array) -> pa.Array:
    """Term ids in their standard spelling."""
    return pc.replace_substring(pc.ascii_upper(cells), "_", ":")


def label_blocks(table: Table) -> Iterator[tuple[pa.Array, pa.Array, int]]:
    """Blocks of proteins and terms, each with the number of rows left out for a NOT qualifier."""
    table.require_rows("annotations")
    term, qualifier = table.holding(GO_ID), table.named("qualifiers?|relation")
    if term is None or table.width < 2:
        raise GographError(
            f"{table.path} has no column of protein ids beside one of GO ids like GO:0003824; "
            "give a GAF or a protein, term table"
        )
    if not table.header and term > 1 + matches(table.head.column(1), _ASPECT).all():
        raise GographError(
            f"{table.path} has GO ids in column {term + 1}, so it is neither a GAF nor plainly a "
            "protein, term table; add a header that names the `protein` column"
        )
    protein = table.protein_column(term, qualifier, table.named("aspect|namespace|ontology"))
    for block in table:
        rows = block.where(~matches(block.column(qualifier), NEGATED))
        proteins, cells = rows.names(protein), rows.column(term)
        if not matches(cells.unique(), f"^{GO_ID}$").all():
            # UniProt's export lists all of a protein's terms in one cell, or none.
            rows.require(matches(cells, rf"{GO_ID}(\D|$)|^$") & (rows.widths > term), "a GO id")
        yield *_pairs(proteins, cells), len(block) - len(rows)
        # With no header, a row may go on with more terms.
        for column in range(term + 1, 0 if table.header else rows.widths.max(initial=0)):
            if (more := matches(rows.column(column), f"^{GO_ID},?$")).any():
                yield *_pairs(proteins.filter(more), rows.column(column).filter(more)), 0


def _pairs(proteins: pa.Array, cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """A protein for each GO id in the cells."""
    if not matches(cells.unique(), f"^{GO_ID}$").all():
        items = pc.split_pattern(pc.replace_substring_regex(cells, r"(?i)GO[:_]\d+", r" \0 "), " ")
        keep = matches(items.flatten(), f"^{GO_ID}$")
        proteins = proteins.take(pc.list_parent_indices(items).filter(keep))
        cells = items.flatten().filter(keep)
    return proteins, go_ids(cells)
