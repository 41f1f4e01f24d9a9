"""Methods that give each node of the network a vector, and fit one model a species on those."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.evidence import Network
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT, SEED, WIDTH, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.diffusion import channel_networks
from gograph.methods.knn import NetKNN, routes_where, through_best_hits
from gograph.training.context import FitContext


class VectorSources(NamedTuple):
    """How some nodes get a vector from the reference proteins that have one."""

    weights: sparse.csr_array  # [nodes, reference proteins]
    spaces: Ints  # [nodes] the space that the vector is in; -1 if there is none

    @classmethod
    def of(cls, proteins: Proteins, nodes: Ints, spaces: list[Ints]) -> "VectorSources":
        """`spaces` lists the rows whose vectors can be mixed: one species', or all.

        A new node takes the weighted mean of its neighbours, in the space of its strongest edge.
        A copy of a reference node takes that node's vector, moved by as much as the copy's edges
        move that mean: an intact copy scores as the original does, and `explain` sees each edge.
        """
        assert proteins.network is not None
        network, shape = proteins.network, (len(nodes), proteins.reference)
        space_of = np.full(len(proteins) + 1, -1)  # the last stands for row -1
        for space, rows in enumerate(spaces):
            space_of[rows] = space
        origin = np.where(nodes >= 0, proteins.origin[nodes], -1)
        origin[space_of[origin] < 0] = -1
        edges = network.strongest(len(proteins), np.where(origin == nodes, -1, nodes))
        edges = edges.where(space_of[edges.neighbours] >= 0)
        strongest = np.append(edges.neighbours, np.int64(-1))[edges.offsets[:-1]]
        strongest[edges.lengths == 0] = -1
        chosen = space_of[np.where(origin >= 0, origin, strongest)]

        def mean(edges: Network) -> sparse.csr_array:
            kept = edges.where(space_of[edges.neighbours] == chosen[edges.owners])
            shares = kept.weights / np.bincount(kept.owners, kept.weights)[kept.owners]
            return sparse.csr_array((shares, kept.neighbours, kept.offsets), shape)

        known = np.flatnonzero(origin >= 0)
        own = sparse.csr_array((np.ones(len(known)), (known, origin[known])), shape)
        original = network.strongest(len(proteins), np.where(origin == nodes, -1, origin))
        return cls((own + (mean(edges) - mean(original))).astype(np.float32), chosen)

    def vectors(self, positions: Ints, rows: Ints, stored: Floats) -> Floats:
        """[positions, dimension] float32, from the `stored` vectors of their space's `rows`."""
        weights = self.weights[positions]
        used = np.unique(weights.indices)
        return weights[:, used] @ stored[np.searchsorted(rows, used)].astype(np.float32)


def without_channels(proteins: Proteins) -> Proteins:
    """Once the vectors are made, only the edges' weights are read."""
    return replace(proteins, network=proteins.network and proteins.network.strongest(len(proteins)))


class SpeciesExamples(NamedTuple):
    """What one species' model learns from."""

    vectors: Floats  # [nodes, dimension] of all its nodes
    labelled: Ints  # [examples] the training proteins among them
    terms: Ints  # [terms] ontology indices
    labels: sparse.csr_array  # [examples, terms] bool


@dataclass(frozen=True)
class NodeVectorMethod(NetKNN):
    """A species' network is embedded without labels, and a linear model of its terms follows.

    Species are told apart by taxon, and edges between them are left out. The state holds, for
    each: its "rows" and their "vectors", its "terms", and "weights" and "bias" for those.
    """

    dimension: int = 512
    landmarks: int = 4096  # the nodes of each channel that walks are computed for; 0: all
    min_proteins: int = 1  # of a species' training proteins, that a term needs there
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self, dimension=WIDTH, landmarks=COUNT.or_zero(), seed=SEED)
        check_ranges(self, min_proteins=COUNT)

    @abstractmethod
    def embed(self, networks: list[sparse.csr_array]) -> Floats:
        """[nodes, features], from one species' [nodes, nodes] channels."""

    @abstractmethod
    def learner(self, task: Task, context: FitContext) -> Callable[[SpeciesExamples], State]:
        """What fits a species' "weights" and "bias", and anything else that `chances` reads."""

    @abstractmethod
    def chances(self, model: State, margins: Floats) -> Floats:
        """Scores in [0, 1], from the linear model's [proteins, terms] output."""

    @cached_property
    def _embedded(self) -> WeakKeyDictionary[Network, dict[int, Floats]]:
        """By network and taxon. Vectors depend on no label, so the aspects of a run share them."""
        return WeakKeyDictionary()

    def evidence_to_save(self, proteins: Proteins) -> Proteins:
        return without_channels(super().evidence_to_save(proteins))

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        assert proteins.network is not None
        network, task = proteins.network, task.among(proteins.network.present)
        learn, embedded = self.learner(task, context), self._embedded.setdefault(network, {})
        channels = cache(lambda: channel_networks(network, proteins.reference))
        models = {}
        for taxon in np.unique(proteins.taxa[task.train.rows]).tolist():
            members = network.present & (proteins.taxa == taxon)
            rows, train = np.flatnonzero(members[: proteins.reference]), task.among(members).train
            terms = np.flatnonzero(train.counts >= self.min_proteins)
            if len(terms) and taxon not in embedded:
                own = [channel[rows][:, rows] for channel in channels()]
                if own := [channel for channel in own if channel.nnz]:
                    say(f"Embedding the {len(rows):,} network proteins of taxon {taxon}")
                    embedded[taxon] = self.embed(own).astype(np.float16)
            if len(terms) and taxon in embedded:
                vectors, labelled = embedded[taxon], np.searchsorted(rows, train.rows)
                examples = vectors.astype(np.float32), labelled, terms, train.matrix[:, terms]
                model = learn(SpeciesExamples(*examples))
                models[str(taxon)] = model | {"rows": rows, "vectors": vectors, "terms": terms}
        if not models:
            raise GographError(
                f"in no species does a {task.aspect} term have {self.min_proteins} training "
                "proteins in the network; lower min_proteins"
            )
        return {"species": models}

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        models = [state["species"][taxon] for taxon in sorted(state["species"])]
        terms = reduce(np.union1d, (model["terms"] for model in models))
        nodes = proteins.best_hit_rows(rows, "network")
        sources = VectorSources.of(proteins, nodes, [model["rows"] for model in models])
        weights = cache(lambda species: models[species]["weights"].astype(np.float32))

        def compute(positions: Ints) -> Floats:
            block, spaces = np.zeros((len(positions), len(terms)), np.float32), sources.spaces
            for species in np.setdiff1d(spaces[positions], [-1]):
                model, own = models[species], np.flatnonzero(spaces[positions] == species)
                vectors = sources.vectors(positions[own], model["rows"], model["vectors"])
                chances = self.chances(model, vectors @ weights(species) + model["bias"])
                block[np.ix_(own, np.searchsorted(terms, model["terms"]))] = chances
            return block

        routes = routes_where(sources.spaces >= 0, "node")
        routes[(sources.spaces >= 0) & (nodes >= proteins.reference)] = "new node"
        return through_best_hits(Scores(terms, routes, compute), rows, nodes)
