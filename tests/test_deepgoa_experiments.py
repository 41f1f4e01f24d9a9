"""The script that runs the DeepGOA paper's experiments, with a method that needs no training."""

import json
from importlib.resources import files

import numpy as np

from configs.deepgoa import experiments
from gograph.methods.config import load_config

DEMO = files("gograph") / "demo_data"


def test_every_experiment_names_real_configs():
    methods = {key: list(map(load_config, names)) for key, names in experiments.EXPERIMENTS.items()}
    assert [method.edges for method in methods["ablation"][:4]] == ["both", "go", "label", "none"]
    assert [method.dimension for method in methods["dimension"]] == [16, 32, 64, 128, 256]
    assert methods["comparison"][1].components["deepgocnn"].filters == 128


def test_the_table_is_the_mean_over_different_80_20_splits(tmp_path, monkeypatch):
    monkeypatch.setitem(experiments.EXPERIMENTS, "ablation", ["naive"])
    inputs = {
        "ontology": "go.obo",
        "annotations": "annotations.gaf",
        "sequences": "sequences.fasta",
    }
    flags = [f"--{flag}={DEMO / name}.gz" for flag, name in inputs.items()]
    experiments.main(["ablation", *flags, "--aspect=cc", "--repeats=2", f"--out={tmp_path}"])

    counts = json.loads((tmp_path / "repeat-0/data/manifest.json").read_text())["counts"]["cc"]
    assert abs(counts["test"] / (counts["train"] + counts["valid"]) - 20 / 80) < 0.02
    fmax = [json.loads(p.read_text())["cc"]["fmax"] for p in tmp_path.glob("*/naive-cc.json")]
    assert len(set(fmax)) == 2
    assert f"| {np.mean(fmax):.3f} ± " in (tmp_path / "ablation.md").read_text(encoding="utf-8")
