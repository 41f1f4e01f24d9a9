"""What the processes of test_processes.py run."""

import pytest

import gograph
from gograph.esm.embed import Embedder
from gograph.workflows import embed as workflow
from tests.training.support import run_until_killed


def embed(cache, killed_at_block, arguments):
    """Embeds 20 sequences at a time, and logs how many windows each block had to compute."""
    workflow.BLOCK_SEQUENCES = 20
    run_until_killed(gograph.embed, arguments, cache, Embedder, "_compute", killed_at_block)


def refused(message, arguments):
    with pytest.raises(gograph.GographError, match=message):
        gograph.embed(**arguments)
