"""The one training step, run many at a time in one compiled program."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import lax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P
from scipy import sparse

from gograph.core.arrays import Leaf, Tree
from gograph.ops.mesh import AXIS, COMPILER_OPTIONS
from gograph.training.job import Optimizer
from gograph.training.objective import Objective, Variables


class TrainState(NamedTuple):
    step: jax.Array  # int32, updates made so far; all randomness in a step derives from it
    variables: Variables
    optimizer: optax.OptState

    @classmethod
    def of(cls, variables: Variables, optimizer: Optimizer) -> "TrainState":
        return cls(jnp.zeros((), jnp.int32), variables, optimizer.build().init(variables["params"]))


@struct.dataclass
class DeviceLabels:
    """Training labels, sparse on the device; only a batch of them is ever dense."""

    offsets: Leaf  # [examples + 1]
    columns: Leaf  # [labels]
    terms: int = struct.field(pytree_node=False)
    longest: int = struct.field(pytree_node=False)

    @classmethod
    def of(cls, labels: sparse.csr_array) -> "DeviceLabels":
        """From [examples, terms] labels."""
        offsets, columns = labels.indptr.astype(np.int32), labels.indices.astype(np.int32)
        return cls(offsets, columns, labels.shape[1], int(np.diff(offsets).max()))

    def dense(self, examples: jax.Array) -> jax.Array:
        """[batch, terms] float32; all zeros for a padding example."""
        slots = self.offsets[examples][:, None] + jnp.arange(self.longest)
        real = (slots < self.offsets[examples + 1][:, None]) & (examples >= 0)[:, None]
        columns = jnp.where(real, self.columns.at[slots].get(mode="clip"), self.terms)
        blank = jnp.zeros((len(examples), self.terms), jnp.float32)
        return blank.at[jnp.arange(len(examples))[:, None], columns].set(1, mode="drop")


def gradients(
    objective: Objective,
    variables: Variables,
    data: Tree,
    batch: Tree,
    targets: DeviceLabels,
    examples: jax.Array,
    key: jax.Array,
) -> tuple[jax.Array, Tree, Variables]:
    """The whole batch's mean loss, its gradient, and new batch statistics. Runs on each shard.

    Shards can hold different numbers of real examples, so each contributes its share of the
    global mean and the shares are summed; a mean of the shards' means would be wrong.
    """
    real = examples >= 0
    count = lax.psum(real.sum(), AXIS)

    def share(params: Tree) -> tuple[jax.Array, Variables]:
        logits, statistics = objective.logits(variables | {"params": params}, data, batch, key)
        losses = objective.losses(logits, targets.dense(examples))
        return jnp.where(real, losses, 0).sum() / count, statistics

    (loss, statistics), gradient = jax.value_and_grad(share, has_aux=True)(variables["params"])
    if lax.axis_size(AXIS) > 1:  # XLA would copy the whole gradient even for one device
        loss, gradient = lax.psum((loss, gradient), AXIS)
    return loss, gradient, statistics


@partial(
    jax.jit,
    static_argnames=("objective", "mesh"),
    donate_argnames="state",
    compiler_options=COMPILER_OPTIONS,
)
def train_steps(
    objective: Objective,
    optimizer: Optimizer,
    mesh: Mesh,
    state: TrainState,
    data: Tree,
    targets: DeviceLabels,
    batches: jax.Array,
    stop: jax.Array,
    key: jax.Array,
    total: jax.Array | float = 0.0,
) -> tuple[TrainState, jax.Array]:
    """Train until `state.step` reaches `stop`, or until the next batch does not fit.

    `batches` is one epoch, [steps, batch] examples with the batch axis split over the mesh; step
    `s` takes row `s % steps`. `stop` is traced, so any stretch of an epoch runs the same
    program. Returns the new state and `total` plus the steps' losses.
    """

    def on_shard(batches: jax.Array, shared: Tree) -> tuple[TrainState, jax.Array]:
        optimizer, state, data, targets, stop, key, total = shared
        transformation = optimizer.build()

        def draw(step: jax.Array) -> Tree:
            examples = batches[step % len(batches)]
            sample_key, model_key = jax.random.split(jax.random.fold_in(key, step))
            batch, fits = objective.sample(data, examples, sample_key)
            return batch, examples, model_key, lax.psum(jnp.int32(~fits), AXIS) == 0

        def go_on(carry: Tree) -> jax.Array:
            state, _, (*_, fits) = carry
            return fits & (state.step < stop)

        def update(carry: Tree) -> Tree:
            (step, variables, moments), total, (batch, examples, model_key, _) = carry
            loss, gradient, statistics = gradients(
                objective, variables, data, batch, targets, examples, model_key
            )
            change, moments = transformation.update(gradient, moments, variables["params"])
            variables = {**statistics, "params": optax.apply_updates(variables["params"], change)}
            return TrainState(step + 1, variables, moments), total + loss, draw(step + 1)

        return lax.while_loop(go_on, update, (state, total, draw(state.step)))[:2]

    specs = (P(None, AXIS), P())
    sharded = jax.shard_map(on_shard, mesh=mesh, in_specs=specs, out_specs=P(), check_vma=False)
    return sharded(batches, (optimizer, state, data, targets, stop, key, jnp.float32(total)))
