"""Dense layers and their activations, in the forms that XLA compiles well for a CPU."""

from functools import partial
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax import lax


def stored(values: jax.Array) -> jax.Array:
    """The same values, which XLA will compute once and keep in memory.

    On a CPU it repeats cheap arithmetic for each reader, even across an optimization barrier, and
    then has to store every gather that feeds it. It fuses nothing across a scatter, even one that
    writes nothing.
    """

    def scattered(values: jax.Array) -> jax.Array:
        return values.at[np.full(2, len(values))].set(0, mode="drop")

    return lax.platform_dependent(values, cpu=scattered, default=lambda values: values)


@jax.custom_vjp
def _times(inputs: jax.Array, kernel: jax.Array) -> jax.Array:
    return inputs @ kernel


def _backward(kept: tuple[jax.Array, jax.Array], gradient: jax.Array) -> tuple[jax.Array, ...]:
    """The inputs are transposed first, or XLA would use its slower library for that product."""
    inputs, kernel = kept
    return gradient @ kernel.T, stored(inputs.T) @ gradient


_times.defvjp(lambda *factors: (_times(*factors), factors), _backward)


def _dot_general(inputs: jax.Array, kernel: jax.Array, *unused: Any, **named: Any) -> jax.Array:
    return _times(inputs, kernel)


# `nn.Dense` for [rows, features] inputs, with the same parameters.
Dense = partial(nn.Dense, dot_general=_dot_general)
