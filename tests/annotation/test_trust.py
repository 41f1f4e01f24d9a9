"""What is never predicted: impossible terms, vague ones, and anything for an empty sequence."""

import json

import numpy as np
import pytest

import gograph
from gograph import GographError
from gograph.annotation.probability import Probabilities
from gograph.annotation.screening import too_little
from gograph.core.scores import Scores
from gograph.runs.bundle import Bundle
from gograph.workflows import explain as explain_module
from tests import kingdoms as k
from tests.annotating import command, read_table, routes_beside, scores_in

MIXED = {k.ANIMAL: 100, k.PLANT: 100}


@pytest.fixture
def annotate(tmp_path):
    def annotate(hits, identity=40, **flags):
        files = k.queries(tmp_path, hits, identity)
        model = gograph.load(k.kingdoms_run())
        return k.terms_in(model.predict(files["fasta"], hits=files["hits"], min_score=0.1, **flags))

    return annotate


@pytest.mark.parametrize(
    ("taxon", "gone"),
    [
        ("Zea mays", {k.NERVES}),
        (10090, {k.PHOTOSYNTHESIS, k.CHLOROPLAST}),
        ("Bacillus subtilis", {k.NERVES, k.MITOCHONDRION, k.CHLOROPLAST}),
        ("Tobacco mosaic virus", set()),
    ],
)
def test_impossible_terms_are_left_out(annotate, taxon, gone):
    everything, left = annotate({"q": MIXED})["q"], annotate({"q": MIXED}, taxon=taxon)["q"]
    assert left == {term: score for term, score in everything.items() if term not in gone}
    assert gone <= set(everything)


def test_an_impossible_term_lifts_no_ancestor(annotate, monkeypatch):
    def nerves_only(self, aspect, proteins, rows):
        return Scores.of(self.ontology.find([k.NERVES]), np.ones((len(rows), 1), np.float32))

    k.kingdoms_run()
    monkeypatch.setattr(Bundle, "scores", nerves_only)
    assert set(annotate({"q": MIXED}, aspect="bp", taxon=9606)["q"]) == {k.NERVES, k.DEVELOPMENT}
    assert annotate({"q": MIXED}, aspect="bp", taxon=4577) == {}


def test_the_table_of_taxa_wins_over_headers_and_they_over_the_flag(annotate, tmp_path):
    (taxa := tmp_path / "taxa.tsv").write_text("protein\ttaxon\nlisted\t9606\n")
    names = ["listed OX=4577", "header OX=9606", "Q99999 9606", "flag"]
    found = annotate(dict.fromkeys(names, MIXED), taxa=taxa, taxon="maize")
    assert [name for name in found if k.NERVES in found[name]] == ["listed", "header", "Q99999"]
    with pytest.raises(GographError, match="none of the proteins"):
        annotate({"other": MIXED}, taxa=taxa)


def test_close_hits_that_agree_give_the_clade(annotate, capsys):
    hits = {f"p{i}": {k.PLANT: 200} for i in range(10)} | {"odd": {k.ANIMAL: 80}}
    assert k.NERVES not in annotate(hits, identity=70)["odd"]
    assert "inferred from their hits: Viridiplantae (11)" in capsys.readouterr().err
    assert k.NERVES in annotate(hits, identity=40)["odd"]
    assert "11 proteins have no known taxon" in capsys.readouterr().err
    assert k.NERVES in annotate(hits, identity=95)["odd"]  # a near copy speaks for itself
    assert k.NERVES in annotate({"a": {k.PLANT: 99}, "odd": {k.ANIMAL: 99}}, identity=70)["odd"]


def test_explain_infers_the_clade_as_predict_does(tmp_path):
    hits = {f"p{i}": {k.PLANT: 200} for i in range(10)} | {"odd": {k.ANIMAL: 80}}
    with pytest.raises(GographError, match="impossible in Viridiplantae"):
        gograph.explain(k.kingdoms_run(), "odd", k.NERVES, **k.queries(tmp_path, hits, 70))


@pytest.mark.parametrize(("taxon", "warned"), [("Aspergillus niger", True), ("rice", False)])
def test_a_clade_missing_from_training_is_said_first(tmp_path, capsys, taxon, warned):
    flags = k.queries(tmp_path, {"q": MIXED}) | {"out": tmp_path / "o", "report": tmp_path / "r"}
    run = k.kingdoms_run().folder
    capsys.readouterr()
    command("predict", run=run, taxon=taxon, **flags)
    warning = "Warning: the model was trained on no proteins of Fungi"
    assert [text.startswith(warning) for text in capsys.readouterr()] == [warned, warned]
    page = (tmp_path / "r").read_text()
    assert (warning in page.partition("These are predictions")[0]) == warned
    assert ("GO&#39;s aspergillus slim" if warned else "GO&#39;s plant slim") in page
    assert "Homo sapiens" in page and "under GO 2020-01-01" in page


