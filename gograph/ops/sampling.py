"""Cuts a batch's neighbourhood out of the network, on the device and in fixed shapes.

A gradient needs each sampled matrix transposed, which means its entries sorted by column. The whole
matrix is sorted once on the host, and a sample's order is read from that, so no step sorts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jax import lax
from scipy import sparse

from gograph.core.arrays import Leaf
from gograph.ops.sparse import Ragged, SparseMatrix, column_order, running_sum, segment_ids, take


class RowTable(NamedTuple):
    """A sparse matrix that rows are drawn from."""

    rows: Ragged
    ranks: Leaf  # [entries] each entry's place when the whole matrix is sorted by column

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "RowTable":
        ranks = np.zeros(matrix.nnz + 1, np.int32)
        ranks[column_order(matrix)] = np.arange(matrix.nnz)
        return cls(Ragged.of(matrix), ranks)


@dataclass(frozen=True)
class Budget:
    """The padded sizes of a subgraph."""

    nodes: tuple[int, ...]  # within 1, 2, … hops of the batch, and at least one padding node
    edges: tuple[int, ...]  # into the nodes within 0, 1, … hops
    signatures: int  # entries, over all the nodes
    degree: int | None = None  # the most edges into any node of the network, if it is known


class Entries(NamedTuple):
    """Entries of some rows of a `RowTable`, row by row, then padding."""

    rows: jax.Array  # [budget] which of the drawn rows holds it; one past the last for padding
    columns: jax.Array  # [budget]
    weights: Leaf  # [budget], or None
    places: jax.Array  # [budget] where each goes when sorted by column; `budget` for padding
    total: jax.Array  # of real entries; more than the budget if they did not fit


class Subgraph(NamedTuple):
    """A batch and all that its logits depend on.

    Nodes are numbered by their distance from the batch, so each graph's nodes begin with those of
    the next: a layer's receivers are a prefix of its senders.
    """

    graphs: tuple[jraph.GraphsTuple, ...]  # one a layer, the widest first; `nodes` are table rows
    nodes: jax.Array  # [nodes] table rows of the widest graph, -1 for padding
    signatures: SparseMatrix  # [nodes, signatures]
    matrices: tuple[SparseMatrix, ...] = ()  # each of `graphs` as [receivers, senders]


def _sorted_places(keys: jax.Array, real: jax.Array, universe: int) -> jax.Array:
    """Where each of some distinct keys below `universe` would be if they were sorted.

    A key's place is the number of smaller keys. With one bit set for each key, that is the number
    of bits in earlier words plus the lower bits of its own word, which is far cheaper than a sort.
    """
    words = universe // 32 + 1
    word, bit = keys >> 5, jnp.uint32(1) << (keys & 31).astype(jnp.uint32)
    bitmap = jnp.zeros(words, jnp.uint32).at[word].add(jnp.where(real, bit, 0))
    counts = lax.population_count(bitmap).astype(jnp.int32)
    before = take(running_sum(counts) - counts, word)
    places = before + lax.population_count(take(bitmap, word) & (bit - 1)).astype(jnp.int32)
    return jnp.where(real, places, len(keys))


def _draw(table: RowTable, rows: jax.Array, budget: int) -> Entries:
    """The entries of some distinct rows; a row of -1 has none."""
    lengths = jnp.where(rows >= 0, take(table.rows.lengths, rows), 0)
    ends = running_sum(lengths)
    owner = segment_ids(ends, budget)
    entries = jnp.arange(budget) + take(take(table.rows.starts, rows) - ends + lengths, owner)
    weights = None if table.rows.weights is None else take(table.rows.weights, entries)
    places = _sorted_places(take(table.ranks, entries), owner < len(rows), len(table.ranks))
    return Entries(owner, take(table.rows.columns, entries), weights, places, ends[-1])


def _matrix(entries: Entries, shape: tuple[int, int], longest: int | None = None) -> SparseMatrix:
    """The entries as a matrix, with its transpose."""
    rows, columns, weights, places, count = entries
    budget = len(rows)
    real = jnp.arange(budget) < count

    def ragged(owners: jax.Array, places: jax.Array, size: int) -> tuple[jax.Array, jax.Array]:
        """The starts and lengths of `size` rows, from each entry's row and its place."""
        owners = jnp.where(real, owners, size)
        starts = jraph.segment_min(places, owners, size).clip(max=budget)
        return starts, jraph.segment_sum(jnp.ones_like(owners), owners, size)

    order = jnp.zeros(budget, jnp.int32).at[places].set(jnp.arange(budget), mode="drop")
    reordered = None if weights is None else take(weights, order)
    return SparseMatrix(
        Ragged(
            *ragged(rows, jnp.arange(budget), shape[0]),
            columns,
            weights,
            budget // shape[0],
            longest,
        ),
        Ragged(
            *ragged(columns, places, shape[1]), take(rows, order), reordered, budget // shape[1]
        ),
        order,
    )


