"""A block of lines as rows and columns.

It is split by finding its separators with NumPy, and a column is cut out only when asked for, so
no Python code runs for each row, rows may be ragged, and every row knows its line number.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Bools, Floats, Ints, offsets_of, spans
from gograph.core.errors import GographError
from gograph.core.files import PathLike

NO_DATA = r'^[\s,;"]*$|^[\s"]*[#!]|^```'
NUMBER = r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?"
# Letter case matters here: `na` and `nan` are genes of the fly.
MISSING = ("", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "None", "null", "NULL")


def flags(mask: pa.Array) -> Bools:
    return mask.to_numpy(zero_copy_only=False)


def matches(cells: pa.Array, pattern: str) -> Bools:
    """Which cells hold the pattern, in any letter case."""
    return flags(pc.match_substring_regex(cells, pattern, ignore_case=True))


def fits(cells: pa.Array, shape: str) -> Bools:
    """Which cells have the shape from end to end. Each distinct cell is tested once."""
    encoded = cells.dictionary_encode()
    return matches(encoded.dictionary, f"^(?:{shape})$")[encoded.indices.to_numpy()]


def missing(cells: pa.Array) -> Bools:
    """Which cells are empty, or hold what R, pandas, Excel or a tool writes for no value."""
    absent = flags(pc.binary_length(cells)) <= max(map(len, MISSING))
    if absent.any():
        absent[absent] = flags(pc.is_in(cells.filter(absent), pa.array(MISSING)))
    return absent


def integers(cells: pa.Array, pattern: str, digits: str = r"\1") -> Ints:
    """The int32 that `digits` spells from each cell's match; 0 where there is no match."""
    encoded = cells.dictionary_encode()
    found = pc.replace_substring_regex(encoded.dictionary, f"(?i){pattern}", digits)
    values = pc.cast(pc.if_else(matches(encoded.dictionary, pattern), found, "0"), pa.int32())
    return values.to_numpy()[encoded.indices.to_numpy()]


def _slices(data: bytes, starts: Ints, ends: Ints) -> pa.Array:
    """Ascending ranges of `data` as strings: every other one, if the gaps count as strings too."""
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts, ends
    both = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
    return pc.take(both, np.arange(1, len(both), 2, dtype=np.int32), boundscheck=False)


