"""The shipped model, on real proteins, and the recipe that makes such models."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import gograph
from gograph.builtin.__main__ import main as build
from gograph.calibration.decoys import shuffled
from gograph.esm import hub
from gograph.formats.fasta import read_fasta
from gograph.runs import builtin
from tests.tiny_esm import save_tiny_esm

SAMPLE = Path(__file__).parents[2] / "examples" / "proteins.faa"
needs_diamond = pytest.mark.skipif(not shutil.which("diamond"), reason="DIAMOND is not installed")


@pytest.fixture(scope="module")
def model():
    try:
        hub.checkpoint_folder("facebook/esm2_t6_8M_UR50D")
    except hub.WeightsUnavailableError:
        pytest.skip("ESM-2 cannot be fetched")
    return gograph.load()


@pytest.fixture(scope="module")
def sequences():
    records = list(read_fasta(SAMPLE))[:16]
    decoys = shuffled([record.sequence for record in records])
    real = {record.id: record.sequence for record in records}
    return real | {f"decoy{i}": decoy for i, decoy in enumerate(decoys)}


def test_it_fits_its_budget_and_says_what_it_learnt_from():
    facts = gograph.info()
    assert builtin.ARCHIVE.stat().st_size <= 45_000_000
    assert "2021" in facts["go_release"] and "2016" in facts["description"]["labels"]
    assert facts["species"][0]["name"] == "Homo sapiens"


def test_without_diamond_it_says_so_and_gives_shuffled_sequences_no_terms(
    model, sequences, monkeypatch, capsys
):
    monkeypatch.setenv("PATH", "")
    table = model.predict(sequences, "Homo sapiens")
    assert "embeddings alone" in capsys.readouterr().err
    named = set(table["protein"].to_pylist())
    assert sum(name.startswith("decoy") for name in named) <= 1 and len(named) >= 14
    assert "shuffled" in json.loads(table.schema.metadata[b"unscored"])["decoy0"]
    probabilities = table["probability"].to_numpy()
    assert (probabilities > 0).all() and (probabilities < 1).all()


def test_offline_it_runs_on_hits_alone_and_with_neither_it_stops(
    model, tmp_path, monkeypatch, capsys
):
    def unavailable(name):
        raise hub.WeightsUnavailableError(f"{name} could not be fetched")

    monkeypatch.setattr("gograph.esm.checkpoint.checkpoint_folder", unavailable)
    insulin_receptor = model.bundle.proteins.sequences[model.bundle.proteins.index["P06213"]]
    sequences = {"kinase": insulin_receptor[:1300], "orphan": "MKVLAGHWDE" * 9}
    hits = tmp_path / "hits.tsv"
    hits.write_text("kinase\tP06213\t100\t1300\t0\t0\t1\t1300\t1\t1300\t0\t2600\n")
    table = model.predict(sequences, "Homo sapiens", aspect="mf", hits=hits)
    assert "homologues alone" in capsys.readouterr().err
    assert set(table["protein"].to_pylist()) == {"kinase"}
    assert "protein kinase activity" in table["name"].to_pylist()
    monkeypatch.setenv("PATH", "")
    with pytest.raises(gograph.GographError, match="could not be fetched"):
        model.predict(sequences)


def test_rounding_keeps_weights_and_frequencies_close():
    rng = np.random.default_rng(0)
    state = {"kernel": rng.normal(size=60_000), "priors": rng.random(60_000) ** 4}
    state = {name: values.astype(np.float32) for name, values in state.items()}
    found = builtin._rounded(state)
    assert len(np.unique(found["kernel"])) < 100
    assert np.std(found["kernel"] - state["kernel"]) < 0.08
    np.testing.assert_allclose(found["priors"], state["priors"], rtol=1 / 16)


@needs_diamond
def test_the_recipe_makes_a_model_that_predicts_from_its_archive(toy, tmp_path):
    ontology, proteins, labels = toy.ontology, toy.proteins, toy.tasks["mf"].train
    stanzas = [
        f"[Term]\nid: {ontology.ids[term]}\nname: {ontology.names[term]}\n"
        "namespace: molecular_function\n"
        + "".join(f"is_a: {parent}\n" for parent in ontology.ids[ontology.parents[[term]].indices])
        for term in ontology.terms_of("mf")
    ]
    (tmp_path / "go.obo").write_text("format-version: 1.2\n\n" + "\n".join(stanzas))
    rows, terms = labels.matrix.nonzero()
    pairs = proteins.ids[labels.rows[rows]] + "\t" + ontology.ids[terms]
    (tmp_path / "labels.tsv").write_text("\n".join(pairs))
    sequenced = np.flatnonzero(proteins.sequences.present)
    sequences = {proteins.ids[row]: proteins.sequences[row].decode() for row in sequenced}
    (tmp_path / "in.faa").write_text("".join(f">{n} OX=9606\n{s}\n" for n, s in sequences.items()))
    flags = {"ontology": "go.obo", "annotations": "labels.tsv", "sequences": "in.faa"}
    flags |= {"out": "built", "archive": "model.tar.xz"}
    settings = [f"embedding_model={save_tiny_esm(tmp_path / 'esm')}", "epochs=2", "width=16"]
    build(
        [f"--{flag}={tmp_path / name}" for flag, name in flags.items()]
        + ["--labels=toy", *(f"--set={setting}" for setting in settings)]
    )
    with tarfile.open(tmp_path / "model.tar.xz") as archive:
        archive.extractall(tmp_path / "copy", filter="data")
    packed, full = gograph.load(tmp_path / "copy"), gograph.load(tmp_path / "built" / "run")
    assert packed.bundle.description["labels"] == "toy"
    assert not packed.bundle.proteins.embeddings.present.any()
    names = list(sequences)[:20]
    np.testing.assert_allclose(packed.scores(names), full.scores(names), atol=1e-4)
