import re
from dataclasses import replace

import jax
import numpy as np
import optax
import pytest

from gograph import metrics
from gograph.core.errors import GographError
from gograph.ops.mesh import data_mesh
from gograph.training import loop, step
from gograph.training.context import FitContext
from gograph.training.job import BatchOrder, Optimizer
from gograph.training.step import DeviceLabels, TrainState, train_steps
from tests.training.linear import Linear
from tests.training.support import MODELS, assert_trees, tiny


def fit(method, toy, task=None, **context):
    lines = []
    context = FitContext(**{"history": lines.append, "replay": lines.append} | context)
    return method.fit(task or toy.tasks["mf"], toy.proteins, context), lines


def crash_after(epoch):
    def history(line):
        if line["epoch"] == epoch:
            raise InterruptedError

    return history


@pytest.mark.parametrize("devices", [1, 3, 4, 8])
@pytest.mark.parametrize("size", [1, 22, 1000])
def test_an_epoch_holds_each_example_once_in_batches_that_ignore_the_devices(toy, size, devices):
    problem = Linear().problem(toy.tasks["mf"], toy.proteins)
    schedule = BatchOrder(problem, size, seed=3)
    alone, split = schedule.batches(1, 1), schedule.batches(1, devices)
    assert sorted(split[split >= 0]) == list(range(len(problem.task.train)))
    assert split.shape[1] % devices == 0
    np.testing.assert_array_equal(split[:, : alone.shape[1]], alone)
    assert (schedule.batches(2, 1) != alone).any()


