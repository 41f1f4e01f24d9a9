import jax
import numpy as np
import pytest

from gograph.metrics.bins import ScoreBins

EDGES = {
    "thresholds": np.arange(1001) / 1000,
    "bucket starts": np.arange(513) / 512,
    "crowded": np.append(0, 1 - np.geomspace(1, 1e-6, 5000)[1:]),
    "repeated": np.array([0, 0.25, 0.25, 0.25, 1, 1]),
    "only zero": np.zeros(1),
}


@pytest.mark.parametrize("name", EDGES)
def test_a_score_is_placed_at_the_last_edge_not_above_it(name):
    edges = EDGES[name].astype(np.float32)
    near = [np.nextafter(edges, np.float32(towards)) for towards in (0, 1)]
    scores = np.concatenate(
        [edges, *near, np.float32([-0.0, 1]), np.random.default_rng(0).random(999, np.float32)]
    )
    places = jax.jit(ScoreBins.place)(ScoreBins.of(edges), scores, None)
    np.testing.assert_array_equal(places, np.searchsorted(edges, scores, side="right") - 1)
