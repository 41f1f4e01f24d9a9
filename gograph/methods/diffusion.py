"""Random walks with restart on networks, and their reduction to a vector for each node."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy import sparse

from gograph.core.arrays import Floats, Ints, offsets_of
from gograph.core.evidence import Network
from gograph.core.progress import progress
from gograph.ops.mesh import COMPILER_OPTIONS, THREADS
from gograph.ops.slabs import SlabMatrix
from gograph.ops.svd import leading_vectors

WALKS_AT_ONCE = {"cpu": 128, "default": 512}  # a CPU wants their states in cache


def channel_networks(network: Network, size: int) -> list[sparse.csr_array]:
    """The first `size` proteins' networks, each symmetric.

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
        networks.append(matrix.maximum(matrix.T))
    return networks


def step_shares(restart: float, steps: int) -> Floats:
    """[steps + 1] the chance that, after `steps`, a walk last restarted 0, 1, … steps ago."""
    shares = (1 - restart) ** np.arange(steps + 1, dtype=np.float32)
    shares[:-1] *= restart
    return shares


class Walks(NamedTuple):
    """Walks on several networks over the same nodes, one network under the other.

    A network has a row for each node that has an edge in it, and a column for each of its
    landmarks. Its columns beyond those are zero.
    """

    table: jax.Array  # [rows, landmarks]
    nodes: Ints  # [rows] the node of each row
    sizes: tuple[int, ...]  # each network's number of rows

    @property
    def networks(self) -> Ints:
        """[rows] the network of each row."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


def random_walks(
    networks: Sequence[sparse.csr_array], shares: Floats, landmarks: int, seed: int, inward: bool
) -> Walks:
    """Σ shares[k] · Pᵏ for each network's transition matrix P, at some of its columns.

    All the networks walk in one sparse product, as the blocks of one matrix.

    Args:
        networks: [nodes, nodes] weights, from the row's node to the column's.
        shares: The weight of walks of each length, from 0.
        landmarks: How many of a network's nodes, drawn at random, get a column; 0 for all.
        seed: Decides the draw.
        inward: Whether a column holds the chances of reaching its landmark from each node,
            rather than those of reaching each node from the landmark.
    """
    linked = [np.flatnonzero(np.diff(network.indptr)) for network in networks]
    blocks = [network[own][:, own] for network, own in zip(networks, linked, strict=True)]
    stacked = sparse.csr_array(sparse.block_diag(blocks, "csr"))
    transitions = sparse.diags_array(1 / stacked.sum(axis=1)) @ stacked
    matrix = jax.device_put(SlabMatrix.of((transitions if inward else transitions.T).tocsr()))

    sizes, rng = tuple(map(len, linked)), np.random.default_rng(seed)
    count = min(landmarks or max(sizes), max(sizes))
    width = WALKS_AT_ONCE.get(jax.default_backend(), WALKS_AT_ONCE["default"])
    starts = np.full((len(sizes), count + -count % width), sum(sizes), np.int32)
    for row, first, size in zip(starts, offsets_of(np.array(sizes)), sizes, strict=False):
        row[: min(count, size)] = first + np.sort(rng.permutation(size)[:count])

    table = jnp.zeros((sum(sizes), starts.shape[1]), jnp.float32)

    def walk(column: int) -> jax.Array:
        own = starts[:, column : column + width]
        return _walk(matrix, shares, own, sum(sizes)).block_until_ready()

    columns = range(0, starts.shape[1], width)
    with progress("random walks", starts.shape[1]) as advance, ThreadPoolExecutor(THREADS) as pool:
        for column, states in zip(columns, pool.map(walk, columns), strict=True):
            table = _with_columns(table, states, column)
            advance(width)
    return Walks(table, np.concatenate(linked), sizes)


@partial(jax.jit, static_argnames="rows", compiler_options=COMPILER_OPTIONS)
def _walk(matrix: SlabMatrix, shares: jax.Array, starts: jax.Array, rows: int) -> jax.Array:
    """[rows, columns] of the table, by Horner's rule. `starts` are [networks, columns] rows."""
    columns = jnp.arange(starts.shape[1])

    def restarted(state: jax.Array, share: jax.Array) -> jax.Array:
        return state.at[starts, columns].add(share, mode="drop")

    def step(state: jax.Array, share: jax.Array) -> tuple[jax.Array, None]:
        return restarted(matrix.times(state), share), None

    longest = restarted(jnp.zeros((rows, len(columns))), shares[-1])
    return lax.scan(step, longest, shares[:-1], reverse=True)[0]


@partial(jax.jit, donate_argnames="table")
def _with_columns(table: jax.Array, states: jax.Array, first: int) -> jax.Array:
    return lax.dynamic_update_slice(table, states, (0, first))


def diffusion_components(
    networks: Sequence[sparse.csr_array], shares: Floats, dimension: int, landmarks: int, seed: int
) -> Floats:
    """Diffusion component analysis (Cho et al. 2015): [nodes, at most `dimension`] vectors.

    With Q the chances of reaching each of the n nodes from each start, in all networks side by
    side, they are U √S of the SVD of log(1 + n Q). Where landmarks are a sample of the starts,
    they are weighted to stand for all.
    """
    count = networks[0].shape[0]
    walks = random_walks(networks, shares, landmarks, seed, inward=False)
    sizes = np.array(walks.sizes)
    weights = np.sqrt(sizes / sizes.clip(max=landmarks or count), dtype=np.float32)
    table = _logarithms(walks.table, count, weights[walks.networks, None])
    dimension = min(dimension, count)
    return np.asarray(leading_vectors(table, walks.nodes, walks.sizes, count, dimension, seed))


@partial(jax.jit, donate_argnames="table")
def _logarithms(table: jax.Array, count: int, weights: jax.Array) -> jax.Array:
    return weights * jnp.log1p(count * table)
