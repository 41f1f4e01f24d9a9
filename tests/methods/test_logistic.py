from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.evidence import Signatures
from gograph.core.task import Labels
from gograph.methods.logistic import solver as logistic
from gograph.methods.logistic.descriptors import biophysical, trimers
from gograph.methods.logistic.method import Logistic
from gograph.training.context import FitContext


def ours(method, task, proteins):
    state = method.fit(task, proteins, FitContext())
    return method.predict(state, task, proteins, np.arange(len(proteins)))


def theirs(features, labels, terms, c):
    model = LogisticRegression(C=c, solver="newton-cg", tol=1e-9)
    columns = labels.matrix[:, terms].toarray().T
    fits = (model.fit(features[labels.rows], column).predict_proba(features) for column in columns)
    return np.stack([chances[:, 1] for chances in fits], axis=1)


@pytest.mark.parametrize("c", [0.1, 1, 100])
def test_signatures_match_scikit_learn(toy, c, monkeypatch):
    """With signatures that always occur together, one that never does, and several blocks."""
    monkeypatch.setitem(logistic.TERMS_AT_ONCE, "cpu", 8)
    task, plain = toy.tasks["mf"], toy.proteins.signatures.matrix.toarray()
    features = np.column_stack([plain, plain[:, [0, 0, 7]], np.zeros(len(plain), bool)])
    signatures = Signatures(strings(map(str, range(34))), sparse.csr_array(features))
    scores = ours(Logistic(c=c), task, replace(toy.proteins, signatures=signatures))
    expected = theirs(features.astype(float), task.train, task.terms, c)
    np.testing.assert_allclose(scores.dense(), expected, atol=2e-3)
    np.testing.assert_array_equal(scores.routes == "no signature", ~plain.any(axis=1))


@pytest.mark.parametrize(("features", "cells"), [("3-mers", 1e9), ("3-mers", 0), ("biophysics", 0)])
def test_sequence_descriptors_match_scikit_learn(toy, features, cells, monkeypatch):
    monkeypatch.setattr(logistic, "DENSE_CELLS", cells)
    task, sequences = toy.tasks["mf"], toy.proteins.sequences
    train, rows = task.among(sequences.present).train, np.arange(len(toy.proteins))
    if features == "3-mers":
        values = trimers(sequences, rows).toarray()
    else:
        values = biophysical(sequences, rows)
        values = StandardScaler().fit(values[train.rows]).transform(values)
    scores = ours(Logistic(features, c=0.5, max_terms=4), task, toy.proteins)
    assert train.counts[scores.terms].min() == np.sort(train.counts)[-4]
    expected = theirs(values.astype(float), train, scores.terms, 0.5) * sequences.present[:, None]
    np.testing.assert_allclose(scores.dense(), expected, atol=2e-3)
    np.testing.assert_array_equal(scores.scored, sequences.present)


def test_a_term_that_every_protein_has_is_certain(toy):
    task = toy.tasks["mf"]
    labels = task.train.matrix.toarray()
    labels[:, task.terms[0]] = True
    task = replace(task, train=Labels(task.train.rows, sparse.csr_array(labels)))
    scores = ours(Logistic(), task, toy.proteins).dense()
    assert np.isfinite(scores).all() and scores[:, 0].min() > 0.999


@pytest.mark.parametrize("settings", [{"features": "3mers"}, {"c": 0}, {"max_terms": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(GographError, match=next(iter(settings))):
        Logistic(**settings)
