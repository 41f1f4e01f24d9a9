"""Methods that pass training labels on to a protein's homologues or network neighbours.

No protein is its own hit or neighbour, so a training protein is scored without its own labels.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Strings, spans, strings
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.training.context import FitContext


def training_labels(task: Task) -> sparse.csr_array:
    """[training proteins, task.terms] float32."""
    return task.train.matrix[:, task.terms].astype(np.float32)


def _to_training(
    task: Task, proteins: Proteins, offsets: Ints, targets: Ints, weights: Floats
) -> sparse.csr_array:
    """Ragged rows of weighted proteins, cut down to the training ones and kept in their order."""
    column = np.full(len(proteins), -1, np.int32)
    column[task.train.rows] = np.arange(len(task.train))
    columns = column[targets]
    kept = np.flatnonzero(columns >= 0)
    parts = (weights[kept], columns[kept], np.searchsorted(kept, offsets).astype(np.int32))
    return sparse.csr_array(parts, shape=(len(offsets) - 1, len(task.train)))


def hit_weights(task: Task, proteins: Proteins, rows: Ints) -> sparse.csr_array:
    """[rows, training proteins] bit scores, each row's best first."""
    hits = proteins.hits_of(rows)
    return _to_training(task, proteins, hits.offsets, hits.targets, hits.bits)


def edge_weights(task: Task, proteins: Proteins, nodes: Ints) -> sparse.csr_array:
    """[nodes, training proteins] edge weights; an empty row where the node is -1."""
    assert proteins.network is not None
    edges = proteins.network.strongest(len(proteins), nodes)
    return _to_training(task, proteins, edges.offsets, edges.neighbours, edges.weights)


def routes_where(flags: Bools, route: str, otherwise: str = "") -> Strings:
    return strings([otherwise, route])[flags.astype(np.int8)]


def through_best_hits(scores: Scores, rows: Ints, nodes: Ints) -> Scores:
    """The scores of `nodes`, with the routes of the proteins that they stand in for."""
    borrowed = scores.scored & (nodes != rows)
    routes = np.where(borrowed, "best hit", scores.routes)
    return replace(scores, routes=routes, via=np.where(borrowed, nodes, -1))


def vote(weights: sparse.csr_array, task: Task, route: str) -> Scores:
    """Each term's share of the [proteins, training proteins] weights: Equations 5 and 6."""
    labels = training_labels(task)
    totals = weights @ np.ones(weights.shape[1], np.float32)

    def compute(positions: Ints) -> Floats:
        shares = weights[positions] @ labels
        shares.data /= np.repeat(totals[positions], np.diff(shares.indptr))
        shares.data.clip(max=1, out=shares.data)
        return shares.toarray()

    return Scores(task.terms, routes_where(totals > 0, route), compute)


@dataclass(frozen=True)
class BlastKNN(Method):
    """Training hits vote with their bit scores. With DIAMOND's hits this is DiamondScore."""

    @property
    def needs(self) -> frozenset[str]:
        return frozenset({"hits"})

    def training_hit_rows(self, task: Task, proteins: Proteins) -> Ints:
        return task.train.rows[:0]

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        return {}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        weights = hit_weights(task, proteins, rows)
        found = np.diff(weights.indptr) > 0
        best = np.full(len(rows), -1)
        best[found] = task.train.rows[weights.indices[weights.indptr[:-1][found]]]
        return replace(self.transfer(weights, task), via=best)

    def transfer(self, weights: sparse.csr_array, task: Task) -> Scores:
        return vote(weights, task, "homologues")


@dataclass(frozen=True)
class Blast(BlastKNN):
    """The best bit score among the training hits that have a term, over the best of them all."""

    def transfer(self, weights: sparse.csr_array, task: Task) -> Scores:
        labels = training_labels(task)
        label_counts = np.diff(labels.indptr)
        best = weights.max(axis=1).toarray()

        def compute(positions: Ints) -> Floats:
            hits = weights[positions].tocoo()
            counts = label_counts[hits.col]
            terms = labels.indices[spans(labels.indptr[hits.col], counts)]
            cells = np.repeat(hits.row.astype(np.int64) * len(task.terms), counts) + terms
            block = np.zeros((len(positions), len(task.terms)), np.float32)
            ratios = hits.data / best[positions][hits.row]
            np.maximum.at(block.reshape(-1), cells, np.repeat(ratios, counts))
            return block

        return Scores(task.terms, routes_where(best > 0, "homologues"), compute)


@dataclass(frozen=True)
class NetKNN(Method):
    """Labelled neighbours vote with their edge weights, over all of a protein's edges."""

    @property
    def needs(self) -> frozenset[str]:
        return frozenset({"network"})

    def hit_rows(self, proteins: Proteins, rows: Ints) -> Ints:
        assert proteins.network is not None
        return rows[~proteins.network.present[rows]]

    def validation_rows(self, task: Task, proteins: Proteins) -> Ints:
        assert proteins.network is not None
        return task.valid.rows[proteins.network.present[task.valid.rows]]

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        return {}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        nodes = proteins.best_hit_rows(rows, "network")
        scores = vote(edge_weights(task, proteins, nodes), task, "neighbours")
        return through_best_hits(scores, rows, nodes)
