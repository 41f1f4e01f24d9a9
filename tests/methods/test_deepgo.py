from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy import special

from gograph.core.errors import GographError
from gograph.core.evidence import AMINO_ACIDS, Sequences
from gograph.methods.deepgo.method import DeepGO

SMALL = DeepGO(
    max_length=60, dimension=3, filters=2, width=9, stride=4, hidden=6, network_dimension=0
)


def dense_scores(params, text, vector, ancestors):
    """The paper's layers, one window at a time."""
    numbers = np.zeros(58, int)
    for at in range(len(text[:60]) - 2):
        if "X" not in text[at : at + 3]:
            digits = [AMINO_ACIDS.index(letter) for letter in text[at : at + 3]]
            numbers[at] = 1 + np.dot(digits, [400, 20, 1])
    embedded = params["embedding"][numbers]
    responses = [np.tensordot(embedded[at : at + 9], params["kernel"], 2) for at in range(50)]
    active = (np.array(responses) + params["bias"].T).clip(min=0)
    pooled = np.array([active[at : at + 8].max(axis=0) for at in range(0, 43, 4)])
    hidden = np.append(pooled.T, vector) @ params["dense"]["kernel"] + params["dense"]["bias"]
    own = special.expit(hidden.clip(min=0) @ params["output"]["kernel"] + params["output"]["bias"])
    return (own[:, None] * ancestors).max(axis=0)


def test_scores_are_the_dense_formulas(toy):
    task, rng, rows = toy.tasks["mf"], np.random.default_rng(0), np.array([0, 1, 2, 9, 22])
    texts = [toy.proteins.sequences[row].decode() for row in range(240)]
    texts[1], texts[2] = "MKXAAAAC", "MK"
    proteins = replace(toy.proteins, sequences=Sequences.of([text.encode() for text in texts]))
    problem = replace(SMALL, min_proteins=1).problem(task, proteins)
    data = problem.data._replace(vectors=np.zeros((1, 2), np.float32))
    shapes = jax.eval_shape(problem.objective(1).init, jax.random.key(0), data)
    variables = jax.tree.map(lambda leaf: np.float32(rng.normal(size=leaf.shape) / 3), shapes)
    nodes = proteins.network.present
    vectors = np.float16(rng.normal(size=(240, 2)) * nodes[:, None])
    embedding = {"rows": np.flatnonzero(nodes), "vectors": vectors[nodes]}
    state = {"terms": problem.terms, "models": {"0": variables}, "network": embedding}

    scores = SMALL.predict(state, task, proteins, rows)
    ancestors = task.ontology.ancestors[problem.terms][:, problem.terms].toarray()
    expected = [dense_scores(variables["params"], texts[r], vectors[r], ancestors) for r in rows]
    np.testing.assert_allclose(scores.dense()[:4], expected[:4], atol=1e-5)
    assert list(scores.routes[2:]) == ["sequence + network", "sequence", ""]


def test_it_does_without_a_network_but_not_without_room_for_a_window(toy):
    assert DeepGO().resolve(toy.proteins).network_dimension == 256
    assert DeepGO().resolve(toy.proteins.without("network")).network_dimension == 0
    with pytest.raises(GographError, match="max_length must be at least 193"):
        DeepGO(max_length=192)
