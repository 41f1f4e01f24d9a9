"""From a search's alignments, in any order, to each protein's `Hits`."""

from typing import Any, NamedTuple

import numpy as np

from gograph.core.arrays import Bools, Floats, Ints, descending, offsets_of, stable_order
from gograph.core.evidence import Hits

SORTED_AT_ONCE = 1 << 22
SMALLEST_EVALUE = 1e-300  # search tools write 0 for anything less


class Alignments(NamedTuple):
    """One entry an alignment. After `queries`, the columns are those of `Hits`."""

    queries: Ints
    targets: Ints
    bits: Floats
    identity: Floats
    log_evalues: Floats
    query_spans: Ints
    target_spans: Ints

    @classmethod
    def of(cls, hits: Hits) -> "Alignments":
        return cls(hits.owners, *(getattr(hits, name) for name in Hits.BY_ENTRY))

    def where(self, keep: Bools | Ints) -> "Alignments":
        return Alignments._make(column[keep] for column in self)


def log_evalues(evalues: Floats) -> Floats:
    return np.log10(evalues.clip(min=SMALLEST_EVALUE)).astype(np.float32)


def best_first(parts: list[Alignments], size: int) -> Hits:
    """The hits of `size` queries. A pair that aligns in several places keeps its best.

    Sorting takes several times the table's memory, so it goes by ranges of queries.
    """
    parts = [Alignments.of(Hits.unsearched(0)), *parts]
    counts = np.sum([np.bincount(part.queries, minlength=size) for part in parts], axis=0)
    ranges = offsets_of(counts)[:-1] // SORTED_AT_ONCE
    pieces = []
    for number in np.unique(ranges):
        start, stop = np.searchsorted(ranges, [number, number + 1])
        chosen = (part.where((part.queries >= start) & (part.queries < stop)) for part in parts)
        found = Alignments._make(map(np.concatenate, zip(*chosen, strict=True)))
        keys = found.queries, descending(found.bits), found.targets, descending(found.identity)
        order = stable_order(*keys)
        pairs = (found.queries.astype(np.int64) << 32 | found.targets)[order]
        queries, *columns = found.where(order[np.sort(np.unique(pairs, return_index=True)[1])])
        offsets = offsets_of(np.bincount(queries - start, minlength=stop - start))
        named: dict[str, Any] = dict(zip(Hits.BY_ENTRY, columns, strict=True))
        pieces.append(Hits(offsets, searched=np.ones(stop - start, bool), **named))
    return Hits.unsearched(0).concat(*pieces)
