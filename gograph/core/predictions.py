"""What is written to a file or shown on a page: the pairs that pass a cut, and their routes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Strings, descending, offsets_of, stable_order
from gograph.core.ontology import ASPECTS, Ontology

FIGURES = 3  # significant figures in a score, as CAFA asks
UNSCORED = "unscored"
_BY_PAIR = ("protein", "term", "score", "probability", "donor")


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

    def take(self, proteins: Ints | slice) -> "Routes":
        return Routes(
            self.ids[proteins],
            {aspect: routes[proteins] for aspect, routes in self.routes.items()},
            {aspect: via[proteins] for aspect, via in self.via.items()},
            self.notes[proteins],
        )


@dataclass(frozen=True, eq=False)
class Predictions:
    """A block of proteins' terms, by protein and then by falling score, with no roots.

    Among equal scores an ancestor comes before its descendants. So if the scores obey the true
    path rule, any number of a protein's first pairs obeys it too.
    """

    ontology: Ontology
    ids: Strings  # [proteins]
    taxa: Ints  # [proteins] as given; 0 where unknown
    clades: Ints  # [proteins] the same, or else what was inferred from hits
    protein: Ints  # [pairs] positions in `ids`
    term: Ints  # [pairs] ontology indices
    score: Floats  # [pairs] float32, rounded to FIGURES
    probability: Floats  # [pairs] float32, NaN where the model gives none
    donor: Ints  # [pairs] the row of a reference protein that passed the term on, or -1

    @classmethod
    def none(cls, ontology: Ontology, ids: Strings, taxa: Ints) -> "Predictions":
        """Some proteins, with no pairs yet."""
        ints, floats = np.zeros(0, np.int32), np.zeros(0, np.float32)
        return cls(ontology, ids, taxa, taxa, ints, ints, floats, floats, ints)

    @classmethod
    def of(
        cls,
        ontology: Ontology,
        ids: Strings,
        taxa: Ints,
        blocks: Iterable[tuple[Ints, Floats, float]],
    ) -> "Predictions":
        """From each aspect's terms, its [proteins, terms] scores, and the least score to keep."""
        empty, parts = cls.none(ontology, ids, taxa), []
        for terms, values, cut in blocks:
            protein, column = passing(ontology, terms, values, cut)
            parts.append(empty.with_pairs(protein, terms[column], values[protein, column]))
        return cls.joined(parts).in_order()

    def with_pairs(
        self,
        protein: Ints,
        term: Ints,
        score: Floats,
        probability: Floats | None = None,
        donor: Ints | None = None,
    ) -> "Predictions":
        """The same proteins with other pairs, in the order given."""
        return replace(
            self,
            protein=protein.astype(np.int32),
            term=term.astype(np.int32),
            score=rounded(score),
            probability=np.full(len(term), np.nan, np.float32)
            if probability is None
            else probability,
            donor=np.full(len(term), -1, np.int32) if donor is None else donor.astype(np.int32),
        )

    @staticmethod
    def joined(parts: Sequence["Predictions"]) -> "Predictions":
        """The pairs of several blocks about the same proteins, one after another."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _BY_PAIR
        }
        return replace(parts[0], **columns)

    def __len__(self) -> int:
        return len(self.term)

    def take(self, pairs: Ints | Bools) -> "Predictions":
        columns: dict[str, Any] = {name: getattr(self, name)[pairs] for name in _BY_PAIR}
        return replace(self, **columns)

    def in_order(self) -> "Predictions":
        rank = np.argsort(np.argsort(self.ontology.depth, kind="stable"))
        return self.take(stable_order(self.protein, descending(self.score), rank[self.term]))

    def distinct(self) -> "Predictions":
        """Each protein and term once, with the best score and probability that it had, in order."""
        if not len(self):
            return self
        pairs = self.take(stable_order(self.protein, self.term, descending(self.score)))
        changes = (np.diff(pairs.protein, prepend=-1) != 0) | (np.diff(pairs.term, prepend=-1) != 0)
        firsts = np.flatnonzero(changes)
        best = np.fmax.reduceat(pairs.probability, firsts)
        return replace(pairs.take(firsts), probability=best).in_order()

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
        implied = (held @ self.ontology.parents @ self.ontology.ancestors).sorted_indices()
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


def passing(ontology: Ontology, terms: Ints, values: Floats, cut: float) -> tuple[Ints, Ints]:
    """The rows and columns of the [proteins, terms] scores that reach a cut, roots apart."""
    least = max(np.float32(cut), np.finfo(np.float32).tiny)  # a score of zero predicts nothing
    cells = np.flatnonzero(values >= np.where(ontology.roots[terms], np.float32(np.inf), least))
    protein, column = np.divmod(cells, len(terms))
    return protein, column


def rounded(scores: Floats, dtype: type = np.float32) -> Floats:
    """Positive scores to FIGURES significant figures. It never reverses the order of two."""
    scale = 10.0 ** (FIGURES - 1 - np.floor(np.log10(scores, dtype=np.float64)))
    return (np.rint(scores * scale) / scale).astype(dtype)
