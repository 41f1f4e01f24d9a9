"""Metrics on plain [proteins, terms] arrays, which work under `jax.jit` and `jax.vmap`.

Scores are taken as they are, with no propagation, and every column counts, so leave the roots
out. A protein with no true term is ignored, as in CAFA: rows of zeros can pad a batch.
"""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp
from jax.typing import ArrayLike

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.metrics.bins import ScoreBins
from gograph.metrics.protocols import PROTOCOLS
from gograph.metrics.thresholds import cuts_of

THRESHOLDS = PROTOCOLS["deepgraphgo"].thresholds  # 0, 0.01, … 1


class PrecisionRecall(NamedTuple):
    """The protein-centric curve. Every array has one value for each threshold."""

    precision: Array  # averaged over the proteins that have a prediction
    recall: Array  # this and the rest are averaged over all proteins
    missed: Array  # true terms not predicted: the remaining uncertainty
    wrong: Array  # predicted terms that are not true: the misinformation
    coverage: Array

    @property
    def f(self) -> Array:
        return _ratio(2 * self.precision * self.recall, self.precision + self.recall)


def precision_recall(
    scores: ArrayLike,
    labels: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    thresholds: Floats = THRESHOLDS,
) -> PrecisionRecall:
    """Precision, recall and the two kinds of error at every threshold.

    Args:
        scores: [proteins, terms] from 0 to 1, where 0 is no prediction. Any other value raises;
            under `jax.jit`, where nothing can raise, it makes the results NaN.
        labels: [proteins, terms], non-zero where a term is true.
        weights: [terms], such as their information accretion. By default each weighs 1.
        thresholds: Ascending NumPy values, which a score passes by reaching them. They are
            constants: under `jax.jit`, bind them with `functools.partial`.

    Example:
        >>> curve = precision_recall(scores, labels)
        >>> curve.precision[curve.f.argmax()]
    """
    values, true = _checked(scores, labels)
    weights = jnp.ones(true.shape[1]) if weights is None else jnp.asarray(weights, jnp.float32)
    if weights.shape != true.shape[1:]:
        raise GographError(f"weights has shape {weights.shape}, for {true.shape[1]} terms")
    in_range = ((values >= 0) & (values <= 1)).all()
    if not isinstance(in_range, jax.core.Tracer) and not in_range:
        raise GographError("scores must be from 0 to 1; apply a sigmoid to logits")
    bins = ScoreBins.of(np.append(np.float32(0), cuts_of(np.asarray(thresholds, np.float64))))
    levels = bins.place(values, jnp.uint32(0))  # how many thresholds each score passes
    labelled = true.any(1, keepdims=True)

    def passing(amounts: Array) -> Array:
        """[proteins, thresholds] the sum of the amounts whose scores pass."""
        empty = jnp.zeros((len(true), len(thresholds) + 1))
        histogram = empty.at[jnp.arange(len(true))[:, None], levels].add(amounts)
        return lax.cumsum(histogram[:, 1:], axis=1, reverse=True)

    correct, wrong = passing(true * weights), passing((labelled & ~true) * weights)
    sizes, proteins = (true * weights).sum(1, keepdims=True), labelled.sum()
    covered = (correct + wrong > 0).sum(0)
    curve = (
        _ratio(_ratio(correct, correct + wrong).sum(0), covered),
        _ratio(_ratio(correct, sizes).sum(0), proteins),
        _ratio((sizes - correct).sum(0), proteins),
        _ratio(wrong.sum(0), proteins),
        _ratio(covered, proteins),
    )
    return PrecisionRecall(*(jnp.where(in_range, values, jnp.nan) for values in curve))


def smin(
    scores: ArrayLike,
    labels: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    thresholds: Floats = THRESHOLDS,
) -> Array:
    """The least semantic distance, √(missed² + wrong²), over thresholds that some score passes.

    The arguments are those of `precision_recall`. CAFA's papers weigh by information accretion.

    Example:
        >>> jax.jit(smin)(scores, labels, accretion)
    """
    curve = precision_recall(scores, labels, weights, thresholds=thresholds)
    idle = (curve.coverage == 0) & (curve.coverage[0] > 0)
    return jnp.where(idle, jnp.inf, jnp.hypot(curve.missed, curve.wrong)).min()


