"""deepNF's multimodal autoencoder."""

import flax.linen as nn
import jax


class MultimodalAutoencoder(nn.Module):
    """Each network has its own first and last layer; the middle ones join them all.

    Inputs and outputs are [networks, proteins, inputs].
    """

    networks: int
    inputs: int
    hidden: int  # for each network
    dimension: int

    def setup(self) -> None:
        each = nn.vmap(nn.Dense, variable_axes={"params": 0}, split_rngs={"params": True})
        xavier = nn.initializers.xavier_uniform()
        self.first = each(self.hidden, kernel_init=xavier)
        self.middle = nn.Dense(self.dimension, kernel_init=xavier)
        self.widen = nn.Dense(self.networks * self.hidden, kernel_init=xavier)
        self.last = each(self.inputs, kernel_init=xavier)

    def encode(self, inputs: jax.Array) -> jax.Array:
        """[proteins, dimension]"""
        hidden = nn.sigmoid(self.first(inputs)).swapaxes(0, 1)
        return nn.sigmoid(self.middle(hidden.reshape(len(hidden), -1) - 0.5))

    def __call__(self, inputs: jax.Array) -> jax.Array:
        """The logits of the reconstruction.

        Each layer reads its sigmoid inputs less ½. That only moves its bias, but without it Adam
        pushes all of a unit's weights the same way and saturates it.
        """
        hidden = nn.sigmoid(self.widen(self.encode(inputs) - 0.5))
        return self.last(hidden.reshape(len(hidden), self.networks, -1).swapaxes(0, 1) - 0.5)
