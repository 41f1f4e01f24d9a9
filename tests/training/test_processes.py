"""Several devices, several processes, and runs that are stopped, each in real processes."""

import re
import signal

import numpy as np
import pytest

from gograph.runs.run import open_run
from tests.training import scenarios
from tests.training.linear import Linear
from tests.training.support import MODELS, assert_runs, data, finish, loopback, spawn, tiny

__all__ = ["data"]

TERMINATED = 128 + signal.SIGTERM


@pytest.fixture(scope="module")
def four_models(data, tmp_path_factory):
    """The arguments of a run of two aspects and two seeds, and that run unbroken."""
    arguments = {"data": data, "config": Linear(ensemble=2), "aspect": "mf,cc"}
    return arguments, trained(tmp_path_factory.mktemp("unbroken"), arguments)


def trained(out, arguments):
    assert finish(spawn(scenarios.train, arguments | {"out": out})) == [0]
    return out


def logged(run):
    """The lines hold times, so an epoch that was trained again never gives the same one."""
    return set((run / "history.jsonl").read_text().splitlines())


def devices_used(run):
    return {line["devices"] for line in open_run(run).history}


def two_processes(function, *calls, devices=1):
    """Runs `function(*first, arguments)` in each, given a (*first, arguments) for each."""
    joined = {"coordinator": loopback(), "processes": 2}
    children = [
        spawn(function, *first, arguments | joined | {"process_id": number}, devices=devices)
        for number, (*first, arguments) in enumerate(calls)
    ]
    return finish(*children)


@pytest.mark.parametrize("name", MODELS)
def test_devices_pmap_and_bfloat16_agree_on_an_uneven_batch(name):
    assert finish(spawn(scenarios.one_step_agrees, name, devices=4)) == [0]


def test_devices_are_shared_out_with_no_flag_and_give_the_same_models(four_models, tmp_path):
    arguments, unbroken = four_models
    calls = {
        "auto": arguments,
        "data": arguments | {"set": ["parallel=data"]},
        "alone": arguments | {"set": ["ensemble=1"], "aspect": "mf"},
    }
    calls = [call | {"out": tmp_path / name} for name, call in calls.items()]
    assert finish(spawn(scenarios.train, *calls, devices=4)) == [0]
    assert [devices_used(call["out"]) for call in calls] == [{1}, {4}, {4}]
    assert_runs(tmp_path / "auto", unbroken)
    assert_runs(tmp_path / "data", unbroken, 1e-5)


@pytest.mark.parametrize("parallel", ["data", "models"])
def test_sigterm_saves_and_another_number_of_devices_resumes(four_models, tmp_path, parallel):
    arguments, unbroken = four_models
    stopped = arguments | {"out": tmp_path, "set": {"parallel": parallel}}
    assert finish(spawn(scenarios.train_until_terminated, 2, stopped, devices=4)) == [TERMINATED]
    before = logged(tmp_path)
    assert before and before <= logged(trained(tmp_path, arguments))
    assert devices_used(tmp_path) == ({1, 4} if parallel == "data" else {1})
    assert_runs(tmp_path, unbroken, 1e-5)


def test_two_processes_train_deepgraphgo_as_one_does(data, tmp_path):
    method = tiny("deepgraphgo", layers=1)
    arguments = {"data": data, "config": method, "aspect": "mf", "checkpoint_seconds": 0}
    call = [arguments | {"out": tmp_path / "two"}]
    assert two_processes(scenarios.train, call, call) == [0, 0]
    trained(tmp_path / "one", arguments)
    assert devices_used(tmp_path / "two") == {2}
    assert_runs(tmp_path / "two", tmp_path / "one", 1e-3)


@pytest.mark.parametrize(("parallel", "epochs"), [("data", (0, 2)), ("models", (2, 2))])
def test_two_processes_stop_together_and_resume(four_models, tmp_path, parallel, epochs):
    arguments, unbroken = four_models
    call = arguments | {"out": tmp_path, "set": {"parallel": parallel}}
    codes = two_processes(scenarios.train_until_terminated, *((epoch, call) for epoch in epochs))
    assert codes == [TERMINATED] * 2
    before = logged(tmp_path)
    assert len(list(tmp_path.rglob("state.safetensors"))) == (1 if parallel == "data" else 2)
    assert two_processes(scenarios.train, [call], [call]) == [0, 0]
    assert before and before <= logged(tmp_path)
    assert_runs(tmp_path, unbroken, 1e-5)


def test_slurm_numbers_the_processes_and_a_refusal_reaches_both(four_models):
    arguments, unbroken = four_models
    call = "seed was 0 and is now 7", arguments | {"out": unbroken, "set": {"seed": 7}}
    assert two_processes(scenarios.refused_under_slurm, call, call) == [0, 0]


def test_twenty_kills_end_in_the_unbroken_run(data, tmp_path):
    """The moments are counted in file operations, since only those change what a kill leaves."""
    arguments = {"data": data, "config": Linear(epochs=40, ensemble=2), "aspect": "mf"}
    run, rng = tmp_path / "killed", np.random.default_rng(0)
    call = arguments | {"out": run, "checkpoint_seconds": 0}
    moments = [(rng.integers(1, 130), str(run)) for _ in range(18)]
    moments += [(1, "fitted.safetensors"), (rng.integers(1, 4), "ontology.")]
    while_saving, epochs = 0, []
    for operations, where in moments:
        child = spawn(scenarios.train_until_killed, operations, where, call)
        assert finish(child) == [-signal.SIGKILL]
        while_saving += any(run.rglob("*orbax-checkpoint-tmp*"))
        epochs += [len(path.read_text().splitlines()) for path in run.glob("history.jsonl")]
    assert while_saving >= 3 and len(set(epochs)) >= 5
    assert_runs(trained(run, call), trained(tmp_path / "unbroken", arguments))
    assert {path.name for path in run.iterdir()} - {".lock"} == {
        "run.json",
        "history.jsonl",
        "model",
    }


def test_a_full_disk_stops_the_run_in_one_line_and_keeps_the_checkpoint(four_models, tmp_path):
    arguments, unbroken = four_models
    run, config = tmp_path / "run", tmp_path / "linear.toml"
    config.write_text('method = "linear"\nensemble = 2')
    child = spawn(scenarios.train_until_terminated, 1, arguments | {"out": run})
    assert finish(child) == [TERMINATED]
    before = logged(run)
    argv = ["train", "--data", str(arguments["data"]), "--config", str(config), "--aspect=mf,cc"]
    argv += ["--out", str(run), "--checkpoint_seconds=0"]
    assert finish(spawn(scenarios.command_on_a_full_disk, argv, tmp_path / "log")) == [2]
    *progress, last = (tmp_path / "log").read_text().splitlines()
    assert re.match("gograph: saving a checkpoint failed .* free some disk space", last)
    assert all(line.startswith("aspect mf") for line in progress)
    assert len(before) == 1 and before <= logged(trained(run, arguments))
    assert_runs(run, unbroken)
