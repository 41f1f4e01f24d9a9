"""`evaluate --run` and `compare`, which measure runs in the same way."""

import json
import re
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import average_precision_score

import gograph
from gograph.cli.main import main
from gograph.core.errors import GographError
from gograph.data.store import save_dataset
from gograph.metrics.protocols import PROTOCOLS
from gograph.runs.run import open_run
from tests.metrics import oracle
from tests.toy import toy_dataset
from tests.training.support import tiny
from tests.workflows.test_evaluate_files import write, write_obo

ODD_NAME = "<b>knn $x$"


@pytest.fixture(scope="module")
def home(toy, tmp_path_factory):
    home = tmp_path_factory.mktemp("runs")
    save_dataset(toy, home / "data")
    gograph.train(home / "runs/naive", home / "data", config="naive", aspect="mf,cc")
    gograph.train(home / "runs" / ODD_NAME, home / "data", config="blast-knn", aspect="mf")
    return home


@pytest.fixture(scope="module")
def knn(home):
    return home / "runs" / ODD_NAME


@pytest.fixture(scope="module")
def without_hits(toy, tmp_path_factory):
    """A network model of a dataset that has sequences but no hits."""
    home = tmp_path_factory.mktemp("bare")
    save_dataset(replace(toy, proteins=replace(toy.proteins, hits=None)), home / "data")
    gograph.train(home / "run", home / "data", config=tiny("deepgraphgo"), aspect="mf")
    return home / "run"


def oracle_fmax(run, toy, labels, protocol="cafa", terms=slice(1, 20)):
    bundle, rules = open_run(run).bundle, PROTOCOLS[protocol]
    scores, values = bundle.scores("mf", toy.proteins, labels.rows), np.zeros(labels.matrix.shape)
    values[:, scores.terms] = scores.dense().astype(str).astype(float)
    if rules.propagation == "max":
        values = oracle.propagated(values, toy.ontology, "max")
    return oracle.curve(values[:, terms], labels.matrix.toarray()[:, terms], rules.thresholds)[
        0
    ].max()


@pytest.mark.parametrize(("split", "protocol"), [("test", "cafa"), ("valid", "deepgraphgo")])
def test_a_run_is_scored_on_the_split(toy, knn, split, protocol):
    labels = toy.test["mf"] if split == "test" else toy.tasks["mf"].valid
    result = gograph.evaluate(knn, split=split, protocol=protocol)["mf"]
    assert result["fmax"] == approx(oracle_fmax(knn, toy, labels, protocol), 1e-5)
    assert (result["proteins"], result["split"], result["protocol"]) == (
        len(labels),
        split,
        protocol,
    )
    assert 0 < result["weighted_fmax"] != result["fmax"]


def test_deepgoa_counts_only_terms_with_enough_training_proteins(toy, knn):
    kept, labels = np.flatnonzero(toy.tasks["mf"].train.counts >= 25), toy.test["mf"]
    labels = labels.where(labels.matrix[:, kept].sum(1) > 0)
    result = gograph.evaluate(knn, protocol="deepgoa")["mf"]
    assert result["terms"] == len(kept) < 19
    assert result["fmax"] == approx(oracle_fmax(knn, toy, labels, "deepgoa", kept), 1e-5)
    with pytest.raises(GographError, match="lower --min_proteins"):
        gograph.evaluate(knn, protocol="deepgoa", min_proteins=999)


