"""`predict` on the model's own proteins: what is written, and what is refused."""

import shutil
from collections import Counter

import numpy as np
import pytest
from Bio.UniProt import GOA

import gograph
from gograph.annotation import targets
from gograph.core import scores as core_scores
from gograph.runs.bundle import load_bundle
from tests.annotating import command, folder, read_table, refused, routes_beside, run, scores_in

ALL = "mf,bp,cc"


def oracle(path, aspect):
    """[proteins, ontology terms] a run's scores, passed up a dense ancestor matrix."""
    bundle = load_bundle(path)
    scores = bundle.scores(aspect, bundle.proteins, np.arange(len(bundle.proteins)))
    above = bundle.ontology.ancestors.toarray()[scores.terms]
    return (scores.dense()[:, :, None] * above).max(1) * ~bundle.ontology.roots


@pytest.mark.parametrize(("preset", "aspects"), [("deepgraphgo", "mf"), ("net-knn", ALL)])
def test_the_table_has_propagated_scores_from_the_threshold_up(toy, tmp_path, preset, aspects):
    path, out = run(preset, aspects), tmp_path / "out.tsv"
    result = gograph.predict(path, out, folder() / "ids")
    rows, models = read_table(out), load_bundle(path).models
    assert result.pairs == len(rows) and result.proteins == len(toy.proteins)
    for aspect, model in models.items():
        values = oracle(path, aspect)
        ours = [row for row in rows if row["aspect"] == aspect.upper()]
        pairs = [(toy.proteins.index[r["protein"]], toy.ontology.index[r["term"]]) for r in ours]
        assert sorted(pairs) == sorted(map(tuple, np.argwhere(values >= model.threshold)))
        for row, pair in zip(ours, pairs, strict=True):
            assert float(row["score"]) == pytest.approx(values[pair], abs=5.1e-4)
            assert row["name"] == toy.ontology.names[pair[1]]
    order = [(r["protein"], ALL.index(r["aspect"].lower()), -float(r["score"])) for r in rows]
    assert order == sorted(order)
    counts = Counter((row["protein"], row["aspect"]) for row in rows)
    beside = read_table(result.routes_file)
    assert len(beside) == len(models) * len(toy.proteins)
    assert all(int(row["terms"]) == counts[row["protein"], row["aspect"]] for row in beside)


def test_batches_and_blocks_leave_no_trace(tmp_path, monkeypatch):
    path = run("net-knn", ALL)
    gograph.predict(path, tmp_path / "whole", folder() / "ids")
    monkeypatch.setattr(targets, "JOINED", 96)
    monkeypatch.setattr(core_scores, "CHUNK_CELLS", 20 * 32)
    gograph.predict(path, tmp_path / "parts", folder() / "ids")
    for ending in ("", ".routes.tsv"):
        whole, parts = ((tmp_path / f"{name}{ending}").read_text() for name in ("whole", "parts"))
        assert whole == parts


def test_a_protein_outside_the_network_takes_its_best_hits_scores(toy, tmp_path):
    gograph.predict(run("deepgraphgo"), out := tmp_path / "out", folder() / "ids")
    scores, routes, hits = scores_in(out), routes_beside(out), toy.proteins.hits
    nodes = toy.proteins.network.present
    for row in np.flatnonzero(~nodes):
        name = toy.proteins.ids[row]
        inside = [t for t in hits.targets[hits.offsets[row] : hits.offsets[row + 1]] if nodes[t]]
        via = toy.proteins.ids[inside[0]] if inside else ""
        assert routes[name]["via"] == via
        assert routes[name]["route"] == ("best hit" if inside else "unscored")
        assert scores.get(name) == scores.get(via)
    assert {row["route"] for row in routes.values()} == {"node", "best hit", "unscored"}


@pytest.mark.parametrize("preset", ["naive", "deepgraphgo"])
def test_an_unknown_id_is_listed_and_given_nothing(tmp_path, preset):
    (ids := tmp_path / "ids").write_text("typo\nP00001\nP00001\n")
    result = gograph.predict(run(preset), out := tmp_path / "out", ids)
    assert result.unscored == ["typo"] and "1 unscored: typo" in str(result)
    assert list(scores_in(out)) == ["P00001"]
    assert "not among the model's proteins" in routes_beside(out)["typo"]["note"]


