"""What the processes of test_hosts.py run."""

import os
import signal

import pytest

import gograph
from gograph.annotation import targets
from gograph.homology import diamond
from gograph.training import distributed


def predict(cache, killed_at_search, flags):
    """Scores 8 proteins at a time, and logs how many sequences DIAMOND was given."""
    os.environ["GOGRAPH_CACHE"] = str(cache)
    targets.JOINED = 8
    search, counts = diamond.search, []

    def logged(queries, *others):
        if len(counts) == killed_at_search:
            os.kill(os.getpid(), signal.SIGKILL)
        counts.append(len(queries))
        cache.with_suffix(".log").write_text(str(sum(counts)))
        return search(queries, *others)

    diamond.search = logged
    try:
        gograph.predict(**flags)
    except gograph.GographError as error:
        cache.with_suffix(".error").write_text(str(error))
        os._exit(2)  # JAX would wait 100 s for the lost process before it let this one go


def predict_apart(call, flags):
    """Joins the other process, as `train` would, and then predicts into files of its own."""
    distributed.join(**flags, cluster=None)
    assert gograph.predict(**call).proteins == 29


def refused(message, path, flags):
    os.environ["PATH"] = path
    with pytest.raises(gograph.GographError, match=message):
        gograph.predict(**flags)
