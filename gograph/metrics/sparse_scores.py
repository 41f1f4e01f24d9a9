"""Predictions held as a list of pairs, as they come from a file."""

from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jax import Array
from jax import numpy as jnp

from gograph.core.arrays import Floats, Ints, offsets_of, spans
from gograph.metrics.pairs import ROWS, Pairs, tiles_of


@dataclass(frozen=True, eq=False)
class SparseScores:
    """Each protein's pairs, in their given order. A pair that repeats takes its highest score."""

    terms: Ints  # [terms] ascending ontology indices
    offsets: Ints  # [proteins + 1]
    columns: Ints  # [pairs] positions in `terms`
    scores: Floats  # [pairs] float32

    @classmethod
    def of(
        cls, proteins: int, terms: Ints, rows: Ints, columns: Ints, scores: Floats
    ) -> "SparseScores":
        order = np.argsort(rows, kind="stable")
        offsets = offsets_of(np.bincount(rows, minlength=proteins))
        return cls(terms, offsets, columns[order], scores[order])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, chosen: Ints) -> "SparseScores":
        """The scores of some of these proteins, by position."""
        lengths = np.diff(self.offsets)[chosen]
        pairs = spans(self.offsets[chosen], lengths)
        return SparseScores(
            self.terms, offsets_of(lengths), self.columns[pairs], self.scores[pairs]
        )

    def dense(self) -> Floats:
        """[proteins, terms], all at once."""
        values = np.zeros((len(self), len(self.terms)), np.float32)
        rows = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        np.maximum.at(values, (rows, self.columns), self.scores)
        return values

    def capped(self, max_terms: int) -> "SparseScores":
        """As cafaeval reads: a protein's rows count until it has more than `max_terms` terms."""
        lengths = np.diff(self.offsets)
        if lengths.max(initial=0) <= max_terms + 1:
            return self
        rows = np.repeat(np.arange(len(self)), lengths)
        positive = np.flatnonzero(self.scores > 0)
        cells = rows[positive] * len(self.terms) + self.columns[positive]
        is_new = np.zeros(len(rows), bool)
        is_new[positive[np.unique(cells, return_index=True)[1]]] = True
        before = offsets_of(is_new)
        keep = before[:-1] - before[self.offsets[rows]] <= max_terms
        return self.of(len(self), self.terms, rows[keep], self.columns[keep], self.scores[keep])

    def block(self, start: int) -> Array:
        """[terms, ROWS] for the proteins from `start` on, made on the device."""
        offsets = self.offsets[start : start + ROWS + 1]
        span = slice(offsets[0], offsets[-1])
        cells = self.columns[span] * ROWS + np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        block = jnp.zeros((len(self.terms), ROWS), jnp.float32)
        for tile in tiles_of(self.scores[span], cells):
            block = _raised(block, tile)
        return block


@partial(jax.jit, donate_argnums=0)
def _raised(block: Array, tile: Pairs) -> Array:
    cells = block.ravel().at[tile.cells]
    return cells.max(tile.scores, mode="promise_in_bounds").reshape(block.shape)
