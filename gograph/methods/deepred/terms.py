"""How DEEPred shares the terms out among its perceptrons, and checks a call against GO."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gograph.core.arrays import Floats, Ints
from gograph.core.ontology import Ontology
from gograph.core.task import Task

GROUP_ENDS = (50, 100, 200, 300, 500, 1000, 2000, 3000, 5000)  # of ranges of training proteins


def output_slots(task: Task, terms: Ints, size: int) -> Ints:
    """[terms] each term's perceptron times `size`, plus its place among that one's outputs.

    A perceptron has up to `size` terms, of one depth in GO and one range of frequency.
    """
    counts = task.train.counts[terms]
    kinds = np.stack([task.ontology.depth[terms], np.searchsorted(GROUP_ENDS, counts)], axis=1)
    slots, used = np.empty(len(terms), np.int32), 0
    for kind in np.unique(kinds, axis=0):
        alike = np.flatnonzero((kinds == kind).all(axis=1))
        alike = alike[np.argsort(-counts[alike], kind="stable")]
        for group in np.array_split(alike, -(-len(alike) // size)):
            slots[group] = used + np.arange(len(group))
            used += size
    return slots


def supported(ontology: Ontology, terms: Ints, share: float) -> Callable[[ArrayLike], Floats]:
    """Lowers [proteins, terms] scores so that a call needs `share` of its ancestors called.

    A score is capped by the one that so many ancestors reach, which applies the rule at every
    threshold at once.
    """
    above = ontology.ancestors[terms][:, terms].astype(np.int8)
    above.setdiag(0)
    above.eliminate_zeros()
    counts = np.diff(above.indptr)
    rules = []
    for count in np.unique(counts):
        if needed := int(np.ceil(share * count)):
            own = np.flatnonzero(counts == count)
            rules.append((own, above[own].indices.reshape(len(own), count), count - needed))

    def check(scores: ArrayLike) -> Floats:
        given, checked = np.asarray(scores), np.array(scores)
        for own, ancestors, rank in rules:
            caps = np.partition(given[:, ancestors], rank)[..., rank]
            checked[:, own] = np.minimum(given[:, own], caps)
        return checked

    return check
