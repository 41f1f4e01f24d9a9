"""Clusters of similar sequences, so that a split can keep relatives on one side."""

import shutil

import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.evidence import Hits, Sequences
from gograph.core.proteins import Proteins
from gograph.homology import diamond
from gograph.homology.database import ReferenceDatabase

COVERAGE = 0.5  # of the shorter sequence, so that one short domain in common joins nothing
QUICK_FROM = 50  # per cent identity; from here up, DIAMOND's default mode is sensitive enough


def require_clustering() -> None:
    if not shutil.which("diamond"):
        raise GographError(
            "a split by sequence clusters needs DIAMOND, which is not installed; install it "
            f"({diamond.INSTALL}), give an all-against-all search as --hits, or accept relatives "
            "on both sides with --split random"
        )


def sequence_clusters(proteins: Proteins, rows: Ints, identity: float) -> Ints:
    """[proteins] a number for each one's cluster. Only `rows` are clustered; the rest stand alone.

    Two proteins are linked if their sequences are the same, or align at `identity` per cent or
    more over half of the shorter one. A cluster is all that a chain of links joins, so no link
    runs between two clusters. The proteins' own hits are used if they have any, and else DIAMOND.
    """
    sequences = proteins.sequences
    hits = proteins.hits.take(rows) if proteins.hits else _search(sequences, rows, identity)
    queries = rows[hits.owners]
    linked = np.isin(hits.targets, rows) & (hits.identity >= identity)
    pairs = [(queries[linked], hits.targets[linked])]
    if sequences:
        # Where a length or the span of an alignment is unknown, the link stands.
        shorter = np.minimum(sequences.lengths[queries], sequences.lengths[hits.targets])
        span = np.maximum(hits.query_spans, hits.target_spans)
        linked &= (span == 0) | (span >= COVERAGE * shorter)
        pairs = [(queries[linked], hits.targets[linked]), _copies(sequences, rows)]
    ends = tuple(map(np.concatenate, zip(*pairs, strict=True)))
    links = sparse.csr_array((np.ones(len(ends[0]), bool), ends), (len(proteins), len(proteins)))
    return np.asarray(sparse.csgraph.connected_components(links, directed=False)[1])


def _search(sequences: Sequences | None, rows: Ints, identity: float) -> Hits:
    assert sequences is not None
    mode = () if identity >= QUICK_FROM else ("--sensitive",)
    settings = (*mode, *(each for each in diamond.SETTINGS if each != "--more-sensitive"))
    database = ReferenceDatabase(sequences, rows[sequences.present[rows]], settings)
    return database.hits(sequences.take(rows))


def _copies(sequences: Sequences, rows: Ints) -> tuple[Ints, Ints]:
    """Each row and the first with its sequence. A search misses short or repetitive copies."""
    rows, first = rows[sequences.present[rows]], dict[bytes, int]()
    return rows, np.fromiter((first.setdefault(sequences[row], row) for row in rows), np.int64)
