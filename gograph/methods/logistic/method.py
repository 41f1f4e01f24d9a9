"""Logistic regression for each term, on signatures or on descriptors of the sequence."""

from dataclasses import dataclass

import jax
import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT, POSITIVE, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.methods.knn import routes_where
from gograph.methods.logistic.descriptors import describe
from gograph.methods.logistic.losses import LogLoss
from gograph.methods.logistic.solver import fit_regressions
from gograph.training.context import FitContext

FEATURES = ("signatures", "3-mers", "biophysics")


@jax.jit
def _chances(
    logits: jax.Array, intercepts: jax.Array, terms: jax.Array, scored: jax.Array
) -> jax.Array:
    return jax.nn.sigmoid(logits + intercepts)[:, terms] * scored[:, None]


@dataclass(frozen=True)
class Logistic(Method):
    """A protein with no signature gets the intercepts alone; one with no sequence is unscored."""

    features: str = "signatures"
    c: float = 1.0  # the inverse of the L2 penalty's strength, as scikit-learn's C
    max_terms: int = 0  # fit only this many of the most frequent terms; 0: all

    def __post_init__(self) -> None:
        if self.features not in FEATURES:
            raise unknown("features", self.features, FEATURES)
        check_ranges(self, c=POSITIVE, max_terms=COUNT.or_zero())

    @property
    def needs(self) -> frozenset[str]:
        return frozenset({"signatures" if self.features == "signatures" else "sequences"})

    def _described(self, proteins: Proteins, rows: Ints) -> Bools:
        if self.features == "signatures":
            return np.ones(len(rows), bool)
        assert proteins.sequences is not None
        return proteins.sequences.present[rows]

    def _features(self, proteins: Proteins, rows: Ints) -> sparse.csr_array | Floats:
        if self.features == "signatures":
            assert proteins.signatures is not None
            return proteins.signatures.matrix[rows]
        assert proteins.sequences is not None
        return describe(self.features, proteins.sequences, rows)

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        train = task.train.where(self._described(proteins, task.train.rows))
        if not len(train):
            raise GographError(f"no {task.aspect} training protein has a sequence; see `prepare`")
        by_frequency = np.argsort(-train.counts[task.terms], kind="stable")
        terms = np.sort(task.terms[by_frequency[: self.max_terms or None]])
        features = self._features(proteins, train.rows)
        state: State = {"terms": terms}
        if not isinstance(features, sparse.csr_array):
            state["mean"], state["axes"] = _principal_axes(features)
            features = (features - state["mean"]) @ state["axes"]
        labels, device = train.matrix[:, terms], context.devices[0]
        models = fit_regressions(features, labels, self.c, device, LogLoss())
        return state | {"models": models._asdict()}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        models, described = state["models"], self._described(proteins, rows)

        def compute(positions: Ints) -> jax.Array:
            features = self._features(proteins, rows[positions])
            if isinstance(features, sparse.csr_array):
                # Only the weights that these proteins use are widened from float16.
                used, columns = np.unique(models["features"][features.indices], return_inverse=True)
                parts = (features.data.astype(np.float32), columns, features.indptr)
                features = sparse.csr_array(parts, shape=(len(positions), len(used)))
            else:
                used, features = models["features"], (features - state["mean"]) @ state["axes"]
            logits = features @ models["weights"][used].astype(np.float32)
            return _chances(logits, models["intercepts"], models["terms"], described[positions])

        if proteins.signatures is not None and self.features == "signatures":
            routes = routes_where(proteins.signatures.present[rows], "signatures", "no signature")
        else:
            routes = routes_where(described, "sequence")
        return Scores(state["terms"], routes, compute)


def _principal_axes(features: Floats) -> tuple[Floats, Floats]:
    """The mean, and the matrix that standardises features and turns them to be uncorrelated.

    An L2 penalty is blind to the turn, and the solver needs far fewer iterations after it.
    """
    spread = features.std(axis=0) + 1e-6
    centred = (features - features.mean(axis=0)) / spread
    _, axes = np.linalg.eigh(centred.T @ centred)
    return features.mean(axis=0), axes / spread[:, None]
