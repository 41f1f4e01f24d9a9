"""DeepGOPlus: a weighted mean of DiamondScore and a sequence CNN (Kulmanov and Hoehndorf, 2020)."""

from dataclasses import dataclass

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.ensemble import ComponentScores, Ensemble
from gograph.metrics import fmax
from gograph.training.context import FitContext

ALPHAS = np.linspace(0, 1, 21, dtype=np.float32)


def _blend(components: ComponentScores, alpha: Floats) -> Scores:
    def compute(positions: Ints) -> Floats:
        homology, cnn = components.blocks(positions)
        return alpha * homology + (1 - alpha) * cnn

    return Scores(components.terms, components.routes, compute, components.via)


@dataclass(frozen=True)
class DeepGOPlus(Ensemble):
    """α · blast-knn + (1 − α) · deepgocnn, with the α that has the best validation Fmax."""

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        if (names := sorted(self.components)) != ["blast-knn", "deepgocnn"]:
            raise GographError(
                f"deepgoplus has the components blast-knn and deepgocnn, not {names}"
                '; start from `extends = "deepgoplus"`'
            )
        state = self.fit_components(task, proteins, context)
        components = self.component_scores(state, task, proteins, task.valid.rows).in_memory()
        results = [fmax(_blend(components, alpha), task.valid) for alpha in ALPHAS]
        return state | {"alpha": np.asarray(ALPHAS[np.argmax(results)])}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        return _blend(self.component_scores(state, task, proteins, rows), state["alpha"])
