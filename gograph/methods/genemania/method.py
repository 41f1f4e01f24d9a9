"""GeneMANIA as a method: its channel weights, and scores from the regions of the network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.evidence import Network
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.genemania.networks import inverse_root, network_weights, normalised_networks
from gograph.methods.genemania.propagation import Region, regions_of
from gograph.methods.knn import NetKNN, routes_where, through_best_hits, training_labels
from gograph.training.context import FitContext

KEPT_CELLS = 1 << 26  # the most scores of a region that are solved by term, and so held at once


def _sources(network: Network, reference: int, nodes: Ints) -> sparse.csr_array:
    """[nodes, reference proteins]: the mix of reference scores that each node's scores are.

    A reference node is itself. A new one takes its own row of (I + L) f = y, with the
    reference's scores held fixed so that new proteins have no effect on one another.
    """
    edges = network.matrix()[:, :reference]
    scale = inverse_root(edges.sum(axis=1))
    new = sparse.diags_array(scale[nodes] * (nodes >= reference)) @ edges[nodes]
    new = new @ sparse.diags_array(scale[:reference])
    known = np.flatnonzero((nodes >= 0) & (nodes < reference))
    own = sparse.csr_array((np.ones(len(known), np.float32), (known, nodes[known])), new.shape)
    return sparse.diags_array(1 / (1 + new.sum(axis=1))) @ new + own


@dataclass(frozen=True)
class GeneMANIA(NetKNN):
    """Solves (I + L) f = y, where y is a node's label, or the term's frequency if it has none.

    A training protein is scored as if it had no labels, exactly.
    """

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        assert proteins.network is not None
        inside = proteins.network.present[task.train.rows]
        rows, labels = task.train.rows[inside], training_labels(task)[np.flatnonzero(inside)]
        # Edges without channel scores are their species' only network, so they keep full weight.
        weights = np.ones(len(proteins.network.channel_names) + 1, np.float32)
        if len(weights) > 1:
            *channels, _ = normalised_networks(proteins.network, proteins.reference)
            weights[:-1] = network_weights([channel[rows][:, rows] for channel in channels], labels)
        frequency = labels.sum(axis=0) / max(len(rows), 1)
        return {"weights": weights, "frequency": frequency}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        assert proteins.network is not None
        nodes = proteins.best_hit_rows(rows, "network")
        sources = _sources(proteins.network, proteins.reference, nodes)
        networks = normalised_networks(proteins.network, proteins.reference)
        weighted = (w * network for w, network in zip(state["weights"], networks, strict=True))
        combined: sparse.csr_array = sum(weighted)

        region_of = regions_of(
            proteins.network.matrix()[: proteins.reference, : proteins.reference]
        )
        labels, origins = training_labels(task), proteins.origin[rows]

        @cache
        def scorer(region: int) -> tuple[Ints, Callable[[Ints], Floats]]:
            members = np.flatnonzero(region_of == region)
            _, labelled, examples = np.intersect1d(members, task.train.rows, return_indices=True)
            solver = Region(combined[members][:, members], labelled, labels[examples])
            places = np.full(len(proteins) + 1, -1)  # the last stands for a new protein's origin
            places[members[labelled]] = np.arange(len(labelled))
            return solver.terms, _cheaper_side(solver, sources[:, members], nodes, places[origins])

        def compute(positions: Ints) -> Floats:
            block = np.zeros((len(positions), len(task.terms)), np.float32)
            undecided = (nodes[positions] >= 0).astype(
                np.float32
            )  # the share that no label decides
            entries = sources[positions].tocoo()
            for region in np.unique(region_of[entries.col]).tolist():
                own = np.unique(entries.row[region_of[entries.col] == region])
                terms, reaching = scorer(region)
                reached = reaching(positions[own])
                block[np.ix_(own, terms)] += reached[:, :-1]
                undecided[own] -= reached[:, -1]
            block += np.outer(undecided, np.float32(state["frequency"]))
            return block.clip(0, 1, out=block)

        routes = routes_where(nodes >= 0, "propagation")
        return through_best_hits(Scores(task.terms, routes, compute), rows, nodes)


def _cheaper_side(
    region: Region, sources: sparse.csr_array, nodes: Ints, left_out: Ints
) -> Callable[[Ints], Floats]:
    """From positions to the labels that reach them, with at most about as many solves as terms.

    Only a protein whose own labels are to be left out always takes a solve of its own.
    """
    plain = np.flatnonzero((np.diff(sources.indptr) > 0) & (left_out < 0))
    _, first, shared = np.unique(nodes[plain], return_index=True, return_inverse=True)
    width = len(region.terms) + 1
    kept, places = np.zeros((1, width), np.float32), np.full(len(nodes), -1)
    if width < len(plain) and width * len(first) <= KEPT_CELLS:
        kept, places[plain] = region.by_term(sources[plain[first]]), shared

    def reaching(positions: Ints) -> Floats:
        reached, waiting = kept[places[positions]], places[positions] < 0
        distinct, repeats = np.unique(positions[waiting], return_inverse=True)
        reached[waiting] = region.by_protein(sources[distinct], left_out[distinct])[repeats]
        return reached

    return reaching
