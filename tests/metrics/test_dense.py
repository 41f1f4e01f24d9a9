import jax
import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score

from gograph import GographError, metrics
from gograph.core.task import Labels
from gograph.metrics.dense import THRESHOLDS
from tests.metrics import oracle
from tests.metrics.cases import TERMS, case


@jax.jit
def every_metric(scores, labels, weights):
    return {
        "fmax": metrics.fmax(scores, labels),
        "weighted_fmax": metrics.weighted_fmax(scores, labels, weights),
        "smin": metrics.smin(scores, labels),
        "weighted_smin": metrics.smin(scores, labels, weights),
        "aupr": metrics.aupr(scores, labels),
        "m_aupr": metrics.m_aupr(scores, labels),
        "auc": metrics.term_auc(scores, labels),
    }


def arrays(given):
    return given.values[:, TERMS], given.labels[:, TERMS], given.weights[TERMS]


@pytest.mark.parametrize(("density", "decimals"), [(1.0, 2), (0.1, 1), (1.0, 6)])
def test_under_jit_they_equal_the_definitions_and_scikit_learn(density, decimals):
    values, labels, weights = arrays(case(decimals, 300, density, decimals))
    found = jax.tree.map(float, every_metric(values, labels, weights))

    labelled = labels.any(1)
    assert not labelled.all()
    values, labels = values[labelled], labels[labelled]
    f, s = oracle.curve(values, labels, THRESHOLDS)
    weighted_f, weighted_s = oracle.curve(values, labels, THRESHOLDS, weights)
    columns = list(zip(labels.T, values.T, strict=True))
    expected = {
        "fmax": f.max(),
        "weighted_fmax": weighted_f.max(),
        "smin": s.min(),
        "weighted_smin": weighted_s.min(),
        "aupr": average_precision_score(labels.ravel(), values.ravel()),
        "m_aupr": np.mean([average_precision_score(*c) for c in columns if c[0].sum() > 2]),
        "auc": np.mean([roc_auc_score(*c) for c in columns if 0 < c[0].mean() < 1]),
    }
    assert found == approx(expected, 1e-5)


def test_scores_and_labels_give_the_figures_of_their_arrays():
    given = case(0)
    labels = Labels.of(sparse.csr_array(given.labels))
    scores = given.scores.take(labels.rows)
    expected = jax.tree.map(float, every_metric(*arrays(given)))
    assert metrics.fmax(scores, labels) == approx(expected["fmax"], 1e-5)
    weighted = metrics.weighted_fmax(scores, labels, given.weights)
    assert weighted == approx(expected["weighted_fmax"], 1e-5)


def test_logits_and_nan_are_never_taken_for_scores():
    values, labels, weights = arrays(case(0))
    found = every_metric(values * 4 - 2, labels, weights)
    assert np.isnan([found["fmax"], found["smin"]]).all()
    assert found["aupr"] == every_metric(values, labels, weights)["aupr"]
    values[3, 3] = np.nan
    assert np.isnan(every_metric(values, labels, weights)["aupr"])
    with pytest.raises(GographError, match="sigmoid"):
        metrics.fmax(values - 1, labels)
    with pytest.raises(GographError, match=r"\(300, 59\) and \(59, 300\)"):
        metrics.aupr(values, labels.T)
