"""A protein's species as model inputs, and each term's frequency in its part of the taxonomy."""

import numpy as np
from scipy import sparse

from gograph.calibration.novelty import clade_sizes, well_sampled_clades
from gograph.core.arrays import Bools, Floats, Ints
from gograph.taxonomy import lineage

MOST_CLADES = 256
PSEUDOCOUNT = 20  # proteins with the frequencies of the enclosing clade, added to every clade


def training_clades(taxa: Ints) -> Ints:
    """The well-sampled clades among some proteins, the largest first.

    Of nested clades with the same proteins only the widest is kept, as a new species is likeliest
    to fall into that one.
    """
    sizes, well_sampled = clade_sizes(taxa), well_sampled_clades(taxa).tolist()
    distinct = [
        clade
        for clade in well_sampled
        if len(lineage(clade)) > 1 and sizes[clade] < sizes[lineage(clade)[-2]]
    ]
    return np.array(sorted(distinct, key=lambda clade: -sizes[clade])[:MOST_CLADES], np.int64)


def memberships(taxa: Ints, groups: Ints, nested: bool) -> Bools:
    """[proteins, groups] whether each taxon is that species or, if `nested`, lies in that clade."""
    if not nested:
        return taxa[:, None] == groups
    distinct, places = np.unique(taxa, return_inverse=True)
    flags = [np.isin(groups, (taxon, *lineage(taxon))) for taxon in distinct.tolist()]
    return np.array(flags, bool).reshape(len(distinct), len(groups))[places]


def smallest_group(member: Bools) -> Ints:
    """[proteins] 1 + the last column that is true, or 0: a row of `term_frequencies`."""
    return (member * np.arange(1, member.shape[1] + 1, dtype=np.int16)).max(axis=1, initial=0)


def term_frequencies(labels: sparse.csr_array, weights: Floats, member: Bools) -> Floats:
    """[1 + groups, terms] among all the proteins, and then in each group, largest first.

    A group's frequencies are drawn towards those of the smallest earlier group that holds it.
    """
    weighted = sparse.csr_array(member.T) * weights
    counts, sizes = (weighted @ labels).toarray(), weighted.sum(axis=1)
    frequencies = [weights @ labels / weights.sum()]
    for group, members in enumerate(member.T):
        enclosing = smallest_group(member[members][:1, :group]).max(initial=0)
        pseudocounts = PSEUDOCOUNT * frequencies[enclosing]
        frequencies.append((counts[group] + pseudocounts) / (sizes[group] + PSEUDOCOUNT))
    return np.array(frequencies, np.float32)
