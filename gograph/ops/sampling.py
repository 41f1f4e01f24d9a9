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
from gograph.ops.tiling import Tiling, grown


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
    # For each matrix and its transpose: the edges in the order above, and then the signatures.
    # Without them the products are slower.
    tilings: tuple[tuple[Tiling, Tiling], ...] = ()

    def enlarged(self) -> "Budget":
        return Budget(
            tuple(map(grown, self.nodes)),
            tuple(map(grown, self.edges)),
            grown(self.signatures),
            tuple((one.enlarged(), other.enlarged()) for one, other in self.tilings),
        )


class Entries(NamedTuple):
    """Entries of some rows of a `RowTable`, row by row, then padding."""

    starts: jax.Array  # [rows]
    lengths: jax.Array  # [rows]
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
    columns = take(table.rows.columns, entries)
    return Entries(ends - lengths, lengths, owner, columns, weights, places, ends[-1])


def _matrix(
    entries: Entries, width: int, tilings: tuple[Tiling, Tiling] | tuple[None, None]
) -> tuple[SparseMatrix, jax.Array]:
    """The entries as a matrix of `width` columns, with its transpose, and whether they fitted."""
    starts, lengths, rows, columns, weights, places, count = entries
    budget = len(rows)
    by_row = Ragged(starts, lengths, columns, weights, budget // len(starts), tiling=tilings[0])
    owners = jnp.where(jnp.arange(budget) < count, columns, width)
    starts = jraph.segment_min(places, owners, width).clip(max=budget)
    lengths = jraph.segment_sum(jnp.ones_like(owners), owners, width)
    order = jnp.zeros(budget, jnp.int32).at[places].set(jnp.arange(budget), mode="drop")
    weights = None if weights is None else take(weights, order)
    by_column = Ragged(
        starts, lengths, take(rows, order), weights, budget // width, None, tilings[1]
    )
    fits = count <= budget
    for side in by_row, by_column:
        fits &= side.tiling.holds(side.lengths) if side.tiling else True
    return SparseMatrix(by_row, by_column, order), fits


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
    tilings = budget.tilings or [(None, None)] * (len(budget.edges) + 1)
    for hop, (node_budget, edge_budget) in enumerate(zip(budget.nodes, budget.edges, strict=True)):
        edges = _draw(network, nodes, edge_budget)
        real = jnp.arange(edge_budget) < edges.total
        reached = jnp.zeros(size, bool).at[jnp.where(real, edges.columns, size)]
        new = reached.set(True, mode="drop") & (numbers < 0)
        running = count + running_sum(new)
        numbers, count = jnp.where(new, running - 1, numbers), running[-1]
        senders = take(numbers, edges.columns)
        nodes = jnp.pad(nodes, (0, node_budget - len(nodes)), constant_values=-1)
        nodes = nodes.at[jnp.where(real, senders, node_budget)].set(edges.columns, mode="drop")
        graph = jraph.GraphsTuple(
            nodes=nodes,
            edges=jnp.where(real, edges.weights, 0),
            senders=jnp.where(real, senders, count),
            receivers=jnp.where(real, edges.rows, count),
            globals=None,
            n_node=jnp.stack([count, node_budget - count]),
            n_edge=jnp.stack([edges.total, edge_budget - edges.total]),
        )
        numbered = edges._replace(columns=graph.senders, weights=graph.edges)
        matrix, held = _matrix(numbered, node_budget, tilings[hop])
        fits &= held & (count < node_budget)
        graphs.insert(0, graph)
        matrices.insert(0, matrix)
    features, held = _matrix(_draw(signatures, nodes, budget.signatures), vocabulary, tilings[-1])
    return Subgraph(tuple(graphs), nodes, features, tuple(matrices)), fits & held
