"""Runs docs/extending.md."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest

from gograph.cli.main import main
from gograph.data.store import save_dataset
from gograph.methods import registry
from gograph.methods.config import load_config
from gograph.metrics import fmax
from gograph.runs.bundle import load_bundle

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def folder(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_loaded", {})
    monkeypatch.chdir(tmp_path)
    save_dataset(toy, "toy")


def check_run(toy):
    bundle, test = load_bundle("runs/family"), toy.test["mf"]
    assert bundle.method.smoothing == 5
    assert fmax(bundle.scores("mf", bundle.proteins, test.rows), test) > 0.75


def test_the_documented_plugin_trains_and_is_evaluated(toy, capsys):
    Path("family.py").write_text(blocks("python")[0])
    train, evaluate = (shlex.split(line)[1:] for line in blocks("sh")[0].splitlines())
    main([*train, "--data", "toy"])
    capsys.readouterr()
    main(evaluate)
    assert "Fmax" in capsys.readouterr().out
    check_run(toy)
    Path("ensemble.toml").write_text(next(text for text in blocks("toml") if "netgo" in text))
    assert type(load_config("ensemble.toml").components["family"]).__name__ == "Family"


def test_the_same_method_works_from_a_registry_line(toy, monkeypatch):
    module = ModuleType("gograph.methods.family")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(registry.METHODS, "family", "")
    exec(blocks("python")[0], vars(module))
    exec(blocks("python")[-1], {"METHODS": registry.METHODS})
    Path("family.toml").write_text('method = "family"')
    main(shlex.split("train --data toy --config family.toml --set smoothing=5 --out runs/family"))
    check_run(toy)
