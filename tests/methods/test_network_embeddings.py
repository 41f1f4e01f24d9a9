"""clusDCA and deepNF against dense NumPy and scikit-learn, and what they share."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from gograph.core.errors import GographError
from gograph.methods.clusdca.method import ClusDCA
from gograph.methods.deepnf.method import DeepNF, kernel_features
from gograph.methods.diffusion import diffusion_components, random_walks, step_shares
from gograph.methods.logistic.solver import CONVERGED
from gograph.methods.node_vectors import SpeciesExamples, VectorSources
from gograph.metrics import fmax
from gograph.training.context import FitContext

NODES = 40


@pytest.fixture(scope="module")
def channels():
    """Three networks over four clusters. In the last, most nodes have no edge."""
    rng, cluster = np.random.default_rng(0), np.arange(NODES) % 4
    chance = np.where(cluster[:, None] == cluster, 0.6, 0.02)
    upper = [np.triu(rng.random((NODES, NODES)) < p * chance, 1) for p in (1, 0.7, 0.05)]
    upper = [np.float32(linked * rng.uniform(0.2, 1, linked.shape)) for linked in upper]
    return [half + half.T for half in upper]


def as_sparse(channels):
    return [sparse.csr_array(channel) for channel in channels]


def walk_states(weights, restart, steps):
    """The [starts, nodes] chances after each step, by the papers' iteration."""
    linked = weights.any(axis=1)
    transitions = weights / weights.sum(axis=1, keepdims=True).clip(min=1e-30)
    start = state = np.diag(linked).astype(float)
    for _ in range(steps):
        state = (1 - restart) * state @ transitions + restart * start
        yield state


def dense_components(channels, restart, steps):
    states = [list(walk_states(channel, restart, steps))[-1].T for channel in channels]
    left, values, _ = np.linalg.svd(np.log1p(len(states[0]) * np.hstack(states)))
    return left * np.sqrt(values)


@pytest.mark.parametrize(("dimension", "tolerance"), [(NODES, 0.01), (4, 0.25)])
def test_diffusion_components_are_the_dense_svd(channels, dimension, tolerance):
    found = diffusion_components(as_sparse(channels), step_shares(0.5, 8), dimension, 0, 0)
    expected = dense_components(channels, 0.5, 8)[:, :dimension]
    assert np.abs(expected @ expected.T).max() > 2
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=tolerance)


def test_landmarks_are_some_of_the_columns(channels):
    shares = step_shares(0.5, 8)
    some, every = (random_walks(as_sparse(channels), shares, n, 0, False) for n in (33, 0))
    for network, size in enumerate(some.sizes):
        few, whole = (np.asarray(walks.table)[walks.networks == network] for walks in (some, every))
        kept = min(size, 33)
        starts = few[:, :kept].argmax(axis=0)
        assert len(set(starts)) == kept and not few[:, kept:].any()
        np.testing.assert_allclose(few[:, :kept], whole[:, starts], atol=1e-6)


def test_clusdca_ranks_by_the_papers_bilinear_scores(toy):
    proteins = replace(toy.proteins, taxa=np.zeros(len(toy.proteins), np.int32))
    task, nodes = toy.tasks["mf"].among(proteins.network.present), proteins.network.present
    method = ClusDCA(min_proteins=1)
    state = method.fit(task, proteins, FitContext())
    scores = method.predict(state, task, proteins, np.flatnonzero(nodes))

    x = dense_components([proteins.network.matrix().toarray()[nodes][:, nodes]], 0.5, 8)
    graph = np.union1d(task.terms, [0])  # with the root
    up = task.ontology.parents[graph][:, graph].toarray()
    y = dense_components([up + 0.8 * up.T], 0.8, 8)[1:]
    labels = task.train.matrix[:, task.terms].toarray()
    positives, known = (
        labels.sum(axis=0),
        x[np.searchsorted(np.flatnonzero(nodes), task.train.rows)],
    )
    signed = np.where(labels, len(labels) - positives, -positives)
    model, found = state["species"]["0"], scores.dense()
    margins = model["vectors"].astype(float) @ model["weights"] + model["bias"]
    for low, high in (1, 10), (11, 30), (31, 100), (101, 300):
        own = (positives >= low) & (positives <= high)
        expected = x @ (known.T @ signed[:, own] @ y[own]) @ y[own].T
        if own.any():
            expected = StandardScaler().fit_transform(expected)
            np.testing.assert_allclose(margins[:, own], expected, atol=0.01)
    in_order = np.take_along_axis(found, margins.argsort(axis=0), axis=0)
    assert np.diff(in_order, axis=0).min() > -1e-5
    unseen = found[~np.isin(np.flatnonzero(nodes), task.train.rows)]
    assert unseen.mean() == pytest.approx(labels.mean(), rel=0.15)


