"""L2-regularised linear classifiers that share their features, one for each term.

Each term minimises scikit-learn's objective, `C · Σ loss + |w|² / 2` with a free intercept,
by Newton's method with conjugate gradients. Terms are solved a block at a time, as the columns
of one matrix; each has its own step lengths and stops by itself.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy import sparse

from gograph.core.arrays import Floats, Ints, Leaf
from gograph.core.progress import progress
from gograph.methods.logistic.losses import Loss
from gograph.ops.linear import column_dots, conjugate_gradients
from gograph.ops.mesh import COMPILER_OPTIONS, THREADS
from gograph.ops.sparse import Ragged, SparseMatrix, product

TERMS_AT_ONCE = {"cpu": 64, "default": 1024}  # a CPU wants a block in cache

# Even 3-mers, 95% of which are 0, go faster through a dense product, so up to 1 GB they take it.
DENSE_CELLS = 1 << 28
MAX_STEPS = 60
FORCING = 0.2  # how exactly each Newton system is solved
CONVERGED = 0.02  # a full step that moves no logit further than this is the last
LONGEST_STEP = 6.0  # in logits; the quadratic model means nothing further out


class SparseFeatures(NamedTuple):
    """[rows, features], mostly 0."""

    matrix: SparseMatrix
    transposed: SparseMatrix
    squares: Leaf | None  # [features, 1] each feature's sum of squares; None if all are 0 or 1

    def logits(self, weights: jax.Array) -> jax.Array:
        return product(self.matrix, weights)

    def sums(self, values: jax.Array) -> jax.Array:
        """[features, terms] of [rows, terms] values, each times the feature."""
        return product(self.transposed, values)

    def squared_sums(self, values: jax.Array) -> jax.Array:
        return self.sums(values) if self.squares is None else self.squares * values.mean(axis=0)


class DenseFeatures(NamedTuple):
    matrix: Leaf  # [rows, features]
    squares: Leaf  # [features, 1] each feature's sum of squares

    def logits(self, weights: jax.Array) -> jax.Array:
        return jnp.matmul(self.matrix, weights, precision="highest")

    def sums(self, values: jax.Array) -> jax.Array:
        # The barriers make XLA transpose the small arrays and leave the matrix as it lies.
        turned = lax.optimization_barrier(values.T)
        return lax.optimization_barrier(jnp.matmul(turned, self.matrix, precision="highest")).T

    def squared_sums(self, values: jax.Array) -> jax.Array:
        """Roughly, which is enough for a preconditioner."""
        return self.squares * values.mean(axis=0)


class Design(NamedTuple):
    features: SparseFeatures | DenseFeatures
    repeats: Leaf  # [rows, 1] how many proteins each row stands for
    members: Leaf  # [features, 1] how many features each column stands for
    penalty: Leaf  # [features, 1]


class Point(NamedTuple):
    weights: jax.Array  # [features, terms]
    intercepts: jax.Array  # [terms]
    logits: jax.Array  # [rows, terms]


class Regressions(NamedTuple):
    """The fitted models. Features that always occur together, and identical terms, are merged."""

    weights: Floats  # [merged features, merged terms] float16, each member feature's weight
    intercepts: Floats  # [merged terms]
    features: Ints  # [features] rows of `weights`
    terms: Ints  # [terms] columns of `weights`


def _newton_direction(loss: Loss, design: Design, positives: jax.Array, at: Point) -> Point:
    """The intercept is eliminated, as it is coupled to every weight and would slow the solve."""
    counts = positives, design.repeats - positives
    errors, curvature = loss.slope(at.logits, *counts), loss.curvature(at.logits, *counts)
    total = curvature.sum(axis=0)
    shift = errors.sum(axis=0) / total

    def centred(weights: jax.Array) -> tuple[jax.Array, jax.Array]:
        logits = design.features.logits(weights)
        mean = column_dots(curvature, logits) / total
        return logits - mean, mean

    def hessian(weights: jax.Array) -> jax.Array:
        return design.features.sums(curvature * centred(weights)[0]) + design.penalty * weights

    descent = design.features.sums(curvature * shift - errors) - design.penalty * at.weights
    diagonal = design.features.squared_sums(curvature) + design.penalty
    weights = conjugate_gradients(hessian, descent, diagonal, FORCING)
    logits, mean = centred(weights)
    return Point(weights, -shift - mean, logits - shift)


def _step_lengths(
    loss: Loss, design: Design, positives: jax.Array, at: Point, along: Point, first: jax.Array
) -> jax.Array:
    """Halves each term's `first` length until its loss is sure to fall.

    The loss is convex, so the slopes half way and at the end bound its change from above. Slopes
    stay accurate in float32 near the optimum, where a difference of losses is all rounding.
    """
    linear = column_dots(design.penalty * at.weights, along.weights)
    quadratic = column_dots(design.penalty * along.weights, along.weights)

    def overshoots(length: jax.Array) -> jax.Array:
        points = (at.logits + part * length * along.logits for part in (0.5, 1))
        half_way, end = (loss.slope(each, positives, design.repeats - positives) for each in points)
        slope = column_dots((half_way + end) / 2, along.logits)
        return (slope + linear + 0.75 * length * quadratic > 0) & (length > first / 64)

    def halve(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        length = jnp.where(carry[1], carry[0] / 2, carry[0])
        return length, overshoots(length)

    return lax.while_loop(lambda carry: carry[1].any(), halve, (2 * first, first >= 0))[0]


@partial(jax.jit, static_argnames="loss", compiler_options=COMPILER_OPTIONS)
def _fit_block(loss: Loss, design: Design, positives: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Weights and intercepts, given [rows, terms] how many of a row's proteins have each term."""

    def improve(carry: tuple[Point, jax.Array, jax.Array]) -> tuple[Point, jax.Array, jax.Array]:
        at, moving, count = carry
        along = _newton_direction(loss, design, positives, at)
        reach = jnp.abs(along.logits).max(axis=0)
        first = moving * jnp.minimum(1, LONGEST_STEP / reach)
        length = _step_lengths(loss, design, positives, at, along, first)
        at = jax.tree.map(lambda value, change: value + length * change, at, along)
        return at, moving & (reach > CONVERGED), count + 1

    having = positives.sum(axis=0)
    lacking = design.repeats.sum() - having
    constant = loss.best_constant(having, lacking)
    weights = jnp.zeros((len(design.penalty), len(constant)))
    start = Point(weights, constant, jnp.broadcast_to(constant, positives.shape))
    end, *_ = lax.while_loop(
        lambda carry: carry[1].any() & (carry[2] < MAX_STEPS),
        improve,
        (start, (having > 0) & (lacking > 0), jnp.int32(0)),
    )
    return (end.weights / design.members).astype(jnp.float16), end.intercepts


