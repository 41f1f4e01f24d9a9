"""What the methods that learn from sequences alone have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.evidence import Sequences
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT, WIDTH, Range, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.sequence.batches import (
    SequenceData,
    SequenceObjective,
    SequenceScorer,
    for_inference,
)
from gograph.methods.sequence.export import PortableSequenceModel
from gograph.methods.sequence.model import DeepGOAModel, DeepGOCNNModel, SequenceModel
from gograph.methods.trained import Trained
from gograph.ops.packing import encode
from gograph.ops.sparse import SparseMatrix
from gograph.training.context import FitContext
from gograph.training.objective import Problem, Variables

RESIDUES = Range(1, 1_000_000)


@dataclass(frozen=True)
class SequenceTrained(Trained):
    """A protein without a sequence is left out of training, and is not scored."""

    min_proteins: int | None = None  # that a term needs to be learnt; None: as in the paper

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, min_proteins=COUNT.or_zero())

    @property
    def needs(self) -> frozenset[str]:
        return frozenset({"sequences"})

    @abstractmethod
    def published_min_proteins(self, aspect: str) -> int: ...

    def validation_rows(self, task: Task, proteins: Proteins) -> Ints:
        return task.among(sequences_of(proteins).present).valid.rows

    def learnable(self, task: Task, proteins: Proteins) -> tuple[Task, Ints]:
        """The task and its frequent terms, without training proteins that have none of those."""
        task = task.among(sequences_of(proteins).present)
        published = self.published_min_proteins(task.aspect)
        terms = task.frequent_terms(published if self.min_proteins is None else self.min_proteins)
        return replace(task, train=task.train.where(task.train.matrix[:, terms].sum(1) > 0)), terms


@dataclass(frozen=True)
class SequenceMethod(SequenceTrained):
    """A model on convolutions of several widths over one-hot residues."""

    widths: tuple[int, ...] = (8, 16, 24, 32)
    filters: int = 128  # of each width
    max_length: int = 2000  # residues read, from the start of a sequence

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, widths=WIDTH, filters=WIDTH, max_length=RESIDUES)
        if not self.widths or len(set(self.widths)) < len(self.widths):
            raise GographError(f"widths must be distinct positive numbers, not {list(self.widths)}")

    @property
    def residues_read(self) -> int:
        return self.max_length

    @abstractmethod
    def model(self, terms: int) -> SequenceModel: ...

    def graph(self, task: Task, terms: Ints) -> SparseMatrix | None:
        return None

    def portable(self, proteins: Proteins) -> PortableSequenceModel | None:
        if type(self.model(1)) not in (DeepGOAModel, DeepGOCNNModel):
            return None  # a plugin's own network, whose equations the export does not know
        return PortableSequenceModel(proteins, self.widths, self.filters, self.max_length)

    def problem(self, task: Task, proteins: Proteins) -> Problem:
        (task, terms), sequences = self.learnable(task, proteins), sequences_of(proteins)
        length = min(self.max_length, sequences.lengths[task.train.rows].max())
        data = SequenceData(encode(sequences, task.train.rows, length), self.graph(task, terms))
        model = self.model(len(terms))

        def validate(variables: Variables, _: SequenceData) -> Scores:
            ready = for_inference(model, variables, data)
            return self._scores([ready], terms, sequences, task.valid.rows)

        return Problem(task, terms, data, lambda _: SequenceObjective(model), validate)

    def fit_together(
        self, tasks: Sequence[Task], proteins: Proteins, contexts: Sequence[FitContext]
    ) -> list[State]:
        states = super().fit_together(tasks, proteins, contexts)
        for task, state in zip(tasks, states, strict=True):
            model, data = self.model(len(state["terms"])), self.problem(task, proteins).data
            for member, variables in state["models"].items():
                state["models"][member] = for_inference(model, variables, data)
        return states

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        ensemble = list(state["models"].values())
        return self._scores(ensemble, state["terms"], sequences_of(proteins), rows)

    def _scores(
        self, ensemble: list[Variables], terms: Ints, sequences: Sequences, rows: Ints
    ) -> Scores:
        scorer = SequenceScorer(self.model(len(terms)), ensemble, self.max_length)
        routes = np.where(sequences.present[rows], "sequence", "").astype(object)
        return Scores(terms, routes, lambda positions: scorer(sequences, rows[positions]))


def sequences_of(proteins: Proteins) -> Sequences:
    assert proteins.sequences is not None  # `needs` is checked first
    return proteins.sequences


def log_odds(task: Task, terms: Ints) -> Floats:
    """[terms] of each term among the training proteins: the best logit for an unknown protein."""
    shares = (task.train.counts[terms] + 0.5) / (len(task.train) + 1)
    return special.logit(shares).astype(np.float32)
