"""Results that are slow to compute, kept between commands under a hash of each sequence."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from gograph.core.errors import GographError
from gograph.core.files import cache_folder


class SequenceCache:
    """Bytes for each sequence. Several processes can use one cache at the same time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, sequence: bytes) -> bytes | None:
        query = "SELECT value FROM results WHERE key = ?"
        found = self._connection.execute(query, [_key(sequence)]).fetchone()
        return found and found[0]

    def missing(self, sequences: Iterable[bytes]) -> list[bytes]:
        """The distinct sequences that have no value yet."""
        query = "SELECT 1 FROM results WHERE key = ?"
        distinct = dict.fromkeys(sequences)
        return [s for s in distinct if not self._connection.execute(query, [_key(s)]).fetchone()]

    def put(self, sequences: Iterable[bytes], values: Iterable[bytes]) -> None:
        """All or none are stored, so an interruption leaves no part of a batch."""
        with self._connection:
            rows = zip(map(_key, sequences), values, strict=True)
            self._connection.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", rows)


def _key(sequence: bytes) -> bytes:
    return hashlib.sha256(sequence).digest()


@contextmanager
def sequence_cache(folder: str, name: str) -> Iterator[SequenceCache]:
    """Opens a cache. Its `name` must stand for all that decides a value, the sequence apart."""
    path = cache_folder(folder) / f"{name}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            connection.execute(
                "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB)"
            )
            yield SequenceCache(connection)
    except sqlite3.Error as error:
        raise GographError(
            f"the cache {path} cannot be used ({error}); delete it, or move it with GOGRAPH_CACHE"
        ) from None
