"""DeepGO's network."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from scipy.fft import next_fast_len

from gograph.core.arrays import Leaf
from gograph.core.evidence import AMINO_ACIDS
from gograph.ops.dropout import dropout
from gograph.ops.sparse import take

LETTERS = len(AMINO_ACIDS)


class TermPairs(NamedTuple):
    """Every term with each of its ancestors, and with itself."""

    descendants: Leaf  # [pairs] columns of the logits
    ancestors: Leaf  # [pairs]


def trigrams(letters: jax.Array) -> jax.Array:
    """[batch, length - 2] from 1 to 8,000; 0 for one with an unknown residue, or past the end."""
    first, second, third = (letters[:, at : at - 2 or None].astype(jnp.int32) for at in range(3))
    whole = (first < LETTERS) & (second < LETTERS) & (third < LETTERS)
    return jnp.where(whole, 1 + (first * LETTERS + second) * LETTERS + third, 0)


def convolve(values: jax.Array, kernel: jax.Array) -> jax.Array:
    """[batch, filters, windows] from [batch, length, channels] and [width, channels, filters].

    The filters are so wide that a product of Fourier transforms takes a fraction of the work.
    """
    length = values.shape[1]
    size = next_fast_len(length, real=True)
    spectra = jnp.fft.rfft(values.swapaxes(1, 2), size), jnp.fft.rfft(kernel.T, size).conj()
    return jnp.fft.irfft(jnp.einsum("bcf,ocf->bof", *spectra), size)[
        ..., : length - len(kernel) + 1
    ]


class DeepGOModel(nn.Module):
    terms: int
    dimension: int
    filters: int
    width: int
    stride: int
    hidden: int
    dropout: float
    dtype: DTypeLike  # of the dense layers

    @nn.compact
    def __call__(
        self,
        letters: jax.Array,
        vectors: jax.Array,
        pairs: TermPairs,
        seeds: jax.Array | None = None,
    ) -> jax.Array:
        """[batch, terms] logits, from [batch, length] letters and [batch, any] network vectors."""
        xavier = nn.initializers.xavier_uniform()
        shape = (LETTERS**3 + 1, self.dimension)
        table = self.param("embedding", nn.initializers.normal(0.03), shape)
        kernel = self.param("kernel", xavier, (self.width, self.dimension, self.filters))
        bias = self.param("bias", nn.initializers.zeros, (self.filters, 1))

        embedded = take(table, trigrams(letters))
        if seeds is not None:  # a trigram is dropped whole
            embedded *= dropout(jnp.ones(embedded.shape[:2]), seeds, self.dropout)[..., None]
        responses = convolve(embedded, kernel)
        # A pooling window is two strides long, so it is the higher of two neighbouring strides.
        strides = responses.shape[2] // self.stride
        responses = responses[..., : strides * self.stride].reshape(
            -1, self.filters, strides, self.stride
        )
        highest = responses.max(axis=-1)
        pooled = nn.relu(jnp.maximum(highest[..., :-1], highest[..., 1:]) + bias)

        joined = jnp.concatenate([pooled.reshape(len(letters), -1), vectors], axis=1)
        hidden = nn.Dense(self.hidden, kernel_init=xavier, dtype=self.dtype, name="dense")(joined)
        output = nn.Dense(self.terms, kernel_init=xavier, dtype=self.dtype, name="output")
        own = output(nn.relu(hidden)).astype(jnp.float32)
        # The sigmoid keeps order, so the maximum over a term's descendants can come before it.
        return jax.ops.segment_max(take(own.T, pairs.descendants), pairs.ancestors, self.terms).T