def _distinct(matrix: sparse.csr_array) -> tuple[Ints, Ints]:
    """The first of each set of equal rows, and each row's set; rows are told apart by a hash."""
    keys = np.random.default_rng(0).integers(1 << 63, size=matrix.shape[1], dtype=np.uint64)
    _, first, sets = np.unique(
        matrix.astype(np.uint64) @ keys, return_index=True, return_inverse=True
    )
    order = np.argsort(first)
    return first[order], np.argsort(order)[sets]


def _on_device(
    features: sparse.csr_array | Floats, device: jax.Device
) -> SparseFeatures | DenseFeatures:
    if isinstance(features, sparse.csr_array):
        fits = features.shape[0] * features.shape[1] <= DENSE_CELLS
        features = features.toarray() if fits and features.dtype != bool else features
    if not isinstance(features, sparse.csr_array):
        return DenseFeatures(features, np.einsum("rf,rf->f", features, features)[:, None])
    squares = None if features.dtype == bool else features.power(2).sum(axis=0)[:, None]
    # One after the other, so that the host's working copy of each is gone before the next.
    matrix, transposed = (
        jax.block_until_ready(jax.device_put(SparseMatrix(Ragged.of(half.tocsr())), device))
        for half in (features, features.T)
    )
    return SparseFeatures(matrix, transposed, squares)


def _design(
    features: sparse.csr_array | Floats, c: float, device: jax.Device
) -> tuple[Design, Ints, Ints]:
    """The design, with each protein's row and each feature's column in it.

    Binary features shrink without any change to the optimum. Proteins with the same features
    are one row that counts several times. The m features that only occur together get equal
    weights, so they are one feature with 1 / m of the penalty.
    """
    rows, columns = np.arange(features.shape[0]), np.arange(features.shape[1])
    if isinstance(features, sparse.csr_array) and features.dtype == bool:
        kept, rows = _distinct(features)
        features = features[kept]
        kept, columns = _distinct(features.T.tocsr())
        features = features[:, kept]
    repeats, members = (np.bincount(sets).astype(np.float32)[:, None] for sets in (rows, columns))
    return Design(_on_device(features, device), repeats, members, 1 / (c * members)), rows, columns


def fit_regressions(
    features: sparse.csr_array | Floats,
    labels: sparse.csr_array,
    c: float,
    device: jax.Device,
    loss: Loss,
) -> Regressions:
    """From [proteins, features] and [proteins, terms] bool."""
    design, rows, columns = _design(features, c, device)
    design = jax.device_put(design, device)
    merge = sparse.csr_array((np.ones(len(rows), np.float32), (np.arange(len(rows)), rows)))
    positives = labels.T.tocsr().astype(np.float32) @ merge
    # Terms of like frequency take a like number of steps, so they share a block.
    order = np.argsort(-positives.sum(axis=1), kind="stable")
    kept, sets = _distinct(positives[order])
    positives = positives[order[kept]]

    width = TERMS_AT_ONCE.get(device.platform, TERMS_AT_ONCE["default"])
    weights = np.empty((len(design.members), len(kept)), np.float16)
    intercepts = np.empty(len(kept), np.float32)

    def fit(start: int) -> int:
        block = positives[start : start + width]
        size = block.shape[0]
        block.resize(width, block.shape[1])
        found = jax.device_get(_fit_block(loss, design, block.T.toarray(order="C")))
        weights[:, start : start + size] = found[0][:, :size]
        intercepts[start : start + size] = found[1][:size]
        return size

    # One block's many small passes leave cores idle, so several blocks are under way at once.
    with progress(loss.name, len(kept)) as advance, ThreadPoolExecutor(THREADS) as pool:
        for size in pool.map(fit, range(0, len(kept), width)):
            advance(size)
    return Regressions(weights, intercepts, columns, sets[np.argsort(order)])
