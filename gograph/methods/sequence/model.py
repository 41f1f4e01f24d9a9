"""The multi-width 1D CNN over one-hot residues, and the two models that are built on it."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike

from gograph.ops.convolution import max_pooled
from gograph.ops.dropout import dropout, row_seeds
from gograph.ops.mesh import AXIS
from gograph.ops.moments import response_sums
from gograph.ops.packing import PAD
from gograph.ops.sparse import SparseMatrix, product

EPSILON = 1e-5
MOMENTUM = 0.9


class TrainingMode(NamedTuple):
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
        self, letters: jax.Array, graph: SparseMatrix | None, training: TrainingMode | None = None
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
        self, letters: jax.Array, graph: SparseMatrix | None, training: TrainingMode | None = None
    ) -> jax.Array:
        pooled = SequenceCNN(self.widths, self.filters, normalise=False, name="cnn")(letters)
        xavier = nn.initializers.xavier_uniform()
        output = nn.Dense(self.terms, kernel_init=xavier, dtype=self.dtype, name="output")
        return output(pooled).astype(jnp.float32)


# The highest of a few hundred normalised responses is near 3 whatever the protein. Starting the
# bias close to minus that keeps the offset from drowning the signal in dropout's noise.
INITIAL_BIAS = -2.0


class DeepGOAModel(SequenceModel):
    """Figure 3 of the paper. With no `gcn_width` the term vectors are free parameters."""

    hidden: int
    dimension: int
    gcn_width: int | None
    dropout: float
    term_scale: float = 1.0

    def setup(self) -> None:
        self.cnn = SequenceCNN(self.widths, self.filters, True, INITIAL_BIAS)
        self.dense = [nn.Dense(size, dtype=self.dtype) for size in (self.hidden, self.dimension)]
        shape = (self.terms, self.gcn_width or self.dimension)
        self.term_kernel = self.param("term_kernel", nn.initializers.xavier_uniform(), shape)
        self.gcn = nn.Dense(self.dimension, use_bias=False, dtype=self.dtype)

    def protein_vectors(self, letters: jax.Array, training: TrainingMode | None) -> jax.Array:
        """Z, [batch, dimension]: the CNN, then two dense layers, each behind a dropout."""
        values = self.cnn(letters, training is not None)
        for layer, dense in enumerate(self.dense):
            values = nn.relu(values)
            if training:
                seeds = row_seeds(jax.random.fold_in(training.key, layer), training.examples)
                values = dropout(values, seeds, self.dropout)
            values = dense(values)
        return values

    def term_vectors(self, graph: SparseMatrix | None) -> jax.Array:
        """H, [terms, dimension]: two layers of H' = f(Â H W), the last one linear.

        The first layer's input is one-hot, so its H W is W itself.
        """
        kernel = self.term_kernel.astype(self.dtype)
        if not self.gcn_width:
            return self.term_scale * kernel
        assert graph is not None
        return self.term_scale * product(graph, self.gcn(nn.relu(product(graph, kernel))))

    def derived(self, graph: SparseMatrix | None) -> dict[str, jax.Array]:
        return {"term_vectors": self.term_vectors(graph).astype(jnp.float32)}

    def __call__(
        self, letters: jax.Array, graph: SparseMatrix | None, training: TrainingMode | None = None
    ) -> jax.Array:
        stored: jax.Array | None = self.get_variable("derived", "term_vectors")
        terms = self.term_vectors(graph) if stored is None else stored.astype(self.dtype)
        proteins = self.protein_vectors(letters, training)
        return jnp.matmul(proteins, terms.T, preferred_element_type=jnp.float32)
