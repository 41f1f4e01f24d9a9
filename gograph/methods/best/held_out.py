"""Training proteins that stand in for new ones: which to hold out, and what to hide about them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import sparse

from gograph.calibration.novelty import clade_sizes
from gograph.core.arrays import Bools, Ints
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task
from gograph.taxonomy import lineage

HELD_OUT = 0.2  # of the training proteins, at random
KEEPS_OTHER_ASPECTS = 0.3  # of those, as CAFA's limited-knowledge targets do
# Whole clades are held out as well, if they are this small, up to this share of the proteins.
SMALL_CLADE, DISTANT_SHARE = 0.04, 0.07
# The chance that a copy is like a protein of a species that training never saw, or lacks a thing.
NEW_SPECIES, NO_TAXON, NO_HITS, NO_VECTOR = 0.5, 0.3, 0.25, 0.15


def hold_out(task: Task, proteins: Proteins, hits: bool, seed: int) -> tuple[Task, Labels]:
    """The task without some of its training proteins, and those proteins' labels."""
    lots = np.random.default_rng(seed).random(proteins.reference)
    if hits:
        lots = lots[annotated_together(task, proteins, task.train.rows)]
    rows = task.train.rows
    lots[np.isin(proteins.taxa, _distant_taxa(proteins.taxa[rows]))[: len(lots)]] = 0
    held = lots[rows] < HELD_OUT
    others = task.among(lots >= HELD_OUT * (1 - KEEPS_OTHER_ASPECTS)).other_aspects
    rest = replace(task, train=task.train.where(~held), other_aspects=others)
    return rest, task.train.where(held)


def annotated_together(task: Task, proteins: Proteins, rows: Ints) -> Ints:
    """[reference proteins] a group number, shared by paralogues that have the very same labels.

    Such proteins were usually annotated from one paper. A new protein has no such twin among the
    training proteins, so a group is held out whole. Only the hits of `rows` are read.
    """
    size = proteins.reference
    known = task.known.at(np.arange(size)).astype(np.uint64)
    hashes = known @ np.random.default_rng(0).integers(
        1 << 63, size=known.shape[1], dtype=np.uint64
    )
    hits = proteins.hits_of(rows)
    ends = np.stack([rows[hits.owners], hits.targets])
    alike = np.equal(*hashes[ends]) & (hashes[ends[0]] > 0) & np.equal(*proteins.taxa[ends])
    links = sparse.csr_array((alike[alike], tuple(ends[:, alike])), shape=(size, size))
    groups: Ints = sparse.csgraph.connected_components(links, directed=False)[1]
    return groups


def _distant_taxa(taxa: Ints) -> list[int]:
    """The species of small clades that branch off near the root, such as amoebae or archaea."""
    sizes, branches = clade_sizes(taxa), {}
    for taxon in np.unique(taxa).tolist():
        steps = lineage(taxon)
        upper = steps[: len(steps) // 2]
        if small := [clade for clade in upper if sizes[clade] <= SMALL_CLADE * len(taxa)]:
            branches[taxon] = small[0]
    clades = sorted(set(branches.values()), key=lambda clade: (len(lineage(clade)), clade))
    fits = np.cumsum([sizes[clade] for clade in clades]) <= DISTANT_SHARE * len(taxa)
    chosen = set(np.compress(fits, clades).tolist())
    return [taxon for taxon, clade in branches.items() if clade in chosen]


def with_sequence_only_copies(
    proteins: Proteins, rows: Ints, evidence: Collection[str], seed: int
) -> tuple[Proteins, Ints]:
    """The proteins followed by a copy of each of `rows` as a FASTA file gives it, and their rows.

    A copy has no signatures, edges or labels. At random it also loses its taxon, its hits within
    its own species (unless that is the only one), and either all its hits or its vector.
    """
    species, taxon, route = np.random.default_rng(seed).random((3, len(rows)))
    copies = proteins.without("network", "signatures", "hits").take(rows)
    both = "hits" in evidence and "embeddings" in evidence

    def unless(lost: Bools) -> Ints:
        return np.where(lost & both, -1, rows)

    if "hits" in evidence and proteins.hits:
        hits = proteins.hits.take(unless(route < NO_HITS))
        if len(np.setdiff1d(proteins.taxa, [0])) > 1:
            own = np.where(species < NEW_SPECIES, copies.taxa, 0)[hits.owners]
            hits = hits.where((proteins.taxa[hits.targets] != own) | (own == 0))
        copies = replace(copies, hits=replace(hits, searched=np.ones(len(rows), bool)))
    if proteins.embeddings:
        copies = replace(copies, embeddings=proteins.embeddings.take(unless(route > 1 - NO_VECTOR)))
    taxa = np.where(taxon < NO_TAXON, 0, copies.taxa)
    copies = replace(copies, taxa=taxa, copy_of=np.full(len(rows), -1))
    return proteins.append(copies), len(proteins) + np.arange(len(rows))
