"""Fmax in one call, and what else training and prediction need from validation labels."""

from typing import Any, overload

import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.metrics.bootstrap import samples
from gograph.metrics.dense import THRESHOLDS, precision_recall
from gograph.metrics.hierarchy import propagate
from gograph.metrics.pairs import ROWS, Pairs, block_of, true_pairs
from gograph.metrics.thresholds import Curve, Sweep, cuts_of


@overload
def fmax(
    scores: Scores, labels: Labels, weights: Floats | None = ..., *, thresholds: Floats = ...
) -> float: ...
@overload
def fmax(
    scores: ArrayLike,
    labels: ArrayLike,
    weights: ArrayLike | None = ...,
    *,
    thresholds: Floats = ...,
) -> Array: ...
def fmax(scores: Any, labels: Any, weights: Any = None, *, thresholds: Floats = THRESHOLDS) -> Any:
    """The best protein-centric F over thresholds, with no propagation.

    Args:
        scores: A [proteins, terms] array from 0 to 1, which works under `jax.jit`; or `Scores`,
            which are read a block at a time.
        labels: An array of the same shape, in which proteins with no true term are ignored; or
            `Labels` for `Scores`, whose true terms with no score count as missed.
        weights: A weight for each column of `labels`. By default each weighs 1.
        thresholds: Ascending NumPy values; by default 0, 0.01, … 1. A score of 0 passes none.

    Example:
        >>> jax.jit(fmax)(scores, labels)
    """
    if isinstance(scores, Scores):
        return float(_curve(scores, labels, weights, thresholds).f.max())
    return precision_recall(scores, labels, weights, thresholds=thresholds).f.max()


def weighted_fmax(
    scores: Scores | ArrayLike,
    labels: Labels | ArrayLike,
    weights: ArrayLike,
    *,
    thresholds: Floats = THRESHOLDS,
) -> Any:
    """`fmax` with each term weighed, as CAFA 5 and 6 weigh it by its information accretion.

    Example:
        >>> weights = information_accretion(task.train.matrix, task.ontology)
        >>> weighted_fmax(scores, task.valid, weights)
    """
    return fmax(scores, labels, weights, thresholds=thresholds)  # type: ignore[arg-type]


def best_threshold(scores: Scores, labels: Labels, ontology: Ontology) -> float:
    """The threshold above 0 at which the propagated scores reach their Fmax."""
    curve = _curve(propagate(scores, ontology), labels)
    return float(THRESHOLDS[1 + curve.f[0, 1:].argmax()])


def _curve(
    scores: Scores, labels: Labels, weights: Floats | None = None, thresholds: Floats = THRESHOLDS
) -> Curve:
    """Stays on the device that holds the scores, so models on other devices validate at once."""
    sizes = labels.matrix @ (np.ones(labels.matrix.shape[1]) if weights is None else weights)
    columns = None if weights is None else weights[scores.terms]
    sweep = Sweep(cuts_of(thresholds), sizes, samples(len(labels), 0), columns)
    truth = labels.matrix[:, scores.terms]
    sums = [] if len(labels) else [sweep.sums(0, [], [])]
    # Sums are fetched at the end, so the device counts one block while the host readies the next.
    for start in range(0, len(labels), ROWS):
        block = block_of(scores, start)
        correct, _ = true_pairs(block, truth[start : start + ROWS])
        sums.append(sweep.sums(start, [Pairs(block)], correct))
    return sweep.curve(np.sum(sums, 0, np.float64))
