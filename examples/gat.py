"""A graph attention network (Veličković et al. 2018) on DeepGraphGO's subgraphs.

gograph train --plugin examples/gat.py --config gat-fast --aspect mf --out gat
gograph evaluate --plugin examples/gat.py --run gat
"""

from dataclasses import dataclass

import flax.linen as nn
import jax.numpy as jnp
import jraph

from gograph.methods.config import load_config
from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.methods.deepgraphgo.model import DeepGraphGOModel
from gograph.ops.sparse import take


class AttentionModel(DeepGraphGOModel):
    """Each layer weighs a protein's edges by attention, in place of the network's own weights."""

    def setup(self):
        super().setup()
        self.attend_from = [nn.Dense(1, use_bias=False) for _ in range(self.layers)]
        self.attend_to = [nn.Dense(1, use_bias=False) for _ in range(self.layers)]

    def convolve(self, layer, edges, senders, receivers, seeds=None):
        """`edges` is a sparse [receivers, senders] matrix; the others are [nodes, width]."""
        rows, columns = edges.entry_rows(), edges.rows.columns
        logits = take(self.attend_from[layer](receivers)[:, 0], rows)
        logits += take(self.attend_to[layer](senders)[:, 0], columns)
        # Padding edges have the row after the last, so they share a softmax of their own.
        attention = jraph.segment_softmax(nn.leaky_relu(logits, 0.2), rows, len(receivers) + 1)
        return super().convolve(layer, edges.with_weights(attention), senders, receivers, seeds)


@dataclass(frozen=True)
class GAT(DeepGraphGO):
    """The method "gat". It has DeepGraphGO's settings, sampling, training and routes."""

    def model(self, signatures, terms):
        dtype = jnp.dtype(self.precision)
        return AttentionModel(signatures, terms, self.width, self.layers, self.dropout, dtype)

    def portable(self, proteins):
        return None  # `gograph export` knows only DeepGraphGO's own equations


GAT_FAST = GAT(**vars(load_config("deepgraphgo-fast")))  # the preset "gat-fast"
