"""The networks that GeneMANIA adds up, and the weight of each."""

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from gograph.core.arrays import Floats
from gograph.core.evidence import Network
from gograph.methods.diffusion import channel_networks

PAIRS = 1 << 16  # edges whose labels are compared at a time


def normalised_networks(network: Network, size: int) -> list[sparse.csr_array]:
    """The first `size` proteins' channels, each scaled to D^-1/2 W D^-1/2."""
    networks = channel_networks(network, size)
    for matrix in networks:
        scale = inverse_root(matrix.sum(axis=1))
        matrix.data *= np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices]
    return networks


def inverse_root(degrees: Floats) -> Floats:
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
