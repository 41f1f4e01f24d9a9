"""ESM-2 (Lin et al., Science 2023): a pre-norm transformer encoder with rotary positions."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax

from gograph.esm.pooling import MAX, MEAN, Pooling

# The published vocabulary, up to the last letter that a cleaned sequence can hold.
START, PAD, END = 0, 1, 2
LETTERS, FIRST_LETTER = "LAGVSERTIDPKQNFYMHWCX", 4

# Pre-training zeroed 12% of the tokens and rescaled the rest; with none masked, this undoes it.
UNMASKED_SHARE = 1 - 0.15 * 0.8


def _rotate(values: jax.Array, angles: jax.Array) -> jax.Array:
    """Rotary positions for [..., tokens, width] values, given [tokens, width / 2] angles."""
    first, second = jnp.split(values, 2, axis=-1)
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)


def _attend(head: tuple[jax.Array, ...]) -> jax.Array:
    """One head of one sequence: [tokens, width] queries, keys and values, and a [tokens] mask."""
    queries, keys, values, mask = head
    logits = queries @ keys.T + mask
    weights = jnp.exp(logits - logits.max(axis=1, keepdims=True))
    return weights @ values / weights.sum(axis=1, keepdims=True)


class Block(nn.Module):
    heads: int
    hidden: int
    epsilon: float
    heads_at_once: int

    @nn.compact
    def __call__(
        self, states: jax.Array, mask: jax.Array, angles: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        batch, tokens, width = states.shape
        normed = nn.LayerNorm(self.epsilon, use_fast_variance=False, name="attention_norm")(states)

        def by_head(name: str) -> jax.Array:
            split = nn.Dense(width, name=name)(normed).reshape(batch, tokens, self.heads, -1)
            return split.swapaxes(1, 2).reshape(batch * self.heads, tokens, -1)

        queries = _rotate(by_head("query") / math.sqrt(width // self.heads), angles)
        heads = queries, _rotate(by_head("key"), angles), by_head("value"), mask
        mixed = lax.map(_attend, heads, batch_size=math.gcd(self.heads_at_once, len(mask)))
        mixed = mixed.reshape(batch, self.heads, tokens, -1).swapaxes(1, 2).reshape(states.shape)
        states += nn.Dense(width, name="attention_out")(mixed)

        normed = nn.LayerNorm(self.epsilon, use_fast_variance=False, name="hidden_norm")(states)
        hidden = nn.Dense(self.hidden, name="hidden")(normed)
        hidden = hidden * (1 + lax.erf(hidden / math.sqrt(2))) / 2
        states += nn.Dense(width, name="hidden_out")(hidden)
        return states, states


class ESM2(nn.Module):
    """Maps [batch, tokens] to [batch, parts, width], each part summed or maximised over residues.

    A row is START, residues, END and then PAD. Sums, not means, let a caller pool the windows of
    a long sequence.
    """

    vocabulary: int
    width: int
    layers: int
    heads: int
    hidden: int
    epsilon: float
    token_dropout: bool
    pooling: Pooling
    # The [tokens, tokens] logits are the bulk of the memory traffic. A CPU is five times as fast
    # when it takes few enough heads at a time for them to stay in its cache.
    heads_at_once: int = 1

    @property
    def depth(self) -> int:
        """How many layers are run."""
        return self.layers if self.pooling.needs_final_states else max(self.pooling.layers)

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        states = nn.Embed(self.vocabulary, self.width, name="tokens")(tokens)
        if self.token_dropout:
            states *= UNMASKED_SHARE
        # Read from the checkpoint: the models were trained with these rounded to float16.
        shape = (self.width // self.heads // 2,)
        frequencies = self.param("frequencies", nn.initializers.ones, shape)
        angles = jnp.arange(tokens.shape[1])[:, None] * frequencies
        mask = jnp.repeat(jnp.where(tokens == PAD, -1e30, 0), self.heads, axis=0)

        # Scanned, so that compiling takes no longer for 33 layers than for one.
        stack = nn.scan(
            Block,
            variable_axes={"params": 0},
            split_rngs={"params": True},
            in_axes=nn.broadcast,
            length=self.depth,
        )(self.heads, self.hidden, self.epsilon, self.heads_at_once, name="blocks")
        states, by_layer = stack(states, mask, angles)
        states = nn.LayerNorm(self.epsilon, use_fast_variance=False, name="norm")(states)
        is_residue = (tokens >= FIRST_LETTER)[..., None]

        def pooled(part: int | str) -> jax.Array:
            if part == MAX:
                return jnp.where(is_residue, states, -jnp.inf).max(axis=1)
            if part == MEAN:
                return jnp.where(is_residue, states, 0).sum(axis=1)
            normed = jax.nn.standardize(by_layer[int(part) - 1], epsilon=self.epsilon)
            return jnp.where(is_residue, normed, 0).sum(axis=1)

        return jnp.stack([pooled(part) for part in self.pooling.parts], axis=1)