def test_deepnfs_inputs_are_the_scaled_ppmi(channels):
    found = np.asarray(DeepNF(landmarks=0).inputs(as_sparse(channels)).at(np.arange(NODES)))
    for channel, inputs in zip(channels, found, strict=True):
        linked = channel.any(axis=1)
        visits = sum(walk_states(channel, 0.02, 3))[linked][:, linked]
        ratio = visits * visits.sum() / np.outer(visits.sum(axis=1), visits.sum(axis=0))
        ppmi = np.log2(ratio.clip(min=1))
        np.testing.assert_allclose(inputs[linked, : linked.sum()], ppmi / ppmi.max(0), atol=1e-4)
        assert not inputs[~linked].any() and not inputs[:, linked.sum() :].any()


def test_the_autoencoder_brings_a_cluster_together(channels):
    def separation(learning_rate):
        method = DeepNF(dimension=4, hidden=8, epochs=40, batch_size=8, learning_rate=learning_rate)
        codes = StandardScaler().fit_transform(method.codes(as_sparse(channels)))
        return codes.reshape(-1, 4, 4).mean(axis=0).var(axis=0).mean()  # between the clusters

    assert separation(0.05) > 0.9 > separation(1e-9)


def test_the_svms_are_scikit_learns_on_the_rbf_kernel():
    rng = np.random.default_rng(0)
    codes = rng.random((60, 3), np.float32)
    labels = np.stack([np.linalg.norm(codes - 0.5, axis=1) < 0.45, codes[:, 0] > 0.8], axis=1)
    features = np.asarray(kernel_features(codes, np.arange(60), 4.0))
    centring = np.eye(60) - 1 / 60
    kernel = centring @ rbf_kernel(StandardScaler().fit_transform(codes), gamma=4 / 6) @ centring
    np.testing.assert_allclose(features @ features.T, kernel, atol=2e-3)

    examples = SpeciesExamples(features, np.arange(45), None, sparse.csr_array(labels[:45]))
    model = DeepNF(c=2).learner(None, FitContext())(examples)
    svm = LinearSVC(C=2, dual=False, intercept_scaling=100, tol=1e-10, max_iter=10_000)
    expected = [svm.fit(features[:45], has).decision_function(features) for has in labels[:45].T]
    found = features @ model["weights"] + model["bias"]
    np.testing.assert_allclose(found, np.transpose(expected), atol=CONVERGED)


def test_new_nodes_and_copies_get_vectors_from_the_reference(toy):
    proteins, weights = toy.proteins, toy.proteins.network.matrix().toarray()
    spaces = [
        np.flatnonzero(proteins.network.present & (proteins.taxa == t)) for t in (9606, 10090)
    ]
    row = spaces[0][0]
    copy = proteins.take(np.array([row]))
    kept = copy.network.neighbours != np.intersect1d(copy.network.neighbours, spaces[0])[0]
    cut = replace(copy, network=copy.network.where(kept))
    extended = proteins.append(copy).append(cut).append(replace(copy, copy_of=np.array([-1])))
    sources = VectorSources.of(extended, np.array([row, 240, 241, 242, -1]), spaces)

    def mean(edges, space):
        edges = edges * np.isin(np.arange(240), spaces[space])
        return edges / edges.sum()

    own, nearest = np.eye(240)[row], int(proteins.taxa[copy.network.neighbours[0]] == 10090)
    remaining = weights[row] * np.isin(np.arange(240), cut.network.neighbours)
    moved = own + mean(remaining, 0) - mean(weights[row], 0)
    expected = [own, own, moved, mean(weights[row], nearest), 0 * own]
    np.testing.assert_allclose(sources.weights.toarray(), expected, atol=1e-6)
    assert sources.spaces.tolist() == [0, 0, 0, nearest, -1]


def test_each_species_has_its_own_model_and_is_embedded_once(toy, monkeypatch):
    embedded, embed = [], ClusDCA.embed
    monkeypatch.setattr(ClusDCA, "embed", lambda *given: embedded.append(1) or embed(*given))
    method, human = ClusDCA(dimension=16, min_proteins=5), toy.proteins.taxa == 9606
    task, test = toy.tasks["mf"], toy.test["mf"]
    both, one = (method.fit(t, toy.proteins, FitContext()) for t in (task, task.among(human)))
    assert (sorted(both["species"]), list(one["species"])) == (["10090", "9606"], ["9606"])
    assert len(embedded) == 2
    assert fmax(method.predict(both, task, toy.proteins, test.rows), test) > 0.7
    with pytest.raises(GographError, match="min_proteins"):
        DeepNF(min_proteins=100).fit(task, toy.proteins, FitContext())
