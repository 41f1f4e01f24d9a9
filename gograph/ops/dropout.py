"""Dropout whose mask is a hash of each row's identity.

A row is dropped the same way wherever it sits in a batch, and on whichever device. Drawing
masks by hashing is also several times cheaper than `jax.random.bernoulli`, and fuses with the
arithmetic around it.
"""

from functools import partial

import jax
import jax.numpy as jnp

from gograph.ops.dense import stored


def _mix(bits: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser: a bijection in which each input bit reaches every output bit."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def row_seeds(key: jax.Array, ids: jax.Array) -> jax.Array:
    """A uint32 seed for each integer in `ids`, distinct for distinct ids."""
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    return _mix(_mix(ids.astype(jnp.uint32) + first) ^ second)


def dropout(values: jax.Array, seeds: jax.Array, rate: float) -> jax.Array:
    """Inverted dropout of [rows, width] values, given their [rows] seeds."""
    if rate == 0:
        return values
    columns = jnp.arange(values.shape[-1], dtype=jnp.uint32) * jnp.uint32(0x9E3779B9)
    keep = _mix(seeds[..., None] + columns) >= jnp.uint32(int(rate * 2**32))
    return jnp.where(keep, values * (1 / (1 - rate)), 0)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def relu_dropout(values: jax.Array, seeds: jax.Array, rate: float) -> jax.Array:
    """`dropout(relu(values))`. The gradient needs no mask: positive outputs are what passed."""
    return stored(dropout(jnp.maximum(values, 0), seeds, rate))


def _backward(rate: float, output: jax.Array, gradient: jax.Array) -> tuple[jax.Array, None]:
    return stored(jnp.where(output > 0, gradient * (1 / (1 - rate)), 0)), None


relu_dropout.defvjp(lambda values, seeds, rate: (relu_dropout(values, seeds, rate),) * 2, _backward)
