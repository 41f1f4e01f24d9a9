"""Predictions in another release of GO than the model's."""

from dataclasses import replace

import numpy as np

from gograph.core.arrays import spans
from gograph.core.errors import GographError
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.predictions import Predictions
from gograph.taxonomy.constraints import TaxonConstraints


class ReleaseMap:
    """Follows replaced terms, drops obsolete ones, and propagates over the new release's edges."""

    def __init__(self, old: Ontology, constraints: TaxonConstraints, aspects: list[str]) -> None:
        self.old, self.new, self._constraints = old, constraints.ontology, constraints
        self.successors = self.new.find(old.ids)  # -1 for a term that is gone
        if (self.successors[~old.roots] < 0).all():
            raise GographError("--ontology has none of the model's terms; give a release of GO")
        self._written = np.isin(self.new.aspects, [ASPECTS.index(a) for a in aspects])
        self._calls = np.zeros(len(old), np.int64)

    def __call__(self, block: Predictions) -> Predictions:
        self._calls += np.bincount(block.term, minlength=len(self.old))
        block = block.take(self.successors[block.term] >= 0)
        terms, above = self.successors[block.term], self.new.ancestors
        masks, which = self._constraints.masks(block.clades)
        counts = np.diff(above.indptr)[terms] * ~masks[which[block.protein], terms]
        block = replace(
            block.take(np.repeat(np.arange(len(block)), counts)),
            ontology=self.new,
            term=above.indices[spans(above.indptr[terms], counts)],
        )
        return block.take((self._written & ~self.new.roots)[block.term]).distinct()

    @property
    def notice(self) -> str:
        gone = self.successors < 0
        replaced = ~gone & (self.new.ids[self.successors] != self.old.ids)
        followed, dropped = (
            f"{np.count_nonzero(self._calls[terms]):,} terms ({self._calls[terms].sum():,} calls)"
            for terms in (replaced, gone)
        )
        return (
            f"In GO {self.new.release or 'as given'}: {followed} were replaced and followed; "
            f"{dropped} are obsolete or missing, and were dropped."
        )
