from dataclasses import replace

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest

from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.ops.sampling import Budget, RowTable, sample
from gograph.ops.sparse import product
from gograph.ops.tiling import Tiling
from tests.graph_oracle import dense_adjacency

K = 4
ROOMY = Budget(nodes=(25, 100), edges=(24, 100), signatures=500)
sampled = jax.jit(sample, static_argnums=(2, 4))


@pytest.fixture(scope="module")
def draw(toy):
    graph = DeepGraphGO(k=K).graph(toy.proteins)
    tables = RowTable.of(graph.edges), RowTable.of(graph.signatures)
    vocabulary = graph.signatures.shape[1]
    return lambda batch, budget: sampled(*tables, vocabulary, np.int32(batch), budget)


def densified(ragged, columns):
    starts, lengths, indices = map(np.asarray, (ragged.starts, ragged.lengths, ragged.columns))
    weights = np.ones(len(indices)) if ragged.weights is None else np.asarray(ragged.weights)
    dense = np.zeros((len(starts), columns))
    for row, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        np.add.at(dense[row], indices[start : start + length], weights[start : start + length])
    return dense


@pytest.mark.parametrize("seed", range(8))
def test_a_subgraph_is_exactly_the_neighbourhood(toy, draw, seed):
    real = seed % 7  # from all padding to none
    batch = np.random.default_rng(seed).choice(len(toy.proteins), real, replace=False)
    subgraph, fits = draw([*batch, *[-1] * (6 - real)], ROOMY)
    assert fits
    whole, receivers = dense_adjacency(toy.proteins.network, K), batch
    layers = zip(subgraph.graphs[::-1], subgraph.matrices[::-1], (6, 25), strict=True)
    for graph, matrix, height in layers:
        nodes = np.asarray(graph.nodes)[np.asarray(jraph.get_node_padding_mask(graph))]
        assert sorted(nodes) == np.flatnonzero(whole[receivers].any(0)).tolist()
        assert nodes[: len(receivers)].tolist() == list(receivers)
        assert jraph.get_edge_padding_mask(graph).sum() == np.count_nonzero(whole[receivers])
        expected = np.zeros((height, len(graph.nodes)))
        expected[: len(receivers), : len(nodes)] = whole[np.ix_(receivers, nodes)]
        from_graph = np.zeros((len(graph.nodes),) * 2)
        np.add.at(from_graph, (graph.receivers, graph.senders), graph.edges)
        np.testing.assert_allclose(from_graph[:height], expected, rtol=1e-5)
        np.testing.assert_allclose(densified(matrix.rows, len(graph.nodes)), expected, rtol=1e-5)
        np.testing.assert_allclose(densified(matrix.transposed, height), expected.T, rtol=1e-5)
        receivers = nodes
    carried = toy.proteins.signatures.matrix[receivers].toarray()
    carried = np.pad(carried, [(0, 100 - len(carried)), (0, 0)])
    np.testing.assert_array_equal(densified(subgraph.signatures.rows, 30), carried)
    np.testing.assert_array_equal(densified(subgraph.signatures.transposed, 100), carried.T)


def test_one_short_of_any_budget_is_reported(draw):
    batch = np.arange(6)
    subgraph, _ = draw(batch, ROOMY)
    graphs = subgraph.graphs[::-1]
    exact = Budget(
        nodes=tuple(int(graph.n_node[0]) + 1 for graph in graphs),
        edges=tuple(int(graph.n_edge[0]) for graph in graphs),
        signatures=int(subgraph.signatures.rows.lengths.sum()),
    )
    assert draw(batch, exact)[1]
    for short in (
        {"nodes": (exact.nodes[0], exact.nodes[1] - 1)},
        {"edges": (exact.edges[0] - 1, exact.edges[1])},
        {"signatures": exact.signatures - 1},
    ):
        assert not draw(batch, replace(exact, **short))[1], short


def test_one_short_of_a_tiling_is_reported(draw):
    batch, roomy = np.arange(6), Tiling(1, 4, 100, 500)
    lengths = np.asarray(draw(batch, ROOMY)[0].signatures.transposed.lengths)
    exact = Tiling(1, 4, int((lengths > 1).sum()), int(np.ceil((lengths - 1).clip(0) / 4).sum()))

    def fits(tiling):
        return draw(batch, replace(ROOMY, tilings=((roomy, roomy),) * 2 + ((roomy, tiling),)))[1]

    assert fits(exact)
    assert not fits(exact._replace(tiles=exact.tiles - 1))
    assert not fits(exact._replace(long_rows=exact.long_rows - 1))


def test_attention_over_a_subgraph_has_the_gradients_of_dense_attention(draw):
    edges = draw([3, 50, 7, 21, -1, -1], ROOMY)[0].matrices[0]
    linked = densified(edges.rows, 100) > 0
    rng = np.random.default_rng(0)
    hidden, queries, cotangent = (np.float32(rng.normal(size=(n, 3))) for n in (100, 25, 25))

    def ours(hidden, queries):
        rows = edges.entry_rows()
        logits = (queries[rows] * hidden[edges.rows.columns]).sum(1)
        attention = jraph.segment_softmax(logits, rows, 26)
        return (product(edges.with_weights(attention), hidden) * cotangent).sum()

    def dense(hidden, queries):
        attention = jax.nn.softmax(jnp.where(linked, queries @ hidden.T, -1e9)) * linked
        return (attention @ hidden * cotangent).sum()

    with jax.default_matmul_precision("highest"):
        found, expected = (jax.jit(jax.grad(f, (0, 1)))(hidden, queries) for f in (ours, dense))
    for one, other in zip(found, expected, strict=True):
        assert np.abs(other).max() > 0.1
        np.testing.assert_allclose(one, other, atol=1e-5)