def test_the_breakdown_holds_the_papers_subsets(toy, knn, capsys):
    proteins, labels, hits = toy.proteins, toy.test["mf"], toy.proteins.hits
    spans = [slice(*hits.offsets[row : row + 2]) for row in labels.rows]
    inside = proteins.network.present[labels.rows]
    related = np.array([proteins.network.present[hits.targets[span]].any() for span in spans])
    close = [hits.targets[span][hits.identity[span] >= 60] for span in spans]
    trained = np.isin(hits.targets, toy.tasks["mf"].train.rows)
    nearest = np.array([hits.identity[span][trained[span]].max(initial=-1) for span in spans])
    members = {
        "no_hit": nearest < 0,
        "identity_0-30": (nearest >= 0) & (nearest < 30),
        "identity_30-40": (nearest >= 30) & (nearest < 40),
        "identity_40-60": (nearest >= 40) & (nearest < 60),
        "identity_60-90": (nearest >= 60) & (nearest < 90),
        "identity_90-100": nearest >= 90,
        "network": inside,
        "homologous": ~inside & related,
        "neither": ~inside & ~related,
        "difficult": np.array([not np.isin(c, toy.tasks["mf"].train.rows).any() for c in close]),
        "9606": proteins.taxa[labels.rows] == 9606,
        "10090": proteins.taxa[labels.rows] == 10090,
    }
    groups = gograph.evaluate(knn, breakdown=True)["mf"]["groups"]
    assert {n: g["proteins"] for n, g in groups.items()} == {
        n: m.sum() for n, m in members.items() if m.any()
    }
    main(["evaluate", f"--run={knn}", "--breakdown"])
    assert "identity_60-90" in capsys.readouterr().out
    for name in ("homologous", "difficult", "9606", "identity_60-90"):
        expected = approx(oracle_fmax(knn, toy, labels.where(members[name])), 1e-5)
        assert groups[name]["fmax"] == gograph.evaluate(knn, subset=name)["mf"]["fmax"] == expected


def test_written_predictions_give_the_runs_own_figure(toy, knn, tmp_path):
    ids, labels = toy.proteins.ids, toy.test["mf"]
    names = write(tmp_path / "ids.txt", zip(ids[labels.rows]))
    gograph.predict(knn, tmp_path / "out.tsv", proteins=names, format="cafa")
    rows, terms = labels.matrix.nonzero()
    truth = write(
        tmp_path / "t.tsv", zip(ids[labels.rows[rows]], toy.ontology.ids[terms], strict=True)
    )
    write_obo(tmp_path / "go.obo", toy.ontology)
    result = gograph.evaluate(
        predictions=tmp_path / "out.tsv", truth=truth, ontology=tmp_path / "go.obo"
    )
    assert result["mf"]["fmax"] == approx(gograph.evaluate(knn)["mf"]["fmax"], abs=0.002)


