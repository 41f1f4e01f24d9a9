"""Finding a layout's columns by position, in a table with no header or one in unknown words."""

import re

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
from gograph.formats.layout import Layout
from gograph.formats.rows import NUMBER


def match_by_position(head: Head, layout: Layout) -> Match | None:
    """The layout if some row has its shape and width. The reader will stop at one that has not."""
    for numbered in (True, False) if head.rows[-1].cell(0).isdecimal() else (False,):
        match = below_titles(head, layout, numbered)
        body = [row for row in head.rows if row.number >= match.start]
        if numbered and not _starts_with_row_numbers(match.header, body):
            continue
        if not any(
            layout.ragged or len(row.cells) <= match.width for row in body if match.fits(row)
        ):
            continue
        if not numbered and match.header and not match.header.cell(0) and counts_up(body):
            raise GographError(
                f"{head.path} has row numbers in column 1, where ids belong; save it with its "
                "ids, or if these are the ids, name the column"
            )
        return None if misnamed(head, match) else match
    return None


def _starts_with_row_numbers(header: Line | None, body: list[Line]) -> bool:
    if any(re.fullmatch(NUMBER, row.cell(1)) for row in body):
        return False  # the ids themselves are numbers
    return counts_up(body) or (header is not None and has_row_numbers(header, body))


def placed(head: Head, layout: Layout, skipped: int = 0, numbered: bool = False) -> Match:
    """The layout below `skipped` rows, and to the right of any row numbers."""
    leading, body, offset = head.rows[:skipped], head.rows[skipped:], int(numbered)
    widest = max((len(row.cells) for row in body), default=0)
    columns: dict[str, list[int]] = {role: [] for role in layout.columns}
    for role, position in layout.positions.items():
        if role in layout.needed or layout.ragged or position + offset < widest:
            columns[role] = [position + offset]
    width = max([layout.width + offset, *(i + 1 for found in columns.values() for i in found)])
    header = None
    if leading and _is_header(head, leading[-1], layout, min(width, widest) - offset):
        *leading, header = leading
        if numbered and len(header.cells) == widest - 1:
            header = header.shifted()
    titles = tuple(row.number for row in leading)
    return Match(layout, head.separator, columns, width, header, titles, numbered)


def below_titles(head: Head, layout: Layout, numbered: bool = False) -> Match:
    """The layout below any leading rows that hold no value."""
    bare = placed(head, layout, 0, numbered)
    # A title is compared with the rows that are too far down to be titles, or with the last half.
    body = head.rows[min(TITLE_ROWS, len(head.rows) // 2) :]
    skipped = 0
    for row in head.rows[: min(TITLE_ROWS, len(head.rows) - 1)]:
        if layout.keywords and re.match(layout.keywords, row.cell(0)):
            break
        is_header = (numbered and not row.cell(0)) or _is_default_header(head, row, layout)
        below = [other for other in body if other.number > row.number]
        if not is_header and _holds_value(row, bare, below):
            break
        skipped += 1
    return placed(head, layout, skipped, numbered)


def _holds_value(row: Line, match: Match, below: list[Line]) -> bool:
    """Whether a row is data, whole or damaged."""
    filled = [index for index in match.needed if row.cell(index)]
    cells = [row.cell(index) for index in filled]
    # In a list of ids any line could be an id, so none is left out for looking unlike the rest.
    odd = len(match.needed) > 1 and all(stands_out(row, index, below) for index in filled)
    return (
        (match.could_be_data(row) and not odd)
        or resembles(row, below, match.needed[:1])
        or any(map(DATABASE_ID.fullmatch, cells))
        or (match.separator != " " and any(re.fullmatch(NUMBER, cell) for cell in cells))
    )


def _is_header(head: Head, line: Line, layout: Layout, width: int) -> bool:
    """Whether the line just above the data has a cell for each column, and is no sentence."""
    if head.separator == " ":
        is_sentence = len(line.cells) > width + 1
    else:
        is_sentence = len(line.cell(0).split()) > 3
    return (len(line.cells) >= width and not is_sentence) or _is_default_header(head, line, layout)


def _is_default_header(head: Head, line: Line, layout: Layout) -> bool:
    """Whether a line has the names that R and pandas give to columns: V1, V2 or 0, 1."""
    first = plain(line.cell(0))
    has_label = not first or any(c.rank(first) is not None for c in layout.columns.values())
    names = [plain(cell) for cell in line.cells[int(has_label) :]]
    series = (
        [f"{prefix}{start + i}" for i in range(len(names))]
        for prefix in ("", "v", "x", "column")
        for start in (0, 1)
    )
    return len(names) > 1 and names in series and not resembles(line, head.below(line), [0])


def misnamed(head: Head, match: Match) -> list[str]:
    """The roles of numbers that stand under a name which is not theirs."""
    header = match.header
    if header is None or _is_default_header(head, header, match.layout):
        return []
    return [
        role
        for role, column in match.layout.columns.items()
        for index in match.columns[role]
        if column.numeric and column.rank(plain(header.cell(index))) is None
    ]
