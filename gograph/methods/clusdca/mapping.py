"""clusDCA's map from protein vectors to term vectors, and the scale of its scores."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy import optimize, special

from gograph.core.arrays import Floats, Ints
from gograph.methods.base import State
from gograph.methods.node_vectors import SpeciesExamples

GROUP_ENDS = (10, 30, 100, 300)  # terms share a map if their numbers of proteins share a range
CALIBRATION_PROTEINS = 1024
LEAST_SLOPE = 0.01  # so that the scaling never changes the order of a term's proteins


def fit_mapping(examples: SpeciesExamples, term_vectors: Floats, seed: int) -> State:
    """The paper's scores X W Yᵀ with W = Xᵀ F Y, as a linear model of each term.

    F is the labels less each term's frequency, so that a term's positives and negatives weigh the
    same. The paper only ranks by these scores. To bring them into [0, 1], each term's are
    standardised, and a logistic curve is fitted to leave-one-out scores of training proteins.
    """
    known, labels = examples.vectors[examples.labelled], examples.labels
    counts = labels.sum(axis=0)
    frequency, groups = np.float32(counts / len(known)), np.searchsorted(GROUP_ENDS, counts)
    sums = labels.T @ known - np.outer(frequency, known.sum(axis=0))
    sample = np.random.default_rng(seed).permutation(len(known))[:CALIBRATION_PROTEINS]
    truth = labels[sample].toarray()
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    weights, bias, left_out = _linear_model(
        examples.vectors, sums, term_vectors, members, known[sample], truth - frequency
    )
    log_odds = special.logit((counts + 0.5) / (len(known) + 1)).astype(np.float32)
    slopes, shifts = _logistic_curves(left_out, truth, log_odds, groups)
    return {
        "weights": np.asarray(weights),
        "bias": np.asarray(bias),
        "slope": slopes[groups],
        "intercept": log_odds + shifts[groups],
    }


@jax.jit
def _linear_model(
    vectors: jax.Array,
    sums: jax.Array,
    term_vectors: jax.Array,
    groups: list[jax.Array],
    sampled: jax.Array,
    targets: jax.Array,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Weights and bias from Fᵀ X, and what `sampled` proteins would get without their row of F."""

    def spread_to_like_terms(values: jax.Array) -> jax.Array:
        """[terms, any] times Y Yᵀ, within each group's terms."""
        parts = [term_vectors[own] @ (term_vectors[own].T @ values[own]) for own in groups]
        return jnp.zeros_like(values).at[jnp.concatenate(groups)].set(jnp.concatenate(parts))

    weights, mean = spread_to_like_terms(sums).T, vectors.mean(axis=0)
    covariance = (vectors - mean).T @ (vectors - mean) / len(vectors)
    spread = jnp.sqrt((weights * (covariance @ weights)).sum(axis=0))
    # A term that every protein has, or vectors that are all alike, leave nothing but rounding.
    scale = jnp.where(spread > 1e-3, 1 / spread, 0)
    own_share = (sampled**2).sum(axis=1, keepdims=True) * spread_to_like_terms(targets.T).T
    left_out = ((sampled - mean) @ weights - own_share) * scale
    return weights * scale, -mean @ weights * scale, jnp.arcsinh(left_out)


def _logistic_curves(scores: jax.Array, truth: Floats, log_odds: Floats, groups: Ints) -> Floats:
    """[2, groups] the slope and the shift of the log-odds that fit each group's labels best."""
    count = len(GROUP_ENDS) + 1
    # The groups are separate problems. Weighing them alike makes them converge together.
    weights = np.float32(1 / (1 + np.bincount(groups, truth.sum(axis=0), count)))
    fixed = jax.device_put((scores, truth, log_odds, groups, weights))

    def loss(flat: Floats) -> tuple[float, Floats]:
        value, gradient = _loss(np.float32(flat).reshape(2, count), *fixed)
        return float(value), np.ravel(gradient).astype(float)

    bounds = [(LEAST_SLOPE, None)] * count + [(None, None)] * count
    found = optimize.minimize(loss, np.repeat([1.0, 0], count), jac=True, bounds=bounds, tol=1e-5)
    return np.float32(found.x).reshape(2, count)


@jax.jit
@jax.value_and_grad
def _loss(
    curves: jax.Array,
    scores: jax.Array,
    truth: jax.Array,
    log_odds: jax.Array,
    groups: jax.Array,
    weights: jax.Array,
) -> jax.Array:
    logits = curves[0, groups] * scores + curves[1, groups] + log_odds
    by_term = (jax.nn.softplus(logits) - logits * truth).sum(axis=0)
    # The prior keeps the curve finite when a few proteins happen to be told apart perfectly.
    return by_term @ weights[groups] + (curves**2).sum(axis=0) @ weights / 2
