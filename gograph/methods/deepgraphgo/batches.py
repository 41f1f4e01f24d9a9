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
from gograph.training.objective import Objective, TableLookup, Variables

TRIAL_BATCHES = 32
# Standard deviations of padding above the mean size. Every step pays for the padding, while a batch
# that overflows it (about one in 300,000) costs a second compilation.
DEVIATIONS = 4.5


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


def subgraph_sizes(graph: Graph, rows: Ints, batch: int, hops: int) -> Ints:
    """[trials, 2 hops + 1] the real sizes of some random batches, in the order of `Budget`."""
    rng = np.random.default_rng(0)
    degrees, carried = np.diff(graph.edges.indptr), np.diff(graph.signatures.indptr)
    sizes = []
    for _ in range(TRIAL_BATCHES):
        by_hop = graph.hops_from(rng.choice(rows, min(batch, len(rows)), replace=False), hops)
        nodes = np.cumsum([len(reached) for reached in by_hop])[1:]
        edges = np.cumsum([degrees[reached].sum() for reached in by_hop[:-1]])
        sizes.append([*nodes, *edges, sum(carried[reached].sum() for reached in by_hop)])
    return np.array(sizes)


def budget_for(graph: Graph, rows: Ints, batch: int, hops: int) -> Budget:
    """Padded sizes that nearly every batch fits, capped at what the largest possible one needs."""
    sizes = subgraph_sizes(graph, rows, batch, hops)
    likely = np.maximum(sizes.mean(0) + DEVIATIONS * sizes.std(0), sizes.max(0)) + 64
    degree = graph.degree
    nodes, edges = [batch], []
    for hop in range(hops):
        edges.append(int(min(likely[hops + hop], nodes[-1] * degree, graph.edges.nnz)))
        nodes.append(int(max(min(likely[hop], edges[-1], graph.edges.shape[0]), nodes[-1])) + 1)
    signatures = int(min(likely[-1], graph.signatures.nnz)) + 1
    return Budget(tuple(nodes[1:]), tuple(edges), signatures, degree)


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
        def grown(sizes: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(size + size // 4 + 1 for size in sizes)

        old = self.budget
        larger = Budget(grown(old.nodes), grown(old.edges), grown((old.signatures,))[0], old.degree)
        return replace(self, budget=larger)
