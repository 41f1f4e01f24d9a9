"""Trains `EvidenceMLP` with some of each protein's evidence hidden, and scores with it."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Leaf
from gograph.methods.best.model import EvidenceMLP
from gograph.ops.dropout import dropout, row_seeds
from gograph.ops.sampling import Budget, RowTable, sample
from gograph.ops.sparse import SparseMatrix, product, take
from gograph.training.objective import Objective, Variables
from gograph.training.scoring import ensemble_scores

HIDDEN = 0.2  # the chance that a part of the evidence is hidden from a training example
OWN_LABELS_HIDDEN = 0.5  # more often, as a new protein has none
SEQUENCE_ONLY = 0.15  # the chance that all is hidden but the protein's own vector


class ProfileInputs(NamedTuple):
    signatures: sparse.csr_array  # [proteins, signatures] bool
    parts: dict[str, Floats]  # [proteins, any] by name; zero where a protein lacks the evidence

    @property
    def vectors(self) -> Floats:
        return np.hstack(list(self.parts.values()), dtype=np.float32)

    def take(self, proteins: Ints) -> "ProfileInputs":
        return jax.tree.map(lambda part: part[proteins], self)


class ProfileData(NamedTuple):
    signatures: RowTable
    vectors: Leaf  # [examples, features]
    bias: Leaf  # [terms] the output layer's initial bias


class ProfileBatch(NamedTuple):
    examples: jax.Array  # [batch]
    signatures: SparseMatrix  # [batch, signatures]


@dataclass(frozen=True)
class ProfileObjective(Objective):
    model: EvidenceMLP
    parts: tuple[tuple[str, int], ...]  # the names and widths of what makes up a vector
    entries: int  # the most signatures that a batch can have
    balance: float = 0.0  # a protein's loss is divided by this power of its number of labels
    f1_weight: float = 0.0  # of the soft F1 loss, beside the cross-entropy summed over terms

    def init(self, key: jax.Array, data: ProfileData) -> Variables:
        variables = self.model.init(key, jnp.zeros((1, self.model.width)), data.vectors[:1])
        variables["params"]["output"]["bias"] = jnp.asarray(data.bias)
        return dict(variables)

    def sample(
        self, data: ProfileData, examples: jax.Array, key: jax.Array
    ) -> tuple[ProfileBatch, jax.Array]:
        table, no_hops = data.signatures, Budget((), (), self.entries)
        subgraph, fits = sample(table, table, self.model.signatures, examples, no_hops)
        return ProfileBatch(examples, subgraph.signatures), fits

    def shown(self, examples: jax.Array, key: jax.Array) -> jax.Array:
        """[batch, parts + 1] which parts each example keeps; the last is its signatures."""
        names, (one, other) = [name for name, _ in self.parts], jax.random.split(key)
        ones = jnp.ones((len(examples), len(names) + 1))
        kept = dropout(ones, row_seeds(one, examples), HIDDEN) > 0
        if "own labels" in names:
            seeds = row_seeds(jax.random.fold_in(one, 1), examples)
            often = dropout(ones[:, 0:1], seeds, OWN_LABELS_HIDDEN)[:, 0] > 0
            kept = kept.at[:, names.index("own labels")].set(often)
        if "embedding" not in names:
            return kept
        bare = dropout(ones[:, :1], row_seeds(other, examples), SEQUENCE_ONLY) == 0
        return jnp.where(bare, jnp.arange(len(names) + 1) == names.index("embedding"), kept)

    def logits(
        self, variables: Variables, data: ProfileData, batch: ProfileBatch, key: jax.Array
    ) -> tuple[Leaf, Variables]:
        hiding, dropping = jax.random.split(key)
        shown, widths = self.shown(batch.examples, hiding), [width for _, width in self.parts]
        columns = np.repeat(np.arange(len(widths)), widths)
        vectors = take(data.vectors, batch.examples) * shown[:, columns]
        summed = product(batch.signatures, variables["params"]["signature_kernel"]) * shown[:, -1:]
        return self.model.apply(variables, summed, vectors, batch.examples, dropping), {}

    def losses(self, logits: jax.Array, targets: jax.Array) -> jax.Array:
        """Fmax averages over proteins, and rewards overlap. Both changes bring the loss closer."""
        losses = super().losses(logits, targets) * logits.shape[1]
        sizes = jnp.maximum(targets.sum(axis=1), 1)
        if self.f1_weight:
            scores = jax.nn.sigmoid(logits)
            f1 = 2 * (scores * targets).sum(axis=1) / (scores.sum(axis=1) + sizes)
            losses += self.f1_weight * (1 - f1)
        return losses / sizes**self.balance


def profile_scores(
    model: EvidenceMLP, ensemble: list[Variables], inputs: ProfileInputs, scored: Bools
) -> jax.Array:
    """[proteins, terms], the mean of the models' scores."""
    kernels = (np.asarray(variables["params"]["signature_kernel"]) for variables in ensemble)
    summed = np.stack([inputs.signatures @ kernel for kernel in kernels], axis=1)
    members = [(variables, np.int32(index)) for index, variables in enumerate(ensemble)]
    return ensemble_scores(_logits, model, members, (summed, inputs.vectors), scored)


def _logits(model: EvidenceMLP, member: tuple[Variables, Leaf], inputs: tuple[Leaf, Leaf]) -> Leaf:
    (variables, index), (summed, vectors) = member, inputs
    return model.apply(variables, summed[:, index], vectors)
