"""What predictions in one aspect are held to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.ontology import Ontology


@dataclass(frozen=True, eq=False)
class Truth:
    """Some proteins' true terms, the terms that count, and what each protein had before.

    A protein's `known` terms leave both its truth and its predictions.
    """

    ontology: Ontology
    labels: sparse.csr_array  # [proteins, ontology terms] bool, propagated, within `terms`
    terms: Ints  # ascending: those that count, whether true, predicted or neither
    accretion: Floats | None = None  # [ontology terms] for the weighted metrics
    known: sparse.csr_array | None = None  # [proteins, ontology terms] bool, propagated
    training_counts: Ints | None = None  # [ontology terms] for the groups of M-AUPR
    eligible: Bools | None = None  # [proteins] those that an average may be over; None for all

    @classmethod
    def on(
        cls,
        ontology: Ontology,
        labels: sparse.csr_array,
        terms: Ints,
        accretion: Floats | None,
        known: sparse.csr_array | None = None,
        training_counts: Ints | None = None,
    ) -> "Truth":
        """From labels that may hold other terms too."""
        counted = sparse.diags_array(np.isin(np.arange(len(ontology)), terms), dtype=bool)
        labels = (labels @ counted).sorted_indices()
        return cls(ontology, labels, terms, accretion, known, training_counts)

    def __len__(self) -> int:
        return int(self.labels.shape[0])

    @cached_property
    def new(self) -> sparse.csr_array:
        """The labels that were not known, which are the ones to be found."""
        return self.labels if self.known is None else (self.labels > self.known).sorted_indices()

    def take(self, chosen: Ints) -> "Truth":
        """The truth of some of these proteins, by position."""
        known = None if self.known is None else self.known[chosen]
        return replace(self, labels=self.labels[chosen], known=known)

    def weighted_root(self) -> "Truth | None":
        """With the root, if it has a weight: cafaeval's weighted metrics then count it anyway."""
        ontology = self.ontology
        root = ontology.roots & np.isin(ontology.aspects, ontology.aspects[self.terms])
        if self.accretion is None or not self.accretion[root].any():
            return None
        everyone = sparse.csr_array(np.ones((len(self), 1), bool))
        return replace(
            self,
            labels=self.labels + everyone @ sparse.csr_array(root[None]),
            terms=np.union1d(self.terms, np.flatnonzero(root)),
            # Given known terms, CAFA-evaluator-PK does not count a protein that has only the root.
            eligible=None if self.known is None else np.diff(self.labels.indptr) > 0,
        )
