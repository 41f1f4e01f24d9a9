import numpy as np

from gograph.ops.tiling import Tiling


def long_tailed(rng):
    return rng.zipf(1.8, 3000).clip(max=500)


def test_the_cheapest_tiling_holds_matrices_that_it_was_not_shown():
    rng = np.random.default_rng(0)
    tiling = Tiling.cheapest([long_tailed(rng) for _ in range(32)], 3000, 500)
    unseen = [long_tailed(rng) for _ in range(500)]
    assert all(tiling.holds(lengths) for lengths in unseen)
    assert tiling.tiles < 1.6 * np.mean([tiling.tiles_of(lengths).sum() for lengths in unseen])
    assert not tiling.holds(2 * unseen[0] + 8)


def test_rows_have_no_tails_only_if_none_can_be_longer():
    trials = [np.full(5000, 6)] * 4
    assert Tiling.cheapest(trials, 5000, longest=6) == Tiling(6, 0)
    assert Tiling.cheapest(trials, 5000, longest=40).holds(np.r_[trials[0][1:], 40])
