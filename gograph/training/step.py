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
from gograph.training.adamw import TableGradient, decayed, update_with_table
from gograph.training.job import Optimizer
from gograph.training.objective import Objective, TableLookup, Variables

SAMPLED_TOGETHER = 16  # steps, on an accelerator


class TrainState(NamedTuple):
    step: jax.Array  # int32, updates made so far; all randomness in a step derives from it
    variables: Variables
    optimizer: optax.OptState
    deferred: jax.Array  # int32, steps of decay outstanding on a table's moments; see `adamw`

    @classmethod
    def of(cls, variables: Variables, optimizer: Optimizer) -> "TrainState":
        moments = optimizer.build().init(variables["params"])
        return cls(jnp.zeros((), jnp.int32), variables, moments, jnp.zeros((), jnp.int32))


Progress = tuple[TrainState, jax.Array]  # with the sum of the losses so far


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
        size, firsts = len(examples) * self.terms, jnp.arange(len(examples))[:, None] * self.terms
        cells = jnp.where(real, firsts + self.columns.at[slots].get(mode="clip"), size)
        # Only the bytes are ever stored; their conversion is fused with the loss.
        marks = jnp.zeros(size, jnp.uint8).at[cells].set(1, mode="drop")
        return marks.reshape(-1, self.terms).astype(jnp.float32)


def gradients(
    objective: Objective,
    variables: Variables,
    data: Tree,
    batch: Tree,
    targets: DeviceLabels,
    examples: jax.Array,
    key: jax.Array,
    lookup: TableLookup | None = None,
) -> tuple[jax.Array, Tree, Variables]:
    """The whole batch's mean loss, its gradient, and new batch statistics. Runs on each shard.

    Shards can hold different numbers of real examples, so each contributes its share of the
    global mean and the shares are summed; a mean of the shards' means would be wrong.

    The gradient of a `lookup`'s table comes as a `TableGradient`, which needs a single device.
    """
    real = examples >= 0
    count = lax.psum(real.sum(), AXIS)

    def share(varied: Variables) -> tuple[jax.Array, Variables]:
        logits, statistics = objective.logits(variables | varied, data, batch, key)
        losses = objective.losses(logits, targets.dense(examples))
        return jnp.where(real, losses, 0).sum() / count, statistics

    varied = {"params": variables["params"]}
    if lookup:
        shape = len(lookup.matrix.rows.starts), varied["params"][lookup.name].shape[1]
        varied["probes"] = {lookup.name: jnp.zeros(shape)}
    (loss, statistics), found = jax.value_and_grad(share, has_aux=True)(varied)
    gradient = found["params"]
    if lookup and (transposed := lookup.matrix.transposed):
        gradient[lookup.name] = TableGradient(transposed, found["probes"][lookup.name])
    if lax.axis_size(AXIS) > 1:  # XLA would copy the whole gradient even for one device
        loss, gradient = lax.psum((loss, gradient), AXIS)
    return loss, gradient, statistics


@partial(jax.jit, static_argnums=0, inline=True)  # the step uses it twice, and traces it once
def _draw(
    objective: Objective, data: Tree, batches: jax.Array, key: jax.Array, step: jax.Array
) -> tuple[Tree, jax.Array]:
    """One shard's batch for a step, and whether every shard's fitted."""
    sample_key = jax.random.split(jax.random.fold_in(key, step))[0]
    batch, fits = objective.sample(data, batches[step % len(batches)], sample_key)
    return batch, lax.psum(jnp.int32(~fits), AXIS) == 0


class Presampled(NamedTuple):
    """The batches of consecutive steps, sampled once for several models."""

    first: Leaf  # the first step
    drawn: Tree  # batches and whether they fitted, each array with [devices, steps] in front


