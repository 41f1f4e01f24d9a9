import numpy as np
import pytest

from gograph.core.arrays import descending, padded_blocks, stable_order
from gograph.core.proteins import EVIDENCE


def listed(evidence, row):
    """One protein's evidence as plain values."""
    if hasattr(evidence, "vectors"):
        return evidence.vectors[row].tolist(), evidence.present[row]
    entries = slice(*evidence.offsets[row : row + 2])
    if hasattr(evidence, "names"):
        return evidence.matrix.indices[entries].tolist()
    return [getattr(evidence, name)[entries].tolist() for name in evidence.BY_ENTRY[:2]]


@pytest.mark.parametrize("kind", EVIDENCE)
def test_appended_copies_have_their_originals_evidence(toy, kind):
    proteins, rows = toy.proteins, np.random.default_rng(0).integers(240, size=30)
    extended = proteins.append(proteins.take(rows)).append(proteins.without(kind).take(rows[:2]))
    before, after = getattr(proteins, kind), getattr(extended, kind)
    for place, row in enumerate([*range(240), *rows]):
        assert listed(after, place) == listed(before, row)
    assert after.present.tolist() == [*before.present, *before.present[rows], False, False]
    assert extended.origin.tolist() == [*range(240), *rows, *rows[:2]]
    assert extended.reference == 240


def test_stable_order_is_lexsort():
    rng = np.random.default_rng(0)
    first, scores = rng.integers(5, size=500), rng.integers(9, size=500).astype(np.float32) / 8
    expected = np.lexsort((-scores, first))
    np.testing.assert_array_equal(stable_order(first, descending(scores)), expected)


def test_the_last_block_is_filled_with_its_last_position():
    blocks = [(real.tolist(), padded.tolist()) for real, padded in padded_blocks(5, 3)]
    assert blocks == [([0, 1, 2], [0, 1, 2]), ([3, 4], [3, 4, 4])]
