"""The sparse × dense product behind the input layer and every graph convolution.

It never holds an [entries, width] array. The first few entries of every row (its head) are
gathered and summed in one fused pass. The rest of the longer rows is cut into tiles of a fixed
length. A matrix with a `Tiling` sums all its tiles at once, before the heads. For any other, a loop
adds them a chunk at a time, for only as long as there are real entries. The gradient of the dense
side is the same product with the transpose, so it needs no scatter for each entry either.
"""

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
from gograph.ops.tiling import LONGEST_HEAD, Tiling

TILE = 8  # entries of a row that are summed in one pass
# Tiles in a chunk: few enough to stay in a CPU's cache, or enough to keep a GPU busy.
TILES_AT_ONCE = {"cpu": 256, "default": 32768}


@struct.dataclass
class Ragged:
    """Sparse rows: row r is entries `starts[r]` to `starts[r] + lengths[r]`, in any layout."""

    starts: Leaf  # [rows]
    lengths: Leaf  # [rows]
    columns: Leaf  # [entries]
    weights: Leaf | None  # [entries]; None if they are all 1
    typical: int = struct.field(pytree_node=False)  # a usual row length; it affects only speed
    # No row is longer than this, if it is given. Rows that are all short need no loop.
    longest: int | None = struct.field(pytree_node=False, default=None)
    # The caller has to check that it `holds` these lengths.
    tiling: Tiling | None = struct.field(pytree_node=False, default=None)

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Ragged":
        offsets = matrix.indptr.astype(np.int32)
        # A spare entry gives padding something to point at, even in an empty matrix.
        columns = np.pad(matrix.indices, (0, 1)).astype(np.int32)
        weights = None if matrix.dtype == bool else np.pad(matrix.data, (0, 1)).astype(np.float32)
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
            transposed = replace(self.transposed, weights=take(weights, self.order))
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


@partial(jax.jit, inline=True)  # indexing is slow to trace, and a step has hundreds of gathers
def take(array: jax.Array, indices: jax.Array) -> jax.Array:
    """`array[indices]` with clipped indices, which XLA fuses better than the default."""
    return array.at[indices].get(mode="clip", wrap_negative_indices=False)


@jax.jit
def running_sum(counts: jax.Array) -> jax.Array:
    """`cumsum` as int32. On a CPU it is a plain loop, which is faster there than XLA's own."""

    def in_turn(counts: jax.Array) -> jax.Array:
        return lax.scan(lambda total, count: (total + count,) * 2, jnp.int32(0), counts)[1]

    return lax.platform_dependent(counts.astype(jnp.int32), cpu=in_turn, default=jnp.cumsum)


def segment_ids(ends: jax.Array, size: int) -> jax.Array:
    """[size] for each position, the segment that holds it, given where consecutive segments end.

    It equals `searchsorted(ends, arange(size), side="right")`, in two passes and with no search.
    """
    return running_sum(jnp.zeros(size, jnp.int32).at[ends].add(1, mode="drop"))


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


class _TileChunk(NamedTuple):
    """Consecutive tiles. The last chunk is filled up with empty tiles whose row is out of range."""

    rows: jax.Array  # [tiles] the row that each belongs to
    starts: jax.Array  # [tiles] the first entry
    remaining: jax.Array  # [tiles] how many entries its row has from there on


