"""What every preset, and so every registered method, has to do."""

import shutil
import subprocess
import sys
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import gograph
from gograph.core.errors import GographError
from gograph.core.proteins import EVIDENCE
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.data.queries import append_queries
from gograph.data.store import save_dataset
from gograph.formats.embeddings import write_embeddings
from gograph.formats.fasta import read_fasta
from gograph.methods.base import Method
from gograph.methods.config import load_config, method_to_dict, preset_names
from gograph.methods.registry import METHODS
from gograph.metrics import fmax
from gograph.runs.bundle import load_bundle
from gograph.training.context import FitContext

# By name, wherever they occur. Presets that differ only in these then share compiled programs.
SMALL = {
    "epochs": 10,
    "batch_size": 32,
    "ensemble": 1,
    "learning_rate": 0.01,
    "schedule": "constant",
    "epsilon": 1e-8,
    "weight_decay": 0.0,
    "layers": 1,
    "width": 16,
    "widths": (4,),
    "filters": 16,
    "hidden": 64,
    "dimension": 16,
    "gcn_width": 16,
    "min_proteins": 5,
    "trees": 10,
    "network_dimension": 8,
    "centres": 32,
}
NEW_PROTEINS = 6

each_preset = pytest.mark.parametrize("preset", preset_names())


def shrunk(value):
    if isinstance(value, dict):
        return {name: shrunk(item) for name, item in value.items()}
    if not isinstance(value, Method):
        return value
    names = [field.name for field in fields(value)]
    return replace(value, **{name: SMALL.get(name, shrunk(getattr(value, name))) for name in names})


def write_queries(toy, folder):
    """New proteins, with the evidence of some test proteins."""
    proteins, rows = toy.proteins, toy.test["mf"].rows
    rows = rows[(proteins.network.present & proteins.signatures.present)[rows]]
    rows = rows[proteins.hits.present[rows]][:NEW_PROTEINS]
    edges, hits = proteins.network.matrix(), proteins.hits
    lines = {"fasta": [], "features": [], "network": [], "hits": []}
    for row in rows:
        lines["fasta"] += [f">new{row}", proteins.sequences[row].decode()]
        for column in proteins.signatures.matrix[[row]].indices:
            lines["features"].append(f"new{row}\t{proteins.signatures.names[column]}")
        for other in edges[[row]].indices:
            lines["network"].append(f"new{row}\t{proteins.ids[other]}\t{edges[row, other]:.1f}")
        for at in range(*hits.offsets[row : row + 2]):
            alignment = f"{hits.identity[at]}\t50\t0\t0\t1\t50\t1\t50\t1e-20\t{hits.bits[at]}"
            lines["hits"].append(f"new{row}\t{proteins.ids[hits.targets[at]]}\t{alignment}")
    for name, text in lines.items():
        (folder / name).write_text("\n".join(text) + "\n")
    names = [f"new{row}" for row in rows]
    write_embeddings(folder / "vectors.safetensors", names, proteins.embeddings.vectors[rows], "")


def evidence_in(folder):
    files = {name: folder / name for name in ("features", "network", "hits")}
    return files | {"embeddings": folder / "vectors.safetensors"}


def everyone(bundle, folder):
    """The scores of all reference proteins and then the new ones."""
    queries = read_fasta(folder / "fasta")
    proteins, _ = append_queries(bundle.proteins, queries, **evidence_in(folder))
    return bundle.scores("mf", proteins, np.arange(len(proteins)))


