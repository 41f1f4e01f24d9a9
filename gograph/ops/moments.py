"""The batch statistics of a one-hot convolution, in closed form.

A response is linear in its window's one-hot vector x, so its mean is k·E[x] and its mean square
kᵀE[xxᵀ]k. E[xxᵀ] only counts pairs of letters. Neither the statistics nor their gradient
therefore needs a pass over residues × filters.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import lax

from gograph.ops.packing import PAD, TILE, UNCHECKED, Tiles, fold_tiles


def pair_counts(letters: jax.Array, width: int) -> jax.Array:
    """[width, letters, width, letters] how many windows have two letters at two offsets."""
    lags = jnp.arange(width)
    side = PAD + 1

    def visit(counts: jax.Array, tiles: Tiles) -> jax.Array:
        # Count pairs of letters by the first one's place in the protein and by their distance.
        # Place p is at offset j of some window only if p >= j, so all places from the last offset
        # on count alike, and share a row.
        places = jnp.minimum(tiles.starts[:, None] + jnp.arange(TILE), width - 1)
        second = jnp.stack([tiles.tap(lag) for lag in range(width)], axis=1)
        cells = ((places * width * side + tiles.tap(0)) * side)[:, None] + second
        return counts.at[cells + lags[:, None] * side**2].add(1, **UNCHECKED)

    counts = fold_tiles(visit, jnp.zeros(width**2 * side**2, jnp.int32), letters, width)
    by_place = counts.reshape(width, width, side, side)[..., :PAD, :PAD].astype(jnp.float32)
    # [j, distance, …] the pairs whose first letter is at place j or later: those at offset j.
    from_place = jnp.tensordot(jnp.tri(width).T, by_place, 1, precision="highest")
    pairs = from_place[jnp.minimum(lags[:, None], lags), jnp.abs(lags[:, None] - lags)]
    in_order = (lags[:, None] <= lags)[..., None, None]
    return jnp.where(in_order, pairs, pairs.swapaxes(2, 3)).transpose(0, 2, 1, 3)


def response_sums(kernels: Sequence[jax.Array], letters: jax.Array) -> jax.Array:
    """[2, filters] the sums of the responses and of their squares, over every real window."""
    pairs = pair_counts(letters, max(map(len, kernels)))
    pairs = pairs.reshape(len(pairs) * PAD, -1)
    sums = []
    for kernel in kernels:
        flat = kernel.reshape(-1, kernel.shape[-1])
        own = pairs[: len(flat), : len(flat)]
        # The sum of squares is kᵀ·own·k, and its gradient 2·own·k because `own` is symmetric.
        # Written with `stop_gradient`, both come from this one product; autodiff would make two.
        product = lax.stop_gradient(jnp.matmul(own, flat, precision="highest"))
        squares = ((2 * flat - lax.stop_gradient(flat)) * product).sum(0)
        sums.append(jnp.stack([(own.diagonal()[:, None] * flat).sum(0), squares]))
    return jnp.concatenate(sums, axis=1)
