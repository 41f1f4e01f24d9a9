"""What the processes of test_hosts.py run."""

import os

import jax
import pytest

import gograph
from gograph.annotation import targets
from gograph.homology import diamond
from gograph.training import distributed
from tests.training.support import run_until_killed


def predict(cache, killed_at_search, flags):
    """Scores 8 proteins at a time, and logs how many sequences DIAMOND was given."""
    targets.JOINED = 8
    run_until_killed(gograph.predict, flags, cache, diamond, "search", killed_at_search)


def predict_apart(call, flags):
    """Joins the other process, as `train` would, and then predicts into files of its own."""
    distributed.join(**flags, cluster=None)
    assert gograph.predict(**call).proteins == 29
    jax.distributed.shutdown()  # waits for the other, as a real process does when it exits


def refused(message, path, flags):
    os.environ["PATH"] = path
    with pytest.raises(gograph.GographError, match=message):
        gograph.predict(**flags)
