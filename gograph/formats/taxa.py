"""Tables of protein and NCBI taxon id, such as Kaggle's `train_taxonomy.tsv`."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Ints
from gograph.core.files import PathLike
from gograph.formats.text import Table, matches

_TAXON = r"(?i)^(?:(?:NCBI)?taxon:)?(\d{1,9})(?:\.0)?$"


def taxon_blocks(path: PathLike) -> Iterator[tuple[pa.Array, Ints]]:
    table = Table(path)
    table.require_rows("taxa")
    taxon = table.named("tax.*id|organismid|taxon|taxonomy|species|organism")
    if taxon is None:
        taxon = 1
    protein = table.protein_column(taxon)
    for rows in table:
        cells = rows.column(taxon)
        rows.require(matches(cells, _TAXON), f"an NCBI taxon id like 9606 in column {taxon + 1}")
        digits = pc.replace_substring_regex(cells, _TAXON, r"\1")
        yield rows.names(protein), pc.cast(digits, pa.int32()).to_numpy()
