"""Information accretion, the weight of a term in CAFA's weighted metrics."""

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology

PROTEINS = 256  # at a time, as each has thousands of terms with some parent that it holds


def information_accretion(labels: sparse.csr_array, ontology: Ontology) -> Floats:
    """[ontology terms] −log2 P(term | all its parents), from [proteins, terms] labels.

    As in CAFA 5 and 6, one imagined protein has every term, which keeps unseen terms finite.

    Example:
        >>> weights = information_accretion(task.train.matrix, task.ontology)
    """
    held = ontology.propagate(labels, roots=True).astype(np.int32)
    children, needed = ontology.parents.T.tocsr().astype(np.int32), np.diff(ontology.parents.indptr)
    eligible = np.zeros(len(ontology), np.int64)
    for start in range(0, held.shape[0], PROTEINS):
        parents_held = held[start : start + PROTEINS] @ children
        complete = parents_held.data == needed[parents_held.indices]
        eligible += np.bincount(parents_held.indices[complete], minlength=len(ontology))
    having = np.bincount(held.indices, minlength=len(ontology))
    return np.where(ontology.roots, 0.0, np.log2((eligible + 1) / (having + 1)))
