"""The script that runs the DeepGOA paper's experiments, with a method that needs no training."""

import json
import re
import subprocess
from importlib.resources import files
from pathlib import Path

import numpy as np

from configs.deepgoa import experiments
from gograph.methods.config import load_config
from tests.formats.readers import labels

DEMO = files("gograph") / "demo_data"


def test_every_experiment_names_real_configs():
    methods = {key: list(map(load_config, names)) for key, names in experiments.EXPERIMENTS.items()}
    assert [method.edges for method in methods["ablation"][:4]] == ["both", "go", "label", "none"]
    assert [method.dimension for method in methods["dimension"]] == [16, 32, 64, 128, 256]
    assert methods["comparison"][1].components["deepgocnn"].filters == 128


def test_the_maize_recipe_turns_phytozomes_table_into_labels(tmp_path):
    page = (Path(__file__).parent.parent / "docs/reproduce.md").read_text()
    (tmp_path / "annotation_info.txt").write_text(
        "#pacId\tlocusName\ttranscriptName\tpeptideName\tPfam\tGO\tarabi-defline\n"
        "1\tZm1\tZm1_T01\tZm1_P01\tPF00069\tGO:0004672,GO:0005524\ta kinase\n"
        "2\tZm2\tZm2_T01\tZm2_P01\t\t\tunknown\n"
        "3\tZm3\tZm3_T01\tZm3_P01\t\tGO:0003677 GO:0005634\t\n"
    )
    subprocess.run(re.search(r"awk .*?> maize.tsv", page, re.S)[0], shell=True, cwd=tmp_path)
    assert labels(tmp_path / "maize.tsv") == [
        ("Zm1_P01", "GO:0004672"),
        ("Zm1_P01", "GO:0005524"),
        ("Zm3_P01", "GO:0003677"),
        ("Zm3_P01", "GO:0005634"),
    ]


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
