import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

from gograph.core.scores import Scores
from gograph.metrics import assessment, pairs
from gograph.metrics.assessment import assess, assess_parts
from gograph.metrics.protocols import PROTOCOLS, protocol_named
from gograph.metrics.sparse_scores import SparseScores
from gograph.metrics.truth import Truth
from tests.metrics import oracle
from tests.metrics.cases import ONTOLOGY, TERMS, VOCABULARY, case
from tests.toy import toy_ontology

CAFA = PROTOCOLS["cafa"]
SHAPES = [(1.0, 2), (0.1, 2), (1.0, 6), (0.3, 1)]  # density and decimals


@pytest.mark.parametrize("mode", ["max", "fill", "none"])
@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_threshold_metrics_and_pair_aupr_follow_their_definitions(seed, shape, mode):
    given, protocol = case(seed, 300, *shape), protocol_named("cafa", propagation=mode)
    values = given.values if mode == "none" else oracle.propagated(given.values, ONTOLOGY, mode)
    values, labels = values[:, TERMS], given.labels[:, TERMS]
    f, s = oracle.curve(values, labels, protocol.thresholds)
    weighted_f, weighted_s = oracle.curve(values, labels, protocol.thresholds, given.weights[TERMS])

    found = assess(given.scores, given.truth, protocol)
    np.testing.assert_allclose(found.plain.f[0], f, 1e-5)
    np.testing.assert_allclose(found.plain.s[0, np.isfinite(s)], s[np.isfinite(s)], 1e-5)
    assert (found.plain.reached[0] == np.isfinite(s)).all()
    np.testing.assert_allclose(found.weighted.f[0], weighted_f, 1e-5)
    reached = np.isfinite(weighted_s)
    np.testing.assert_allclose(found.weighted.s[0, reached], weighted_s[reached], 1e-5)
    result = found.summary()
    assert result["threshold"] == approx(protocol.thresholds[f.argmax()])
    assert result["coverage"] == approx((values >= 0.01).any(1).mean())
    assert result["aupr"] == approx(average_precision_score(labels.ravel(), values.ravel()), 1e-9)
    assert (result["protocol"], result["settings"]["propagation"]) == ("cafa", mode)


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_ranking_metrics_equal_scikit_learn(seed, shape):
    given = case(seed, 600, *shape)
    values, labels = given.values[:, TERMS], given.labels[:, TERMS]
    protocol = replace(PROTOCOLS["deepgraphgo"], ranked_terms=12, kept_terms=True)
    trained = np.random.default_rng(seed).integers(200, size=len(ONTOLOGY)) ** 2 // 140
    result = assess(given.scores, replace(given.truth, training_counts=trained), protocol).summary()

    top = oracle.best_only(values, 12)
    assert result["aupr"] == approx(average_precision_score(labels.ravel(), top.ravel()), 1e-9)
    assert not labels.any(0).all()
    columns = [pair for pair in zip(labels.T, values.T, strict=True) if pair[0].any()]
    counts = np.array([true.sum() for true, _ in columns])
    precision = np.array([average_precision_score(*pair) for pair in columns])
    assert result["auprc"] == approx(precision.mean(), 1e-9)
    assert result["m_aupr"] == approx(precision[counts > 2].mean(), 1e-9)
    trained = trained[TERMS][labels.any(0)]
    for name, (low, high) in {"10-30": (10, 30), "31-100": (31, 100), ">300": (301, 600)}.items():
        chosen = precision[(counts > 2) & (trained >= low) & (trained <= high)]
        assert result["m_aupr_groups"][name] == (approx(chosen.mean()) if len(chosen) else None)
    assert result["auc"] == approx(np.mean([roc_auc_score(*pair) for pair in columns]), 1e-9)
    curves = (precision_recall_curve(*pair) for pair in columns)
    assert result["pr50"] == approx(np.mean([p[r >= 0.5][-1] for p, r, _ in curves]), 1e-9)
    content = ONTOLOGY.information_content(TERMS)
    distances = oracle.curve(values, labels, protocol.thresholds, content)[1]
    assert result["smin"] == approx(distances.min(), 1e-5)