def adjacency(graph: jraph.GraphsTuple, receivers: int, degree: int | None = None) -> SparseMatrix:
    """A sampled graph as a [receivers, nodes] matrix."""
    weights, places = graph.edges["weights"], graph.edges["places"]
    entries = Entries(graph.receivers, graph.senders, weights, places, graph.n_edge[0])
    return _matrix(entries, (receivers, len(graph.nodes)), degree)


def sample(
    network: RowTable, signatures: RowTable, vocabulary: int, batch: jax.Array, budget: Budget
) -> tuple[Subgraph, jax.Array]:
    """The subgraph of a batch, and whether all of it fitted into the budget.

    `batch` holds distinct rows of the tables, and then -1 for padding.

    Each graph is padded as jraph does it: a second graph holds the spare nodes and edges, and the
    spare edges loop on its first node.
    """
    size = len(network.rows.starts)
    nodes, count = batch, (batch >= 0).sum()
    rows = jnp.where(batch >= 0, batch, size)
    # Each protein's number in the subgraph, or -1 while it has not been reached.
    numbers = jnp.full(size, -1).at[rows].set(jnp.arange(len(batch)), mode="drop")
    fits = jnp.bool_(True)
    graphs: list[jraph.GraphsTuple] = []
    matrices: list[SparseMatrix] = []
    for node_budget, edge_budget in zip(budget.nodes, budget.edges, strict=True):
        edges, receivers = _draw(network, nodes, edge_budget), len(nodes)
        real = jnp.arange(edge_budget) < edges.total
        reached = jnp.zeros(size, bool).at[jnp.where(real, edges.columns, size)]
        new = reached.set(True, mode="drop") & (numbers < 0)
        running = count + running_sum(new)
        numbers, count = jnp.where(new, running - 1, numbers), running[-1]
        senders = take(numbers, edges.columns)
        nodes = jnp.pad(nodes, (0, node_budget - len(nodes)), constant_values=-1)
        nodes = nodes.at[jnp.where(real, senders, node_budget)].set(edges.columns, mode="drop")
        fits &= (edges.total <= edge_budget) & (count < node_budget)
        graph = jraph.GraphsTuple(
            nodes=nodes,
            edges={"weights": jnp.where(real, edges.weights, 0), "places": edges.places},
            senders=jnp.where(real, senders, count),
            receivers=jnp.where(real, edges.rows, count),
            globals=None,
            n_node=jnp.stack([count, node_budget - count]),
            n_edge=jnp.stack([edges.total, edge_budget - edges.total]),
        )
        graphs.insert(0, graph)
        matrices.insert(0, adjacency(graph, receivers, budget.degree))
    carried = _draw(signatures, nodes, budget.signatures)
    features = _matrix(carried, (len(nodes), vocabulary))
    subgraph = Subgraph(tuple(graphs), nodes, features, tuple(matrices))
    return subgraph, fits & (carried.total <= budget.signatures)
