from collections import Counter

import jax
import numpy as np
import pytest
from scipy import special

from gograph.core.evidence import Sequences
from gograph.methods.deepred.method import DEEPred
from gograph.methods.deepred.terms import GROUP_ENDS, output_slots, supported
from gograph.methods.logistic.descriptors import TRIAD_CLASSES, conjoint_triads


def test_conjoint_triads_count_runs_of_three_classes():
    texts = ["MKVLAAGXDECHHHHH", "MK", ""]
    found = conjoint_triads(Sequences.of([text.encode() for text in texts]), np.arange(3))
    numbers = {letter: str(n) for n, letters in enumerate(TRIAD_CLASSES) for letter in letters}
    digits = "".join(numbers.get(letter, "X") for letter in texts[0])
    seen = Counter(digits[at : at + 3] for at in range(len(digits)))
    counts = np.array([seen[np.base_repr(triad, 7).zfill(3)] for triad in range(343)])
    np.testing.assert_allclose(found, [counts / 3, 0 * counts, 0 * counts], atol=1e-6)


def test_a_perceptron_has_a_few_terms_of_one_depth_and_range(toy):
    task = toy.tasks["mf"]
    slots = output_slots(task, task.terms, 2)
    assert len(set(slots)) == len(task.terms) > len(set(slots // 2))
    for group in range(slots.max() // 2 + 1):
        terms = task.terms[slots // 2 == group]
        assert len(set(task.ontology.depth[terms])) == 1
        assert len(set(np.searchsorted(GROUP_ENDS, task.train.counts[terms]))) == 1


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_at_every_threshold_a_call_needs_its_share_of_ancestors(toy, share):
    terms = toy.tasks["mf"].terms
    above = toy.ontology.ancestors[terms][:, terms].toarray() & ~np.eye(len(terms), dtype=bool)
    scores = np.random.default_rng(0).random((20, len(terms)), np.float32)
    checked = supported(toy.ontology, terms, share)(scores)
    for threshold in np.linspace(0.05, 0.95, 10):
        called = scores >= threshold
        stands = called & (np.int32(called) @ above.T >= share * above.sum(axis=1))
        np.testing.assert_array_equal(checked >= threshold, stands)


def test_scores_are_those_of_separate_perceptrons(toy):
    method = DEEPred(widths=(4, 3), min_proteins=5, group_size=2, support=0)
    task, rng, rows = toy.tasks["mf"], np.random.default_rng(0), np.arange(4)
    problem = method.problem(task, toy.proteins)
    shapes = jax.eval_shape(problem.objective(1).init, jax.random.key(0), problem.data)["params"]
    params = jax.tree.map(lambda leaf: np.float32(rng.normal(size=leaf.shape) / 4), shapes)
    state = {
        "terms": problem.terms,
        "models": {"0": {"params": params, "fixed": problem.data.fixed}},
    }
    found = method.predict(state, task, toy.proteins, rows).dense()

    known = conjoint_triads(toy.proteins.sequences, problem.task.train.rows)
    features = conjoint_triads(toy.proteins.sequences, rows) - known.mean(axis=0)
    features /= np.where(known.std(axis=0), known.std(axis=0), 1)
    for column, slot in enumerate(problem.data.fixed["slot"]):
        own, first = slice(slot // 2 * 4, slot // 2 * 4 + 4), params["layer_0"]
        values = features @ first["kernel"][:, own] + first["bias"][own]
        for layer in (params["layer_1"], params["layer_2"]):
            values = values.clip(min=0) @ layer["kernel"][slot // 2] + layer["bias"][slot // 2]
        expected = special.expit(values[:, slot % 2] + problem.data.fixed["log_odds"][column])
        np.testing.assert_allclose(found[:, column], expected, atol=1e-5)