def test_without_diamond_only_what_needs_hits_stops(toy, without_hits, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = gograph.evaluate(without_hits, subset="network", breakdown=True)["mf"]
    assert result["coverage"] == 1
    assert "difficult" not in result["groups"]
    for subset in ("all", "difficult"):
        with pytest.raises(GographError, match="--hits"):
            gograph.evaluate(without_hits, subset=subset)

    ids = toy.proteins.ids
    rows = [(name, ids[0], 80, 50, 0, 0, 1, 50, 1, 50, 1e-9, 99) for name in ids[1:]]
    result = gograph.evaluate(without_hits, hits=write(tmp_path / "hits.tsv", rows))["mf"]
    assert (result["proteins"], result["coverage"]) == (len(toy.test["mf"]), 1)


def test_a_dataset_that_moved_is_given_by_hand(toy, without_hits, home, tmp_path):
    save_dataset(toy, tmp_path / "data")
    gograph.train(run := tmp_path / "run", tmp_path / "data", config="naive", aspect="mf")
    shutil.rmtree(tmp_path / "data")
    with pytest.raises(GographError, match="is gone"):
        gograph.evaluate(run)
    with pytest.raises(GographError, match="is not the dataset"):
        gograph.evaluate(run, data=without_hits.parent / "data")
    assert gograph.evaluate(run, data=home / "data")["mf"]["proteins"] == len(toy.test["mf"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subset": "netwrok"}, "did you mean 'network'"),
        ({"subset": 7955}, "holds no test protein"),
        ({"split": "train"}, "unknown split"),
        ({"aspect": "bp"}, "no bp model"),
    ],
)
def test_a_mistake_stops_with_its_cause(knn, arguments, message):
    with pytest.raises(GographError, match=message):
        gograph.evaluate(knn, **arguments)


def test_compare_agrees_with_evaluate_in_the_terminal_json_and_page(home, knn, tmp_path, capsys):
    page, saved = tmp_path / "report.html", tmp_path / "report.json"
    main(["compare", f"--run={home}/runs/*", f"--out={page}", f"--json={saved}", "--bootstrap=200"])
    runs, printed = json.loads(saved.read_text())["runs"], capsys.readouterr().out
    alone = gograph.evaluate(
        home / "runs/naive", aspect="mf", against=knn, bootstrap=200, breakdown=True
    )["mf"]
    naive = runs["naive"]["mf"]
    assert (naive["fmax"], naive["intervals"]) == (alone["fmax"], alone["intervals"])
    for metric in ("fmax", "smin", "aupr"):
        assert naive["against_best"][metric] == {"best": ODD_NAME} | alone["against"][metric]
    assert naive["against_best"]["fmax"]["p"] < 0.05
    assert naive["groups"]["9606"]["aupr"] == alone["groups"]["9606"]["aupr"]
    assert "cc" not in runs[ODD_NAME]

    html = page.read_text()
    low, high = naive["intervals"]["fmax"]
    assert f"{naive['fmax']:.3f} [{low:.3f}, {high:.3f}]" in printed
    assert f"<span>{naive['fmax']:.3f}</span><small>{low:.3f}–{high:.3f}</small>" in html
    assert re.search(rf'best level"[^>]*><span>{runs[ODD_NAME]["mf"]["fmax"]:.3f}', html)
    assert ODD_NAME in printed and ODD_NAME not in html and "&lt;b&gt;knn" in html
    assert all(text in html for text in ("Recall", "9606", "Difficult proteins", "10–30"))
    assert "60–90% identity" in html
    assert not re.search(r'(src|href)="(?!#|data:)', html)


def test_m_aupr_is_grouped_by_training_proteins(toy, knn):
    labels, counts = toy.test["mf"], toy.tasks["mf"].train.counts
    scores = open_run(knn).bundle.scores("mf", toy.proteins, labels.rows)
    true, values = labels.matrix[:, scores.terms].toarray(), scores.dense()
    chosen = (true.sum(0) > 2) & (counts[scores.terms] > 30) & (counts[scores.terms] <= 100)
    assert (true.sum(0)[chosen] <= 30).any()
    expected = average_precision_score(true[:, chosen], values[:, chosen])
    groups = gograph.evaluate(knn, protocol="deepgraphgo")["mf"]["m_aupr_groups"]
    assert groups["31-100"] == approx(expected)


@pytest.fixture(scope="module")
def theirs(toy, knn, tmp_path_factory):
    """The run's own scores for every protein, as another tool's file."""
    scores = open_run(knn).bundle.scores("mf", toy.proteins, np.arange(len(toy.proteins)))
    rows, columns = np.nonzero(values := scores.dense())
    cells = toy.proteins.ids[rows], toy.ontology.ids[scores.terms[columns]], values[rows, columns]
    return write(tmp_path_factory.mktemp("tool") / "theirs.tsv", zip(*cells, strict=True))


def test_a_file_is_scored_on_a_dataset_and_against_a_run(home, knn, theirs):
    own = gograph.evaluate(knn)["mf"]
    on_data = gograph.evaluate(predictions=theirs, data=home / "data", aspect="mf")["mf"]
    for metric in ("fmax", "weighted_fmax", "smin", "aupr", "proteins"):
        assert on_data[metric] == approx(own[metric], 1e-6)
    naive = {"aspect": "mf", "bootstrap": 200}
    expected = gograph.evaluate(home / "runs/naive", against=knn, **naive)["mf"]["against"]["fmax"]
    one = gograph.evaluate(home / "runs/naive", against=theirs, **naive)["mf"]["against"]["fmax"]
    other = gograph.evaluate(predictions=theirs, against=home / "runs/naive", **naive)["mf"]
    assert one["interval"] == approx(expected["interval"], 1e-5)
    assert other["against"]["fmax"]["difference"] == approx(-expected["difference"], 1e-5)


def test_runs_models_and_datasets_are_taken_as_objects(toy, home, knn, tmp_path):
    expected, run = gograph.evaluate(knn), open_run(knn)
    assert gograph.evaluate(run, data=run.dataset()) == expected
    model = gograph.load(knn)
    assert gograph.evaluate(model) == expected
    table = model.predict(toy.proteins.ids[toy.test["mf"].rows].tolist(), min_score=0.01)
    listed = gograph.evaluate(predictions=table, data=toy, aspect="mf")["mf"]
    assert listed["fmax"] == approx(expected["mf"]["fmax"], abs=0.002)
    alone = shutil.copytree(knn / "model", tmp_path / "copied")
    assert gograph.evaluate(alone, data=toy) == expected
    with pytest.raises(GographError, match="give its dataset as --data"):
        gograph.evaluate(alone)
    with pytest.raises(GographError, match="is not the dataset"):
        gograph.evaluate(alone, data=toy_dataset(seed=1))
    named = gograph.compare({"mine": run}, bootstrap=200, breakdown=False)["runs"]
    assert named["mine"]["mf"]["fmax"] == expected["mf"]["fmax"]


def test_compare_shows_files_and_one_proteins_terms(toy, home, knn, theirs, tmp_path, capsys):
    labels, page, saved = toy.test["mf"], tmp_path / "report.html", tmp_path / "report.json"
    protein = toy.proteins.ids[labels.rows[0]]
    runs = [f"--run={home}/runs/*", f"--predictions={theirs}", "--aspect=mf", "--nobreakdown"]
    outputs = [f"--protein={protein}", f"--out={page}", f"--json={saved}", "--bootstrap=200"]
    main(["compare", *runs, *outputs])
    results, printed = json.loads(saved.read_text()), capsys.readouterr().out
    assert results["runs"]["theirs.tsv"]["mf"]["fmax"] == results["runs"][ODD_NAME]["mf"]["fmax"]

    case = results["protein"]["aspects"]["mf"]
    scores, values = (
        open_run(knn).bundle.scores("mf", toy.proteins, labels.rows[:1]),
        np.zeros((1, 60)),
    )
    values[:, scores.terms] = scores.dense()
    values = oracle.propagated(values, toy.ontology, "max")[0] * ~toy.ontology.roots
    called = set(toy.ontology.ids[values >= results["runs"][ODD_NAME]["mf"]["threshold"]])
    true = set(toy.ontology.ids[labels.matrix[[0]].indices])
    assert {row["term"] for row in case["terms"] if row["true"]} == true
    for name in (ODD_NAME, "theirs.tsv"):
        assert {row["term"] for row in case["terms"] if name in row["called_by"]} == called
        assert case["f1"][name] == approx(2 * len(called & true) / (len(called) + len(true)))
    assert all(term in printed and term in page.read_text() for term in true | called)
    with pytest.raises(GographError, match="not among the proteins that are scored"):
        gograph.compare(knn, protein=toy.proteins.ids[toy.tasks["mf"].train.rows[0]])


def test_no_output_replaces_an_input_or_part_of_a_run(home, knn, theirs):
    for target in (
        theirs,
        knn / "run.json",
        knn / "model/bundle.json",
        home / "data/manifest.json",
    ):
        before = target.read_bytes()
        for call in (
            partial(gograph.evaluate, knn, against=theirs, json=target),
            partial(gograph.compare, knn, predictions=theirs, json=target),
            partial(gograph.compare, knn, predictions=theirs, out=target),
        ):
            with pytest.raises(GographError, match="write to another"):
                call()
        assert target.read_bytes() == before


def test_compare_draws_training_curves(without_hits, tmp_path):
    page = tmp_path / "report.html"
    gograph.compare(without_hits, out=page, subset="network", breakdown=False, bootstrap=200)
    assert "Validation Fmax" in page.read_text()


def test_compare_refuses_another_split(knn, tmp_path):
    save_dataset(toy_dataset(seed=1), tmp_path / "data")
    gograph.train(tmp_path / "run", tmp_path / "data", config="naive", aspect="mf")
    with pytest.raises(GographError, match="different datasets or splits"):
        gograph.compare([knn, tmp_path / "run"], out=tmp_path / "report.html")
    assert not (tmp_path / "report.html").exists()
