"""Padded jraph batches, for a training loop of one's own."""

from collections.abc import Iterator
from itertools import islice

import jraph
import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError, unknown
from gograph.core.files import PathLike
from gograph.core.ontology import parse_aspects
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT, DEPTH, SEED
from gograph.core.task import Labels
from gograph.data.dataset import Dataset
from gograph.data.store import load_dataset
from gograph.methods.deepgraphgo.batches import Graph
from gograph.methods.deepgraphgo.graph import normalised

TRIAL_BATCHES = 64  # whose sizes decide the padding
HEADROOM, SPARE = 1.2, 64  # the padded size is the largest of them times the one, plus the other


def batches(
    data: Dataset | PathLike,
    aspect: str,
    k: int = 30,
    batch_size: int = 40,
    *,
    split: str = "train",
    hops: int = 2,
    min_proteins: int = 1,
    seed: int = 0,
) -> "SubgraphBatches":
    """A split's labelled network proteins in batches, each with its neighbourhood.

    Args:
        data: A dataset, or its folder.
        aspect: "mf", "bp" or "cc".
        k: The edges kept into each protein, strongest first, its self loop among them.
        batch_size: The labelled proteins in a batch.
        split: "train", which every pass shuffles anew, or "valid" or "test", which keep their
            order.
        hops: How far the neighbourhood reaches: the model's number of graph layers.
        min_proteins: The training proteins that a term needs to be a column of the labels.
        seed: Decides the order of the training proteins.

    Returns:
        An iterable of `(graph, labels)`; one pass over it is an epoch. See `SubgraphBatches`.

    Example:
        >>> for graph, labels in gograph.batches("data", "mf", k=30, batch_size=40):
        ...     params, state = step(params, state, graph, labels)
    """
    COUNT.check("k", k)
    COUNT.check("batch_size", batch_size)
    DEPTH.check("hops", hops)
    SEED.check("seed", seed)
    dataset = data if isinstance(data, Dataset) else load_dataset(data)
    aspect, *others = parse_aspects(aspect)
    if others or aspect not in dataset.tasks:
        raise GographError(f"aspect must be one of the dataset's: {', '.join(dataset.tasks)}")
    task, network = dataset.tasks[aspect], dataset.proteins.network
    if network is None:
        raise GographError("the dataset has no network to take batches of; prepare it with one")
    splits = {"train": task.train, "valid": task.valid, "test": dataset.test.get(aspect)}
    if split not in splits:
        raise unknown("split", split, splits)
    labels = splits[split]
    if labels is None or not network.present[labels.rows].any():
        raise GographError(f"no {aspect} protein of the {split} split is in the network")
    everyone = np.ones(len(dataset.proteins), bool)
    return SubgraphBatches(
        dataset.proteins,
        normalised(network.strongest(k - 1).matrix(), "paper", everyone),
        labels.where(network.present[labels.rows]),
        task.frequent_terms(min_proteins),
        batch_size,
        hops,
        np.random.default_rng(seed) if split == "train" else None,
    )


class SubgraphBatches:
    """Yields a `jraph.GraphsTuple` and its [batch_size, terms] float32 labels, as NumPy arrays.

    The batch's proteins are the first nodes, in the order of the labels. The graph is padded as
    `jraph.pad_with_graphs` does it, so a jitted step compiles once. No batch is ever cut short:
    should one outgrow the padding, the padding grows.

    `graph.edges` are the [edges] weights of DeepGraphGO's Equation 2, normalised on the whole
    network, with self loops. `graph.nodes` is a dict:

    - "target": [nodes] bool, the batch's own proteins. A last batch has fewer than `batch_size`.
    - "row": [nodes] each node's row in the dataset's proteins.
    - "signatures": [nodes, most] numbers from 1 to `signatures`, and 0 where there is none, if
      the dataset has signatures.
    - "embeddings": [nodes, width], if the dataset has embeddings.

    Attributes:
        terms: [terms] the ontology index of each column of the labels.
        rows: [proteins] the rows of the proteins that an epoch goes through.
        signatures: How many signatures the dataset has.
    """

    def __init__(
        self,
        proteins: Proteins,
        edges: sparse.csr_array,
        labels: Labels,
        terms: Ints,
        batch_size: int,
        hops: int,
        rng: np.random.Generator | None,
    ) -> None:
        self.terms, self.rows = terms, labels.rows
        self.signatures = len(proteins.signatures.names) if proteins.signatures else 0
        self._labels = labels.matrix[:, terms]
        self._graph = Graph(edges, sparse.csr_array((len(proteins), 0), dtype=bool), None)
        self._batch_size, self._hops, self._rng = batch_size, hops, rng
        self._features: dict[str, np.ndarray] = {"row": np.arange(len(proteins), dtype=np.int32)}
        if proteins.signatures:
            self._features["signatures"] = _numbered(proteins.signatures.matrix)
        if proteins.embeddings:
            self._features["embeddings"] = proteins.embeddings.vectors
        self._room = np.array([batch_size + 1, 1])  # for nodes and for edges
        trials = islice(self._positions(rng and np.random.default_rng(0)), TRIAL_BATCHES)
        self._grow(np.max([_sizes(self._subgraph(positions)) for positions in trials], axis=0))

    def __len__(self) -> int:
        return -(-len(self.rows) // self._batch_size)

    def __iter__(self) -> Iterator[tuple[jraph.GraphsTuple, Floats]]:
        for positions in self._positions(self._rng):
            graph = self._subgraph(positions)
            if (_sizes(graph) >= self._room).any():
                self._grow(_sizes(graph))
            labels = np.zeros((self._batch_size, len(self.terms)), np.float32)
            labels[: len(positions)] = self._labels[positions].toarray()
            yield jraph.pad_with_graphs(graph, *self._room), labels

    def _positions(self, rng: np.random.Generator | None) -> list[Ints]:
        order = rng.permutation(len(self.rows)) if rng else np.arange(len(self.rows))
        return np.split(order, range(self._batch_size, len(order), self._batch_size))

    def _grow(self, sizes: Ints) -> None:
        whole = self._graph.edges.shape[0], self._graph.edges.nnz
        wanted = np.minimum(sizes * HEADROOM + SPARE, whole).astype(int) + 1
        self._room = np.maximum(self._room, wanted)

    def _subgraph(self, positions: Ints) -> jraph.GraphsTuple:
        by_hop = self._graph.hops_from(self.rows[positions], self._hops)
        nodes = np.concatenate(by_hop)
        # The farthest nodes only send: what they receive cannot reach the batch in time.
        edges = self._graph.edges[np.concatenate(by_hop[:-1])][:, nodes].tocoo()
        features = {name: values[nodes] for name, values in self._features.items()}
        return jraph.GraphsTuple(
            nodes=features | {"target": np.arange(len(nodes)) < len(positions)},
            edges=edges.data,
            senders=edges.col.astype(np.int32),
            receivers=edges.row.astype(np.int32),
            globals=None,
            n_node=np.array([len(nodes)], np.int32),
            n_edge=np.array([edges.nnz], np.int32),
        )


def _sizes(graph: jraph.GraphsTuple) -> Ints:
    return np.concatenate([graph.n_node, graph.n_edge])


def _numbered(matrix: sparse.csr_array) -> Ints:
    """[rows, longest row] each row's columns, counted from 1, and then zeros."""
    lengths = np.diff(matrix.indptr)
    table = np.zeros((len(lengths), max(lengths.max(), 1)), np.int32)
    table[np.arange(table.shape[1]) < lengths[:, None]] = matrix.indices + 1
    return table