@pytest.fixture(scope="module")
def folder(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    save_dataset(toy, folder / "data")
    write_queries(toy, folder)
    return folder


@pytest.fixture(scope="module")
def trained(toy, folder):
    """Trains a preset once. Returns its bundle with all the evidence, not only what it saved."""

    @cache
    def train(preset):
        method = shrunk(load_config(preset))
        run = gograph.train(folder / "runs" / preset, folder / "data", method, "mf")
        return replace(run.bundle, proteins=toy.proteins)

    return train


@pytest.fixture(scope="module")
def reloaded(trained, folder):
    """The folder in which one fresh process has left the scores of a copy of every bundle."""
    for preset in preset_names():
        trained(preset)
        shutil.copytree(folder / "runs" / preset / "model", folder / "copies" / preset)
    hidden = {name: (folder / name).rename(folder / f"{name}.gone") for name in ("data", "runs")}
    try:
        command = [sys.executable, "-m", "tests.methods.test_contract", folder]
        subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    finally:
        for name, path in hidden.items():
            path.rename(folder / name)
    return folder / "copies"


def test_every_registered_method_has_a_preset():
    used = {method_to_dict(load_config(name))["method"] for name in preset_names()}
    assert used == set(METHODS) - {"predictions"}  # which needs a file, and has tests of its own


@each_preset
def test_a_fit_that_is_shown_no_test_label_gives_the_runs_scores(toy, trained, preset):
    """The fit is in memory, so this also shows that saving the model loses nothing."""
    bundle, rows = trained(preset), np.arange(len(toy.proteins))
    task = bundle.models["mf"].task
    state = bundle.method.fit(task, toy.proteins, FitContext())
    fitted = bundle.method.predict(state, task, toy.proteins, rows).dense()
    np.testing.assert_allclose(bundle.scores("mf", toy.proteins, rows).dense(), fitted, atol=1e-5)


@each_preset
def test_scores_are_well_formed(toy, trained, folder, preset):
    scores = everyone(trained(preset), folder)
    values = scores.dense()
    assert values.shape == (len(toy.proteins) + NEW_PROTEINS, len(scores.terms))
    assert set(scores.terms) <= set(toy.tasks["mf"].terms) and (np.diff(scores.terms) > 0).all()
    assert ((values >= 0) & (values <= 1)).all() and not values[~scores.scored].any()
    assert scores.scored[-NEW_PROTEINS:].all() and values[-NEW_PROTEINS:].any(axis=1).all()

    backwards = np.arange(scores.chunk_rows)[::-1] % 50
    block = np.asarray(scores.compute(backwards))
    assert block.dtype == np.float32
    np.testing.assert_allclose(block, values[backwards], atol=1e-5)


@each_preset
def test_evaluate_predict_and_explain_work_on_the_run(toy, trained, folder, tmp_path, preset):
    bundle, run, test = trained(preset), folder / "runs" / preset, toy.test["mf"]
    scores = everyone(bundle, folder)
    on_test = Scores(scores.terms, scores.routes[test.rows], scores.dense()[test.rows].__getitem__)
    result = gograph.evaluate(run, protocol="deepgraphgo")
    assert result["mf"]["fmax"] == pytest.approx(fmax(on_test, test), abs=1e-3)

    files = evidence_in(folder) | {"fasta": folder / "fasta"}
    written = gograph.predict(run, tmp_path / "terms.tsv", min_score=0.1, **files)
    assert (written.proteins, written.unscored) == (NEW_PROTEINS, [])
    assert written.pairs >= (scores.dense()[-NEW_PROTEINS:] >= 0.1).sum() > 0

    lines = [line.split("\t") for line in written.out.read_text().splitlines()[1:]]
    given = {term: float(score) for name, term, score, *_ in lines if name == lines[0][0]}
    explained = gograph.explain(run, lines[0][0], list(given), **files)
    assert {toy.ontology.ids[why.term]: why.score for why in explained} == pytest.approx(
        given, abs=6e-4
    )
    assert any(why.reasons for why in explained) == bool(bundle.method.needs)


@each_preset
def test_a_copied_bundle_gives_the_same_scores_in_a_fresh_process(
    trained, reloaded, folder, preset
):
    scores, again = everyone(trained(preset), folder), np.load(reloaded / f"{preset}.npz")
    np.testing.assert_allclose(again["values"], scores.dense(), atol=1e-6)
    assert again["routes"].tolist() == scores.routes.tolist()


@each_preset
def test_a_proteins_own_labels_are_no_evidence(toy, trained, preset):
    """The fitted state stays as it is; the labels that `predict` can read are turned over."""
    bundle = trained(preset)
    task, state = bundle.models["mf"].task, bundle.models["mf"].state
    rows = np.arange(len(toy.proteins))
    before = bundle.method.predict(state, task, toy.proteins, rows).dense()
    inside = toy.proteins.network.present[task.train.rows]
    for split, position in ("train", inside.argmax()), ("train", inside.argmin()), ("valid", 0):
        labels = getattr(task, split)
        matrix = labels.matrix.toarray()
        matrix[position, task.terms[task.train.counts[task.terms] > 1]] ^= True
        altered = replace(task, **{split: Labels(labels.rows, sparse.csr_array(matrix))})
        after = bundle.method.predict(state, altered, toy.proteins, rows).dense()
        own = rows if split == "valid" else labels.rows[position]
        np.testing.assert_allclose(after[own], before[own], atol=1e-6)
        copied = toy.proteins.append(toy.proteins.take(labels.rows[[position]]))
        of_copy = (bundle.method.predict(state, t, copied, rows[-1:] + 1) for t in (task, altered))
        np.testing.assert_allclose(*(scores.dense() for scores in of_copy), atol=1e-6)


@each_preset
def test_a_score_does_not_depend_on_who_else_is_asked_about(toy, trained, preset):
    bundle, rows = trained(preset), np.arange(len(toy.proteins))
    few, everybody = (bundle.scores("mf", toy.proteins, rows[:n]).dense() for n in (25, None))
    np.testing.assert_allclose(few, everybody[:25], atol=1e-5)


@pytest.fixture(scope="module")
def lacking(toy, folder):
    """For each kind of evidence, a dataset that has no way to get it."""
    for kind in EVIDENCE:
        sources = {kind, "sequences"} if kind in ("hits", "embeddings") else {kind}
        proteins = replace(toy.proteins, **dict.fromkeys(sources))
        save_dataset(replace(toy, proteins=proteins), folder / f"no-{kind}")
    return {kind: folder / f"no-{kind}" for kind in EVIDENCE}


@each_preset
def test_missing_evidence_is_named_before_any_compute(lacking, tmp_path, monkeypatch, preset):
    method = load_config(preset)
    monkeypatch.setattr(type(method), "fit", None)
    assert method.needs <= set(EVIDENCE)
    for kind in method.needs:
        with pytest.raises(GographError, match=f"{kind}.*--"):
            gograph.train(tmp_path / "run", lacking[kind], method)
        assert not (tmp_path / "run").exists()


if __name__ == "__main__":
    from gograph.ops import runtime

    runtime.start()
    for copy in Path(sys.argv[1]).glob("copies/*/"):
        result = everyone(load_bundle(copy), Path(sys.argv[1]))
        np.savez(f"{copy}.npz", values=result.dense(), routes=result.routes.astype(str))
