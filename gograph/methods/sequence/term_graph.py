"""DeepGOA's graph over the terms that it learns."""

import jraph
import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints
from gograph.core.task import Task
from gograph.ops.sparse import SparseMatrix

# The shares of co-annotation and of information content in an edge's weight.
WEIGHTINGS = {"both": (1, 1), "label": (1, 0), "go": (0, 1)}


def term_graph(task: Task, terms: Ints, weighting: str) -> jraph.GraphsTuple:
    """An edge from each parent t to its child s, of weight n(s) / n(t) + IC(s) / Σ IC(c).

    n counts training proteins, and c runs over the children of t among `terms`. Nodes are
    positions in `terms`. They carry no features: their one-hot inputs are never built.
    """
    children, parents = task.ontology.parents[terms][:, terms].nonzero()
    counts = task.train.counts[terms]
    content = task.ontology.information_content(terms)[children]
    label, go = WEIGHTINGS[weighting]
    weights = label * counts[children] / counts[parents]
    weights += go * content / np.bincount(parents, content)[parents]
    return jraph.GraphsTuple(
        nodes=None,
        edges=weights.astype(np.float32),
        senders=parents,
        receivers=children,
        globals=None,
        n_node=np.array([len(terms)]),
        n_edge=np.array([len(weights)]),
    )


def propagation(graph: jraph.GraphsTuple) -> SparseMatrix:
    """Â = D^-½ (A + Aᵀ + I) D^-½, where D holds the row sums of the bracket."""
    size = int(graph.n_node[0])
    directed = sparse.csr_array((graph.edges, (graph.senders, graph.receivers)), (size, size))
    both_ways = directed + directed.T + sparse.eye_array(size)
    scale = sparse.diags_array(both_ways.sum(1) ** -0.5)
    return SparseMatrix.of((scale @ both_ways @ scale).tocsr())
