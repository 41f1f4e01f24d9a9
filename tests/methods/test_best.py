from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import sparse

import gograph
from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.proteins import EVIDENCE
from gograph.core.scores import Scores
from gograph.core.task import aspect_task
from gograph.data.store import save_dataset
from gograph.methods.base import Method
from gograph.methods.best.clades import memberships, term_frequencies, training_clades
from gograph.methods.best.held_out import annotated_together, hold_out, with_sequence_only_copies
from gograph.methods.best.label_transfer import (
    NEAREST,
    impute_from_best_hit,
    same_protein_rows,
    voters,
)
from gograph.methods.best.method import Best
from gograph.methods.best.routes import KINDS
from gograph.methods.config import load_config
from gograph.methods.naive import Naive
from gograph.metrics import fmax
from gograph.taxonomy import find_taxon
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


def test_a_copy_has_only_what_a_fasta_file_gives(toy):
    proteins, rows = toy.proteins, np.flatnonzero(toy.proteins.hits.present)
    extended, copies = with_sequence_only_copies(proteins, rows, ("hits", "embeddings"), 0)
    assert not (extended.signatures.present | extended.network.present)[copies].any()
    assert (extended.origin[copies] == -1).all() and extended.reference == proteins.reference
    assert [extended.sequences[copy] for copy in copies] == [proteins.sequences[r] for r in rows]
    fates = set()
    for row, copy in zip(rows, copies, strict=True):
        hits, kept = (extended.hits_of(np.array([each])).targets for each in (row, copy))
        foreign = hits[proteins.taxa[hits] != proteins.taxa[row]]
        fate = [hits.tolist(), foreign.tolist(), []].index(kept.tolist())
        fates.add((fate, bool(extended.embeddings.present[copy]), bool(extended.taxa[copy])))
    assert {fate for fate, *_ in fates} == {0, 1, 2}
    assert {tuple(rest) for _, *rest in fates} == {(a, b) for a in (0, 1) for b in (0, 1)}


def test_paralogues_with_the_same_labels_and_distant_clades_are_held_out_whole(toy):
    amoeba, training = (
        find_taxon("Dictyostelium discoideum"),
        {a: t.train for a, t in toy.tasks.items()},
    )
    task = aspect_task("mf", toy.ontology, training, toy.tasks["mf"].valid)
    taxa = toy.proteins.taxa.copy()
    taxa[task.train.rows[:4]] = amoeba
    proteins = replace(toy.proteins, taxa=taxa)
    rest, held_out = hold_out(task, proteins, True, 0)
    assert sorted([*rest.train.rows, *held_out.rows]) == task.train.rows.tolist()
    assert amoeba not in taxa[rest.train.rows] and 0.1 < len(held_out) / len(task.train) < 0.35
    groups = annotated_together(task, proteins, task.train.rows)
    assert len(np.unique(groups)) < len(groups)
    assert not np.intersect1d(groups[rest.train.rows], groups[held_out.rows]).size
    keeps_others = np.isin(held_out.rows, rest.other_aspects["bp"].rows)
    assert 0 < keeps_others.sum() < len(held_out)


def test_a_new_species_takes_the_frequencies_of_its_smallest_training_clade():
    human, mouse, rice, maize = 9606, 10090, 39947, 4577
    taxa = np.repeat([human, mouse, rice], [50, 30, 20])
    clades = training_clades(taxa)
    member = memberships(taxa, clades, nested=True)
    assert member.sum(axis=0).tolist() == [80, 50, 30, 20]
    assert memberships(np.array([maize, 0]), clades, True).tolist() == [[0, 0, 0, 1], [0] * 4]
    labels = sparse.csr_array((taxa == mouse)[:, None].astype(np.float32))
    mammals = (30 + 20 * 0.3) / (80 + 20)
    expected = [0.3, mammals, 20 * mammals / 70, (30 + 20 * mammals) / 50, 20 * 0.3 / 40]
    np.testing.assert_allclose(term_frequencies(labels, np.ones(100), member)[:, 0], expected)


def test_a_new_protein_is_a_reference_one_only_if_alike_in_sequence_and_species(toy):
    proteins, row = toy.proteins, int(toy.proteins.hits.present.argmax())
    new = proteins.take(np.full(5, row))
    hits, length = new.hits.take(np.arange(5), most=1), proteins.sequences.lengths[row]
    spans = np.int32([length] * 4 + [length // 2])
    hits = replace(hits, targets=np.full(5, row), identity=np.float32([100, 100, 100, 90, 100]))
    own = proteins.taxa[row]
    new = replace(new, ids=strings("abcde"), taxa=np.int32([own, 0, 4577, own, own]))
    new = replace(new, hits=replace(hits, query_spans=spans), copy_of=np.full(5, -1))
    found = same_protein_rows(proteins.append(new), len(proteins) + np.arange(5), use_hits=True)
    assert found.tolist() == [row, row, -1, -1, -1]


def test_a_resumed_fit_repeats_no_finished_stage(toy, tmp_path, monkeypatch):
    task, method, first, again = toy.tasks["mf"], Best(evidence=("network",)), [], []
    state = method.fit(task, toy.proteins, FitContext(tmp_path, first.append))
    monkeypatch.setattr(Best, "_fit_with_priors", None)
    resumed = method.fit(task, toy.proteins, FitContext(tmp_path, None, again.append))
    assert again == first and len(first) > 1
    np.testing.assert_array_equal(resumed["priors"], state["priors"])


def test_only_new_proteins_borrow_from_their_best_hit(toy):
    extended, copies = with_sequence_only_copies(toy.proteins, np.arange(40), ("hits",), 0)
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
    assert best.resolve(toy.proteins).components["profile"].evidence == KINDS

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
    assert (written.proteins, written.unscored) == (2, ["short"])


def test_a_reused_run_at_any_depth_is_fitted_afresh_for_the_held_out_stage():
    inner = Best({"naive": Naive()}, runs={"naive": "folder"})
    fresh = Best({"inner": inner}, runs={"inner": "other"}).without_runs()
    assert not fresh.runs and not fresh.components["inner"].runs
