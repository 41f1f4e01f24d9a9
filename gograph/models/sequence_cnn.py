"""The multi-width 1D CNN over one-hot residues, and DeepGOCNN (Kulmanov and Hoehndorf 2020)."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike

from gograph.device.convolution import max_pooled
from gograph.device.mesh import AXIS
from gograph.device.moments import response_sums
from gograph.device.packing import PAD
from gograph.device.sparse import SparseMatrix

EPSILON = 1e-5
MOMENTUM = 0.9


class Training(NamedTuple):
    """What a model needs in training mode, where it runs on one shard of the device mesh."""

    key: jax.Array
    examples: jax.Array  # [batch] the rows' identities, which key their dropout


class SequenceCNN(nn.Module):
    """[batch, length] letters to [batch, widths × filters]: convolve, normalise, pool.

    Batch normalisation comes before pooling, so its statistics are over every real residue of
    the batch, on all devices. It is applied after pooling, which gives the same result: it
    keeps the order of a filter's responses, or reverses it where the scale is negative.
    """

    widths: tuple[int, ...]
    filters: int
    normalise: bool
    initial_bias: float = 0.0

    @nn.compact
    def __call__(self, letters: jax.Array, training: bool = False) -> jax.Array:
        uniform = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
        kernels = [self.param(f"kernel_{w}", uniform, (w, PAD, self.filters)) for w in self.widths]
        features = len(self.widths) * self.filters
        bias = self.param("bias", nn.initializers.constant(self.initial_bias), (features,))
        if not self.normalise:
            return max_pooled(kernels, letters) + bias

        scale = self.param("scale", nn.initializers.ones, (features,))
        mean, variance = self._statistics(kernels, letters, training)
        sign = jnp.where(scale < 0, -1.0, 1.0)
        turned = [k * s for k, s in zip(kernels, sign.reshape(-1, self.filters), strict=True)]
        extreme = sign * max_pooled(turned, letters)
        return (extreme - mean) * lax.rsqrt(variance + EPSILON) * scale + bias

    def _statistics(
        self, kernels: list[jax.Array], letters: jax.Array, training: bool
    ) -> tuple[jax.Array, jax.Array]:
        features = len(self.widths) * self.filters
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, features)
        running_variance = self.variable("batch_stats", "variance", jnp.ones, features)
        if not training:
            return running_mean.value, running_variance.value
        # Sums, not means, cross devices: shards hold different numbers of residues, or none.
        sums, count = lax.psum((response_sums(kernels, letters), (letters != PAD).sum()), AXIS)
        mean, square = sums / count
        variance = jnp.maximum(square - mean**2, 0)
        running_mean.value += (1 - MOMENTUM) * (mean - running_mean.value)
        running_variance.value += (1 - MOMENTUM) * (variance - running_variance.value)
        return mean, variance


class SequenceModel(nn.Module):
    """Letters to logits. `graph` is the term graph, for a model that has one."""

    terms: int
    widths: tuple[int, ...]
    filters: int
    dtype: DTypeLike  # of the dense layers; the convolutions are sums of integers

    def __call__(
        self, letters: jax.Array, graph: SparseMatrix | None, training: Training | None = None
    ) -> jax.Array:
        """[batch, terms] float32. Inference passes no graph, and needs the "derived" variables."""
        raise NotImplementedError

    def derived(self, graph: SparseMatrix | None) -> dict[str, jax.Array]:
        """What inference needs that depends on the weights alone, and so is computed once."""
        return {}


class DeepGOCNNModel(SequenceModel):
    """Convolutions with no activation, global max pooling, and one dense layer."""

    @nn.compact
    def __call__(
        self, letters: jax.Array, graph: SparseMatrix | None, training: Training | None = None
    ) -> jax.Array:
        pooled = SequenceCNN(self.widths, self.filters, normalise=False, name="cnn")(letters)
        xavier = nn.initializers.xavier_uniform()
        output = nn.Dense(self.terms, kernel_init=xavier, dtype=self.dtype, name="output")
        return output(pooled).astype(jnp.float32)
