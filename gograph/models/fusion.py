"""The network that weighs several predictors' opinions of a pair of a protein and a term."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from gograph.core.arrays import Leaf

FLOOR = 1e-3  # scores below this are alike on a log scale


class Slate(NamedTuple):
    """Some proteins' candidate terms, likeliest first, and what is known about each pair."""

    opinions: Leaf  # [proteins, candidates, predictors] in [0, 1]
    priors: Leaf  # [proteins, candidates, priors] in [0, 1], how common the term is
    blend: Leaf  # [proteins, candidates] in [0, 1], a plain mean of the opinions
    context: Leaf  # [proteins, features], how much evidence of each kind there is


class Fusion(nn.Module):
    """[proteins, candidates] logits: the blend's, corrected by a perceptron that all pairs share.

    It has no weights for particular terms, so a few thousand proteins are enough to teach it,
    and it starts as the plain blend, so a few dozen do no harm.
    """

    width: int = 32

    @nn.compact
    def __call__(self, slate: Slate) -> jax.Array:
        opinions, priors, blend, context = slate
        best, total = opinions.max(axis=1), opinions.sum(axis=1)
        logs = jnp.log(jnp.concatenate([opinions, priors], axis=-1) + FLOOR) / 2 + 1
        pairs = jnp.concatenate([2 * opinions, opinions / (best[:, None] + FLOOR), logs], axis=-1)
        context = jnp.concatenate([context, best, jnp.log1p(total) / 2], axis=-1)
        ranks = jnp.log1p(jnp.arange(blend.shape[1]))[:, None] / 2 - 1

        hidden = nn.Dense(self.width, name="pair")(pairs)
        hidden += nn.Dense(self.width, use_bias=False, name="protein")(context)[:, None]
        hidden += nn.Dense(self.width, use_bias=False, name="rank")(ranks)
        hidden = nn.relu(nn.Dense(self.width, name="hidden")(nn.relu(hidden)))
        correction = nn.Dense(1, kernel_init=nn.initializers.zeros, name="output")(hidden)
        return jnp.log((blend + FLOOR) / (1 - blend + FLOOR)) + correction[..., 0]
