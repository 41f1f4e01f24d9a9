"""Protein-centric curves: one binning pass and a cumulative sum give every threshold."""

from dataclasses import dataclass
from functools import cached_property, partial

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp

from gograph.core.arrays import Floats
from gograph.metrics.ladder import Ladder, take
from gograph.metrics.pairs import Pairs, padded

SMALLEST = np.finfo(np.float32).smallest_subnormal


def cuts_of(thresholds: Floats) -> Floats:
    """For each float64 threshold, the least float32 score that passes it.

    A float32 stands for the decimal that it prints as, so that 0.15 fails the threshold
    0.15000000000000002 just as it does in float64. Zero passes nothing.
    """
    nearest = thresholds.astype(np.float32)
    short = nearest.astype(str).astype(np.float64) < thresholds
    return np.where(short, np.nextafter(nearest, np.float32(2)), nearest).clip(min=SMALLEST)


def narrowed(scores: Floats, thresholds: Floats) -> Floats:
    """Float64 scores as float32, with none rounded across a threshold or down to zero."""
    thresholds = np.union1d(thresholds[thresholds > 0], [np.finfo(np.float64).smallest_subnormal])
    cuts = cuts_of(thresholds)
    lowest = np.concatenate([[np.float32(0)], cuts])
    highest = np.concatenate([np.nextafter(cuts, np.float32(0)), [np.float32(1)]])
    level = np.searchsorted(thresholds, scores, side="right")
    return scores.astype(np.float32).clip(lowest[level], highest[level])


@dataclass(frozen=True, eq=False)
class Curve:
    """Sums over proteins at each threshold. All arrays are [samples, thresholds].

    A sample is a way of counting the proteins: each one once, or a bootstrap resample. The curves
    of separate proteins add up, whether they come from other chunks or from other devices.
    """

    precisions: Floats
    recalls: Floats
    covered: Floats  # proteins with a prediction
    correct: Floats  # the weight of the true terms predicted
    predicted: Floats
    true: Floats  # [samples, 1] the weight of all true terms
    proteins: Floats  # [samples, 1]

    def __add__(self, other: "Curve") -> "Curve":
        return Curve(*map(np.add, vars(self).values(), vars(other).values()))

    @property
    def precision(self) -> Floats:
        return ratio(self.precisions, self.covered)

    @property
    def recall(self) -> Floats:
        return ratio(self.recalls, self.proteins)

    @property
    def coverage(self) -> Floats:
        return ratio(self.covered, self.proteins)

    @property
    def f(self) -> Floats:
        return ratio(2 * self.precision * self.recall, self.precision + self.recall)

    @property
    def s(self) -> Floats:
        """Semantic distance. As in CAFA, a threshold above every score does not compete."""
        distance = np.hypot(self.true - self.correct, self.predicted - self.correct)
        competes = (self.covered > 0) | (self.covered[:, :1] == 0)
        return np.where(competes, ratio(distance, self.proteins), np.inf)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Makes the `Curve` of each chunk of proteins."""

    cuts: Floats  # [thresholds] float32, ascending and positive
    sizes: Floats  # [proteins] the weight of each one's true terms, predictable or not
    samples: np.ndarray  # [samples, proteins] how often each protein counts
    weights: Floats | None = None  # [columns]; None for 1 each

    @cached_property
    def _ladder(self) -> Ladder:
        return Ladder.of(np.append(np.float32(0), self.cuts))

    @cached_property
    def _weights(self) -> Floats | None:
        return None if self.weights is None else padded(self.weights.astype(np.float32))

    def curve(self, start: int, rows: int, predicted: list[Pairs], correct: list[Pairs]) -> Curve:
        """For a block of `rows` rows, of which the first is protein `start`."""
        sizes, samples = self.sizes[start : start + rows], self.samples[:, start : start + rows]
        spare = (0, rows - len(sizes))
        sums = _sums(
            self._histogram(predicted, rows),
            self._histogram(correct, rows),
            np.pad(sizes, spare).astype(np.float32),
            np.pad(samples, ((0, 0), spare)).astype(np.float32),
        )
        # Float32 suffices within a chunk, but not for the sum of hundreds of them.
        return Curve(
            *np.asarray(sums, np.float64),
            (samples * sizes).sum(1, keepdims=True, dtype=np.float64),
            samples.sum(1, keepdims=True, dtype=np.float64),
        )

    def _histogram(self, tiles: list[Pairs], rows: int) -> Array:
        histogram = jax.device_put(np.zeros((len(self.cuts) + 1, rows), np.float32))
        for tile in tiles:
            histogram = _bin(histogram, tile, self._ladder, self._weights)
        return histogram


@partial(jax.jit, donate_argnums=0)
def _bin(histogram: Array, pairs: Pairs, ladder: Ladder, weights: Floats | None) -> Array:
    """Add pairs to a [levels, rows] histogram, where a level counts the thresholds passed."""
    rows = histogram.shape[1]
    column, row, score = pairs.unpack(rows)
    amount = 1.0 if weights is None else take(weights, column)
    cells = ladder.place(score, column) * rows + row
    return histogram.ravel().at[cells].add(amount, mode="promise_in_bounds").reshape(-1, rows)


@jax.jit
def _sums(predicted: Array, correct: Array, sizes: Floats, samples: Floats) -> Array:
    predicted, correct = (lax.cumsum(each[1:], reverse=True) for each in (predicted, correct))
    covered = predicted > 0
    precision = correct / jnp.where(covered, predicted, 1)
    recall = correct / jnp.where(sizes > 0, sizes, 1)
    add_up = partial(jnp.inner, samples, precision=lax.Precision.HIGHEST)
    return jnp.stack([add_up(each) for each in (precision, recall, covered, correct, predicted)])
