"""The scores of terms' relatives in the ontology, for some cells of a [proteins, terms] block."""

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints, offsets_of, spans


def _related(relation: sparse.csr_array, protein: Ints, term: Ints) -> tuple[Ints, Ints, Ints]:
    """How many relatives each cell's term has, and their cells, one cell's after another."""
    counts = np.diff(relation.indptr)[term]
    return (
        counts,
        np.repeat(protein, counts),
        relation.indices[spans(relation.indptr[term], counts)],
    )


def lowest_relative(block: Floats, relation: sparse.csr_array, protein: Ints, term: Ints) -> Floats:
    """[cells] the lowest score among each term's parents or ancestors; 1 if it has none."""
    counts, rows, columns = _related(relation, protein, term)
    lowest = np.ones(len(term), block.dtype)
    lowest[counts > 0] = np.minimum.reduceat(
        block[rows, columns], offsets_of(counts)[:-1][counts > 0]
    )
    return lowest


def highest_children(block: Floats, parents: sparse.csr_array, protein: Ints, term: Ints) -> Floats:
    """[proteins, terms] each term's highest score among those of its children that are given."""
    counts, rows, columns = _related(parents, protein, term)
    highest = np.zeros_like(block)
    np.maximum.at(highest, (rows, columns), np.repeat(block[protein, term], counts))
    return highest