def aupr(scores: ArrayLike, labels: ArrayLike) -> Array:
    """Average precision over all pairs of a protein and a term, with ties as in scikit-learn.

    Args:
        scores: [proteins, terms]. Only their order counts, so logits will do.
        labels: [proteins, terms], non-zero where a term is true.

    Example:
        >>> jax.jit(aupr)(scores, labels)
    """
    values, true = _checked(scores, labels)
    false = true.any(1, keepdims=True) & ~true
    return _ranking(values.ravel(), true.ravel(), false.ravel())[0]


def m_aupr(scores: ArrayLike, labels: ArrayLike, min_positives: int = 3) -> Array:
    """Each term's average precision, averaged over the terms; NaN if no term counts.

    Args:
        scores: [proteins, terms]. Only their order counts.
        labels: [proteins, terms], non-zero where a term is true.
        min_positives: The proteins that a term needs in order to count. 3 is DeepGraphGO's rule.

    Example:
        >>> jax.jit(m_aupr)(scores, labels)
    """
    precision, _, positives, _ = _term_rankings(scores, labels)
    return precision.mean(where=positives >= jnp.maximum(min_positives, 1))


def term_auc(scores: ArrayLike, labels: ArrayLike) -> Array:
    """The area under the ROC curve, averaged over terms that some proteins have and some lack.

    The arguments are those of `aupr`.

    Example:
        >>> jax.jit(term_auc)(scores, labels)
    """
    _, auc, positives, negatives = _term_rankings(scores, labels)
    return auc.mean(where=(positives > 0) & (negatives > 0))


def _checked(scores: ArrayLike, labels: ArrayLike) -> tuple[Array, Array]:
    if np.ndim(scores) != 2 or np.shape(scores) != np.shape(labels):
        raise GographError(
            "scores and labels must both be [proteins, terms] arrays, but their shapes are "
            f"{np.shape(scores)} and {np.shape(labels)}"
        )
    return jnp.asarray(scores, jnp.float32), jnp.asarray(labels) != 0


def _ratio(top: Array, bottom: Array) -> Array:
    """Zero where there is nothing to divide by, given that `top` is zero there too."""
    return top / jnp.where(bottom == 0, 1, bottom)


def _term_rankings(scores: ArrayLike, labels: ArrayLike) -> tuple[Array, Array, Array, Array]:
    values, true = _checked(scores, labels)
    false = true.any(1, keepdims=True) & ~true
    precision, auc = jax.vmap(_ranking, in_axes=1)(values, true, false)
    return precision, auc, true.sum(0), false.sum(0)


@jax.jit
def _ranking(scores: Array, true: Array, false: Array) -> tuple[Array, Array]:
    """The average precision and AUC of one list. An entry that is neither true nor false pads."""
    keys, true, false = lax.sort((-scores, true, false), num_keys=1)
    changes = keys[1:] != keys[:-1]
    first, last = jnp.append(True, changes), jnp.append(changes, True)

    def through_ties(marked: Array) -> Array:
        """For each entry, how many marked ones score at least as high."""
        return lax.cummin(jnp.where(last, jnp.cumsum(marked), len(marked)), reverse=True)

    found, lost = through_ties(true), through_ties(false)
    lost_outright = lax.cummax(jnp.where(first, jnp.cumsum(false) - false, 0))
    precision = _ratio(_ratio(found, found + lost).sum(where=true), true.sum())
    losses = _ratio((lost + lost_outright) / 2, false.sum()).sum(where=true)  # a tie is half a loss
    sound = ~jnp.isnan(scores).any()
    auc = 1 - _ratio(losses, true.sum())
    return jnp.where(sound, precision, jnp.nan), jnp.where(sound, auc, jnp.nan)
