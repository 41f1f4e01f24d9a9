"""How a reader declares the tables that it knows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

SEPARATORS = "\t;, "


@dataclass(frozen=True)
class Column:
    """One column of a layout. Its patterns are regular expressions, matched whole and in any case.

    Attributes:
        holds: What a cell is, for messages: "a GO id".
        names: The column's names in a header, written without spaces and punctuation. An earlier
            pattern is a more specific name, and wins: `protein` over `id`.
        shape: What its cells look like.
        never: What they do not look like, although `shape` allows it.
        position: Its place in a table without a header.
        optional: Whether a table may lack it.
        count: How many such columns a table has; None for any number.
        distinctive: Whether the shape of its cells identifies it under an unknown name.
        numeric: Whether it holds numbers. One column of numbers looks like any other, so under a
            header it is taken only by name.
    """

    holds: str
    names: tuple[str, ...] = ()
    shape: str = ".+"
    never: str = ""
    position: int | None = None
    optional: bool = False
    count: int | None = 1
    distinctive: bool = False
    numeric: bool = False

    def at(self, position: int) -> "Column":
        return replace(self, position=position)

    def only_at(self, position: int) -> "Column":
        """For a format that has no header of its own."""
        return replace(self, position=position, names=(), distinctive=False, numeric=False)

    def named(self, *names: str) -> "Column":
        """For a format whose header is fixed."""
        return replace(self, names=names, distinctive=False)

    def if_present(self) -> "Column":
        return replace(self, optional=True)

    def accepts(self, cell: str) -> bool:
        fitting = re.fullmatch(self.shape, cell, re.IGNORECASE)
        return bool(fitting) and not (self.never and re.fullmatch(self.never, cell, re.IGNORECASE))

    def rank(self, heading: str) -> int | None:
        """Which of `names` the heading is, if any."""
        return next((i for i, name in enumerate(self.names) if re.fullmatch(name, heading)), None)


@dataclass(frozen=True, eq=False)
class Layout:
    """A kind of table, known by its version line, its column names or the shape of its cells.

    It is read by name if every column that it needs has `names`, and by position if every such
    column has a `position`.

    Attributes:
        name: What users call it.
        columns: Its columns, by the role under which a reader asks for them.
        width: Its number of columns when read by position, if that is more than `columns` shows.
        ragged: Whether rows may be wider than that, or than the header. The reader must then see
            to the further cells; otherwise they stop the command.
        version: The start of a line, above the data, that settles the matter.
        keywords: The start of lines that belong to the format, and are neither data nor a title.
        separators: What may part its cells. A space stands for any run of blanks.

    Example:
        >>> gene = Column("a gene id", names=("gene|geneid",), position=1)
        >>> Layout("protein, gene table", {"protein": PROTEIN.at(0), "gene": gene})
    """

    name: str
    columns: Mapping[str, Column]
    width: int = 0
    ragged: bool = False
    version: str = ""
    keywords: str = ""
    separators: str = SEPARATORS

    @cached_property
    def needed(self) -> dict[str, Column]:
        return {role: column for role, column in self.columns.items() if not column.optional}

    @property
    def by_name(self) -> bool:
        return all(column.names for column in self.needed.values())

    @property
    def positions(self) -> dict[str, int]:
        """Empty unless the layout can be read by position."""
        placed = {role: c.position for role, c in self.columns.items() if c.position is not None}
        return placed if placed.keys() >= self.needed.keys() else {}
