"""Placing scores among sorted edges, which is all that thresholds and rankings need.

Nothing sorts the scores themselves. A table narrows each search to a few edges, and the rest is
a branch-free bisection that fuses into the pass that counts.
"""

from dataclasses import dataclass, field

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp

from gograph.core.arrays import Floats, Ints
from gograph.metrics.pairs import padded

# Scores are compared by their bits, which rise with a float32 that is not negative. Unlike
# floats on a device, these tell the smallest scores from zero.
ONE = int(np.float32(1).view(np.uint32))
MAGNITUDE = 0x7FFFFFFF
BUCKET_SHIFT = 14  # the widest bucket spans just under 0.001
WITHIN_BUCKET = (1 << BUCKET_SHIFT) - 1


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ScoreBins:
    """Ascending edges that start at zero: one run for all scores, or one run for each column."""

    edges: Array  # [edges, padded] uint32 bits
    first: Array  # [buckets] uint32, the edge that the search starts from
    last: Array | None  # [columns] uint32, where each column's run ends
    steps: int = field(metadata={"static": True})

    @classmethod
    def of(cls, edges: Floats) -> "ScoreBins":
        """Place `i` takes the scores from `edges[i]` up to the next edge."""
        bits = bits_of(edges)
        starts = np.arange((ONE >> BUCKET_SHIFT) + 1, dtype=np.uint32) << BUCKET_SHIFT
        first = np.searchsorted(bits, starts, side="right") - 1
        reach = np.diff(first, append=len(bits) - 1)
        # The last edge is out of every score's reach, and so stops the search.
        bits = padded(np.append(bits, np.uint32(MAGNITUDE)), MAGNITUDE)
        if reach.max() > 1:
            return cls(_table(bits), _table(first), None, _steps(reach))
        # With at most one edge in a bucket, as thresholds have, one look-up is enough. An entry's
        # high bits hold the place at the bucket's start, and its low bits the distance from the
        # next edge to the bucket's end. Adding a score's own low bits then carries into the high
        # ones, and so moves on one place, exactly when the score reaches that edge.
        carry = (starts.astype(np.int64) + WITHIN_BUCKET + 1 - bits[first + 1]).clip(min=0)
        return cls(_table(bits), _table(first << BUCKET_SHIFT | carry), None, 0)

    @classmethod
    def by_column(cls, bits: Ints, offsets: Ints) -> "ScoreBins":
        """Column `c` has the edges `bits[offsets[c] : offsets[c + 1]]`."""
        first, last = offsets[:-1], offsets[1:] - 1
        edges, starts, ends = (_table(padded(each)) for each in (bits, first, last))
        return cls(edges, starts, ends, _steps(last - first))

    def place(self, scores: Array, columns: Array) -> Array:
        """The last edge at or below each score."""
        bits = jnp.minimum(lax.bitcast_convert_type(scores, jnp.uint32) & MAGNITUDE, ONE)
        if not self.steps:
            return (take(self.first, bits >> BUCKET_SHIFT) + (bits & WITHIN_BUCKET)) >> BUCKET_SHIFT
        if self.last is None:
            at, last = take(self.first, bits >> BUCKET_SHIFT), jnp.uint32(len(self.edges) - 1)
        else:
            at, last = take(self.first, columns), take(self.last, columns)
        for step in reversed(range(self.steps)):
            probe = jnp.minimum(at + (1 << step), last)
            at = jnp.where(take(self.edges, probe) <= bits, probe, at)
        return at


def bits_of(scores: Floats) -> Ints:
    return np.minimum(scores.astype(np.float32).view(np.uint32) & MAGNITUDE, ONE)


def take(table: Array, indices: Array) -> Array:
    return table.at[indices].get(mode="promise_in_bounds")


def _table(values: Ints) -> Array:
    return jax.device_put(values.astype(np.uint32))


def _steps(reach: Ints) -> int:
    """Bisections for the widest bucket, rounded up so that similar bins share a program."""
    return -(-max(int(reach.max(initial=0)).bit_length(), 1) // 3) * 3
