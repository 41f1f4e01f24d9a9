"""DeepGOA and DeepGOCNN through the interface of a method."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.evidence import AMINO_ACIDS, Sequences
from gograph.core.proteins import Proteins
from gograph.methods.naive import Naive
from gograph.methods.sequence.batches import BLOCK_ROWS
from gograph.methods.sequence.deepgoa import DeepGOA
from gograph.methods.sequence.deepgocnn import DeepGOCNN
from gograph.metrics import fmax
from gograph.training import scoring
from gograph.training.context import FitContext

SMALL = {"widths": (4, 8), "filters": 16, "min_proteins": 5, "epochs": 12, "batch_size": 16}
GOA = DeepGOA(**SMALL, hidden=32, dimension=16, gcn_width=16, learning_rate=0.02, ensemble=2)
CNN = DeepGOCNN(**SMALL, learning_rate=0.02, precision="bfloat16")


@pytest.fixture(scope="module", params=[GOA, CNN], ids=["deepgoa", "deepgocnn-bfloat16"])
def fitted(request, toy):
    """On a dataset with no network and no signatures."""
    proteins = Proteins(toy.proteins.ids, toy.proteins.taxa, 240, sequences=toy.proteins.sequences)
    return request.param, request.param.fit(toy.tasks["mf"], proteins, FitContext())


def predict(fitted, toy, sequences, state=None):
    ids = strings(f"Q{row}" for row in range(len(sequences)))
    proteins = Proteins(ids, np.zeros(len(ids), int), 0, sequences=Sequences.of(sequences))
    return fitted[0].predict(state or fitted[1], toy.tasks["mf"], proteins, np.arange(len(ids)))


def test_it_learns(fitted, toy):
    task, test = toy.tasks["mf"], toy.test["mf"]
    naive = Naive(), Naive().fit(task, toy.proteins, FitContext())
    ours, theirs = (
        fmax(method.predict(state, task, toy.proteins, test.rows), test)
        for method, state in (fitted, naive)
    )
    assert ours > theirs + 0.1
    assert {leaf.dtype for leaf in jax.tree.leaves(fitted[1]["models"])} == {np.dtype("float32")}


def test_a_score_depends_on_nothing_but_the_sequence(fitted, toy):
    sequences = [toy.proteins.sequences[row % 240] for row in range(BLOCK_ROWS + 50)]
    together = predict(fitted, toy, sequences).dense()
    programs = scoring._scores._cache_size()
    for row in (0, 101, BLOCK_ROWS + 3):
        np.testing.assert_array_equal(
            predict(fitted, toy, [sequences[row]]).dense()[0], together[row]
        )
    assert scoring._scores._cache_size() == programs


def test_any_length_is_scored_and_only_the_start_is_read(fitted, toy):
    start, motif = b"A" * 1990, toy.proteins.sequences[0]
    cut = (start + motif)[:2000]
    sequences = [b"MKV", b"XXXXX", cut, start + motif * 400, start, b""]
    scores = predict(fitted, toy, sequences)
    values = scores.dense()
    assert fitted[0].residues_read == 2000
    assert scores.routes.tolist() == ["sequence"] * 5 + [""]
    assert ((values[:5] > 0) & (values[:5] <= 1)).all()
    np.testing.assert_array_equal(values[2], values[3])
    assert (values[2] != values[4]).any()
    assert not values[5].any()


def test_an_unknown_residue_responds_as_the_average_one(fitted, toy):
    sequences = toy.proteins.sequences
    text = b"".join(sequences[row] for row in toy.tasks["mf"].train.rows).decode()
    shares = np.array([text.count(letter) for letter in AMINO_ACIDS]) / len(text)
    kernel = fitted[1]["models"]["0"]["params"]["cnn"]["kernel_8"]
    np.testing.assert_allclose(kernel[:, 20], shares @ kernel[:, :20], atol=1e-3)


@pytest.mark.parametrize("fitted", [GOA], indirect=True)
def test_an_ensemble_is_the_mean_of_its_models_and_needs_no_gcn(fitted, toy):
    sequences, state = [toy.proteins.sequences[0]], fitted[1]
    alone = []
    for variables in state["models"].values():
        params = {k: v for k, v in variables["params"].items() if k != "gcn"}
        single = state | {"models": {"0": variables | {"params": params}}}
        alone.append(predict(fitted, toy, sequences, single).dense())
    assert np.abs(alone[0] - alone[1]).max() > 1e-3
    np.testing.assert_allclose(
        predict(fitted, toy, sequences).dense(), np.mean(alone, 0), atol=1e-6
    )


def test_it_trains_on_proteins_with_a_sequence_and_a_frequent_term(toy):
    task = toy.tasks["bp"]
    labels = task.train.matrix.toarray() & toy.proteins.sequences.present[task.train.rows, None]
    limit = int(labels.sum(0).max())
    problem = DeepGOA(min_proteins=limit).problem(task, toy.proteins)
    assert problem.terms.tolist() == np.flatnonzero(labels.sum(0) == limit).tolist()
    assert (
        problem.task.train.rows.tolist()
        == task.train.rows[labels[:, problem.terms].any(1)].tolist()
    )
    assert toy.proteins.sequences.present[problem.task.valid.rows].all()
    with pytest.raises(GographError, match=f"150 training proteins .the commonest has {limit}"):
        DeepGOA().problem(task, toy.proteins)


def test_without_edges_the_term_vectors_are_free_parameters(toy):
    problem = replace(GOA, edges="none").problem(toy.tasks["mf"], toy.proteins)
    params = jax.eval_shape(problem.objective(4).init, jax.random.key(0), problem.data)["params"]
    assert problem.data.graph is None
    assert "gcn" not in params
    assert params["term_kernel"].shape == (len(problem.terms), GOA.dimension)


@pytest.mark.parametrize(
    "setting",
    [{"widths": ()}, {"widths": (8, 8)}, {"widths": (0,)}, {"filters": 0}, {"max_length": 0},
     {"dropout": 1.0}, {"edges": "labels"}, {"dimension": 0}, {"epochs": 0}],
)  # fmt: skip
def test_bad_settings_are_named(setting):
    with pytest.raises(GographError, match=next(iter(setting))):
        DeepGOA(**setting)
