"""Labels, and the part of them that a method may learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Ints
from gograph.core.errors import GographError
from gograph.core.ontology import Ontology


@dataclass(frozen=True, eq=False)
class Labels:
    """Some proteins' true terms, as a rule in one aspect: propagated, without roots, never empty.

    The columns span the whole ontology, so that a true term outside a model's vocabulary is
    still there to be counted as missed.
    """

    rows: Ints  # [proteins] ascending rows of the `Proteins`
    matrix: sparse.csr_array  # [proteins, ontology terms] bool

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Labels":
        """From a matrix with a row for every protein. Proteins with no term are left out."""
        rows = np.flatnonzero(np.diff(matrix.indptr))
        return cls(rows, matrix[rows])

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, rows: Ints) -> sparse.csr_array:
        """[rows, ontology terms] the labels of any rows of `Proteins`; none for -1 or a new row."""
        positions = np.searchsorted(self.rows, rows)
        found = np.flatnonzero(np.append(self.rows, np.int64(-2))[positions] == rows)
        entries = np.ones(len(found), bool), (found, positions[found])
        chosen = sparse.csr_array(entries, shape=(len(rows), len(self)))
        return (chosen @ self.matrix).sorted_indices()

    def where(self, keep: Bools) -> "Labels":
        """The proteins marked in `keep`, which has one flag for each of `rows`."""
        return Labels(self.rows[keep], self.matrix[np.flatnonzero(keep)])

    @cached_property
    def counts(self) -> Ints:
        """[ontology terms] how many of the proteins have each term."""
        return np.bincount(self.matrix.indices, minlength=self.matrix.shape[1])


@dataclass(frozen=True, eq=False)
class Task:
    """One aspect to learn. Test labels are not in it, so no method can see them."""

    aspect: str
    ontology: Ontology
    train: Labels
    valid: Labels
    other_aspects: Mapping[str, Labels] = field(default_factory=dict)  # their training labels

    @cached_property
    def known(self) -> Labels:
        """Every protein's earlier labels in all aspects: the training labels of each.

        `known.at(proteins.origin[rows])` is what was known about `rows`. It is derived from
        `train`, so holding proteins out of `train` also takes their labels of this aspect out of
        it. A training protein's terms of this aspect are the answer while fitting, not evidence.
        """
        parts = [self.train, *self.other_aspects.values()]
        rows = np.unique(np.concatenate([part.rows for part in parts]))
        return Labels(rows, sum((part.at(rows) for part in parts[1:]), self.train.at(rows)))

    @cached_property
    def terms(self) -> Ints:
        """The vocabulary: every term of a training protein, ascending."""
        return np.flatnonzero(self.train.counts)

    def frequent_terms(self, min_proteins: int) -> Ints:
        """The terms that at least so many training proteins have."""
        terms = np.flatnonzero(self.train.counts >= max(min_proteins, 1))
        if not len(terms):
            raise GographError(
                f"no {self.aspect} term has {min_proteins} training proteins (the commonest has "
                f"{self.train.counts.max()}); lower min_proteins"
            )
        return terms

    def among(self, keep: Bools) -> "Task":
        """The task on the proteins marked in `keep`, which has one flag a row of `Proteins`."""
        return replace(
            self,
            train=self.train.where(keep[self.train.rows]),
            valid=self.valid.where(keep[self.valid.rows]),
            other_aspects={
                aspect: labels.where(keep[labels.rows])
                for aspect, labels in self.other_aspects.items()
            },
        )


def aspect_task(
    aspect: str, ontology: Ontology, training: Mapping[str, Labels], valid: Labels
) -> Task:
    """The task of one aspect, given the training labels of every aspect that has any."""
    others = {name: labels for name, labels in training.items() if name != aspect}
    return Task(aspect, ontology, training[aspect], valid, others)
