"""STRING's `links`, `links.detailed` and `links.full` files, and plain edge lists."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.text import Rows, Table, matches

STRING_SCALE = 1000

_WEIGHT = "combinedscore|weight|score|.*weight.*|.*score.*|confidence|prob.*|w"

# Header names to channel names. STRING's three kinds of file spell two of them differently.
_DIRECT = ("neighborhood", "fusion", "cooccurence", "homology", "coexpression", "experimental")
_CHANNELS = {name: name for name in (*_DIRECT, "database", "textmining")}
_CHANNELS |= {"experiments": "experimental", "cooccurrence": "cooccurence"}
_CHANNELS |= {f"{name}transferred": f"{_CHANNELS[name]}_transferred" for name in _CHANNELS}


class Edges(NamedTuple):
    first: pa.Array
    second: pa.Array
    weights: Floats  # [edges] as written; divide by the file's `scale`
    channels: Ints  # [edges, the file's channels] uint16


class EdgeFile:
    """Streams a network's rows. Once it has been read through, it knows its weights' `scale`."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._table = table = Table(path)
        table.require_rows("edges")
        self._is_string = "combinedscore" in table.header
        self._channels = {_CHANNELS[n]: i for i, n in enumerate(table.header) if n in _CHANNELS}
        self._weight = self._weight_column()
        self._ends = self._end_columns()
        self._largest, self._whole = 0.0, True

    def _weight_column(self) -> int | None:
        table = self._table
        if (named := table.named(_WEIGHT)) is not None:
            return named
        filled = [i for i in range(2, table.width) if matches(table.head.column(i), ".").any()]
        numeric = [i for i in filled if np.isfinite(table.head.numbers(i)).any()]
        if len(numeric) > (0 if table.header else 1):
            raise GographError(
                f"{self.path} is ambiguous: column {numeric[-1] + 1} has numbers that may be "
                "weights; name the weights' column `weight` in a header, or remove such columns"
            )
        return None if table.header else next(iter(numeric or filled), None)

    def _end_columns(self) -> list[int]:
        for pattern in (
            "node[12]stringid",
            "(protein|node|gene|interactor)[12ab]",
            "source|target",
        ):
            ends = [i for i, name in enumerate(self._table.header) if re.fullmatch(pattern, name)]
            if len(ends) == 2:
                return ends
        taken = {self._weight, *self._channels.values()}
        return [column for column in range(len(taken) + 2) if column not in taken][:2]

    @property
    def channel_names(self) -> list[str]:
        """None for the website's export, whose channels are named and scaled otherwise."""
        return list(self._channels) if self._is_string and "protein1" in self._table.header else []

    @property
    def weighted(self) -> bool:
        return self._weight is not None

    @property
    def scale(self) -> float:
        """What brings the weights into (0, 1]: 1, STRING's 1000, or else the largest of them."""
        if self._largest <= 1:
            return 1.0
        like_string = self._is_string or (self._whole and 100 < self._largest <= STRING_SCALE)
        return STRING_SCALE if like_string else self._largest

    def __iter__(self) -> Iterator[Edges]:
        for rows in self._table:
            channels = np.empty((len(rows), len(self.channel_names)), np.uint16)
            for position, name in enumerate(self.channel_names):
                scores = self._scores(rows, self._channels[name])
                channels[:, position] = scores
            first, second = (rows.names(column) for column in self._ends)
            yield Edges(first, second, self._weights(rows), channels)

    def _weights(self, rows: Rows) -> Floats:
        if self._weight is None:
            if not self._table.header:
                rows.require(np.isnan(rows.numbers(2)), "no weight, as in the rows above")
            return np.ones(len(rows), np.float32)
        weights = self._scores(rows, self._weight)
        self._largest = max(self._largest, float(weights.max()))
        self._whole = self._whole and bool((weights == weights.round()).all())
        return weights.astype(np.float32)

    def _scores(self, rows: Rows, column: int) -> Floats:
        values = rows.numbers(column)
        most = STRING_SCALE if self._is_string else 1e30
        expected = (
            f"a score from 0 to {STRING_SCALE}" if self._is_string else "a weight of 0 or more"
        )
        rows.require((values >= 0) & (values <= most), f"{expected} in column {column + 1}")
        return values
