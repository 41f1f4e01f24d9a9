"""A chunk of scores in the form that the counting kernels read.

Predictions from a file fill a few per cent of proteins × terms even after propagation, and a
model's fill all of it. Both become `Pairs`, so each statistic is written once.
"""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from jax import numpy as jnp
from scipy import sparse

from gograph.core.arrays import Floats, Ints

TILE = 1 << 16  # listed pairs go to the device in tiles of this size, so kernels compile once
SPARSE_SHARE = 0.4  # a block with fewer non-zero scores than this is cheaper as a list


class Pairs(NamedTuple):
    """Some cells of a [terms, rows] block. A score of zero is no prediction, and pads tiles."""

    scores: Array | Floats  # [pairs] float32, or the whole block
    cells: Ints | None = None  # [pairs] uint32 flat indices; None for the whole block

    def unpack(self, rows: int) -> tuple[Array, Array, Array]:
        """Each pair's column, row and score, inside a jitted function."""
        scores = jnp.ravel(self.scores)
        cells = jnp.arange(len(scores), dtype=jnp.uint32) if self.cells is None else self.cells
        return jnp.asarray(cells // rows), jnp.asarray(cells % rows), scores


def padded(values: np.ndarray, fill: float = 0) -> np.ndarray:
    """Lengthened to a whole number of tiles, at least one."""
    result = np.full(max(-(-len(values) // TILE), 1) * TILE, fill, values.dtype)
    result[: len(values)] = values
    return result


def tiles_of(scores: Floats, cells: Ints) -> list[Pairs]:
    parts = (padded(part).reshape(-1, TILE) for part in (scores, cells.astype(np.uint32)))
    return list(map(Pairs, *parts))


def predicted_pairs(block: Array) -> list[Pairs]:
    """A [terms, rows] block, without its zeros where that pays.

    An accelerator counts a dense block faster than the host could fetch it.
    """
    if next(iter(block.devices())).platform == "cpu":
        scores = np.asarray(block).ravel()
        present = scores > 0
        if np.count_nonzero(present) < SPARSE_SHARE * len(scores):
            cells = np.flatnonzero(present)
            return tiles_of(scores[cells], cells)
    return [Pairs(block)]


def true_pairs(block: Array, truth: sparse.csr_array) -> tuple[list[Pairs], Floats]:
    """The cells of a [terms, rows] block that [rows, terms] `truth` marks.

    Their scores also come as one array, in the order of `truth.indices`.
    """
    rows = np.repeat(np.arange(truth.shape[0]), np.diff(truth.indptr))
    cells = (truth.indices * block.shape[1] + rows).astype(np.uint32)
    found = [_look_up(block, tile) for tile in padded(cells).reshape(-1, TILE)]
    scores = np.concatenate(found)[: len(cells)]
    return tiles_of(scores, cells), scores


@jax.jit
def _look_up(block: Array, cells: Ints) -> Array:
    return block.ravel().at[cells].get(mode="promise_in_bounds")
