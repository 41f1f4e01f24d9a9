"""What is written to a file or shown on a page: the pairs that pass a cut, and their routes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Strings, descending, offsets_of, stable_order
from gograph.core.ontology import ASPECTS, Ontology

FIGURES = 3  # significant figures in a score, as CAFA asks
UNSCORED = "unscored"


@dataclass(frozen=True, eq=False)
class Routes:
    """How each protein of a block was scored."""

    ids: Strings  # [proteins]
    routes: dict[str, Strings]  # by aspect, [proteins]; UNSCORED where no route was open
    via: dict[str, Strings]  # by aspect, [proteins] the protein that a route went through, or ""
    notes: Strings  # [proteins] what else its owner should know, such as a truncation

    @property
    def scored(self) -> Bools:
        """[proteins] in any aspect."""
        return np.logical_or.reduce([routes != UNSCORED for routes in self.routes.values()])


@dataclass(frozen=True, eq=False)
class Predictions:
    """A block of proteins' terms, by protein and then by falling score, with no roots.

    Among equal scores an ancestor comes before its descendants. So if the scores obey the true
    path rule, any number of a protein's first pairs obeys it too.
    """

    ontology: Ontology
    ids: Strings  # [proteins]
    taxa: Ints  # [proteins]
    protein: Ints  # [pairs] positions in `ids`
    term: Ints  # [pairs] ontology indices
    score: Floats  # [pairs] float32, rounded to FIGURES

    @classmethod
    def of(
        cls,
        ontology: Ontology,
        ids: Strings,
        taxa: Ints,
        blocks: Iterable[tuple[Ints, Floats, float]],
    ) -> "Predictions":
        """From each aspect's terms, its [proteins, terms] scores, and the least score to keep."""
        pairs = [_passing(ontology, *block) for block in blocks]
        protein, term, score = map(np.concatenate, zip(*pairs, strict=True))
        rank = np.argsort(np.argsort(ontology.depth, kind="stable"))
        order = stable_order(protein, descending(score), rank[term])
        return cls(ontology, ids, taxa, protein, term, score).take(order)

    def __len__(self) -> int:
        return len(self.term)

    def take(self, pairs: Ints | Bools) -> "Predictions":
        return replace(
            self, protein=self.protein[pairs], term=self.term[pairs], score=self.score[pairs]
        )

    @property
    def aspect(self) -> Ints:
        """[pairs] indices into ASPECTS."""
        return self.ontology.aspects[self.term]

    @property
    def counts(self) -> Ints:
        """[proteins, aspects] the number of pairs."""
        counts = np.bincount(self._cells, minlength=len(self.ids) * len(ASPECTS))
        return counts.reshape(-1, len(ASPECTS))

    def specific(self) -> "Predictions":
        """Without the terms that are implied by another term of the same protein."""
        if not len(self):
            return self
        shape = (len(self.ids), len(self.ontology))
        held = sparse.csr_array((np.ones(len(self), bool), (self.protein, self.term)), shape)
        implied = (held @ self.ontology.parents).sorted_indices()
        return self.take(~implied[self.protein, self.term])

    def capped(self, terms: int) -> "Predictions":
        """Each protein's best `terms` pairs, over all aspects."""
        return self._leading(self.protein, terms)

    def best_in_aspects(self, terms: int) -> "Predictions":
        """Each protein's best `terms` pairs in each aspect, grouped by aspect."""
        grouped = self.by_aspect()
        return grouped._leading(grouped._cells, terms)

    def by_aspect(self) -> "Predictions":
        """In the order that people read: each protein's pairs grouped by aspect."""
        return self.take(np.argsort(self._cells, kind="stable"))

    @property
    def _cells(self) -> Ints:
        return self.protein * len(ASPECTS) + self.aspect

    def _leading(self, groups: Ints, count: int) -> "Predictions":
        starts = offsets_of(np.bincount(groups))
        return self.take(np.arange(len(self)) - starts[groups] < count)


def _passing(
    ontology: Ontology, terms: Ints, values: Floats, cut: float
) -> tuple[Ints, Ints, Floats]:
    least = max(np.float32(cut), np.finfo(np.float32).tiny)  # a score of zero predicts nothing
    cells = np.flatnonzero(values >= np.where(ontology.roots[terms], np.float32(np.inf), least))
    protein, column = np.divmod(cells, len(terms))
    return protein, terms[column], rounded(values[protein, column])


def rounded(scores: Floats) -> Floats:
    """Positive scores to FIGURES significant figures. It never reverses the order of two."""
    scale = 10.0 ** (FIGURES - 1 - np.floor(np.log10(scores, dtype=np.float64)))
    return (np.rint(scores * scale) / scale).astype(np.float32)


def precision_at(curve: Floats, scores: Floats) -> Floats:
    """Read a curve with one value for each score level 0, 0.01, …, 1."""
    levels = np.linspace(0, 1, len(curve)).astype(np.float32)
    return curve[np.searchsorted(levels, scores, side="right") - 1]
