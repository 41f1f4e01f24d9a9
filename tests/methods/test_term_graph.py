"""The term graph, on a worked example.

root ← a, b;  a ← c, d;  b ← d;  c ← e, f.  Too few proteins have f for it to be kept.
"""

from dataclasses import replace
from math import log

import jax
import numpy as np
import pytest
from scipy import sparse

from gograph.core.task import Labels, Task
from gograph.methods.sequence.term_graph import propagation, term_graph
from gograph.ops.sparse import product
from tests.toy import toy_ontology

ROOT, A, B, C, D, E, F = range(7)
KEPT = np.array([A, B, C, D, E])

# Among the five kept terms a has 4 descendants, itself included; b and c have 2; d and e have 1.
IC_C, IC_D = 1 - log(2) / log(5), 1
GO = {(A, C): IC_C / (IC_C + IC_D), (A, D): IC_D / (IC_C + IC_D), (B, D): 1, (C, E): 1}
# After propagation 8 proteins have a, 4 have b, 5 have c, 3 have d and 2 have e.
LABEL = {(A, C): 5 / 8, (A, D): 3 / 8, (B, D): 3 / 4, (C, E): 2 / 5}
EXPECTED = {"go": GO, "label": LABEL, "both": {edge: GO[edge] + LABEL[edge] for edge in GO}}


@pytest.fixture(scope="module")
def task():
    parents = np.zeros((9, 9), bool)
    parents[[A, B, C, D, D, E, F], [ROOT, ROOT, A, A, B, C, C]] = True
    ontology = replace(toy_ontology(np.random.default_rng(0), 3), parents=sparse.csr_array(parents))

    def labels(*terms):
        direct = sparse.csr_array(np.eye(9, dtype=bool)[list(terms)])
        return Labels(np.arange(len(terms)), ontology.propagate(direct))

    return Task("mf", ontology, labels(B, C, C, D, D, D, E, E, F), labels(E, E, B))


@pytest.mark.parametrize("weighting", EXPECTED)
def test_edge_weights(task, weighting):
    graph = term_graph(task, KEPT, weighting)
    edges = zip(KEPT[graph.senders], KEPT[graph.receivers], strict=True)
    assert dict(zip(edges, graph.edges, strict=True)) == pytest.approx(EXPECTED[weighting])
    assert (graph.n_node, graph.n_edge) == (5, 4)


def test_propagation_is_the_symmetric_normalisation(task):
    weights = np.eye(5)
    for (parent, child), weight in EXPECTED["both"].items():
        weights[parent - 1, child - 1] = weights[child - 1, parent - 1] = weight
    expected = weights / np.sqrt(np.outer(weights.sum(1), weights.sum(1)))
    found = jax.jit(product)(propagation(term_graph(task, KEPT, "both")), np.eye(5))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("terms", [[A], [A, B]])
def test_terms_with_no_edges_keep_their_own_vectors(task, terms):
    vectors = np.ones((len(terms), 3), np.float32)
    graph = propagation(term_graph(task, np.array(terms), "both"))
    np.testing.assert_array_equal(jax.jit(product)(graph, vectors), vectors)