def _fold_tiles(
    visit: Callable[[Tree, _TileChunk], Tree], total: Tree, rows: Ragged, head: int, size: int
) -> Tree:
    """Folds `visit` over chunks of `size` tiles, which hold each row's entries after its head."""
    height, is_long = len(rows.lengths), rows.lengths > head
    # The rows that have tiles, then enough padding that a window of `size` always fits.
    places = jnp.where(is_long, running_sum(is_long) - 1, height + size)
    long_rows = jnp.full(height + size, height).at[places].set(jnp.arange(height), mode="drop")
    lengths = jnp.where(long_rows < height, take(rows.lengths, long_rows) - head, 0)
    tiles = (lengths + TILE - 1) // TILE
    ends = running_sum(tiles)

    def visit_chunk(chunk: jax.Array, carry: Tree) -> Tree:
        first, total = carry  # `first` is the place in `long_rows` of the chunk's first tile
        segments = segment_ids(lax.dynamic_slice_in_dim(ends, first, size) - chunk * size, size + 1)
        place = first + segments[:size]
        skipped = (chunk * size + jnp.arange(size) - take(ends, place) + take(tiles, place)) * TILE
        row, remaining = take(long_rows, place), take(lengths, place) - skipped
        starts = take(rows.starts, row) + head + skipped
        return first + segments[size], visit(total, _TileChunk(row, starts, remaining))

    return lax.fori_loop(0, (ends[-1] + size - 1) // size, visit_chunk, (jnp.int32(0), total))[1]


def _fold_on_any_platform(
    visit: Callable[[Tree, _TileChunk], Tree], total: Tree, rows: Ragged, head: int
) -> Tree:
    most = len(rows.columns) // TILE + 1
    branches = {
        platform: partial(_fold_tiles, visit, rows=rows, head=head, size=min(size, most))
        for platform, size in TILES_AT_ONCE.items()
    }
    return lax.platform_dependent(total, **branches)


class Tails(NamedTuple):
    """The sums of the entries after the head, for the rows that have any."""

    sums: jax.Array  # [long rows + 1, width] float32, in the rows' order; then zeros
    places: jax.Array  # [rows] each row's place in `sums`; the last place if it has no tail


def tails(rows: Ragged, dense: jax.Array, tiling: Tiling) -> Tails:
    tiles = tiling.tiles_of(rows.lengths)
    ends = running_sum(tiles)
    places = jnp.where(tiles > 0, running_sum(tiles > 0) - 1, tiling.long_rows)
    # Each tile's row. The spare tiles lie beyond the end of the last row, so they sum nothing.
    owners = segment_ids(ends, tiling.tiles)
    skipped = tiling.head + tiling.tile * (jnp.arange(tiling.tiles) - take(ends - tiles, owners))
    starts, remaining = take(rows.starts, owners) + skipped, take(rows.lengths, owners) - skipped
    parts = _sum_entries(rows, dense, starts, remaining, tiling.tile)
    sums = jnp.zeros((tiling.long_rows + 1, dense.shape[1]))
    targets = jnp.where(remaining > 0, take(places, owners), len(sums))
    return Tails(sums.at[targets].add(parts, mode="drop", wrap_negative_indices=False), places)


def _multiply_tiled(rows: Ragged, dense: jax.Array, tiling: Tiling) -> jax.Array:
    parts = [take(*tails(rows, dense, tiling))] if tiling.tiles else []
    if tiling.head:
        parts.append(_sum_entries(rows, dense, rows.starts, rows.lengths, tiling.head))
    return sum(parts[1:], parts[0]).astype(dense.dtype)


def _multiply(rows: Ragged, dense: jax.Array) -> jax.Array:
    if rows.tiling:
        return _multiply_tiled(rows, dense, rows.tiling)

    def add(sums: jax.Array, tiles: _TileChunk) -> jax.Array:
        part = _sum_entries(rows, dense, tiles.starts, tiles.remaining, TILE)
        return sums.at[tiles.rows].add(part, mode="drop", wrap_negative_indices=False)

    head = min(max(rows.typical, 2), LONGEST_HEAD)
    if rows.longest and rows.longest <= min(2 * head, LONGEST_HEAD):
        return _multiply_tiled(rows, dense, Tiling(rows.longest, 0))
    sums = _sum_entries(rows, dense, rows.starts, rows.lengths, head)
    return _fold_on_any_platform(add, sums, rows, head).astype(dense.dtype)


def _weight_gradient(rows: Ragged, dense: jax.Array, gradient: jax.Array) -> jax.Array:
    """[entries] `gradient[row] · dense[column]` for each entry, and zero for padding."""
    count, slots = len(rows.columns), jnp.arange(TILE)

    def add(dots: jax.Array, tiles: _TileChunk) -> jax.Array:
        entries = jnp.where(slots < tiles.remaining[:, None], tiles.starts[:, None] + slots, count)
        senders = take(dense, take(rows.columns, entries)).astype(jnp.float32)
        products = take(gradient, tiles.rows)[:, None] * senders
        return dots.at[entries].add(products.sum(-1), mode="drop")

    return _fold_on_any_platform(add, jnp.zeros(count, jnp.float32), rows, 0)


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
