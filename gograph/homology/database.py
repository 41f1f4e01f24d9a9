"""The reference sequences as a search database, with a cache so that no query is searched twice."""

import hashlib
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from gograph.core.alignments import best_first
from gograph.core.arrays import Ints, offsets_of
from gograph.core.cache import SequenceCache, sequence_cache
from gograph.core.evidence import Hits, Sequences
from gograph.core.files import cache_folder
from gograph.core.progress import progress, say
from gograph.homology import diamond

BATCH = 20_000  # queries; each run of DIAMOND indexes the targets anew

# A cached hit. Its target is a position in the database, so the cache outlives a renaming.
_RECORD = np.dtype([(name, getattr(Hits.unsearched(0), name).dtype) for name in Hits.BY_ENTRY])


class ReferenceDatabase:
    """The sequences of `rows` as targets. E-values are those of a search in all `sequences`."""

    def __init__(
        self, sequences: Sequences, rows: Ints, settings: tuple[str, ...] = diamond.SETTINGS
    ) -> None:
        self.sequences, self.letters = sequences, int(sequences.lengths.sum())
        self.settings = settings
        keys = np.array([hashlib.sha256(sequences[row]).hexdigest()[:32] for row in rows], "S32")
        order = np.argsort(keys, kind="stable")
        self.rows = rows[order].astype(np.int32)
        search = repr((_RECORD.descr, diamond.version(), settings, self.letters))
        self.name = hashlib.sha256(search.encode() + keys[order].tobytes()).hexdigest()[:32]

    def hits(self, queries: Sequences) -> Hits:
        """Each query's hits, itself included if it is a target. An empty sequence has none."""
        listed = [queries[row] * bool(len(self.rows)) for row in range(len(queries.lengths))]
        with sequence_cache("homology", self.name) as cache:
            if missing := cache.missing(filter(None, listed)):
                with self._lock():
                    self._search(cache.missing(missing), cache)  # less what others found meanwhile
            stored = [cache.get(query) or b"" for query in listed]
        records = np.frombuffer(b"".join(stored), _RECORD)
        columns = {name: records[name].copy() for name in Hits.BY_ENTRY}
        columns["targets"] = self.rows[columns["targets"]]
        lengths = np.fromiter(map(len, stored), np.int64) // _RECORD.itemsize
        return Hits(offsets_of(lengths), searched=np.ones(len(listed), bool), **columns)

    def _search(self, queries: list[bytes], cache: SequenceCache) -> None:
        """An interruption loses only the batch under way."""
        targets = [self.sequences[row] for row in self.rows]
        with (
            tempfile.TemporaryDirectory(prefix="gograph-diamond-") as scratch,
            progress(f"Searching {len(queries):,} sequences with DIAMOND", len(queries)) as advance,
        ):
            for start in range(0, len(queries), BATCH):
                batch = queries[start : start + BATCH]
                found = diamond.search(
                    batch, targets, self.letters, Path(scratch), advance, self.settings
                )
                hits = best_first([found], len(batch))
                records = np.rec.fromarrays([getattr(hits, n) for n in Hits.BY_ENTRY], _RECORD)
                cache.put(batch, map(np.ndarray.tobytes, np.split(records, hits.offsets[1:-1])))

    def _lock(self) -> AbstractContextManager[Any]:
        lock = FileLock(cache_folder("homology") / f"{self.name}.lock")
        try:
            return lock.acquire(timeout=0)
        except Timeout:
            say("Waiting for another gograph process that is searching the same reference")
            return lock.acquire()
