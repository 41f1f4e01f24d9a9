"""The figures that an epoch is judged by."""

from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from gograph import metrics
from gograph.core.arrays import Tree
from gograph.training.context import Line
from gograph.training.objective import Problem, Variables

FMAX, WEIGHTED_FMAX = "valid_fmax", "valid_weighted_fmax"


class Validator:
    """Scores a problem's validation proteins. Of a joint problem, it averages the aspects."""

    def __init__(self, problem: Problem, weighted: bool) -> None:
        self.problem, self.parts = problem, problem.parts or (problem,)
        self.criterion = WEIGHTED_FMAX if weighted else FMAX  # the figure that picks the epoch
        self._weights = {
            part: metrics.information_accretion(part.task.train.matrix, part.task.ontology)
            for part in (self.parts if weighted else ())
        }

    def figures(self, variables: Variables, data: Tree) -> Line:
        """Entries for the history: None without validation proteins, NaN if a score is."""
        if not len(self.problem.task.valid):
            return dict.fromkeys((FMAX, self.criterion))
        each = {part.task.aspect: self._figures(part, variables, data) for part in self.parts}
        means = {key: fmean(own[key] for own in each.values()) for key in (FMAX, self.criterion)}
        return means | ({"aspects": each} if self.problem.parts else {})

    def warm_up(self, variables: Variables, data: Tree) -> None:
        """Compiles the model's scoring ahead of the first epoch's end."""
        for part in self.parts if len(self.problem.task.valid) else ():
            part.validate(variables, data)

    def _figures(self, part: Problem, variables: Variables, data: Tree) -> dict[str, float]:
        broken: list[bool] = []

        def noting_nan(block: ArrayLike) -> ArrayLike:
            broken.append(bool(np.isnan(np.asarray(block).max())))
            return block

        scores = part.validate(variables, data).map(noting_nan)
        figures = {FMAX: float(metrics.fmax(scores, part.task.valid))}
        if part in self._weights:
            weights = self._weights[part]
            figures[WEIGHTED_FMAX] = float(metrics.fmax(scores, part.task.valid, weights))
        return dict.fromkeys(figures, float("nan")) if any(broken) else figures
