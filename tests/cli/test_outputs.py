"""No output of any command can cost the user a file."""

import inspect
import itertools
import os
import shutil
import socket
import sys
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import pytest

import gograph
from gograph.core.errors import GographError
from gograph.core.proteins import EVIDENCE
from gograph.data.dataset import Dataset
from gograph.data.store import load_dataset, save_dataset
from gograph.runs.run import open_run
from tests.toy import toy_dataset
from tests.training.support import tiny
from tests.workflows.test_export import random_state, saved

# Every other flag that takes a path is tried as an input, and an output fails that test.
OUTPUTS = {"out", "json", "report", "profile", "out_of_fold"}
# Sound arguments, outputs apart. Where flags exclude each other, there are several sets.
CALLS = {
    "demo": [{}],
    "download": [{"species": "yeast"}],
    "prepare": [
        {"ontology": "a.txt", "annotations": "b.txt", "overwrite": True},
        {"ontology": "a.txt", "overwrite": True},
    ],
    "train": [{"data": "data", "config": "naive", "overwrite": True}],
    "sweep": [{"data": "data", "config": "config.toml", "vary": "seed=1,2", "overwrite": True}],
    "evaluate": [{"run": "run"}, {"predictions": "a.txt", "truth": "b.txt", "ontology": "c.txt"}],
    "compare": [{"run": ["run", "other"]}],
    "predict": [{"run": "run", "fasta": "a.txt"}, {"run": "run", "proteins": "b.txt"}],
    "explain": [
        {"run": "run", "protein": "P00001"},
        {"run": "run", "protein": "P00001", "fasta": "a.txt"},
    ],
    "info": [{"run": "run"}, {"data": "data"}],
    "embed": [{"fasta": "a.txt"}],
    "export": [{"run": "network", "format": "safetensors"}],
}
# Inputs that are read before the outputs are checked. Any other is given as "input.txt".
SOUND = {"run": "run", "data": "data", "config": "config.toml"}
SOUND |= {"model": "folder", "deepgraphgo": "folder"}
REFUSAL = "is one of the inputs|would change|holds a gograph|is a folder|is a file"


def path_flags(command):
    parameters = inspect.signature(getattr(gograph, command)).parameters
    flags = import_module(f"gograph.cli.{command}").COMMAND.flags
    return [flag for flag in flags if "PathLike" in str(parameters[flag].annotation)]


