"""Telling from a table's first rows which of a reader's layouts it has, and where its data starts.

A row is passed over as a header or a title only if it could not be data in that layout.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.columns import UNIPROT_ACCESSION
from gograph.formats.foreign import refuse_foreign
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import MISSING, NO_DATA, NUMBER, split

TITLE_ROWS = 10  # how far down a header is looked for

_DATABASE_ID = re.compile(rf"[^A-Za-z\s]*[A-Za-z]\S*\d{{4}}\S*|{UNIPROT_ACCESSION}")
_WORD = re.compile(r"[A-Za-z_.()-]*[a-z][A-Za-z_.()-]*|[a-z_]+\d")  # unlike MYC, ID1 or Id1
_PROSE = re.compile(r"\S \S|[:=]$|^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$")
_SERIAL = re.compile(r"\d+|(?<=[a-z_])[A-Z]$")  # what tells gene1 from gene2, or geneA from geneB
_UNNAMED = re.compile(r"|unnamed0|index|rownames?")  # R's and pandas's names for row labels


class NoLayout(GographError):
    """A table has none of a reader's layouts. `line` is the number of its first row."""

    line = 0


class Line(NamedTuple):
    number: int
    cells: list[str]  # without any empty ones at the end

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Match:
    """A layout, laid over a file."""

    layout: Layout
    separator: str
    columns: dict[str, list[int]]  # by role; none for an optional column that is absent
    width: int
    header: Line | None = None  # with a cell for each column, named or not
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


def plain(heading: str) -> str:
    """A column's name as layouts declare it."""
    return re.sub(r"[^a-z0-9]", "", heading.lower())


def recognise(path: PathLike, lines: list[str], what: str, layouts: Sequence[Layout]) -> Match:
    """The first of `layouts` that the file's first `lines` have. Stops if they have none."""
    for layout in layouts:
        if layout.version and any(re.match(layout.version, line) for line in lines):
            head = _Head(path, lines, _separators(lines, layout.separators)[0])
            return head.match(layout) or head.placed(layout, 0, 0)
    accepted = "one of: " + "; ".join(dict.fromkeys(layout.name for layout in layouts))
    refuse_foreign(path, lines, what, accepted)
    likeliest, *others = _separators(lines, layouts[-1].separators)
    first = _Head(path, lines, likeliest)
    if not first.rows:
        return first.placed(layouts[-1], 0, 0)
    for head in chain([first], (_Head(path, lines, separator) for separator in others)):
        for layout in layouts:
            if found := head.match(layout):
                return found
    error = NoLayout(f"{path}, {first.mismatch(layouts)}, or give {accepted}")
    error.line = first.rows[0].number
    raise error


def _separators(lines: list[str], allowed: str) -> list[str]:
    """The marks between cells, commonest first. A line's is its tab, or else its first mark.

    A file in which most lines have a tab is never split in another way.
    """
    counts: Counter[str] = Counter()
    filled = [line for line in lines if not re.search(NO_DATA, line)]
    for line in filled:
        bare = re.sub(r'"[^"]*"', "_", line).strip(" ")
        mark = re.search("\t", bare) or re.search(r"[,;]| (?! *[,;])", bare)
        counts[mark[0] if mark and mark[0] in allowed else ""] += 1
    if not filled or 2 * counts["\t"] > len(filled):
        return ["\t"]
    used = sorted(filter(counts.get, allowed), key=lambda mark: -counts[mark])
    return ["\t", *used] if 2 * counts[""] > len(filled) else used


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _row_numbers(rows: list[Line], *, consecutive: bool) -> bool:
    """Whether the first cells number the rows. A data frame keeps its numbers when filtered."""
    if not rows or not all(re.fullmatch("[0-9]{1,12}", row.cell(0)) for row in rows):
        return False
    numbers = [int(row.cells[0]) for row in rows]
    counting = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(rows)))
    return not consecutive or (counting and len(rows) > 1)


def _stands_out(row: Line, index: int, rows: list[Line]) -> bool:
    """Whether a cell is prose above cells that are not, or a word above only database ids."""
    cell, below = row.cell(index), [other.cell(index) for other in rows]
    if _PROSE.search(cell) and below and not any(map(_PROSE.search, below)):
        return not any(map(_DATABASE_ID.fullmatch, cell.split()[:1]))
    return (
        bool(_WORD.fullmatch(cell)) and len(below) > 1 and all(map(_DATABASE_ID.fullmatch, below))
    )


