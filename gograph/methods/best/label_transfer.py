"""The training proteins that resemble a protein in one way or another, and by how much."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.evidence import Network, Signatures
from gograph.core.proteins import Proteins
from gograph.core.task import Task
from gograph.methods.knn import edge_weights
from gograph.taxonomy import lineage

# Rows -> [rows, training proteins] weights. No protein is among its own voters.
Voters: TypeAlias = Callable[[Ints], sparse.csr_array]

SAME_IDENTITY, SAME_COVERAGE = 99.0, 0.95  # of a hit that is taken for the protein itself
NEAREST = 20  # edges followed in each of two steps


def voters(
    task: Task, proteins: Proteins, evidence: Collection[str], second: bool = False
) -> dict[str, Voters]:
    """Those that the network and the signatures give; neighbours' neighbours only if `second`."""
    found: dict[str, Voters] = {}
    if "network" in evidence and proteins.network:
        found["neighbours"] = lambda rows: edge_weights(task, proteins, rows).power(2)
        if second:
            found["second neighbours"] = _two_steps_away(task, proteins.network, proteins.origin)
    if "signatures" in evidence and proteins.signatures:
        found["shared signatures"] = _by_signatures(task, proteins.signatures, proteins.origin)
    return found


def scaled(matrix: sparse.csr_array, divisors: Floats) -> sparse.csr_array:
    """Each row over its divisor."""
    data = matrix.data / np.repeat(divisors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def neighbour_shares(network: Network, rows: Ints) -> sparse.csr_array:
    """[rows, proteins] the squared weights of each row's strongest edges, summing to 1."""
    top = network.strongest(NEAREST, rows)
    parts = top.weights**2, top.neighbours, top.offsets
    weights = sparse.csr_array(parts, shape=(len(rows), len(network.present)))
    return scaled(weights, weights.sum(axis=1))


def _without_self(weights: sparse.csr_array, task: Task, rows: Ints) -> sparse.csr_array:
    weights.data *= task.train.rows[weights.indices] != np.repeat(rows, np.diff(weights.indptr))
    weights.eliminate_zeros()
    return weights


def _two_steps_away(task: Task, network: Network, origin: Ints) -> Voters:
    step = neighbour_shares(network, np.arange(len(network.present)))
    last = step[:, task.train.rows]
    return lambda rows: _without_self(step[rows] @ last, task, origin[rows])


def _by_signatures(task: Task, signatures: Signatures, origin: Ints) -> Voters:
    """Cubed cosine similarity, in which a rare signature counts for more than a common one."""
    carriers = signatures.matrix[task.train.rows].sum(axis=0)
    rarity = sparse.diags_array(np.log((len(task.train) + 2) / (carriers + 1)).astype(np.float32))

    def unit(rows: Ints) -> sparse.csr_array:
        weighted = signatures.matrix[rows] @ rarity
        return scaled(weighted, weighted.power(2).sum(axis=1) ** 0.5)

    training = unit(task.train.rows).T.tocsr()

    def weights(rows: Ints) -> sparse.csr_array:
        cosines = _without_self(unit(rows) @ training, task, origin[rows])
        # A common domain brings thousands of faint voters, which would cost most of the time.
        cosines.data *= cosines.data >= np.repeat(largest(cosines) / 2, np.diff(cosines.indptr))
        cosines.eliminate_zeros()
        cosines.data **= 3
        return cosines

    return weights


def largest(weights: sparse.csr_array) -> Floats:
    """Of each row. SciPy's own `max` sorts the matrix first."""
    found, filled = np.zeros(weights.shape[0], np.float32), np.diff(weights.indptr) > 0
    found[filled] = np.maximum.reduceat(weights.data, weights.indptr[:-1][filled])
    return found


def impute_from_best_hit(proteins: Proteins, rows: Ints) -> Proteins:
    """New proteins among `rows` that lack signatures or edges take those of their best hit.

    Reference proteins stay as they are: they vote, so what they have decides others' scores.
    """
    new, imputed = rows[rows >= proteins.reference], {}
    for kind in ("signatures", "network") if len(new) else ():
        if evidence := getattr(proteins, kind):
            sources = np.arange(len(proteins))
            sources[new] = proteins.best_hit_rows(new, kind)
            imputed[kind] = evidence.take(sources)
    return replace(proteins, **imputed)


def same_protein_rows(proteins: Proteins, rows: Ints, use_hits: bool) -> Ints:
    """The reference row that each of `rows` is, under its own name or another, or else -1.

    A new protein is its best hit if that is all but identical, and of no other species.
    """
    same = proteins.origin[rows]
    if not use_hits or proteins.sequences is None:
        return same
    new, lengths = np.flatnonzero(same < 0), proteins.sequences.lengths
    hits = proteins.hits_of(rows[new])
    queries = rows[new][hits.owners]
    longer = np.maximum(lengths[queries], lengths[hits.targets])
    alike = (hits.identity >= SAME_IDENTITY) & (hits.query_spans >= SAME_COVERAGE * longer)
    for at in np.flatnonzero(alike):
        ours, theirs = proteins.taxa[[queries[at], hits.targets[at]]].tolist()
        alike[at] = ours in (0, theirs, *lineage(theirs)) or theirs in lineage(ours)
    same[new] = hits.where(alike).best(np.ones(len(proteins), bool))
    return same
