"""Each protein's homologues among the reference proteins: the user's, or else DIAMOND's."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from gograph.core.arrays import Bools, Ints
from gograph.core.errors import GographError
from gograph.core.evidence import Hits, Sequences
from gograph.core.files import PathLike
from gograph.core.proteins import Proteins
from gograph.data import hit_table
from gograph.data.coverage import CoverageReport
from gograph.data.gather import finder, gather_hits
from gograph.formats.text import expand
from gograph.homology.database import ReferenceDatabase
from gograph.homology.diamond import MAX_TARGETS, require_diamond


@dataclass(frozen=True, eq=False)
class ExtendedSequences(Sequences):
    """With new proteins' sequences, which are searched with but never searched for."""

    reference: Sequences


_libraries: WeakKeyDictionary[Sequences, dict[bytes, ReferenceDatabase]] = WeakKeyDictionary()


def _reference(proteins: Proteins) -> Sequences | None:
    sequences = proteins.sequences
    return sequences.reference if isinstance(sequences, ExtendedSequences) else sequences


def _library(proteins: Proteins, among: Bools | None = None) -> ReferenceDatabase:
    """Kept while its sequences are, since naming it means reading them all."""
    sequences = _reference(proteins)
    assert sequences is not None
    lengths = sequences.lengths[: proteins.reference]
    chosen = lengths > 0 if among is None else (lengths > 0) & among[: len(lengths)]
    known, key = _libraries.setdefault(sequences, {}), chosen.tobytes()
    if key not in known:
        view = Sequences(sequences.offsets, sequences.letters)  # or the key would never be freed
        known[key] = ReferenceDatabase(view, np.flatnonzero(chosen), int(lengths.sum()))
    return known[key]


def _given(proteins: Proteins) -> int:
    """How many rows the user's hits speak for: proteins appended without any are searched."""
    return len(proteins.hits.offsets) - 1 if proteins.hits else 0


def _require_sequences(proteins: Proteins) -> Sequences:
    reference = _reference(proteins)
    if proteins.sequences is None or reference is None or not reference.present.any():
        raise GographError(
            "this needs homology hits, and the dataset has no sequences to search; "
            "give --hits, or prepare it with --sequences"
        )
    return proteins.sequences


def require_hits(proteins: Proteins) -> None:
    """Stops, before any long work, unless every protein's hits are given or can be searched for."""
    if _given(proteins) < len(proteins):
        _require_sequences(proteins)
        require_diamond()


def _searched(proteins: Proteins, rows: Ints, among: Bools | None = None) -> Hits:
    if not len(rows):
        return hit_table.no_hits(0)
    sequences = _require_sequences(proteins)
    return _library(proteins, among).hits([sequences[row] for row in rows])


def _without_self(hits: Hits, rows: Ints) -> Hits:
    return hit_table.where(hits, hits.targets != rows[hit_table.owners(hits)])


def _all_hits(proteins: Proteins, rows: Ints) -> Hits:
    given = rows < _given(proteins)
    if proteins.hits is None or not given.any():
        return _searched(proteins, rows)
    stored = hit_table.of_queries(proteins.hits, rows[given])
    if given.all():
        return stored
    both = hit_table.stacked([stored, _searched(proteins, rows[~given])])
    return hit_table.of_queries(both, np.argsort(np.argsort(~given, kind="stable")))


def hits_for(proteins: Proteins, rows: Ints) -> Hits:
    """The hits of each of `rows`, in order. Ask for many at once: a search is slow to start."""
    rows = np.asarray(rows, np.int64)
    return _without_self(_all_hits(proteins, rows), rows)


def _first(hits: Hits, rows: Ints, among: Bools) -> Ints:
    hits = _without_self(hits, rows)
    hits = hit_table.where(hits, among[hits.targets])
    return np.where(hits.present, np.append(hits.targets, -1)[hits.offsets[:-1]], -1)


def best_hits(proteins: Proteins, rows: Ints, among: Bools) -> Ints:
    """Each row's hit with the highest bit score among the marked proteins, or -1."""
    rows = np.asarray(rows, np.int64)
    hits = _all_hits(proteins, rows)
    best = _first(hits, rows, among)
    # A full list may have been cut before it reached the marked proteins.
    crowded = (best < 0) & (np.diff(hits.offsets) >= MAX_TARGETS) & (rows >= _given(proteins))
    best[crowded] = _first(_searched(proteins, rows[crowded], among), rows[crowded], among)
    return best


def with_hits(proteins: Proteins, path: PathLike) -> Proteins:
    """The proteins with a file's hits added to any that they have."""
    report = CoverageReport("dataset's", proteins.ids, np.ones(len(proteins), bool))
    find = finder(proteins.index)
    hits = proteins.hits
    for file in expand(path):
        hits = gather_hits(file, find, find, report, hits)
    return replace(proteins, hits=hits)
