"""What labels say about clades: a term that is common elsewhere and absent here does not occur."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Ints
from gograph.taxonomy.tree import ANIMALS, ARCHAEA, BACTERIA, CELLULAR, FUNGI, PLANTS, lineage

# A protein belongs to the first of these that holds it, so the last stands for the protists.
CLADES = (ANIMALS, PLANTS, FUNGI, BACTERIA, ARCHAEA, CELLULAR)
WELL_SAMPLED = 2000  # labelled proteins, below which a term's absence from a clade says little
EXPECTED = 40  # a term is absent from a clade in which this many were expected to have it
CONFINED = 20  # or if this many animal proteins and no others have it, as with most of anatomy
STRAY = 0.005  # up to this share of the expected proteins are taken for mistaken labels


def clade_of(taxon: int) -> int:
    """The first of `CLADES` that holds a taxon; 0 for a virus and for an unknown taxon."""
    return next((clade for clade in CLADES if clade in lineage(taxon)), 0)


@dataclass(frozen=True, eq=False)
class CladeCounts:
    """How many labelled proteins each of `CLADES` has, and how many of them have each term."""

    proteins: Ints  # [clades]
    holders: Ints  # [clades, terms]

    @classmethod
    def of(cls, labels: sparse.csr_array, taxa: Ints) -> "CladeCounts":
        """From [proteins, terms] propagated labels of one aspect, and each protein's taxon."""
        distinct, which = np.unique(taxa, return_inverse=True)
        clades = np.array([clade_of(taxon) for taxon in distinct.tolist()], int)[which]
        members = (clades == np.array(CLADES)[:, None]) & (np.diff(labels.indptr) > 0)
        holders = sparse.csr_array(members.astype(np.int32)) @ labels
        return cls(members.sum(axis=1), holders.toarray())

    def occurs(self, clade: int, least: int = 1) -> Bools:
        """[terms] whether `least` of the clade's proteins have it, and more than stray ones."""
        held = self.holders[CLADES.index(clade)]
        return (held >= least) & (held > STRAY * self._expected(clade))

    def confined_to(self, clade: int, least: int) -> Bools:
        """[terms] whether `least` proteins of this clade have it, and it occurs in no other."""
        elsewhere = np.any([self.occurs(other) for other in CLADES if other != clade], axis=0)
        return (self.holders[CLADES.index(clade)] >= least) & ~elsewhere

    def absent_from(self, clade: int) -> Bools:
        """[terms] whether the labels show that it does not occur in the clade."""
        if self.proteins[CLADES.index(clade)] < WELL_SAMPLED:
            return np.zeros(self.holders.shape[1], bool)
        animal = self.confined_to(ANIMALS, CONFINED)
        return (animal | (self._expected(clade) >= EXPECTED)) & ~self.occurs(clade)

    def _expected(self, clade: int) -> np.ndarray:
        """[terms] the clade's holders, were the term as common as in any well-sampled other."""
        others = (self.proteins >= WELL_SAMPLED) & (np.array(CLADES) != clade)
        shares = self.holders[others] / self.proteins[others, None]
        return shares.max(axis=0, initial=0) * self.proteins[CLADES.index(clade)]
