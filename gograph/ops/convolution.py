"""Max-pooled convolutions of one-hot sequences, without the feature maps.

A window starts at every residue, and sees zeros past the end of its sequence. Its response is a
sum of one kernel row per letter, which is 21 times less arithmetic than a dense convolution.
Kernels are [width, letters, filters]; results hold the kernels' filters side by side.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from gograph.ops.packing import PAD, TILE, TILE_BITS, UNCHECKED, Tiles, fold_tiles

LOWEST = np.iinfo(np.int32).min
BLOCK = 128  # filters summed at a time, so that their table stays in cache
ONE_PASS = 32  # wider kernels are summed in passes of `PASS` offsets, for the same reason
PASS = 8


def _fixed_point(kernel: jax.Array) -> tuple[jax.Array, jax.Array]:
    """An int32 [width, letters + 1, filters] table, and [filters] what one unit of it is worth.

    The kernel is rounded to integers so that one `max` finds both the best response and its
    window: a response takes the high 26 bits (a float32 has 24), and the low bits hold the window's
    place in its tile. Integer sums are also the same in any order. The extra letter is `PAD`, which
    gives a window that starts on padding the lowest value, so no mask is needed.
    """
    reach = jnp.abs(kernel).max(1).sum(0)  # no response can be larger
    unit = jnp.maximum(reach, 1e-20) / (0.99 * 2 ** (31 - TILE_BITS))
    table = jnp.round(kernel / unit).astype(jnp.int32) << TILE_BITS
    padding = jnp.zeros_like(table[:, :1]).at[0].set(LOWEST)
    return jnp.concatenate([table, padding], axis=1), unit


def _in_blocks(table: jax.Array) -> jax.Array:
    """[blocks, width, letters + 1, filters of a block]"""
    width, letters, filters = table.shape
    size = BLOCK if filters % BLOCK == 0 else filters
    return table.reshape(width, letters, -1, size).transpose(2, 0, 1, 3)


def _tile_maxima(table: jax.Array, tiles: Tiles) -> jax.Array:
    """[tiles, filters] each tile's best response, with its place in the low bits."""
    _, width, letters, size = table.shape
    rows = table.reshape(-1, size)

    def of_block(first: jax.Array) -> jax.Array:
        def add(offset: jax.Array, total: jax.Array) -> jax.Array:
            chosen = rows.at[first + offset * letters + tiles.tap(offset)]
            return total + chosen.get(**UNCHECKED)

        places = lax.broadcasted_iota(jnp.int32, (len(tiles.owners), TILE, size), 1)
        # XLA fuses unrolled gathers and their sum into one pass over the result.
        unroll = width if width <= ONE_PASS else PASS
        return lax.fori_loop(0, width, add, places, unroll=unroll).max(1)

    maxima = lax.map(of_block, jnp.arange(0, len(rows), width * letters))
    return maxima.swapaxes(0, 1).reshape(len(tiles.owners), -1)


def best_windows(kernels: Sequence[jax.Array], letters: jax.Array) -> tuple[jax.Array, jax.Array]:
    """[batch, filters] each filter's highest response, and where that window starts.

    A row of padding responds 0 at place 0.
    """
    tables, units = zip(*map(_fixed_point, kernels), strict=True)
    blocked, unit = list(map(_in_blocks, tables)), jnp.concatenate(units)

    def visit(carry: tuple[jax.Array, jax.Array], tiles: Tiles) -> tuple[jax.Array, jax.Array]:
        best, places = carry
        maxima = jnp.concatenate([_tile_maxima(table, tiles) for table in blocked], axis=1)
        values = maxima >> TILE_BITS
        best = best.at[tiles.owners].max(values)
        # Tiles come in order, so a new best lies after the old one and replaces it.
        wins = (values == best[tiles.owners]) & (values > LOWEST >> TILE_BITS)
        found = jnp.where(wins, tiles.starts[:, None] + (maxima & (TILE - 1)), 0)
        return best, places.at[tiles.owners].max(found)

    zeros = jnp.zeros((len(letters), len(unit)), jnp.int32)
    best, places = fold_tiles(visit, (zeros + LOWEST, zeros), letters, max(map(len, kernels)))
    return jnp.where(letters[:, :1] == PAD, 0, best * unit), places


@jax.custom_vjp
def max_pooled(kernels: list[jax.Array], letters: jax.Array) -> jax.Array:
    """[batch, filters] the highest responses. Gradients pass through the winning windows only."""
    return best_windows(kernels, letters)[0]


def _forward(kernels: list[jax.Array], letters: jax.Array) -> tuple[jax.Array, tuple]:
    values, places = best_windows(kernels, letters)
    return values, (kernels, letters, places)


def _backward(saved: tuple, cotangent: jax.Array) -> tuple[list[jax.Array], None]:
    kernels, letters, places = saved
    letters = jnp.pad(letters, ((0, 0), (0, max(map(len, kernels)))), constant_values=PAD)
    starts = places + jnp.arange(len(letters))[:, None] * letters.shape[1]
    gradients, first = [], 0
    for kernel in kernels:
        width, _, filters = kernel.shape
        own, first = slice(first, first + filters), first + filters
        offsets = jnp.arange(width)[:, None, None]
        windows = letters.ravel().at[starts[:, own] + offsets].get(**UNCHECKED)
        # Scatter by one flat index. Given three, XLA would first write out an array of triples.
        cells = (offsets * (PAD + 1) + windows) * filters + jnp.arange(filters)
        sums = jnp.zeros(width * (PAD + 1) * filters).at[cells].add(cotangent[:, own], **UNCHECKED)
        gradients.append(sums.reshape(width, PAD + 1, filters)[:, :PAD])
    return gradients, None


max_pooled.defvjp(_forward, _backward)