@pytest.mark.parametrize(("mode", "density"), [("max", 1.0), ("fill", 0.1), ("none", 0.3)])
def test_known_terms_leave_the_truth_the_predictions_and_the_rankings(mode, density):
    given = case(8, 600, density)
    given = given.take(np.flatnonzero(given.labels.any(1)))
    known = case(9, 600).labels[: len(given.labels)]
    known[::7] |= given.labels[::7]  # these gain nothing
    protocol = replace(protocol_named("cafa", propagation=mode), by_term=True, kept_terms=False)
    truth = replace(given.truth, known=sparse.csr_array(known))
    result = assess(given.scores, truth, protocol.with_exclusions()).summary()

    values = given.values if mode == "none" else oracle.propagated(given.values, ONTOLOGY, mode)
    values, labels, known = (each[:, TERMS] for each in (values, given.labels, known))
    arrays = values, labels, known, protocol.thresholds
    expected = oracle.partial_knowledge(*arrays, np.ones(len(TERMS)))
    weighted = oracle.partial_knowledge(*arrays, given.weights[TERMS])
    assert weighted["proteins"] < expected["proteins"] < len(labels)
    expected |= {f"weighted_{name}": weighted[name] for name in ("fmax", "smin")}
    expected["aupr"] = average_precision_score(labels[~known], values[~known])
    columns = [(t[~k], v[~k]) for t, v, k in zip(labels.T, values.T, known.T, strict=True)]
    expected["m_aupr"] = np.mean([average_precision_score(*c) for c in columns if c[0].sum() > 2])
    assert {name: result[name] for name in expected} == approx(expected, 1e-5)


def test_parts_measured_together_equal_each_measured_alone():
    given, parts = case(10, 600, 0.3), np.random.default_rng(0).integers(3, size=600)
    truth = replace(given.truth, known=sparse.csr_array(case(11, 600).labels))
    protocol = replace(CAFA.with_exclusions(), by_term=True, kept_terms=True)
    together = assess_parts(given.scores, truth, protocol, 100, parts)
    for found, members in zip(together, [parts >= 0, *(parts == np.c_[:3])], strict=True):
        chosen = np.flatnonzero(members)
        alone = assess(given.scores.take(chosen), truth.take(chosen), protocol, 100)
        for metric in ("fmax", "weighted_smin"):
            np.testing.assert_allclose(found.sampled[metric], alone.sampled[metric], 1e-5)
        for metric in ("proteins", "aupr", "m_aupr", "auc", "pr50"):
            assert found.summary()[metric] == approx(alone.summary()[metric], 1e-9)


def test_scores_too_small_for_a_device_still_rank():
    given = case(0)
    tiny = replace(given, values=given.values * 1e-40)
    expected = average_precision_score(
        given.labels[:, TERMS].ravel(), given.values[:, TERMS].ravel()
    )
    assert assess(tiny.scores, tiny.truth, PROTOCOLS["deepgraphgo"]).summary()["aupr"] == approx(
        expected, 1e-9
    )


@pytest.mark.parametrize("name", ["cafa", "kaggle", "deepgraphgo", "deepgoa"])
def test_no_predictions_at_all(name):
    given, nothing = case(1, density=0), np.zeros(0, np.int32)
    listed = SparseScores.of(300, nothing, nothing, nothing, np.zeros(0, np.float32))
    for scores in (given.scores, listed):
        result = assess(scores, given.truth, PROTOCOLS[name]).summary()
        assert (result["fmax"], result["coverage"], result["proteins"]) == (0, 0, 300)
        assert result["weighted_smin"] == approx((given.labels @ given.weights).mean())
        assert result["aupr"] == approx(given.labels[:, TERMS].mean())