def _resembles(line: Line, rows: list[Line], indices: list[int]) -> bool:
    """Whether the line has a database id there, or a name like those below: gene1 above gene2."""
    own = [line.cell(index) for index in indices if line.cell(index)]
    others = [row.cell(index) for row in rows if row.cells != line.cells for index in indices]
    stems = {_SERIAL.sub("#", cell) for cell in others}
    return any(_DATABASE_ID.fullmatch(cell) or _SERIAL.sub("#", cell) in stems for cell in own)


class _Head:
    """A file's first rows, split at one separator."""

    def __init__(self, path: PathLike, lines: list[str], separator: str) -> None:
        self.path, self.lines, self.separator = path, lines, separator
        cut = split(path, "\n".join(lines) + "\n", separator, 1)
        self.rows = [
            Line(i + 1, _trimmed(cut.row(i)))
            for i, line in enumerate(lines)
            if not re.search(NO_DATA, line)
        ]

    def match(self, layout: Layout) -> Match | None:
        named = self._by_name(layout) if layout.by_name else None
        return named or (self._by_position(layout) if layout.positions else None)

    def _below(self, line: Line) -> list[Line]:
        return [row for row in self.rows if row.number > line.number and row.cells != line.cells]

    @staticmethod
    def _fits(row: Line, layout: Layout, columns: dict[str, list[int]]) -> bool:
        """Whether each column that the layout needs has a cell of its shape in the row."""
        return all(
            sum(column.accepts(row.cell(index)) for index in columns[role]) >= (column.count or 1)
            for role, column in layout.needed.items()
        )

    def _could_be_data(self, row: Line, match: Match) -> bool:
        """Whether every cell that the layout would read has the shape of its column."""
        if self.separator == " " and len(row.cells) > match.width and not match.layout.ragged:
            return False  # a sentence
        return self._fits(row, match.layout, match.columns) and all(
            row.cell(index) in MISSING or column.accepts(row.cell(index))
            for role, column in match.layout.columns.items()
            for index in match.columns[role]
            if column.optional
        )

    # By name

    def _commented_headers(self) -> Iterator[Line]:
        """STRING, NCBI and eggNOG write their header as a comment, and BLAST as `# Fields:`."""
        above = self.lines[: self.rows[:TITLE_ROWS][-1].number - 1]
        for number, line in enumerate(above, 1):
            if line.startswith("# Fields: "):
                cells = line.removeprefix("# Fields: ").split(", ")
            elif line.lstrip('"').startswith("#"):
                text = re.sub(r'^("?)#+ *', r"\1", line)
                cells = _trimmed(split(self.path, text + "\n", self.separator, 1).row(0))
            else:
                continue
            width = next(len(row.cells) for row in self.rows if row.number > number)
            if len(cells) == width or (len(cells) > 1 and "\t" in line):
                yield Line(number, cells)

    def _by_name(self, layout: Layout) -> Match | None:
        """Under the line that has most of the layout's names, and of two such the lower."""
        headers: list[tuple[int, Line]] = []
        for line in chain(self._commented_headers(), self.rows[:TITLE_ROWS]):
            headings = [plain(cell) for cell in line.cells if not _DATABASE_ID.fullmatch(cell)]
            known = sum(c.rank(h) is not None for c in layout.columns.values() for h in headings)
            if known and all(line.cells != earlier.cells for _, earlier in headers):
                headers.append((known, line))
        for _, line in sorted(headers, reverse=True):
            if match := self._under(line, layout):
                below = self._below(line)
                above = [row for row in self.rows if row.number < line.number]
                early = [
                    row
                    for row in above
                    if self._could_be_data(row, match)
                    and not any(_stands_out(row, index, below) for index in match.needed)
                ]
                if not early:
                    return match
                if line in self.rows and not self._fits(line, layout, match.columns):
                    raise GographError(
                        f"{self.path}: line {line.number} has column names, but line "
                        f"{early[0].number} above it could be data; put the header first, and "
                        "start any title with #"
                    )
        return None

    def _under(self, line: Line, layout: Layout) -> Match | None:
        """The layout with this line as its header, if the line has the names and is no data."""
        below = self._below(line)
        headers = [line]
        if below and max(len(row.cells) for row in below) == len(line.cells) + 1:
            # R's write.table gives its column of row labels no cell in the header.
            shifted = Line(line.number, ["", *line.cells])
            headers.insert(0 if _row_numbers(below, consecutive=False) else 1, shifted)
        titles = tuple(row.number for row in self.rows if row.number < line.number)
        matches = []
        for header in headers:
            if columns := self._named_columns(header, below, layout):
                numbered = self._numbers_rows(header, below)
                width = len(header.cells)
                matches.append(
                    Match(layout, self.separator, columns, width, header, titles, numbered)
                )
        if not matches:
            return None
        match = max(matches, key=lambda m: sum(self._fits(r, layout, m.columns) for r in below))
        assert match.header
        used = match.needed
        if any(_DATABASE_ID.fullmatch(match.header.cell(index)) for index in used) or (
            self._fits(match.header, layout, match.columns)
            and _resembles(match.header, below, used)
        ):
            return None
        self._require_one_each(match)
        return match

    @staticmethod
    def _numbers_rows(header: Line, below: list[Line]) -> bool:
        unnamed = _UNNAMED.fullmatch(plain(header.cell(0)))
        return bool(unnamed) and _row_numbers(below, consecutive=False)

    def _named_columns(
        self, header: Line, below: list[Line], layout: Layout
    ) -> dict[str, list[int]]:
        """The columns that could serve in each role; empty if a needed role has none."""
        headings = [plain(cell) for cell in header.cells]
        free = list(range(len(headings)))
        counted = len(free) > len(layout.needed) and _row_numbers(below, consecutive=True)
        if self._numbers_rows(header, below) or (counted and headings[0] == "id"):
            free.remove(0)
        found = {}
        for role, column in layout.columns.items():
            found[role] = self._candidates(column, headings, free, below)
            free = [index for index in free if index not in found[role]]
        if found.get("protein") == [] and free[:1] == [0] and not headings[0]:
            found["protein"] = [0]  # a data frame whose row labels are the proteins
        enough = all(len(found[role]) >= (c.count or 1) for role, c in layout.needed.items())
        return found if enough else {}

    @staticmethod
    def _candidates(
        column: Column, headings: list[str], free: list[int], below: list[Line]
    ) -> list[int]:
        def filled(index: int) -> list[str]:
            return [row.cell(index) for row in below if row.cell(index) not in MISSING]

        def shaped(index: int) -> bool:
            return 2 * sum(map(column.accepts, cells := filled(index))) > len(cells)

        ranks = {i: rank for i in free if (rank := column.rank(headings[i])) is not None}
        # Of several namesakes, one with other contents does not count: gene2go's GO_term.
        plausible = [i for i in ranks if not filled(i) or any(map(column.accepts, filled(i)))]
        if not plausible and column.distinctive:
            return list(filter(shaped, free)) or list(ranks)
        serving = plausible or list(ranks)
        return [i for i in serving if ranks[i] == min(ranks[j] for j in serving)]

    def _require_one_each(self, match: Match) -> None:
        assert match.header
        for role, column in match.layout.columns.items():
            if column.count and len(indices := match.columns[role]) > column.count:
                rivals = " and ".join(
                    f"{match.header.cells[i]!r} (column {i + 1})" for i in indices
                )
                raise GographError(
                    f"{self.path} is ambiguous: {rivals} could each hold {column.holds}; rename "
                    "or remove the one that is not meant"
                )

    # By position

    def placed(self, layout: Layout, skipped: int, offset: int) -> Match:
        """The layout by position, below `skipped` rows and right of `offset` columns."""
        body, leading = self.rows[skipped:], self.rows[:skipped]
        widest = max((len(row.cells) for row in body), default=0)
        columns: dict[str, list[int]] = {role: [] for role in layout.columns}
        for role, position in layout.positions.items():
            if role in layout.needed or layout.ragged or position + offset < widest:
                columns[role] = [position + offset]
        width = max(layout.width + offset, *(i + 1 for found in columns.values() for i in found), 0)
        header = None
        if leading and self._spans(leading[-1], layout, min(width, widest) - offset):
            *leading, header = leading
            if offset and len(header.cells) == widest - 1:
                header = Line(header.number, ["", *header.cells])
        titles = tuple(row.number for row in leading)
        return Match(layout, self.separator, columns, width, header, titles, bool(offset))

    def _spans(self, line: Line, layout: Layout, width: int) -> bool:
        """Whether the line just above the data is a header: a cell a column, and no sentence."""
        wordy = len(line.cell(0).split()) > 3 or (
            self.separator == " " and len(line.cells) > width + 1
        )
        return (len(line.cells) >= width and not wordy) or self._is_default_header(line, layout)

    def _by_position(self, layout: Layout) -> Match | None:
        for offset in (1, 0):
            match = self._positioned(layout, offset)
            body = [row for row in self.rows if row.number >= match.start]
            if offset and not self._has_row_numbers(match, body):
                continue
            fitting = [row for row in body if self._fits(row, layout, match.columns)]
            if any(layout.ragged or len(row.cells) <= match.width for row in fitting):
                if not offset and match.header and not match.header.cell(0):
                    self._require_no_row_numbers(body)
                return None if self._misnamed(match) else match
        return None

    def _require_no_row_numbers(self, body: list[Line]) -> None:
        if _row_numbers(body, consecutive=True):
            raise GographError(
                f"{self.path} has row numbers in column 1, where ids belong; save it with its "
                "ids, or if these are the ids, name the column"
            )

    def _has_row_numbers(self, match: Match, body: list[Line]) -> bool:
        if any(re.fullmatch(NUMBER, row.cell(1)) for row in body):
            return False
        unnamed = match.header is not None and self._numbers_rows(match.header, body)
        return unnamed or _row_numbers(body, consecutive=True)

    def _positioned(self, layout: Layout, offset: int) -> Match:
        """The layout below any leading rows that hold no value."""
        bare = self.placed(layout, 0, offset)
        # Titles are compared with the rows that are too far down to be titles, or the last few.
        body = self.rows[min(TITLE_ROWS, len(self.rows) // 2) :]
        skipped = 0
        for row in self.rows[: min(TITLE_ROWS, len(self.rows) - 1)]:
            below = [other for other in body if other.number > row.number]
            if layout.keywords and re.match(layout.keywords, row.cell(0)):
                break
            heads = (offset and not row.cell(0)) or self._is_default_header(row, layout)
            if not heads and self._holds_value(row, bare, below):
                break
            skipped += 1
        return self.placed(layout, skipped, offset)

    def _holds_value(self, row: Line, match: Match, below: list[Line]) -> bool:
        """Whether a row is data, whole or damaged, although no header stands above it."""
        used = match.needed
        odd = len(used) > 1 and all(_stands_out(row, i, below) for i in used if row.cell(i))
        return (
            (self._could_be_data(row, match) and not odd)
            or _resembles(row, below, used[:1])
            or (self.separator != " " and any(re.fullmatch(NUMBER, row.cell(i)) for i in used))
            or any(_DATABASE_ID.fullmatch(row.cell(index)) for index in used)
        )

    def _is_default_header(self, line: Line, layout: Layout) -> bool:
        """Whether a line has the names that R and pandas give to columns: V1, V2 or 0, 1."""
        below, first = self._below(line), plain(line.cell(0))
        labelled = not first or any(c.rank(first) is not None for c in layout.columns.values())
        names = [plain(cell) for cell in line.cells[labelled:]]
        counting = (
            [f"{prefix}{start + i}" for i in range(len(names))]
            for prefix in ("", "v", "x", "column")
            for start in (0, 1)
        )
        return len(names) > 1 and names in counting and not _resembles(line, below, [0])

    def _misnamed(self, match: Match) -> list[str]:
        """The roles of numbers that stand under a name which is not theirs."""
        header = match.header
        if header is None or self._is_default_header(header, match.layout):
            return []
        return [
            role
            for role, column in match.layout.columns.items()
            for index in match.columns[role]
            if column.numeric and column.rank(plain(header.cell(index))) is None
        ]

    def mismatch(self, layouts: Sequence[Layout]) -> str:
        """Why the rows are not the reader's plain layout, which is its last, and what to do."""
        layout = layouts[-1]
        named = next((other for other in reversed(layouts) if other.by_name), layout)
        roles = (named is layout and layout.positions) or named.needed
        advice = f"name the columns in a header ({', '.join(roles)})"
        if not layout.positions:
            return f"line {self.rows[0].number}: expected column names; {advice}"
        match = self._positioned(layout, 0)
        if match.header and (misnamed := self._misnamed(match)):
            role, index = misnamed[0], match.columns[misnamed[0]][0]
            return (
                f"line {match.header.number}: column {index + 1}, {match.header.cell(index)!r}, "
                f"may not be {layout.columns[role].holds}; name the right one `{role}`"
            )
        row = next(row for row in self.rows if row.number >= match.start)
        problems = (
            f"{column.holds} in column {index + 1}"
            for role, column in layout.needed.items()
            for index in match.columns[role]
            if not column.accepts(row.cell(index))
        )
        expected = next(problems, f"no more than {match.width} columns")
        found = " | ".join(row.cells)[:120]
        return f"line {row.number}: expected {expected}, but the row is {found!r}; {advice}"
