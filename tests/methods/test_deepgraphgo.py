from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from scipy.special import expit

from benchmarks.torch_deepgraphgo import TorchDeepGraphGO, TorchTrainer
from gograph import metrics
from gograph.core.errors import GographError
from gograph.methods.deepgraphgo import method as deepgraphgo
from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.methods.features import standardised
from gograph.methods.naive import Naive
from gograph.ops.dropout import dropout, row_seeds
from gograph.ops.sampling import Budget
from gograph.ops.tiling import Tiling
from gograph.training.context import FitContext
from gograph.training.joint import JointObjective
from gograph.training.step import DeviceLabels
from tests.graph_oracle import dense_adjacency, dense_logits
from tests.training.linear import LinearObjective

SMALL = DeepGraphGO(k=5, width=16, epochs=4, batch_size=16, ensemble=1, learning_rate=0.02)
EXAMPLES = np.int32([5, 0, 77, 31, 12, 90])
KEY = jax.random.key(3)


@pytest.fixture(autouse=True)
def exact_products():
    with jax.default_matmul_precision("highest"):
        yield


def random_step(method, toy):
    """Random weights, and the logits and gradients that they give on a padded batch."""
    problem = method.problem(toy.tasks["mf"], toy.proteins)
    objective, rng = problem.objective(8), np.random.default_rng(0)
    shapes = jax.eval_shape(objective.init, KEY, problem.data)["params"]
    params = jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype(np.float32), shapes)
    labels = problem.task.train.matrix[:, problem.terms]

    def loss(params, data, targets):
        examples = jnp.pad(EXAMPLES, (0, 2), constant_values=-1)
        batch, _ = objective.sample(data, examples, KEY)
        logits, _ = objective.logits({"params": params}, data, batch, KEY)
        return objective.losses(logits, targets.dense(examples))[:6].mean(), logits[:6]

    gradients, logits = jax.jit(jax.grad(loss, has_aux=True))(
        params, problem.data, DeviceLabels.of(labels)
    )
    return problem, labels, params, logits, gradients


@pytest.mark.parametrize(
    "settings",
    [{}, {"layers": 3, "k": 3, "normalisation": "authors", "features": ("embeddings", "taxon")}],
)
def test_a_subgraph_gives_the_logits_and_gradients_of_the_whole_graph(toy, settings):
    method, proteins = replace(SMALL, **settings), toy.proteins
    problem, labels, params, logits, gradients = random_step(method, toy)

    def exact(array):
        return torch.tensor(np.asarray(array), dtype=torch.float64, requires_grad=True)

    features, vectors = proteins.signatures.matrix.toarray(), None
    if settings:
        taxa = proteins.taxa[:, None] == [9606, 10090]
        features = np.column_stack([taxa, proteins.embeddings.present])
        vectors = exact(standardised(proteins.embeddings))
    everyone, ones = jnp.arange(len(proteins)), jnp.ones((len(proteins), 16))
    seeds = [row_seeds(jax.random.fold_in(KEY, layer), everyone) for layer in range(4)]
    masks = [exact(dropout(ones, layer, 0.5)) for layer in seeds]
    edges = dense_adjacency(proteins.network, method.k, method.normalisation)
    tensors = jax.tree.map(exact, params)
    expected = dense_logits(tensors, exact(edges), exact(features), vectors, masks)
    expected = expected[problem.task.train.rows[EXAMPLES]]
    truth = exact(labels[EXAMPLES].toarray())
    torch.nn.functional.binary_cross_entropy_with_logits(expected, truth).backward()

    np.testing.assert_allclose(logits, expected.detach(), rtol=1e-4, atol=1e-4)
    for ours, theirs in zip(jax.tree.leaves(gradients), jax.tree.leaves(tensors), strict=True):
        np.testing.assert_allclose(ours, theirs.grad, rtol=1e-4, atol=1e-5)


