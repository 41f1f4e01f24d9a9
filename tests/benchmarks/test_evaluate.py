import pytest

from benchmarks.evaluate import timed


def test_a_baseline_past_its_limit_is_ended_and_marked():
    assert timed(["true"], 60)["finished"]
    assert not timed(["sleep", 60], 0.05)["finished"]
    with pytest.raises(SystemExit, match="false failed"):
        timed(["false"], 60)
