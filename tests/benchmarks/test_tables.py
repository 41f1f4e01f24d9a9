import json
from pkgutil import resolve_name

import pytest

import gograph
from benchmarks import harness, logistic, tables
from gograph.data.store import save_dataset
from gograph.runs.run import open_run


@pytest.fixture
def data(toy, tmp_path, monkeypatch):
    """The toy dataset. The benchmarks run in this process, which has compiled what they need."""
    monkeypatch.setattr(harness, "apart", lambda to, env=None, **job: resolve_name(to)(**job))
    monkeypatch.setattr(harness, "machine", dict)
    save_dataset(toy, tmp_path / "data")
    return str(tmp_path / "data")


def test_every_ensemble_comes_after_its_components(tmp_path):
    order = list(tables.methods_plan(tables.METHODS.split(","), tmp_path))
    assert sorted(order) == sorted(tables.METHODS.split(","))
    for place, name in enumerate(order):
        assert set(tables.components(name)) <= set(order[:place])


def test_the_table_holds_what_evaluate_gives(data, tmp_path):
    config = tmp_path / "small.toml"
    config.write_text(
        'method = "ranker"\ntrees = 2\ncomponents = {naive = "naive", blast = "blast"}'
    )
    tables.main(["--data", data, "--out", str(tmp_path), "--presets", f"blast,{config}"])

    fmax = gograph.evaluate(tmp_path / "blast", protocol="deepgraphgo", subset="network")
    row = " | ".join(f"{fmax[aspect]['fmax']:.3f}" for aspect in ("mf", "bp", "cc"))
    assert f"| `blast` | {row} |" in (tmp_path / "methods.md").read_text().split("network")[1]
    assert open_run(tmp_path / "small").config["runs"]["blast"] == str(tmp_path / "blast")
    figures = json.loads((tmp_path / "methods.json").read_text())
    assert figures["small"]["against_best_component"]["mf"]["component"] == "blast"


def test_table_6_trains_on_one_species_and_on_the_others(toy, data, tmp_path):
    flags = ["--table", "species", "--presets", "naive", "--taxa", "9606"]
    tables.main(["--data", data, "--out", str(tmp_path), *flags])
    for name, taxa in ("naive-only-9606", {9606}), ("naive-without-9606", {10090}):
        rows = open_run(tmp_path / name).bundle.models["mf"].task.train.rows
        assert set(toy.proteins.taxa[rows]) == taxa
        assert f"| `{name}` | 0." in (tmp_path / "species.md").read_text()


def test_table_9_has_each_species_term_centric_figures(data, tmp_path):
    tables.main(["--data", data, "--out", str(tmp_path), "--table=networks", "--presets=net-knn"])
    found = gograph.evaluate(tmp_path / "net-knn", protocol="deepgraphgo", subset=10090)
    row = " | ".join(f"{found[a][m]:.3f}" for m in ("m_aupr", "aupr") for a in ("mf", "bp", "cc"))
    assert f"| `net-knn` | {row} |" in (tmp_path / "networks.md").read_text().split("10090")[1]


def test_the_logistic_benchmark_compares_like_with_like(data, tmp_path):
    logistic.main(["--data", data, "--sample", "3", "--out", str(tmp_path / "out.json")])
    converged = json.loads((tmp_path / "out.json").read_text())["rows"][-1]
    assert converged["largest_difference"] < 2e-3
