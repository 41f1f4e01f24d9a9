"""Exact ranking metrics, with ties as scikit-learn treats them, and no sort of the scores.

Average precision and AUC change only at the scores of true pairs. So those become the edges of
bins, and it is enough to count the pairs between them, which adds up over chunks.
"""

from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jax import Array

from gograph.core.arrays import Floats, Ints
from gograph.metrics.bins import ScoreBins, bits_of, take
from gograph.metrics.pairs import ROWS, Pairs, padded
from gograph.metrics.thresholds import ratio

ZERO = np.zeros(1, np.uint32)


@dataclass(frozen=True, eq=False)
class Ranks:
    """One or more rankings, each as a run of score bins that ascends from zero."""

    offsets: Ints  # [rankings + 1]
    true: Ints  # [bins]
    total: Ints  # [bins] true and false pairs

    @property
    def positives(self) -> Ints:
        return self._sum(self.true)

    @property
    def sizes(self) -> Ints:
        return self._sum(self.total)

    def average_precision(self) -> Floats:
        return ratio(self._sum(self.true * self._precision()), self.positives)

    def precision_at_half_recall(self) -> Floats:
        """At the highest score that recalls at least half of the true pairs."""
        found, positives = self._above(self.true), self._spread(self.positives)
        crossing = (2 * found >= positives) & (2 * (found - self.true) < positives)
        return self._sum(crossing * self._precision())

    def auc(self) -> Floats:
        """NaN for a ranking with no true pair or no false one. Bins must isolate ties."""
        false = self.total - self.true
        losses = self._sum(self.true * (self._above(false) - false / 2))
        matches = self.positives * self._sum(false)
        return np.where(matches > 0, 1 - ratio(losses, matches), np.nan)

    def _precision(self) -> Floats:
        return ratio(self._above(self.true), self._above(self.total))

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.offsets[:-1])

    def _spread(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, np.diff(self.offsets))

    def _above(self, counts: Ints) -> np.ndarray:
        """The sum over each bin and the higher ones of its ranking."""
        running = np.cumsum(counts)
        return self._spread(running[self.offsets[1:] - 1]) - running + counts


@dataclass(frozen=True, eq=False)
class RankCounter:
    """The bins of `Ranks`, and the true pairs in them, before the others are counted.

    The proteins may be in several parts. These share the bins, so their counts can be added up.
    """

    bins: ScoreBins
    offsets: Ints  # [rankings + 1]
    true: Ints  # [parts, bins]

    @classmethod
    def of_pairs(cls, scores: Floats, owners: Ints, parts: int) -> "RankCounter":
        """One ranking of all pairs, given the score and the part of each true one."""
        edges, places = np.unique(np.append(bits_of(scores), ZERO), return_inverse=True)
        true = _tallied(owners, places[:-1], (parts, len(edges)))
        return cls(ScoreBins.of(edges.view(np.float32)), np.array([0, len(edges)]), true)

    @classmethod
    def of_terms(
        cls, columns: Ints, scores: Floats, width: int, owners: Ints, parts: int
    ) -> "RankCounter":
        """A ranking of the proteins for each of `width` columns."""
        # One integer holds the column and then the score's bits, so it sorts by both.
        keys = columns.astype(np.int64) << 32 | bits_of(scores)
        zeros = np.arange(width + 1, dtype=np.int64) << 32
        # The next float above each true score is an edge too, so ties have a bin to themselves.
        edges = np.unique(np.concatenate([keys, keys + 1, zeros[:-1]]))
        offsets = np.searchsorted(edges, zeros)
        true = _tallied(owners, np.searchsorted(edges, keys), (parts, len(edges)))
        return cls(ScoreBins.by_column(edges.astype(np.uint32), offsets), offsets, true)

    def count(self, tiles: list[Pairs], owners: Ints) -> Ints:
        """[parts, bins] the pairs of one block, given the part of each of its real rows."""
        (parts, bins), room = self.true.shape, len(self.bins.edges)
        counts = jax.device_put(np.zeros(parts * room, np.int32))
        starts = jax.device_put(padded(owners * room, 0, ROWS).astype(np.uint32))
        for tile in tiles:
            counts = _count(counts, tile, self.bins, starts, len(owners))
        return np.asarray(counts).reshape(parts, room)[:, :bins].astype(np.int64)

    def ranks(self, counts: Ints, sizes: Ints | np.integer, parts: Ints) -> Ranks:
        """Of some parts together. Of a ranking's `sizes` pairs, those not counted score zero."""
        total, lowest = counts[parts].sum(0), self.offsets[:-1]
        total[lowest] += sizes - np.add.reduceat(total, lowest)
        return Ranks(self.offsets, self.true[parts].sum(0), total)


def _tallied(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Ints:
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


@partial(jax.jit, donate_argnums=0)
def _count(counts: Array, pairs: Pairs, bins: ScoreBins, starts: Array, real: int) -> Array:
    """`starts` has, for each row, where its part's counts begin."""

    def entries(column: Array, row: Array, score: Array) -> tuple[Array, Array]:
        return take(starts, row) + bins.place(score, column), (row < real).astype(counts.dtype)

    return pairs.tally(counts, entries)
