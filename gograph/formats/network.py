"""STRING's `links`, `links.detailed` and `links.full` files, MITAB, and plain edge lists."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats import mitab
from gograph.formats.columns import DECIMAL, PROTEIN
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import Rows, missing
from gograph.formats.table import Table

STRING_SCALE = 1000

_STRING_SCORE = replace(DECIMAL, holds=f"a score from 0 to {STRING_SCALE}")
_WEIGHT = replace(
    DECIMAL,
    holds="a weight of 0 or more",
    names=("combinedscore", ".*weight.*|.*score.*|confidence|prob.*|w"),
    optional=True,
)
# Each channel, and its names in a header: STRING's three kinds of file spell two differently.
_DIRECT = {name: name for name in ("neighborhood", "fusion", "homology", "coexpression")} | {
    "cooccurence": "cooccurr?ence",
    "experimental": "experiment(al|s)",
    "database": "database",
    "textmining": "textmining",
}
_CHANNELS = _DIRECT | {
    f"{name}_transferred": f"{names}transferred" for name, names in _DIRECT.items()
}


def _end(number: int, letter: str, *words: str) -> Column:
    """One end of an edge, named by its number or letter (protein1, GeneA), or by other words."""
    noun = "(official)?(protein|prot|node|gene|interactor|uniprot|accession|symbol|name|item)"
    kind = "(id|name|symbol)?"
    numbered = f"{noun}{kind}[{number}{letter}]{kind}"
    worded = (f"({word})(id|node|protein|gene)?" for word in words)
    return PROTEIN.named(f"node{number}stringid", numbered, *worded).at(number - 1)


STRING = Layout(
    "STRING's links",
    {
        "source": PROTEIN.named("protein1"),
        "target": PROTEIN.named("protein2"),
        "weight": _STRING_SCORE.named("combinedscore"),
    }
    | {channel: _STRING_SCORE.named(names).if_present() for channel, names in _CHANNELS.items()},
)
STRING_WEBSITE = Layout(  # its channels are named and scaled otherwise, and are not read
    "STRING's website export",
    {
        "source": PROTEIN.named("node1stringid|stringida"),
        "target": PROTEIN.named("node2stringid|stringidb"),
        "weight": _STRING_SCORE.named("combinedscore|score"),
    },
)
EDGE_LIST = Layout(
    "edge list",
    {
        "source": _end(1, "a", "source|from|src|bait|u", "query|protein|gene"),
        "target": _end(2, "b", "target|to|dst|prey|v", "subject|partner|interactor"),
        "weight": _WEIGHT.at(2),
    },
)
LAYOUTS = (STRING, STRING_WEBSITE, *mitab.LAYOUTS, EDGE_LIST)


class Edges(NamedTuple):
    first: pa.Array
    second: pa.Array
    weights: Floats  # [edges] as written; divide by the file's `scale`
    channels: Ints  # [edges, the file's channels] uint16


class EdgeFile:
    """Streams a network's rows. Once it has been read through, it knows its weights' `scale`."""

    def __init__(self, path: PathLike) -> None:
        self.table = table = Table(path, "edges", LAYOUTS)
        self.channel_names = sorted(filter(table.has, _CHANNELS), key=table.index)
        self._is_mitab = table.layout in mitab.LAYOUTS
        self.weighted = mitab.is_scored(table) if self._is_mitab else table.has("weight")
        self._like_string = table.has("weight") and (
            table.heading(table.index("weight")) == "combinedscore"
        )
        self._largest, self._whole = 0.0, True
        if table.layout is EDGE_LIST and not self.weighted:
            self._require_no_numbers()

    def _require_no_numbers(self) -> None:
        table = self.table
        for index in table.unused(table.head):
            if np.isfinite(table.head.numbers(index)).any():
                raise GographError(
                    f"{table.path} is ambiguous: column {index + 1} has numbers that may be "
                    "weights; name the weights' column `weight` in a header, or remove such columns"
                )

    @property
    def scale(self) -> float:
        """What brings the weights into (0, 1]: 1, STRING's 1000, or else the largest of them."""
        if self._largest <= 1:
            return 1.0
        like_string = self._like_string or (self._whole and 100 < self._largest <= STRING_SCALE)
        return STRING_SCALE if like_string else self._largest

    def __iter__(self) -> Iterator[Edges]:
        for rows in self.table:
            if self._is_mitab:
                first, second, weights = mitab.interactions(self.table, rows, self.weighted)
                edges = Edges(first, second, weights, np.zeros((len(weights), 0), np.uint16))
            else:
                edges = self._edges(rows)
            self._largest = max(self._largest, float(edges.weights.max(initial=0)))
            self._whole = self._whole and bool((edges.weights == edges.weights.round()).all())
            yield edges

    def _edges(self, rows: Rows) -> Edges:
        table = self.table
        first, second = (table.cells(rows, role) for role in ("source", "target"))
        if not (named := ~(missing(first) | missing(second))).all():
            rows = table.keep(rows, named, "edges with NA or - for a protein")
            first, second = first.filter(named), second.filter(named)
        channels = np.empty((len(rows), len(self.channel_names)), np.uint16)
        for position, name in enumerate(self.channel_names):
            channels[:, position] = self._scores(rows, name)
        weights = self._scores(rows, "weight") if self.weighted else np.ones(len(rows))
        return Edges(first, second, weights.astype(np.float32), channels)

    def _scores(self, rows: Rows, role: str) -> Floats:
        values = self.table.numbers(rows, role, large=True)
        most = STRING_SCALE if self._like_string else 1e30
        self.table.require(rows, (values >= 0) & (values <= most), role)
        return values
