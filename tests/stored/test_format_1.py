"""Datasets and runs that gograph 0.1.0 stored still open, resume, and give the scores it gave."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gograph
from gograph.core.errors import GographError
from gograph.data.store import load_dataset, save_dataset
from gograph.methods.config import method_from_dict
from gograph.runs.bundle import load_bundle
from gograph.runs.run import open_run


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_old_scores(run, tolerance):
    scores = run.bundle.scores("mf", run.bundle.proteins, run.dataset().test["mf"].rows)
    expected = np.load(run.folder.parent / "scores.npz")[run.folder.name]
    np.testing.assert_allclose(scores.dense(), expected, atol=tolerance)


def train_again(folder):
    config = method_from_dict(json.loads((folder / "run.json").read_text())["config"])
    return gograph.train(folder, folder.parent / "data", config, "mf")


def zero_the_tail(path):
    content = path.read_bytes()
    path.write_bytes(content[:-64] + bytes(64))


@pytest.mark.parametrize(
    "name", ["deepgraphgo-fast", "deepgoa", "deepgoplus", "deepgraphgo-ltr", "best"]
)
def test_a_finished_run_gives_its_scores_and_is_not_trained_again(stored, name):
    before = (stored / name / "model/mf.safetensors").read_bytes()
    assert_old_scores(open_run(stored / name), 1e-5)
    train_again(stored / name)
    assert (stored / name / "model/mf.safetensors").read_bytes() == before


def test_an_unfinished_run_resumes_to_the_same_scores(on_cpu, stored, capsys):
    run = train_again(stored / "unfinished")
    messages = capsys.readouterr().err
    assert "resuming" in messages and "epoch 1/" not in messages
    assert_old_scores(run, 1e-4)
    assert not (run.folder / "checkpoints").exists()


def test_the_same_contents_keep_their_fingerprint(stored):
    """Also with what later versions keep from the same files: E-values, and later labels."""
    old = load_dataset(stored / "data")
    hits = replace(old.proteins.hits, log_evalues=-old.proteins.hits.bits)
    again = replace(old, proteins=replace(old.proteins, hits=hits), gained=old.test, manifest={})
    manifest = save_dataset(again, stored / "data")
    assert (manifest["fingerprint"], manifest["format_version"]) == (old.manifest["fingerprint"], 2)
    found = open_run(stored / "best").dataset()
    np.testing.assert_array_equal(found.proteins.hits.log_evalues, hits.log_evalues)


def test_any_damage_to_a_dataset_is_refused(stored):
    for path in (stored / "data").iterdir():
        sound = path.read_bytes()
        zero_the_tail(path)
        if path.read_bytes() != sound:
            with pytest.raises(GographError, match="is damaged"):
                load_dataset(stored / "data")
        path.write_bytes(sound)


@pytest.mark.parametrize(
    "name",
    [
        "mf.safetensors",
        "mf.train.rows.npy",
        "mf.train.matrix.indices.npy",
        "ontology.parents.indptr.npy",
        "proteins.hits.targets.npy",
        "proteins.network.neighbours.npy",
        "proteins.network.offsets.npy",
        "proteins.network.weights.npy",
        "proteins.sequences.letters.npy",
        "proteins.signatures.matrix.indptr.npy",
    ],
)
def test_a_zeroed_tail_in_a_model_is_refused_by_name(stored, name):
    zero_the_tail(stored / "deepgraphgo-fast/model" / name)
    with pytest.raises(GographError, match=f"{name} is damaged"):
        load_bundle(stored / "deepgraphgo-fast")
