"""One network over a protein's own evidence and the labels of the proteins that resemble it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse, special

from gograph.core.arrays import Floats, Ints, Tree
from gograph.core.ontology import ASPECTS
from gograph.core.proteins import Proteins
from gograph.core.ranges import DEPTH, POSITIVE, SHARE, WIDTH, Range, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Labels, Task
from gograph.methods.base import State
from gograph.methods.best.batches import (
    ProfileData,
    ProfileInputs,
    ProfileObjective,
    profile_scores,
)
from gograph.methods.best.clades import memberships, training_clades
from gograph.methods.best.label_transfer import neighbour_shares, same_protein_rows, voters
from gograph.methods.best.model import EvidenceMLP
from gograph.methods.best.routes import CONTEXT, check_kinds, routes_by_evidence
from gograph.methods.best.summaries import LabelSummaries, label_directions
from gograph.methods.features import embedding_scale, reference_taxa, standardised
from gograph.methods.trained import Trained
from gograph.ops.sampling import RowTable
from gograph.training.context import FitContext
from gograph.training.objective import Problem, Variables

# Labels over thousands of terms are summarised by their projection on so many principal axes.
DIRECTIONS, OTHER_DIRECTIONS = 256, 128  # for this aspect, and for the other two together
OTHER_MIN_PROTEINS = 25
ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class ProfileProblem(Problem):
    layout: State  # see `Profile._layout`


@dataclass(frozen=True)
class Profile(Trained):
    """It trains on every labelled protein, in the network or not, and scores any with evidence.

    No protein votes for itself, so the votes that it trains on are like those of a new protein.
    """

    evidence: tuple[str, ...] = ("network", "signatures", "embeddings", "taxon")
    width: int = 512
    layers: int = 1
    dropout: float = 0.5
    min_proteins: int = 10  # training proteins that a term needs to be predicted
    epochs: int = 8
    batch_size: int = 512
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    schedule: str = "one-cycle"
    lineage: bool = False  # describe a species by its clades, and not by a flag of its own
    balance: float = 0.0  # a protein's loss is divided by this power of its number of labels
    f1_weight: float = 0.0  # of the soft F1 loss, beside the cross-entropy summed over terms

    def __post_init__(self) -> None:
        super().__post_init__()
        check_kinds(self.evidence)
        check_ranges(
            self,
            width=WIDTH,
            layers=DEPTH.or_zero(),
            dropout=SHARE,
            balance=Range(0, 1),
            f1_weight=POSITIVE.or_zero(),
        )

    @property
    def needs(self) -> frozenset[str]:
        return frozenset(self.evidence) - CONTEXT

    def problem(self, task: Task, proteins: Proteins) -> ProfileProblem:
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
            entries = int(longest_first[:batch].sum()) + 1
            return ProfileObjective(model, parts, entries, self.balance, self.f1_weight)

        def validate(variables: Variables, data: Tree) -> Scores:
            def compute(positions: Ints) -> jax.Array:
                scored = np.ones(len(positions), bool)
                return profile_scores(model, [variables], valid.take(positions), scored)

            return Scores(terms, np.full(len(task.valid), "profile", object), compute)

        return ProfileProblem(task, terms, data, objective, validate, layout=layout)

    def fit_together(
        self, tasks: Sequence[Task], proteins: Proteins, contexts: Sequence[FitContext]
    ) -> list[State]:
        problems = [self.problem(task, proteins) for task in tasks]
        states = self.fit_problems(problems, contexts)
        return [problem.layout | state for problem, state in zip(problems, states, strict=True)]

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        terms, inputs_of = state["terms"], self._reader(state, task, proteins)
        ensemble = jax.device_put(list(state["models"].values()))
        routes = routes_by_evidence(proteins, rows, self.evidence)

        def compute(positions: Ints) -> jax.Array:
            inputs, scored = inputs_of(rows[positions]), routes[positions] != ""
            return profile_scores(self._model(terms, inputs), ensemble, inputs, scored)

        return Scores(terms, routes, compute)

    def _model(self, terms: Ints, inputs: ProfileInputs) -> EvidenceMLP:
        sizes = inputs.signatures.shape[1], len(terms), self.width, self.layers
        return EvidenceMLP(*sizes, self.dropout, jnp.dtype(self.precision))

    def _layout(self, task: Task, proteins: Proteins) -> State:
        """What turns evidence into inputs. It is saved, so that new proteins cannot shift it."""
        terms = task.frequent_terms(self.min_proteins)
        layout = {"terms": terms, "directions": label_directions(task.train, terms, DIRECTIONS)}
        if "embeddings" in self.evidence and proteins.embeddings:
            layout["embedding_scale"] = embedding_scale(proteins.embeddings)
        if self.lineage:
            layout["clades"] = training_clades(proteins.taxa[task.train.rows])
        if "labels" in self.evidence:
            elsewhere = task.ontology.aspects != ASPECTS.index(task.aspect)
            if len(others := np.flatnonzero(elsewhere & (task.known.counts >= OTHER_MIN_PROTEINS))):
                directions = label_directions(_other_labels(task, others), others, OTHER_DIRECTIONS)
                layout |= {"other_terms": others, "other_directions": directions}
        return layout

    def _reader(
        self, layout: State, task: Task, proteins: Proteins
    ) -> Callable[[Ints], ProfileInputs]:
        """A function from rows to their inputs, with each part scaled to a length of 1 to 3."""
        summaries = LabelSummaries(task.train, layout["terms"], layout["directions"])
        others = None
        if "other_terms" in layout:
            labels = _other_labels(task, layout["other_terms"])
            others = LabelSummaries(labels, layout["other_terms"], layout["other_directions"])
        groups = voters(task, proteins, self.evidence, second=True)
        species = layout["clades"] if self.lineage else reference_taxa(proteins)
        taxa = proteins.taxa if "taxon" in self.evidence else np.zeros_like(proteins.taxa)
        network = proteins.network if "network" in self.evidence else None
        signatures = proteins.signatures if "signatures" in self.evidence else None
        embeddings = proteins.embeddings if "embeddings" in self.evidence else None
        if embeddings and network:
            every_vector = standardised(embeddings, layout["embedding_scale"])

        def inputs_of(rows: Ints) -> ProfileInputs:
            member = memberships(taxa[rows], species, self.lineage).astype(np.float32)
            parts = {"taxon": member / 2 if self.lineage else member}
            for name, weights_of in groups.items():
                parts[name] = summaries.mean(weights_of(rows))
            if network:
                degrees = np.log1p(network.lengths[rows]) / 3
                parts["neighbours"] = _joined(parts["neighbours"], degrees)
            if embeddings:
                own = standardised(embeddings.take(rows), layout["embedding_scale"])
                parts["embedding"] = _joined(3 * own, embeddings.present[rows])
                if network:
                    parts["embeddings nearby"] = 3 * (
                        neighbour_shares(network, rows) @ every_vector
                    )
            if "hits" in self.evidence:
                hits = proteins.hits_of(rows)
                parts["hits"] = _joined(
                    *(each.of_hits(hits) for each in (summaries, others) if each)
                )
            if others:
                same = same_protein_rows(proteins, rows, "hits" in self.evidence)
                parts["own labels"] = others.of_rows(same)
            none = sparse.csr_array((len(rows), 1), dtype=bool)
            return ProfileInputs(signatures.matrix[rows] if signatures else none, parts)

        return inputs_of


def _joined(*columns: np.ndarray) -> Floats:
    return np.column_stack([column.astype(np.float32, copy=False) for column in columns])


def _other_labels(task: Task, terms: Ints) -> Labels:
    """The known labels among `terms`, which belong to the other aspects."""
    known = task.known
    matrix = known.matrix.multiply(np.isin(np.arange(len(task.ontology)), terms)).tocsr()
    matrix.eliminate_zeros()
    return Labels(known.rows, matrix).where(np.diff(matrix.indptr) > 0)
