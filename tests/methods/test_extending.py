"""Runs docs/extending.md."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

from gograph.cli.main import main
from gograph.data.store import save_dataset
from gograph.methods.config import load_config
from gograph.methods.registry import METHODS
from gograph.metrics import fmax
from gograph.runs.bundle import load_bundle

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_documented_method_trains_and_is_evaluated(toy, tmp_path, monkeypatch, capsys):
    (source, registration), (config, ensemble) = blocks("python"), blocks("toml")
    assert len((source + registration + config).splitlines()) < 40
    module = ModuleType("gograph.methods.family")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(METHODS, "family", "")
    exec(source, vars(module))
    exec(registration, {"METHODS": METHODS})

    monkeypatch.chdir(tmp_path)
    save_dataset(toy, "toy")
    Path("family.toml").write_text(config)
    train, evaluate = (shlex.split(line)[1:] for line in blocks("sh")[0].splitlines())
    main([*train, "--data", "toy"])
    capsys.readouterr()
    main(evaluate)
    assert "Fmax" in capsys.readouterr().out

    bundle, test = load_bundle("runs/family"), toy.test["mf"]
    assert bundle.method.smoothing == 5
    assert fmax(bundle.scores("mf", bundle.proteins, test.rows), test) > 0.75
    Path("ensemble.toml").write_text(ensemble)
    assert load_config("ensemble.toml").components["family"] == module.Family()
