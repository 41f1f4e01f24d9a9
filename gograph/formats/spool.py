"""Sequences checked once and kept in a temporary file, so that any number fit in fixed memory."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from gograph.core.errors import GographError
from gograph.core.files import PathLike
from gograph.formats.fasta import Record, conflicting


class Spool:
    """The records that have residues, in the order given, each id once."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE records (id TEXT UNIQUE, sequence BLOB)")
        self._hash = hashlib.sha256()
        self.count = self.residues = self.longest_id = 0
        self.empty: list[str] = []  # the ids that were given no residues

    def add(self, source: PathLike, records: Iterable[Record]) -> None:
        execute = self._connection.execute
        for name, sequence, _ in records:
            if not execute(
                "INSERT OR IGNORE INTO records VALUES (?, ?)", [name, sequence]
            ).rowcount:
                (earlier,) = execute("SELECT sequence FROM records WHERE id = ?", [name]).fetchone()
                if earlier != sequence:
                    raise conflicting(source, name)
            elif sequence:
                self.count += 1
                self.residues += len(sequence)
                self.longest_id = max(self.longest_id, len(name))
                self._hash.update(b">%s\n%s\n" % (name.encode(), sequence))
            else:
                self.empty.append(name)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def ids(self) -> Iterator[str]:
        return (name for (name,) in self._column("id"))

    def sequences(self) -> Iterator[bytes]:
        return (sequence for (sequence,) in self._column("sequence"))

    def count_longer_than(self, residues: int) -> int:
        query = "SELECT count(*) FROM records WHERE length(sequence) > ?"
        return self._connection.execute(query, [residues]).fetchone()[0]

    def _column(self, name: str) -> sqlite3.Cursor:
        query = f"SELECT {name} FROM records WHERE length(sequence) ORDER BY rowid"
        return self._connection.execute(query)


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
