"""The term graph, on a worked example.

root ← a, b;  a ← c, d;  b ← d;  c ← e, f.  Too few proteins have f for it to be kept.
"""

from dataclasses import replace
from math import log
from typing import get_args

import numpy as np
import pytest
from scipy import sparse

from gograph.core.task import Labels, Task
from gograph.methods.sequence.term_graph import Adjacency, propagation, term_graph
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
    graph = term_graph(task, KEPT, weighting).tocoo()
    edges = zip(KEPT[graph.row], KEPT[graph.col], strict=True)
    assert dict(zip(edges, graph.data, strict=True)) == pytest.approx(EXPECTED[weighting])


@pytest.mark.parametrize("adjacency", get_args(Adjacency))
def test_each_reading_of_the_adjacency(task, adjacency):
    down, own = np.zeros((5, 5)), np.eye(5)
    for (parent, child), weight in EXPECTED["both"].items():
        down[parent - 1, child - 1] = weight
    both = down + down.T

    def symmetric(weights):
        return weights / np.sqrt(np.outer(weights.sum(1), weights.sum(1)))

    expected = {
        "symmetric": symmetric(both + own),
        "children": symmetric(down + own),
        "parents": symmetric(down.T + own),
        "rows": (both + own) / (both + own).sum(1, keepdims=True),
        "reweighted": 0.3 * both / both.sum(1, keepdims=True) + 0.7 * own,
    }
    found = propagation(term_graph(task, KEPT, "both"), adjacency, 0.3)
    np.testing.assert_allclose(found.toarray(), expected[adjacency], atol=1e-6)


@pytest.mark.parametrize("adjacency", get_args(Adjacency))
@pytest.mark.parametrize("terms", [[A], [A, B]])
def test_terms_with_no_edges_keep_their_own_vectors(task, terms, adjacency):
    found = propagation(term_graph(task, np.array(terms), "both"), adjacency, 0.3)
    np.testing.assert_array_equal(found.toarray(), np.eye(len(terms)))
