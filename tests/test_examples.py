"""Runs the plugins in examples/, by the commands at their tops."""

import shlex
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import sparse, special

import gograph
from gograph.cli.main import main
from gograph.data.store import save_dataset
from gograph.methods import registry
from gograph.methods.config import load_config
from gograph.metrics import fmax
from gograph.ops.sparse import SparseMatrix
from gograph.runs.bundle import load_bundle
from gograph.runs.run import open_run

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = "--data toy --set layers=1 width=16 epochs=10 batch_size=32 min_proteins=5"


@pytest.fixture(autouse=True)
def folder(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_loaded", {})
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(EXAMPLES)
    save_dataset(toy, "toy")


def trained(toy, name):
    lines = (EXAMPLES / f"{name}.py").read_text().splitlines()
    assert len(lines) < 60
    train, evaluate = (shlex.split(line)[1:] for line in lines if line.startswith("gograph "))
    main([*train, *SMALL.split()])
    registry._loaded.clear()
    main(evaluate)
    bundle, test = load_bundle(name), toy.test["mf"]
    assert fmax(bundle.scores("mf", bundle.proteins, test.rows), test) > 0.75
    return bundle


def test_attention_is_learnt(toy):
    bundle = trained(toy, "gat")
    # With a vanishing learning rate the same seed gives the initial weights.
    run = gograph.train("still", "toy", bundle.method, "mf", {"learning_rate": 1e-12})
    before, after = (b.models["mf"].state["models"]["0"]["params"] for b in (run.bundle, bundle))
    for name in ("attend_from_0", "attend_to_0"):
        assert np.abs(after[name]["kernel"] - before[name]["kernel"]).max() > 0.02
    with pytest.raises(gograph.GographError, match="export"):
        gograph.export("gat", "safetensors", "exported")


def test_the_attention_layer_is_the_dense_formula():
    gograph.load_plugins("examples/gat.py")
    model, rng = load_config("gat", {"width": 4, "layers": 1}).model(3, 2), np.random.default_rng(0)
    linked = (rng.random((5, 9)) < 0.4) | np.eye(5, 9, dtype=bool)
    senders = rng.normal(size=(9, 4)).astype(np.float32)
    inputs = 0, SparseMatrix.of(sparse.csr_array(np.float32(linked))), senders, senders[:5]
    layer = jax.jit(lambda key: model.init_with_output(key, *inputs, method="convolve"))
    found, variables = jax.device_get(layer(jax.random.key(0)))
    params = variables["params"]
    own, other = (senders @ params[f"attend_{end}_0"]["kernel"] for end in ("from", "to"))
    logits = own[:5] + other.T
    attention = special.softmax(np.where(linked, np.maximum(logits, logits / 5), -np.inf), axis=1)
    expected = (attention @ senders @ params["gcn_0"]["kernel"]).clip(min=0) + senders[:5]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_focal_loss_is_the_one_that_is_trained_on(toy):
    bundle = trained(toy, "focal")
    objective = bundle.method.problem(toy.tasks["mf"], toy.proteins).objective(32)
    logits, targets = np.float32([[-3, 0.5, 2]]), np.float32([[0, 1, 0]])
    right = np.where(targets, special.expit(logits), special.expit(-logits))
    expected = np.mean(-(1 - right) * np.log(right))
    np.testing.assert_allclose(objective.losses(logits, targets), [expected], rtol=1e-5)
    # In the first epoch a cross-entropy would still be near the entropy of the terms.
    share = toy.tasks["mf"].train.matrix[:, bundle.models["mf"].state["terms"]].mean(axis=0)
    entropy = np.mean(special.entr(share) + special.entr(1 - share))
    assert open_run("focal").history[0]["loss"] < 0.8 * entropy
