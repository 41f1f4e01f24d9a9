"""Filling in the hits of the proteins that nobody has searched for yet."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gograph.core.alignments import Alignments, best_first
from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.evidence import Hits, Sequences
from gograph.core.proteins import Proteins
from gograph.homology import diamond
from gograph.homology.database import ReferenceDatabase

BORROWABLE = ("network", "signatures")  # what a protein that has none can take from a hit


def unsearched(proteins: Proteins, rows: Ints) -> Ints:
    """The distinct ones among `rows` whose hits were neither given nor searched for."""
    return np.unique(rows[~proteins.hits.searched[rows]] if proteins.hits else rows)


def require_search(reference: Proteins) -> Sequences:
    """The sequences to search in. Stops, before any long work, if a search is not possible."""
    if reference.sequences is None or not reference.sequences.present.any():
        raise GographError(
            "this needs homology hits, and the dataset has no sequences to search; "
            "give --hits, or prepare it with --sequences"
        )
    diamond.require_diamond()
    return reference.sequences


def search_hits(
    proteins: Proteins, rows: Ints, reference: Proteins | None = None, uses: Collection[str] = ()
) -> Proteins:
    """The proteins, with hits for all of `rows`. Ask for many at once: a search is slow to start.

    Args:
        proteins: The reference proteins, and any new ones after them.
        rows: Those whose hits are wanted. Hits that are there already stay as they are.
        reference: The proteins to search among, as they were before any were appended.
        uses: The kinds of evidence in use. A protein that lacks one of them gets its best hit that
            has it, even if DIAMOND's list was full before it reached that hit.
    """
    if not len(rows := unsearched(proteins, rows)):
        return proteins
    targets = require_search(reference or proteins)
    assert proteins.sequences is not None
    queries = proteins.sequences.take(rows)
    found = ReferenceDatabase(targets, np.flatnonzero(targets.present)).hits(queries)
    full = found.lengths >= diamond.MAX_TARGETS
    for kind in (kind for kind in BORROWABLE if kind in uses):
        has = getattr(proteins, kind).present
        if len(crowded := np.flatnonzero(full & ~has[rows] & (found.best(has) < 0))):
            donors = np.flatnonzero(targets.present & has[: len(targets.present)])
            further = ReferenceDatabase(targets, donors).hits(queries.take(crowded))
            best = Alignments.of(further.take(np.arange(len(crowded)), most=1))
            best = best._replace(queries=crowded[best.queries])
            found = best_first([Alignments.of(found), best], len(rows))
    found = found.where(found.targets != proteins.origin[rows][found.owners])

    places = np.arange(len(proteins))
    places[rows] = len(proteins) + np.arange(len(rows))
    earlier = proteins.hits or Hits.unsearched(len(proteins))
    return replace(proteins, hits=earlier.concat(found).take(places))
