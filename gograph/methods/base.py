"""The interface that every predictor implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from gograph.core.arrays import Ints
from gograph.core.evidence import DEFAULT_EMBEDDING_MODEL
from gograph.core.proteins import EVIDENCE, Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task

if TYPE_CHECKING:  # these import JAX, which reading a model's settings should not wait for
    from gograph.exporting.portable import Portable
    from gograph.training.context import FitContext

# Nested dicts with string keys and arrays for leaves, so one save and load serves every method.
State: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Method(ABC):
    """A predictor. Its fields are its settings, and so the schema of its config files.

    A method checks its own settings in `__post_init__` and raises `GographError` for bad ones.
    """

    @property
    def needs(self) -> frozenset[str]:
        """The evidence it cannot be fitted without, named as in `core.proteins.EVIDENCE`.

        It is checked before any compute. "hits" is met by given hits, or by sequences and
        DIAMOND; "embeddings" by given vectors, or by sequences to embed.
        """
        return frozenset()

    @property
    def alternatives(self) -> frozenset[str]:
        """Kinds among `needs` of which any one is enough to predict, if the rest cannot be had."""
        return frozenset()

    @property
    def residues_read(self) -> int | None:
        """The length at which it cuts sequences short, if it does."""
        return None

    @property
    def language_model(self) -> str:
        """The ESM-2 model that embeds a dataset that has sequences but no vectors."""
        return DEFAULT_EMBEDDING_MODEL

    def resolve(self, proteins: Proteins) -> "Method":
        """The settings to train with, for a method that uses whatever evidence there is."""
        return self

    def hit_rows(self, proteins: Proteins, rows: Ints) -> Ints:
        """The proteins whose hits `predict` reads in order to score `rows`."""
        return rows if "hits" in self.needs else rows[:0]

    def training_hit_rows(self, task: Task, proteins: Proteins) -> Ints:
        """The proteins whose hits `fit` reads, besides those that validation needs."""
        return task.train.rows if "hits" in self.needs else task.train.rows[:0]

    def evidence_to_save(self, proteins: Proteins) -> Proteins:
        """The training proteins with only the evidence that a saved model has to carry."""
        return proteins.without(*set(EVIDENCE) - self.needs - {"sequences", "hits"})

    def portable(self, proteins: Proteins) -> "Portable | None":
        """The model's equations in the form that `export` writes, if it has such a form."""
        return None

    def validation_rows(self, task: Task, proteins: Proteins) -> Ints:
        """The validation proteins that can be scored with nothing beyond `needs`."""
        return task.valid.rows

    @abstractmethod
    def fit(self, task: Task, proteins: Proteins, context: "FitContext") -> State:
        """Learn from the task. The task is stored beside the state, which need not repeat it."""

    @abstractmethod
    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        """Score `rows`, which are reference proteins or new ones appended after them."""
