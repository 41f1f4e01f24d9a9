"""One network over a protein's own evidence and the labels of the proteins that resemble it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse, special

from gograph.core.arrays import Floats, Ints, Tree
from gograph.core.errors import GographError
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.best.batches import (
    ProfileData,
    ProfileInputs,
    ProfileObjective,
    profile_scores,
)
from gograph.methods.best.label_transfer import neighbour_shares, scaled, voters
from gograph.methods.best.model import EvidenceMLP
from gograph.methods.best.routes import check_kinds, routes_by_evidence
from gograph.methods.features import embedding_scale, reference_taxa, standardised
from gograph.methods.trained import Trained
from gograph.ops.sampling import RowTable
from gograph.training.context import FitContext
from gograph.training.objective import Problem, Variables

KINDS = ("network", "signatures", "embeddings", "taxon")
DIRECTIONS = 256  # in which a vote over thousands of terms is summarised
ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Profile(Trained):
    """It trains on every labelled protein, in the network or not, and scores any with evidence.

    No protein votes for itself, so the votes that it trains on are like those of a new protein.
    """

    evidence: tuple[str, ...] = KINDS
    width: int = 512
    layers: int = 1
    dropout: float = 0.5
    min_proteins: int = 10  # training proteins that a term needs to be predicted
    epochs: int = 8
    batch_size: int = 512
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    schedule: str = "one-cycle"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_kinds(self.evidence, KINDS)
        if self.width < 1 or self.layers < 0 or not 0 <= self.dropout < 1:
            raise GographError("width must be at least 1, layers 0 or more, and dropout in [0, 1)")

    @property
    def needs(self) -> frozenset[str]:
        return frozenset(self.evidence) - {"taxon"}

    def problem(self, task: Task, proteins: Proteins) -> Problem:
        layout, rows = self._layout(task, proteins), task.train.rows
        terms, inputs_of = layout["terms"], self._reader(layout, task, proteins)
        blocks = [inputs_of(rows[i : i + ROWS_AT_ONCE]) for i in range(0, len(rows), ROWS_AT_ONCE)]
        signatures = sparse.vstack([block.signatures for block in blocks], format="csr")
        log_odds = special.logit((task.train.counts[terms] + 0.5) / (len(rows) + 1))
        vectors = np.concatenate([block.vectors for block in blocks])
        data = ProfileData(RowTable.of(signatures), vectors, log_odds.astype(np.float32))
        model, valid = self._model(terms, blocks[0]), inputs_of(task.valid.rows)
        parts = tuple((name, part.shape[1]) for name, part in valid.parts.items())
        longest_first = np.sort(np.diff(signatures.indptr))[::-1]

        def objective(batch: int) -> ProfileObjective:
            return ProfileObjective(model, parts, int(longest_first[:batch].sum()) + 1)

        def validate(variables: Variables, data: Tree) -> Scores:
            return Scores.of(terms, np.asarray(profile_scores(model, [variables], valid)))

        return Problem(task, terms, data, objective, validate)

    def fit_together(
        self, tasks: Sequence[Task], proteins: Proteins, contexts: Sequence[FitContext]
    ) -> list[State]:
        states = super().fit_together(tasks, proteins, contexts)
        return [self._layout(t, proteins) | state for t, state in zip(tasks, states, strict=True)]

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        terms, inputs_of = state["terms"], self._reader(state, task, proteins)
        ensemble = jax.device_put(list(state["models"].values()))
        routes = routes_by_evidence(proteins, rows, self.evidence)

        def compute(positions: Ints) -> Floats:
            inputs = inputs_of(rows[positions])
            values = profile_scores(self._model(terms, inputs), ensemble, inputs)
            return np.asarray(values) * (routes[positions] != "")[:, None]

        return Scores(terms, routes, compute)

    def _model(self, terms: Ints, inputs: ProfileInputs) -> EvidenceMLP:
        sizes = inputs.signatures.shape[1], len(terms), self.width, self.layers
        return EvidenceMLP(*sizes, self.dropout, jnp.dtype(self.precision))

    def _layout(self, task: Task, proteins: Proteins) -> State:
        """What turns evidence into inputs. It is saved, so that new proteins cannot shift it."""
        terms = task.frequent_terms(self.min_proteins)
        layout = {"terms": terms, "directions": principal_directions(_balanced(task, terms))}
        if "embeddings" in self.evidence and proteins.embeddings:
            layout["embedding_scale"] = embedding_scale(proteins.embeddings)
        return layout

    def _reader(
        self, layout: State, task: Task, proteins: Proteins
    ) -> Callable[[Ints], ProfileInputs]:
        """A function from rows to their inputs, with each part scaled to a length of 1 to 3."""
        codes = 2 * (_balanced(task, layout["terms"]) @ layout["directions"])
        groups = voters(task, proteins, self.evidence, second=True)
        species = reference_taxa(proteins)
        taxa = proteins.taxa if "taxon" in self.evidence else np.zeros_like(proteins.taxa)
        network = proteins.network if "network" in self.evidence else None
        signatures = proteins.signatures if "signatures" in self.evidence else None
        embeddings = proteins.embeddings if "embeddings" in self.evidence else None
        if embeddings:
            vectors = standardised(embeddings, layout["embedding_scale"])

        def inputs_of(rows: Ints) -> ProfileInputs:
            parts = {"taxon": (taxa[rows, None] == species).astype(np.float32)}
            for name, weights_of in groups.items():
                weights = weights_of(rows)
                total = weights.sum(axis=1)
                parts[name] = _joined(scaled(weights, total) @ codes, total > 0)
            if network:
                degrees = np.log1p(np.diff(network.offsets)[rows]) / 3
                parts["neighbours"] = _joined(parts["neighbours"], degrees)
            if embeddings:
                parts["embedding"] = _joined(3 * vectors[rows], embeddings.present[rows])
                if network:
                    parts["embeddings nearby"] = 3 * (neighbour_shares(network, rows) @ vectors)
            none = sparse.csr_array((len(rows), 1), dtype=bool)
            return ProfileInputs(signatures.matrix[rows] if signatures else none, parts)

        return inputs_of


def _joined(*columns: np.ndarray) -> Floats:
    return np.column_stack([column.astype(np.float32, copy=False) for column in columns])


def _balanced(task: Task, terms: Ints) -> sparse.csr_array:
    """[training proteins, terms] labels, scaled so that the well studied do not outvote others."""
    sizes = np.diff(task.train.matrix.indptr).astype(np.float32)
    return scaled(task.train.matrix[:, terms].astype(np.float32), np.sqrt(sizes))


def principal_directions(labels: sparse.csr_array) -> Floats:
    """[terms, directions] the leading right singular vectors, by Halko et al.'s (2011) method."""
    shape = labels.shape[1], min(DIRECTIONS, *labels.shape)
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(2):
        basis = np.linalg.qr(labels.T @ (labels @ basis))[0]
    projected = labels @ basis
    return basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1]
