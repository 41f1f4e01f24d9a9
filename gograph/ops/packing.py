"""Sequences as arrays of letters, and their packing into tiles so that padding costs no work."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from gograph.core.arrays import Ints
from gograph.core.evidence import AMINO_ACIDS, UNKNOWN_RESIDUE, Sequences

ALPHABET = AMINO_ACIDS + UNKNOWN_RESIDUE  # a letter is its index here
PAD = len(ALPHABET)  # the letter past the end of a sequence; its one-hot vector is all zeros
TILE_BITS = 6
TILE = 1 << TILE_BITS  # windows in a tile

# Tiles are processed a chunk at a time. On a CPU a chunk is small enough to stay in cache. An
# accelerator pays for every turn of a loop, so its chunk holds a whole batch of usual proteins.
CPU_CHUNK_TILES = 32
ACCELERATOR_TILES_PER_PROTEIN = 11

UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}

_CODES = bytes.maketrans(f"{ALPHABET}-".encode(), bytes(range(PAD + 1)))
Carry = TypeVar("Carry")


def encode(sequences: Sequences, rows: Ints, length: int) -> Ints:
    """[rows, length] uint8 letters: the start of each sequence, then `PAD`."""
    text = b"".join([sequences[row][:length].ljust(length, b"-") for row in rows])
    return np.frombuffer(text.translate(_CODES), np.uint8).reshape(len(rows), length)


class Tiles(NamedTuple):
    """Runs of `TILE` consecutive windows, each run from one protein, in batch order."""

    owners: jax.Array  # [tiles] the protein's row in the batch
    starts: jax.Array  # [tiles] where its first window starts in the protein
    letters: jax.Array  # [tiles, TILE + width - 1] int32; all `PAD` in an unused tile

    def tap(self, offset: int | jax.Array) -> jax.Array:
        """[tiles, TILE] the letter at one offset into each window."""
        return lax.dynamic_slice_in_dim(
            self.letters, offset, TILE, axis=1, allow_negative_indices=False
        )


def fold_tiles(
    visit: Callable[[Carry, Tiles], Carry], carry: Carry, letters: jax.Array, width: int
) -> Carry:
    """Fold `visit` over the windows that start at the residues of [batch, length] `letters`.

    Tiles come in chunks of one shape, and the loop's trip count is the number of chunks that
    hold residues. One compiled program thus serves any lengths, at the cost of the real ones.
    """
    batch, length = letters.shape
    counts = -(-(letters != PAD).sum(1) // TILE)
    ends = jnp.cumsum(counts)

    def in_chunks(size: int, carry: Carry) -> Carry:
        def step(chunk: jax.Array, carry: Carry) -> Carry:
            tiles = chunk * size + jnp.arange(size)
            owners = (tiles[:, None] >= ends[:-1]).sum(1)
            starts = (tiles - (ends - counts)[owners]) * TILE
            places = starts[:, None] + jnp.arange(TILE + width - 1)
            found = letters.at[owners[:, None], places].get(mode="fill", fill_value=PAD)
            return visit(carry, Tiles(owners, starts, found.astype(jnp.int32)))

        return lax.fori_loop(0, -(-ends[-1] // size), step, carry)

    most = batch * -(-length // TILE)
    return lax.platform_dependent(
        carry,
        cpu=partial(in_chunks, min(most, CPU_CHUNK_TILES)),
        default=partial(in_chunks, min(most, batch * ACCELERATOR_TILES_PER_PROTEIN)),
    )
