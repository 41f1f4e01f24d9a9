"""Sequences as batches of one shape: cut into windows, which are packed end to end into rows."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

# The published vocabulary, up to the last letter that a cleaned sequence can hold.
START, PAD, END = 0, 1, 2
LETTERS, FIRST_LETTER = "LAGVSERTIDPKQNFYMHWCX", 4
_TOKENS = bytes.maketrans(LETTERS.encode(), bytes(range(FIRST_LETTER, FIRST_LETTER + len(LETTERS))))

WINDOW = 1022  # the longest sequence that ESM-2 was trained on
ROW_TOKENS = WINDOW + 2  # with START and END
ROW_WINDOWS = 32  # the most windows in a row


class Batch(NamedTuple):
    """Rows of windows, each START, residues, END. Padding fills the rest of a row."""

    tokens: Any  # [rows, ROW_TOKENS]
    positions: Any  # [rows, ROW_TOKENS] within the token's window
    owners: Any  # [rows, ROW_TOKENS] the window's number in its row; ROW_WINDOWS for padding
    lengths: Any  # [rows, ROW_WINDOWS] each window's tokens; 0 past the row's last


def windows(sequence: bytes) -> list[bytes]:
    """The fewest pieces that fit the model, of equal length so that none lacks context."""
    count = -(-len(sequence) // WINDOW)
    cuts = [len(sequence) * piece // count for piece in range(count + 1)]
    return [sequence[cuts[piece] : cuts[piece + 1]] for piece in range(count)]


def pack(pieces: Iterable[bytes]) -> list[list[bytes]]:
    """Rows of windows, by best-fit decreasing: longest first, each into the fullest row it fits."""
    rows: list[list[bytes]] = []
    open_rows: list[tuple[int, int]] = []  # (free tokens, row), sorted
    for window in sorted(pieces, key=len, reverse=True):
        size = len(window) + 2
        fullest = bisect_left(open_rows, (size, 0))
        if fullest < len(open_rows):
            free, row = open_rows.pop(fullest)
        else:
            free, row = ROW_TOKENS, len(rows)
            rows.append([])
        rows[row].append(window)
        if len(rows[row]) < ROW_WINDOWS:
            insort(open_rows, (free - size, row))
    return rows


def make_batch(rows: Sequence[Sequence[bytes]], height: int) -> Batch:
    """The arrays for packed `rows`, followed by empty rows up to `height`."""
    batch = Batch(
        tokens=np.full((height, ROW_TOKENS), PAD, np.int32),
        positions=np.zeros((height, ROW_TOKENS), np.int32),
        owners=np.full((height, ROW_TOKENS), ROW_WINDOWS, np.int32),
        lengths=np.zeros((height, ROW_WINDOWS), np.int32),
    )
    for row, pieces in enumerate(rows):
        start = 0
        for number, window in enumerate(pieces):
            tokens = bytes([START]) + window.translate(_TOKENS) + bytes([END])
            span = row, slice(start, start + len(tokens))
            batch.tokens[span] = np.frombuffer(tokens, np.uint8)
            batch.positions[span] = np.arange(len(tokens))
            batch.owners[span] = number
            batch.lengths[row, number] = len(tokens)
            start += len(tokens)
    return batch
