"""Self-attention within each window of a packed batch, for a CPU and for accelerators.

Queries, keys, values and results are all [rows, tokens, heads, head width].
"""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from gograph.esm.batches import Batch

# Tokens in a tile. Smaller tiles overhang a window's end by less; larger ones are copied less.
QUERY_TILE, KEY_TILE = 64, 80

# The polynomial nearest to 2**x on [0, 1], highest power first. Its relative error is under 2e-7.
_EXP2_COEFFICIENTS = 1.8775767e-3, 8.9893397e-3, 5.5826318e-2, 0.24015361, 0.69315308, 0.99999994

_slice = partial(lax.dynamic_slice_in_dim, allow_negative_indices=False)
_update = partial(lax.dynamic_update_slice_in_dim, axis=0, allow_negative_indices=False)


class _Tiles(NamedTuple):
    """One window's keys and values, laid out once for all its queries."""

    keys: jax.Array  # [tiles, heads, KEY_TILE, width]
    # [tiles, heads, width + 1, KEY_TILE]. The last value is 1, so that the product which mixes the
    # values also sums the weights.
    values: jax.Array


def fused_attention(
    queries: jax.Array, keys: jax.Array, values: jax.Array, batch: Batch
) -> jax.Array:
    """cuDNN's kernel, which never stores the logits. It takes bfloat16, from Ampere GPUs on."""
    mask = _same_window(batch.owners)
    return jax.nn.dot_product_attention(queries, keys, values, mask=mask, implementation="cudnn")


def masked_attention(
    queries: jax.Array, keys: jax.Array, values: jax.Array, batch: Batch
) -> jax.Array:
    """For any accelerator. One row at a time, so that its logits take little memory."""

    def attend_row(row: tuple[jax.Array, ...]) -> jax.Array:
        queries, keys, values, owners = row
        return jax.nn.dot_product_attention(queries, keys, values, mask=_same_window(owners))

    return lax.map(attend_row, (queries, keys, values, batch.owners))


def _same_window(owners: jax.Array) -> jax.Array:
    """[..., 1, tokens, tokens], to broadcast over the heads."""
    return owners[..., None, :, None] == owners[..., None, None, :]


def tiled_attention(
    queries: jax.Array, keys: jax.Array, values: jax.Array, batch: Batch
) -> jax.Array:
    """For a CPU: a tile of queries against a tile of keys at a time, which stays in its cache.

    The loops' trip counts come from the windows' lengths, so one program serves any lengths and
    spends nothing on pairs of different windows. Tiles are counted from a window's start, so its
    result does not depend, even in rounding, on where it was packed.
    """
    rows, tokens, heads, width = queries.shape
    lengths = batch.lengths.ravel()
    starts = jnp.cumsum(batch.lengths, axis=1) - batch.lengths + tokens * jnp.arange(rows)[:, None]
    overhang = [(0, max(QUERY_TILE, KEY_TILE)), (0, 0), (0, 0)]
    queries, keys, values = (
        jnp.pad(array.reshape(-1, heads, width), overhang) for array in (queries, keys, values)
    )

    def attend_window(
        window: jax.Array, carry: tuple[jax.Array, _Tiles]
    ) -> tuple[jax.Array, _Tiles]:
        start, length = starts.ravel()[window], lengths[window]
        mixed, tiles = carry
        key_tiles = -(-length // KEY_TILE)
        tiles = lax.fori_loop(0, key_tiles, partial(_fill, keys, values, start, length), tiles)

        def attend_tile(tile: jax.Array, mixed: jax.Array) -> jax.Array:
            first = start + tile * QUERY_TILE
            result = _attend(_slice(queries, first, QUERY_TILE), tiles, key_tiles)
            # What overhangs the window is overwritten by the next window, or lands on padding.
            return _update(mixed, result, first)

        return lax.fori_loop(0, -(-length // QUERY_TILE), attend_tile, mixed), tiles

    count = -(-tokens // KEY_TILE)
    tiles = _Tiles(
        jnp.zeros((count, heads, KEY_TILE, width)), jnp.zeros((count, heads, width + 1, KEY_TILE))
    )
    mixed, _ = lax.fori_loop(0, len(lengths), attend_window, (jnp.zeros_like(queries), tiles))
    return mixed[: rows * tokens].reshape(rows, tokens, heads, width)


def _fill(
    keys: jax.Array,
    values: jax.Array,
    start: jax.Array,
    length: jax.Array,
    tile: jax.Array,
    tiles: _Tiles,
) -> _Tiles:
    """`tiles` with one more tile of the window that has `length` tokens from `start`."""
    first = start + tile * KEY_TILE
    inside = (tile * KEY_TILE + jnp.arange(KEY_TILE) < length)[:, None, None]
    # Past the window's end, a copy of a real key cannot raise the largest logit, and zero values
    # add nothing. That is cheaper than masking the logits.
    keys = jnp.where(inside, _slice(keys, first, KEY_TILE), _slice(keys, start, 1))
    values = jnp.pad(_slice(values, first, KEY_TILE), [(0, 0), (0, 0), (0, 1)], constant_values=1)
    values = jnp.where(inside, values, 0)
    return _Tiles(
        _update(tiles.keys, keys.transpose(1, 0, 2)[None], tile),
        _update(tiles.values, values.transpose(1, 2, 0)[None], tile),
    )


def _attend(queries: jax.Array, tiles: _Tiles, key_tiles: jax.Array) -> jax.Array:
    """Attention of [queries, heads, width] over the first `key_tiles` of `tiles`.

    The softmax is the online one (Milakov and Gimelshein, 2018), in base 2: the sums so far are
    rescaled whenever a tile raises the largest logit.
    """
    count, heads, width = queries.shape
    # With the queries along the last axis, every step is a vector operation, however narrow a head.
    queries = queries.transpose(1, 2, 0) * (math.log2(math.e) / math.sqrt(width))

    def add_tile(tile: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, ...]:
        largest, sums = carry
        keys, values = (_slice(array, tile, 1)[0] for array in tiles)
        logits = keys @ queries
        raised = jnp.maximum(largest, logits.max(axis=1, keepdims=True))
        return raised, sums * exp2(largest - raised) + values @ exp2(logits - raised)

    nothing = jnp.full((heads, 1, count), -1e30), jnp.zeros((heads, width + 1, count))
    _, sums = lax.fori_loop(0, key_tiles, add_tile, nothing)
    return (sums[:, :width] / sums[:, width:]).transpose(2, 0, 1)


def exp2(powers: jax.Array) -> jax.Array:
    """2**powers for float32 powers up to 0. On a CPU it is several times as fast as `jnp.exp2`."""
    powers = jnp.maximum(powers, -100)  # nothing beside a weight of 1, and still a normal number
    whole = jnp.floor(powers)
    fraction = powers - whole
    result = jnp.full_like(fraction, _EXP2_COEFFICIENTS[0])
    for coefficient in _EXP2_COEFFICIENTS[1:]:
        result = result * fraction + coefficient
    # Adding 2**23 leaves a whole number in a float's lowest bits. Biased by 127 and shifted into
    # the exponent's place, it is the float 2**whole.
    exponent = lax.bitcast_convert_type(whole + (2.0**23 + 127), jnp.int32) << 23
    return result * lax.bitcast_convert_type(exponent, jnp.float32)
