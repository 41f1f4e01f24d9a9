"""clusDCA (Wang et al. 2015)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from gograph.core.arrays import Floats, Ints
from gograph.core.ontology import Ontology
from gograph.core.ranges import DEPTH, POSITIVE, Range, check_ranges
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.clusdca.mapping import fit_mapping
from gograph.methods.diffusion import diffusion_components, step_shares
from gograph.methods.node_vectors import NodeVectorMethod, SpeciesExamples
from gograph.metrics.hierarchy import with_ancestors
from gograph.training.context import FitContext

RESTART = Range(0, 1, open_below=True)


@dataclass(frozen=True)
class ClusDCA(NodeVectorMethod):
    """Similar terms have similar vectors, so a rare term borrows from the terms around it."""

    dimension: int = 1000  # of protein vectors and of term vectors
    min_proteins: int = 3
    restart: float = 0.5  # a walk's chance, at each step on the network, of starting again
    term_restart: float = 0.8  # the same on the GO graph
    downward: float = 0.8  # the weight of an edge to a child, where one to a parent weighs 1
    steps: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, restart=RESTART, term_restart=RESTART, downward=POSITIVE, steps=DEPTH)

    def embed(self, networks: list[sparse.csr_array]) -> Floats:
        shares = step_shares(self.restart, self.steps)
        return diffusion_components(networks, shares, self.dimension, self.landmarks, self.seed)

    def term_vectors(self, ontology: Ontology, terms: Ints) -> Floats:
        """[terms, dimension], from walks among the terms and their root."""
        nodes = with_ancestors(terms, ontology, roots=True)
        upward = ontology.parents[nodes][:, nodes].astype(np.float32)
        graph, shares = (
            upward + self.downward * upward.T,
            step_shares(self.term_restart, self.steps),
        )
        vectors = diffusion_components([graph], shares, self.dimension, 0, self.seed)
        return vectors[np.searchsorted(nodes, terms)]

    def learner(self, task: Task, context: FitContext) -> Callable[[SpeciesExamples], State]:
        terms = task.frequent_terms(self.min_proteins)
        vectors = self.term_vectors(task.ontology, terms)
        return lambda own: fit_mapping(own, vectors[np.searchsorted(terms, own.terms)], self.seed)

    def chances(self, model: State, margins: Floats) -> Floats:
        return special.expit(model["slope"] * np.arcsinh(margins) + model["intercept"])
