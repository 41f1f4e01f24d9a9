"""Building and rearranging `Hits`."""

import numpy as np

from gograph.core.arrays import Bools, Ints, offsets_of, spans
from gograph.core.evidence import Hits
from gograph.homology.diamond import Alignments

SORTED_AT_ONCE = 1 << 22


def no_hits(size: int) -> Hits:
    return Hits(np.zeros(size + 1, np.int64), np.zeros(0, np.int32), *np.zeros((2, 0), np.float32))


def owners(hits: Hits) -> Ints:
    """[hits] the query of each."""
    return np.repeat(np.arange(len(hits.offsets) - 1, dtype=np.int32), np.diff(hits.offsets))


def alignments(hits: Hits) -> Alignments:
    return Alignments(owners(hits), hits.targets, hits.bits, hits.identity)


def of_queries(hits: Hits, queries: Ints) -> Hits:
    lengths = hits.offsets[queries + 1] - hits.offsets[queries]
    entries = spans(hits.offsets[queries], lengths)
    parts = hits.targets[entries], hits.bits[entries], hits.identity[entries]
    return Hits(offsets_of(lengths), *parts)


def where(hits: Hits, keep: Bools) -> Hits:
    """The same queries, with only the hits marked in `keep`."""
    parts = hits.targets[keep], hits.bits[keep], hits.identity[keep]
    return Hits(offsets_of(keep.view(np.int8))[hits.offsets], *parts)


def stacked(pieces: list[Hits]) -> Hits:
    """The queries of several tables, one after another."""
    pieces = [no_hits(0), *pieces]
    return Hits(
        offsets_of(np.concatenate([np.diff(piece.offsets) for piece in pieces])),
        np.concatenate([piece.targets for piece in pieces]),
        np.concatenate([piece.bits for piece in pieces]),
        np.concatenate([piece.identity for piece in pieces]),
    )


def best_first(parts: list[Alignments], size: int) -> Hits:
    """Hits from alignments in any order. A pair that aligns in several places keeps its best.

    Sorting takes several times the table's memory, so it goes by ranges of queries.
    """
    counts = np.zeros(size, np.int64)
    for part in parts:
        counts += np.bincount(part.queries, minlength=size)
    ranges = offsets_of(counts)[:-1] // SORTED_AT_ONCE
    pieces = []
    for number in np.unique(ranges):
        start, stop = np.searchsorted(ranges, [number, number + 1])
        chosen = [(part, (part.queries >= start) & (part.queries < stop)) for part in parts]
        columns = (np.concatenate([part[i][keep] for part, keep in chosen]) for i in range(4))
        queries, targets, bits, identity = columns
        high = (queries - start).astype(np.int64) << 32
        # The bits of positive floats sort as the floats do.
        ties = targets.astype(np.int64) << 32 | ~identity.view(np.uint32)
        order = np.lexsort((ties, high | ~bits.view(np.uint32)))
        order = order[np.sort(np.unique((high | targets)[order], return_index=True)[1])]
        offsets = offsets_of(np.bincount(high[order] >> 32, minlength=stop - start))
        pieces.append(Hits(offsets, targets[order], bits[order], identity[order]))
    return stacked(pieces)
