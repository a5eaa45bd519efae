"""One SQLite file: opening it safely, upgrading its format, and writes that outlast a full disk."""

import logging
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from services.core.errors import UserError
from services.core.paths import set_aside

Write = Callable[[sqlite3.Connection], object]

_Contents = TypeVar("_Contents")
_BUSY_WAIT_S = 10
_DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_log = logging.getLogger(__name__)


class Database:
    """A connection for one thread, with a queue of writes.

    Migration n takes a file from format n to n + 1. Once released, it never changes.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self.damage = ""
        """Says where a damaged file went."""
        self.unsaved = ""
        """Why the last commit failed."""
        self._migrations = migrations
        self._queued: list[Write] = []

    def open(self, read: Callable[[sqlite3.Connection], _Contents]) -> _Contents:
        """Return what `read` finds. A damaged file is kept under another name, and a fresh one begun."""
        try:
            with FileLock(f"{self.path}.lock"):
                try:
                    return self._open(read)
                except (sqlite3.DatabaseError, ValueError) as error:
                    if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF not in _DAMAGE_CODES:
                        raise
                    self._set_aside(error)
                return self._open(read)
        except (sqlite3.Error, OSError) as error:
            raise UserError(
                f"The store {self.path} cannot be opened ({error}). Check that its disk has room and that "
                "you may write there."
            ) from error

    def queue(self, write: Write) -> None:
        """Make it part of the next commit that succeeds."""
        self._queued.append(write)

    def queue_sql(self, statement: str, *rows: Sequence[Any]) -> None:
        if rows:
            self.queue(lambda connection: connection.executemany(statement, rows))

    def commit(self, first: Sequence[Write] = (), last: Sequence[Write] = ()) -> bool:
        """Run these around the queue, as one transaction. If it fails, only the queue waits for the next."""
        try:
            with self.connection:
                self.connection.execute("BEGIN IMMEDIATE")
                for write in (*first, *self._queued, *last):
                    write(self.connection)
        except sqlite3.DatabaseError as error:
            if not self.unsaved:
                _log.warning("Cannot write to %s: %s", self.path, error)
            self.unsaved = (
                f"Nothing can be saved in {self.path} ({error}). Monitoring goes on, and what is in memory "
                "will be saved once that is put right."
            )
            return False
        self._queued.clear()
        self.unsaved = ""
        return True

    def close(self) -> None:
        if hasattr(self, "connection"):
            self.connection.close()

    def _open(self, read: Callable[[sqlite3.Connection], _Contents]) -> _Contents:
        self.connection = sqlite3.connect(self.path, timeout=_BUSY_WAIT_S, isolation_level=None)
        try:
            self._upgrade()
            return read(self.connection)
        except BaseException:
            self.close()
            raise

    def _upgrade(self) -> None:
        run = self.connection.execute
        (found,) = run("PRAGMA user_version").fetchone()
        if found > len(self._migrations):
            raise UserError(
                f"The store {self.path} is from a newer lassowatch, and is left as it is. Upgrade, or "
                "set LASSOWATCH_HOME to another folder."
            )
        if run("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise ValueError("its pages do not add up")
        run("PRAGMA journal_mode = WAL")
        run("PRAGMA synchronous = NORMAL")  # In WAL mode, even a power cut leaves the file whole.
        for done, step in enumerate(self._migrations[found:], start=found + 1):
            self.connection.executescript(f"BEGIN; {step}; PRAGMA user_version = {done}; COMMIT")

    def _set_aside(self, error: Exception) -> None:
        kept = set_aside(self.path)
        if (journal := Path(f"{self.path}-wal")).exists():
            journal.rename(f"{kept}-wal")
        self.damage = f"A damaged store ({error}) is kept as {kept}, and a new one has been begun."
        _log.warning("%s", self.damage)