def test_the_pytorch_baseline_is_the_same_model(toy):
    method = replace(SMALL, dropout=0.0)
    problem, labels, params, logits, gradients = random_step(method, toy)
    trainer = TorchTrainer(method, method.graph(toy.proteins), problem.task.train.rows, labels)
    torch.backends.cuda.matmul.allow_tf32 = False
    trainer.model.load_state_dict(TorchDeepGraphGO.named(params))
    trainer.loss(torch.tensor(EXAMPLES, device=trainer.device).long()).backward()
    scores = trainer.scores(problem.task.train.rows[EXAMPLES]).cpu()
    np.testing.assert_allclose(scores, expit(logits), atol=1e-5)
    for name, gradient in TorchDeepGraphGO.named(gradients).items():
        theirs = trainer.model.get_parameter(name).grad.cpu()
        np.testing.assert_allclose(gradient, theirs, atol=1e-5, err_msg=name)


@pytest.fixture(scope="module")
def fitted(toy):
    return replace(SMALL, ensemble=2).fit(toy.tasks["mf"], toy.proteins, FitContext())


def whole_graph_scores(state, edges, toy):
    features = toy.proteins.signatures.matrix.toarray()
    members = [jax.device_get(model["params"]) for model in state["models"].values()]
    return np.mean([expit(dense_logits(params, edges, features)) for params in members], axis=0)


def test_a_shared_trunk_is_cut_into_ordinary_models_that_each_learn(toy):
    tasks, lines = list(toy.tasks.values()), []
    contexts = [FitContext(history=lines.append).part(aspect=task.aspect) for task in tasks]
    method = replace(SMALL, shared_trunk=True, epochs=6, prior_bias=True)
    states = method.fit_together(tasks, toy.proteins, contexts)
    assert [line["aspect"] for line in lines] == list(toy.tasks) * 6
    by_epoch = np.reshape([line["valid_fmax"] for line in lines], (6, -1))
    kernels = [state["models"]["0"]["params"]["signature_kernel"] for state in states]
    assert len(kernels) > 1 and all((kernel == kernels[0]).all() for kernel in kernels)
    for task, state, fmax in zip(tasks, states, by_epoch[by_epoch.mean(1).argmax()], strict=True):
        valid = task.among(toy.proteins.network.present).valid
        scores = method.predict(state, task, toy.proteins, valid.rows)
        assert metrics.fmax(scores, valid) == pytest.approx(fmax)
        prior = Naive().fit(task, toy.proteins, FitContext())
        assert fmax > metrics.fmax(Naive().predict(prior, task, None, valid.rows), valid) + 0.1


def test_an_aspect_without_labels_adds_nothing_to_a_joint_loss():
    objective = JointObjective(LinearObjective(5, 0), (0, 2, 5), (3.0, 1.0))
    logits = np.float32(np.random.default_rng(0).normal(0, 8, size=(3, 5)))
    targets = np.float32([[1, 0, 0, 1, 1], [0, 1, 0, 0, 0], [0, 0, 1, 0, 0]])
    each = np.logaddexp(0, logits) - logits * targets
    expected = each[:, :2].mean(1) * [3, 3, 0] + each[:, 2:].mean(1) * [1, 0, 1]
    np.testing.assert_allclose(jax.jit(objective.losses)(logits, targets), expected, atol=1e-5)


def test_it_learns(toy, fitted):
    task, test = toy.tasks["mf"], toy.test["mf"]
    prior = Naive().predict(Naive().fit(task, toy.proteins, FitContext()), task, None, test.rows)
    ours = SMALL.predict(fitted, task, toy.proteins, test.rows)
    assert metrics.fmax(ours, test) > metrics.fmax(prior, test) + 0.15


