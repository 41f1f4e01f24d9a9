"""DeepGraphGO: one GCN over the networks of all species."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np
from scipy import sparse, special

from gograph.core.arrays import Bools, Floats, Ints, Strings, Tree
from gograph.core.errors import GographError, unknown
from gograph.core.ontology import ASPECTS
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT, DEPTH, POSITIVE, SHARE, WIDTH, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.deepgraphgo.batches import Graph, GraphData, SubgraphObjective, budget_for
from gograph.methods.deepgraphgo.export import PortableGraphModel
from gograph.methods.deepgraphgo.graph import NORMALISATIONS, normalised
from gograph.methods.deepgraphgo.inference import ReceptiveField, scorer
from gograph.methods.deepgraphgo.model import DeepGraphGOModel
from gograph.methods.deepgraphgo.trunk import aspect_states, joint_problem
from gograph.methods.features import (
    FEATURES,
    binary_features,
    described,
    embedding_scale,
    standardised,
)
from gograph.methods.trained import Trained
from gograph.training.context import FitContext
from gograph.training.joint import joint_context, joint_task
from gograph.training.objective import Problem, Variables

ROUTES = ("borrowed edges", "best hit", "features")


@dataclass(frozen=True)
class DeepGraphGO(Trained):
    """The defaults are the paper's recipe."""

    ensemble: int = 3
    weight_decay: float = 0.01
    k: int = 30  # edges into a node, its self loop among them
    normalisation: str = "paper"  # Equation 2, or "authors" for that of their code
    width: int = 512
    layers: int = 2
    dropout: float = 0.5
    features: tuple[str, ...] = ("signatures",)
    min_proteins: int = 1  # training proteins that a term needs to be predicted
    prior_bias: bool = False  # start the output bias at each term's log-odds
    train_outside: bool = False  # also learn from proteins outside the network, as lone nodes
    routes: tuple[str, ...] = ("best hit",)  # tried in turn for a protein outside the network
    shared_trunk: bool = False  # one model for all aspects, with an output layer for each
    aspect_weights: tuple[float, ...] = (1.0, 1.0, 1.0)  # of MF, BP and CC in a shared trunk's loss

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(
            self,
            k=COUNT,
            width=WIDTH,
            layers=DEPTH,
            dropout=SHARE,
            min_proteins=COUNT.or_zero(),
            aspect_weights=POSITIVE,
        )
        if len(self.aspect_weights) != len(ASPECTS):
            raise GographError(f"aspect_weights needs a number for each of {', '.join(ASPECTS)}")
        for kind, names, known in (
            ("normalisation", (self.normalisation,), NORMALISATIONS),
            ("feature", self.features, FEATURES),
            ("route", self.routes, ROUTES),
        ):
            if unknown_names := [name for name in names if name not in known]:
                raise unknown(kind, unknown_names[0], known)
        if not set(self.features) - {"taxon"}:
            raise GographError("features must include signatures or embeddings")

    @property
    def needs(self) -> frozenset[str]:
        return frozenset(self.features) - {"taxon"} | ({"network"} if self.k > 1 else set())

    def evidence_to_save(self, proteins: Proteins) -> Proteins:
        kept = super().evidence_to_save(proteins)
        return replace(kept, network=kept.network and kept.network.strongest(self.k - 1))

    def portable(self, proteins: Proteins) -> PortableGraphModel | None:
        """None for a subclass with a model of its own, whose equations `export` does not know."""
        stock = type(self.model(1, 1)) is DeepGraphGOModel
        return PortableGraphModel(proteins, self) if stock else None

    def hit_rows(self, proteins: Proteins, rows: Ints) -> Ints:
        """The proteins outside the network for which a route that needs a hit will be tried."""
        has_features = described(proteins, self.features)[rows]
        waiting, needed = ~self._nodes(proteins)[rows], np.zeros(len(rows), bool)
        for route in self.routes if self.k > 1 else ():
            if route == "features":
                waiting &= ~has_features
            else:
                needed |= waiting & (has_features | (route == "best hit"))
        return rows[needed]

    def validation_rows(self, task: Task, proteins: Proteins) -> Ints:
        return task.valid.rows[self._learnable(proteins)[task.valid.rows]]

    def graph(
        self, proteins: Proteins, sources: Ints | None = None, scale: Floats | None = None
    ) -> Graph:
        """The model's inputs. Each protein takes the edges of its row in `sources`, if given."""
        edges = sparse.csr_array((len(proteins), len(proteins)), dtype=np.float32)
        if self.k > 1 and proteins.network:
            edges = proteins.network.strongest(self.k - 1, sources).matrix()
        rows = np.arange(len(proteins))
        fixed = (rows < proteins.reference) & (True if sources is None else sources == rows)
        embeddings = proteins.embeddings if "embeddings" in self.features else None
        return Graph(
            normalised(edges, self.normalisation, fixed),
            binary_features(proteins, self.features),
            standardised(embeddings, scale) if embeddings else None,
        )

    def model(self, signatures: int, terms: int) -> DeepGraphGOModel:
        dtype = jnp.dtype(self.precision)
        return DeepGraphGOModel(signatures, terms, self.width, self.layers, self.dropout, dtype)

    def problem(self, task: Task, proteins: Proteins) -> Problem:
        terms = task.frequent_terms(self.min_proteins)
        task = task.among(self._learnable(proteins))
        if not len(task.train) or not len(task.valid):
            raise GographError(
                f"{task.aspect} has {len(task.train)} training and {len(task.valid)} validation "
                "proteins in the network, and needs some of each; prepare it with another split"
            )
        graph, rows = self.graph(proteins), task.train.rows
        model = self.model(graph.signatures.shape[1], len(terms))
        log_odds = special.logit((task.train.counts[terms] + 0.5) / (len(rows) + 1))
        bias = (log_odds * self.prior_bias).astype(np.float32)
        field = ReceptiveField.of(graph, task.valid.rows, self.layers)

        def objective(batch: int) -> SubgraphObjective:
            return SubgraphObjective(model, batch, budget_for(graph, rows, batch, self.layers))

        def validate(variables: Variables, data: Tree) -> Scores:
            routes = np.full(len(task.valid), "node", object)
            return Scores(terms, routes, scorer(model, [variables], field))

        return Problem(task, terms, GraphData.of(graph, rows, bias), objective, validate)

    def fit_together(
        self, tasks: Sequence[Task], proteins: Proteins, contexts: Sequence[FitContext]
    ) -> list[State]:
        if self.shared_trunk and len(tasks) > 1:
            parts = [self.problem(task, proteins) for task in tasks]
            weights = [self.aspect_weights[ASPECTS.index(task.aspect)] for task in tasks]
            joint = joint_problem(self.problem(joint_task(tasks), proteins), parts, weights)
            [state] = self.fit_problems([joint], [joint_context(tasks, contexts)])
            states = aspect_states(state, parts)
        else:
            states = super().fit_together(tasks, proteins, contexts)
        if "embeddings" in self.features and proteins.embeddings:
            scale = embedding_scale(proteins.embeddings)
            states = [state | {"embedding_scale": scale} for state in states]
        return states

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        routes, via = self._routes(proteins, rows)
        sources, borrowers = np.arange(len(proteins)), routes == "borrowed edges"
        sources[rows[borrowers]] = via[borrowers]
        graph = self.graph(proteins, sources, state.get("embedding_scale"))

        # A protein that is scored by its best hit takes the scores of that hit's node.
        scored, nodes = routes != "", np.full(len(rows), -1)
        stand_ins = np.where(routes == "best hit", via, rows)
        distinct, nodes[scored] = np.unique(stand_ins[scored], return_inverse=True)
        model = self.model(graph.signatures.shape[1], len(state["terms"]))
        score = scorer(
            model, list(state["models"].values()), ReceptiveField.of(graph, distinct, self.layers)
        )
        return Scores(state["terms"], routes, lambda positions: score(nodes[positions]), via)

    def _nodes(self, proteins: Proteins) -> Bools:
        """[proteins] those in the network. With k = 1 no edge is used: those with features."""
        if self.k > 1 and proteins.network:
            return proteins.network.present
        return described(proteins, self.features)

    def _learnable(self, proteins: Proteins) -> Bools:
        """[proteins] those that can be trained and validated on."""
        lone = described(proteins, self.features) & self.train_outside
        return self._nodes(proteins) | lone

    def _routes(self, proteins: Proteins, rows: Ints) -> tuple[Strings, Ints]:
        """Each protein's route, and the hit that it goes through, if any."""
        nodes = self._nodes(proteins)
        has_features = described(proteins, self.features)[rows]
        routes, via = np.full(len(rows), "", object), np.full(len(rows), -1)
        routes[nodes[rows]] = "node" if self.k > 1 else "features"
        routes[(routes == "node") & (rows >= proteins.reference)] = "new node"
        for route in self.routes if self.k > 1 else ():
            taken = (routes == "") & (has_features | (route == "best hit"))
            if route != "features" and taken.any():
                via[taken] = proteins.hits_of(rows[taken]).best(nodes)
                taken &= via >= 0
            routes[taken] = route
        return routes, via
