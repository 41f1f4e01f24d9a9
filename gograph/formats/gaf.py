"""GO annotation files, GAF 2.0 to 2.2."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gograph.core.arrays import Bools, Ints
from gograph.core.errors import GographError
from gograph.formats.labels import GO_ID, NEGATED, go_ids
from gograph.formats.rows import flags
from gograph.formats.text import Rows, Table, matches

DATABASE, PROTEIN, QUALIFIER, TERM, EVIDENCE, ASPECT, TAXON, DATE = 0, 1, 3, 4, 6, 8, 12, 13
COLUMNS = 15  # the last two of the 17 are optional, and often trimmed with their tabs
MOST_MALFORMED = 0.5


def is_gaf(table: Table) -> bool:
    """Whether the first rows have a GAF's shape, with or without its version line."""
    head = table.head
    shaped = matches(head.column(TERM), f"^{GO_ID}$") & ~matches(head.column(PROTEIN), GO_ID)
    if table.header:  # QuickGO's table, for one, also has its terms in the fifth column
        shaped &= (head.widths >= COLUMNS) & matches(head.column(ASPECT), "^[FPC]$")
    return bool(shaped.any())


@dataclass(frozen=True, eq=False)
class GafRows:
    """Well-formed rows. Columns are read on demand, since most rows of a GAF are not kept."""

    rows: Rows

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Bools) -> "GafRows":
        return GafRows(self.rows.where(keep))

    def has_evidence(self, codes: list[str]) -> Bools:
        return flags(pc.is_in(pc.ascii_upper(self.rows.column(EVIDENCE)), pa.array(codes)))

    def negated(self) -> Bools:
        return matches(self.rows.column(QUALIFIER), NEGATED)

    def databases(self) -> pa.Array:
        return self.rows.column(DATABASE)

    def proteins(self) -> pa.Array:
        return self.rows.column(PROTEIN)

    def terms(self) -> pa.Array:
        return go_ids(self.rows.column(TERM))

    def taxa(self) -> Ints:
        """The protein's own taxon, which comes before that of an interacting organism."""
        return _integers(self.rows.column(TAXON), r"^\D*(\d{1,9})(?:\|.*)?$", r"\1")

    def dates(self) -> Ints:
        """As YYYYMMDD, with 0 for anything else."""
        pattern = r"^((?:19|20)\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)$"
        return _integers(self.rows.column(DATE), pattern, r"\1\2\3")


def _integers(cells: pa.Array, pattern: str, digits: str) -> Ints:
    encoded = cells.dictionary_encode()
    found = pc.replace_substring_regex(encoded.dictionary, pattern, digits)
    values = pc.cast(pc.if_else(matches(encoded.dictionary, pattern), found, "0"), pa.int32())
    return values.to_numpy()[encoded.indices.to_numpy()]


class Gaf:
    """Streams a GAF's well-formed rows; afterwards it knows how many others it skipped."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.malformed = 0
        self.first_malformed = 0  # a line number

    def __iter__(self) -> Iterator[GafRows]:
        total = 0
        for rows in self.table:
            good = (rows.widths >= COLUMNS) & matches(rows.column(TERM), f"^{GO_ID}$")
            good &= flags(pc.binary_length(rows.column(PROTEIN))) > 0
            if not good.all():
                self.first_malformed = self.first_malformed or int(rows.lines[np.argmin(good)])
                self.malformed += int((~good).sum())
            total += len(rows)
            yield GafRows(rows.where(good))
        if self.malformed > MOST_MALFORMED * total:
            raise GographError(
                f"{self.table.path}: {self.malformed:,} of {total:,} rows are malformed, the "
                f"first on line {self.first_malformed}; a GAF row has 17 tab-separated columns, "
                "with a protein in the second and a GO id in the fifth"
            )
