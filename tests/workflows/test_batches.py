from dataclasses import replace

import jax
import jraph
import numpy as np
import pytest

import gograph
from gograph.workflows import batches as workflow


def equation_2(network, k):
    weights = np.eye(len(network.present))
    for row in range(len(weights)):
        kept = slice(network.offsets[row], network.offsets[row + 1])
        weights[row, network.neighbours[kept][: k - 1]] = network.weights[kept][: k - 1]
    return weights / np.sqrt(np.outer(weights.sum(1), weights.sum(1)))


@pytest.mark.parametrize(("k", "size", "hops"), [(3, 7, 2), (30, 500, 1), (1, 40, 3)])
def test_an_epoch_has_every_protein_once_with_its_whole_neighbourhood(toy, k, size, hops):
    proteins, task = toy.proteins, toy.tasks["mf"]
    expected = np.linalg.matrix_power(equation_2(proteins.network, k), hops)
    expected = expected @ proteins.signatures.matrix.toarray()
    loader, seen, shapes = gograph.batches(toy, "mf", k, size, hops=hops), [], set()
    for graph, labels in loader:
        shapes.add(str(jax.tree.map(np.shape, (graph, labels))))
        count = graph.nodes["target"].sum()
        rows = graph.nodes["row"][:count]
        values = np.eye(loader.signatures + 1)[graph.nodes["signatures"]].sum(1)[:, 1:]
        for _ in range(hops):
            messages, values = graph.edges[:, None] * values[graph.senders], np.zeros_like(values)
            np.add.at(values, graph.receivers, messages)
        np.testing.assert_allclose(values[:count], expected[rows], atol=1e-5)
        truth = task.train.matrix[np.searchsorted(task.train.rows, rows)][:, loader.terms]
        assert (labels[:count] == truth.toarray()).all() and not labels[count:].any()
        assert len(labels) == size and graph.n_node[1] > 0
        seen += list(rows)
    assert sorted(seen) == list(task.train.rows[proteins.network.present[task.train.rows]])
    assert len(shapes) == 1 and len(loader) == -(-len(seen) // size)
    assert jraph.get_graph_padding_mask(graph).tolist() == [True, False]


def test_only_training_proteins_are_shuffled_and_the_seed_decides_how(toy):
    def order(loader):
        return [row for graph, _ in loader for row in graph.nodes["row"][graph.nodes["target"]]]

    first, again, other = (gograph.batches(toy, "mf", seed=seed) for seed in (1, 1, 2))
    assert order(other) != order(first) == order(again) != order(first)
    test = gograph.batches(toy, "mf", split="test", batch_size=8)
    assert order(test) == order(test) == list(test.rows) and set(test.rows) < set(
        toy.test["mf"].rows
    )


def test_a_batch_that_outgrows_the_padding_is_still_whole(toy, monkeypatch):
    roomy = list(gograph.batches(toy, "mf", batch_size=1))
    monkeypatch.setattr(workflow, "TRIAL_BATCHES", 1)
    monkeypatch.setattr(workflow, "HEADROOM", 1)
    monkeypatch.setattr(workflow, "SPARE", 0)
    tight = list(gograph.batches(toy, "mf", batch_size=1))
    assert len({len(graph.edges) for graph, _ in tight}) > 1
    assert [graph.n_edge[0] for graph, _ in tight] == [graph.n_edge[0] for graph, _ in roomy]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"k": 0}, "k must"), ({"aspect": "mf,bp"}, "one of"), ({"split": "val"}, "mean 'valid'")],
)
def test_mistakes_are_named(toy, changes, message):
    with pytest.raises(gograph.GographError, match=message):
        gograph.batches(**{"data": toy, "aspect": "mf"} | changes)
    with pytest.raises(gograph.GographError, match="no network"):
        gograph.batches(replace(toy, proteins=toy.proteins.without("network")), "mf")
