from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from gograph.core.errors import GographError
from gograph.methods.knn import Blast, BlastKNN, NetKNN


def bit_scores(proteins):
    hits = proteins.hits
    shape = (len(proteins), len(proteins))
    return sparse.csr_array((hits.bits, hits.targets, hits.offsets), shape).toarray()


def scores_of(method, task, proteins, rows):
    return method.predict({}, task, proteins, rows)


@pytest.fixture
def rows(toy):
    """Every protein, training ones too, out of order and some twice."""
    return np.random.default_rng(0).permutation(len(toy.proteins) + 9) % len(toy.proteins)


def test_blast_knn_is_equation_5(toy, rows):
    task = toy.tasks["mf"]
    bits = bit_scores(toy.proteins)[rows][:, task.train.rows]
    labels = task.train.matrix[:, task.terms].toarray()
    scores = scores_of(BlastKNN(), task, toy.proteins, rows)
    expected = bits @ labels / bits.sum(axis=1, keepdims=True).clip(min=1)
    np.testing.assert_allclose(scores.dense(), expected, atol=1e-6)
    np.testing.assert_array_equal(scores.scored, bits.any(axis=1))
    assert not scores.scored.all()
    best = np.where(scores.scored, task.train.rows[bits.argmax(axis=1)], -1)
    np.testing.assert_array_equal(scores.via, best)


def test_blast_takes_each_terms_best_hit(toy, rows):
    task = toy.tasks["bp"]
    bits = bit_scores(toy.proteins)[rows][:, task.train.rows]
    labels = task.train.matrix[:, task.terms].toarray()
    expected = (bits[:, :, None] * labels).max(axis=1) / bits.max(axis=1)[:, None].clip(min=1)
    scores = scores_of(Blast(), task, toy.proteins, rows)
    np.testing.assert_allclose(scores.dense(), expected, atol=1e-6)
    np.testing.assert_array_equal(scores.scored, bits.any(axis=1))


def test_net_knn_is_equation_6_and_outsiders_take_their_best_hits_scores(toy, rows):
    task, network = toy.tasks["cc"], toy.proteins.network
    weights = network.matrix().toarray()[:, task.train.rows]
    labels = task.train.matrix[:, task.terms].toarray()
    own = weights @ labels / weights.sum(axis=1, keepdims=True).clip(min=1e-9)
    bits = bit_scores(toy.proteins) * network.present
    borrowed = own[bits.argmax(axis=1)] * bits.any(axis=1)[:, None]
    expected = np.where(network.present[:, None], own, borrowed)[rows]

    scores = scores_of(NetKNN(), task, toy.proteins, rows)
    np.testing.assert_allclose(scores.dense(), expected, atol=1e-6)
    assert set(scores.routes) == {"neighbours", "best hit", ""}
    np.testing.assert_array_equal(scores.scored, expected.any(axis=1))
    through = scores.routes == "best hit"
    np.testing.assert_array_equal(scores.via, np.where(through, bits.argmax(axis=1)[rows], -1))


def test_net_knn_asks_for_hits_only_when_a_protein_is_outside_the_network(toy):
    task, proteins = toy.tasks["mf"], replace(toy.proteins, hits=None, sequences=None)
    inside = NetKNN().validation_rows(task, proteins)
    assert 0 < len(inside) < len(task.valid)
    assert scores_of(NetKNN(), task, proteins, inside).dense().any()
    with pytest.raises(GographError, match="--hits"):
        scores_of(NetKNN(), task, proteins, task.valid.rows)


@pytest.mark.parametrize("method", [Blast(), BlastKNN(), NetKNN()])
def test_proteins_with_no_evidence_at_all_get_zeros(toy, method):
    lonely = np.flatnonzero(~toy.proteins.hits.present & ~toy.proteins.network.present)
    scores = scores_of(method, toy.tasks["mf"], toy.proteins, lonely)
    assert len(lonely) and not scores.scored.any() and not scores.dense().any()
