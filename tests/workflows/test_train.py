import gzip
import json
import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

import gograph
from gograph import metrics
from gograph.cli.main import main
from gograph.core.errors import GographError
from gograph.core.scores import Scores
from gograph.data.store import load_dataset, save_dataset
from gograph.runs import run as runs
from gograph.runs import validation
from gograph.runs.bundle import load_bundle
from gograph.runs.folder import locked
from gograph.runs.history import History
from tests.toy import toy_dataset
from tests.training.linear import Linear
from tests.training.support import assert_runs, data, tiny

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
        patch.setattr(History, "record", record)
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
    best, count = max(line["valid_fmax"] for line in mf), len(toy.tasks["mf"].valid)
    assert f"({best:.3f} on the {count} that this method" in capsys.readouterr().out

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
    assert train(tmp_path, data, set=["parallel=data"]).was_finished
    assert not capsys.readouterr().out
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
    with locked(tmp_path), pytest.raises(GographError, match="another `gograph train`"):
        train(tmp_path, data, overwrite=True)


def test_files_that_are_not_a_runs_are_never_deleted(data, tmp_path):
    train(tmp_path, data)
    mine = ["slurm.log", "model/notes.txt", "checkpoints/0123456789ab/aspect-mf/x", "tensorboard/x"]
    for path in (tmp_path / name for name in mine):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    train(tmp_path, data)
    train(tmp_path, data, overwrite=True)
    assert all((tmp_path / name).read_text() == "mine" for name in mine)
    (tmp_path / "run.json").unlink()
    with pytest.raises(GographError, match="is no run"):
        train(tmp_path, data, overwrite=True)
    (tmp_path / "run.json").write_text('{"of": "another program"}')
    with pytest.raises(GographError, match="not gograph"):
        train(tmp_path, data, overwrite=True)
    assert load_bundle(tmp_path).models.keys() == {"mf"}


def test_a_run_that_failed_with_nothing_saved_does_not_block_the_corrected_one(data, tmp_path):
    with pytest.raises(GographError, match="not finite"):
        train(tmp_path, data, set=["learning_rate=1e11", "weight_decay=1"])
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


def test_a_failed_or_stopped_overwrite_keeps_the_old_run_whole(data, tmp_path):
    train(tmp_path, data)
    before = contents(tmp_path)
    with pytest.raises(GographError, match="lower min_proteins"):
        train(tmp_path, data, config="deepgraphgo", set=["min_proteins=9999"], overwrite=True)
    assert contents(tmp_path) == before
    stop_early(tmp_path, data, seed=1, overwrite=True)
    assert before.items() < contents(tmp_path).items()
    run = train(tmp_path, data, seed=1, overwrite=True)
    assert (run.config["seed"], len(run.history)) == (1, 4)
    assert contents(tmp_path).keys() == before.keys()


@pytest.mark.parametrize("name", ["state.safetensors", "_CHECKPOINT_METADATA", "record.json"])
def test_overwrite_gets_past_a_damaged_checkpoint(data, tmp_path, name):
    stop_early(tmp_path / "run", data)
    (path,) = tmp_path.rglob(name)
    path.write_bytes(path.read_bytes()[:-16] + bytes(16))
    if name == "state.safetensors":
        with pytest.raises(GographError, match=f"{name} is damaged.*--overwrite"):
            train(tmp_path / "run", data)
    assert_runs(train(tmp_path / "run", data, overwrite=True), train(tmp_path / "whole", data))


def test_a_damaged_model_does_not_pass_for_finished(data, tmp_path):
    train(tmp_path, data, config="naive")
    (tmp_path / "model/mf.safetensors").write_bytes(b"")
    with pytest.raises(GographError, match=r"mf\.safetensors is damaged.*--overwrite"):
        train(tmp_path, data, config="naive")
    assert train(tmp_path, data, config="naive", overwrite=True).bundle.models


