import numpy as np
import pytest

from gograph.esm.batches import ROW_TOKENS, ROW_WINDOWS, WINDOW, pack, windows
from tests.tiny_esm import sequences_of


@pytest.mark.parametrize("length", [1, WINDOW, WINDOW + 1, 2 * WINDOW, 35_213])
def test_windows_cover_a_sequence_evenly(length):
    (sequence,) = sequences_of(length)
    lengths = [len(piece) for piece in windows(sequence)]
    assert b"".join(windows(sequence)) == sequence
    assert min(lengths) + 1 >= max(lengths) <= WINDOW
    assert (len(lengths) - 1) * WINDOW < length


@pytest.mark.parametrize("longest", [5, 300, WINDOW])
def test_packing_keeps_every_window_and_wastes_little(longest):
    pieces = sequences_of(*np.random.default_rng(0).integers(1, longest + 1, 500))
    rows = pack(pieces)
    sizes = [sum(len(window) + 2 for window in row) for row in rows]
    assert sorted(window for row in rows for window in row) == sorted(pieces)
    assert max(sizes) <= ROW_TOKENS and max(map(len, rows)) <= ROW_WINDOWS
    assert len(rows) <= 1.1 * max(sum(sizes) / ROW_TOKENS, len(pieces) / ROW_WINDOWS) + 1
