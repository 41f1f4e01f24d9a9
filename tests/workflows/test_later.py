"""Benchmarks by time: two releases, or one release's dates, through to `evaluate`."""

import numpy as np
import pytest
from pytest import approx

import gograph
from gograph import GographError
from gograph.data.store import load_dataset
from gograph.methods.config import load_config
from gograph.runs.run import open_run
from tests.inputs import gaf, hit, table
from tests.inputs import write as write_text
from tests.methods.test_contract import shrunk
from tests.workflows.test_evaluate_files import write, write_obo

EARLY, MIDDLE, LATE = 20100101, 20160601, 20180101
DATES = {"valid_from": "2016-01-01", "test_from": "2017-01-01"}


@pytest.fixture(scope="module")
def world(toy, tmp_path_factory):
    """The toy proteins' evidence as files, and their labels as an earlier and a later set.

    Every fourth protein is new, and every fourth had labels in CC only.
    """
    folder, rng, proteins = tmp_path_factory.mktemp("world"), np.random.default_rng(0), toy.proteins
    ids, hits, network = proteins.ids, proteins.hits, proteins.network
    later = np.zeros((len(ids), len(toy.ontology)), bool)
    for aspect, task in toy.tasks.items():
        for labels in (task.train, task.valid, toy.test[aspect]):
            later[labels.rows] |= labels.matrix.toarray()
    kind = np.arange(len(ids))[:, None] % 4
    earlier = later & (rng.random(later.shape) < 0.5) & (kind > 0)
    earlier &= (kind > 1) | (toy.ontology.aspects == 2)
    write_obo(folder / "go.obo", toy.ontology)
    pairs = zip(ids[hits.owners], ids[hits.targets], hits.bits, strict=True)
    rows, columns = proteins.signatures.matrix.nonzero()
    edges = zip(ids[network.owners], ids[network.neighbours], network.weights, strict=True)
    signatures = zip(ids[rows], proteins.signatures.names[columns], strict=True)
    files = {
        "ontology": folder / "go.obo",
        "hits": write_text(folder / "hits.tsv", "".join(hit(*pair) for pair in pairs)),
        "network": write_text(folder / "edges.tsv", table(*edges)),
        "features": write_text(folder / "pfam.tsv", table(*signatures)),
    }
    return files, earlier, later


def pairs_of(toy, labels):
    rows, terms = np.nonzero(labels)
    return list(zip(toy.proteins.ids[rows], toy.ontology.ids[terms], strict=True))


def prepared(toy, files, earlier, later, folder, how):
    folder.mkdir(exist_ok=True)
    if how == "releases":
        before, after = write(folder / "a.tsv", pairs_of(toy, earlier)), folder / "b.tsv"
        labels = {"annotations": before, "later": write(after, pairs_of(toy, later))}
    else:
        rows = [gaf(p, t, MIDDLE if p[-1] in "37" else EARLY) for p, t in pairs_of(toy, earlier)]
        rows += [gaf(*pair, LATE) for pair in pairs_of(toy, later)]
        labels = {"annotations": write_text(folder / "a.gaf", "".join(rows)), **DATES}
    gograph.prepare(**files, **labels, out=folder / "data")
    return load_dataset(folder / "data")


def dense(toy, dataset, labels):
    return labels.at(dataset.proteins.find(toy.proteins.ids)).toarray()


@pytest.mark.parametrize("how", ["releases", "dates"])
def test_what_the_later_labels_add_is_tested_in_three_groups(toy, world, how, tmp_path):
    files, earlier, later = world
    dataset = prepared(toy, files, earlier, later, tmp_path, how)
    before, after = (each @ toy.ontology.ancestors & ~toy.ontology.roots for each in world[1:])
    annotated, own = before.any(1, keepdims=True), toy.ontology.aspects == 0
    gained = after & ~before & own & annotated
    assert (dense(toy, dataset, dataset.test["mf"]) == after & own & ~annotated).all()
    assert (dense(toy, dataset, dataset.gained["mf"]) == gained).all()
    had = before & own & gained.any(1, keepdims=True)
    assert (dense(toy, dataset, dataset.earlier["mf"]) == had).all()
    counts = dataset.manifest["counts"]
    assert counts["partial"]["mf"] == had.any(1).sum() > 10
    assert counts["limited"]["mf"] == (gained.any(1) & ~had.any(1)).sum() > 10

    task = dataset.tasks["mf"]
    known = dense(toy, dataset, task.known)
    assert (known == before)[known.any(1)].all()
    assert known[gained.any(1) & ~had.any(1)].any()
    assert not np.isin(task.valid.rows, task.known.rows).any()


