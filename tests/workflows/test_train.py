import gzip
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import gograph
from gograph.cli.main import main
from gograph.core.errors import GographError
from gograph.data.store import save_dataset
from gograph.runs import run as runs
from gograph.runs.bundle import load_bundle
from tests.toy import toy_dataset
from tests.training.linear import Linear
from tests.training.support import assert_runs, data

__all__ = ["data"]


def train(out, data, **arguments):
    return gograph.train(out, data, **{"config": Linear(), "aspect": "mf"} | arguments)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stop_early(out, data, **arguments):
    def record(self, line):
        if line["epoch"] == 3:
            raise InterruptedError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(runs.History, "record", record)
        train(out, data, checkpoint_seconds=0, **arguments)


def test_a_run_has_its_settings_history_and_a_bundle_that_stands_alone(toy, data, tmp_path, capsys):
    config = tmp_path / "mine.toml"
    config.write_text('method = "linear"')
    shutil.copytree(data, tmp_path / "data")
    flags = ["--data", tmp_path / "data", "--config", config, "--out", tmp_path / "run"]
    main(["train", *map(str, flags), "--set", "epochs=2", "--set", "seed=3"])
    run = runs.open_run(tmp_path / "run")
    assert (run.config["epochs"], run.config["seed"]) == (2, 3)
    assert [(line["aspect"], line["epoch"]) for line in run.history] == [
        (a, e) for a in ("mf", "bp", "cc") for e in (1, 2)
    ]
    assert {"steps", "devices", "loss", "train_seconds", "valid_fmax"} <= run.history[0].keys()
    mf = run.history[:2]
    assert run.seconds["mf"] > sum(line["train_seconds"] for line in mf) > 0
    assert f"mf: validation Fmax {max(x['valid_fmax'] for x in mf):.3f}" in capsys.readouterr().out

    rows = toy.test["mf"].rows
    expected = run.bundle.scores("mf", toy.proteins, rows).dense()
    shutil.copytree(run.folder / "model", tmp_path / "copy")
    shutil.rmtree(run.folder)
    shutil.rmtree(tmp_path / "data")
    copy = load_bundle(tmp_path / "copy")
    np.testing.assert_array_equal(copy.scores("mf", copy.proteins, rows).dense(), expected)
    assert copy.proteins.network is None


def test_the_same_command_leaves_a_finished_run_alone(data, tmp_path, capsys):
    train(tmp_path, data)
    before = contents(tmp_path)
    train(tmp_path, data, set=["parallel=data"])
    assert "already holds this run" in capsys.readouterr().out
    assert contents(tmp_path) == before
    assert len(train(tmp_path, data, set=["epochs=1"], overwrite=True).history) == 1


@pytest.mark.parametrize("start", [train, stop_early])
def test_other_settings_or_data_are_refused_by_name(data, tmp_path, start):
    run, other = tmp_path / "run", tmp_path / "other"
    save_dataset(toy_dataset(seed=1), other)
    start(run, data)
    before = contents(run)
    for change, message in [
        ({"set": ["batch_size=8"]}, "batch_size was 22 and is now 8"),
        ({"config": "naive"}, "method was linear and is now naive"),
        ({"aspect": "mf,cc"}, "--aspect was mf and is now mf,cc"),
        ({"species": 9606}, "--species was unset and is now 9606"),
        ({"data": other}, "had other contents"),
    ]:
        with pytest.raises(GographError, match=message):
            train(run, **{"data": data} | change)
    assert contents(run) == before


def test_overwrite_resumes_its_own_checkpoints_and_no_others(data, tmp_path, capsys):
    expected = train(tmp_path / "expected", data).folder
    for name, settings, resumes in [("own", [], True), ("other", ["seed=1"], False)]:
        stop_early(tmp_path / name, data, set=settings)
        with pytest.raises(GographError, match="has not finished"):
            runs.open_run(tmp_path / name)
        train(tmp_path / name, data, overwrite=True)
        assert ("resuming" in capsys.readouterr().err) == resumes
        assert_runs(tmp_path / name, expected)


