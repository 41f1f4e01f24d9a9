"""The probability of a call. The table, the report, `explain` and `load` all take it from here."""

from functools import cached_property

import numpy as np

from gograph.calibration.probability import TermHierarchy, protein_features
from gograph.core.arrays import Floats, Ints
from gograph.core.proteins import Proteins
from gograph.runs.bundle import Bundle

NO_PROBABILITY = (
    "This model has no calibration, so it gives scores but no probabilities. It was saved before "
    "gograph had them, or had too few validation calls to learn them from; train it again."
)


class Probabilities:
    """Of some proteins' terms in one aspect.

    Args:
        bundle: The model.
        aspect: The aspect of `terms`.
        proteins: The reference proteins and any new ones, with their hits and vectors.
        rows: The proteins that will be asked about.
        terms: The ontology index of each column of their propagated scores.
    """

    def __init__(
        self, bundle: Bundle, aspect: str, proteins: Proteins, rows: Ints, terms: Ints
    ) -> None:
        self.method, self.model = bundle.method, bundle.models[aspect]
        self.proteins, self.rows, self.graph = proteins, rows, TermHierarchy(self.model.task, terms)

    @cached_property
    def _features(self) -> Floats:
        assert self.model.calibration is not None
        hit_rows, clades = (
            self.method.hit_rows(self.proteins, self.rows),
            self.model.calibration.clades,
        )
        kinds, task = self.method.needs, self.model.task
        return protein_features(self.proteins, self.rows, kinds, hit_rows, task, clades)

    def __call__(self, positions: Ints, block: Floats, pairs: tuple[Ints, Ints]) -> Floats:
        """[pairs] float32: the chance that each term is right, or NaN if the model cannot say.

        Args:
            positions: The block's proteins, among `rows`.
            block: [positions, terms] propagated scores.
            pairs: The rows and columns of `block` that are asked about, with their ancestors.
        """
        if self.model.calibration is None:
            return np.full(len(pairs[0]), np.nan, np.float32)
        return self.model.calibration.probabilities(
            self.graph, block, self._features[positions], *pairs
        )
