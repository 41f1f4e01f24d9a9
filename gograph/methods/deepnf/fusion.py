"""From a species' networks to one code for each protein: PPMI matrices, then the autoencoder."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax

from gograph.core.arrays import Floats, Leaf, Tree
from gograph.core.progress import progress
from gograph.methods.deepnf.model import MultimodalAutoencoder
from gograph.methods.diffusion import Walks
from gograph.ops.dropout import dropout, row_seeds
from gograph.ops.mesh import COMPILER_OPTIONS
from gograph.training.job import Optimizer


class PPMI(NamedTuple):
    """Positive pointwise mutual information of proteins and landmarks, each column up to 1."""

    table: jax.Array  # [rows, landmarks], laid out as in `Walks`
    rows: Leaf  # [networks, proteins] a protein's row; past the end if it has no edge there

    @classmethod
    def of(cls, walks: Walks, proteins: int) -> "PPMI":
        """From inward walks, whose table is used up."""
        rows = np.full((len(walks.sizes), proteins), len(walks.nodes), np.int32)
        rows[walks.networks, walks.nodes] = np.arange(len(walks.nodes))
        return cls(_information(walks.table, walks.networks, len(walks.sizes)), rows)

    def at(self, proteins: jax.Array) -> jax.Array:
        """[networks, proteins, landmarks]"""
        return self.table.at[self.rows[:, proteins]].get(mode="fill", fill_value=0)


@partial(jax.jit, static_argnames="count", donate_argnames="table")
def _information(table: jax.Array, networks: jax.Array, count: int) -> jax.Array:
    """Whole rows of walks have equal sums, so PMI is the log of an entry over its column's mean."""
    means = (
        jax.ops.segment_sum(table, networks, count) / jnp.bincount(networks, length=count)[:, None]
    )
    means = means.clip(min=1e-30)
    highest = jnp.log((jax.ops.segment_max(table, networks, count) / means).clip(min=1.001))
    return jnp.log((table / means[networks]).clip(min=1)) / highest[networks]


def fused(
    model: MultimodalAutoencoder,
    inputs: PPMI,
    learning_rate: float,
    noise: float,
    epochs: int,
    batch_size: int,
    seed: int,
) -> Floats:
    """[proteins, dimension] the middle layer, once the model has learnt to denoise `inputs`."""
    count, rng, key = inputs.rows.shape[1], np.random.default_rng(seed), jax.random.key(seed)
    shape = -(-count // batch_size), min(batch_size, count)  # the last batch wraps around
    optimizer = Optimizer(learning_rate, epochs * shape[0], 0.0, 1e-12, "one-cycle")
    state = _start(model, optimizer, inputs, key)
    with progress("autoencoder", epochs) as advance:
        for epoch in range(epochs):
            batches, epoch_key = (
                np.resize(rng.permutation(count), shape),
                jax.random.fold_in(key, epoch),
            )
            state = jax.block_until_ready(
                _epoch(model, noise, optimizer, state, inputs, batches, epoch_key)
            )
            advance(1)
    return np.asarray(_encode(model, state[0], inputs, np.resize(np.arange(count), shape)))[:count]


@partial(jax.jit, static_argnames="model")
def _start(
    model: MultimodalAutoencoder, optimizer: Optimizer, inputs: PPMI, key: jax.Array
) -> Tree:
    """The output starts at the inputs' mean, or the first steps would go to learning just that."""
    some = inputs.at(jnp.arange(0, inputs.rows.shape[1], inputs.rows.shape[1] // 1024 + 1))
    params = model.init(key, some[:, :1])["params"]
    params["last"]["bias"] = jax.scipy.special.logit(some.mean(axis=1).clip(1e-4, 0.99))
    return params, optimizer.build().init(params)


@partial(
    jax.jit,
    static_argnames=("model", "noise"),
    donate_argnames="state",
    compiler_options=COMPILER_OPTIONS,
)
def _epoch(
    model: MultimodalAutoencoder,
    noise: float,
    optimizer: Optimizer,
    state: Tree,
    inputs: PPMI,
    batches: jax.Array,
    key: jax.Array,
) -> Tree:
    def loss(params: Tree, proteins: jax.Array) -> jax.Array:
        clean = inputs.at(proteins)
        identities = proteins * model.networks + jnp.arange(model.networks)[:, None]
        logits = model.apply({"params": params}, dropout(clean, row_seeds(key, identities), noise))
        return optax.sigmoid_binary_cross_entropy(logits, clean).mean()

    def step(state: Tree, proteins: jax.Array) -> tuple[Tree, None]:
        params, moments = state
        change, moments = optimizer.build().update(
            jax.grad(loss)(params, proteins), moments, params
        )
        return (optax.apply_updates(params, change), moments), None

    return lax.scan(step, state, batches)[0]


@partial(jax.jit, static_argnames="model", compiler_options=COMPILER_OPTIONS)
def _encode(model: MultimodalAutoencoder, params: Tree, inputs: PPMI, batches: jax.Array) -> Leaf:
    def encode(proteins: jax.Array) -> Tree:
        return model.apply({"params": params}, inputs.at(proteins), method="encode")

    return lax.map(encode, batches).reshape(-1, model.dimension)
