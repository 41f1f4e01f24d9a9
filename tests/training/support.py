"""Tiny settings, and real processes that start without the cost of importing JAX again."""

import multiprocessing
import os
import signal
import socket

import jax
import numpy as np
import pytest

from gograph.core.errors import GographError
from gograph.data.store import save_dataset
from gograph.methods.config import load_config
from gograph.methods.registry import METHODS
from gograph.runs.run import open_run
from tests.training import linear

SHARED = {"epochs": 2, "batch_size": 22, "ensemble": 1, "learning_rate": 0.01}
SEQUENCE = {"widths": (2, 3), "filters": 4, "min_proteins": 2, "max_length": 60}
TINY = {
    "deepgraphgo": SHARED | {"width": 8, "k": 3},
    "deepgoa": SHARED | SEQUENCE | {"hidden": 8, "dimension": 4, "gcn_width": 4},
    "deepgocnn": SHARED | SEQUENCE,
}
MODELS = ("deepgraphgo", "deepgoa")
PATIENCE_SECONDS = 300

_server = multiprocessing.get_context("forkserver")
_server.set_forkserver_preload(["pytest", "gograph.workflows.train", "gograph.training.manager"])


def tiny(name, **settings):
    return load_config(name, TINY[name] | settings)


@pytest.fixture(scope="module")
def data(toy, tmp_path_factory):
    """The toy dataset on disk, with the linear method registered."""
    folder = tmp_path_factory.mktemp("toy") / "data"
    save_dataset(toy, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METHODS, "linear", linear.PATH)
        yield folder


def _child(devices, function, arguments):
    from gograph.ops import runtime

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", devices)
    jax.config.update("jax_disable_most_optimizations", True)  # compiling is most of the time
    METHODS["linear"] = linear.PATH
    runtime.start()
    function(*arguments)


def spawn(function, *arguments, devices=1):
    """`function` must come from a module that the child can import."""
    process = _server.Process(target=_child, args=(devices, function, arguments), daemon=True)
    process.start()
    return process


def finish(*processes):
    """Their exit codes."""
    for process in processes:
        process.join(PATIENCE_SECONDS)
        process.kill()
    return [process.exitcode for process in processes]


def loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def start_two(function, *calls):
    """Two processes of one job. Each call's last argument is the flags that get its number."""
    joined = {"coordinator": loopback(), "processes": 2}
    return [
        spawn(function, *first, flags | joined | {"process_id": number})
        for number, (*first, flags) in enumerate(calls)
    ]


def run_until_killed(command, flags, cache, owner, name, killed_at):
    """In a child: runs a command, and is killed at the call of `owner.name` with that number.

    The function's first list is its work. How much it was given in all is logged beside `cache`.
    """
    os.environ["GOGRAPH_CACHE"] = str(cache)
    function, counts = getattr(owner, name), []

    def logged(*arguments):
        if len(counts) == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)
        counts.append(next(len(each) for each in arguments if isinstance(each, list)))
        cache.with_suffix(".log").write_text(str(sum(counts)))
        return function(*arguments)

    setattr(owner, name, logged)
    try:
        command(**flags)
    except GographError as error:
        cache.with_suffix(".error").write_text(str(error))
        os._exit(2)  # JAX would wait 100 s for the lost process before it let this one go


def assert_trees(actual, expected, tolerance=0.0):
    """Equal to within `tolerance` of each array's largest value."""
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=tolerance * np.abs(other).max())


def assert_runs(actual, expected, tolerance=0.0):
    """The same weights, and the same epochs in the history, each once."""
    runs = open_run(actual), open_run(expected)
    states = [{a: model.state for a, model in run.bundle.models.items()} for run in runs]
    assert_trees(*states, tolerance)
    lines = [
        sorted((x["aspect"], x["model"], x["epoch"], x["loss"]) for x in r.history) for r in runs
    ]
    assert [line[:3] for line in lines[0]] == [line[:3] for line in lines[1]]
    assert_trees(*([line[3] for line in each] for each in lines), tolerance)
