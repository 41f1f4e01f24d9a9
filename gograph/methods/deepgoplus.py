"""DeepGOPlus: a weighted mean of DiamondScore and a sequence CNN (Kulmanov and Hoehndorf, 2020)."""

from dataclasses import dataclass

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.ensemble import Ensemble, Panel
from gograph.metrics import fmax
from gograph.training.context import Context

ALPHAS = np.linspace(0, 1, 21, dtype=np.float32)


def _blend(panel: Panel, alpha: Floats) -> Scores:
    def compute(positions: Ints) -> Floats:
        homology, cnn = panel.blocks(positions)
        return alpha * homology + (1 - alpha) * cnn

    return Scores(panel.terms, panel.routes, compute, panel.via)


@dataclass(frozen=True)
class DeepGOPlus(Ensemble):
    """α · blast-knn + (1 − α) · deepgocnn, with the α that has the best validation Fmax."""

    def fit(self, task: Task, proteins: Proteins, context: Context) -> State:
        if (names := sorted(self.components)) != ["blast-knn", "deepgocnn"]:
            raise GographError(
                f"deepgoplus has the components blast-knn and deepgocnn, not {names}"
                '; start from `extends = "deepgoplus"`'
            )
        state = self.fit_components(task, proteins, context)
        panel = self.panel(state, task, proteins, task.valid.rows).in_memory()
        results = [fmax(_blend(panel, alpha), task.valid) for alpha in ALPHAS]
        return state | {"alpha": np.asarray(ALPHAS[np.argmax(results)])}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        return _blend(self.panel(state, task, proteins, rows), state["alpha"])
