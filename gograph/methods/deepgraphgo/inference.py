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

BLOCK = 1024  # rows at a time, so that a layer's intermediate values stay in cache
GROWTH = 64  # from one padded length to the next


class ReceptiveField(NamedTuple):
    """The part of the graph that some proteins' scores depend on.

    Nodes are numbered by their distance from those proteins. The nodes that a layer updates are
    therefore the first rows of its input, and each layer's output is shorter than the last.
    """

    signatures: Ragged  # [nodes, signatures]
    vectors: Leaf | None  # [nodes, features]
    edges: tuple[Ragged, ...]  # one a layer
    counts: Leaf  # [layers + 1] the real rows of `signatures`, then of each of `edges`

    @classmethod
    def of(cls, graph: Graph, rows: Ints, layers: int) -> "ReceptiveField":
        """The field of distinct `rows`, which become its first nodes."""
        by_hop = graph.hops_from(rows, layers)
        nodes = np.concatenate(by_hop)
        numbers = np.zeros(graph.edges.shape[0], np.int32)
        numbers[nodes] = np.arange(len(nodes))
        counts = np.cumsum([len(reached) for reached in by_hop], dtype=np.int32)[::-1]
        edges = [_drawn(graph.edges, nodes[:count]) for count in counts[1:-1]]
        edges.append(
            _drawn(graph.edges, rows, growth=2)
        )  # its output is kept, so it is padded less
        return cls(
            _drawn(graph.signatures, nodes),
            None if graph.vectors is None else _padded(graph.vectors[nodes], len(numbers)),
            tuple(
                replace(each, columns=numbers[each.columns], longest=graph.degree) for each in edges
            ),
            counts,
        )


def _padded(array: np.ndarray, most: int, growth: int = GROWTH) -> np.ndarray:
    """Adds zero rows up to one of very few lengths, so that requests share a compiled program.

    No layer is computed for the padding. `most` is the length for the whole graph.
    """
    length = BLOCK
    while length < len(array):
        length *= growth
    length = min(length, -(-most // BLOCK) * BLOCK)
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def _drawn(matrix: sparse.csr_array, rows: Ints, growth: int = GROWTH) -> Ragged:
    """Some rows of the matrix, padded."""
    drawn, height, entries = Ragged.of(matrix[rows]), matrix.shape[0], matrix.nnz + 1
    return Ragged(
        _padded(drawn.starts, height, growth),
        _padded(drawn.lengths, height, growth),
        _padded(drawn.columns, entries),
        None if drawn.weights is None else _padded(drawn.weights, entries),
        round(matrix.nnz / height),
    )


def _own_entries(block: Ragged) -> Ragged:
    """A block without other blocks' entries, for layers that compute a weight for every entry."""
    count = min(BLOCK * (block.longest or len(block.columns)), len(block.columns))
    first = jnp.minimum(block.starts[0], len(block.columns) - count)
    columns, weights = jax.tree.map(
        lambda array: lax.dynamic_slice_in_dim(array, first, count), (block.columns, block.weights)
    )
    return replace(block, starts=block.starts - first, columns=columns, weights=weights)


def _by_blocks(
    layer: Callable[[Ragged, jax.Array], jax.Array], matrix: Ragged, count: jax.Array
) -> jax.Array:
    """`layer(block of the matrix, its row numbers)` for the first `count` rows, then zero rows.

    The blocks are dealt out to the devices in turn.
    """
    devices, device = lax.axis_size(AXIS), lax.axis_index(AXIS)

    @jax.jit  # so that it is traced only once, for its shape and for the loop
    def block(turn: jax.Array) -> jax.Array:
        rows = (turn * devices + device) * BLOCK + jnp.arange(BLOCK)
        starts, lengths = take(matrix.starts, rows), take(matrix.lengths, rows)
        return layer(replace(matrix, starts=starts, lengths=lengths), rows)

    shape = jax.eval_shape(block, jnp.int32(0))
    blocks = jnp.zeros((-(-len(matrix.starts) // (BLOCK * devices)), *shape.shape), shape.dtype)
    turns = (-(-count // BLOCK) - device + devices - 1) // devices
    blocks = lax.fori_loop(
        jnp.int32(0),
        turns,
        lambda turn, done: lax.dynamic_update_index_in_dim(done, block(turn), turn, 0),
        blocks,
    )
    if devices > 1:  # on one device it would only copy
        blocks = lax.all_gather(blocks, AXIS, axis=1)
    return blocks.reshape(-1, shape.shape[1])


@partial(jax.jit, static_argnames=("model", "mesh"), compiler_options=COMPILER_OPTIONS)
def _hidden(
    model: DeepGraphGOModel, mesh: Mesh, variables: Variables, field: ReceptiveField
) -> jax.Array:
    """[nodes, width] the last GCN layer's output, for the field's first nodes."""

    def on_shard(variables: Variables, field: ReceptiveField) -> jax.Array:
        def embed(signatures: Ragged, rows: jax.Array) -> Tree:
            vectors = None if field.vectors is None else take(field.vectors, rows)
            return model.apply(variables, SparseMatrix(signatures), vectors, method="embed")

        def convolve(layer: int, hidden: jax.Array, block: Ragged, rows: jax.Array) -> Tree:
            edges, own = SparseMatrix(_own_entries(block)), take(hidden, rows)
            return model.apply(variables, layer, edges, hidden, own, method="convolve")

        hidden = _by_blocks(embed, field.signatures, field.counts[0])
        for layer, edges in enumerate(field.edges):
            hidden = _by_blocks(partial(convolve, layer, hidden), edges, field.counts[layer + 1])
        return hidden

    sharded = jax.shard_map(on_shard, mesh=mesh, in_specs=P(), out_specs=P(), check_vma=False)
    # An accelerator multiplies at lower precision by default; scores would differ from a CPU's.
    with jax.default_matmul_precision("highest"):
        return sharded(variables, field)


def _trunk(model: DeepGraphGOModel, variables: Variables) -> tuple[DeepGraphGOModel, Variables]:
    """Without the output layer, so that all aspects share one program. A subclass stays whole."""
    if type(model) is not DeepGraphGOModel:
        return model, variables
    params = {name: value for name, value in variables["params"].items() if name != "output"}
    return model.clone(terms=0), {"params": params}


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
        trunk, weights = _trunk(model, variables)
        # Waiting keeps only one member's intermediate layers in memory at a time.
        members.append((variables, _hidden(trunk, mesh, weights, field).block_until_ready()))
    return lambda nodes: ensemble_scores(
        _logits, model, members, nodes.astype(np.int32), nodes >= 0
    )
