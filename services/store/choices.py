"""Mutes and acknowledgements. Nothing can fetch these again, so they have a file of their own."""

import sqlite3

from services.core.errors import UserError
from services.core.paths import data_dir
from services.sources.spec import ExchangeSource, Source
from services.store.database import Database
from services.store.names import owner_name

MIGRATIONS = (
    """
    CREATE TABLE choices (
        owner TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (owner, kind, name)
    )
    """,
    # Format 2: `format_1.py` moves each market's positions to its book. Earlier releases would miss them.
    # Format 1 also took the TSLA of Hyperliquid's XYZ-TSLA for a quote, and so kept a book apart for it.
    """
    UPDATE OR IGNORE choices SET owner = 'hyperliquid-USDC-' || substr(owner, -10)
    WHERE owner GLOB 'hyperliquid-*'
        AND substr(owner, 13, length(owner) - 23) NOT IN ('USDC', 'USDE', 'USDH', 'USDT', 'USDT0')
    """,
)
_SET = "INSERT OR IGNORE INTO choices VALUES (?, ?, ?, '')"
_CLEAR = "DELETE FROM choices WHERE (owner, kind, name) = (?, ?, ?)"


def choices_database() -> Database:
    return Database(data_dir() / "choices.sqlite", MIGRATIONS)


class Choices:
    """A market's mutes and acknowledgements. What cannot be saved holds in memory, and `problem` says why."""

    def __init__(self, source: Source) -> None:
        self.muted: frozenset[str] = frozenset()
        self.acknowledged: frozenset[str] = frozenset()
        self._owner = owner_name(source)
        # A replay raises its incidents afresh on every launch.
        self._keeps_acknowledged = isinstance(source, ExchangeSource)
        self._database: Database | None = None
        self._refusal = ""
        try:
            database = choices_database()
            database.open(self._read)
            self._database = database
        except UserError as error:
            self._refusal = f"{error} Until then, mutes and acknowledgements are neither loaded nor saved."

    @property
    def problem(self) -> str:
        return (self._database.unsaved or self._database.damage) if self._database else self._refusal

    def mute(self, asset: str, muted: bool) -> None:
        self.muted = self.muted | {asset} if muted else self.muted - {asset}
        self._write("muted", asset, muted)

    def acknowledge(self, incident: str) -> None:
        self.acknowledged |= {incident}
        if self._keeps_acknowledged:
            self._write("acknowledged", incident, True)

    def refresh(self) -> None:
        """Save what could not be saved, or else take in what other programs have changed."""
        if not self._database:
            return
        if self._database.unsaved:
            self._database.commit()
        elif self._version != self._database.connection.execute("PRAGMA data_version").fetchone():
            self._read(self._database.connection)

    def close(self) -> None:
        if self._database:
            if self._database.unsaved:
                self._database.commit()
            self._database.close()

    def _read(self, connection: sqlite3.Connection) -> None:
        def of_kind(kind: str) -> frozenset[str]:
            query = "SELECT name FROM choices WHERE owner = ? AND kind = ?"
            return frozenset(name for (name,) in connection.execute(query, (self._owner, kind)))

        self._version = connection.execute("PRAGMA data_version").fetchone()
        self.muted, self.acknowledged = of_kind("muted"), self.acknowledged | of_kind("acknowledged")

    def _write(self, kind: str, name: str, is_set: bool) -> None:
        if self._database:
            self._database.queue_sql(_SET if is_set else _CLEAR, (self._owner, kind, name))
            self._database.commit()