@pytest.mark.parametrize("density", [1.0, 0.3])  # counted as a block, and as several lists
def test_a_block_of_several_tiles(density):
    rng = np.random.default_rng(0)
    ontology = toy_ontology(rng, terms=1000)
    terms = ontology.terms_of("mf")[1:]
    labels = rng.random((260, len(ontology))) < 0.05
    true = labels[:, terms]
    values = (rng.random(true.shape) * 0.8 + 0.2 * true).round(3) * (
        rng.random(true.shape) < density
    )
    truth = Truth.on(ontology, sparse.csr_array(labels), terms, None)
    protocol = protocol_named("deepgoa", step=0.1)
    result = assess(Scores.of(terms, values), truth, protocol).summary()
    _, s = oracle.curve(values, true, protocol.thresholds, ontology.information_content(terms))
    assert result["smin"] == approx(s.min(), 1e-5)
    assert result["aupr"] == approx(average_precision_score(true.ravel(), values.ravel()), 1e-9)
    ranks = rankdata(values, axis=0)  # AUC is the Mann-Whitney statistic
    positives = true.sum(0)
    wins = (ranks * true).sum(0) - positives * (positives + 1) / 2
    assert result["auc"] == approx((wins / positives / (260 - positives)).mean(), 1e-9)


def test_a_list_of_pairs_in_any_order_equals_the_dense_scores():
    given = case(2, density=0.2)
    rows, columns = np.nonzero(given.values[:, VOCABULARY])
    scores = given.values[rows, VOCABULARY[columns]].astype(np.float32)
    order = np.random.default_rng(0).permutation(2 * len(rows))
    parts = np.tile(rows, 2), np.tile(columns, 2), np.append(scores, scores / 2)
    listed = SparseScores.of(300, VOCABULARY, *(part[order] for part in parts))
    expected = assess(given.scores, given.truth, CAFA).summary()
    assert assess(listed, given.truth, CAFA).summary() == expected


def test_chunks_that_do_not_fit_in_memory_are_made_again(on_cpu, monkeypatch):
    given = case(3, 700)
    expected = assess(given.scores, given.truth, CAFA).summary()
    monkeypatch.setattr(assessment, "HELD_BYTES", 1)
    assert assess(given.scores, given.truth, CAFA).summary() == expected


def test_the_accelerators_dense_route_gives_the_same_counts(monkeypatch):
    given, protocol = case(6, density=0.1), replace(CAFA, by_term=True)
    expected = assess(given.scores, given.truth, protocol).summary()
    monkeypatch.setattr(pairs, "_in_host_memory", lambda block: False)
    result = assess(given.scores, given.truth, protocol).summary()
    for metric in ("fmax", "smin", "weighted_fmax", "aupr", "m_aupr"):
        assert result[metric] == approx(expected[metric], 1e-6)


def test_sums_keep_their_precision_over_100_000_proteins():
    given = case(4, 250)
    many = given.take(np.tile(np.arange(250), 400))
    few, result = (assess(each.scores, each.truth, CAFA).summary() for each in (given, many))
    for metric in ("fmax", "smin", "weighted_fmax", "weighted_smin", "aupr"):
        assert result[metric] == approx(few[metric], 1e-6)


def report_from_devices():
    """Run in a process that has several simulated devices."""
    used, place = set(), pairs.transposed

    def recording(block):
        used.update((placed := place(block)).devices())
        return placed

    pairs.transposed = recording
    given = case(5, 1100)
    print(json.dumps([assess(given.scores, given.truth, CAFA).summary(), len(used)]))


def test_every_device_is_used_and_changes_no_result():
    program = "from tests.metrics.test_assessment import *; report_from_devices()"
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    result, used = json.loads(
        subprocess.check_output([sys.executable, "-c", program], env=environment)
    )
    given = case(5, 1100)
    expected = assess(given.scores, given.truth, CAFA).summary()
    assert used == 4
    for metric in ("fmax", "smin", "weighted_fmax", "weighted_smin", "aupr"):
        assert result[metric] == approx(expected[metric], 1e-6)
