"""ESM-2 (Lin et al., Science 2023): a pre-norm transformer encoder with rotary positions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax

from gograph.esm.attention import tiled_attention
from gograph.esm.batches import FIRST_LETTER, ROW_WINDOWS, Batch
from gograph.esm.pooling import MAX, MEAN, Pooling

# Pre-training zeroed 12% of the tokens and rescaled the rest; with none masked, this undoes it.
UNMASKED_SHARE = 1 - 0.15 * 0.8


@dataclass(frozen=True)
class Arithmetic:
    """How the model is computed on one kind of device. The choices differ only in rounding.

    The residual stream, the normalisations and the pooling are always in float32.
    """

    precision: str = "float32"  # of the inputs to the dense layers' products
    activations: str = "float32"  # of those products' results, and of attention
    attention: Callable[[jax.Array, jax.Array, jax.Array, Batch], jax.Array] = tiled_attention
    # A CPU pools by scattering, in the tokens' order, so a window's sum is the same wherever it
    # was packed. An accelerator's threads would contend for the sums, so it uses a mask.
    scatter: bool = True


class Dense(nn.Module):
    """`nn.Dense`, but with the types of the product's inputs and of its result chosen apart."""

    features: int
    arithmetic: Arithmetic

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        shape, precision = (inputs.shape[-1], self.features), self.arithmetic.precision
        kernel = self.param("kernel", nn.initializers.lecun_normal(), shape)
        bias = self.param("bias", nn.initializers.zeros, shape[1:])
        product = jnp.dot(
            inputs.astype(precision),
            kernel.astype(precision),
            preferred_element_type=self.arithmetic.activations,
        )
        return product + bias


class Block(nn.Module):
    """One layer, on [rows × tokens, width] states."""

    heads: int
    hidden: int
    epsilon: float
    arithmetic: Arithmetic

    @nn.compact
    def __call__(
        self, states: jax.Array, is_pooled: jax.Array, batch: Batch, turns: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The new states, and their normalised sums by window (zeros unless `is_pooled`)."""
        width, arithmetic = states.shape[-1], self.arithmetic
        dense = partial(Dense, arithmetic=arithmetic)
        norm = partial(nn.LayerNorm, self.epsilon, use_fast_variance=False)

        normed = norm(name="attention_norm")(states)
        queries, keys, values = (
            dense(width, name=name)(normed).reshape(*batch.tokens.shape, self.heads, -1)
            for name in ("query", "key", "value")
        )
        inputs = _rotate(queries, turns), _rotate(keys, turns), values
        queries, keys, values = (array.astype(arithmetic.activations) for array in inputs)
        mixed = arithmetic.attention(queries, keys, values, batch)
        states += dense(width, name="attention_out")(mixed.reshape(states.shape))

        hidden = dense(self.hidden, name="hidden")(norm(name="hidden_norm")(states))
        hidden = hidden * (1 + lax.erf(hidden / math.sqrt(2))) / 2
        states += dense(width, name="hidden_out")(hidden)

        def pooled() -> jax.Array:
            variance = states.var(axis=-1, keepdims=True)
            normed = jax.nn.standardize(states, variance=variance, epsilon=self.epsilon)
            return _pool(normed, batch, MEAN, arithmetic.scatter)

        return states, lax.cond(is_pooled, pooled, lambda: jnp.zeros((*batch.lengths.shape, width)))


class ESM2(nn.Module):
    """Maps a packed batch to [rows, windows, parts, width], for the parts of `pooling`.

    Means are left as sums over the residues, so that a caller can combine a sequence's windows.
    """

    vocabulary: int
    width: int
    layers: int
    heads: int
    hidden: int
    epsilon: float
    token_dropout: bool
    pooling: Pooling
    arithmetic: Arithmetic = Arithmetic()

    @property
    def depth(self) -> int:
        """How many layers are run."""
        return self.layers if self.pooling.needs_final_states else max(self.pooling.layers)

    @nn.compact
    def __call__(self, batch: Batch) -> jax.Array:
        states = nn.Embed(self.vocabulary, self.width, name="tokens")(batch.tokens.ravel())
        if self.token_dropout:
            states *= UNMASKED_SHARE
        # Read from the checkpoint: the models were trained with these rounded to float16.
        shape = (self.width // self.heads // 2,)
        frequencies = self.param("frequencies", nn.initializers.ones, shape)
        angles = batch.positions[..., None, None] * frequencies
        turns = jnp.stack([jnp.cos(angles), jnp.sin(angles)])

        # Scanned, so that compiling takes no longer for 33 layers than for one.
        stack = nn.scan(
            Block,
            variable_axes={"params": 0},
            split_rngs={"params": True},
            in_axes=(0, nn.broadcast, nn.broadcast),
            length=self.depth,
        )(self.heads, self.hidden, self.epsilon, self.arithmetic, name="blocks")
        is_pooled = jnp.array([layer + 1 in self.pooling.layers for layer in range(self.depth)])
        states, by_layer = stack(states, is_pooled, batch, turns)
        states = nn.LayerNorm(self.epsilon, use_fast_variance=False, name="norm")(states)
        parts = [
            by_layer[part - 1]
            if isinstance(part, int)
            else _pool(states, batch, part, self.arithmetic.scatter)
            for part in self.pooling.parts
        ]
        return jnp.stack(parts, axis=2)


def _rotate(values: jax.Array, turns: jax.Array) -> jax.Array:
    """Rotary positions: turns each pair of a head's two halves by a cosine and a sine."""
    first, second = jnp.split(values, 2, axis=-1)
    cos, sin = turns
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)


def _pool(states: jax.Array, batch: Batch, kind: str, scatter: bool) -> jax.Array:
    """[rows, windows, width]: the maximum, or else the sum, over each window's residues."""
    states = states.reshape(*batch.tokens.shape, -1)
    owners = jnp.where(batch.tokens >= FIRST_LETTER, batch.owners, ROW_WINDOWS)
    if scatter:
        reduce = jax.ops.segment_max if kind == MAX else jax.ops.segment_sum
        return jax.vmap(partial(reduce, num_segments=ROW_WINDOWS))(states, owners)
    is_member = owners[:, None] == jnp.arange(ROW_WINDOWS)[:, None]
    if kind == MAX:
        return jnp.where(is_member[..., None], states[:, None], -jnp.inf).max(axis=2)
    return jnp.matmul(is_member.astype(states.dtype), states, precision="highest")