def test_nodes_get_the_mean_whole_graph_scores_and_others_their_best_hits(toy, fitted):
    network, hits = toy.proteins.network, toy.proteins.hits
    rows = np.random.default_rng(0).integers(len(toy.proteins), size=900)
    scores = SMALL.predict(fitted, toy.tasks["mf"], SMALL.evidence_to_save(toy.proteins), rows)
    expected = whole_graph_scores(fitted, dense_adjacency(network, SMALL.k), toy)
    for row, route, via, values in zip(
        rows, scores.routes, scores.via, scores.dense(), strict=True
    ):
        candidates = [row, *hits.targets[hits.offsets[row] : hits.offsets[row + 1]]]
        node = next((each for each in candidates if network.present[each]), -1)
        assert (route, via) == {row: ("node", -1), -1: ("", -1)}.get(node, ("best hit", node))
        np.testing.assert_allclose(values, expected[node] * (node >= 0), atol=1e-5)
    assert set(scores.routes) == {"node", "best hit", ""}


def test_borrowed_edges_keep_a_proteins_own_features(toy, fitted):
    method, network = replace(SMALL, routes=("borrowed edges", "features")), toy.proteins.network
    rows = np.flatnonzero(~network.present & toy.proteins.signatures.present)
    scores = method.predict(fitted, toy.tasks["mf"], toy.proteins, rows)
    assert set(scores.routes) == {"borrowed edges", "features"}

    edges = network.matrix().tolil()
    edges[rows[scores.via >= 0]] = edges[scores.via[scores.via >= 0]]
    edges = edges.tocsr()
    lent = replace(network, offsets=edges.indptr, neighbours=edges.indices, weights=edges.data)
    expected = whole_graph_scores(fitted, dense_adjacency(lent, SMALL.k), toy)
    np.testing.assert_allclose(scores.dense(), expected[rows], atol=1e-5)


def test_a_protein_outside_the_network_is_not_quietly_left_out_for_want_of_hits(toy, fitted):
    proteins = replace(toy.proteins, hits=None, sequences=None)
    with pytest.raises(GographError, match="hits"):
        SMALL.predict(fitted, toy.tasks["mf"], proteins, np.array([0, 9]))


@pytest.mark.parametrize("short", ["nodes", "tiles"])
def test_batches_over_budget_are_drawn_again_and_change_nothing(
    on_cpu, toy, fitted, monkeypatch, short
):
    roomy = SMALL.problem(toy.tasks["mf"], toy.proteins).objective(16).budget
    enlarged = []
    original = deepgraphgo.SubgraphObjective.enlarged
    tight = Budget((roomy.nodes[0], int(roomy.nodes[1] * 0.55)), roomy.edges, roomy.signatures)
    if short == "tiles":
        carried = roomy.tilings[-1][0], Tiling(1, 32, 27, 27)  # of 30 signatures
        tight = replace(roomy, tilings=(*roomy.tilings[:-1], carried))
    monkeypatch.setattr(deepgraphgo, "budget_for", lambda *_: tight)
    monkeypatch.setattr(
        deepgraphgo.SubgraphObjective, "enlarged", lambda self: enlarged.append(1) or original(self)
    )
    state = SMALL.fit(toy.tasks["mf"], toy.proteins, FitContext())
    assert enlarged
    pairs = zip(*(jax.tree.leaves(each["models"]["0"]) for each in (state, fitted)), strict=True)
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize(
    "settings", [{"k": 0}, {"dropout": 1.0}, {"features": ("taxon",)}, {"routes": ("hit",)}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(GographError):
        DeepGraphGO(**settings)


def test_lent_edges_leave_the_weights_between_nodes_as_they_were(toy):
    proteins, method = toy.proteins, DeepGraphGO(normalisation="authors")
    rows, nodes = np.arange(len(proteins)), np.flatnonzero(toy.proteins.network.present)
    sources = np.where(proteins.network.present, rows, nodes[0])
    plain, lent = (method.graph(proteins, each).edges[nodes].toarray() for each in (rows, sources))
    np.testing.assert_array_equal(lent, plain)
