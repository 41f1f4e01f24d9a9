from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gograph.metrics.assessment import assess
from gograph.metrics.bootstrap import paired_test, samples
from gograph.metrics.protocols import PROTOCOLS
from tests.metrics.cases import case

CAFA = PROTOCOLS["cafa"]
RESAMPLES = 200


def measured(given, resamples=RESAMPLES):
    return assess(given.scores, given.truth, CAFA, resamples)


@pytest.mark.parametrize(("decimals", "aupr_error"), [(2, 1e-6), (6, 3e-4)])
def test_a_resample_is_the_evaluation_of_the_proteins_drawn(decimals, aupr_error):
    given = case(0, decimals=decimals)
    sampled = measured(given).sampled
    for index in (0, 1, RESAMPLES):
        drawn = np.repeat(np.arange(300), samples(300, RESAMPLES)[index])
        assert len(drawn) == 300
        for metric, (value,) in measured(given.take(drawn), 0).sampled.items():
            error = aupr_error if metric == "aupr" else 0
            assert sampled[metric][index] == approx(value, rel=1e-5, abs=error)


def test_the_interval_is_as_wide_as_the_spread_between_fresh_samples():
    values = [measured(case(seed), 0).summary()["fmax"] for seed in range(40)]
    low, high = measured(case(0)).summary()["intervals"]["fmax"]
    assert low < values[0] < high
    assert high - low == approx(2 * 1.96 * np.std(values), rel=0.35)


def test_pairing_finds_a_gain_that_lies_inside_the_intervals():
    given = case(1)
    better = replace(given, values=(given.values * (1 + 0.04 * given.labels)).clip(max=1))
    first, second = measured(better), measured(given)
    result = first.summary(second)
    assert result["intervals"]["aupr"][0] < second.summary()["aupr"]
    test = result["against"]["aupr"]
    assert test["difference"] == approx(result["aupr"] - second.summary()["aupr"])
    assert test["interval"][0] > 0
    assert test["p"] == approx(2 / (RESAMPLES + 1))
    assert second.summary(second)["against"]["fmax"] == {
        "difference": 0,
        "interval": [0, 0],
        "p": 1,
    }


def test_the_p_value_is_two_sided():
    differences, zeros = np.arange(-5.0, 95.0)[::-1], np.zeros(100)
    assert paired_test(differences, zeros)["p"] == paired_test(zeros, differences)["p"] == 0.14
