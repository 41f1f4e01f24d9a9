"""The examples of docs/export.md, run as they are written, against gograph's own scores."""

import re
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

import gograph
from gograph.cli.main import main
from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.evidence import Sequences
from gograph.core.proteins import Proteins
from gograph.methods import registry
from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.methods.naive import Naive
from gograph.methods.sequence.batches import derive
from gograph.runs.bundle import Bundle, Model, save_bundle
from tests.training.support import tiny

PAGE = (Path(__file__).parents[2] / "docs/export.md").read_text()
GRAPH, SEQUENCE, ONNX, STABLEHLO, *TORCH = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
METHODS = {
    "graph": ("deepgraphgo", {}),
    "graph-with-vectors": ("deepgraphgo", {"features": ("signatures", "embeddings", "taxon")}),
    "deepgoa": ("deepgoa", {}),
    "deepgocnn": ("deepgocnn", {}),
}


def random_state(method, task, proteins):
    """Two members with every variable random, so no bias is zero and some scales are negative."""
    problem, rng = method.problem(task, proteins), np.random.default_rng(0)
    shapes = jax.eval_shape(problem.objective(4).init, jax.random.key(0), problem.data)
    models = {}
    for member in "01":
        variables = jax.tree.map(lambda s: rng.normal(0, 0.4, s.shape).astype(s.dtype), shapes)
        if "batch_stats" in variables:
            variables["batch_stats"] = jax.tree.map(np.abs, variables["batch_stats"])
            variables |= derive(method.model(len(problem.terms)), variables, problem.data.graph)
        models[member] = variables
    return {"terms": problem.terms, "models": models}


def saved(method, state, toy, folder):
    models = {a: Model(toy.tasks[a], state, 0.5) for a in ("mf", "cc")}
    bundle = Bundle(method, method.evidence_to_save(toy.proteins), toy.ontology, models)
    save_bundle(bundle, folder)
    return bundle


@pytest.fixture(scope="module", params=METHODS)
def model(request, toy, tmp_path_factory):
    name, settings = METHODS[request.param]
    method, folder = tiny(name, ensemble=2, **settings), tmp_path_factory.mktemp("export") / "model"
    return folder, saved(method, random_state(method, toy.tasks["mf"], toy.proteins), toy, folder)


def run(*examples, **names):
    for example in examples:
        assert "gograph" not in example
        exec(example, names)
    return names


@pytest.mark.parametrize("format", ["onnx", "stablehlo", "safetensors"])
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_examples_give_gographs_scores(model, toy, format, tmp_path, monkeypatch):
    pytest.importorskip({"onnx": "onnxruntime", "stablehlo": "jax", "safetensors": "torch"}[format])
    folder, bundle = model
    monkeypatch.chdir(tmp_path)
    main(["export", "--run", str(folder), "--format", format, "--out", "exported"])
    assert (tmp_path / f"exported/cc.{format}").exists()
    is_graph = "network" in bundle.method.needs
    example = {"onnx": ONNX, "stablehlo": STABLEHLO, "safetensors": TORCH[not is_graph]}[format]
    given = run(GRAPH if is_graph else SEQUENCE, example)
    inputs, about = given["inputs"], given["about"]
    if is_graph:
        proteins, rows = toy.proteins, toy.proteins.find(given["proteins"])
        # One more node, one more slot of each kind, and one protein to score.
        resized = {
            k: np.pad(v, (0, 1), constant_values=-1) for k, v in inputs.items() if v.ndim == 2
        }
        resized |= {k: v[:, :-1] for k, v in resized.items() if k == "vectors"}
        resized["rows"] = inputs["rows"][-1:]
    else:
        sequences = Sequences.of([sequence.encode() for sequence in given["sequences"]])
        proteins, rows = (
            Proteins(strings("ab"), np.zeros(2, int), 0, sequences=sequences),
            np.arange(2),
        )
        assert sequences.lengths[0] > bundle.method.max_length
        resized = {"letters": inputs["letters"][-1:, :3]}
    expected = bundle.scores("mf", proteins, rows)
    assert about["aspects"]["mf"]["terms"] == list(toy.ontology.ids[expected.terms])
    assert expected.dense().std(axis=0).mean() > 1e-3
    np.testing.assert_allclose(given["scores"], expected.dense(), rtol=0, atol=1e-5)
    again = run(example, inputs=resized, about=about)["scores"]
    np.testing.assert_allclose(again, expected.dense()[-1:], rtol=0, atol=1e-5)


def test_the_feature_vocabulary_names_each_nodes_own_evidence(toy, tmp_path, monkeypatch):
    method = tiny("deepgraphgo", features=("taxon", "embeddings", "signatures"))
    saved(method, random_state(method, toy.tasks["mf"], toy.proteins), toy, tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    gograph.export("model", "safetensors", "exported")
    given, proteins = run(GRAPH), toy.proteins
    for row, slots in zip(
        proteins.find(given["about"]["nodes"]), given["inputs"]["features"], strict=True
    ):
        expected = [
            *proteins.signatures.names[proteins.signatures.matrix[[row]].indices],
            f"taxon:{proteins.taxa[row]}",
        ]
        expected += ["has embedding"] * int(proteins.embeddings.present[row])
        assert [given["about"]["features"][slot] for slot in slots[slots >= 0]] == expected


def test_other_methods_formats_and_another_models_folder_are_refused(toy, tmp_path):
    method, out = tiny("deepgocnn"), tmp_path / "out"
    state = random_state(method, toy.tasks["mf"], toy.proteins)
    saved(Naive(), {}, toy, tmp_path / "naive")
    saved(method, state, toy, tmp_path / "first")
    saved(replace(method, seed=1), state, toy, tmp_path / "second")
    gograph.export(tmp_path / "first", "safetensors", out)
    gograph.export(tmp_path / "first", "safetensors", out)
    for name, format, message in [
        ("naive", "safetensors", "naive is not a single neural network"),
        ("first", "onx", "did you mean 'onnx'"),
        ("second", "safetensors", "holds another model"),
        ("nothing", "safetensors", "is not a run"),
    ]:
        with pytest.raises(GographError, match=message):
            gograph.export(tmp_path / name, format, out)


class Halved(DeepGraphGO):
    """Another network than the one whose equations it inherits."""

    def predict(self, *arguments):
        return super().predict(*arguments).map(lambda block: block / 2)


@pytest.mark.parametrize("format", ["onnx", "stablehlo", "safetensors"])
def test_an_export_that_differs_from_the_model_is_refused(toy, tmp_path, monkeypatch, format):
    monkeypatch.setitem(registry.METHODS, "halved", f"{__name__}:Halved")
    method = Halved(**vars(tiny("deepgraphgo")))
    state = random_state(method, toy.tasks["mf"], toy.proteins)
    models = {"mf": Model(toy.tasks["mf"], state, 0.5)}
    with pytest.raises(GographError, match="scores differ by up to"):
        gograph.export(Bundle(method, toy.proteins, toy.ontology, models), format, tmp_path / "out")
    assert not list(tmp_path.iterdir())
