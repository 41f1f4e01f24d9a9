"""GeneMANIA: label propagation over a weighted sum of networks (Mostafavi and others, 2008)."""

from dataclasses import dataclass

import jax
import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from gograph.core.arrays import Floats, Ints
from gograph.core.evidence import Network
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.knn import NetKNN, routes_where, through_best_hits, training_labels
from gograph.ops.linear import conjugate_gradients
from gograph.ops.sparse import SparseMatrix, product
from gograph.training.context import FitContext

TOLERANCE = 1e-5
SYSTEMS = 64  # solved side by side; few enough for the vectors to stay in cache
PAIRS = 1 << 16  # edges whose labels are compared at a time


def normalised_networks(network: Network, size: int) -> list[sparse.csr_array]:
    """The first `size` proteins' networks, each made symmetric and scaled to D^-1/2 W D^-1/2.

    Each STRING channel is a network, and the edges that have no channel scores are one more.
    """
    offsets = network.offsets[: size + 1]
    edges = slice(offsets[-1])
    channels = network.channels[edges]
    networks = []
    for weights in (*channels.T, network.weights[edges] * ~channels.any(axis=1)):
        parts = (weights.astype(np.float32), network.neighbours[edges], offsets)
        matrix = sparse.csr_array(parts, shape=(size, size), copy=True)
        matrix.eliminate_zeros()
        matrix = matrix.maximum(matrix.T)
        scale = sparse.diags_array(_inverse_root(matrix.sum(axis=1)))
        networks.append(scale @ matrix @ scale)
    return networks


def _inverse_root(degrees: Floats) -> Floats:
    return np.where(degrees > 0, degrees, np.inf) ** -0.5


def network_weights(networks: list[sparse.csr_array], labels: sparse.csr_array) -> Floats:
    """Non-negative weights, summing to 1, under which [proteins, proteins] networks fit labels.

    This is one regression for all terms. With p a term's frequency, a pair of proteins that both
    have the term should weigh (1 - p)², a pair of which one has it -p (1 - p), and other pairs
    are left out. Pairs with no edge matter only to the intercept, so they are counted, not listed.
    """
    counts = labels.sum(axis=0).astype(np.float64)
    frequency = counts / labels.shape[0]
    both, one = (1 - frequency) ** 2, -frequency * (1 - frequency)
    pairs_both, pairs_one = counts * (counts - 1) / 2, counts * (labels.shape[0] - counts)

    first, second = sparse.triu(sum(networks), k=1).nonzero()
    if not len(first):
        return np.full(len(networks), 1 / len(networks))
    design = np.stack([network[first, second] for network in networks], axis=1).astype(np.float64)
    # Summed over the terms that either end has: [edges] how many they are, and their targets.
    each = labels @ np.stack([np.ones_like(one), one], axis=1)
    overlap = np.stack([-np.ones_like(one), both - 2 * one], axis=1)
    shared = [
        (labels[first[at : at + PAIRS]] * labels[second[at : at + PAIRS]]) @ overlap
        for at in range(0, len(first), PAIRS)
    ]
    repeats, targets = (each[first] + each[second] + np.concatenate(shared)).T

    pairs, sums = (pairs_both + pairs_one).sum(), design.T @ repeats
    gram = (design.T * repeats) @ design - np.outer(sums, sums) / pairs
    moment = design.T @ targets - sums * (pairs_both @ both + pairs_one @ one) / pairs
    root = np.linalg.cholesky(gram + 1e-9 * np.trace(gram) * np.eye(len(gram)))
    weights, _ = nnls(root.T, np.linalg.solve(root, moment))
    if not weights.any():  # no network is informative; GeneMANIA then averages them
        weights = np.float64(design.any(axis=0))
    return weights / weights.sum()


@jax.jit
def _solve(weights: SparseMatrix, diagonal: jax.Array, sources: jax.Array) -> jax.Array:
    """(I + L)^-1 times [nodes, systems] sources, where I + L = diag(diagonal) - weights."""

    def apply(values: jax.Array) -> jax.Array:
        return diagonal * values - product(weights, values)

    return conjugate_gradients(apply, sources, diagonal, TOLERANCE)


def _sources(network: Network, reference: int, nodes: Ints) -> sparse.csr_array:
    """[nodes, reference proteins]: the mix of reference scores that each node's scores are.

    A reference node is itself. A new one takes its own row of (I + L) f = y, with the
    reference's scores held fixed so that new proteins have no effect on one another.
    """
    edges = network.matrix()[:, :reference]
    scale = _inverse_root(edges.sum(axis=1))
    new = sparse.diags_array(scale[nodes] * (nodes >= reference)) @ edges[nodes]
    new = new @ sparse.diags_array(scale[:reference])
    known = np.flatnonzero((nodes >= 0) & (nodes < reference))
    own = sparse.csr_array((np.ones(len(known), np.float32), (known, nodes[known])), new.shape)
    return sparse.diags_array(1 / (1 + new.sum(axis=1))) @ new + own


@dataclass(frozen=True)
class GeneMANIA(NetKNN):
    """Solves (I + L) f = y, where y is a node's label, or the term's frequency if it has none.

    The matrix is symmetric, so a protein's row of its inverse takes one solve, and that row times
    y is the protein's score for every term. This needs no [nodes, terms] array, and it lets a
    training protein be scored as if it had no labels, exactly.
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

        # Labels spread only within a connected part, which is at most one species.
        _, part = sparse.csgraph.connected_components(combined, directed=False)
        reached = np.flatnonzero(np.isin(part, part[sources.indices]))
        combined, sources = combined[reached][:, reached], sources[:, reached]
        system = jax.device_put((SparseMatrix.of(combined), 1 + combined.sum(axis=1)[:, None]))
        _, labelled, examples = np.intersect1d(reached, task.train.rows, return_indices=True)
        labels = training_labels(task)[examples].T.tocsr()

        def propagate(positions: Ints) -> Floats:
            block = np.zeros((len(reached), SYSTEMS), np.float32)
            block[:, : len(positions)] = sources[positions].T.toarray()
            influence = np.asarray(_solve(*system, block))[labelled, : len(positions)]
            influence[reached[labelled, None] == proteins.origin[rows[positions]]] = 0
            unlabelled = np.outer(1 - influence.sum(axis=0), state["frequency"])
            return ((labels @ influence).T + unlabelled).clip(0, 1)

        def compute(positions: Ints) -> Floats:
            distinct, places = np.unique(positions, return_inverse=True)
            block = np.zeros((len(distinct), len(task.terms)), np.float32)
            wanted = np.flatnonzero(nodes[distinct] >= 0)
            for at in range(0, len(wanted), SYSTEMS):
                block[wanted[at : at + SYSTEMS]] = propagate(distinct[wanted[at : at + SYSTEMS]])
            return block[places]

        routes = routes_where(nodes >= 0, "propagation")
        return through_best_hits(Scores(task.terms, routes, compute), rows, nodes)
