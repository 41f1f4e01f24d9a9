"""Scoring with several trained networks at once, on every local device."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from gograph.core.arrays import Tree
from gograph.ops.mesh import AXIS, COMPILER_OPTIONS, data_mesh


def ensemble_scores(
    logits: Callable[[Any, Tree, Tree], jax.Array],
    model: Any,
    members: Sequence[Tree],
    inputs: Tree,
    scored: Tree,
) -> jax.Array:
    """[proteins, terms] the members' mean sigmoid, with the proteins split over the devices.

    Args:
        logits: A module-level function of `model`, one member and some rows of `inputs`. A new
            function object, such as a lambda, would be compiled again on every call.
        model: Anything hashable, such as a Flax module.
        members: Each member's variables, and whatever else it needs whole on every device.
            If they were put on a mesh, that mesh does the scoring.
        inputs: Arrays whose first axis is the proteins.
        scored: [proteins] bool; the others get zeros.
    """
    sharding = getattr(jax.tree.leaves(members)[0], "sharding", None)
    mesh = sharding.mesh if isinstance(sharding, NamedSharding) else data_mesh()
    return _scores(logits, model, mesh, list(members), inputs, scored)


@partial(jax.jit, static_argnums=(0, 1, 2), compiler_options=COMPILER_OPTIONS)
def _scores(
    logits: Callable[..., jax.Array],
    model: Any,
    mesh: Mesh,
    members: list[Tree],
    inputs: Tree,
    scored: jax.Array,
) -> jax.Array:
    def on_shard(members: list[Tree], rows: Tree) -> jax.Array:
        inputs, scored = rows
        total = sum(jax.nn.sigmoid(logits(model, member, inputs)) for member in members)
        return jnp.where(scored[:, None], total / len(members), 0)

    def padded(array: jax.Array) -> jax.Array:
        spare = -len(array) % mesh.size
        return jnp.pad(array, [(0, spare)] + [(0, 0)] * (array.ndim - 1), "edge")

    specs = (P(), P(AXIS))
    sharded = jax.shard_map(on_shard, mesh=mesh, in_specs=specs, out_specs=P(AXIS), check_vma=False)
    # An accelerator multiplies at lower precision by default; scores would differ from a CPU's.
    with jax.default_matmul_precision("highest"):
        return sharded(members, jax.tree.map(padded, (inputs, scored)))[: len(scored)]
