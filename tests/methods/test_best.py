from dataclasses import dataclass, replace

import numpy as np
import pytest

import gograph
from gograph.core.errors import GographError
from gograph.core.proteins import EVIDENCE
from gograph.core.scores import Scores
from gograph.data.store import save_dataset
from gograph.methods.base import Method
from gograph.methods.best.label_transfer import NEAREST, voters
from gograph.methods.best.method import Best
from gograph.methods.best.sequence_only import impute_from_best_hit, with_sequence_only_copies
from gograph.methods.config import load_config
from gograph.methods.naive import Naive
from gograph.metrics import fmax
from gograph.training.context import FitContext
from tests.tiny_esm import save_tiny_esm
from tests.toy import toy_dataset


def only(proteins, *kinds):
    return replace(proteins, **dict.fromkeys(set(EVIDENCE) - set(kinds)))


def scores_of(method, dataset, proteins, rows, state=None):
    task = dataset.tasks["mf"]
    return method.predict(state or method.fit(task, proteins, FitContext()), task, proteins, rows)


@dataclass(frozen=True)
class Parrot(Method):
    """Perfect on its own training proteins and exactly wrong on all others."""

    truth: np.ndarray

    def fit(self, task, proteins, context):
        return {"seen": task.train.rows}

    def predict(self, state, task, proteins, rows):
        true = self.truth[rows][:, task.terms]
        right = np.isin(rows, state["seen"])[:, None]
        return Scores.of(task.terms, (true == right).astype(np.float32))


def test_the_fusion_learns_from_proteins_that_the_components_never_saw():
    """Only then does it find out that the parrot is to be read backwards."""
    large = toy_dataset(size=3000)
    task, test = large.tasks["mf"], large.test["mf"]
    truth = np.zeros((len(large.proteins), len(large.ontology)), bool)
    for labels in (task.train, task.valid, test):
        truth[labels.rows] = labels.matrix.toarray()
    method = Best({"parrot": Parrot(truth)}, evidence=("network",))
    scores = scores_of(method, large, large.proteins, test.rows)
    assert fmax(scores, test) > 0.85


