"""A sparse matrix laid out once on the host, for iterations that multiply by it many times.

This is the sliced ELLPACK format. Long rows are cut into pieces, and the pieces are sorted by
length, so that a block of them fills dense slabs with little padding. `ops.sparse.product` takes
rows as they come, as a matrix sampled on the device needs, and is about half as fast.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy import sparse

from gograph.core.arrays import Leaf, offsets_of, spans
from gograph.ops.sparse import take

PIECE = 128  # the most entries of a row that are summed in one place
DEPTH = 8  # entries of each piece in a slab
HEIGHT = {"cpu": 128, "default": 16384}  # pieces in a block; a GPU wants few launches
# Rows are sorted only within windows of so many blocks. Rows that are near each other, such as one
# network's, read the same part of the dense side, which then stays in cache.
WINDOW = 32


def rounded_up(size: int, least: int) -> int:
    """One of few sizes, so that similar inputs share a compiled program. It adds at most 1/8."""
    step = max(1 << max(size.bit_length() - 4, 0), least)
    return max(size + -size % step, least)


class SlabMatrix(NamedTuple):
    columns: Leaf  # [slabs, DEPTH, height]
    weights: Leaf  # [slabs, DEPTH, height], zero for padding
    blocks: Leaf  # [slabs] the block of pieces that each slab adds to
    used: Leaf  # how many of the slabs are real
    rows: Leaf  # [blocks, height] the row of each piece

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "SlabMatrix":
        height = HEIGHT.get(jax.default_backend(), HEIGHT["default"])
        counts = -(-np.diff(matrix.indptr) // PIECE)
        rows = np.repeat(np.arange(len(counts)), counts)
        starts = matrix.indptr[rows] + PIECE * spans(0 * counts, counts)
        lengths = (matrix.indptr[rows + 1] - starts).clip(max=PIECE)
        order = np.lexsort((-lengths, rows // (WINDOW * height)))
        rows, starts, lengths = rows[order], starts[order], lengths[order]

        longest = np.maximum.reduceat(lengths, np.arange(0, len(lengths), height))
        depths = -(-longest // DEPTH)  # the slabs of each block
        first, used = offsets_of(depths), int(depths.sum())
        block, place = np.divmod(np.repeat(np.arange(len(rows)), lengths), height)
        cells = (first[block] * DEPTH + spans(0 * lengths, lengths)) * height + place
        shape = rounded_up(used, PIECE // DEPTH), DEPTH, height
        columns, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        entries = spans(starts, lengths)
        columns.reshape(-1)[cells] = matrix.indices[entries]
        weights.reshape(-1)[cells] = matrix.data[entries]
        blocks = np.pad(np.repeat(np.arange(len(depths)), depths), (0, len(columns) - used))
        rows = np.pad(rows, (0, rounded_up(len(depths), 1) * height - len(rows)))
        return cls(columns, weights, np.int32(blocks), used, np.int32(rows).reshape(-1, height))

    def times(self, dense: jax.Array) -> jax.Array:
        """The product of this square matrix and [rows, width] finite values."""

        def add(slab: jax.Array, sums: jax.Array) -> jax.Array:
            block, columns, weights = self.blocks[slab], self.columns[slab], self.weights[slab]
            total = lax.dynamic_index_in_dim(sums, block, keepdims=False)
            for entry in range(DEPTH):  # XLA fuses a chain of additions with its gathers
                total += weights[entry, :, None] * take(dense, columns[entry])
            return lax.dynamic_update_index_in_dim(sums, total, block, 0)

        sums = lax.fori_loop(0, self.used, add, jnp.zeros((*self.rows.shape, dense.shape[1])))
        return jnp.zeros_like(dense).at[self.rows].add(sums, mode="promise_in_bounds")