@partial(jax.jit, static_argnames=("objective", "mesh", "count"), compiler_options=COMPILER_OPTIONS)
def presample(
    objective: Objective,
    mesh: Mesh,
    count: int,
    data: Tree,
    batches: jax.Array,
    first: Leaf,
    key: jax.Array,
) -> Presampled:
    """What `train_steps` would sample in `count` steps from step `first` on."""

    def on_shard(batches: jax.Array, shared: Tree) -> Tree:
        data, first, key = shared
        # Sampling is many small kernels, so an accelerator samples several steps with each launch.
        together = None if _is_cpu(mesh) else SAMPLED_TOGETHER
        draw = partial(_draw, objective, data, batches, key)
        drawn = lax.map(draw, first + jnp.arange(count), batch_size=together)
        return jax.tree.map(lambda array: array[None], drawn)

    specs = (P(None, AXIS), P())
    sharded = jax.shard_map(on_shard, mesh=mesh, in_specs=specs, out_specs=P(AXIS), check_vma=False)
    return Presampled(first, sharded(batches, (data, first, key)))


def _is_cpu(mesh: Mesh) -> bool:
    return bool(mesh.devices[0].platform == "cpu")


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
    source: jax.Array | Presampled | None = None,
) -> Progress:
    """Train until `state.step` reaches `stop`, or until the next batch does not fit.

    Args:
        batches: One epoch, [steps, batch] examples with the batch axis split over the mesh. Step
            `s` takes row `s % steps`.
        stop: It is traced, so any stretch of an epoch runs the same program.
        key: For the model's own randomness, such as dropout.
        source: Batches that are already sampled, or the key to sample with if it is not `key`.

    Returns:
        The new state, and `total` plus the steps' losses.
    """
    presampled = source if isinstance(source, Presampled) else None
    sample_key = key if source is None or presampled else source

    def by_rows(lookup: TableLookup | None) -> bool:
        """Whether to update only the rows of a table that a batch reads.

        Accelerators have the bandwidth to update all of it, and several devices must sum it.
        """
        return lookup is not None and lookup.reads_few_rows and mesh.size == 1 and _is_cpu(mesh)

    def on_shard(batches: jax.Array, presampled: Presampled | None, shared: Tree) -> Tree:
        optimizer, state, data, targets, stop, key, sample_key, total = shared
        transformation = optimizer.build()

        def draw(step: jax.Array) -> tuple[Tree, jax.Array]:
            if presampled:
                batch, fits = jax.tree.map(
                    lambda a: a[0, step - presampled.first], presampled.drawn
                )
                return batch, fits
            return _draw(objective, data, batches, sample_key, step)

        def update(progress: Progress, batch: Tree) -> Progress:
            (step, variables, moments, deferred), total = progress
            examples, params = batches[step % len(batches)], variables["params"]
            model_key = jax.random.split(jax.random.fold_in(key, step))[1]
            lookup = objective.lookup(batch)
            lookup = lookup if by_rows(lookup) else None
            loss, gradient, statistics = gradients(
                objective, variables, data, batch, targets, examples, model_key, lookup
            )
            if lookup:
                change, moments, deferred = update_with_table(
                    transformation, gradient, moments, params, lookup.name, deferred
                )
            else:
                change, moments = transformation.update(gradient, moments, params)
            variables = {**statistics, "params": optax.apply_updates(params, change)}
            return TrainState(step + 1, variables, moments, deferred), total + loss

        def go_on(carry: Tree) -> jax.Array:
            (state, _), fitted = carry
            return fitted & (state.step < stop)

        def advance(carry: Tree) -> Tree:
            progress = carry[0]
            batch, fits = draw(progress[0].step)
            # A loop of one turn or none updates in place, where `lax.cond` would copy the weights.
            return lax.fori_loop(0, jnp.int32(fits), lambda _, c: update(c, batch), progress), fits

        lookup = objective.lookup(jax.eval_shape(draw, state.step)[0])
        if lookup and not by_rows(lookup):
            # Earlier steps may have gone by rows: on another device, or with smaller batches.
            moments = decayed(state.optimizer, lookup.name, state.deferred)
            state = state._replace(optimizer=moments, deferred=jnp.int32(0))
        return lax.while_loop(go_on, advance, ((state, total), True))[0]

    specs = (P(None, AXIS), presampled and Presampled(P(), P(AXIS)), P())
    sharded = jax.shard_map(on_shard, mesh=mesh, in_specs=specs, out_specs=P(), check_vma=False)
    shared = (optimizer, state, data, targets, stop, key, sample_key, jnp.float32(total))
    return sharded(batches, presampled, shared)
