"""Files that give proteins other names: STRING's aliases, UniProt's mappings, two-column maps."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.files import PathLike
from gograph.formats.ids import ACCESSION, STRING_ID
from gograph.formats.text import Table, matches


class Aliases(NamedTuple):
    """With sources, `first` names a protein and `second` is an alias; without, either may be."""

    first: pa.Array
    second: pa.Array
    sources: pa.Array | None  # what kind of name each alias is, such as "UniProt_AC"


def _columns(table: Table) -> tuple[int, int, int | None]:
    alias, source = table.named("alias"), table.named("sources?")
    if alias is not None and source is not None:
        return table.protein_column(alias, source), alias, source
    if not table.header and table.width >= 3 and matches(table.head.column(2), ".").all():
        if matches(table.head.column(0), f"^{STRING_ID.pattern}$").all():
            return 0, 1, 2
        types = table.head.column(1).to_pylist()
        if "UniProtKB-ID" in types and ACCESSION.fullmatch(table.head.row(0)[0]):
            return 0, 2, 1  # UniProt's idmapping.dat
    first, second = table.named("from|string"), table.named("to|entry")
    return (0, 1, None) if first is None or second is None else (first, second, None)


def alias_blocks(path: PathLike) -> Iterator[Aliases]:
    table = Table(path)
    table.require_rows("aliases")
    first, second, source = _columns(table)
    for block in table:
        block.require(block.widths > min(max(first, second), 1), "two names")
        # A name that a mapping service could not map has an empty cell beside it.
        rows = block.where(matches(block.column(first), ".") & matches(block.column(second), "."))
        ones, others = rows.column(first), rows.column(second)
        if source is None:
            others, ones = _one_a_row(*_one_a_row(ones, others)[::-1])
        yield Aliases(ones, others, None if source is None else rows.column(source))


def _one_a_row(cells: pa.Array, beside: pa.Array) -> tuple[pa.Array, pa.Array]:
    """UniProt lists cross-references as `a;b;`."""
    items = pc.split_pattern_regex(pc.utf8_rtrim(cells, "; "), r"\s*;\s*")
    return items.flatten(), beside.take(pc.list_parent_indices(items))
