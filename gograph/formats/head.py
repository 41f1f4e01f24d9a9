"""A table's first rows, and the tests that tell a row of data from a header or a title."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from gograph.core.files import PathLike
from gograph.formats.columns import UNIPROT_ACCESSION
from gograph.formats.layout import Layout
from gograph.formats.rows import MISSING, NO_DATA, split

TITLE_ROWS = 10  # how far down a header is looked for

# A word with a letter and then four digits, such as ENSP00000269305, or a UniProt accession.
DATABASE_ID = re.compile(rf"[^A-Za-z\s]*[A-Za-z]\S*\d{{4}}\S*|{UNIPROT_ACCESSION}")
_WORD = re.compile(r"[A-Za-z_.()-]*[a-z][A-Za-z_.()-]*|[a-z_]+\d")  # unlike MYC, ID1 or Id1
_PROSE = re.compile(r"\S \S|[:=]$|^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$")  # words, a label or a date
_SERIAL = re.compile(r"\d+|(?<=[a-z_])[A-Z]$")  # what tells gene1 from gene2, or geneA from geneB
_UNNAMED = re.compile(r"|unnamed0|index|rownames?")  # R's and pandas's names for row labels


def plain(heading: str) -> str:
    """A column's name as layouts declare it: in lower case, without spaces and punctuation."""
    return re.sub(r"[^a-z0-9]", "", heading.lower())


class Line(NamedTuple):
    number: int
    cells: list[str]  # without any empty ones at the end

    @classmethod
    def of(cls, number: int, cells: list[str]) -> "Line":
        return cls(number, cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)])

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def shifted(self) -> "Line":
        """A header with the cell that R's write.table leaves out, above its row labels."""
        return Line(self.number, ["", *self.cells])


class Head:
    """A file's first lines, and as `rows` those that are neither blank nor comments."""

    def __init__(self, path: PathLike, lines: list[str], separator: str) -> None:
        self.path, self.lines, self.separator = path, lines, separator
        owners, cells = split(path, "\n".join(lines) + "\n", separator, 1).cells_from(0)
        by_line: list[list[str]] = [[] for _ in lines or [""]]
        for owner, cell in zip(owners.tolist(), cells.to_pylist(), strict=True):
            by_line[owner].append(cell)
        filled = (i for i, line in enumerate(lines) if not re.search(NO_DATA, line))
        self.rows = [Line.of(i + 1, by_line[i]) for i in filled]

    def below(self, line: Line) -> list[Line]:
        """The later rows, without the repeats of a header that concatenated files have."""
        return [row for row in self.rows if row.number > line.number and row.cells != line.cells]


@dataclass(frozen=True)
class Match:
    """A layout, laid over a file."""

    layout: Layout
    separator: str
    columns: dict[str, list[int]]  # by role; none for an optional column that is absent
    width: int
    header: Line | None = None
    titles: tuple[int, ...] = ()  # line numbers
    numbered: bool = False  # whether the first column holds row numbers

    @property
    def needed(self) -> list[int]:
        """The columns that the layout cannot do without."""
        return [index for role in self.layout.needed for index in self.columns[role]]

    @property
    def start(self) -> int:
        """The first line that may be data."""
        return max(self.header.number if self.header else 0, *self.titles, 0) + 1

    def fits(self, row: Line) -> bool:
        """Whether the row has a cell of the right shape for each column that the layout needs."""
        return all(
            sum(column.accepts(row.cell(i)) for i in self.columns[role]) >= (column.count or 1)
            for role, column in self.layout.needed.items()
        )

    def could_be_data(self, row: Line) -> bool:
        """Whether every cell that the layout would read has the shape of its column."""
        if self.separator == " " and len(row.cells) > self.width and not self.layout.ragged:
            return False  # a sentence
        return self.fits(row) and all(
            row.cell(index) in MISSING or column.accepts(row.cell(index))
            for role, column in self.layout.columns.items()
            for index in self.columns[role]
            if column.optional
        )


def counts_up(rows: list[Line]) -> bool:
    """Whether the rows' first cells are 0, 1, 2, … or 1, 2, 3, …"""
    firsts = [row.cell(0) for row in rows]
    series = ([str(start + i) for i in range(len(rows))] for start in (0, 1))
    return len(rows) > 1 and firsts in series


def has_row_numbers(header: Line, rows: list[Line]) -> bool:
    """Whether the first column is unnamed, and whole numbers: a filtered data frame has gaps."""
    unnamed = _UNNAMED.fullmatch(plain(header.cell(0)))
    return bool(unnamed and rows) and all(row.cell(0).isdecimal() for row in rows)


def stands_out(row: Line, index: int, rows: list[Line]) -> bool:
    """Whether a cell is prose above cells that are not, or a word above only database ids."""
    cell, below = row.cell(index), [other.cell(index) for other in rows]
    if _PROSE.search(cell) and below and not any(map(_PROSE.search, below)):
        return not any(map(DATABASE_ID.fullmatch, cell.split()[:1]))
    return bool(_WORD.fullmatch(cell)) and len(below) > 1 and all(map(DATABASE_ID.fullmatch, below))


def resembles(line: Line, rows: list[Line], indices: list[int]) -> bool:
    """Whether the line has a database id there, or a name like those below: gene1 above gene2."""
    own = [line.cell(index) for index in indices if line.cell(index)]
    others = [row.cell(index) for row in rows if row.cells != line.cells for index in indices]
    stems = {_SERIAL.sub("#", cell) for cell in others}
    return any(DATABASE_ID.fullmatch(cell) or _SERIAL.sub("#", cell) in stems for cell in own)
