"""Predicted scores, computed a block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gograph.core.arrays import Bools, Floats, Ints, Strings, padded_blocks

CHUNK_CELLS = 7 << 20  # under 32 MB: above that, malloc asks the system for new memory each time


def block_height(proteins: int, terms: int) -> int:
    """How many proteins to score at a time: a power of two that keeps within `CHUNK_CELLS`."""
    rows = min(CHUNK_CELLS // max(terms, 1), 2 * proteins - 1, 4096)
    return 1 << (max(rows, 1).bit_length() - 1)


@dataclass(frozen=True, eq=False)
class Scores:
    """Proteins × terms in [0, 1]. The whole can exceed memory, so it is a function of rows.

    `compute` maps positions among these proteins (not rows of `Proteins`) to a float32
    [positions, terms] array, on the host or on a device, with zeros for an unscored protein.
    A protein's scores do not depend on the others in the call.
    """

    terms: Ints  # [terms] ascending ontology indices
    routes: Strings  # [proteins] how each was scored ("node", "best hit", …); "" if it was not
    compute: Callable[[Ints], ArrayLike]
    via: Ints | None = None  # [proteins] the row of `Proteins` that a route went through, or -1

    @classmethod
    def of(cls, terms: Ints, values: Floats, route: str = "given") -> "Scores":
        """Scores that are already in memory. A run of rows is handed out without a copy."""
        shared = values.view()
        shared.flags.writeable = False

        def compute(positions: Ints) -> Floats:
            if len(positions) and (np.diff(positions) == 1).all():
                return shared[positions[0] : positions[-1] + 1]
            return shared[positions]

        return cls(terms, np.full(len(values), route, dtype=object), compute)

    def __len__(self) -> int:
        return len(self.routes)

    @property
    def scored(self) -> Bools:
        return self.routes != ""

    @property
    def chunk_rows(self) -> int:
        return block_height(len(self), len(self.terms))

    def chunks(self) -> Iterator[tuple[Ints, ArrayLike]]:
        """Positions and their scores, in order.

        Every block has `chunk_rows` rows, so jitted code on either side compiles once: the last
        one repeats its final protein, and the rows past `len(positions)` are to be ignored.
        """
        for positions, padded in padded_blocks(len(self), self.chunk_rows):
            yield positions, self.compute(padded)

    def take(self, chosen: Ints) -> "Scores":
        """The scores of some of these proteins, by position."""
        via = None if self.via is None else self.via[chosen]
        return Scores(self.terms, self.routes[chosen], lambda at: self.compute(chosen[at]), via)

    def map(self, change: Callable[[ArrayLike], ArrayLike]) -> "Scores":
        """The same proteins and terms, with `change` applied to every block of scores."""
        return replace(self, compute=lambda positions: change(self.compute(positions)))

    def in_memory(self) -> "Scores":
        """The same scores, computed once, for a caller that reads them many times."""
        return replace(self, compute=self.dense().__getitem__)

    def dense(self) -> Floats:
        """[proteins, terms], all at once."""
        values = np.empty((len(self), len(self.terms)), np.float32)
        for positions, block in self.chunks():
            values[positions] = np.asarray(block)[: len(positions)]
        return values
