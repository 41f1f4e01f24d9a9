"""An ensemble whose members train on the same batches."""

import threading
from dataclasses import replace

import jax
import numpy as np
import pytest

from gograph.training import placement, step, stream
from gograph.training.context import FitContext
from tests.training.linear import Linear
from tests.training.support import assert_trees

METHOD = Linear(ensemble=3, same_batches=True, epochs=2)


def fit(method, toy, **context):
    return method.fit(toy.tasks["mf"], toy.proteins, FitContext(**context))["models"]


@pytest.fixture
def windows(monkeypatch):
    """The first step of each window that is sampled. An epoch takes several."""
    firsts = []

    def counted(*arguments):
        firsts.append(int(arguments[5]))
        return step.presample(*arguments)

    counted.lower, counted.eval_shape = step.presample.lower, step.presample.eval_shape
    monkeypatch.setattr(stream, "presample", counted)
    monkeypatch.setattr(stream, "STREAM_BYTES", 3000)
    return firsts


def test_each_batch_is_sampled_once_and_members_learn_what_they_would_alone(
    on_cpu, toy, windows, monkeypatch
):
    shared = fit(METHOD, toy)
    assert len(windows) == len(set(windows)) > METHOD.epochs
    monkeypatch.setattr(placement, "BatchStream", lambda steps: None)
    assert_trees(shared, fit(METHOD, toy), 1e-6)
    separate = fit(replace(METHOD, same_batches=False), toy)
    assert_trees(shared["0"], separate["0"], 1e-6)
    kernels = [model["params"]["kernel"] for model in (shared["0"], shared["1"], separate["1"])]
    assert not np.allclose(kernels[0], kernels[1]) and not np.allclose(kernels[1], kernels[2])


def test_a_batch_that_does_not_fit_is_drawn_again_for_every_member(on_cpu, toy, windows):
    assert_trees(fit(replace(METHOD, room=100), toy), fit(METHOD, toy))


def test_a_halt_saves_every_member_and_they_resume_exactly(on_cpu, toy, windows, tmp_path, capsys):
    halt = threading.Event()
    with pytest.raises(SystemExit):
        fit(METHOD, toy, folder=tmp_path, halt=halt, history=lambda line: halt.set())
    assert_trees(fit(METHOD, toy, folder=tmp_path), fit(METHOD, toy))
    assert capsys.readouterr().err.count("resuming") == 3


@pytest.mark.parametrize("same_batches", [False, True])
def test_the_step_that_is_compiled_ahead_is_the_one_that_runs(toy, same_batches):
    compiled = []

    def listen(event, seconds, fun_name="", **details):
        if event.endswith("backend_compile_duration") and "train_steps" in fun_name:
            compiled.append(threading.current_thread())

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        fit(replace(METHOD, room=777, same_batches=same_batches), toy)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert len(compiled) == 1 and compiled != [threading.main_thread()]
