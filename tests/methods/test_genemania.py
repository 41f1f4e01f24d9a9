from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from gograph.core.arrays import offsets_of, strings
from gograph.core.evidence import Network
from gograph.core.proteins import Proteins
from gograph.methods.genemania import method, propagation
from gograph.methods.genemania.method import GeneMANIA
from gograph.training.context import FitContext
from tests.toy import strongest_first


def normalised(weights):
    scale = np.sqrt(weights.sum(axis=1)).clip(min=1e-12)
    return weights / np.outer(scale, scale)


def dense_solve(weights, task, labelled):
    """GeneMANIA as published: labels are ±1, and an unlabelled node has their mean."""
    signs = np.zeros((len(weights), len(task.terms)))
    signs[task.train.rows] = 2.0 * task.train.matrix[:, task.terms].toarray() - 1
    nodes = task.train.rows[task.train.rows % 10 != 9]
    bias = np.tile(signs[nodes].mean(axis=0), (len(weights), 1))
    bias[labelled] = signs[labelled]
    laplacian = np.diag(weights.sum(axis=1)) - weights
    return (np.linalg.solve(np.eye(len(weights)) + laplacian, bias) + 1) / 2


def predict(task, proteins, rows):
    state = GeneMANIA().fit(task, proteins, FitContext())
    return state, GeneMANIA().predict(state, task, proteins, rows)


@pytest.mark.parametrize(("cells", "side"), [(0, "by_term"), (10**6, "by_protein")])
def test_unlabelled_nodes_match_a_dense_solve_from_either_side(toy, monkeypatch, cells, side):
    unused = getattr(propagation.Region, side)

    def only_if_idle(region, sources, *rest):
        assert sources.shape[0] == 0
        return unused(region, sources, *rest)

    monkeypatch.setattr(method, "KEPT_CELLS", cells)
    monkeypatch.setattr(propagation.Region, side, only_if_idle)
    task, network = toy.tasks["mf"], toy.proteins.network
    expected = dense_solve(normalised(network.matrix().toarray()), task, task.train.rows)
    rows = np.setdiff1d(np.flatnonzero(network.present), task.train.rows)
    _, scores = predict(task, toy.proteins, rows)
    np.testing.assert_allclose(scores.dense(), expected[rows], atol=1e-5)


def test_a_training_protein_matches_the_solve_without_its_labels(toy):
    task, network = toy.tasks["mf"], toy.proteins.network
    weights = normalised(network.matrix().toarray())
    rows = task.train.rows[network.present[task.train.rows]][:5]
    expected = [dense_solve(weights, task, np.setdiff1d(task.train.rows, row))[row] for row in rows]
    np.testing.assert_allclose(predict(task, toy.proteins, rows)[1].dense(), expected, atol=1e-5)


@pytest.mark.parametrize("species", [1, 3])
def test_a_new_node_takes_one_step_from_its_neighbours_scores(toy, monkeypatch, species):
    monkeypatch.setattr(propagation, "REGION_NODES", 16)
    task, size = toy.tasks["mf"], len(toy.proteins)
    weights, kind = toy.proteins.network.matrix().toarray(), np.arange(size) % species
    weights *= kind[:, None] == kind
    wider = np.pad(weights, (0, 2))
    wider[size, [0, 1, 2]], wider[size + 1, [2, size]] = [0.9, 0.5, 0.4], 0.7
    offsets, neighbours, values = strongest_first(wider)
    present = np.append(toy.proteins.network.present, [True, True])
    network = Network(offsets, neighbours, values, present, strings([]), np.zeros((len(values), 0)))
    proteins = Proteins(
        strings(map(str, range(size + 2))), np.zeros(size + 2), size, network=network
    )

    state, scores = predict(task, proteins, np.array([size, size + 1]))
    edges = wider[size:, :size]
    edges = edges / np.sqrt(np.outer(edges.sum(axis=1), weights.sum(axis=1).clip(min=1e-9)))
    reference = dense_solve(normalised(weights), task, task.train.rows)
    expected = (state["frequency"] + edges @ reference) / (1 + edges.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(scores.dense(), expected, atol=1e-5)


@pytest.fixture(scope="module")
def channelled(toy):
    """Two channels that share out the toy's edges, one of noise, and one that is empty."""
    rng, size = np.random.default_rng(1), len(toy.proteins)
    real = np.triu(toy.proteins.network.matrix().toarray()) * 1000
    nodes = toy.proteins.network.present
    half = rng.random((size, size)) < 0.6
    noise = np.triu(rng.random((size, size)) < 0.03, 1) * np.outer(nodes, nodes) * 500
    layers = np.stack([real * half, real * ~half, noise, 0 * noise], axis=2).round()
    layers += layers.transpose(1, 0, 2)
    offsets, neighbours, weights = strongest_first(layers.max(axis=2) / 1000)
    channels = layers[np.repeat(np.arange(size), np.diff(offsets)), neighbours].astype(np.uint16)
    network = Network(offsets, neighbours, weights, nodes, strings("abcd"), channels)
    return replace(toy.proteins, network=network), [normalised(layer) for layer in layers.T]


def test_channel_weights_are_the_regression_over_every_pair_and_term(toy, channelled):
    task, (proteins, layers) = toy.tasks["bp"], channelled
    train = task.among(proteins.network.present).train
    first, second = np.triu_indices(len(train), 1)
    pairs = [layer[train.rows[first], train.rows[second]] for layer in layers[:3]]
    design = np.column_stack([np.ones(len(first)), *pairs])
    designs, targets = [], []
    for has in train.matrix[:, task.terms].toarray().T:
        centred, kept = has - has.mean(), has[first] | has[second]
        designs.append(design[kept])
        targets.append((centred[first] * centred[second])[kept])
    bounds = ([-np.inf, 0, 0, 0], np.inf)
    expected = lsq_linear(np.vstack(designs), np.concatenate(targets), bounds, "bvls").x[1:]

    rows = np.setdiff1d(np.flatnonzero(proteins.network.present), task.train.rows)
    state, scores = predict(task, proteins, rows)
    np.testing.assert_allclose(state["weights"], [*expected / expected.sum(), 0, 1], atol=1e-5)
    assert state["weights"][2] < 0.1 * state["weights"][:2].min()
    combined = np.tensordot(state["weights"][:4], layers, 1)
    solved = dense_solve(combined, task, task.train.rows)
    np.testing.assert_allclose(scores.dense(), solved[rows], atol=1e-5)


def test_nodes_without_edges_get_the_term_frequencies(toy):
    task, size = toy.tasks["mf"], len(toy.proteins)
    none = np.zeros(0, np.float32)
    network = replace(
        toy.proteins.network,
        offsets=offsets_of(np.zeros(size, int)),
        neighbours=none.astype(np.int32),
        weights=none,
        channel_names=strings("ab"),
        channels=np.zeros((0, 2), np.uint16),
    )
    state, scores = predict(task, replace(toy.proteins, network=network), task.train.rows[:1])
    np.testing.assert_allclose(scores.dense()[0], state["frequency"], atol=1e-6)


def test_proteins_with_neither_node_nor_hit_are_unscored(toy):
    lonely = np.flatnonzero(~toy.proteins.hits.present & ~toy.proteins.network.present)
    _, scores = predict(toy.tasks["mf"], toy.proteins, lonely)
    assert len(lonely) and not scores.scored.any() and not scores.dense().any()