def test_a_model_with_nan_scores_is_neither_saved_nor_used(toy, data, tmp_path, monkeypatch):
    run, predict = train(tmp_path / "sound", data), Linear.predict

    def diverged(self, state, *arguments):
        """Only the finished model, since the loop has its own check."""
        scores = predict(self, state, *arguments)
        finished = any(tmp_path.rglob("fitted.safetensors")) or state is model.state
        return scores.map(lambda block: block * np.nan) if finished else scores

    model = run.bundle.models["mf"]
    monkeypatch.setattr(Linear, "predict", diverged)
    with pytest.raises(GographError, match="scores that are NaN"):
        train(tmp_path / "run", data)
    assert not (tmp_path / "run").exists()
    with pytest.raises(GographError, match="scores that are NaN"):
        run.bundle.scores("mf", toy.proteins, np.arange(3)).dense()


def test_runs_are_ranked_on_proteins_that_settings_cannot_change(toy, data, tmp_path):
    valid = toy.tasks["mf"].valid
    inside = valid.where(toy.proteins.network.present[valid.rows])
    for k in (1, 3):
        run = train(tmp_path / str(k), data, config=tiny("deepgraphgo", k=k))
        fmax = metrics.fmax(run.bundle.scores("mf", toy.proteins, inside.rows), inside)
        assert run.record["fixed_fmax"]["mf"] == pytest.approx(fmax)
        assert run.record["fixed_proteins"]["mf"] == len(inside)
        assert (run.record["valid_proteins"]["mf"] > len(inside)) == (k == 1)


def test_objects_stand_for_paths(toy, data, tmp_path):
    dataset = load_dataset(data)
    first = train(tmp_path / "first", dataset, seed=2, epochs=1)
    assert first.record["data"] == str(data.resolve())
    assert (first.config["seed"], first.config["epochs"]) == (2, 1)
    changed = replace(dataset, proteins=dataset.proteins.without("network"))
    second = train(tmp_path / "second", changed, config=first)
    assert second.config == first.config and second.fingerprint != first.fingerprint
    assert second.dataset().proteins.network is None
    with pytest.raises(GographError, match="--seed and --set seed="):
        train(tmp_path / "third", data, seed=1, set={"seed": 2})


@pytest.mark.parametrize(
    ("species", "taxa"),
    [("Homo sapiens", [9606]), ("MOUSE,9606", [9606, 10090]), ("Rodentia", [10090])],
)
def test_species_go_by_any_of_their_names(data, tmp_path, species, taxa):
    assert train(tmp_path, data, config="naive", species=species).record["species"] == taxa


def logged_losses(run):
    """A TFRecord is a length and its checksum, and then the record and its checksum."""
    (path,) = (run.folder / "tensorboard").iterdir()
    content, losses = path.read_bytes(), []
    while content:
        (size,) = struct.unpack("<Q", content[:8])
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        values = (value for value in event.summary.value if value.tag == "loss/mf/model-0")
        losses += [(event.step, pytest.approx(value.simple_value)) for value in values]
    return losses


def test_tensorboard_gets_every_epoch_once(data, tmp_path):
    stop_early(tmp_path / "resumed", data, tensorboard=True)
    train(tmp_path / "finished", data)
    for name in ("resumed", "finished"):
        run = train(tmp_path / name, data, tensorboard=True)
        assert [(line["epoch"], line["loss"]) for line in run.history] == logged_losses(run)


def test_out_of_fold_scores_are_those_of_the_test_proteins(toy, data, tmp_path):
    run = train(tmp_path / "run", data, out_of_fold=tmp_path / "fold.tsv")
    rows = toy.test["mf"].rows
    scores = metrics.propagate(run.bundle.scores("mf", toy.proteins, rows), toy.ontology)
    found = np.zeros((len(toy.proteins), len(toy.ontology)))
    for protein, term, score in map(str.split, (tmp_path / "fold.tsv").read_text().splitlines()):
        found[toy.proteins.index[protein], toy.ontology.index[term]] = float(score)
    np.testing.assert_allclose(found[rows][:, scores.terms], scores.dense(), atol=1e-3)
    assert not np.delete(found, rows, axis=0).any()


def test_validation_scores_too_many_to_hold_give_the_same_figures(data, tmp_path, monkeypatch):
    held = train(tmp_path / "held", data)
    monkeypatch.setattr(validation, "HELD_CELLS", 0)
    monkeypatch.setattr(Scores, "dense", None)
    streamed = train(tmp_path / "streamed", data)
    assert all(held.record[key] == streamed.record[key] for key in ("valid_fmax", "fixed_fmax"))
    assert held.bundle.models["mf"].threshold == streamed.bundle.models["mf"].threshold
