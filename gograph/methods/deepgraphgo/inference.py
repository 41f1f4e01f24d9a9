"""DeepGraphGO inference, a layer at a time, so that no protein's vector is computed twice."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P
from scipy import sparse

from gograph.core.arrays import Ints, Leaf, Tree
from gograph.methods.deepgraphgo.batches import Graph
from gograph.methods.deepgraphgo.model import DeepGraphGOModel
from gograph.ops.mesh import AXIS, COMPILER_OPTIONS, data_mesh, replicated
from gograph.ops.sparse import Ragged, SparseMatrix, take
from gograph.training.objective import Variables
from gograph.training.scoring import ensemble_scores

BLOCK = 1024  # rows at a time: a layer's intermediates stay in cache


class ReceptiveField(NamedTuple):
    """The part of the graph that some proteins' scores depend on.

    Nodes are numbered by their distance from those proteins. The nodes that a layer updates are
    therefore the first rows of its input, and each layer's output is shorter than the last.
    """

    signatures: Ragged  # [nodes, signatures]
    vectors: Leaf | None  # [nodes, features]
    edges: tuple[Ragged, ...]  # one a layer

    @classmethod
    def of(cls, graph: Graph, rows: Ints, layers: int) -> "ReceptiveField":
        """The field of distinct `rows`, which become its first nodes."""
        by_hop = graph.hops_from(rows, layers)
        nodes = np.concatenate(by_hop)
        numbers = np.zeros(graph.edges.shape[0], np.int32)
        numbers[nodes] = np.arange(len(nodes))
        counts = np.cumsum([len(reached) for reached in by_hop[:-1]])[::-1]
        edges = [_drawn(graph.edges, nodes[:count]) for count in counts]
        return cls(
            _drawn(graph.signatures, nodes),
            None if graph.vectors is None else _padded(graph.vectors[nodes]),
            tuple(replace(each, columns=numbers[each.columns]) for each in edges),
        )


def _padded(array: np.ndarray) -> np.ndarray:
    """Zero rows up to one of few sizes, so that similar requests share a compiled program."""
    step = max(BLOCK, 1 << max(len(array).bit_length() - 4, 0))
    spare = -len(array) % step if len(array) else step
    return np.pad(array, [(0, spare)] + [(0, 0)] * (array.ndim - 1))


def _drawn(matrix: sparse.csr_array, rows: Ints) -> Ragged:
    drawn = replace(Ragged.of(matrix[rows]), typical=round(matrix.nnz / matrix.shape[0]))
    padded: Ragged = jax.tree.map(_padded, drawn)
    return padded


def _by_blocks(layer: Callable[[SparseMatrix, jax.Array], jax.Array], matrix: Ragged) -> jax.Array:
    """`layer(block of the matrix, its row numbers)` for all rows, each device taking a share."""

    def block(first: jax.Array) -> jax.Array:
        rows = first + jnp.arange(BLOCK)
        starts, lengths = take(matrix.starts, rows), take(matrix.lengths, rows)
        return layer(SparseMatrix(replace(matrix, starts=starts, lengths=lengths)), rows)

    devices = lax.axis_size(AXIS)
    share = -(-len(matrix.starts) // (BLOCK * devices))
    blocks = lax.map(block, (lax.axis_index(AXIS) * share + jnp.arange(share)) * BLOCK)
    rows = blocks.reshape(share * BLOCK, -1)
    return lax.all_gather(rows, AXIS, tiled=True) if devices > 1 else rows  # it would copy


@partial(jax.jit, static_argnames=("model", "mesh"), compiler_options=COMPILER_OPTIONS)
def _hidden(
    model: DeepGraphGOModel, mesh: Mesh, variables: Variables, field: ReceptiveField
) -> jax.Array:
    def on_shard(variables: Variables, field: ReceptiveField) -> jax.Array:
        def embed(signatures: SparseMatrix, rows: jax.Array) -> Tree:
            vectors = None if field.vectors is None else take(field.vectors, rows)
            return model.apply(variables, signatures, vectors, method="embed")

        def convolve(layer: int, hidden: jax.Array, edges: SparseMatrix, rows: jax.Array) -> Tree:
            own = take(hidden, rows)
            return model.apply(variables, layer, edges, hidden, own, method="convolve")

        hidden = _by_blocks(embed, field.signatures)
        for layer, edges in enumerate(field.edges):
            hidden = _by_blocks(partial(convolve, layer, hidden), edges)
        return hidden

    sharded = jax.shard_map(on_shard, mesh=mesh, in_specs=P(), out_specs=P(), check_vma=False)
    with jax.default_matmul_precision("highest"):  # not a GPU's default: scores must not drift
        return sharded(variables, field)


def _logits(model: DeepGraphGOModel, member: tuple[Variables, jax.Array], nodes: jax.Array) -> Leaf:
    variables, hidden = member
    return model.apply(variables, take(hidden, nodes), method="classify")


def scorer(
    model: DeepGraphGOModel, ensemble: Sequence[Variables], field: ReceptiveField
) -> Callable[[Ints], jax.Array]:
    """A function from the field's first nodes to their mean [nodes, terms] scores; 0 for -1."""
    mesh = data_mesh()
    field = jax.device_put(field, replicated(mesh))
    members = []
    for variables in ensemble:
        variables = jax.device_put(variables, replicated(mesh))
        members.append((variables, _hidden(model, mesh, variables, field).block_until_ready()))
    return lambda nodes: ensemble_scores(
        _logits, model, members, nodes.astype(np.int32), nodes >= 0
    )
