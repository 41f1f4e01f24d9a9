"""The sparse × dense product behind the input layer and every graph convolution.

It never holds an [entries, width] array. A few entries of each row are gathered and summed in
one fused pass, and what remains of the longer rows is added in tiles, by a loop that runs only
as long as there are real entries. The gradient is the same product with the transpose, so it
needs no per-entry scatter either.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from scipy import sparse

from gograph.core.arrays import Leaf

TILE = 8  # entries summed before a scatter
TILES_AT_ONCE = {"cpu": 512, "default": 32768}  # a CPU wants them in cache; a GPU, few launches


@struct.dataclass
class Ragged:
    """Sparse rows: row r is entries `starts[r]` to `starts[r] + lengths[r]`, in any layout."""

    starts: Leaf  # [rows]
    lengths: Leaf  # [rows]
    columns: Leaf  # [entries]
    weights: Leaf | None  # [entries]; None if they are all 1
    typical: int = struct.field(pytree_node=False)  # row length; it tunes speed, not the result

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Ragged":
        offsets = matrix.indptr.astype(np.int32)
        # A spare entry gives padding something to point at, even in an empty matrix.
        columns = np.append(matrix.indices, 0).astype(np.int32)
        weights = None if matrix.dtype == bool else np.append(matrix.data, 0).astype(np.float32)
        return cls(
            offsets[:-1], np.diff(offsets), columns, weights, round(matrix.nnz / len(offsets))
        )


class SparseMatrix(NamedTuple):
    rows: Ragged
    transposed: Ragged | None = None  # needed only for gradients

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "SparseMatrix":
        return cls(Ragged.of(matrix), Ragged.of(matrix.T.tocsr()))


def take(array: jax.Array, indices: jax.Array) -> jax.Array:
    """`array[indices]`, clipped: the default's checks keep a gather from fusing well."""
    return array.at[indices].get(mode="clip", wrap_negative_indices=False)


@jax.jit
def running_sum(counts: jax.Array) -> jax.Array:
    """`cumsum` as int32. On a CPU a plain loop runs faster than XLA's tree, and is one kernel."""

    def in_turn(counts: jax.Array) -> jax.Array:
        return lax.scan(lambda total, count: (total + count,) * 2, jnp.int32(0), counts)[1]

    return lax.platform_dependent(counts.astype(jnp.int32), cpu=in_turn, default=jnp.cumsum)


def _owners(ends: jax.Array, places: jax.Array) -> jax.Array:
    """`searchsorted(ends, places, side="right")` in two passes, where bisection takes fifteen."""
    width = math.isqrt(len(ends)) + 1
    groups = jnp.pad(ends, (0, width - len(ends) % width), constant_values=2**31 - 1)
    groups = groups.reshape(-1, width)
    group = (groups[:, -1] <= places[:, None]).sum(axis=1)
    return group * width + (take(groups, group) <= places[:, None]).sum(axis=1)


def _sum_entries(
    rows: Ragged, dense: jax.Array, starts: jax.Array, lengths: jax.Array, count: int
) -> jax.Array:
    """The float32 weighted sum of up to `count` entries from each start.

    Written as a chain of additions because XLA fuses that with its gathers, but not a reduction.
    """
    slots = jnp.arange(count)[:, None]
    real = slots < lengths
    entries = jnp.where(real, starts + slots, 0)
    weights = real if rows.weights is None else real * take(rows.weights, entries)
    columns, weights = take(rows.columns, entries), weights.astype(jnp.float32)
    terms = [weights[slot, :, None] * take(dense, columns[slot]) for slot in range(count)]
    return sum(terms[1:], terms[0])


def _add_tails(rows: Ragged, dense: jax.Array, sums: jax.Array, head: int, size: int) -> jax.Array:
    """Adds each row's entries past the first `head` to `sums`, `size` tiles at a time."""
    tiles = (jnp.maximum(rows.lengths - head, 0) + TILE - 1) // TILE
    ends = running_sum(tiles)

    def add(chunk: jax.Array, sums: jax.Array) -> jax.Array:
        tile = chunk * size + jnp.arange(size)
        row = _owners(ends, tile)
        skipped = head + (tile - take(ends - tiles, row)) * TILE
        starts, lengths = take(rows.starts, row) + skipped, take(rows.lengths, row) - skipped
        part = _sum_entries(rows, dense, starts, lengths, TILE)
        return sums.at[row].add(part, mode="drop", wrap_negative_indices=False)

    return lax.fori_loop(0, (ends[-1] + size - 1) // size, add, sums)


def _multiply(rows: Ragged, dense: jax.Array) -> jax.Array:
    head = min(max(rows.typical, 2), 32)
    sums = _sum_entries(rows, dense, rows.starts, rows.lengths, head)
    most = len(rows.columns) // TILE + 1
    branches = {
        platform: lambda sums, size=size: _add_tails(rows, dense, sums, head, min(size, most))
        for platform, size in TILES_AT_ONCE.items()
    }
    return lax.platform_dependent(sums, **branches).astype(dense.dtype)


@jax.custom_vjp
def product(matrix: SparseMatrix, dense: jax.Array) -> jax.Array:
    """[rows, columns] × [columns, width], differentiable in `dense`."""
    return _multiply(matrix.rows, dense)


product.defvjp(
    lambda matrix, dense: (_multiply(matrix.rows, dense), matrix.transposed),
    lambda transposed, gradient: (None, _multiply(transposed, gradient)),
)
