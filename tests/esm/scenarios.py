"""What the processes of test_processes.py run."""

import os
import signal

import pytest

import gograph
from gograph.esm.embed import Embedder
from gograph.workflows import embed as workflow


def embed(cache, killed_at_block, arguments):
    """Embeds 20 sequences at a time, and logs how many windows each block had to compute."""
    os.environ["GOGRAPH_CACHE"] = str(cache)
    workflow.BLOCK_SEQUENCES = 20
    compute, blocks = Embedder._compute, []

    def logged(self, pieces):
        if len(blocks) == killed_at_block:
            os.kill(os.getpid(), signal.SIGKILL)
        blocks.append(len(pieces))
        cache.with_suffix(".log").write_text(str(sum(blocks)))
        return compute(self, pieces)

    Embedder._compute = logged
    try:
        gograph.embed(**arguments)
    except gograph.GographError as error:
        cache.with_suffix(".error").write_text(str(error))
        os._exit(2)  # JAX would wait 100 s for the lost process before it let this one go


def refused(message, arguments):
    with pytest.raises(gograph.GographError, match=message):
        gograph.embed(**arguments)
