from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy import sparse

from gograph.core.errors import GographError
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.methods import ranker
from gograph.methods.base import Method
from gograph.methods.ensemble import ComponentScores
from gograph.methods.knn import Blast, BlastKNN, NetKNN
from gograph.methods.naive import Naive
from gograph.methods.ranker import Ranker
from gograph.methods.sequence.deepgoplus import DeepGOPlus
from gograph.metrics import fmax
from gograph.training.context import FitContext


@dataclass(frozen=True)
class Memoriser(Method):
    """Perfect on the proteins it was fitted on and noise on all others, over every other term."""

    asked: list = field(default_factory=list)

    def fit(self, task, proteins, context):
        values = np.random.default_rng(0).random((len(proteins), len(task.terms)), np.float32)
        values[task.train.rows] = task.train.matrix[:, task.terms].toarray()
        return {"values": values[:, ::2], "rows": task.train.rows}

    def predict(self, state, task, proteins, rows):
        self.asked.extend(rows)
        return Scores.of(task.terms[::2], state["values"][rows])


def fitted(method, task, proteins, rows):
    state = method.fit(task, proteins, FitContext())
    return state, method.predict(state, task, proteins, rows)


def test_the_ranker_never_learns_from_a_components_own_training_proteins(toy):
    task, test, spy = toy.tasks["mf"], toy.test["mf"], Memoriser()
    method = Ranker({"spy": spy, "blast-knn": BlastKNN(), "net-knn": NetKNN()}, trees=20)
    state = method.fit(task, toy.proteins, FitContext())
    assert spy.asked and not set(spy.asked) & set(state["components"]["spy"]["rows"])
    # Had it been fooled, it would follow the noise on new proteins.
    scores = method.predict(state, task, toy.proteins, test.rows)
    honest = BlastKNN().predict({}, task, toy.proteins, test.rows)
    assert fmax(scores, test) > fmax(honest, test) - 0.02


def test_a_validation_protein_is_ranked_without_its_own_labels(toy):
    task = toy.tasks["mf"]
    labels = task.valid.matrix.toarray()
    labels[0, task.terms] ^= True
    altered = replace(task, valid=Labels(task.valid.rows, sparse.csr_array(labels)))
    method = Ranker({"naive": Naive(), "blast-knn": BlastKNN()}, trees=5)
    rows = np.array([task.valid.rows[0], toy.test["mf"].rows[0]])
    before, after = (
        fitted(method, each, toy.proteins, rows)[1].dense() for each in (task, altered)
    )
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.array_equal(before[1], after[1])


def test_candidates_are_each_components_top_terms_with_every_components_score():
    first = Scores.of(np.array([2, 4, 6, 8]), np.float32([[0.1, 0.9, 0.3, 0.2], [0, 0, 0, 0.5]]))
    second = Scores.of(np.array([2, 8]), np.float32([[0.7, 0], [0, 0]]))
    pairs = ranker.candidates(
        ComponentScores(first.terms, {"a": first, "b": second}), np.arange(2), 2
    )
    assert list(zip(pairs.proteins, pairs.terms, strict=True)) == [(0, 0), (0, 1), (0, 2), (1, 3)]
    np.testing.assert_allclose(pairs.features, [[0.1, 0.7], [0.9, 0], [0.3, 0], [0.5, 0]])


def test_routes_name_the_components_and_a_protein_that_none_scores_is_unscored(toy):
    method = Ranker({"net-knn": NetKNN(), "blast-knn": BlastKNN()}, trees=2)
    _, scores = fitted(method, toy.tasks["mf"], toy.proteins, np.arange(len(toy.proteins)))
    assert {"blast-knn + net-knn", "net-knn", ""} <= set(scores.routes)
    np.testing.assert_array_equal(scores.dense().any(axis=1), scores.scored)
    wider = replace(method, components=method.components | {"naive": Naive(), "blast": Blast()})
    _, scores = fitted(wider, toy.tasks["mf"], toy.proteins, np.arange(len(toy.proteins)))
    assert {"all components", "naive + net-knn", "naive"} <= set(scores.routes)


def test_what_the_ranker_cannot_do_is_said_before_any_component_is_fitted(toy, monkeypatch):
    task = toy.tasks["mf"]
    monkeypatch.setattr(Naive, "fit", None)
    few = replace(task, valid=task.valid.where(np.arange(len(task.valid)) < 3))
    with pytest.raises(GographError, match="has only 3"):
        Ranker({"naive": Naive()}).fit(few, toy.proteins, FitContext())
    with pytest.raises(GographError, match="empty"):
        Ranker().fit(task, toy.proteins, FitContext())
    with pytest.raises(GographError, match="learns from the validation proteins"):
        Ranker({"inner": Ranker({"naive": Naive()})})
    monkeypatch.setattr(ranker, "find_spec", lambda name: None)
    with pytest.raises(GographError, match=r"gograph\[ranker\]"):
        Ranker({"naive": Naive()})


def test_a_ranker_of_network_methods_trains_with_no_hits(toy):
    task, proteins = toy.tasks["mf"], replace(toy.proteins, hits=None, sequences=None)
    method = Ranker({"net-knn": NetKNN(), "naive": Naive()}, trees=5)
    test = toy.test["mf"].where(proteins.network.present[toy.test["mf"].rows])
    assert fmax(fitted(method, task, proteins, test.rows)[1], test) > 0.7


def test_a_ranker_whose_components_know_nothing_says_so(toy):
    task, hits = toy.tasks["mf"], toy.proteins.hits
    proteins = replace(
        toy.proteins, hits=replace(hits, targets=hits.targets * 0 + task.valid.rows[0])
    )
    with pytest.raises(GographError, match="nothing to learn"):
        Ranker({"blast-knn": BlastKNN()}).fit(task, proteins, FitContext())


def test_deepgoplus_blends_with_the_weight_that_is_best_on_validation(toy):
    task = toy.tasks["bp"]
    method = DeepGOPlus({"deepgocnn": Memoriser(), "blast-knn": BlastKNN()})
    state, scores = fitted(method, task, toy.proteins, task.valid.rows)
    homology = BlastKNN().predict({}, task, toy.proteins, task.valid.rows).dense()
    noise = np.zeros_like(homology)
    noise[:, ::2] = state["components"]["deepgocnn"]["values"][task.valid.rows]

    def blend(alpha):
        return Scores.of(task.terms, np.float32(alpha * homology + (1 - alpha) * noise))

    np.testing.assert_allclose(scores.dense(), blend(state["alpha"]).dense(), atol=1e-6)
    assert state["alpha"] > 0.5
    assert fmax(scores, task.valid) >= max(fmax(blend(a), task.valid) for a in (0, 0.5, 0.75, 1))
    with pytest.raises(GographError, match="blast-knn and deepgocnn"):
        DeepGOPlus({"naive": Naive()}).fit(task, toy.proteins, FitContext())
