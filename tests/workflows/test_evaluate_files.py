import json
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

import gograph
from gograph import GographError, metrics
from gograph.cli.main import main
from gograph.core.ontology import ASPECTS
from gograph.formats.obo import NAMESPACES, read_obo
from tests.metrics import oracle
from tests.metrics.cafaeval import cafaeval
from tests.metrics.cases import ONTOLOGY

ALT, OBSOLETE, UNKNOWN = "GO:1000000", "GO:2000000", "GO:3000000"
# gograph's flags, and the same settings in cafaeval's words.
CASES = {
    "max": ({}, {"prop": "max"}),
    "fill": ({"propagation": "fill"}, {"prop": "fill"}),
    "roots": ({"roots": True}, {"prop": "max", "no_orphans": False}),
    "kaggle": (
        {"protocol": "kaggle", "max_terms": 6},
        {"prop": "fill", "th_step": 0.001, "max_terms": 6},
    ),
}


def write_obo(path, ontology):
    stanzas = []
    for term, name in enumerate(ontology.ids):
        lines = [
            f"id: {name}",
            "name: term",
            f"namespace: {list(NAMESPACES)[ontology.aspects[term]]}",
        ]
        lines += [f"is_a: {ontology.ids[parent]}" for parent in ontology.parents[[term]].indices]
        stanzas.append(lines + [f"alt_id: {ALT}"] * (term == 50))
    gone = ["namespace: molecular_function", "is_obsolete: true", "replaced_by: GO:0000040"]
    stanzas.insert(0, [f"id: {OBSOLETE}", "name: gone", *gone])
    path.write_text("".join("[Term]\n" + "\n".join(lines) + "\n\n" for lines in stanzas))