each_output = pytest.mark.parametrize(
    ("command", "flag"),
    [(name, flag) for name in gograph.COMMANDS for flag in path_flags(name) if flag in OUTPUTS],
)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture(scope="module")
def made(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    save_dataset(toy, folder / "data")
    for name in ("run", "other"):
        gograph.train(folder / name, folder / "data", "naive", "mf")
    method = tiny("deepgraphgo")
    saved(method, random_state(method, toy.tasks["mf"], toy.proteins), toy, folder / "network")
    for name in ("a.txt", "b.txt", "c.txt", "input.txt"):
        (folder / name).write_text(">P00001\nMKV\n")
    (folder / "config.toml").write_text('extends = "demo"')
    (folder / "folder").mkdir()
    (folder / "folder/config.json").write_text("{}")
    (folder / "link").symlink_to("run/run.json")
    return folder


@pytest.fixture
def here(made, tmp_path, monkeypatch):
    def offline(*arguments):
        raise AssertionError("the command went on to the network")

    monkeypatch.setattr(socket, "getaddrinfo", offline)
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here", symlinks=True))


def refusals(command, changes):
    """What each of the command's calls says, with some arguments changed."""
    messages = []
    needs_out = "out" in import_module(f"gograph.cli.{command}").COMMAND.required
    for call in CALLS[command]:
        with pytest.raises(GographError) as error:
            getattr(gograph, command)(**({"out": "new.tsv"} if needs_out else {}) | call | changes)
        messages.append(str(error.value))
    return messages


def assert_refused(command, changes):
    messages = refusals(command, changes)
    reasons = REFUSAL.split("|")
    assert any(reason in text for text in messages for reason in reasons), (changes, messages)


@each_output
def test_an_output_that_is_an_input_is_refused(here, command, flag):
    before = snapshot(".")
    for name in set(path_flags(command)) - OUTPUTS:
        given = SOUND.get(name, "input.txt")
        given = CALLS[command][0].get(name, given) if name == "run" else given
        path = Path(given[0] if isinstance(given, list) else given)
        for spelling in (path, Path("data/..") / path, path.resolve(), *path.glob("config.json")):
            assert_refused(command, {name: given, flag: spelling})
    assert snapshot(".") == before


@each_output
def test_an_output_in_a_run_or_a_dataset_is_refused(here, command, flag):
    before = snapshot(".")
    run = ["run.json", "history.jsonl", "model", "model/mf.safetensors", "model/new", "checkpoints"]
    paths = [f"run/{name}" for name in run] + ["link", "data/manifest.json", "data/mf.test.json"]
    paths += ["network", "network/mf.safetensors", "network/proteins.taxa.npy"]
    paths += [] if (command, flag) == ("train", "out") else ["run"]
    paths += [] if (command, flag) == ("prepare", "out") else ["data"]
    for path in paths:
        assert_refused(command, {flag: path})
    assert snapshot(".") == before


@pytest.mark.parametrize("flag", ["profile", "out_of_fold"])
@pytest.mark.parametrize("path", ["new", "new/model", "new/run.json"])
def test_an_output_cannot_be_a_file_of_the_run_that_is_being_made(here, flag, path):
    with pytest.raises(GographError, match="in the way"):
        gograph.train("new", "data", "naive", **{flag: path})
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("command", "name"),
    [("export", "model.json"), ("export", "mf.safetensors"), ("sweep", "results.tsv")],
)
def test_a_file_of_the_users_is_not_taken_for_an_earlier_output(here, command, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    (message,) = refusals(command, {"out": "out"})
    assert f"holds {name}" in message
    assert snapshot("out") == {Path("out", name): b"mine"}


_faults = []  # an audit hook cannot be removed, so this one does nothing while the list is empty
sys.addaudithook(lambda event, details: _faults and _faults[0](event, details))


@contextmanager
def failing(number, lasting):
    """The write of that number under "out" fails. If `lasting`, so do all after it: like a kill,
    that leaves no way to clean up. Yields a list that gets the failed writes."""
    count, failed, out = itertools.count(), [], Path("out").resolve()

    def fault(event, details):
        writes = event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.chmod")
        writes |= event == "open" and bool(details[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and failed and lasting:
            raise OSError("the disk has gone")
        on_a_path = writes and not isinstance(details[0], int)
        if on_a_path and Path(details[0]).absolute().is_relative_to(out) and next(count) == number:
            failed.append(details[0])
            raise OSError("the disk is full")

    _faults.append(fault)
    try:
        with suppress(OSError, GographError):
            yield failed
    finally:
        _faults.clear()


def bare(seed):
    """A dataset of few files, and so of few writes."""
    toy = toy_dataset(seed)
    return Dataset(toy.ontology, toy.proteins.without(*EVIDENCE), {"mf": toy.tasks["mf"]}, {}, {})


def retrain(new):
    gograph.train("out", BARE[0], "naive", species="mouse" if new else (), overwrite=True)


def run_result():
    run = open_run("out")
    return run.record["species"], len(run.bundle.models["mf"].task.train)


def files_result():
    return {path.name: path.read_bytes() for path in Path("out").glob("[!.]*")}


def annotate(new):
    Path("ids.txt").write_text("P00002" if new else "P00001")
    gograph.predict("run", "out/terms.tsv", proteins="ids.txt")


BARE = bare(0), bare(1)
WRITES = {  # what writes the old or the new result, and what reads the result
    "dataset": (
        lambda new: save_dataset(BARE[new], "out"),
        lambda: load_dataset("out").manifest["fingerprint"],
    ),
    "train": (retrain, run_result),
    "predict": (annotate, lambda: files_result()["terms.tsv"]),
    "evaluate": (
        lambda new: gograph.evaluate("run", split="valid" if new else "test", json="out/x.json"),
        files_result,
    ),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_failure_at_any_write_leaves_the_old_result_or_the_new(here, name):
    write, read = WRITES[name]
    write(new=False)
    Path("out/.mine").write_text("mine")
    old, seen = read(), []
    shutil.copytree("out", "old")
    for number in itertools.count():
        with failing(number, lasting=number % 2 or name == "dataset") as failed:
            write(new=True)
        seen.append(read())
        assert Path("out/.mine").read_text() == "mine"
        if not failed:
            break
        shutil.rmtree("out")
        shutil.copytree("old", "out")
    new = seen[-1]
    assert old != new and old in seen and all(result in (old, new) for result in seen)


def test_a_failure_at_any_write_leaves_a_whole_export_or_none(here):
    sizes = set()
    for number in itertools.count():
        with failing(number, lasting=False) as failed:
            gograph.export("network", "safetensors", "out")
        sizes.add(len(files_result()))
        if not failed:
            break
        shutil.rmtree("out", ignore_errors=True)
    assert sizes == {0, 4}
