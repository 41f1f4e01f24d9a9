"""Finding a layout's columns by their names in a header."""

import re
from collections.abc import Iterator
from itertools import chain

from gograph.core.errors import GographError
from gograph.formats.head import (
    DATABASE_ID,
    TITLE_ROWS,
    Head,
    Line,
    Match,
    counts_up,
    has_row_numbers,
    plain,
    resembles,
    stands_out,
)
from gograph.formats.layout import Column, Layout
from gograph.formats.rows import MISSING, split


def match_by_name(head: Head, layout: Layout) -> Match | None:
    """The layout under a header, if the rows above that are titles and could not be data."""
    for line in _possible_headers(head, layout):
        if not (match := _under(head, line, layout)):
            continue
        below = head.below(line)
        early = [
            row
            for row in head.rows
            if row.number < line.number
            and match.could_be_data(row)
            and not any(stands_out(row, index, below) for index in match.needed)
        ]
        if not early:
            return match
        if line in head.rows and not match.fits(line):
            raise GographError(
                f"{head.path}: line {line.number} has column names, but line {early[0].number} "
                "above it could be data; put the header first, and start any title with #"
            )
    return None


def _possible_headers(head: Head, layout: Layout) -> list[Line]:
    """Lines with some of the layout's names: those with most first, and of two the lower."""
    found: list[tuple[int, Line]] = []
    for line in chain(_commented_headers(head), head.rows[:TITLE_ROWS]):
        headings = [plain(cell) for cell in line.cells if not DATABASE_ID.fullmatch(cell)]
        known = sum(c.rank(name) is not None for c in layout.columns.values() for name in headings)
        if known and all(line.cells != earlier.cells for _, earlier in found):
            found.append((known, line))
    return [line for _, line in sorted(found, reverse=True)]


def _commented_headers(head: Head) -> Iterator[Line]:
    """STRING, NCBI and eggNOG write their header as a comment, and BLAST as `# Fields:`."""
    last = head.rows[:TITLE_ROWS][-1].number
    for number, text in enumerate(head.lines[: last - 1], 1):
        if text.startswith("# Fields: "):
            line = Line(number, text.removeprefix("# Fields: ").split(", "))
        elif text.lstrip('"').startswith("#"):
            bare = re.sub(r'^("?)#+ *', r"\1", text)
            line = Line.of(number, split(head.path, bare + "\n", head.separator, 1).row(0))
        else:
            continue
        width = next(len(row.cells) for row in head.rows if row.number > number)
        if len(line.cells) == width or (len(line.cells) > 1 and "\t" in text):
            yield line


def _under(head: Head, line: Line, layout: Layout) -> Match | None:
    """The layout with this line as its header, if the line has the names and is no data."""
    below = head.below(line)
    headers = [line]
    if below and max(len(row.cells) for row in below) == len(line.cells) + 1:
        # Either R wrote row labels, or the rows go on past the header; the better fit decides.
        headers.insert(0 if has_row_numbers(line.shifted(), below) else 1, line.shifted())
    titles = tuple(row.number for row in head.rows if row.number < line.number)
    matches = [
        Match(layout, head.separator, columns, len(h.cells), h, titles, has_row_numbers(h, below))
        for h in headers
        if (columns := _columns(h, below, layout))
    ]
    if not matches:
        return None
    match = max(matches, key=lambda match: sum(map(match.fits, below)))
    header = match.header or line
    if any(DATABASE_ID.fullmatch(header.cell(index)) for index in match.needed):
        return None
    if match.fits(header) and resembles(header, below, match.needed):
        return None
    for role, column in layout.columns.items():
        if column.count and len(indices := match.columns[role]) > column.count:
            rivals = " and ".join(f"{header.cells[i]!r} (column {i + 1})" for i in indices)
            raise GographError(
                f"{head.path} is ambiguous: {rivals} could each hold {column.holds}; rename or "
                "remove the one that is not meant"
            )
    return match


def _columns(header: Line, below: list[Line], layout: Layout) -> dict[str, list[int]]:
    """The columns that could serve in each role; empty if a needed role has too few."""
    headings = [plain(cell) for cell in header.cells]
    free = list(range(len(headings)))
    serial_ids = headings[0] == "id" and len(free) > len(layout.needed) and counts_up(below)
    if serial_ids or has_row_numbers(header, below):
        free.remove(0)
    found = {}
    for role, column in layout.columns.items():
        found[role] = _candidates(column, headings, free, below)
        free = [index for index in free if index not in found[role]]
    if found.get("protein") == [] and free[:1] == [0] and not headings[0]:
        found["protein"] = [0]  # a data frame whose row labels are the proteins
    enough = all(len(found[role]) >= (c.count or 1) for role, c in layout.needed.items())
    return found if enough else {}


def _candidates(
    column: Column, headings: list[str], free: list[int], below: list[Line]
) -> list[int]:
    """The free columns with the most specific of its names, or failing that with its shape."""

    def filled(index: int) -> list[str]:
        return [row.cell(index) for row in below if row.cell(index) not in MISSING]

    def shaped(index: int) -> bool:
        return 2 * sum(map(column.accepts, cells := filled(index))) > len(cells)

    ranks = {i: rank for i in free if (rank := column.rank(headings[i])) is not None}
    # A column with the name but other contents gives way: "GO term" may hold the terms' names.
    plausible = [i for i in ranks if not filled(i) or any(map(column.accepts, filled(i)))]
    if not plausible and column.distinctive:
        return list(filter(shaped, free)) or list(ranks)
    serving = plausible or list(ranks)
    return [i for i in serving if ranks[i] == min(ranks[j] for j in serving)]
