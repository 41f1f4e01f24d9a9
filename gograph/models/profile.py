"""A residual perceptron from all that is known about a protein to its terms."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from gograph.device.dropout import dropout, row_seeds


class ProfileModel(nn.Module):
    """Signatures come in already multiplied by `signature_kernel`, since they are sparse."""

    signatures: int
    terms: int
    width: int
    layers: int
    dropout: float
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        small = nn.initializers.normal(0.05)
        self.signature_kernel = self.param("signature_kernel", small, (self.signatures, self.width))
        self.input = nn.Dense(self.width, kernel_init=small, dtype=self.dtype)
        self.hidden = [nn.Dense(self.width, dtype=self.dtype) for _ in range(self.layers)]
        faint = nn.initializers.variance_scaling(0.03, "fan_in", "normal")
        self.output = nn.Dense(self.terms, kernel_init=faint, dtype=self.dtype)

    def __call__(
        self,
        signatures: jax.Array,
        vectors: jax.Array,
        ids: jax.Array | None = None,
        key: jax.Array | None = None,
    ) -> jax.Array:
        """[proteins, terms] logits. Dropout needs a key and the proteins' `ids`."""

        def activate(layer: int, values: jax.Array) -> jax.Array:
            # Normalised, so that the scale does not depend on how much evidence a protein has.
            values = nn.gelu(jax.nn.standardize(values.astype(jnp.float32)))
            if key is None or ids is None:
                return values
            return dropout(values, row_seeds(jax.random.fold_in(key, layer), ids), self.dropout)

        hidden = activate(0, signatures + self.input(vectors))
        for layer, dense in enumerate(self.hidden):
            hidden += activate(layer + 1, dense(hidden))
        return self.output(hidden).astype(jnp.float32)
