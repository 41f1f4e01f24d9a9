"""The losses that the solver can minimise, as derivatives by a [rows, terms] linear output.

A row stands for `positives` proteins that have the term and `negatives` that lack it.
"""

from dataclasses import dataclass
from typing import TypeAlias

import jax
import jax.numpy as jnp


@dataclass(frozen=True)
class LogLoss:
    name = "logistic regression"

    def slope(self, outputs: jax.Array, positives: jax.Array, negatives: jax.Array) -> jax.Array:
        return (positives + negatives) * jax.nn.sigmoid(outputs) - positives

    def curvature(
        self, outputs: jax.Array, positives: jax.Array, negatives: jax.Array
    ) -> jax.Array:
        chance = jax.nn.sigmoid(outputs)
        return (positives + negatives) * chance * (1 - chance) + 1e-12

    def best_constant(self, positives: jax.Array, negatives: jax.Array) -> jax.Array:
        return jnp.log(positives.clip(min=1e-3) / negatives.clip(min=1e-3))


@dataclass(frozen=True)
class SquaredHinge:
    """max(0, 1 − y · output)² with y = ±1, as scikit-learn's `LinearSVC` has it."""

    name = "SVMs"

    def slope(self, outputs: jax.Array, positives: jax.Array, negatives: jax.Array) -> jax.Array:
        return 2 * (negatives * jax.nn.relu(1 + outputs) - positives * jax.nn.relu(1 - outputs))

    def curvature(
        self, outputs: jax.Array, positives: jax.Array, negatives: jax.Array
    ) -> jax.Array:
        return 2 * (negatives * (outputs > -1) + positives * (outputs < 1)) + 1e-6

    def best_constant(self, positives: jax.Array, negatives: jax.Array) -> jax.Array:
        return (positives - negatives) / (positives + negatives)


Loss: TypeAlias = LogLoss | SquaredHinge
