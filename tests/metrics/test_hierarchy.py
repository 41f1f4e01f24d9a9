import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from gograph import metrics
from gograph.core.scores import Scores
from gograph.metrics.information import information_accretion
from tests.metrics import oracle
from tests.metrics.cases import ONTOLOGY, TERMS, case
from tests.toy import toy_ontology


@pytest.mark.parametrize("mode", ["max", "fill"])
def test_propagation_adds_ancestors_and_matches_a_loop_over_terms(mode):
    rng = np.random.default_rng(0)
    ontology = toy_ontology(rng, terms=700)  # so that a depth takes several steps
    terms = np.sort(rng.choice(ontology.terms_of("cc")[1:], 400, replace=False))
    values = np.zeros((9, len(ontology)), np.float32)
    values[:, terms] = rng.random((9, 400)) * (rng.random((9, 400)) < 0.3)

    result = metrics.propagate(Scores.of(terms, values[:, terms]), ontology, mode)
    expected = oracle.propagated(values, ontology, mode)
    assert not ontology.roots[result.terms].any()
    np.testing.assert_array_equal(result.dense(), expected[:, result.terms])
    assert not np.delete(expected * ~ontology.roots, result.terms, 1).any()


def test_terms_with_no_ancestor_but_the_root_are_left_alone():
    terms = np.flatnonzero(ONTOLOGY.depth == 1)[:1]
    result = metrics.propagate(Scores.of(terms, np.float32([[0.5], [0.25]])), ONTOLOGY)
    assert result.dense().tolist() == [[0.5], [0.25]]


def test_information_accretion_counts_proteins_that_have_every_parent():
    labels = case(0, 600).labels
    labels = labels[labels.any(1)]
    accretion = information_accretion(sparse.csr_array(labels), ONTOLOGY)
    for term in TERMS:
        eligible = (labels | ONTOLOGY.roots)[:, ONTOLOGY.parents[[term]].indices].all(1)
        share = (labels[eligible, term].sum() + 1) / (eligible.sum() + 1)
        assert accretion[term] == approx(-np.log2(share))
    assert not accretion[ONTOLOGY.roots].any()
