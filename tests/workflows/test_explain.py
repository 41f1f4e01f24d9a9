import numpy as np
import pytest

import gograph
from benchmarks.explain import falls
from gograph.annotation.scoring import propagated
from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.report.explanation import print_explanations
from gograph.runs.bundle import load_bundle
from gograph.workflows.explain import explain_row
from tests.annotating import command, folder, refused, run, scores_in

ALL = "mf,bp,cc"
RUNS = {
    "deepgraphgo": (lambda: run("deepgraphgo"), {"signatures", "network"}),
    "vectors": (lambda: run("deepgraphgo", features=("embeddings",)), {"embeddings", "network"}),
    "net-knn": (lambda: run("net-knn", ALL), {"network"}),
    "blast-knn": (lambda: run("blast-knn"), {"hits"}),
    "deepgocnn": (lambda: run("deepgocnn"), {"sequences"}),
}


@pytest.mark.parametrize("name", RUNS)
def test_really_removing_the_first_clue_costs_more_than_a_random_one(toy, name):
    trained, kinds = RUNS[name]
    bundle, rows = load_bundle(trained()), toy.test["mf"].rows
    rows = rows[(toy.proteins.network.present & toy.proteins.hits.present)[rows]][:12]
    scores = propagated(bundle, "mf", bundle.proteins, rows)
    contested = scores.terms[abs(scores.dense() - 0.6).argmin(axis=1)]  # toy families all agree
    stated, first, drawn = falls(bundle, "mf", zip(rows, contested[:, None], strict=True)).T
    assert len(first) >= 6
    assert first.mean() > 1.5 * max(drawn.mean(), 0)
    # In a GCN a protein's evidence also comes back to it through its neighbours.
    slack = 0.1 if isinstance(bundle.method, DeepGraphGO) else 1e-4
    np.testing.assert_allclose(stated, first, atol=slack)
    shown = explain_row(bundle, bundle.proteins, rows[0])[0]
    assert {reason.clue.kind for reason in shown.reasons} == kinds


def test_a_hits_effect_is_its_share_of_the_vote(toy):
    row, task = toy.test["mf"].rows[0], toy.tasks["mf"]
    bundle = load_bundle(run("blast-knn"))
    scores = bundle.scores("mf", bundle.proteins, np.array([row]))
    term = toy.ontology.ids[scores.terms[abs(scores.dense() - 0.5).argmin()]]
    (why,) = gograph.explain(run("blast-knn"), toy.proteins.ids[row], term)
    own = slice(*toy.proteins.hits.offsets[row : row + 2])
    bits = dict(zip(toy.proteins.hits.targets[own], toy.proteins.hits.bits[own], strict=True))
    has = dict(zip(task.train.rows, task.train.matrix.toarray()[:, why.term], strict=True))

    def vote(leaving=None):
        voters = [other for other in bits if other in has and other != leaving]
        return sum(bits[other] * has[other] for other in voters) / sum(map(bits.get, voters))

    assert why.score == pytest.approx(vote()) and 0 < why.score < 1
    assert {reason.clue.row for reason in why.reasons} == set(bits)
    for reason in why.reasons:
        assert reason.effect == pytest.approx(vote() - vote(reason.clue.row), abs=2e-5)
        assert reason.has_term == has.get(reason.clue.row)
    assert why.reasons[0].has_term
    assert [total.effect for total in why.totals] == [pytest.approx(why.score)]


def test_a_new_protein_is_explained_at_the_score_that_predict_gave(toy, tmp_path, capsys):
    path = run("net-knn", ALL)
    files = {name: folder() / name for name in ("fasta", "features", "network")}
    gograph.predict(path, tmp_path / "out", min_score=0, **files)
    name, scores = next(iter(scores_in(tmp_path / "out").items()))
    explanations = gograph.explain(path, name, **files)
    assert [toy.ontology.aspects[why.term] for why in explanations] == [0, 1, 2]
    print_explanations(explanations)
    printed = capsys.readouterr().out
    for why in explanations:
        assert why.route == "neighbours"
        assert why.score == pytest.approx(scores[toy.ontology.ids[why.term]], abs=6e-4)
        assert why.reasons[0].clue.name in printed and toy.ontology.names[why.term] in printed


def test_a_protein_need_not_be_in_every_file(tmp_path):
    (fasta := tmp_path / "in").write_text(
        (folder() / "fasta").read_text() + ">bare\nMKLVACDEFGHI\n"
    )
    (hits := tmp_path / "hits").write_text("bare\tP00005\t90\t4\t0\t0\t1\t4\t1\t4\t1e-9\t50\n")
    files = {"fasta": fasta, "hits": hits, "features": folder() / "features"}
    (why,) = gograph.explain(run("deepgraphgo"), "bare", **files)
    assert (why.route, why.via) == ("best hit", "P00005")


def test_a_protein_outside_the_network_owes_its_score_to_its_best_hit(capsys):
    (why,) = gograph.explain(run("deepgraphgo"), "P00009", "go:0000002")
    assert (why.term, why.route) == (1, "best hit")
    assert [reason.clue.name for reason in why.reasons if reason.effect] == [why.via]
    print_explanations([why])
    assert f"best hit, via {why.via}" in capsys.readouterr().out


def test_a_method_that_reads_no_evidence_says_so(toy, capsys):
    command("explain", run=run("naive"), protein=toy.proteins.ids[toy.tasks["mf"].train.rows[0]])
    printed = capsys.readouterr().out
    assert "Nothing known about this protein" in printed and "a training protein" in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"protein": "typo"}, "no protein named typo"),
        ({"protein": "P00022"}, "no evidence that this model can score it by"),
        ({"term": "GO:1234567"}, "not in the model's ontology"),
        ({"term": "GO:0000001"}, "is a root"),
        ({"term": "GO:0000025"}, "not for bp"),
        ({"fasta": "fasta"}, "P00001 is not in --fasta"),
        ({"fasta": "fasta", "out": "fasta"}, "one of the inputs"),
    ],
)
def test_a_mistake_is_named(capsys, monkeypatch, flags, message):
    monkeypatch.chdir(folder())
    assert message in refused(
        capsys, "explain", **{"run": run("blast-knn"), "protein": "P00001"} | flags
    )
