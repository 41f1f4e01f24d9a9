"""DeepGOA's graph over the terms that it learns."""

from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints
from gograph.core.task import Task

# The shares of co-annotation and of information content in an edge's weight.
WEIGHTINGS = {"both": (1, 1), "label": (1, 0), "go": (0, 1)}

Adjacency: TypeAlias = Literal["symmetric", "children", "parents", "rows", "reweighted"]


def term_graph(task: Task, terms: Ints, weighting: str) -> sparse.csr_array:
    """[terms, terms]: for a parent t and its child s, A[t, s] = n(s) / n(t) + IC(s) / Σ IC(c).

    n counts training proteins, and c runs over the children of t among `terms`.
    """
    children, parents = task.ontology.parents[terms][:, terms].nonzero()
    counts = task.train.counts[terms]
    content = task.ontology.information_content(terms)[children]
    label, go = WEIGHTINGS[weighting]
    weights = label * counts[children] / counts[parents]
    weights += go * content / np.bincount(parents, content)[parents]
    return sparse.csr_array((weights, (parents, children)), (len(terms), len(terms)))


def propagation(graph: sparse.csr_array, adjacency: Adjacency, share: float) -> sparse.csr_array:
    """Â, whose row t weighs the terms that t reads. The paper says only "normalised".

    - "symmetric": D^-½ (A + Aᵀ + I) D^-½, where D holds the row sums of the bracket.
    - "children", "parents": the same of A + I or of Aᵀ + I, so that edges keep a direction.
    - "rows": D⁻¹ (A + Aᵀ + I), a mean over the term and its neighbours.
    - "reweighted": as in ML-GCN (Chen et al. 2019), the neighbours together weigh `share`, and the
      term itself the rest, however many they are.
    """
    edges = {"children": graph, "parents": graph.T}.get(adjacency, graph + graph.T)
    degrees = edges.sum(axis=1)
    if adjacency == "reweighted":
        shares = share * (degrees > 0)
        neighbours = sparse.diags_array(shares / degrees.clip(min=1e-12)) @ edges
        return (neighbours + sparse.diags_array(1 - shares)).tocsr()
    looped = edges + sparse.eye_array(len(degrees))
    scale = sparse.diags_array((1 + degrees) ** -0.5)
    return (scale @ scale @ looped if adjacency == "rows" else scale @ looped @ scale).tocsr()
