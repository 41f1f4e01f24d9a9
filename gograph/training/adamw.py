"""AdamW, arranged so that a step moves few bytes and divides once for each weight.

Each weight's two moments are the real and the imaginary part of one complex number. On a CPU, XLA
writes one array in a pass, so this reads the gradient once, and lets it be formed in that pass.

A table is a weight matrix that a batch reads only through a sparse product, such as the signature
embeddings. Most of its rows get no gradient in a step, yet AdamW would read and write all their
moments just to multiply them by β. `update_with_table` lets that decay pile up as a power of β
instead: it stores each moment divided by βⁿ, where n counts the steps of deferred decay.
Only rows with a gradient are then written, and the weights change as under plain AdamW.
"""

from operator import attrgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from gograph.core.arrays import Tree
from gograph.ops.sparse import Ragged, tails

BETAS = (0.9, 0.999)
DECAY_EVERY = 128  # steps; 0.9 to this power is 1e-6, far from the limits of float32


class Moments(NamedTuple):
    updates: jax.Array  # int32, how many have been made
    pairs: Tree  # complex64: the running mean of a gradient, and that of its square


def in_optax_layout(state: Tree) -> Tree:
    """The optimiser's state as `optax.adamw` has it, which is how checkpoints store it."""
    (count, pairs), *rest = state
    mu, nu = (jax.tree.map(attrgetter(part), pairs) for part in ("real", "imag"))
    return optax.ScaleByAdamState(count, mu, nu), *rest


def from_optax_layout(state: Tree) -> Tree:
    (count, mu, nu), *rest = state
    return Moments(count, jax.tree.map(lambda mu, nu: mu + 1j * nu, mu, nu)), *rest


def _decay(pair: jax.Array, steps: jax.Array | int) -> jax.Array:
    return lax.complex(pair.real * BETAS[0] ** steps, pair.imag * BETAS[1] ** steps)


def _terms(gradient: jax.Array) -> jax.Array:
    """What a gradient adds to the decayed moments."""
    return lax.complex((1 - BETAS[0]) * gradient, (1 - BETAS[1]) * gradient**2)


def adamw(
    rate: optax.ScalarOrSchedule, epsilon: float, weight_decay: float
) -> optax.GradientTransformation:
    """`optax.adamw`, but with both bias corrections folded into scalars.

    Optax divides three times for each weight, which takes longer than fetching the weight on a CPU
    with narrow vectors.
    """

    def init(params: Tree) -> Tree:
        return Moments(jnp.int32(0), optax.tree.zeros_like(params, jnp.complex64))

    def update(gradient: Tree, state: Tree, params: Tree = None) -> tuple[Tree, Tree]:
        def advanced(pair: jax.Array, gradient: jax.Array | None) -> jax.Array:
            if gradient is None:  # see `update_with_table`
                return pair
            pair, terms = _decay(pair, 1), _terms(gradient)
            # The barrier makes the weights' pass read the moments, and not the gradient again.
            return lax.optimization_barrier(
                lax.complex(pair.real + terms.real, pair.imag + terms.imag)
            )

        count = optax.safe_increment(state.updates)
        pairs = jax.tree.map(advanced, state.pairs, gradient)
        root = jnp.sqrt(1 - BETAS[1] ** count)
        scale, floor = root / (1 - BETAS[0] ** count), epsilon * root
        change = jax.tree.map(lambda pair: scale * pair.real / (jnp.sqrt(pair.imag) + floor), pairs)
        return change, Moments(count, pairs)

    return optax.chain(
        optax.GradientTransformation(init, update),
        optax.add_decayed_weights(weight_decay),
        optax.scale_by_learning_rate(rate),
    )


class TableGradient(NamedTuple):
    """A table's gradient as the two factors of its product, which is never formed whole."""

    transposed: Ragged  # [table rows, batch rows] the sparse matrix that read the table
    cotangent: jax.Array  # [batch rows, width] the gradient of what it read


def _with_pair(state: Tree, table: str, pair: jax.Array) -> Tree:
    return state[0]._replace(pairs=state[0].pairs | {table: pair}), *state[1:]


def decayed(state: Tree, table: str, steps: jax.Array) -> Tree:
    """The optimiser's state after so many steps of decay of one table's moments."""
    return _with_pair(state, table, _decay(state[0].pairs[table], steps))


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
    due, owed = state[0].updates % DECAY_EVERY == 0, deferred + 1
    pair = lax.fori_loop(0, jnp.int32(due), lambda _, p: _decay(p, owed), state[0].pairs[table])
    deferred = jnp.where(due, 0, owed)
    transposed, cotangent = gradient[table]
    sums, places = tails(transposed, cotangent, transposed.tiling)
    rows = jnp.full(len(sums), len(pair)).at[places].set(jnp.arange(len(pair)))
    terms = _decay(_terms(sums[:-1]), -jnp.float32(deferred))
    pair = pair.at[rows[:-1]].add(terms, mode="drop", wrap_negative_indices=False)
    # The gradient is in the moments now, so an ordinary update does the rest. XLA never stores the
    # decayed moments, as they are not kept.
    settled = _with_pair(state, table, _decay(pair, deferred))
    change, state = transformation.update(gradient | {table: None}, settled, params)
    return change, _with_pair(state, table, pair), deferred
