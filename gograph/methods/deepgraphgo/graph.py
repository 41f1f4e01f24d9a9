"""The pruned and normalised network that DeepGraphGO convolves over."""

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools

NORMALISATIONS = ("paper", "authors")


def normalised(edges: sparse.csr_array, normalisation: str, fixed: Bools) -> sparse.csr_array:
    """Â of Equation 2: [receivers, senders] with self loops, normalised over the whole graph.

    `fixed` marks the proteins whose edges are those of training. Only their edges count towards
    other proteins' degrees, so that no score depends on which other proteins are asked about.
    """
    pruned = edges + sparse.eye_array(edges.shape[0], dtype=np.float32, format="csr")
    outgoing = incoming = pruned.sum(axis=1)
    if normalisation == "authors":
        incoming = np.where(fixed, pruned[np.flatnonzero(fixed)].sum(axis=0), outgoing)
    pruned.data /= np.sqrt(np.repeat(incoming, np.diff(pruned.indptr)) * outgoing[pruned.indices])
    return pruned
