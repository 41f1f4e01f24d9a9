"""`--known`, `--terms` and the `cafa6` protocol, on files."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

import gograph
from gograph.cli.main import main
from gograph.core.ontology import ASPECTS
from tests.inputs import gaf
from tests.metrics import oracle
from tests.metrics.cafaeval import cafaeval, evaluator_pk
from tests.metrics.cases import ONTOLOGY
from tests.workflows.test_evaluate_files import ALT, OBSOLETE, flags, write, write_obo

PROTEINS = 150
GROUPS = ("no_knowledge", "limited_knowledge", "partial_knowledge")


def rows_of(values):
    cells = zip(*np.nonzero(values), strict=True)
    return [(f"P{row:03d}", ONTOLOGY.ids[term], values[row, term]) for row, term in cells]


@pytest.fixture(scope="module")
def arrays():
    """A third of the proteins were unannotated. Some of the rest gain nothing, or only a root."""
    rng, shape = np.random.default_rng(0), (PROTEINS, len(ONTOLOGY))
    known = (rng.random(shape) < 0.015) & (rng.random((PROTEINS, 1)) < 0.7)
    truth = (rng.random(shape) < 0.025) | (known & (rng.random(shape) < 0.5))
    scores = rng.random(shape) ** 2 * (rng.random(shape) < 0.2)
    scores = np.maximum(scores, (truth | known) * rng.random(shape)).round(3)
    return SimpleNamespace(
        known=known,
        truth=truth,
        scores=scores * (rng.random((PROTEINS, 1)) < 0.9),
        interest=(rng.random(len(ONTOLOGY)) < 0.8) | ONTOLOGY.roots,
        weights=rng.exponential(size=shape[1]) * (rng.random(shape[1]) < 0.7) * ~ONTOLOGY.roots,
    )


@pytest.fixture(scope="module")
def files(arrays, tmp_path_factory):
    folder = tmp_path_factory.mktemp("known")
    write_obo(folder / "go.obo", ONTOLOGY)
    known = [row[:2] for row in rows_of(arrays.known)] + [("other", ALT), ("P001", OBSOLETE)]
    return SimpleNamespace(
        ontology=folder / "go.obo",
        truth=write(folder / "truth.tsv", [row[:2] for row in rows_of(arrays.truth)]),
        known=write(folder / "known.tsv", known),
        predictions=write(folder / "predictions.tsv", rows_of(arrays.scores)),
        terms=write(folder / "terms.txt", zip([*ONTOLOGY.ids[arrays.interest], OBSOLETE])),
        ia=write(folder / "ia.tsv", zip(ONTOLOGY.ids, arrays.weights, strict=True)),
    )


def by_definition(arrays, aspect, mode, step, members=slice(None)):
    terms = np.intersect1d(ONTOLOGY.terms_of(aspect)[1:], np.flatnonzero(arrays.interest))
    scores = oracle.propagated(arrays.scores, ONTOLOGY, mode)
    truth, known = (oracle.propagated(a, ONTOLOGY, "max") > 0 for a in (arrays.truth, arrays.known))
    given = *(each[members][:, terms] for each in (scores, truth, known)), np.arange(step, 1, step)
    weighted = oracle.partial_knowledge(*given, arrays.weights[terms])
    return oracle.partial_knowledge(*given, np.ones(len(terms))) | {
        f"weighted_{name}": weighted[name] for name in ("fmax", "smin")
    }


def members_of(arrays, aspect):
    known = arrays.known & ~ONTOLOGY.roots
    anywhere, here = known.any(1), known[:, ONTOLOGY.terms_of(aspect)].any(1)
    return dict(zip(GROUPS, (~anywhere, anywhere & ~here, here), strict=True))


def agrees(result, expected):
    return {name: result[name] for name in expected} == approx(expected, 1e-5)


def test_all_proteins_and_each_group_follow_the_definitions(arrays, files):
    results = gograph.evaluate(**vars(files))
    for aspect in ASPECTS:
        assert agrees(results[aspect], by_definition(arrays, aspect, "max", 0.01))
        assert list(results[aspect]["groups"]) == list(GROUPS)
        for name, members in members_of(arrays, aspect).items():
            expected = by_definition(arrays, aspect, "max", 0.01, members)
            assert agrees(results[aspect]["groups"][name], expected)
    alone = gograph.evaluate(**vars(files), subset="limited", aspect="cc")["cc"]
    assert alone["fmax"] == approx(results["cc"]["groups"]["limited_knowledge"]["fmax"], 1e-6)


def test_cafa6_is_the_mean_of_nine_weighted_fmax(arrays, files, tmp_path, capsys):
    main(["evaluate", *flags(files, protocol="cafa6", json=tmp_path / "out.json")])
    figures = [
        by_definition(arrays, aspect, "fill", 0.001, members)["weighted_fmax"]
        for aspect in ASPECTS
        for members in members_of(arrays, aspect).values()
    ]
    result = json.loads((tmp_path / "out.json").read_text())["bp"]["cafa6"]
    assert result == {"score": approx(np.mean(figures), 1e-5), "groups": 9}
    assert f"CAFA 6 score: {np.mean(figures):.3f}" in capsys.readouterr().out
    main(["evaluate", *flags(files, protocol="kaggle", known=None, terms=None)])
    assert "CAFA 5's" in capsys.readouterr().out


def test_copying_the_known_labels_back_scores_nothing(arrays, files, tmp_path):
    copied = write(tmp_path / "copied.tsv", rows_of(arrays.known.astype(int)))
    given = vars(files) | {"predictions": copied}
    assert gograph.evaluate(**given | {"known": None})["mf"]["fmax"] > 0.2
    page = tmp_path / "report.html"
    given["predictions"] = [copied, files.predictions]
    runs = gograph.compare(**given, protocol="cafa6", bootstrap=100, out=page)["runs"]
    assert list(runs) == ["predictions.tsv", "copied.tsv"]
    assert runs["copied.tsv"]["cafa6"]["score"] == runs["copied.tsv"]["mf"]["fmax"] == 0
    assert all(text in page.read_text() for text in ("CAFA 6 score", "Partial knowledge"))


def as_gaf(path, labels):
    rows = [gaf(protein, term) for protein, term, _ in rows_of(labels)]
    rows += [gaf("P002", ONTOLOGY.ids[59], evidence="IEA"), gaf("P003", ALT, qualifier="NOT")]
    path.write_text("!gaf-version: 2.2\n" + "".join(rows))
    return path


def test_gafs_give_the_figures_of_their_experimental_rows(arrays, files, tmp_path):
    gafs = {
        name: as_gaf(tmp_path / f"{name}.gaf", vars(arrays)[name]) for name in ("truth", "known")
    }
    expected = gograph.evaluate(**vars(files), aspect="mf")
    given = vars(files) | {"truth": gafs["truth"], "aspect": "mf"}
    assert gograph.evaluate(**given | gafs) == expected
    assert gograph.evaluate(**given, evidence="all") != expected


def test_of_a_whole_release_only_proteins_that_gained_are_scored(arrays, files, tmp_path):
    later = arrays.known | (arrays.truth & (np.arange(PROTEINS) % 6 == 0)[:, None])
    result = gograph.evaluate(**vars(files) | {"truth": as_gaf(tmp_path / "later.gaf", later)})[
        "bp"
    ]
    after, before = (oracle.propagated(each, ONTOLOGY, "max") > 0 for each in (later, arrays.known))
    gained = (after & ~before & arrays.interest)[:, ONTOLOGY.terms_of("bp")[1:]].any(1)
    release = SimpleNamespace(**vars(arrays) | {"truth": later})
    assert agrees(result, by_definition(release, "bp", "max", 0.01, gained))


def test_an_ontology_or_a_table_of_weights_lists_terms(files):
    every = gograph.evaluate(**vars(files) | {"terms": None}, aspect="mf")
    for terms in (files.ontology, files.ia):
        assert gograph.evaluate(**vars(files) | {"terms": terms}, aspect="mf") == every


def test_every_figure_equals_cafa_evaluator_pk(arrays, files, tmp_path):
    fork = evaluator_pk()
    weights = zip(ONTOLOGY.ids, arrays.weights + ONTOLOGY.roots / 2, strict=True)
    rooted = write(tmp_path / "rooted.tsv", weights)
    cases = [
        {"propagation": mode, "known": known, "terms": terms, "ia": ia, "roots": roots}
        for mode in ("max", "fill")
        for known, terms in [(files.known, files.terms), (files.known, None), (None, files.terms)]
        for ia, roots in [(files.ia, False), (rooted, False), (rooted, True)]
    ]
    names = {"propagation": "prop", "known": "exclude", "terms": "toi_file", "ia": "ia"}
    settings = [{names[k]: c[k] for k in names} | {"no_orphans": not c["roots"]} for c in cases]
    expected = cafaeval(files.ontology, files.predictions, files.truth, settings, fork)
    for case, theirs in zip(cases, expected, strict=True):
        results = gograph.evaluate(**vars(files) | case)
        for aspect in ASPECTS:
            assert {k: results[aspect][k] for k in theirs[aspect]} == approx(
                theirs[aspect], 1e-5
            ), case
