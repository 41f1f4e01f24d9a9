"""Which of a protein's predicted terms are shown."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gograph.annotation.terms import vague_terms
from gograph.core.arrays import Bools, Floats
from gograph.core.errors import GographError
from gograph.core.ontology import Ontology
from gograph.core.predictions import Predictions
from gograph.runs.bundle import Bundle


def check_selection(min_score: float | None, max_terms: int | None, min_ic: float) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise GographError(f"--min_score is {min_score:g}; give a score between 0 and 1")
    if max_terms is not None and max_terms < 1:
        raise GographError(f"--max_terms is {max_terms}; give 1 or more")
    if not 0 <= min_ic < np.inf:
        raise GographError(f"--min_ic is {min_ic:g}; give 0 or more bits, such as 4")


def information_content(bundle: Bundle, ontology: Ontology) -> Floats:
    """[terms] -log2 of the share of an aspect's training proteins that have the term."""
    successors = ontology.find(bundle.ontology.ids)
    kept = np.flatnonzero(successors >= 0)
    entries = np.ones(len(kept), bool), (kept, successors[kept])
    renaming = sparse.csr_array(entries, shape=(len(successors), len(ontology)))
    shares = np.zeros(len(ontology))
    for model in bundle.models.values():
        labels = ontology.propagate(model.task.train.matrix @ renaming, roots=True)
        shares = np.maximum(shares, labels.sum(axis=0) / labels.shape[0])
    with np.errstate(divide="ignore"):
        return -np.log2(shares)


@dataclass(frozen=True, eq=False)
class Selection:
    left_out: Bools  # [terms]
    specific: bool = False
    max_terms: int | None = None

    @classmethod
    def of(
        cls,
        bundle: Bundle,
        ontology: Ontology,
        specific: bool = False,
        max_terms: int | None = None,
        min_ic: float = 0.0,
    ) -> "Selection":
        """Vague terms are no answer to "what does it do?", so they are never the most specific."""
        left_out = vague_terms(ontology) if specific else np.zeros(len(ontology), bool)
        if min_ic:
            left_out |= information_content(bundle, ontology) < min_ic
        return cls(left_out, specific, max_terms)

    def __call__(self, block: Predictions) -> Predictions:
        block = block.take(~self.left_out[block.term]) if self.left_out.any() else block
        block = block.specific() if self.specific else block
        return block.capped(self.max_terms) if self.max_terms else block
