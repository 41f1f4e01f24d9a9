from dataclasses import replace

import numpy as np
import pytest

from benchmarks import deepgoa
from gograph.methods.config import load_config


def test_both_models_get_the_same_number_of_trials_and_validation_alone_decides():
    def trial(settings, split=0):
        good = (settings["adjacency"] == "rows") + (settings["learning_rate"] == 0.01)
        return {"valid": {"fmax": good}}

    (graph, tried), (free, also_tried) = (deepgoa.tune(trial, edges) for edges in ("both", "none"))
    assert len({str(each) for each in tried}) == len({str(each) for each in also_tried}) == 9
    assert graph == deepgoa.UNTUNED | {"edges": "both", "adjacency": "rows", "learning_rate": 0.01}
    assert free == deepgoa.UNTUNED | {"edges": "none", "learning_rate": 0.01}


def test_it_resumes_and_reports_paired_differences(toy, tmp_path, monkeypatch):
    trained = []

    def measure(method, dataset, aspect):
        trained.append(method)
        split = dataset.manifest["fingerprint"]
        figures = dict.fromkeys(deepgoa.METRICS, split / 10 + 0.02 * (method.edges == "both"))
        shape = dict.fromkeys(deepgoa.GEOMETRY, 1.0)
        scored = dict.fromkeys(("valid", "test"), figures | {"proteins": 1})
        return scored | {"initial": shape, "trained": shape, "terms": 2, "rare_terms": 1}

    monkeypatch.setattr(deepgoa, "measure", measure)
    datasets = [replace(toy, manifest={"fingerprint": s}) for s in range(5)]
    monkeypatch.setattr(deepgoa.Trial, "_dataset", lambda trial, split: datasets[split])
    for _ in range(2):
        deepgoa.main(["--out", str(tmp_path)])
        assert len(trained) == 2 * 9 + 2 * 4 + 4
    text = (tmp_path / "deepgoa.md").read_text("utf-8")
    assert "(GCN) − (No GCN) | +0.020 [+0.020, +0.020]" in text


def test_the_interval_is_wider_than_for_independent_splits():
    # s = 0.01, t = 4.303 with 2 degrees of freedom, and √(1/3 + 20/72) = 0.782.
    assert deepgoa.paired_interval(np.array([0.01, 0.02, 0.03])) == "+0.020 [-0.014, +0.054]"


def test_the_geometry_tells_smoothed_vectors_from_distinct_ones():
    edges = [0, 1], [1, 2]
    distinct = {"length": 2, "cosine": 0, "edge_cosine": 0, "rank": 3}
    assert deepgoa.geometry(2 * np.eye(3), edges) == pytest.approx(distinct)
    alike = {"length": 2, "cosine": 1, "edge_cosine": 1, "rank": 1}
    assert deepgoa.geometry(np.ones((3, 4)), edges) == pytest.approx(alike)


def test_a_trial_scores_the_model_and_measures_its_term_vectors(toy):
    sizes = {"widths": 4, "filters": 16, "hidden": 64, "dimension": 16, "gcn_width": 16}
    training = {"batch_size": 32, "learning_rate": 0.01, "schedule": "constant", "min_proteins": 12}
    found = deepgoa.measure(load_config("deepgoa", sizes | training), toy, "mf")
    assert 0 < found["rare_terms"] < found["terms"]
    assert all(0.5 < found["test"][metric] <= 1 for metric in deepgoa.METRICS)
    assert found["trained"] != found["initial"] and 1 < found["trained"]["rank"] <= found["terms"]
