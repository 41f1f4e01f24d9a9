"""Telling from a table's first lines which of a reader's layouts it has, or why it has none."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.by_name import match_by_name
from gograph.formats.by_position import below_titles, match_by_position, misnamed, placed
from gograph.formats.foreign import refuse_foreign
from gograph.formats.head import Head, Match, plain
from gograph.formats.layout import Layout
from gograph.formats.rows import NO_DATA


class NoLayout(GographError):
    """A table has none of a reader's layouts. `line` is the number of its first row."""

    line = 0


def recognise(path: PathLike, lines: list[str], what: str, layouts: Sequence[Layout]) -> Match:
    """The first of `layouts` that the file's first `lines` have. Stops if they have none."""
    likeliest, *others = _separators(lines, layouts[-1].separators)
    first = Head(path, lines, likeliest)
    for layout in layouts:
        for number, line in enumerate(lines if layout.version else (), 1):
            if re.match(layout.version, line):
                return _versioned(first, layout, number)
    accepted = "one of: " + "; ".join(dict.fromkeys(layout.name for layout in layouts))
    refuse_foreign(path, lines, what, accepted)
    if not first.rows:
        return placed(first, layouts[-1])
    for head in chain([first], (Head(path, lines, separator) for separator in others)):
        for layout in layouts:
            if found := _match(head, layout):
                return found
    error = NoLayout(f"{path}, {_mismatch(first, layouts)}, or give {accepted}")
    error.line = first.rows[0].number
    raise error


def _versioned(head: Head, layout: Layout, version_line: int) -> Match:
    """The layout that a version line declares. Titles stand above that line, and never below."""
    match = _match(head, layout) if head.rows else None
    if match and (layout.by_name or all(title < version_line for title in match.titles)):
        return match
    return placed(head, layout, sum(row.number < version_line for row in head.rows))


def _match(head: Head, layout: Layout) -> Match | None:
    named = match_by_name(head, layout) if layout.by_name else None
    return named or (match_by_position(head, layout) if layout.positions else None)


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


def _mismatch(head: Head, layouts: Sequence[Layout]) -> str:
    """Why the rows are not the reader's plain layout, which is its last, and what to do."""
    layout = layouts[-1]
    named = next((other for other in reversed(layouts) if other.by_name), layout)
    roles = layout.positions if named is layout and layout.positions else named.needed
    advice = f"name the columns in a header ({', '.join(roles)})"
    if not layout.positions:
        return f"line {head.rows[0].number}: expected column names; {advice}"
    match = below_titles(head, layout)
    if header := match.header:
        for role, column in named.needed.items():
            is_absent = all(column.rank(plain(cell)) is None for cell in header.cells)
            if is_absent and not column.numeric:
                return (
                    f"line {header.number}: no column of {' | '.join(header.cells)[:120]!r} is "
                    f"named as holding {column.holds}; name one `{role}`"
                )
        for role in misnamed(head, match):
            index = match.columns[role][0]
            return (
                f"line {header.number}: column {index + 1}, {header.cell(index)!r}, may not be "
                f"{layout.columns[role].holds}; name the right one `{role}`"
            )
    row = next(row for row in head.rows if row.number >= match.start)
    problems = (
        f"{column.holds} in column {index + 1}"
        for role, column in layout.needed.items()
        for index in match.columns[role]
        if not column.accepts(row.cell(index))
    )
    expected = next(problems, f"no more than {match.width} columns")
    found = " | ".join(row.cells)[:120]
    return f"line {row.number}: expected {expected}, but the row is {found!r}; {advice}"