def test_votes_match_dense_arithmetic(toy):
    task, proteins, rows = toy.tasks["mf"], toy.proteins, np.arange(len(toy.proteins))
    found = voters(task, proteins, ("signatures", "network"), second=True)
    weights = {name: of(rows).toarray() for name, of in found.items()}

    carried, training = proteins.signatures.matrix.toarray(), task.train.rows
    vectors = carried * np.log((len(training) + 2) / (carried[training].sum(axis=0) + 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    cosines = (vectors @ vectors.T * (1 - np.eye(len(rows))))[:, training]
    near = cosines >= cosines.max(axis=1, keepdims=True) / 2
    np.testing.assert_allclose(weights["shared signatures"], near * cosines**3, atol=1e-5)
    edges = proteins.network.matrix().toarray() ** 2
    np.testing.assert_allclose(weights["neighbours"], edges[:, training], atol=1e-6)
    assert (edges > 0).sum(axis=1).max() <= NEAREST
    step = edges / edges.sum(axis=1, keepdims=True).clip(1e-9)
    walks = step @ step * (1 - np.eye(len(rows)))
    np.testing.assert_allclose(weights["second neighbours"], walks[:, training], atol=1e-6)
    assert not any(each[training, np.arange(len(training))].any() for each in weights.values())


def test_a_stranger_has_only_what_a_fasta_file_gives(toy):
    proteins, rows = toy.proteins, np.arange(40)
    extended, copies = with_sequence_only_copies(proteins, rows, hits=True)
    assert not (extended.signatures.present | extended.network.present)[copies].any()
    assert not extended.taxa[copies].any() and extended.reference == proteins.reference
    np.testing.assert_array_equal(
        extended.embeddings.vectors[copies], proteins.embeddings.vectors[rows]
    )
    for row, copy in zip(rows, copies, strict=True):
        assert extended.sequences[copy] == proteins.sequences[row]
        hits = proteins.hits.targets[slice(*proteins.hits.offsets[row : row + 2])]
        kept = extended.hits.targets[slice(*extended.hits.offsets[copy : copy + 2])]
        np.testing.assert_array_equal(kept, hits[proteins.taxa[hits] != proteins.taxa[row]])

    alone = replace(proteins, taxa=np.full(len(proteins), 9606))
    assert (
        len(with_sequence_only_copies(alone, rows, True)[0].hits.targets)
        == proteins.hits.offsets[40]
    )


def test_only_new_proteins_borrow_from_their_best_hit(toy):
    extended, copies = with_sequence_only_copies(toy.proteins, np.arange(40), hits=True)
    filled, size = impute_from_best_hit(extended, np.arange(len(extended))), len(toy.proteins)
    carried, edges = filled.signatures.matrix.toarray(), filled.network.matrix().toarray()
    np.testing.assert_array_equal(carried[:size], toy.proteins.signatures.matrix.toarray())
    np.testing.assert_array_equal(edges[:size, :size], toy.proteins.network.matrix().toarray())
    assert 0 < extended.hits.present[copies].sum() < len(copies)
    for copy in copies:
        hits = extended.hits.targets[slice(*extended.hits.offsets[copy : copy + 2])]
        nodes = hits[extended.network.present[hits]]
        np.testing.assert_array_equal(carried[copy], carried[hits[0]] if len(hits) else False)
        np.testing.assert_array_equal(edges[copy], edges[nodes[0]] if len(nodes) else 0)


@pytest.mark.parametrize("kind", ["network", "hits"])
def test_one_kind_of_evidence_is_enough_and_none_is_unscored(toy, kind):
    proteins, task, test = only(toy.proteins, kind), toy.tasks["mf"], toy.test["mf"]
    rows, method = np.arange(len(proteins)), Best()
    state = method.fit(task, proteins, FitContext())
    scores, present = scores_of(method, toy, proteins, rows, state), getattr(proteins, kind).present
    assert not present.all() and scores.routes.tolist() == np.where(present, kind, "").tolist()
    np.testing.assert_array_equal(scores.dense().any(axis=1), present)
    naive = fmax(scores_of(Naive(), toy, proteins, test.rows), test)
    assert fmax(scores_of(method, toy, proteins, test.rows, state), test) > naive + 0.1


def test_the_preset_narrows_itself_to_the_evidence(toy):
    best = load_config("best")
    assert best.resolve(toy.proteins).components == best.components
    assert not best.resolve(only(toy.proteins, "hits")).components

    authors = best.resolve(only(toy.proteins, "network", "signatures"))
    assert authors.needs == authors.components["profile"].needs == {"network", "signatures"}

    fasta = best.resolve(only(toy.proteins, "sequences"))
    assert fasta.needs == {"hits", "embeddings"} and fasta.resolve(toy.proteins) == fasta
    with pytest.raises(GographError, match="only labels"):
        best.resolve(only(toy.proteins))
    with pytest.raises(GographError, match="did you mean 'network'"):
        load_config("best", ["evidence=netwerk"])


def test_training_embeds_sequences_and_prediction_embeds_new_ones(toy, tmp_path):
    save_dataset(replace(toy, proteins=only(toy.proteins, "sequences")), tmp_path / "data")
    with pytest.raises(GographError, match=r"needs network.*--network"):
        gograph.train(tmp_path / "run", tmp_path / "data", "best", set=["evidence=network"])
    settings = {"evidence": "embeddings", "epochs": 2, "width": 16, "ensemble": 1}
    settings["embedding_model"] = model = save_tiny_esm(tmp_path / "esm")
    run = gograph.train(tmp_path / "run", tmp_path / "data", "best", "mf", settings)
    assert run.bundle.proteins.embeddings.model == model

    (tmp_path / "new.fasta").write_text(">short\nMKV\n>other\n" + "MKVLAGHWDE" * 9 + "\n")
    written = gograph.predict(run.folder, tmp_path / "out.tsv", fasta=tmp_path / "new.fasta")
    assert (written.proteins, written.unscored) == (2, [])


def test_a_reused_run_at_any_depth_is_fitted_afresh_for_the_held_out_stage():
    inner = Best({"naive": Naive()}, runs={"naive": "folder"})
    fresh = Best({"inner": inner}, runs={"inner": "other"}).without_runs()
    assert not fresh.runs and not fresh.components["inner"].runs