@pytest.mark.parametrize("how", ["releases", "dates"])
def test_flipping_every_later_label_moves_no_prediction(toy, world, how, tmp_path):
    files, earlier, later = world
    flipped, found = ~later & ~toy.ontology.roots & later.any(1, keepdims=True), []
    for name, labels in {"true": later, "flipped": flipped}.items():
        dataset = prepared(toy, files, earlier, labels, tmp_path / name, how)
        rows, scores = dataset.proteins.find(toy.proteins.ids[later.any(1)]), []
        for preset in ("naive", "blast-knn", "net-knn", "best"):
            out, data = tmp_path / name / preset, tmp_path / name / "data"
            bundle = gograph.train(out, data, shrunk(load_config(preset)), "mf").bundle
            scores.append(bundle.scores("mf", bundle.proteins, rows).dense())
        scores.append(bundle.models["mf"].task.known.at(rows).toarray())  # a method may echo it
        found.append((dense(toy, dataset, dataset.gained["mf"]), scores))
    (gained, scores), (other_gained, other_scores) = found
    assert (gained != other_gained).sum() > gained.sum()
    for one, other in zip(scores, other_scores, strict=True):
        assert one.any()
        np.testing.assert_array_equal(one, other)


def test_a_run_gets_the_figures_of_its_scores_as_a_file(toy, world, tmp_path):
    files, earlier, later = world
    dataset = prepared(toy, files, earlier, later, tmp_path, "releases")
    run = gograph.train(tmp_path / "run", tmp_path / "data", "blast-knn", aspect="mf")
    task, rows = open_run(run.folder).bundle.models["mf"].task, np.arange(len(dataset.proteins))
    assert (task.known.matrix != dataset.tasks["mf"].known.matrix).nnz == 0

    scores = run.bundle.scores("mf", dataset.proteins, rows)
    rows, columns = np.nonzero(values := scores.dense())
    cells = (
        dataset.proteins.ids[rows],
        toy.ontology.ids[scores.terms[columns]],
        values[rows, columns],
    )
    new = later & ~(earlier @ toy.ontology.ancestors)
    weights = zip(toy.ontology.ids, np.arange(60) % 20 / 7, strict=True)
    rules = {"protocol": "cafa6", "ia": write(tmp_path / "ia.tsv", weights), "aspect": "mf"}
    expected = gograph.evaluate(
        predictions=write(tmp_path / "scores.tsv", zip(*cells, strict=True)),
        truth=write(tmp_path / "new.tsv", pairs_of(toy, new)),
        known=tmp_path / "a.tsv",
        ontology=files["ontology"],
        terms=files["ontology"],
        **rules,
    )["mf"]
    result = gograph.evaluate(run, **rules)["mf"]
    assert result["cafa6"] == approx(expected["cafa6"], 1e-6)
    for subset in ("limited", "partial"):
        alone = gograph.evaluate(run, subset=subset, **rules)["mf"]
        group = expected["groups"][f"{subset}_knowledge"]
        assert (alone["fmax"], alone["proteins"]) == approx((group["fmax"], group["proteins"]))
    plain = gograph.evaluate(run)["mf"]
    assert plain["proteins"] == expected["groups"]["no_knowledge"]["proteins"]
    with pytest.raises(GographError, match="no valid protein of the dataset had labels before"):
        gograph.evaluate(run, split="valid", subset="partial")


def test_a_later_release_that_adds_nothing_stops(toy, world, tmp_path):
    files, earlier, later = world
    with pytest.raises(GographError, match="--later adds no mf or bp or cc label"):
        prepared(toy, files, later, earlier, tmp_path, "releases")
    assert not (tmp_path / "data").exists()
