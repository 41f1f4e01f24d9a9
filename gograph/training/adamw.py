"""AdamW, arranged so that a step moves few bytes and divides once for each weight.

A table is a weight matrix that a batch reads only through a sparse product, such as the signature
embeddings. Most of its rows get no gradient in a step, yet AdamW would read and write all their
moments just to multiply them by β. `update_with_table` lets that decay pile up as a power of β
instead: it stores each moment divided by βⁿ, where n counts the steps of deferred decay.
Only rows with a gradient are then written, and the weights change as under plain AdamW.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from gograph.core.arrays import Tree
from gograph.ops.sparse import Ragged, fold_product

BETAS = (0.9, 0.999)
DECAY_EVERY = 128  # steps; 0.9 to this power is 1e-6, far from the limits of float32

Moments = tuple[jax.Array, jax.Array]  # the running means of a gradient and of its square


def adamw(
    rate: optax.ScalarOrSchedule, epsilon: float, weight_decay: float
) -> optax.GradientTransformation:
    """`optax.adamw`, with its state, but with both bias corrections folded into scalars.

    Optax divides three times for each weight, which takes longer than fetching the weight on a CPU
    with narrow vectors.
    """

    def update(gradient: Tree, state: Tree, params: Tree = None) -> tuple[Tree, Tree]:
        count = optax.safe_increment(state.count)
        mu = optax.tree.update_moment(gradient, state.mu, BETAS[0], 1)
        nu = optax.tree.update_moment(gradient, state.nu, BETAS[1], 2)
        root = jnp.sqrt(1 - BETAS[1] ** count)
        scale, floor = root / (1 - BETAS[0] ** count), epsilon * root
        change = jax.tree.map(lambda mu, nu: scale * mu / (jnp.sqrt(nu) + floor), mu, nu)
        return change, optax.ScaleByAdamState(count, mu, nu)

    return optax.chain(
        optax.GradientTransformation(optax.scale_by_adam().init, update),
        optax.add_decayed_weights(weight_decay),
        optax.scale_by_learning_rate(rate),
    )


class TableGradient(NamedTuple):
    """A table's gradient as the two factors of its product, which is never formed whole."""

    transposed: Ragged  # [table rows, batch rows] the sparse matrix that read the table
    cotangent: jax.Array  # [batch rows, width] the gradient of what it read


def _decay(moments: Moments, steps: jax.Array) -> Moments:
    return moments[0] * BETAS[0] ** steps, moments[1] * BETAS[1] ** steps


def _moments(state: Tree, table: str) -> Moments:
    return state[0].mu[table], state[0].nu[table]


def _with_moments(state: Tree, table: str, moments: Moments) -> Tree:
    adam, (mu, nu) = state[0], moments
    return adam._replace(mu=adam.mu | {table: mu}, nu=adam.nu | {table: nu}), *state[1:]


def decayed(state: Tree, table: str, steps: jax.Array) -> Tree:
    """The optimiser's state after so many steps of decay of one table's moments."""
    return _with_moments(state, table, _decay(_moments(state, table), steps))


def update_with_table(
    transformation: optax.GradientTransformation,
    gradient: Tree,
    state: Tree,
    params: Tree,
    table: str,
    deferred: jax.Array,
) -> tuple[Tree, Tree, jax.Array]:
    """`transformation.update`, where `gradient[table]` is a `TableGradient`.

    `deferred` counts the steps of decay that the table's moments still lack. Returns the change of
    the weights, the new state and the new count.
    """
    # Catch up now and then. A loop of one turn or none works in place, where `lax.cond` would copy.
    due, owed = state[0].count % DECAY_EVERY == 0, deferred + 1
    moments = lax.fori_loop(0, jnp.int32(due), lambda _, m: _decay(m, owed), _moments(state, table))
    deferred = jnp.where(due, 0, owed)
    first, second = ((1 - beta) / beta**deferred for beta in BETAS)

    def add(moments: Tree, rows: jax.Array, scaled: jax.Array) -> Tree:
        terms = scaled, second / first**2 * scaled**2
        return tuple(
            moment.at[rows].add(term, mode="drop", wrap_negative_indices=False)
            for moment, term in zip(moments, terms, strict=True)
        )

    factors: TableGradient = gradient[table]
    moments = fold_product(add, moments, factors.transposed, factors.cotangent, scale=first)
    # The gradient is in the moments now, so an ordinary update with a zero gradient does the rest,
    # the last step of decay included. XLA never stores the decayed moments, as they are not kept.
    before = _with_moments(state, table, _decay(moments, deferred - 1))
    change, state = transformation.update(gradient | {table: 0.0}, before, params)
    return change, _with_moments(state, table, moments), deferred
