"""Trains DeepGraphGO on sampled subgraphs, and sizes their padding."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints, Leaf, Tree
from gograph.methods.deepgraphgo.model import DeepGraphGOModel
from gograph.ops.sampling import Budget, RowTable, Subgraph, sample
from gograph.ops.sparse import take
from gograph.ops.tiling import Tiling, room_for
from gograph.training.objective import Objective, TableLookup, Variables

TRIAL_BATCHES = 32
# If a batch reads less than this share of the signature table, only those rows get a gradient.
FEW_ROWS = 0.15


class Graph(NamedTuple):
    """DeepGraphGO's inputs on the host, one row a protein."""

    edges: sparse.csr_array  # [receivers, senders] Â
    signatures: sparse.csr_array  # [proteins, signatures] bool
    vectors: Floats | None  # [proteins, features]

    @property
    def degree(self) -> int:
        """The most edges into any protein."""
        return int(np.diff(self.edges.indptr).max())

    def hops_from(self, rows: Ints, hops: int) -> list[Ints]:
        """Distinct `rows`, then the proteins first reached in 1, 2, … hops."""
        seen = np.zeros(self.edges.shape[0], bool)
        by_hop = [rows]
        for _ in range(hops):
            seen[by_hop[-1]] = True
            reached = np.zeros_like(seen)
            reached[self.edges[by_hop[-1]].indices] = True
            by_hop.append(np.flatnonzero(reached & ~seen))
        return by_hop


class GraphData(NamedTuple):
    """A `Graph` in the form that the sampler reads on the device, with what training adds."""

    edges: RowTable
    signatures: RowTable
    vectors: Leaf | None
    rows: Leaf  # [examples] the protein of each training example
    bias: Leaf  # [terms] the output layer's initial bias

    @classmethod
    def of(cls, graph: Graph, rows: Ints, bias: Floats) -> "GraphData":
        tables = RowTable.of(graph.edges), RowTable.of(graph.signatures)
        return cls(*tables, graph.vectors, rows.astype(np.int32), bias)


class Trial(NamedTuple):
    """The lengths in a random batch's matrices: each hop's edges, and then the signatures."""

    rows: list[Ints]
    columns: list[Ints]  # of those that have entries

    @property
    def sizes(self) -> list[int]:
        """The nodes, edges and signatures, in the order of `Budget`."""
        return [*map(len, self.rows[1:]), *(lengths.sum() for lengths in self.rows)]


def trials(graph: Graph, rows: Ints, batch: int, hops: int) -> list[Trial]:
    rng, found = np.random.default_rng(0), []
    for _ in range(TRIAL_BATCHES):
        by_hop = graph.hops_from(rng.choice(rows, min(batch, len(rows)), replace=False), hops)
        sources = [graph.edges] * hops + [graph.signatures]
        drawn = [each[np.concatenate(by_hop[: hop + 1])] for hop, each in enumerate(sources)]
        columns = (np.bincount(matrix.indices) for matrix in drawn)
        found.append(Trial([np.diff(m.indptr) for m in drawn], [n[n > 0] for n in columns]))
    return found


def budget_for(graph: Graph, rows: Ints, batch: int, hops: int) -> Budget:
    """Padded sizes that nearly every batch fits, capped at what the largest possible one needs."""
    tried, degree = trials(graph, rows, batch, hops), graph.degree
    likely = room_for(np.array([trial.sizes for trial in tried]))
    nodes, edges = [batch], []
    for hop in range(hops):
        edges.append(int(min(likely[hops + hop], nodes[-1] * degree, graph.edges.nnz)))
        nodes.append(int(max(min(likely[hop], edges[-1], graph.edges.shape[0]), nodes[-1])) + 1)
    signatures = int(min(likely[-1], graph.signatures.nnz)) + 1

    def tilings(matrix: int, width: int, longest: int) -> tuple[Tiling, Tiling]:
        columns, height = [trial.columns[matrix] for trial in tried], nodes[matrix]
        few_rows = matrix == hops and max(map(len, columns)) < FEW_ROWS * width
        return (
            Tiling.cheapest([trial.rows[matrix] for trial in tried], height, longest),
            Tiling.cheapest(columns, width, height, head=0 if few_rows else None),
        )

    most_carried = int(np.diff(graph.signatures.indptr).max())
    by_hop = [tilings(hop, nodes[hop + 1], degree) for hop in range(hops)]
    of_signatures = tilings(hops, graph.signatures.shape[1], most_carried)
    return Budget(tuple(nodes[1:]), tuple(edges), signatures, (*by_hop, of_signatures))


@dataclass(frozen=True)
class SubgraphObjective(Objective):
    """Trains on each batch's whole neighbourhood, which gives the whole graph's gradients."""

    model: DeepGraphGOModel
    batch: int
    budget: Budget

    def _vectors(self, data: GraphData, subgraph: Subgraph) -> jax.Array | None:
        return None if data.vectors is None else take(data.vectors, subgraph.nodes)

    def init(self, key: jax.Array, data: GraphData) -> Variables:
        subgraph, _ = self.sample(data, jnp.full(self.batch, -1), key)
        variables = self.model.init(key, subgraph, self._vectors(data, subgraph), self.batch, None)
        variables["params"]["output"]["bias"] = jnp.asarray(data.bias)
        return dict(variables)

    def sample(
        self, data: GraphData, examples: jax.Array, key: jax.Array
    ) -> tuple[Tree, jax.Array]:
        rows = jnp.where(examples >= 0, take(data.rows, examples), -1)
        return sample(data.edges, data.signatures, self.model.signatures, rows, self.budget)

    def logits(
        self, variables: Variables, data: GraphData, batch: Subgraph, key: jax.Array
    ) -> tuple[Leaf, Variables]:
        return self.model.apply(variables, batch, self._vectors(data, batch), self.batch, key), {}

    def lookup(self, batch: Subgraph) -> TableLookup | None:
        """None for other equations than these, which might read the table in some other way."""
        stock = (
            type(self.model) is DeepGraphGOModel and type(self).logits is SubgraphObjective.logits
        )
        return TableLookup("signature_kernel", batch.signatures) if stock else None

    def enlarged(self) -> "SubgraphObjective":
        return replace(self, budget=self.budget.enlarged())
