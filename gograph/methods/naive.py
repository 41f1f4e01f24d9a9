"""The baseline that knows nothing about a protein."""

from dataclasses import dataclass

import numpy as np

from gograph.core.arrays import Ints
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.training.context import FitContext


@dataclass(frozen=True)
class Naive(Method):
    """Every protein gets each term's frequency among the training proteins."""

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        return {"frequency": (task.train.counts[task.terms] / len(task.train)).astype(np.float32)}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        values = np.broadcast_to(state["frequency"], (len(rows), len(task.terms)))
        return Scores.of(task.terms, values, "term frequency")
