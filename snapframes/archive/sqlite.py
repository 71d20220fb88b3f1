"""An archive in one SQLite file, readable by its owner alone and safe under threads and processes."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from snapframes.archive.store import FORMAT_VERSION, check_version
from snapframes.errors import ArchiveError

_APPLICATION_ID = int.from_bytes(b"snpf")
_BUSY_SECONDS = 60
_SCHEMA = """CREATE TABLE objects (
    conversation TEXT NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (conversation, name))"""


class SQLiteStore:
    """Uses the rollback journal, not WAL, so that the archive stays one file and opens on a read-only disk."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        self._path = Path(path).expanduser().absolute()
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._process = 0
        if not self._path.exists():
            if not create:
                raise ArchiveError(f"there is no archive at {path}")
            try:
                os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
            except OSError as error:
                raise ArchiveError(f"cannot create the archive {path}: {error.strerror}") from error
        with self._database("open") as database:
            self._check(database)

    def put(self, conversation: str, objects: Mapping[str, bytes]) -> None:
        rows = [(conversation, name, data) for name, data in objects.items()]
        with self._database("write to") as database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany("INSERT OR REPLACE INTO objects VALUES (?, ?, ?)", rows)

    def get(self, conversation: str, name: str) -> bytes | None:
        with self._database("read") as database:
            query = "SELECT CAST(data AS BLOB) FROM objects WHERE conversation = ? AND name = ?"
            rows = database.execute(query, (conversation, name)).fetchall()
        return rows[0][0] if rows else None

    def names(self, conversation: str, prefix: str) -> list[str]:
        with self._database("read") as database:
            query = "SELECT name FROM objects WHERE conversation = ? AND name > ? AND name < ? ORDER BY name"
            return [name for (name,) in database.execute(query, (conversation, prefix, prefix + "~"))]

    def conversations(self) -> list[str]:
        with self._database("read") as database:
            return [name for (name,) in database.execute("SELECT DISTINCT conversation FROM objects ORDER BY 1")]

    def delete(self, conversation: str) -> None:
        with self._database("write to") as database:
            # Deleted history must not linger in the file's free pages.
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM objects WHERE conversation = ?", (conversation,))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def __del__(self) -> None:
        if self._connection and self._process == os.getpid():
            self._connection.close()

    def _check(self, database: sqlite3.Connection) -> None:
        def is_empty() -> bool:
            return not database.execute("SELECT 1 FROM sqlite_master").fetchall()

        if is_empty():
            database.execute("BEGIN IMMEDIATE")
            # Another process may have set it up while we waited.
            if is_empty():
                self._path.chmod(0o600)
                database.execute(_SCHEMA)
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ArchiveError(f"{self._path} is another program's database, not a snapframes archive")
        check_version(database.execute("PRAGMA user_version").fetchone()[0], self._path)

    @contextmanager
    def _database(self, action: str) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                # A connection must not be used across a fork.
                if self._connection is None or self._process != os.getpid():
                    self._process = os.getpid()
                    self._connection = sqlite3.connect(
                        self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
                    )
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
                damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in (
                    sqlite3.SQLITE_CORRUPT,
                    sqlite3.SQLITE_NOTADB,
                )
                cause = f"it is damaged or not an archive ({error})" if damaged else str(error)
                raise ArchiveError(f"cannot {action} the archive {self._path}: {cause}") from error
