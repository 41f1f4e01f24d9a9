"""Sequences checked once and kept in a temporary file, so that any number fit in fixed memory."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.fasta import Record, conflicting, say_repeats


class Spool:
    """Records in the order given, each id once. `count` and `sequences` leave out empty ones."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE records (id TEXT UNIQUE, sequence BLOB, taxon INTEGER)")
        self._hash = hashlib.sha256()
        self.count = self.residues = self.longest_id = 0
        self.empty: list[str] = []  # the ids that were given no residues

    def __len__(self) -> int:
        return self.count + len(self.empty)

    def add(self, source: PathLike, records: Iterable[Record]) -> None:
        execute, repeats = self._connection.execute, 0
        for record in records:
            name, sequence, taxon = record
            if not execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", record).rowcount:
                (earlier,) = execute("SELECT sequence FROM records WHERE id = ?", [name]).fetchone()
                if earlier != sequence:
                    raise conflicting(source, name)
                repeats += 1
                continue
            self._hash.update(b">%s %d\n%s\n" % (name.encode(), taxon, sequence))
            if sequence:
                self.count += 1
                self.residues += len(sequence)
                self.longest_id = max(self.longest_id, len(name))
            else:
                self.empty.append(name)
        say_repeats(source, repeats)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def take(self, positions: Iterable[int]) -> list[Record]:
        execute, query = self._connection.execute, "SELECT * FROM records WHERE rowid = ?"
        return [Record(*execute(query, [int(at) + 1]).fetchone()) for at in positions]

    def ids(self, with_empty: bool = False) -> Iterator[str]:
        return self._column("id", with_empty)

    def sequences(self) -> Iterator[bytes]:
        return self._column("sequence")

    def count_longer_than(self, residues: int) -> int:
        query = "SELECT count(*) FROM records WHERE length(sequence) > ?"
        return self._connection.execute(query, [residues]).fetchone()[0]

    def _column(self, name: str, with_empty: bool = False) -> Iterator[Any]:
        query = f"SELECT {name} FROM records WHERE ? OR length(sequence) ORDER BY rowid"
        return (value for (value,) in self._connection.execute(query, [with_empty]))


@contextmanager
def open_spool() -> Iterator[Spool]:
    """An empty spool. SQLite unlinks its file at once, so not even a kill leaves it behind."""
    try:
        with closing(sqlite3.connect("")) as connection:
            yield Spool(connection)
    except sqlite3.Error as error:
        raise GographError(
            f"the sequences do not fit in the temporary folder ({error}); free some disk space, "
            "or move it with TMPDIR"
        ) from None