def test_it_learns_and_reports_each_epoch(toy):
    _, lines = fit(Linear(), toy)
    assert [line["epoch"] for line in lines] == [1, 2, 3, 4]
    assert {line["steps"] for line in lines} == {-(-len(toy.tasks["mf"].train) // 22)}
    assert lines[-1]["loss"] < lines[0]["loss"] and lines[-1]["valid_fmax"] > lines[0]["valid_fmax"]
    assert [line["compile_seconds"] > 0 for line in lines] == [True, False, False, False]


def test_one_compiled_step_serves_every_seed_rate_decay_and_length(toy):
    method = Linear(schedule="one-cycle")
    first, programs = fit(method, toy)[0], train_steps._cache_size()
    for change in ({"seed": 1}, {"learning_rate": 0.5}, {"weight_decay": 0.1}, {"epochs": 2}):
        other = fit(replace(method, **change), toy)[0]
        kernels = (state["models"]["0"]["params"]["kernel"] for state in (first, other))
        assert not np.array_equal(*kernels)
    assert train_steps._cache_size() == programs


@pytest.mark.parametrize("steps", [1, 4, 23])
def test_one_cycle_is_the_warm_up_and_cosine_of_optax(steps):
    expected = optax.warmup_cosine_decay_schedule(0.5 / 25, 0.5, steps // 5, steps)
    found = jax.jit(Optimizer._one_cycle)(Optimizer(0.5, steps), np.arange(steps))
    np.testing.assert_allclose(found, jax.jit(expected)(np.arange(steps)), atol=1e-6)


def test_members_of_an_ensemble_are_the_models_of_successive_seeds(toy):
    models = fit(Linear(ensemble=2, seed=4), toy)[0]["models"]
    assert_trees(models["1"], fit(Linear(seed=5), toy)[0]["models"]["0"])
    assert (models["0"]["params"]["kernel"] != models["1"]["params"]["kernel"]).all()


@pytest.mark.parametrize(("patience", "epochs"), [(0, 4), (1, 3)])
def test_the_best_epoch_is_kept_and_patience_stops_early(toy, monkeypatch, patience, epochs):
    values = iter([0.1, 0.5, 0.5, 0.3])
    monkeypatch.setattr(metrics, "fmax", lambda scores, labels: next(values))
    state, lines = fit(Linear(patience=patience), toy)
    assert len(lines) == epochs
    assert state["models"]["0"]["batch_stats"]["seen"] == 2 * len(toy.tasks["mf"].train)


def test_the_epoch_can_be_chosen_by_weighted_fmax(toy, monkeypatch):
    plain, weighted, task = iter([0.9, 0.5, 0.5, 0.3]), iter([0.1, 0.2, 0.4, 0.3]), toy.tasks["mf"]

    def fmax(scores, labels, weights=None):
        if weights is None:
            return next(plain)
        assert (weights == metrics.information_accretion(task.train.matrix, task.ontology)).all()
        return next(weighted)

    monkeypatch.setattr(metrics, "fmax", fmax)
    state, lines = fit(Linear(select_by="weighted-fmax"), toy)
    assert (lines[2]["valid_fmax"], lines[2]["valid_weighted_fmax"]) == (0.5, 0.4)
    assert state["models"]["0"]["batch_stats"]["seen"] == 3 * len(task.train)


def test_validation_scores_that_are_not_numbers_stop_training(toy):
    vectors = toy.proteins.embeddings.vectors.copy()
    vectors[toy.tasks["mf"].valid.rows[-1]] = np.nan
    broken = replace(toy.proteins, embeddings=replace(toy.proteins.embeddings, vectors=vectors))
    with pytest.raises(GographError, match="a validation score is not finite"):
        fit(Linear(), replace(toy, proteins=broken))


def test_a_model_too_large_for_the_device_is_refused(toy, monkeypatch):
    monkeypatch.setattr(loop, "_memory", lambda device: 100)
    with pytest.raises(GographError, match="smaller model"):
        fit(Linear(), toy)


def test_without_validation_proteins_the_last_epoch_is_kept(toy):
    task = toy.tasks["mf"]
    state, _ = fit(Linear(), toy, replace(task, valid=task.valid.where(task.valid.rows < 0)))
    assert state["models"]["0"]["batch_stats"]["seen"] == 4 * len(task.train)


def test_a_batch_that_does_not_fit_is_drawn_again_whole(toy):
    assert_trees(fit(Linear(room=100), toy)[0], fit(Linear(), toy)[0])


def test_a_loss_that_is_not_finite_stops_training_and_keeps_the_checkpoint(toy, tmp_path):
    method, saving = Linear(), {"folder": tmp_path, "checkpoint_seconds": 0}
    with pytest.raises(InterruptedError):
        fit(method, toy, history=crash_after(2), **saving)
    vectors = toy.proteins.embeddings.vectors * np.nan
    broken = replace(toy.proteins, embeddings=replace(toy.proteins.embeddings, vectors=vectors))
    with pytest.raises(GographError, match=r"loss is not finite.*learning_rate"):
        fit(method, replace(toy, proteins=broken), **saving)
    replayed = []
    assert_trees(fit(method, toy, replay=replayed.append, **saving)[0], fit(method, toy)[0])
    assert [line["epoch"] for line in replayed] == [1]


def test_a_finished_member_is_not_trained_again(toy, tmp_path):
    state, lines = fit(Linear(ensemble=2), toy, folder=tmp_path)
    again, replayed = fit(Linear(ensemble=2), toy, folder=tmp_path, history=crash_after(1))
    assert_trees(again, state)
    assert replayed == lines


@pytest.mark.parametrize("name", MODELS)
def test_models_compile_once_and_resume_exactly(on_cpu, toy, tmp_path, name):
    method, compiled, at_epoch = tiny(name, ensemble=2), [], []

    def listen(event, seconds, **details):
        compiled.extend([event] * event.startswith("/jax/core/compile/jaxpr_to_mlir"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        state, _ = fit(method, toy, history=lambda line: at_epoch.append(len(compiled)))
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert at_epoch == [at_epoch[0]] * 4
    with pytest.raises(InterruptedError):
        fit(method, toy, folder=tmp_path, checkpoint_seconds=0, history=crash_after(2))
    replayed = []
    assert_trees(fit(method, toy, folder=tmp_path, replay=replayed.append)[0], state)
    assert len(replayed) == 1


@pytest.mark.parametrize("name", MODELS)
def test_the_step_lowers_for_accelerators_without_host_callbacks(toy, name, monkeypatch):
    monkeypatch.setattr(step, "_is_cpu", lambda mesh: False)
    problem = tiny(name).problem(toy.tasks["mf"], toy.proteins)
    objective, optimizer, key = problem.objective(21), Optimizer(0.01, 14), jax.random.key(0)
    state = jax.eval_shape(lambda d: TrainState.of(objective.init(key, d), optimizer), problem.data)
    targets = DeviceLabels.of(problem.task.train.matrix[:, problem.terms])
    inputs = (
        state,
        problem.data,
        targets,
        BatchOrder(problem, 21, 0).batches(0, 1),
        np.int32(1),
        key,
    )
    for platform in ("cuda", "tpu"):
        lower = jax.export.export(train_steps, platforms=[platform])
        text = lower(objective, optimizer, data_mesh(), *inputs).mlir_module()
        sampler = jax.export.export(step.presample, platforms=[platform])
        text += sampler(objective, data_mesh(), 17, problem.data, *inputs[3:]).mlir_module()
        assert "stablehlo.while" in text
        assert not re.search(
            r"custom_call @\w*callback|stablehlo\.(infeed|outfeed|send|recv)", text
        )
