"""DeepGO (Kulmanov et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np

from gograph.core.arrays import Floats, Ints, Leaf, Tree, padded_blocks
from gograph.core.errors import GographError
from gograph.core.evidence import Network
from gograph.core.ontology import Ontology
from gograph.core.proteins import Proteins
from gograph.core.ranges import SHARE, WIDTH, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.deepgo.model import DeepGOModel, TermPairs
from gograph.methods.diffusion import diffusion_components, step_shares
from gograph.methods.knn import routes_where
from gograph.methods.node_vectors import VectorSources, without_channels
from gograph.methods.sequence.method import RESIDUES, SequenceTrained, log_odds, sequences_of
from gograph.metrics.protocols import MIN_PROTEINS
from gograph.ops.dropout import row_seeds
from gograph.ops.packing import encode
from gograph.ops.sparse import take
from gograph.training.context import FitContext
from gograph.training.objective import Objective, Problem, Variables
from gograph.training.scoring import ensemble_scores

BLOCK_ROWS = 128  # proteins scored in one call
RESTART, STEPS, LANDMARKS = 0.5, 4, 2048  # of the walks behind the network embedding


class DeepGOData(NamedTuple):
    letters: Leaf  # [examples, length]
    vectors: Leaf  # [examples, network dimension]
    pairs: TermPairs
    bias: Leaf  # [terms] the output layer's initial bias


@dataclass(frozen=True)
class DeepGOObjective(Objective):
    model: DeepGOModel

    def init(self, key: jax.Array, data: DeepGOData) -> Variables:
        variables = self.model.init(key, data.letters[:1], data.vectors[:1], data.pairs)
        variables["params"]["output"]["bias"] = jnp.asarray(data.bias)
        return dict(variables)

    def sample(self, data: Tree, examples: jax.Array, key: jax.Array) -> tuple[Tree, jax.Array]:
        return examples, jnp.bool_(True)

    def logits(
        self, variables: Variables, data: DeepGOData, batch: jax.Array, key: jax.Array
    ) -> tuple[Leaf, Variables]:
        inputs = take(data.letters, batch), take(data.vectors, batch)
        return self.model.apply(variables, *inputs, data.pairs, row_seeds(key, batch)), {}


@dataclass(frozen=True)
class DeepGO(SequenceTrained):
    """A protein outside the network, or in a dataset with none, has a network vector of zeros."""

    epochs: int = 6
    batch_size: int = 128
    max_length: int = 1002  # residues read, from the start of a sequence
    dimension: int = 128  # of a trigram's embedding
    dropout: float = 0.2  # of trigrams
    filters: int = 32
    width: int = 128  # of a filter, in trigrams
    stride: int = 32  # of max pooling, whose windows are twice as long
    hidden: int = 1024
    network_dimension: int | None = None  # 0: no network; None: 256, if the dataset has one

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, dimension=WIDTH, filters=WIDTH, width=WIDTH, stride=WIDTH, hidden=WIDTH)
        check_ranges(self, max_length=RESIDUES, dropout=SHARE, network_dimension=WIDTH.or_zero())
        if self.max_length < (least := self.width + 2 * self.stride + 1):
            raise GographError(
                f"max_length must be at least {least} for this width and stride, "
                f"not {self.max_length}"
            )

    @property
    def needs(self) -> frozenset[str]:
        return super().needs | ({"network"} if self.network_dimension else set())

    @property
    def residues_read(self) -> int:
        return self.max_length

    def published_min_proteins(self, aspect: str) -> int:
        return 2 * MIN_PROTEINS[aspect]

    def resolve(self, proteins: Proteins) -> "DeepGO":
        if self.network_dimension is not None:
            return self
        return replace(self, network_dimension=256 if proteins.network else 0)

    def evidence_to_save(self, proteins: Proteins) -> Proteins:
        return without_channels(super().evidence_to_save(proteins))

    @cached_property
    def _embedded(self) -> WeakKeyDictionary[Network, State]:
        """The embedding depends on no label, so the aspects of a run share it."""
        return WeakKeyDictionary()

    def _embedding(self, proteins: Proteins) -> State:
        """The nodes' "rows" and "vectors", or nothing. All species share one space."""
        network, dimension = proteins.network, self.resolve(proteins).network_dimension
        if not (network and dimension and len(network.neighbours)):
            return {}
        if network not in self._embedded:
            rows = np.flatnonzero(network.present[: proteins.reference])
            edges, shares = network.matrix()[rows][:, rows], step_shares(RESTART, STEPS)
            networks = [edges.maximum(edges.T)]
            vectors = diffusion_components(networks, shares, dimension, LANDMARKS, self.seed)
            # At a length of 4 they weigh about as much as the pooled filters do.
            vectors = 4 * vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
            self._embedded[network] = {"rows": rows, "vectors": vectors.astype(np.float16)}
        return self._embedded[network]

    def model(self, terms: int) -> DeepGOModel:
        sizes = self.dimension, self.filters, self.width, self.stride, self.hidden
        return DeepGOModel(terms, *sizes, self.dropout, jnp.dtype(self.precision))

    def problem(self, task: Task, proteins: Proteins) -> Problem:
        (task, terms), embedding = self.learnable(task, proteins), self._embedding(proteins)
        data = DeepGOData(
            encode(sequences_of(proteins), task.train.rows, self.max_length),
            _network_vectors(embedding, proteins, task.train.rows),
            _term_pairs(task.ontology, terms),
            log_odds(task, terms),
        )
        objective = DeepGOObjective(self.model(len(terms)))

        def validate(variables: Variables, _: DeepGOData) -> Scores:
            state = {"terms": terms, "models": {"0": variables}, "network": embedding}
            return self.predict(state, task, proteins, task.valid.rows)

        return Problem(task, terms, data, lambda _: objective, validate)

    def fit_together(
        self, tasks: Sequence[Task], proteins: Proteins, contexts: Sequence[FitContext]
    ) -> list[State]:
        states = super().fit_together(tasks, proteins, contexts)
        return [state | {"network": self._embedding(proteins)} for state in states]

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        sequences, terms = sequences_of(proteins), state["terms"]
        model, pairs = self.model(len(terms)), _term_pairs(task.ontology, terms)
        members = jax.device_put([(variables, pairs) for variables in state["models"].values()])
        vectors = _network_vectors(state.get("network", {}), proteins, rows)
        present = sequences.present[rows]

        def compute(positions: Ints) -> Floats:
            distinct, places = np.unique(positions, return_inverse=True)  # padding repeats rows
            blocks = []
            for _, padded in padded_blocks(len(distinct), BLOCK_ROWS):
                at = distinct[padded]
                inputs = encode(sequences, rows[at], self.max_length), vectors[at]
                blocks.append(ensemble_scores(_logits, model, members, inputs, present[at]))
            return np.concatenate(jax.device_get(blocks))[places]

        routes = routes_where(present, "sequence")
        routes[present & vectors.any(axis=1)] = "sequence + network"
        return Scores(terms, routes, compute)


def _logits(model: DeepGOModel, member: tuple[Variables, TermPairs], inputs: Tree) -> Tree:
    variables, pairs = member
    return model.apply(variables, *inputs, pairs)


def _term_pairs(ontology: Ontology, terms: Ints) -> TermPairs:
    return TermPairs(*np.array(ontology.ancestors[terms][:, terms].nonzero(), np.int32))


def _network_vectors(embedding: State, proteins: Proteins, rows: Ints) -> Floats:
    if not embedding:
        return np.zeros((len(rows), 0), np.float32)
    assert proteins.network is not None
    nodes = np.where(proteins.network.present[rows], rows, -1)
    sources = VectorSources.of(proteins, nodes, [embedding["rows"]])
    return sources.vectors(np.arange(len(rows)), embedding["rows"], embedding["vectors"])
