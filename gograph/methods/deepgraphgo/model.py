"""DeepGraphGO (You et al. 2021): a residual GCN over the protein network."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from gograph.ops.dense import Dense
from gograph.ops.dropout import relu_dropout, row_seeds
from gograph.ops.sampling import Subgraph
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
        self.vectors = Dense(self.width, use_bias=False, kernel_init=xavier, dtype=self.dtype)
        self.gcn = [
            Dense(self.width, kernel_init=xavier, dtype=self.dtype) for _ in range(self.layers)
        ]
        self.output = Dense(self.terms, kernel_init=xavier, dtype=self.dtype)

    def _activate(self, values: jax.Array, seeds: jax.Array | None) -> jax.Array:
        return nn.relu(values) if seeds is None else relu_dropout(values, seeds, self.dropout)

    def embed(
        self, signatures: SparseMatrix, vectors: jax.Array | None, seeds: jax.Array | None = None
    ) -> jax.Array:
        """Equation 1, from [nodes, signatures] and any [nodes, features] dense vectors."""
        summed = product(signatures, self.signature_kernel)
        if self.has_variable("probes", "signature_kernel"):  # zeros; see `objective.TableLookup`
            summed += self.get_variable("probes", "signature_kernel")
        summed = (summed + self.input_bias).astype(self.dtype)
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
        """Equation 2. It aggregates first, so the dense layer runs on receivers, not senders."""
        return self._activate(self.gcn[layer](product(edges, senders)), seeds) + receivers

    def classify(self, hidden: jax.Array) -> jax.Array:
        """Equation 3 before its sigmoid: [proteins, terms] logits."""
        return self.output(hidden).astype(jnp.float32)

    def __call__(
        self, subgraph: Subgraph, vectors: jax.Array | None, batch: int, key: jax.Array | None
    ) -> jax.Array:
        """Logits of the subgraph's first `batch` nodes."""
        by_layer = None
        if key is not None:  # for all layers at once: each use of a key is slow to compile
            keys = jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(self.layers + 1))
            by_layer = jax.vmap(row_seeds, (0, None))(keys, subgraph.nodes)

        def seeds(layer: int, count: int) -> jax.Array | None:
            return None if by_layer is None else by_layer[layer, :count]

        hidden = self.embed(subgraph.signatures, vectors, seeds(0, len(subgraph.nodes)))
        for layer, edges in enumerate(subgraph.matrices):
            count = len(edges.rows.starts)
            hidden = self.convolve(layer, edges, hidden, hidden[:count], seeds(layer + 1, count))
        return self.classify(hidden[:batch])
