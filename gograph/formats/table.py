"""Streaming a table's rows by the roles of its columns, and accounting for every one of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Bools, Floats
from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.core.progress import say
from gograph.formats.head import plain
from gograph.formats.layout import Layout
from gograph.formats.recognise import recognise
from gograph.formats.rows import NO_DATA, Rows, data_rows, fits, flags, missing, split
from gograph.formats.text import ahead, blocks

BLOCK = 1 << 22  # characters
HEAD_BLOCK = 1 << 16
HEAD_ROWS = 100  # what a table's layout is judged by


@dataclass
class RowCounts:
    """What became of a table's data rows."""

    total: int = 0
    dropped: dict[str, int] = field(default_factory=dict)  # by reason
    first_lines: dict[str, int] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.total - sum(self.dropped.values())

    def __str__(self) -> str:
        dropped = ", ".join(
            f"{count:,} {reason} (the first on line {self.first_lines[reason]})"
            for reason, count in self.dropped.items()
        )
        if not dropped:
            return f"{self.read:,} rows read"
        return f"{self.read:,} of {self.total:,} rows read; dropped {dropped}"


class Table:
    """A delimited text file in one of a reader's layouts. Iterating streams its rows, in blocks.

    Once read through, it tells the user its layout, its header's line, and its `counts`.

    Args:
        path: The file.
        what: What it should hold, in the plural, for messages.
        layouts: Tried in order, so the most specific come first and the plain one last.
        may_be_empty: Whether a file without data rows is acceptable.

    Example:
        >>> table = Table("genes.tsv", "genes", [GENES])
        >>> for rows in table:
        ...     rows = table.filled(rows, "gene")
        ...     print(table.cells(rows, "protein"), table.cells(rows, "gene"))
    """

    def __init__(
        self, path: PathLike, what: str, layouts: Sequence[Layout], *, may_be_empty: bool = False
    ) -> None:
        lines, filled = [], 0
        for line in chain.from_iterable(b[:-1].split("\n") for b in blocks(path, HEAD_BLOCK)):
            lines.append(line)
            filled += not re.search(NO_DATA, line)
            if filled == HEAD_ROWS:
                break
        self._match = match = recognise(path, lines, what, layouts)
        self._header_text = lines[match.header.number - 1] if match.header else ""
        self.path, self.layout, self.separator = path, match.layout, match.separator
        self.columns, self.width = match.columns, match.width
        self.header = match.header.cells if match.header else []
        self.head = self._data(split(path, "\n".join(lines) + "\n", self.separator, 1))
        self.counts = RowCounts()
        if not len(self.head) and not may_be_empty:
            raise GographError(f"{path} holds no {what}; check that it is the right file")

    def __iter__(self) -> Iterator[Rows]:
        self.counts = RowCounts()
        for rows in ahead(self._blocks()):
            self.counts.total += len(rows)
            yield rows
        say(f"{self.path}: {self.description}; {self.counts}")

    def _data(self, rows: Rows) -> Rows:
        if rows.lines[0] < self._match.start:
            rows = rows.where(rows.lines >= self._match.start)
        return data_rows(rows, self._header_text)

    def _blocks(self) -> Iterator[Rows]:
        line = 1
        for block in blocks(self.path, BLOCK):
            rows = split(self.path, block, self.separator, line)
            line += len(rows)
            if len(rows := self._data(rows)):
                if not self.layout.ragged:
                    self.require_width(rows)
                yield rows

    @property
    def description(self) -> str:
        match = self._match
        parts = [self.layout.name]
        parts.append(f"header on line {match.header.number}" if match.header else "no header")
        if match.titles:
            parts.append(f"title on line {' and '.join(map(str, match.titles))}")
        if match.numbered:
            parts.append("row numbers in column 1")
        return ", ".join(parts)

    def has(self, role: str) -> bool:
        return bool(self.columns.get(role))

    def index(self, role: str) -> int:
        return self.columns[role][0]

    def heading(self, index: int) -> str:
        """A column's name in lower case and without punctuation; "" if it has none."""
        return plain(self.header[index]) if index < len(self.header) else ""

    def unused(self, rows: Rows) -> list[int]:
        """The columns of these rows that have no role, other than row numbers."""
        used = set(chain.from_iterable(self.columns.values()))
        return [index for index in range(self._match.numbered, rows.width) if index not in used]

    def raw(self, rows: Rows, role: str) -> pa.Array:
        """The cells in a role, unchecked; "" if the table has no such column."""
        return rows.column(self.index(role) if self.has(role) else None)

    def cells(self, rows: Rows, role: str) -> pa.Array:
        """The cells in a role. Stops at one that does not have the column's shape."""
        cells, shape = self.raw(rows, role), self.layout.columns[role].shape
        good = flags(pc.binary_length(cells)) > 0 if shape == ".+" else fits(cells, shape)
        self.require(rows, good, role)
        return cells

    def numbers(self, rows: Rows, role: str, *, large: bool = False) -> Floats:
        """The numbers in a role, with NaN for other cells. See `Rows.numbers`."""
        return rows.numbers(self.index(role), large=large)

    def require(self, rows: Rows, good: Bools, role: str) -> None:
        """Stops at the first row whose cell in a role is not `good`."""
        rows.require(good, f"{self.layout.columns[role].holds} in column {self.index(role) + 1}")

    def require_width(self, rows: Rows) -> None:
        wide = rows.where(rows.widths > self.width)
        limit = "as in the header" if self.header else "unless a header names them"
        for index in range(self.width, wide.width):
            wide.require(missing(wide.column(index)), f"{self.width} columns at most, {limit}")

    def keep(self, rows: Rows, keep: Bools, reason: str) -> Rows:
        """The rows marked in `keep`. The others are counted under `reason`: "rows with no gene"."""
        if keep.all():
            return rows
        self.counts.dropped[reason] = self.counts.dropped.get(reason, 0) + int((~keep).sum())
        self.counts.first_lines.setdefault(reason, int(rows.lines[np.argmin(keep)]))
        return rows.where(keep)

    def filled(self, rows: Rows, role: str) -> Rows:
        """The rows that have a value in a role. Those with "", "-" or "NA" are counted."""
        return self.keep(rows, ~missing(self.raw(rows, role)), f"rows with no {role}")
