"""The tree of taxa. `scripts/build_taxonomy.py` makes the table that it is read from."""

from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gograph.core.arrays import Ints

DATA = Path(__file__).parent / "data"

ROOT, CELLULAR, VIRUSES = 1, 131567, 10239
BACTERIA, ARCHAEA, EUKARYOTES = 2, 2157, 2759
ANIMALS, FUNGI, PLANTS = 33208, 4751, 33090


class TaxonTree:
    """One row a taxon, breadth first, so that the counts of children give every parent.

    A merged id is a child, of rank "merged", of the taxon that replaced it.
    """

    def __init__(self) -> None:
        self._file = pq.ParquetFile(DATA / "tree.parquet")
        table = self._file.read(["step", "children", "rank"])
        # Arrow's own `to_numpy` would import pandas, which takes longer than all the rest.
        steps: Ints = np.asarray(np.from_dlpack(table["step"].combine_chunks()), np.int32)
        children = np.from_dlpack(table["children"].combine_chunks())
        self.taxa = np.cumsum((steps >> 1) ^ -(steps & 1), dtype=np.int32)  # zigzag differences
        self.ranks = table["rank"]
        self._last_child = np.cumsum(children, dtype=np.int32)
        self._rows = np.full(self.taxa.max() + 1, -1, np.int32)
        self._rows[self.taxa] = np.arange(len(self.taxa), dtype=np.int32)

    @cached_property
    def names(self) -> pa.ChunkedArray:
        """Scientific names; "" for a specimen or isolate that has only a catalogue number."""
        return self._file.read(["name"])["name"]

    def row(self, taxon: int) -> int:
        """The row of a taxon, or of the one that it was merged into; -1 if it is unknown."""
        row = int(self._rows[taxon]) if 0 < taxon < len(self._rows) else -1
        return self.parent(row) if row > 0 and self.ranks[row].as_py() == "merged" else row

    def parent(self, row: int) -> int:
        return int(self._last_child.searchsorted(np.int32(row))) if row else -1


@cache
def taxon_tree() -> TaxonTree:
    return TaxonTree()


@cache
def lineage(taxon: int) -> tuple[int, ...]:
    """The taxa from the root down to this one.

    Args:
        taxon: An NCBI taxon id. A merged id gives the lineage of the taxon that replaced it.

    Returns:
        Taxon ids, or () if the taxon is unknown, as 0 is.

    Example:
        >>> lineage(2759)
        (1, 131567, 2759)
    """
    if not taxon:
        return ()
    tree, rows = taxon_tree(), []
    row = tree.row(taxon)
    while row >= 0:
        rows.append(row)
        row = tree.parent(row)
    return tuple(tree.taxa[rows[::-1]].tolist())


def taxon_name(taxon: int) -> str:
    """The scientific name, such as "Zea mays", or else "taxon 123" with any clade it lies in."""
    for above in reversed(lineage(taxon)):
        if name := taxon_tree().names[taxon_tree().row(above)].as_py():
            return name if above == lineage(taxon)[-1] else f"taxon {taxon} ({name})"
    return f"taxon {taxon}"


def taxon_rank(taxon: int) -> str:
    """NCBI's rank, such as "species", "kingdom", "clade" or "no rank"; "" for an unknown taxon."""
    row = taxon_tree().row(taxon)
    return taxon_tree().ranks[row].as_py() if row >= 0 else ""


def common_ancestor(taxa: Iterable[int]) -> int:
    """The smallest clade that holds all the known taxa, or 0 if none is known."""
    levels = zip(*filter(None, map(lineage, set(taxa))), strict=False)
    return next((level[0] for level in reversed(list(levels)) if len(set(level)) == 1), 0)
