"""How the rows of a sparse matrix are cut up for `ops.sparse`, when their lengths are foreseeable.

The first entries of every row (its head) are summed in one pass over all rows. The rest of a longer
row (its tail) is cut into tiles. Knowing the most tiles that there can be gives the product fixed
shapes and no loop, so XLA can fuse whatever follows it into the pass over the heads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gograph.core.arrays import Ints

LONGEST_HEAD = 32
TILE_SIZES = (4, 8, 16, 32)
# Standard deviations of padding above the mean size. Every step pays for the padding, while a batch
# that overflows it (roughly one in 10,000) costs a second compilation.
DEVIATIONS, SPARE = 4.5, 32

# Costs on a CPU, in units of adding one row that is in the cache, as a padding entry is.
TILE_COST = 20  # a tile's sum is stored, and then added to its row's
LONG_ROW_COST = 8
UNROLLING_COST = 600  # each entry of a head or a tile lengthens the program that is compiled


def room_for(sizes: Ints) -> Ints:
    """From the [trials, ...] sizes of some random batches, sizes that nearly every batch fits."""
    likely = np.maximum(sizes.mean(0) + DEVIATIONS * sizes.std(0), sizes.max(0))
    return np.asarray(likely + SPARE, int)


def grown(size: int) -> int:
    """A padded size, after a batch did not fit."""
    return size + size // 4 + 1


class Tiling(NamedTuple):
    head: int  # entries of every row
    tile: int  # entries in a tile
    long_rows: int = 0  # the most rows that have a tail
    tiles: int = 0  # the most tiles in all the tails

    @classmethod
    def cheapest(
        cls, trials: Sequence[Ints], height: int, longest: int, head: int | None = None
    ) -> "Tiling":
        """The fastest tiling with room for nearly every matrix that is drawn like the trials.

        Args:
            trials: The lengths of each trial matrix's rows. Empty rows may be left out.
            height: The padded number of rows.
            longest: No row can be longer.
            head: The head's length, if it is not free to be chosen.
        """
        lengths = np.arange(max(trial.max(initial=0) for trial in trials) + 1)
        counts = np.array([np.bincount(trial, minlength=len(lengths)) for trial in trials])

        def with_room(head: int, tile: int) -> Tiling:
            if head >= longest:
                return cls(head, 0)
            tiles = cls(head, tile).tiles_of(lengths)
            long_rows = min(int(room_for(counts @ (tiles > 0))), height)
            return cls(head, tile, long_rows, int(room_for(counts @ tiles)))

        def cost(tiling: Tiling) -> int:
            tails = (tiling.tile + TILE_COST) * tiling.tiles + LONG_ROW_COST * tiling.long_rows
            return height * tiling.head + tails + UNROLLING_COST * (tiling.head + tiling.tile)

        heads = range(1, min(max(longest, 1), LONGEST_HEAD) + 1) if head is None else [head]
        return min((with_room(head, tile) for head in heads for tile in TILE_SIZES), key=cost)

    def tiles_of(self, lengths: Any) -> Any:
        """[rows] the tiles that each row's tail takes."""
        tile = max(self.tile, 1)
        return ((lengths - self.head).clip(0) + tile - 1) // tile

    def holds(self, lengths: Any) -> Any:
        """Whether there is room for rows of these lengths."""
        tiles = self.tiles_of(lengths)
        return ((tiles > 0).sum() <= self.long_rows) & (tiles.sum() <= self.tiles)

    def enlarged(self) -> "Tiling":
        if not self.tile:  # no row can have a tail
            return self
        return self._replace(long_rows=grown(self.long_rows), tiles=grown(self.tiles))