@dataclass(frozen=True, eq=False)
class Rows:
    """A block of a table's rows, which may differ in width."""

    path: PathLike
    data: bytes
    starts: Ints  # [cells] positions in `data`
    ends: Ints  # [cells]
    first: Ints  # [rows] each row's first cell
    widths: Ints  # [rows]
    lines: Ints  # [rows] line numbers in the file
    padded: bool  # whether a cell may have spaces around it
    quoted: bool

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return int(self.widths.max(initial=0))

    def where(self, keep: Bools | slice) -> "Rows":
        return replace(
            self, first=self.first[keep], widths=self.widths[keep], lines=self.lines[keep]
        )

    def column(self, index: int | None) -> pa.Array:
        """One cell of every row, without padding or quotes; "" where there is no such cell."""
        if index is None:
            return pa.repeat("", len(self))
        if index < self.widths.min(initial=index + 1):
            return self._cells(self.starts[self.first + index], self.ends[self.first + index])
        cells = self.first + np.minimum(index, self.widths - 1)
        ends = self.ends[cells]
        return self._cells(np.where(index < self.widths, self.starts[cells], ends), ends)

    def cells_from(self, index: int) -> tuple[Ints, pa.Array]:
        """Every row's cells from a column on, and before them the position of each one's row."""
        counts = (self.widths - index).clip(min=0)
        cells = spans(self.first + index, counts)
        owners = np.repeat(np.arange(len(self)), counts)
        return owners, self._cells(self.starts[cells], self.ends[cells])

    def row(self, position: int) -> list[str]:
        cells = slice(self.first[position], self.first[position] + self.widths[position])
        return self._cells(self.starts[cells], self.ends[cells]).to_pylist()

    def _cells(self, starts: Ints, ends: Ints) -> pa.Array:
        cells = _slices(self.data, starts, ends)
        if self.padded:
            cells = pc.ascii_trim_whitespace(cells)
        if self.quoted and pc.any(pc.starts_with(cells, '"')).as_py():
            quoted = pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"'))
            inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
            cells = pc.if_else(quoted, pc.ascii_trim_whitespace(inner), cells)
        return cells

    def numbers(self, index: int, *, large: bool = False) -> Floats:
        """A column as float64, with NaN for a cell that is no number.

        A comma is a decimal mark. If values may be `large`, then 1,234 could also be a thousand
        and more, so it is read only beside a cell such as 0,5 that settles the matter.
        """
        cells = self.column(index)
        try:
            return pc.cast(cells, pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            cells = pc.if_else(matches(cells, f"^{NUMBER}$"), cells, "nan")
        if large:
            unclear = matches(cells, r"^[1-9]\d{0,2},\d{3}$")
            if not (matches(cells, ",") & ~unclear).any():
                self.require(~unclear, f"a decimal point, or no comma, in column {index + 1}")
        return pc.cast(pc.replace_substring(cells, ",", "."), pa.float64()).to_numpy()

    def require(self, good: Bools, expected: str) -> None:
        """Stops at the first row that is not `good`, showing it and what was `expected`."""
        if not good.all():
            position = int(np.argmin(good))
            found = " | ".join(self.row(position))
            raise GographError(
                f"{self.path}, line {self.lines[position]}: expected {expected}, but the row is "
                f"{found[:120]!r}; correct or remove it"
            )


def split(path: PathLike, block: str, separator: str, line: int) -> Rows:
    """Every line of a block as a row. A space as the separator means any run of blanks."""
    data = block.encode()
    codes = np.frombuffer(data, np.uint8)
    if separator == " ":
        ends = np.flatnonzero(codes <= ord(" "))
    else:
        ends = np.flatnonzero((codes == ord("\n")) | (codes == ord(separator)))
    closes = codes[ends] == ord("\n")
    padded, quoted = separator != " " and b" " in data, b'"' in data
    if quoted:
        _refuse_broken_cells(path, data, separator, line)
    if separator != "\t" and quoted:  # GAFs and other tab-separated files have stray quotes
        quotes = np.searchsorted(np.flatnonzero(codes == ord('"')), ends)
        outside = (quotes - np.maximum.accumulate(quotes * closes)) % 2 == 0
        ends, closes = ends[outside], closes[outside]
    starts = np.concatenate([[0], ends[:-1] + 1])
    bounds = np.concatenate([[0], np.flatnonzero(closes) + 1])
    if separator == " " and (empty := starts == ends).any():
        empty[bounds[1:] - 1] &= np.add.reduceat(~empty, bounds[:-1]) > 0
        starts, ends, bounds = starts[~empty], ends[~empty], offsets_of(~empty)[bounds]
    lines = np.arange(line, line + len(bounds) - 1)
    return Rows(path, data, starts, ends, bounds[:-1], np.diff(bounds), lines, padded, quoted)


def _refuse_broken_cells(path: PathLike, data: bytes, separator: str, line: int) -> None:
    """A spreadsheet quotes a cell that holds a line break. Its halves would pass for two rows."""
    inside = '(?:[^"\t]|"")'  # with tabs, a stray quote does not reach past its own cell
    broken = f'(?m)(?:^|{separator})"(?:[^"\t\n]|"")*\n{inside}+"(?:{separator}|$)'
    if (at := pc.find_substring_regex(pa.scalar(data), broken).as_py()) >= 0:
        number = line + data.count(b"\n", 0, at)
        raise GographError(f"{path}, line {number}: a quoted cell holds a line break; remove it")


def data_rows(rows: Rows, header: str) -> Rows:
    """Drops blank rows, comments, and the header where concatenated files repeat it."""
    starts, ends = rows.starts[rows.first], rows.ends[rows.first + rows.widths - 1]
    opens_oddly = np.zeros(256, bool)
    opens_oddly[list(b' \t\n,;"#!`' + header.encode()[:1])] = True
    odd = np.flatnonzero(opens_oddly[np.frombuffer(rows.data, np.uint8)[starts]])
    texts = _slices(rows.data, starts[odd], ends[odd])
    keep = np.ones(len(rows), bool)
    keep[odd] = ~(matches(texts, NO_DATA) | flags(pc.equal(texts, header)))
    return rows.where(keep)
