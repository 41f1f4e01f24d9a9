"""DIAMOND's results, kept for each query sequence so that none is searched twice.

A cache folder belongs to one set of target sequences and one set of settings, whatever the
proteins are called. It holds files that never change, each with a batch of queries. An
interruption loses only the batch under way.
"""

import dataclasses
import hashlib
import tempfile
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from gograph.core.arrays import Ints
from gograph.core.evidence import Hits, Sequences
from gograph.core.files import cache_folder, replacing
from gograph.core.progress import progress, say
from gograph.data import hit_table
from gograph.homology import diamond

CACHE_VERSION = 1
BATCH = 20_000  # queries; each run of DIAMOND indexes the targets anew


def digest(sequence: bytes) -> bytes:
    return hashlib.sha256(sequence).hexdigest()[:32].encode()


class ReferenceDatabase:
    """Some rows' sequences as the targets of searches, with E-values as among `letters`."""

    def __init__(self, sequences: Sequences, rows: Ints, letters: int) -> None:
        self.sequences, self.letters = sequences, letters
        keys = np.array([digest(sequences[row]) for row in rows], "S32")
        order = np.argsort(keys, kind="stable")
        self.rows = rows[order].astype(np.int32)
        settings = repr((CACHE_VERSION, diamond.SETTINGS, letters)).encode()
        self.name = digest(settings + keys[order].tobytes()).decode()

    @cached_property
    def _targets(self) -> list[bytes]:
        return [self.sequences[row] for row in self.rows]

    def hits(self, queries: list[bytes]) -> Hits:
        """Each query's hits among the rows. An empty sequence has none."""
        if not len(self.rows):
            return hit_table.no_hits(len(queries))
        folder = cache_folder(f"homology/{self.name}")
        keys = [digest(query) for query in queries]
        missing = dict(zip(keys, queries, strict=True))
        found = {digest(b""): 0}  # a key's place among the queries of `pieces`
        pieces = [hit_table.no_hits(1)]
        missing.pop(digest(b""), None)

        def collect() -> None:
            for path in sorted(folder.glob("*.npz")):
                if missing and (entry := _read(path, missing)):
                    for key in entry[0]:
                        found[key] = len(found)
                        del missing[key]
                    pieces.append(entry[1])

        collect()
        if missing:
            with _lock(folder):
                collect()  # what another process found meanwhile
                self._search(missing, folder)
                collect()
        places = np.array([found[key] for key in keys], np.int64)
        hits = hit_table.of_queries(hit_table.stacked(pieces), places)
        return dataclasses.replace(hits, targets=self.rows[hits.targets])

    def _search(self, queries: dict[bytes, bytes], folder: Path) -> None:
        keys = sorted(queries)
        with (
            tempfile.TemporaryDirectory(prefix="gograph-diamond-") as scratch,
            progress(f"Searching {len(keys):,} sequences with DIAMOND", len(keys)) as advance,
        ):
            for start in range(0, len(keys), BATCH):
                batch = keys[start : start + BATCH]
                found = diamond.search(
                    [queries[key] for key in batch],
                    self._targets,
                    self.letters,
                    Path(scratch),
                    advance,
                )
                hits = hit_table.best_first([found], len(batch))
                path = folder / f"{digest(b''.join(batch)).decode()}.npz"
                with replacing(path) as draft:
                    np.savez(draft, keys=np.array(batch, "S32"), **vars(hits))


def _lock(folder: Path) -> Any:
    lock = FileLock(folder / "lock")
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        say("Waiting for another gograph process that is searching the same reference")
        return lock.acquire()


def _read(path: Path, wanted: dict[bytes, bytes]) -> tuple[list[bytes], Hits] | None:
    """The wanted keys that a file has, and their hits. A damaged file counts as none."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            keys = arrays["keys"].tolist()
            places = [place for place, key in enumerate(keys) if key in wanted]
            if not places:
                return None
            hits = Hits(*(arrays[field.name] for field in dataclasses.fields(Hits)))
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None
    return [keys[place] for place in places], hit_table.of_queries(hits, np.array(places))