def write(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Shuffled rows with ties, zeros, repeats, odd terms, and proteins that only one side has."""
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    ids = [*ONTOLOGY.ids, *[ALT, OBSOLETE, UNKNOWN] * 3]
    truth = [(f"P{p}", term) for p in range(120) for term in rng.choice(ids, 5)]
    truth += [(f"R{p}", root) for p in range(4) for root in ONTOLOGY.ids[ONTOLOGY.roots]]
    rows = [(*pair, round(rng.uniform(0.1, 1), 2)) for pair in truth[20:-3] if rng.random() < 0.7]
    for protein in [*(f"P{p}" for p in range(4, 125)), "R0"]:
        rows += [(protein, term, round(rng.random() ** 2 * 0.8, 2)) for term in rng.choice(ids, 25)]
    weights = rng.exponential(size=len(ONTOLOGY)) * (rng.random(len(ONTOLOGY)) < 0.8)
    weights[ONTOLOGY.roots] = [0.5, 0, 0]
    write_obo(folder / "go.obo", ONTOLOGY)
    return SimpleNamespace(
        ontology=folder / "go.obo",
        truth=write(folder / "truth.tsv", truth),
        predictions=write(folder / "predictions.tsv", rng.permutation(rows)),
        ia=write(folder / "ia.tsv", list(zip(ONTOLOGY.ids, weights, strict=True))[:-5]),
    )


@pytest.fixture(scope="module")
def expected(files):
    cases = [settings | {"ia": files.ia} for _, settings in CASES.values()]
    found = cafaeval(files.ontology, files.predictions, files.truth, cases)
    return dict(zip(CASES, found, strict=True))


def flags(files, **changes):
    return [f"--{name}={value}" for name, value in (vars(files) | changes).items() if value]


@pytest.mark.parametrize("name", CASES)
def test_every_figure_equals_cafaeval(name, files, expected):
    results = gograph.evaluate(**vars(files), **CASES[name][0])
    for aspect in ASPECTS:
        found = {metric: results[aspect][metric] for metric in expected[name][aspect]}
        assert found == approx(expected[name][aspect], 1e-5)


def test_metrics_on_arrays_equal_cafaeval(files):
    ontology = read_obo(files.ontology)
    terms, cells = ontology.terms_of("bp")[1:], {}
    for name in ("truth", "predictions"):
        cells[name] = values = np.zeros((125, len(ontology)))
        for protein, term, *score in map(str.split, vars(files)[name].read_text().splitlines()):
            if term in ontology.ids and protein.startswith("P"):
                cell = int(protein[1:]), ontology.index[term]
                values[cell] = max(values[cell], float(score[0]) if score else 1)
    labels, scores = (oracle.propagated(each, ontology, "max")[:, terms] for each in cells.values())
    # The arrays cannot hold proteins with only the root, so the oracle's files lose them too.
    rows = [line.split() for line in files.truth.read_text().splitlines()]
    rows = [row for row in rows if row[0].startswith("P") and row[1] in ontology.ids[terms]]
    truth = write(files.truth.with_name("bp.tsv"), rows)
    (theirs,) = cafaeval(files.ontology, files.predictions, truth, [{"ia": files.ia}])
    weights = np.loadtxt(files.ia, usecols=1)[terms]
    rules = {"thresholds": np.arange(0.01, 1, 0.01)}
    found = {
        "fmax": metrics.fmax(scores, labels, **rules),
        "smin": metrics.smin(scores, labels, **rules),
        "weighted_fmax": metrics.weighted_fmax(scores, labels, weights, **rules),
        "weighted_smin": metrics.smin(scores, labels, weights, **rules),
    }
    assert {k: float(v) for k, v in found.items()} == approx(
        {k: theirs["bp"][k] for k in found}, 1e-5
    )


def test_a_table_in_memory_is_scored_as_its_file_and_nothing_is_printed(files, capsys):
    proteins, terms, scores = zip(
        *map(str.split, files.predictions.read_text().splitlines()), strict=True
    )
    table = pa.table({"protein": proteins, "term": terms, "score": np.float32(scores)})
    objects = {"predictions": table, "ontology": read_obo(files.ontology)}
    assert gograph.evaluate(**vars(files) | objects) == gograph.evaluate(**vars(files))
    assert not capsys.readouterr().out
    for column, message in [(-np.float32(scores), "must be from 0 to 1"), (terms, "needs numbers")]:
        with pytest.raises(GographError, match=message):
            gograph.evaluate(
                **vars(files) | {"predictions": table.set_column(2, "score", [column])}
            )


def test_the_command_prints_and_writes_its_results_and_what_it_left_out(files, tmp_path, capsys):
    main(["evaluate", *flags(files, ia=None, json=tmp_path / "out.json", aspect="cc,mf")])
    results, printed = json.loads((tmp_path / "out.json").read_text()), capsys.readouterr()
    assert list(results) == ["mf", "cc"]
    assert "weighted_fmax" not in results["mf"]
    assert results["mf"]["protocol"] == "cafa"
    assert "Protocol cafa" in printed.out
    assert f"{results['cc']['smin']:.3f}" in printed.out
    assert "for 119 of 124 true proteins" in printed.err
    assert "unknown or obsolete" in printed.err


def test_a_second_file_is_tested_against_and_a_missing_aspect_scores_zero(files, tmp_path, capsys):
    rows = [line.split() for line in files.predictions.read_text().splitlines()]
    only_bp = write(tmp_path / "bp.tsv", [row for row in rows if row[1] in ONTOLOGY.ids[60:120]])
    results = gograph.evaluate(**vars(files), against=only_bp, bootstrap=200)
    assert results["bp"]["against"]["fmax"] == {"difference": 0, "interval": [0, 0], "p": 1}
    assert results["mf"]["against"]["fmax"]["difference"] == results["mf"]["fmax"]
    assert results["mf"]["against"]["fmax"]["interval"] == results["mf"]["intervals"]["fmax"]
    main(["evaluate", *flags(files, against=only_bp, bootstrap=200)])
    assert "p = 0.01" in capsys.readouterr().out


def test_deepgoa_keeps_the_terms_that_the_file_scores(files, tmp_path):
    truth = [("A", "GO:0000002"), ("B", "GO:0000059"), ("C", "GO:0000070")]
    rows = [("A", "GO:0000002", 0.9), ("B", "GO:0000002", 0.1)]
    results = gograph.evaluate(
        predictions=write(tmp_path / "p.tsv", rows),
        truth=write(tmp_path / "t.tsv", truth),
        ontology=files.ontology,
        protocol="deepgoa",
    )
    assert (results["mf"]["terms"], results["mf"]["auprc"]) == (1, 1)
    assert list(results) == ["mf"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"predictions": [("X1", "GO:0000002", 0.5)]}, "it has X1, and the truth has P0"),
        ({"predictions": [("P1", UNKNOWN, 0.5)]}, "no term of"),
        ({"truth": [("P1", "GO:0000002")], "aspect": "bp"}, "holds no bp term"),
        ({"truth": None}, "give either --run"),
        ({"run": "somewhere"}, "give either --run"),
        ({"subset": "partial"}, "needs the earlier labels, as --known"),
        ({"protocol": "cafa6"}, "cafa6 needs --known"),
        ({"protocol": "cafa6", "known": [("P1", "GO:0000002")]}, "and --terms"),
        ({"evidence": "IDA"}, "--evidence is for a GAF"),
        ({"terms": [(UNKNOWN,)]}, "no term of"),
        ({"subset": "network"}, "--subset needs a run"),
        ({"protocol": "kagle"}, "did you mean 'kaggle'"),
        ({"bootstrap": 3}, "--bootstrap must be"),
    ],
)
def test_a_mistake_stops_with_its_cause(changes, message, files, tmp_path, capsys):
    given = {k: write(tmp_path / k, v) if isinstance(v, list) else v for k, v in changes.items()}
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", *flags(files, **given)])
    assert message in capsys.readouterr().err
