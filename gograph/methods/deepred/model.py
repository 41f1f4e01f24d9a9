"""DEEPred's perceptrons, as one model."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from gograph.ops.dropout import dropout, row_seeds


class Perceptrons(nn.Module):
    """They share their input and no weight, so each learns what it would learn alone."""

    count: int
    widths: tuple[int, ...]  # of each one's hidden layers
    outputs: int  # of each one
    dropout: float
    dtype: DTypeLike

    @nn.compact
    def __call__(
        self, features: jax.Array, key: jax.Array | None = None, examples: jax.Array | None = None
    ) -> jax.Array:
        """[batch, count × outputs] logits. In training, `key` and `examples` decide the dropout."""
        each = nn.vmap(nn.Dense, variable_axes={"params": 0}, split_rngs={"params": True})
        first = nn.Dense(self.count * self.widths[0], dtype=self.dtype, name="layer_0")
        values = first(features).reshape(len(features), self.count, -1).swapaxes(0, 1)
        for layer, width in enumerate((*self.widths[1:], self.outputs), 1):
            values = nn.relu(values)
            if key is not None and examples is not None:
                identities = examples * self.count + jnp.arange(self.count)[:, None]
                seeds = row_seeds(jax.random.fold_in(key, layer), identities)
                values = dropout(values, seeds, self.dropout)
            values = each(width, dtype=self.dtype, name=f"layer_{layer}")(values)
        return values.swapaxes(0, 1).reshape(len(features), -1).astype(jnp.float32)
