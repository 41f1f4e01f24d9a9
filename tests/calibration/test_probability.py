import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gograph.calibration.novelty import (
    NEW_PROTEIN_DEPTH,
    annotation_depth,
    new_protein_weights,
    taxon_distance,
    well_sampled_clades,
)
from gograph.calibration.probability import DISTANCE, Calibration, TermHierarchy, held_out_calls
from gograph.calibration.regression import logistic_regression
from gograph.core.relatives import highest_children, lowest_relative
from gograph.core.scores import Scores

HUMAN, MOUSE, CHIMPANZEE, MAIZE = 9606, 10090, 9598, 4577


def test_the_regression_is_scikit_learns():
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(500, 4)), rng.random(500)
    true = rng.random(500) < expit(inputs @ [3, -1, 0, 0.5] + 1)
    found = logistic_regression(np.column_stack([np.ones(500), inputs]), true, weights, 2.0)
    oracle = LogisticRegression(C=0.5, tol=1e-10).fit(inputs, true, weights)
    np.testing.assert_allclose(found, [*oracle.intercept_, *oracle.coef_[0]], atol=1e-3)


def test_relatives_match_dense_arithmetic(toy):
    rng, parents = np.random.default_rng(0), toy.ontology.parents
    block = rng.random((5, len(toy.ontology)), np.float32)
    given, dense = block > 0.3, parents.toarray()
    lowest = np.where(dense, block[:, None], 1).min(axis=2)
    np.testing.assert_array_equal(lowest_relative(block, parents, *given.nonzero()), lowest[given])
    highest = (dense * (block * given)[:, :, None]).max(axis=1)
    np.testing.assert_array_equal(highest_children(block, parents, *given.nonzero()), highest)


def test_weighted_proteins_have_as_few_labels_as_new_ones(toy):
    rng, leaves = np.random.default_rng(0), np.flatnonzero(toy.ontology.parents.sum(axis=0) == 0)
    depths = rng.geometric(0.3, 4000).clip(max=len(leaves))
    direct = np.zeros((len(depths), len(toy.ontology)), bool)
    for row, depth in enumerate(depths):
        direct[row, rng.choice(leaves, depth, replace=False)] = True
    labels = toy.ontology.propagate(sparse.csr_array(direct))
    np.testing.assert_array_equal(annotation_depth(labels, toy.ontology), depths)
    weights = new_protein_weights(labels, toy.ontology, "bp")
    assert np.average(depths, weights=weights) == pytest.approx(NEW_PROTEIN_DEPTH["bp"], abs=0.05)


def test_distance_grows_as_a_species_leaves_the_training_clades():
    clades = well_sampled_clades(np.array([HUMAN] * 95 + [MAIZE] * 5))
    taxa = np.array([HUMAN, CHIMPANZEE, MOUSE, MAIZE, 0])
    own, ape, rodent, plant, unknown = taxon_distance(taxa, clades)
    assert 0 == own < ape < rodent < 0.5 < 0.8 < plant and np.isnan(unknown)


@pytest.fixture(scope="module")
def overconfident(toy):
    """Scores that are right half as often as they say, and less still for a marked protein."""
    task, rng = toy.tasks["mf"], np.random.default_rng(0)
    size, graph = 6000, TermHierarchy(task, task.terms)
    block = rng.random((size, len(task.terms)), np.float32) ** 3
    block = (block[:, :, None] * graph.ancestors.toarray()).max(axis=1)
    features = np.zeros((size, 3), np.float32)
    features[:, 1] = marked = rng.random(size) < 0.5
    true = np.zeros((size, len(toy.ontology)), bool)
    true[:, task.terms] = rng.random((size, 1)) < block * np.where(marked, 0.2, 0.5)[:, None]
    scores = Scores.of(task.terms, block)
    calls = held_out_calls(scores, sparse.csr_array(true), features, np.ones(size), task)
    return Calibration.fit(calls, np.zeros(0, int)), graph, block, features, true[:, task.terms]


def test_stated_and_true_shares_agree_for_each_kind_of_evidence(overconfident):
    calibration, graph, block, features, true = overconfident
    protein, column = np.nonzero(block >= 0.1)
    stated = calibration.probabilities(graph, block, features, protein, column)
    cells = (5 * block[protein, column]).astype(int) * 2 + features[protein, 1].astype(int)
    gaps = np.bincount(cells, stated - true[protein, column]) / np.bincount(cells)
    assert np.abs(gaps).max() < 0.04


def test_a_probability_never_exceeds_a_parents_or_depends_on_the_cut(overconfident):
    calibration, graph, block, features, _ = overconfident
    every, high = (np.nonzero(block[:200] >= cut) for cut in (0, 0.5))
    stated = calibration.probabilities(graph, block[:200], features[:200], *every).reshape(200, -1)
    children, parents = graph.parents.nonzero()
    assert (stated[:, children] <= stated[:, parents]).all()
    some = calibration.probabilities(graph, block[:200], features[:200], *high)
    np.testing.assert_array_equal(some, stated[high])


def test_a_distance_that_was_never_seen_lowers_the_probability(overconfident):
    calibration, graph, block, features, _ = overconfident
    pairs, far = np.nonzero(block[:50] >= 0.1), features[:50].copy()
    far[:, DISTANCE] = 0.9
    near, far = (calibration.probabilities(graph, block[:50], f, *pairs) for f in (features, far))
    assert (far < near).all()


def test_calls_that_are_all_right_give_no_calibration(toy):
    task, size = toy.tasks["mf"], len(toy.tasks["mf"].valid)
    scores = Scores.of(task.terms, task.valid.matrix[:, task.terms].toarray().astype(np.float32))
    calls = held_out_calls(scores, task.valid.matrix, np.zeros((size, 3)), np.ones(size), task)
    assert Calibration.fit(calls, np.zeros(0, int)) is None
