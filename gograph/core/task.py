"""Labels, and the part of them that a method may learn from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Ints
from gograph.core.errors import GographError
from gograph.core.ontology import Ontology


@dataclass(frozen=True, eq=False)
class Labels:
    """Some proteins' true terms in one aspect: propagated, without the root, never empty.

    The columns span the whole ontology, so that a true term outside a model's vocabulary is
    still there to be counted as missed.
    """

    rows: Ints  # [proteins] ascending rows of the `Proteins`
    matrix: sparse.csr_array  # [proteins, ontology terms] bool

    def __len__(self) -> int:
        return len(self.rows)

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
        )