def test_a_second_train_on_one_folder_is_refused(data, tmp_path):
    with runs.locked(tmp_path), pytest.raises(GographError, match="another `gograph train`"):
        train(tmp_path, data, overwrite=True)


def test_files_that_are_not_a_runs_are_never_deleted(data, tmp_path):
    (tmp_path / "slurm.log").write_text("mine")
    train(tmp_path, data)
    train(tmp_path, data, overwrite=True)
    assert (tmp_path / "slurm.log").read_text() == "mine"
    (tmp_path / "run.json").unlink()
    for folder in (tmp_path, data):
        with pytest.raises(GographError, match="is no run"):
            train(folder, data, overwrite=True)
    (tmp_path / "run.json").write_text('{"of": "another program"}')
    with pytest.raises(GographError, match="not gograph"):
        train(tmp_path, data, overwrite=True)
    assert load_bundle(tmp_path).models.keys() == {"mf"}


def test_a_run_that_failed_with_nothing_saved_does_not_block_the_corrected_one(data, tmp_path):
    with pytest.raises(GographError, match="not finite"):
        train(tmp_path, data, set=["learning_rate=1e38"])
    assert len(train(tmp_path, data).history) == 4


@pytest.mark.parametrize(("flag", "taxon"), [("species", 9606), ("exclude_species", 10090)])
def test_only_the_chosen_species_are_learnt_from(toy, data, tmp_path, flag, taxon):
    run = train(tmp_path, data, config="naive", **{flag: "human"})
    task, whole = run.bundle.models["mf"].task, toy.tasks["mf"]
    for part, rows in ((task.train, whole.train.rows), (task.valid, whole.valid.rows)):
        np.testing.assert_array_equal(part.rows, rows[toy.proteins.taxa[rows] == taxon])
    assert run.record[flag] == [9606]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": "deepgraphgo"}, "needs network.*--network"),
        ({"aspect": "bp"}, "no bp labels"),
        ({"aspect": "mff"}, "did you mean 'mf'"),
        ({"species": "4932"}, "9606, 10090"),
        ({"exclude_species": "9606,10090"}, "0 training"),
    ],
)
def test_mistakes_stop_before_anything_is_written(toy, data, tmp_path, arguments, message):
    proteins, tasks = replace(toy.proteins, network=None), {"mf": toy.tasks["mf"]}
    save_dataset(replace(toy, proteins=proteins, tasks=tasks, test={}), tmp_path / "data")
    with pytest.raises(GographError, match=message):
        train(tmp_path / "run", tmp_path / "data", **arguments)
    assert not (tmp_path / "run").exists()


def test_a_run_finds_its_dataset_after_both_move_and_notices_a_change(toy, data, tmp_path):
    shutil.copytree(data, tmp_path / "old/data")
    train(tmp_path / "old/run", tmp_path / "old/data", config="naive")
    run = runs.open_run((tmp_path / "old").rename(tmp_path / "new") / "run")
    np.testing.assert_array_equal(run.dataset().test["mf"].rows, toy.test["mf"].rows)
    save_dataset(toy_dataset(seed=1), tmp_path / "new/data")
    with pytest.raises(GographError, match="gone or has changed"):
        run.dataset()


def test_a_newer_format_is_refused(data, tmp_path):
    train(tmp_path, data, config="naive")
    for name, read in (("run.json", runs.open_run), ("model/bundle.json", load_bundle)):
        (tmp_path / name).write_text('{"format_version": 99}')
        with pytest.raises(GographError, match="newer gograph"):
            read(tmp_path)


def test_the_profile_holds_training_steps(data, tmp_path):
    train(tmp_path / "run", data, profile=tmp_path / "trace")
    (trace,) = (tmp_path / "trace").rglob("perfetto_trace.json.gz")
    events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    assert any("train_steps" in event.get("name", "") for event in events)
