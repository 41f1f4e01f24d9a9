from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy import sparse

from gograph.ops.sparse import Ragged
from gograph.ops.tiling import Tiling
from gograph.training.adamw import (
    DECAY_EVERY,
    TableGradient,
    adamw,
    decayed,
    from_optax_layout,
    in_optax_layout,
    update_with_table,
)

ROWS, BATCH, ENTRIES = 40, 6, 12


def test_deferred_decay_gives_the_weights_and_moments_of_optax():
    """Some rows get a gradient at most steps, some rarely, and some never."""
    rng, settings = np.random.default_rng(0), (0.01, 1e-8, 0.1)
    ours, theirs = adamw(*settings), optax.adamw(0.01, eps=1e-8, weight_decay=0.1)
    params = {"table": np.float32(rng.normal(size=(ROWS, 3))), "bias": np.ones(3, np.float32)}

    @jax.jit
    def our_step(params, state, deferred, gradient):
        change, *rest = update_with_table(ours, gradient, state, params, "table", deferred)
        return optax.apply_updates(params, change), *rest

    @jax.jit
    def their_step(params, state, gradient):
        change, state = theirs.update(gradient, state, params)
        return optax.apply_updates(params, change), state

    found, expected = (params, ours.init(params), jnp.int32(0)), (params, theirs.init(params))
    chances = np.repeat(0.7 ** np.arange(ROWS), BATCH)
    for _ in range(2 * DECAY_EVERY + 30):
        cells = rng.choice(ROWS * BATCH, ENTRIES, replace=False, p=chances / chances.sum())
        read = sparse.csr_array((np.ones(ENTRIES, bool), divmod(cells, BATCH)), (ROWS, BATCH))
        cotangent = np.float32(rng.normal(size=(BATCH, 3)) * 10.0 ** rng.integers(-9, 0))
        factors = TableGradient(replace(Ragged.of(read), tiling=Tiling(0, 4, 12, 12)), cotangent)
        found = our_step(*found, {"table": factors, "bias": cotangent[0]})
        expected = their_step(*expected, {"table": read @ cotangent, "bias": cotangent[0]})
    assert found[2] == 29
    settled = decayed(found[1], "table", found[2])
    found = found[0], in_optax_layout(settled)
    jax.tree.map(np.testing.assert_array_equal, from_optax_layout(found[1]), settled)
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-5 * np.abs(other).max())
