"""Information accretion, the weight of a term in CAFA's weighted metrics."""

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology


def information_accretion(labels: sparse.csr_array, ontology: Ontology) -> Floats:
    """[ontology terms] −log2 P(term | all its parents), from [proteins, terms] labels.

    As in CAFA 5 and 6, one imagined protein has every term, which keeps unseen terms finite.
    """
    held = ontology.propagate(labels, roots=True).astype(np.int32)
    parents_held = held @ ontology.parents.T.astype(np.int32)
    complete = parents_held.data == np.diff(ontology.parents.indptr)[parents_held.indices]
    eligible = np.bincount(parents_held.indices[complete], minlength=len(ontology))
    having = np.bincount(held.indices, minlength=len(ontology))
    return np.where(ontology.roots, 0.0, np.log2((eligible + 1) / (having + 1)))
