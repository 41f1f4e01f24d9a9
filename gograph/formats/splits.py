"""A split as a table: a protein, and the part that it is in."""

import numpy as np

from gograph.core.arrays import Ints, Strings, strings
from gograph.core.files import PathLike
from gograph.formats.columns import PROTEIN
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import fits
from gograph.formats.table import Table

PARTS = ("train", "valid", "test")
_SPELLINGS = ("train|training", "valid|validation|val|dev", "test|testing")

_PART = Column(
    "train, valid or test",
    names=("split|part|partition|set|subset",),
    shape="|".join(_SPELLINGS),
    position=1,
    distinctive=True,
)
LAYOUT = Layout("protein, part table", {"protein": PROTEIN.at(0), "part": _PART})


def read_parts(path: PathLike) -> tuple[Strings, Ints]:
    """Each row's protein, and its part as an index into `PARTS`."""
    table, names, parts = Table(path, "split", [LAYOUT]), [], []
    for block in table:
        rows = table.filled(block, "part")
        cells = table.cells(rows, "part")
        names += table.cells(rows, "protein").to_pylist()
        parts.append(np.argmax([fits(cells, spellings) for spellings in _SPELLINGS], axis=0))
    return strings(names), np.concatenate(parts)
