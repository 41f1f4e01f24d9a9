import numpy as np
import pytest

from gograph.core.errors import GographError
from gograph.metrics.protocols import PROTOCOLS, protocol_named
from gograph.metrics.thresholds import cuts_of, narrowed


@pytest.mark.parametrize("name", ["cafa", "kaggle", "deepgraphgo"])
def test_float32_passes_the_thresholds_that_float64_passes(name):
    thresholds, rounded = PROTOCOLS[name].thresholds, np.arange(1, 10_001) / 10_000
    cuts = cuts_of(thresholds)

    def passed(edges, scores):
        return np.searchsorted(edges, scores, side="right")

    assert (passed(cuts, rounded.astype(np.float32)) == passed(thresholds, rounded)).all()
    close = np.concatenate([thresholds[1:] + step for step in (-1e-12, 0, 1e-12)]).clip(max=1)
    close = np.append(close, 1e-300)
    assert (passed(cuts, narrowed(close, thresholds)) == passed(thresholds, close)).all()
    assert (narrowed(np.array([0, 1e-300]), thresholds) > 0).tolist() == [False, True]


def test_the_protocols_thresholds():
    cafa, paper = PROTOCOLS["cafa"].thresholds, PROTOCOLS["deepgraphgo"].thresholds
    assert (cafa > np.arange(1, 100) / 100).sum() == 23
    assert paper.tolist() == [level / 100 for level in range(101)]


@pytest.mark.parametrize("setting", [{"step": 0}, {"max_terms": 0}, {"propagation": "mean"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(GographError, match=next(iter(setting))):
        protocol_named("cafa", **setting)
