"""The two networks of `best`: one from evidence to terms, and one that combines scores."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from gograph.core.arrays import Leaf
from gograph.ops.dense import Dense
from gograph.ops.dropout import dropout, row_seeds


class EvidenceMLP(nn.Module):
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
        self.input = Dense(self.width, kernel_init=small, dtype=self.dtype)
        self.hidden = [Dense(self.width, dtype=self.dtype) for _ in range(self.layers)]
        faint = nn.initializers.variance_scaling(0.03, "fan_in", "normal")
        self.output = Dense(self.terms, kernel_init=faint, dtype=self.dtype)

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


FLOOR = 1e-3  # scores below this are alike on a log scale


class CandidateFeatures(NamedTuple):
    """Some proteins' candidate terms, likeliest first, and what is known about each pair."""

    component_scores: Leaf  # [proteins, candidates, predictors] in [0, 1]
    priors: Leaf  # [proteins, candidates, priors] in [0, 1], how common the term is
    blend: Leaf  # [proteins, candidates] in [0, 1], a plain mean of the component_scores
    context: Leaf  # [proteins, features], how much evidence of each kind there is


class Fusion(nn.Module):
    """[proteins, candidates] logits: the blend's, corrected by a perceptron that all pairs share.

    It has no weights for particular terms, so a few thousand proteins are enough to teach it,
    and it starts as the plain blend, so a few dozen do no harm.
    """

    width: int = 32

    @nn.compact
    def __call__(self, features: CandidateFeatures) -> jax.Array:
        component_scores, priors, blend, context = features
        best, total = component_scores.max(axis=1), component_scores.sum(axis=1)
        logs = jnp.log(jnp.concatenate([component_scores, priors], axis=-1) + FLOOR) / 2 + 1
        pairs = jnp.concatenate(
            [2 * component_scores, component_scores / (best[:, None] + FLOOR), logs], axis=-1
        )
        context = jnp.concatenate([context, best, jnp.log1p(total) / 2], axis=-1)
        ranks = jnp.log1p(jnp.arange(blend.shape[1]))[:, None] / 2 - 1

        zeros = nn.initializers.zeros  # so that a clade with no example has no effect
        hidden = nn.Dense(self.width, name="pair")(pairs)
        hidden += nn.Dense(self.width, False, kernel_init=zeros, name="protein")(context)[:, None]
        hidden += nn.Dense(self.width, use_bias=False, name="rank")(ranks)
        hidden = nn.relu(nn.Dense(self.width, name="hidden")(nn.relu(hidden)))
        correction = nn.Dense(1, kernel_init=zeros, name="output")(hidden)
        return jnp.log((blend + FLOOR) / (1 - blend + FLOOR)) + correction[..., 0]
