"""DeepGraphGO (You et al. 2021): a residual GCN over the protein network."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from gograph.ops.dropout import relu_dropout, row_seeds
from gograph.ops.sampling import Subgraph, adjacency
from gograph.ops.sparse import SparseMatrix, product


class DeepGraphGOModel(nn.Module):
    """Each equation is a method, so that inference can run them layer by layer.

    `seeds` are the rows' dropout seeds; without them there is no dropout.
    """

    signatures: int
    terms: int
    width: int = 512
    layers: int = 2
    dropout: float = 0.5
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        xavier = nn.initializers.xavier_uniform()
        self.signature_kernel = self.param(
            "signature_kernel", xavier, (self.signatures, self.width)
        )
        self.input_bias = self.param("input_bias", nn.initializers.zeros, (self.width,))
        self.vectors = nn.Dense(self.width, use_bias=False, kernel_init=xavier, dtype=self.dtype)
        self.gcn = [
            nn.Dense(self.width, kernel_init=xavier, dtype=self.dtype) for _ in range(self.layers)
        ]
        self.output = nn.Dense(self.terms, kernel_init=xavier, dtype=self.dtype)

    def _activate(self, values: jax.Array, seeds: jax.Array | None) -> jax.Array:
        return nn.relu(values) if seeds is None else relu_dropout(values, seeds, self.dropout)

    def embed(
        self, signatures: SparseMatrix, vectors: jax.Array | None, seeds: jax.Array | None = None
    ) -> jax.Array:
        """Equation 1, from [nodes, signatures] and any [nodes, features] dense vectors."""
        summed = (product(signatures, self.signature_kernel) + self.input_bias).astype(self.dtype)
        if vectors is not None:
            summed += self.vectors(vectors)
        return self._activate(summed, seeds)

    def convolve(
        self,
        layer: int,
        edges: SparseMatrix,
        senders: jax.Array,
        receivers: jax.Array,
        seeds: jax.Array | None = None,
    ) -> jax.Array:
        """Equation 2. Aggregating first leaves the dense layer only the receivers to multiply."""
        return self._activate(self.gcn[layer](product(edges, senders)), seeds) + receivers

    def classify(self, hidden: jax.Array) -> jax.Array:
        """Equation 3 before its sigmoid: [proteins, terms] logits."""
        return self.output(hidden).astype(jnp.float32)

    def __call__(
        self, subgraph: Subgraph, vectors: jax.Array | None, batch: int, key: jax.Array | None
    ) -> jax.Array:
        """Logits of the subgraph's first `batch` nodes."""

        def seeds(layer: int, count: int) -> jax.Array | None:
            if key is None:
                return None
            return row_seeds(jax.random.fold_in(key, layer), subgraph.nodes[:count])

        sizes = [len(graph.nodes) for graph in subgraph.graphs] + [batch]
        hidden = self.embed(subgraph.signatures, vectors, seeds(0, len(subgraph.nodes)))
        for layer, (graph, count) in enumerate(zip(subgraph.graphs, sizes[1:], strict=True)):
            edges = adjacency(graph, count)
            hidden = self.convolve(layer, edges, hidden, hidden[:count], seeds(layer + 1, count))
        return self.classify(hidden[:batch])
