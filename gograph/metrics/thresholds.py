"""Protein-centric curves: one binning pass and a cumulative sum give every threshold."""

from dataclasses import dataclass, fields
from functools import cached_property, partial

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp

from gograph.core.arrays import Bools, Floats
from gograph.metrics.bins import ScoreBins, take
from gograph.metrics.pairs import ROWS, Pairs, padded
from gograph.ops.mesh import COMPILER_OPTIONS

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

    A sample is a way of counting the proteins: each one once, or a bootstrap resample.
    """

    precisions: Floats
    recalls: Floats
    covered: Floats  # proteins with a prediction
    correct: Floats  # the weight of the true terms predicted
    predicted: Floats
    true: Floats  # [samples, 1] the weight of all true terms
    proteins: Floats  # [samples, 1] how many the averages are over

    def split(self, count: int) -> list["Curve"]:
        """The curves of `count` equal runs of the samples."""
        arrays = (np.split(getattr(self, field.name), count) for field in fields(self))
        return list(map(Curve, *arrays))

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
        """Semantic distance."""
        distance = np.hypot(self.true - self.correct, self.predicted - self.correct)
        return ratio(distance, self.proteins)

    @property
    def reached(self) -> Bools:
        """The thresholds that some score passes; all of them if there is no prediction."""
        return (self.covered > 0) | (self.covered[:, :1] == 0)


def ratio(top: np.ndarray, bottom: np.ndarray | int) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Makes a `Curve` from blocks of proteins, whose sums add up whatever device they are on."""

    cuts: Floats  # [thresholds] float32, ascending and positive
    sizes: Floats  # [proteins] the weight of each one's true terms, predictable or not
    samples: np.ndarray  # [samples, proteins] how often each protein counts
    weights: Floats | None = None  # [columns]; None for 1 each
    averaged: Bools | None = None  # [proteins] those that the sums are divided by; None for all

    @cached_property
    def _bins(self) -> ScoreBins:
        return ScoreBins.of(np.append(np.float32(0), self.cuts))

    @cached_property
    def _weights(self) -> Array | None:
        return (
            None
            if self.weights is None
            else jax.device_put(padded(self.weights).astype(np.float32))
        )

    def sums(self, start: int, predicted: list[Pairs], correct: list[Pairs]) -> Array:
        """The first five arrays of a `Curve`, for a block whose first row is protein `start`."""
        sizes, samples = self.sizes[start : start + ROWS], self.samples[:, start : start + ROWS]
        spare = (0, ROWS - len(sizes))
        return _sums(
            self._histogram(predicted),
            self._histogram(correct),
            np.pad(sizes, spare).astype(np.float32),
            np.pad(samples, ((0, 0), spare)).astype(np.float32),
        )

    def curve(self, sums: Floats) -> Curve:
        """From all the blocks' sums. Float32 suffices within a block, but add them in float64."""
        true = np.einsum("sp,p->s", self.samples, self.sizes)[:, None]
        averaged = True if self.averaged is None else self.averaged
        proteins = self.samples.sum(1, np.float64, keepdims=True, where=averaged)
        precisions, recalls, covered, correct, predicted = sums
        return Curve(precisions, recalls, covered, correct, predicted, true, proteins)

    def _histogram(self, tiles: list[Pairs]) -> Array:
        dtype = np.int32 if self.weights is None else np.float32
        histogram = jax.device_put(np.zeros((len(self.cuts) + 1, ROWS), dtype))
        for tile in tiles:
            histogram = _bin(histogram, tile, self._bins, self._weights)
        return histogram


@partial(jax.jit, donate_argnums=0, compiler_options=COMPILER_OPTIONS)
def _bin(histogram: Array, pairs: Pairs, bins: ScoreBins, weights: Array | None) -> Array:
    """Add pairs to a [levels, ROWS] histogram, where a level counts the thresholds passed."""

    def entries(column: Array, row: Array, score: Array) -> tuple[Array, Array | float]:
        amount = 1 if weights is None else take(weights, column)
        return bins.place(score, column) * ROWS + row, amount

    return pairs.tally(histogram.ravel(), entries).reshape(-1, ROWS)


@jax.jit
def _sums(predicted: Array, correct: Array, sizes: Floats, samples: Floats) -> Array:
    predicted, correct = (lax.cumsum(each[1:], reverse=True) for each in (predicted, correct))
    covered = predicted > 0
    precision = correct / jnp.where(covered, predicted, 1)
    recall = correct / jnp.where(sizes > 0, sizes, 1)
    add_up = partial(jnp.inner, samples, precision=lax.Precision.HIGHEST)
    return jnp.stack([add_up(each) for each in (precision, recall, covered, correct, predicted)])
