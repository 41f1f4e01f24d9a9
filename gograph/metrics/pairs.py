"""A chunk of scores in the form that the counting kernels read.

Predictions from a file fill a few per cent of proteins × terms even after propagation, and a
model's fill all of it. Both become `Pairs`, so each statistic is written once.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp
from numpy.typing import ArrayLike
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.scores import Scores

ROWS = 256  # proteins in a block, whatever their number, so that all sets share programs
TILE = 1 << 16  # listed pairs go to the device in tiles of this size, so kernels compile once
TRUE_TILE = 1 << 13  # true pairs are far fewer
SPARSE_SHARE = 0.4  # a block with fewer non-zero scores than this is cheaper as a list

# From the pairs' columns, rows and scores to the place and amount that each one adds.
Entries: TypeAlias = Callable[[Array, Array, Array], tuple[Array, Array | float]]


class Pairs(NamedTuple):
    """Some cells of a [terms, ROWS] block. A score of zero is no prediction, and pads tiles."""

    scores: Array | Floats  # [pairs] float32, or the whole block
    cells: Ints | None = None  # [pairs] uint32 flat indices; None for the whole block

    def tally(self, counts: Array, entries: Entries) -> Array:
        """Inside a jitted function, add the `entries` of these pairs to flat `counts`."""

        def add(counts: Array, column: Array, row: Array, score: Array) -> Array:
            places, amounts = entries(column, row, score)
            return counts.at[places].add(amounts, mode="promise_in_bounds")

        if self.cells is not None:
            return add(counts, *jnp.divmod(self.cells, ROWS), jnp.asarray(self.scores))

        scores = jnp.ravel(self.scores)

        def add_span(counts: Array, start: Array, size: int) -> Array:
            column, row = jnp.divmod(jnp.arange(size, dtype=jnp.uint32), ROWS)
            span = lax.dynamic_slice_in_dim(scores, start, size)
            return add(counts, start // ROWS + column, row, span)

        # A CPU goes a tile at a time, so that the places never leave its cache.
        tiles = len(scores) // TILE if jax.default_backend() == "cpu" else 0
        if tiles:
            starts = jnp.arange(tiles, dtype=jnp.uint32) * TILE
            counts = lax.scan(lambda sums, at: (add_span(sums, at, TILE), None), counts, starts)[0]
        return add_span(counts, jnp.uint32(tiles * TILE), len(scores) - tiles * TILE)


def block_of(scores: Scores, start: int) -> Array:
    """[terms, ROWS] for the proteins from `start` on. Rows past the end repeat the last one."""
    return transposed(scores.compute(np.arange(start, start + ROWS).clip(max=len(scores) - 1)))


def transposed(block: ArrayLike) -> Array:
    """On a device, as float32. In [terms, proteins], a term's scores move as one."""
    if isinstance(block, Array) and _in_host_memory(block):
        block = np.asarray(block)  # no copy; `device_put` then transposes it, and compiles nothing
    return jax.device_put(np.transpose(block)).astype(jnp.float32)


def padded(values: np.ndarray, fill: float = 0, tile: int = TILE) -> np.ndarray:
    """Lengthened to a whole number of tiles, at least one."""
    result = np.full(max(-(-len(values) // tile), 1) * tile, fill, values.dtype)
    result[: len(values)] = values
    return result


def tiles_of(scores: Floats, cells: Ints, tile: int = TILE) -> list[Pairs]:
    parts = (padded(part, 0, tile).reshape(-1, tile) for part in (scores, cells.astype(np.uint32)))
    return list(map(Pairs, *parts))


def predicted_pairs(block: Array) -> list[Pairs]:
    """A [terms, ROWS] block, without its zeros where that pays.

    An accelerator counts a dense block faster than the host could fetch it.
    """
    if _in_host_memory(block):
        scores = np.asarray(block).ravel()
        present = scores > 0
        if np.count_nonzero(present) < SPARSE_SHARE * len(scores):
            cells = np.flatnonzero(present)
            return tiles_of(scores[cells], cells)
    return [Pairs(block)]


def true_pairs(block: Array, truth: sparse.csr_array) -> tuple[list[Pairs], Floats]:
    """The cells of a [terms, ROWS] block that [rows, terms] `truth` marks.

    Their scores also come as one array, in the order of `truth.indices`.
    """
    cells = _cells(truth)
    if _in_host_memory(block):  # reading it in place does not wait for the kernels queued before
        scores = np.asarray(block).ravel()[cells]
    else:
        tiles = padded(cells, 0, TRUE_TILE).reshape(-1, TRUE_TILE)
        scores = np.concatenate([_look_up(block, tile) for tile in tiles])[: len(cells)]
    return tiles_of(scores, cells, TRUE_TILE), scores


def without(block: Array, marked: sparse.csr_array) -> Array:
    """A [terms, ROWS] block, used up, with zeros in the cells that [rows, terms] `marked` marks."""
    if marked.nnz:
        for tile in padded(_cells(marked), block.size, TRUE_TILE).reshape(-1, TRUE_TILE):
            block = _cleared(block, tile)
    return block


@partial(jax.jit, donate_argnums=0)
def without_terms(block: Array, terms: Ints) -> Array:
    """A [terms, ROWS] block, used up, with zeros for some of its terms, given by position."""
    return block.at[terms].set(0)


def _cells(marked: sparse.csr_array) -> Ints:
    """The flat indices, in a [terms, ROWS] block, of the entries of a [rows, terms] matrix."""
    rows = np.repeat(np.arange(marked.shape[0]), np.diff(marked.indptr))
    return (marked.indices * ROWS + rows).astype(np.uint32)


@partial(jax.jit, donate_argnums=0)
def _cleared(block: Array, cells: Ints) -> Array:
    return block.ravel().at[cells].set(0, mode="drop").reshape(block.shape)  # padding is dropped


def _in_host_memory(block: Array) -> bool:
    return next(iter(block.devices())).platform == "cpu"


@jax.jit
def _look_up(block: Array, cells: Ints) -> Array:
    return block.ravel().at[cells].get(mode="promise_in_bounds")
