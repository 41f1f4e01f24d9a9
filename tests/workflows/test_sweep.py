import csv
from dataclasses import replace

import numpy as np
import pytest

import gograph
from gograph import metrics
from gograph.cli.main import main
from gograph.core.errors import GographError
from gograph.methods.config import load_config
from gograph.runs.grid import grid_points, parse_vary
from gograph.runs.history import History
from gograph.runs.run import open_run
from gograph.training.step import train_steps
from tests.training import scenarios
from tests.training.linear import Linear
from tests.training.support import assert_runs, data, finish, spawn, tiny

__all__ = ["data"]

RATES = {"learning_rate": [0.002, 0.05]}


def test_the_table_has_the_mean_and_sd_of_the_runs_and_one_step_is_compiled(
    toy, data, tmp_path, capsys
):
    flags = ["--config", "linear", "--aspect", "mf,cc", "--seeds", "2", "--set", "room=999"]
    compiled = train_steps._cache_size()
    gograph.train(tmp_path / "one", data, Linear(learning_rate=0.05, seed=1, room=999), "mf,cc")
    for_one_run = train_steps._cache_size() - compiled
    flags += ["--vary", "learning_rate=0.002,0.05", "--data", data, "--out", tmp_path / "sweep"]
    main(["sweep", *map(str, flags)])
    for_four_runs = train_steps._cache_size() - compiled - for_one_run
    assert for_four_runs <= for_one_run == 2  # one step for each aspect
    runs = tmp_path / "sweep/runs"
    assert_runs(runs / "learning_rate=0.05,seed=1", tmp_path / "one")

    def fmax(rate, seed, aspect):
        bundle, valid = open_run(runs / f"learning_rate={rate},seed={seed}").bundle, toy.tasks
        labels = valid[aspect].valid
        return metrics.fmax(bundle.scores(aspect, toy.proteins, labels.rows), labels)

    with (tmp_path / "sweep/results.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [row["aspect"] for row in rows] == ["mf", "cc", "mean"] * 2
    printed = capsys.readouterr().out
    for row in rows:
        aspects = ["mf", "cc"] if row["aspect"] == "mean" else [row["aspect"]]
        values = [np.mean([fmax(row["learning_rate"], s, a) for a in aspects]) for s in (0, 1)]
        mean, sd = np.mean(values), np.std(values, ddof=1)
        assert (float(row["fmax"]), float(row["fmax_sd"])) == pytest.approx((mean, sd), abs=1e-4)
        assert f"{mean:.3f} ± {sd:.3f}" in printed
    assert "learning_rate=0.05,seed=0" in printed.splitlines()[-1]
    assert (tmp_path / "sweep/results.png").read_bytes().startswith(b"\x89PNG")


def test_a_stopped_sweep_resumes_and_a_grid_can_grow(data, tmp_path, monkeypatch):
    def record(self, line):
        if next(lines) == 6:
            raise KeyboardInterrupt

    lines, method = iter(range(100)), Linear(weight_decay=0.01)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(History, "record", record)
        gograph.sweep(tmp_path, data, method, RATES, aspect="mf")
    wider = {"learning_rate": [*RATES["learning_rate"], 1e11]}
    result = gograph.sweep(tmp_path, data, method, wider, aspect="mf")
    assert [run.was_finished for run in result.runs.values()] == [True, False]
    assert "not finite" in result.failures["learning_rate=100000000000.0,seed=0"]
    assert result.table["seeds"].to_pylist() == [1, 1, 0]
    with pytest.raises(GographError, match="epochs was 4 and is now 1"):
        gograph.sweep(tmp_path, data, replace(method, epochs=1), RATES, aspect="mf")


def test_every_run_is_measured_on_the_same_proteins(toy, data, tmp_path):
    result = gograph.sweep(tmp_path, data, tiny("deepgraphgo"), ["k=1,3"], aspect="mf")
    valid = toy.tasks["mf"].valid
    assert len({run.record["valid_proteins"]["mf"] for run in result.runs.values()}) == 2
    assert result.table["proteins"].to_pylist() == [len(valid)] * 2
    scores = (run.bundle.scores("mf", toy.proteins, valid.rows) for run in result.runs.values())
    assert result.table["fmax"].to_pylist() == pytest.approx(
        [metrics.fmax(s, valid) for s in scores]
    )


def test_without_a_way_to_search_the_proteins_are_those_in_the_network(toy, tmp_path):
    dataset = replace(toy, proteins=toy.proteins.without("hits", "sequences"))
    result = gograph.sweep(tmp_path, dataset, tiny("deepgraphgo"), seeds=2, aspect="mf")
    inside = toy.proteins.network.present[toy.tasks["mf"].valid.rows].sum()
    assert (result.subset, result.table["proteins"].to_pylist()) == ("network", [inside])


def test_devices_share_the_runs_and_stop_together(data, tmp_path):
    arguments = {"data": data, "config": Linear(), "vary": RATES, "aspect": "mf"}
    stopped = arguments | {"out": tmp_path / "two"}
    assert finish(spawn(scenarios.sweep_until_interrupted, stopped, devices=2)) == [0]
    assert len(list(tmp_path.rglob("state.safetensors"))) == 2
    resumed, whole = (gograph.sweep(tmp_path / name, **arguments) for name in ("two", "one"))
    for name, run in resumed.runs.items():
        assert {line["devices"] for line in run.history} == {1}
        assert_runs(run, whole.runs[name], 1e-5)


def test_repeats_share_no_ensemble_member_and_lists_are_values():
    grid = parse_vary(["widths=[8,16], [8]"])
    points = grid_points(load_config("deepgocnn", {"ensemble": 3, "seed": 1}), grid, 2)
    found = [(point.method.widths, point.method.seed) for point in points]
    assert found == [((8, 16), 1), ((8,), 1), ((8, 16), 4), ((8,), 4)]
    assert len({point.name for point in points}) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to sweep"),
        ({"vary": "epochs"}, "has no values"),
        ({"vary": "epoch=1,2"}, "did you mean 'epochs'"),
        ({"vary": "epochs=1,0"}, "epochs must be"),
        ({"vary": "learning_rate=0.01,1e-2"}, "the same training"),
        ({"vary": ["epochs=1", "epochs=2"]}, "twice"),
        ({"vary": "epochs=1,2", "set": "epochs=3"}, "both --set and --vary"),
        ({"vary": "seed=1,2", "seeds": 2}, "keep one"),
        ({"seeds": 0}, "--seeds must be"),
        ({"config": "naive", "seeds": 2}, "no random numbers"),
    ],
)
def test_mistakes_stop_before_anything_is_written(data, tmp_path, arguments, message):
    with pytest.raises(GographError, match=message):
        gograph.sweep(tmp_path / "out", data, **{"config": Linear()} | arguments)
    assert not list(tmp_path.iterdir())
