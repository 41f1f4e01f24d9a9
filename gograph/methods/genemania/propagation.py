"""Solving (I + L) f = y on one region of the network, from the side that takes fewer solves."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.ops.linear import conjugate_gradients
from gograph.ops.mesh import COMPILER_OPTIONS, THREADS
from gograph.ops.slabs import SlabMatrix, rounded_up

REGION_NODES = 2048  # connected parts smaller than this are solved together
SYSTEMS = 64  # solved side by side; few enough for the vectors to stay in cache
# A term's residual is spread over all its proteins, so it must shrink further than a protein's.
PROTEIN_TOLERANCE, TERM_TOLERANCE = 1e-5, 2e-6


def regions_of(edges: sparse.csr_array) -> Ints:
    """[nodes] numbers such that no edge joins two regions. A species is usually one region."""
    _, part = sparse.csgraph.connected_components(edges, directed=False)
    sizes = np.bincount(part)
    large = sizes >= REGION_NODES
    small_ones = np.cumsum(sizes * ~large) // REGION_NODES
    return np.where(large, np.cumsum(large) - 1, large.sum() + small_ones)[part]


class Region:
    """Some nodes that no label enters or leaves.

    A protein's score is `sources · (I + L)⁻¹ · y`. The matrix is symmetric, so that takes one solve
    for each protein, whatever the terms, or one for each term, whatever the proteins.
    """

    def __init__(self, weights: sparse.csr_array, labelled: Ints, labels: sparse.csr_array) -> None:
        """From [nodes, nodes] weights, and the [labelled, terms] labels of some of the nodes."""
        self.size, self.labelled = weights.shape[0], labelled
        self.terms = np.flatnonzero(labels.sum(axis=0))
        # A last row of ones sums up how much of a score the labelled nodes decide.
        everyone = sparse.csr_array(np.ones((1, len(labelled)), np.float32))
        self._labels = sparse.vstack([labels[:, self.terms].T, everyone], format="csr")

        self._height, padded = rounded_up(self.size, 256), weights.copy()
        padded.resize(self._height, self._height)
        self._system = jax.device_put((SlabMatrix.of(padded), 1 + padded.sum(axis=1)[:, None]))

    def by_protein(self, sources: sparse.csr_array, left_out: Ints) -> Floats:
        """[proteins, terms + 1] the labels that reach [proteins, nodes] sources.

        `left_out` has, for each, a place among the labelled nodes that is to count as unlabelled.
        """
        reached = np.empty((sources.shape[0], len(self.terms) + 1), np.float32)

        def collect(some: slice, solution: Floats) -> None:
            influence = solution[self.labelled]
            own = np.flatnonzero(left_out[some] >= 0)
            influence[left_out[some][own], own] = 0
            reached[some] = (self._labels @ influence).T

        self._solve_each(sources, PROTEIN_TOLERANCE, collect)
        return reached

    def by_term(self, sources: sparse.csr_array) -> Floats:
        """The same, with no node left out."""
        reached = np.empty((sources.shape[0], len(self.terms) + 1), np.float32)
        parts = self._labels.data, self.labelled[self._labels.indices], self._labels.indptr

        def collect(some: slice, solution: Floats) -> None:
            reached[:, some] = sources @ solution

        targets = sparse.csr_array(parts, (len(self.terms) + 1, self.size))
        self._solve_each(targets, TERM_TOLERANCE, collect)
        return reached

    def _solve_each(
        self, targets: sparse.csr_array, tolerance: float, collect: Callable[[slice, Floats], None]
    ) -> None:
        """Hands `collect` each slice of the [systems, nodes] targets, and its solutions."""

        def solve(first: int) -> None:
            some = targets[first : first + SYSTEMS].tocoo()
            block = np.zeros((self._height, SYSTEMS), np.float32)
            block[some.col, some.row] = some.data
            solution = np.asarray(_solve(*self._system, block, tolerance))
            collect(slice(first, first + SYSTEMS), solution[: self.size, : some.shape[0]])

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(solve, range(0, targets.shape[0], SYSTEMS)))


@partial(jax.jit, compiler_options=COMPILER_OPTIONS)
def _solve(
    weights: SlabMatrix, diagonal: jax.Array, targets: jax.Array, tolerance: float
) -> jax.Array:
    """(I + L)⁻¹ times [nodes, systems] targets, where I + L = diag(diagonal) − weights."""

    def apply(values: jax.Array) -> jax.Array:
        return diagonal * values - weights.times(values)

    return conjugate_gradients(apply, targets, diagonal, tolerance)
