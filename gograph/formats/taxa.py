"""Tables of protein and NCBI taxon id, such as Kaggle's `train_taxonomy.tsv`."""

from collections.abc import Iterator

import pyarrow as pa

from gograph.core.arrays import Ints
from gograph.core.files import PathLike
from gograph.formats.columns import PROTEIN, TAXON, taxon_ids
from gograph.formats.layout import Layout
from gograph.formats.table import Table

TAXA = Layout("protein, taxon table", {"protein": PROTEIN.at(0), "taxon": TAXON.at(1)})


def taxon_blocks(path: PathLike) -> Iterator[tuple[pa.Array, Ints]]:
    """Blocks of proteins and their taxa."""
    table = Table(path, "taxa", [TAXA])
    for block in table:
        rows = table.filled(block, "taxon")
        yield table.cells(rows, "protein"), taxon_ids(table.cells(rows, "taxon"))