@pytest.mark.parametrize(
    ("sequence", "reason"),
    [
        ("MKL", "too short"),
        ("M" + "X" * 90 + "ACDEFGHIKLMN", "nearly all X"),
        ("MK" + "Q" * 50 + "LV", "one letter, Q"),
    ],
)
def test_a_sequence_with_too_little_in_it_gets_no_terms(tmp_path, sequence, reason):
    files = k.queries(tmp_path, {"bad": MIXED, "good": MIXED, "worse": MIXED})
    files["fasta"] = {"bad": sequence, "good": k.residues(0), "worse": sequence}
    run = k.kingdoms_run()
    result = gograph.predict(run, out := tmp_path / "out", min_score=0, **files)
    assert list(scores_in(out)) == ["good"] and result.unscored == ["bad", "worse"]
    assert reason in routes_beside(out)["bad"]["note"]
    table = gograph.load(run).predict({"bad": sequence})
    assert not len(table) and reason in json.loads(table.schema.metadata[b"unscored"])["bad"]
    with pytest.raises(GographError, match=reason):
        gograph.explain(run, "bad", **files)


def test_short_and_repetitive_real_proteins_pass():
    leader_peptide, silk = b"MKRISTTITTTITITTGNGAG", b"GAGAGS" * 50
    assert too_little(leader_peptide) == too_little(silk) == ""


def test_vague_terms_are_never_the_most_specific(annotate, tmp_path):
    hits = {"binder": {k.ANIMAL: 99}, "dimer": {k.BACTERIUM: 99}}
    assert annotate(hits, aspect="mf", specific=True) == {"dimer": {k.DIMER: 1}}
    # Every training protein is in the cytoplasm, and a third are in mitochondria: 1.6 bits.
    assert set(annotate(hits, aspect="cc", min_ic=1.5)) == {"binder"}
    assert annotate(hits, aspect="cc", min_ic=1.6) == {}
    gograph.predict(k.kingdoms_run(), tmp_path / "o", format="cafa", **k.queries(tmp_path, hits))
    assert f"binder\t{k.PROTEIN_BINDING}\t1.00" in (tmp_path / "o").read_text()


def test_probabilities_reach_every_output_or_their_absence_is_explained(
    tmp_path, monkeypatch, capsys
):
    files, run, out = k.queries(tmp_path, {"q": MIXED}), k.kingdoms_run(), tmp_path / "out"
    gograph.predict(run, out, min_score=0.1, **files)
    assert {row["probability"] for row in read_table(out)} == {""}
    assert capsys.readouterr().err.count("no calibration") == 1

    def halved(self, positions, block, pairs):
        return block[pairs] / 2

    monkeypatch.setattr(Probabilities, "__call__", halved)
    gograph.predict(run, out, min_score=0.1, **files)
    assert {(r["score"], r["probability"]) for r in read_table(out)} == {
        ("0.500", "0.250"),
        ("1.00", "0.500"),
    }
    command("explain", run=run.folder, protein="q", term=k.HEXOKINASE, **files)
    printed = capsys.readouterr()
    assert "probability 0.25" in printed.out and "no calibration" not in "".join(printed)
    assert "Arabidopsis thaliana, 40% identical, 50% coverage, E-value 1e-20" in " ".join(
        reason.detail for reason in gograph.explain(run, "q", k.HEXOKINASE, **files)[0].reasons
    )


def test_a_hit_that_has_the_term_never_speaks_against_it():
    clues = [explain_module.Clue("hits", at, at + 1, f"P{at}", row=at) for at in range(2)]
    reasons = explain_module._reasons(clues, np.array([-0.2, -0.1]), {0: True, 1: False})
    assert [reason.effect for reason in reasons] == [0, -0.1]


def test_results_in_another_release(annotate, tmp_path, capsys):
    new, parent = "GO:9000001", "GO:9000002"
    terms = {t: entry for t, entry in k.TERMS.items() if t not in (k.HEXOKINASE, k.TRANSLATION)}
    terms |= {parent: ("a new parent", k.KINASE), new: ("its successor", parent)}
    (obo := tmp_path / "new.obo").write_text(
        k.obo_text(terms, "2030-01-01")
        + f"\n[Term]\nid: {k.HEXOKINASE}\nis_obsolete: true\nreplaced_by: {new}\n"
        + f"\n[Term]\nid: {k.TRANSLATION}\nis_obsolete: true\n"
    )
    hits = {"q": {k.PLANT: 300, k.BACTERIUM: 100}}
    expected = annotate(hits)["q"]
    del expected[k.TRANSLATION]
    expected[new] = expected[parent] = expected.pop(k.HEXOKINASE)
    assert annotate(hits, ontology=obo)["q"] == expected
    said = capsys.readouterr().err
    assert "1 terms (1 calls) were replaced" in said and "1 terms (1 calls) are obsolete" in said
