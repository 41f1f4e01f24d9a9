"""Training the fusion network with the shared loop, and scoring with it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints, Leaf, Tree
from gograph.core.scores import Scores
from gograph.core.task import Labels, Task
from gograph.methods.best.model import CandidateFeatures, Fusion
from gograph.training.context import FitContext
from gograph.training.job import BatchOrder, Job, Optimizer
from gograph.training.objective import Objective, Problem, Variables
from gograph.training.placement import fit_jobs
from gograph.training.scoring import ensemble_scores

EPOCHS, BATCH, RATE, DECAY = 5, 64, 5e-3, 0.02
AT_ONCE = 64  # proteins scored together; their hidden layers stay in a CPU's cache


class Candidates(NamedTuple):
    columns: Ints  # [proteins, candidates] places in the task's terms
    features: CandidateFeatures

    @classmethod
    def joined(cls, parts: list["Candidates"]) -> "Candidates":
        return jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)

    def take(self, proteins: Ints) -> "Candidates":
        return jax.tree.map(lambda array: array[proteins], self)

    def true(self, task: Task, labels: sparse.csr_array) -> sparse.csr_array:
        """[proteins, candidates] bool, given the proteins' [proteins, ontology terms] labels."""
        return labels[np.arange(len(self.columns))[:, None], task.terms[self.columns]].tocsr()

    def scores(self, variables: Variables, terms: int) -> Floats:
        """[proteins, terms]; zero for a term that is no candidate."""
        block = np.zeros((len(self.columns), terms), np.float32)
        everyone = np.ones(len(block), bool)
        scores = np.asarray(
            ensemble_scores(_logits, Fusion(), [variables], self.features, everyone)
        )
        np.put_along_axis(block, self.columns, scores, axis=1)
        return block


def _logits(model: Fusion, variables: Variables, features: CandidateFeatures) -> jax.Array:
    def one(protein: CandidateFeatures) -> Leaf:
        return model.apply(variables, jax.tree.map(lambda part: part[None], protein))[0]

    return jax.lax.map(one, features, batch_size=AT_ONCE)


@dataclass(frozen=True)
class _FusionObjective(Objective):
    def init(self, key: jax.Array, data: CandidateFeatures) -> Variables:
        return dict(Fusion().init(key, self.sample(data, jnp.zeros(1, int), key)[0]))

    def sample(
        self, data: CandidateFeatures, examples: jax.Array, key: jax.Array
    ) -> tuple[CandidateFeatures, jax.Array]:
        return jax.tree.map(lambda part: part[examples], data), jnp.array(True)

    def logits(
        self,
        variables: Variables,
        data: CandidateFeatures,
        batch: CandidateFeatures,
        key: jax.Array,
    ) -> tuple[Leaf, Variables]:
        return Fusion().apply(variables, batch), {}


def fit_fusion(
    task: Task,
    examples: Candidates,
    truth: sparse.csr_array,
    valid: Candidates,
    seed: int,
    context: FitContext,
) -> Variables:
    """`truth` holds the examples' labels, and `valid` the candidates of `task.valid`."""
    count, slots = examples.columns.shape

    def validate(variables: Variables, data: Tree) -> Scores:
        def compute(positions: Ints) -> Floats:
            return valid.take(positions).scores(variables, len(task.terms))

        return Scores(task.terms, np.full(len(task.valid), "fusion", object), compute)

    # The loop trains on a matrix of examples × outputs. Here an output is a place in the list of
    # candidates, which holds another term for each protein.
    by_slot = replace(task, train=Labels(np.arange(count), examples.true(task, truth)))
    problem = Problem(
        by_slot, np.arange(slots), examples.features, lambda _: _FusionObjective(), validate
    )
    order = BatchOrder(problem, BATCH, seed)
    optimizer = Optimizer(RATE, EPOCHS * order.steps, DECAY, schedule="one-cycle")
    return fit_jobs([Job(order, optimizer, EPOCHS, 0, context)], "auto")[0]
