"""The sparse × dense product behind the input layer and every graph convolution.

It never holds an [entries, width] array. A few entries of each row are gathered and summed in
one fused pass, and what remains of the longer rows is added in tiles, by a loop that runs only
as long as there are real entries. The gradient of the dense side is the same product with the
transpose, so it needs no per-entry scatter either.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jax.custom_derivatives import custom_vjp_primal_tree_values
from scipy import sparse

from gograph.core.arrays import Leaf, Tree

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
    """The left side of `product`. Only a gradient of the dense side needs the last two fields."""

    rows: Ragged
    transposed: Ragged | None = None
    order: Leaf | None = None  # [entries] where each entry of `transposed` is among those of `rows`

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "SparseMatrix":
        order = np.append(column_order(matrix), np.int32(matrix.nnz))
        return cls(Ragged.of(matrix), Ragged.of(matrix.T.tocsr()), order)

    def with_weights(self, weights: jax.Array) -> "SparseMatrix":
        """The same entries with other [entries] weights, in the order of `rows.columns`."""
        transposed = None
        if self.transposed is not None and self.order is not None:
            transposed = replace(self.transposed, weights=take(jnp.asarray(weights), self.order))
        return SparseMatrix(replace(self.rows, weights=weights), transposed, self.order)

    def entry_rows(self) -> jax.Array:
        """[entries] the row of each entry; one past the last row for an entry that is padding.

        These are the segment ids for `jraph.segment_softmax` and its kin.
        """
        starts, lengths = jnp.asarray(self.rows.starts), jnp.asarray(self.rows.lengths)
        entries, height = jnp.arange(len(self.rows.columns)), len(starts)
        # Write each row's number at its first entry, then copy it to the entries that follow.
        firsts = jnp.where(lengths > 0, starts, len(entries))
        marks = jnp.full(len(entries), height).at[firsts].set(jnp.arange(height), mode="drop")
        first = lax.cummax(jnp.where(marks < height, entries, 0))
        rows = take(marks, first)
        return jnp.where(entries - first < take(lengths, rows), rows, height)


def column_order(matrix: sparse.csr_array) -> np.ndarray:
    """[entries] int32 positions that sort a matrix's entries by column, then by row."""
    positions = np.arange(matrix.nnz, dtype=np.int32)
    return sparse.csr_array((positions, matrix.indices, matrix.indptr), matrix.shape).tocsc().data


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


def _fold_tiles(
    visit: Callable[..., jax.Array], total: jax.Array, rows: Ragged, head: int
) -> jax.Array:
    """Cuts each row's entries past the first `head` into tiles, and folds over chunks of tiles.

    `visit(total, row, starts, lengths)` gets each tile's row, its first entry and how many entries
    remain from there. The last chunk is filled up with tiles whose row is out of range.
    """
    tiles = (jnp.maximum(rows.lengths - head, 0) + TILE - 1) // TILE
    ends = running_sum(tiles)

    def in_chunks(size: int, total: jax.Array) -> jax.Array:
        def one(chunk: jax.Array, total: jax.Array) -> jax.Array:
            tile = chunk * size + jnp.arange(size)
            row = _owners(ends, tile)
            skipped = head + (tile - take(ends - tiles, row)) * TILE
            starts, lengths = take(rows.starts, row) + skipped, take(rows.lengths, row) - skipped
            return visit(total, row, starts, lengths)

        return lax.fori_loop(0, (ends[-1] + size - 1) // size, one, total)

    most = len(rows.columns) // TILE + 1
    branches = {name: partial(in_chunks, min(size, most)) for name, size in TILES_AT_ONCE.items()}
    return lax.platform_dependent(total, **branches)


def _multiply(rows: Ragged, dense: jax.Array) -> jax.Array:
    def add(sums: jax.Array, row: jax.Array, starts: jax.Array, lengths: jax.Array) -> jax.Array:
        part = _sum_entries(rows, dense, starts, lengths, TILE)
        return sums.at[row].add(part, mode="drop", wrap_negative_indices=False)

    head = min(max(rows.typical, 2), 32)
    sums = _sum_entries(rows, dense, rows.starts, rows.lengths, head)
    return _fold_tiles(add, sums, rows, head).astype(dense.dtype)


def _weight_gradient(rows: Ragged, dense: jax.Array, gradient: jax.Array) -> jax.Array:
    """[entries] `gradient[row] · dense[column]` for each entry, and zero for padding."""
    count, slots = len(rows.columns), jnp.arange(TILE)

    def add(dots: jax.Array, row: jax.Array, starts: jax.Array, lengths: jax.Array) -> jax.Array:
        entries = jnp.where(slots < lengths[:, None], starts[:, None] + slots, count)
        senders = take(dense, take(rows.columns, entries)).astype(jnp.float32)
        return dots.at[entries].add((take(gradient, row)[:, None] * senders).sum(-1), mode="drop")

    return _fold_tiles(add, jnp.zeros(count, jnp.float32), rows, 0)


def product(matrix: SparseMatrix, dense: jax.Array) -> jax.Array:
    """[rows, columns] × [columns, width], differentiable in `dense` and in the matrix's weights.

    Constant weights cost nothing: their gradient is computed only if they depend on a parameter.

    Example:
        Attention over a graph's edges, from one logit for each entry::

            attention = jraph.segment_softmax(logits, edges.entry_rows(), len(receivers) + 1)
            messages = product(edges.with_weights(attention), senders)
    """
    weights = matrix.rows.weights
    if weights is not None and matrix.order is not None:
        matrix = matrix.with_weights(weights)  # in case only those of `rows` were replaced
    return _product(replace(matrix.rows, weights=None), matrix.transposed, weights, dense)


@jax.custom_vjp
def _product(
    pattern: Ragged, transposed: Ragged | None, weights: Leaf | None, dense: jax.Array
) -> jax.Array:
    return _multiply(replace(pattern, weights=weights), dense)


def _forward(*arguments: Tree) -> tuple[jax.Array, Tree]:
    """Keeps what each side's gradient needs, and nothing for a side that is constant."""
    pattern, transposed, weights, dense = values = custom_vjp_primal_tree_values(arguments)
    weights_vary, dense_varies = (leaf is not None and leaf.perturbed for leaf in arguments[2:])
    if dense_varies and transposed is None:
        raise ValueError("this gradient needs the transpose: make the matrix with SparseMatrix.of")
    for_weights = (pattern, weights, dense) if weights_vary else None
    return _product(*values), (for_weights, transposed if dense_varies else None)


def _backward(kept: Tree, gradient: jax.Array) -> Tree:
    (for_weights, transposed), of_weights, of_dense = kept, None, None
    if for_weights is not None:
        pattern, weights, dense = for_weights
        of_weights = _weight_gradient(pattern, dense, gradient).astype(weights.dtype)
    if transposed is not None:
        of_dense = _multiply(transposed, gradient)
    return None, None, of_weights, of_dense


_product.defvjp(_forward, _backward, symbolic_zeros=True)
