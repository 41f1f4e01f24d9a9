"""DeepGOA (Zhou et al. 2020): proteins and terms meet in one space, by a dot product."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from gograph.device.dropout import dropout, row_seeds
from gograph.device.sparse import SparseMatrix, product
from gograph.models.sequence_cnn import SequenceCNN, SequenceModel, Training

# The highest of a few hundred normalised responses is near 3 whatever the protein. Starting the
# bias close to minus that keeps the offset from drowning the signal in dropout's noise.
INITIAL_BIAS = -2.0


class DeepGOAModel(SequenceModel):
    """Figure 3 of the paper. With no `gcn_width` the term vectors are free parameters."""

    hidden: int
    dimension: int
    gcn_width: int | None
    dropout: float

    def setup(self) -> None:
        self.cnn = SequenceCNN(self.widths, self.filters, True, INITIAL_BIAS)
        self.dense = [nn.Dense(size, dtype=self.dtype) for size in (self.hidden, self.dimension)]
        shape = (self.terms, self.gcn_width or self.dimension)
        self.term_kernel = self.param("term_kernel", nn.initializers.xavier_uniform(), shape)
        self.gcn = nn.Dense(self.dimension, use_bias=False, dtype=self.dtype)

    def protein_vectors(self, letters: jax.Array, training: Training | None) -> jax.Array:
        """Z, [batch, dimension]: the CNN, then two dense layers, each behind a dropout."""
        values = self.cnn(letters, training is not None)
        for layer, dense in enumerate(self.dense):
            values = nn.relu(values)
            if training:
                seeds = row_seeds(jax.random.fold_in(training.key, layer), training.examples)
                values = dropout(values, seeds, self.dropout)
            values = dense(values)
        return values

    def term_vectors(self, graph: SparseMatrix | None) -> jax.Array:
        """H, [terms, dimension]: two layers of H' = f(Â H W), the last one linear.

        The first layer's input is one-hot, so its H W is W itself.
        """
        kernel = self.term_kernel.astype(self.dtype)
        if not self.gcn_width:
            return kernel
        return product(graph, self.gcn(nn.relu(product(graph, kernel))))

    def derived(self, graph: SparseMatrix | None) -> dict[str, jax.Array]:
        return {"term_vectors": self.term_vectors(graph).astype(jnp.float32)}

    def __call__(
        self, letters: jax.Array, graph: SparseMatrix | None, training: Training | None = None
    ) -> jax.Array:
        stored: jax.Array | None = self.get_variable("derived", "term_vectors")
        terms = self.term_vectors(graph) if stored is None else stored.astype(self.dtype)
        proteins = self.protein_vectors(letters, training)
        return jnp.matmul(proteins, terms.T, preferred_element_type=jnp.float32)
