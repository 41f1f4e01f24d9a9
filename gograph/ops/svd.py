"""The leading singular vectors of several tables side by side, by randomised SVD (Halko 2011).

The tables are stored one under the other, each with only its non-zero rows. They are read a block
of rows at a time, so that nothing as large as they are is ever made.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from gograph.core.arrays import Ints, Leaf, offsets_of
from gograph.ops.mesh import COMPILER_OPTIONS

BLOCK = 1024  # rows


class _Blocks(NamedTuple):
    tables: Leaf  # [blocks] the table that each is from
    starts: Leaf  # [blocks] its first row among those stored
    rows: Leaf  # [blocks, height] its rows in the whole matrix; out of range for those of others
    columns_before: Leaf  # [blocks] the non-zero columns of earlier tables


def leading_vectors(
    stored: jax.Array, rows: Ints, sizes: tuple[int, ...], count: int, dimension: int, seed: int
) -> jax.Array:
    """[count, dimension] U √S, with one power iteration.

    Args:
        stored: [sum of sizes, columns] the tables. None has more non-zero columns than rows.
        rows: The row of the whole matrix that each stored row is.
        sizes: Each table's number of stored rows.
        count: The rows of the whole matrix.
        dimension: How many vectors are wanted; at most `count`.
        seed: Decides the sketch.
    """
    height, offsets = min(BLOCK, len(stored)), offsets_of(np.array(sizes))
    tables = np.repeat(np.arange(len(sizes)), -(-np.array(sizes) // height))
    firsts = offsets[tables] + height * (np.arange(len(tables)) - np.searchsorted(tables, tables))
    starts = firsts.clip(max=len(stored) - height)
    places = starts[:, None] + np.arange(height)
    own = (places >= firsts[:, None]) & (places < offsets[tables + 1, None])
    before = offsets_of(np.clip(sizes, 0, stored.shape[1]))[tables]
    blocks = _Blocks(tables, starts, np.where(own, rows[places], count), before)
    return _leading(stored, blocks, jax.random.key(seed), len(sizes), count, dimension)


@partial(jax.jit, static_argnums=(3, 4, 5), compiler_options=COMPILER_OPTIONS)
def _leading(
    stored: jax.Array, blocks: _Blocks, key: jax.Array, tables: int, count: int, dimension: int
) -> jax.Array:
    rank, width = min(dimension + max(dimension // 10, 10), count), stored.shape[1]

    def fold(add: Callable[[jax.Array, jax.Array, _Blocks], jax.Array], *shape: int) -> jax.Array:
        def step(total: jax.Array, block: _Blocks) -> tuple[jax.Array, None]:
            values = lax.dynamic_slice_in_dim(stored, block.starts, len(block.rows))
            return add(total, values, block), None

        return lax.scan(step, jnp.zeros(shape), blocks)[0]

    def by_rows(of: Callable[[jax.Array, _Blocks], jax.Array]) -> jax.Array:
        """[count, rank] the sum over the tables of what `of` makes of their rows."""

        def add(total: jax.Array, values: jax.Array, block: _Blocks) -> jax.Array:
            return total.at[block.rows].add(of(values, block), mode="drop")

        return fold(add, count, rank)

    def projected(basis: jax.Array) -> jax.Array:
        """[tables, columns, rank] each table's transpose times the basis."""

        def add(total: jax.Array, values: jax.Array, block: _Blocks) -> jax.Array:
            own = basis.at[block.rows].get(mode="fill", fill_value=0)
            summed = total[block.tables] + values.T @ own
            return lax.dynamic_update_index_in_dim(total, summed, block.tables, 0)

        return fold(add, tables, width, rank)

    def sketch(values: jax.Array, block: _Blocks) -> jax.Array:
        """A count sketch, which takes no product: signed columns are dealt out to `rank` sums."""
        signed = jnp.pad(values * signs[block.tables], [(0, 0), (0, -width % rank)])
        sums = sum(jnp.split(signed, signed.shape[1] // rank, axis=1), jnp.float32(0))
        return jnp.roll(sums, block.columns_before, axis=1)

    signs = jax.random.rademacher(key, (tables, width), jnp.float32)
    mixes = projected(_whitened(by_rows(sketch)))
    basis = jnp.linalg.qr(by_rows(lambda values, block: values @ mixes[block.tables]))[0]
    small = projected(basis).reshape(-1, rank)
    squares, turn = jnp.linalg.eigh(small.T @ small)
    return basis @ (turn * squares.clip(min=0) ** 0.25)[:, ::-1][:, :dimension]


def _whitened(columns: jax.Array) -> jax.Array:
    """Nearly orthonormal columns with the same span. It is faster than QR, and less exact."""
    squares, axes = jnp.linalg.eigh(columns.T @ columns)
    return columns @ (axes / jnp.sqrt(squares.clip(min=1e-7 * squares[-1])))