def test_a_submission_keeps_the_true_path_rule_under_its_cap(toy, tmp_path):
    flags = {"run": run("net-knn", ALL), "proteins": folder() / "ids", "format": "cafa"}
    command("predict", **flags, max_terms=7, author="Lab", out=tmp_path / "out")
    first, _, _, *lines, last = (tmp_path / "out").read_text().splitlines()
    assert (first, last) == ("AUTHOR Lab", "END")
    scores = {(name, term): float(score) for name, term, score in map(str.split, lines)}
    assert max(Counter(name for name, _ in scores).values()) == 7
    ontology = toy.ontology
    for (name, term), score in scores.items():
        parents = ontology.parents[[ontology.index[term]]].indices
        assert all(
            scores[name, ontology.ids[up]] >= score for up in parents[~ontology.roots[parents]]
        )


def test_aspect_and_specific_narrow_a_gaf(toy, tmp_path):
    flags = {"run": run("net-knn", ALL), "proteins": folder() / "ids", "aspect": "BP"}
    command("predict", **flags, out=tmp_path / "all")
    command("predict", **flags, specific=True, format="gaf", out=tmp_path / "out.gaf")
    with (tmp_path / "out.gaf").open() as file:
        records = list(GOA.gafiterator(file))
    assert {record["Aspect"] for record in records} == {"P"}
    implied, ontology = {}, toy.ontology
    for record in records:
        name = record["DB_Object_ID"]
        assert record["Taxon_ID"] == [f"taxon:{toy.proteins.taxa[toy.proteins.index[name]]}"]
        above = ontology.ancestors[[ontology.index[record["GO_ID"]]]].indices
        implied.setdefault(name, set()).update(ontology.ids[above[~ontology.roots[above]]])
    assert implied == {name: set(terms) for name, terms in scores_in(tmp_path / "all").items()}
    assert len(records) < len(read_table(tmp_path / "all"))


def test_a_copied_model_predicts_with_its_run_and_dataset_deleted(tmp_path, monkeypatch):
    shutil.copytree(folder() / "data", tmp_path / "old/data")
    trained = gograph.train(tmp_path / "old/run", tmp_path / "old/data", "net-knn", "mf")
    flags = {"fasta": folder() / "fasta", "hits": folder() / "hits"}
    command("predict", run=trained.folder, **flags, out=tmp_path / "before")
    shutil.copytree(trained.folder / "model", tmp_path / "new/copy")
    shutil.rmtree(tmp_path / "old")
    monkeypatch.chdir(tmp_path / "new")
    command("predict", run="copy", **flags, out="after")
    assert scores_in("after") == scores_in(tmp_path / "before") != {}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"out": "ids"}, "ids is one of the inputs"),
        ({"out": "link"}, "link is one of the inputs"),
        ({"report": "ids"}, "ids is one of the inputs"),
        ({"hits": "out.routes.tsv"}, "out.routes.tsv is one of the inputs"),
        ({"out": "run/model/bundle.json"}, "would change the model"),
        ({"out": "run/model/mf.train.rows.npy"}, "would change the model"),
        ({"report": "out"}, "two results would be written to out"),
        ({"out": "run"}, "run is a folder"),
        ({"report": "ids/page.html"}, "ids is a file"),
        ({"fasta": "ids"}, "either --proteins"),
        ({"format": "gff"}, "did you mean 'gff3'"),
        ({"min_score": 50}, "between 0 and 1"),
        ({"min_score": "nan"}, "between 0 and 1"),
        ({"min_ic": -1}, "0 or more bits"),
        ({"taxon": "Zea mais"}, "no taxon is named"),
        ({"max_terms": 0}, "1 or more"),
        ({"author": "Lab"}, "add --format cafa"),
        ({"aspect": "cc"}, "trained for mf and not for cc"),
        ({"proteins": "out.routes.tsv"} | {"out": "other"}, "named old; its ids are like P00000"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(tmp_path, monkeypatch, capsys, flags, message):
    shutil.copytree(run("naive"), tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    for name, text in [("ids", "P00001\n"), ("out", "old\n"), ("out.routes.tsv", "old\n")]:
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("ids")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    flags = {"run": "run", "proteins": "ids", "out": "out"} | flags
    assert message in refused(capsys, "predict", **flags)
    assert contents() == before
