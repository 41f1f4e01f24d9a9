"""DEEPred (Rifaioglu et al. 2019)."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gograph.core.arrays import Floats, Ints, Leaf, Tree
from gograph.core.errors import GographError
from gograph.core.proteins import Proteins
from gograph.core.ranges import SHARE, WIDTH, Range, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.deepred.model import Perceptrons
from gograph.methods.deepred.terms import output_slots, supported
from gograph.methods.knn import routes_where
from gograph.methods.logistic.descriptors import describe
from gograph.methods.sequence.method import SequenceTrained, log_odds, sequences_of
from gograph.ops.sparse import take
from gograph.training.objective import Objective, Problem, Variables
from gograph.training.scoring import ensemble_scores


class DEEPredData(NamedTuple):
    features: Leaf  # [examples, descriptors]
    # Kept among the variables, for prediction: the descriptors' "mean" and "spread", and each
    # term's output "slot" and "log_odds".
    fixed: dict[str, Leaf]


def _logits(model: Perceptrons, variables: Variables, features: jax.Array, *dropout: Leaf) -> Leaf:
    fixed = variables["fixed"]
    standard = (features - fixed["mean"]) / fixed["spread"]
    outputs: Leaf = model.apply({"params": variables["params"]}, standard, *dropout)
    return outputs[:, fixed["slot"]] + fixed["log_odds"]


@dataclass(frozen=True)
class DEEPredObjective(Objective):
    model: Perceptrons

    def init(self, key: jax.Array, data: DEEPredData) -> Variables:
        return dict(self.model.init(key, data.features[:1])) | {"fixed": data.fixed}

    def sample(self, data: Tree, examples: jax.Array, key: jax.Array) -> tuple[Tree, jax.Array]:
        return examples, jnp.bool_(True)

    def logits(
        self, variables: Variables, data: DEEPredData, batch: jax.Array, key: jax.Array
    ) -> tuple[Leaf, Variables]:
        logits = _logits(self.model, variables, take(data.features, batch), key, batch)
        return logits, {"fixed": variables["fixed"]}


@dataclass(frozen=True)
class DEEPred(SequenceTrained):
    """Every perceptron learns from every training protein, so that they can share batches."""

    epochs: int = 8
    batch_size: int = 256
    learning_rate: float = 3e-3
    schedule: str = "one-cycle"
    epsilon: float = 1e-10  # a mean over thousands of terms has gradients near Adam's usual 1e-8
    features: Literal["triads", "biophysics"] = "triads"
    widths: tuple[int, ...] = (64, 32)  # of each perceptron's hidden layers
    dropout: float = 0.4
    group_size: int = 5  # the most terms that a perceptron has
    support: float = 0.5  # the share of its ancestors that a call needs; 0: no check

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, widths=WIDTH, dropout=SHARE, group_size=WIDTH, support=Range(0, 1))
        if not self.widths:
            raise GographError("widths must list at least one hidden layer, as in 64,32")

    def published_min_proteins(self, aspect: str) -> int:
        return 30

    def model(self, slots: Ints) -> Perceptrons:
        count, dtype = int(slots.max()) // self.group_size + 1, jnp.dtype(self.precision)
        return Perceptrons(count, self.widths, self.group_size, self.dropout, dtype)

    def problem(self, task: Task, proteins: Proteins) -> Problem:
        task, terms = self.learnable(task, proteins)
        features = describe(self.features, sequences_of(proteins), task.train.rows)
        spread, slots = features.std(axis=0), output_slots(task, terms, self.group_size)
        fixed = {
            "mean": features.mean(axis=0),
            "spread": np.where(spread > 1e-4, spread, 1),
            "slot": slots,
            "log_odds": log_odds(task, terms),
        }
        objective = DEEPredObjective(self.model(slots))

        def validate(variables: Variables, _: DEEPredData) -> Scores:
            state = {"terms": terms, "models": {"0": variables}}
            return self.predict(state, task, proteins, task.valid.rows)

        return Problem(task, terms, DEEPredData(features, fixed), lambda _: objective, validate)

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        sequences, members = sequences_of(proteins), jax.device_put(list(state["models"].values()))
        model, present = (
            self.model(np.asarray(members[0]["fixed"]["slot"])),
            sequences.present[rows],
        )
        check = supported(task.ontology, state["terms"], self.support)

        def compute(positions: Ints) -> Floats:
            features = describe(self.features, sequences, rows[positions])
            return check(ensemble_scores(_logits, model, members, features, present[positions]))

        return Scores(state["terms"], routes_where(present, "sequence"), compute)
