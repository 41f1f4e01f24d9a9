"""Many symmetric positive-definite systems, solved side by side."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

MAX_ITERATIONS = 500

Carry = tuple[jax.Array, jax.Array, jax.Array, jax.Array, jax.Array]


def column_dots(left: jax.Array, right: jax.Array) -> jax.Array:
    return (left * right).sum(axis=0)


def conjugate_gradients(
    apply: Callable[[jax.Array], jax.Array],
    targets: jax.Array,
    diagonal: jax.Array,
    tolerance: float,
) -> jax.Array:
    """Solves `apply(x) = targets` for [unknowns, systems], with `diagonal` as preconditioner.

    Each column is a system with its own step sizes. It stops moving once its residual has shrunk
    by `tolerance`, so its solution does not depend on the columns beside it.
    """
    first = column_dots(targets, targets / diagonal)
    enough = tolerance**2 * first

    def unfinished(carry: Carry) -> jax.Array:
        count, *_, size = carry
        return (size > enough).any() & (count < MAX_ITERATIONS)

    def iterate(carry: Carry) -> Carry:
        count, solution, residual, direction, size = carry
        moving = size > enough
        image = apply(direction)
        step = jnp.where(moving, size / column_dots(direction, image), 0)
        solution, residual = solution + step * direction, residual - step * image
        smaller = column_dots(residual, residual / diagonal)
        direction = residual / diagonal + jnp.where(moving, smaller / size, 0) * direction
        return count + 1, solution, residual, direction, smaller

    start = (jnp.int32(0), jnp.zeros_like(targets), targets, targets / diagonal, first)
    return lax.while_loop(unfinished, iterate, start)[1]
