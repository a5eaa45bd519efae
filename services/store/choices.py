"""Positions, mutes and acknowledgements. Nothing can fetch these again, so they have a file of their own."""

import sqlite3

import msgspec

from services.core.errors import UserError
from services.core.paths import data_dir
from services.core.positions import Position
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
)


class Choices:
    """Each change is saved at once. Where it cannot be, it holds in memory and `problem` says why."""

    def __init__(self, source: Source) -> None:
        self.positions: dict[str, Position] = {}
        self.muted: frozenset[str] = frozenset()
        self.acknowledged: frozenset[str] = frozenset()
        self._owner = owner_name(source)
        # A replay raises its incidents afresh on every launch.
        self._keeps_acknowledged = isinstance(source, ExchangeSource)
        self._database: Database | None = None
        self._refusal = ""
        try:
            database = Database(data_dir() / "choices.sqlite", MIGRATIONS)
            database.open(self._read)
            self._database = database
        except UserError as error:
            self._refusal = f"{error} Until then, positions and mutes are neither loaded nor saved."

    @property
    def problem(self) -> str:
        return (self._database.unsaved or self._database.damage) if self._database else self._refusal

    def save_position(self, position: Position) -> None:
        self.positions[position.id] = position
        self._write("position", position.id, msgspec.json.encode(position).decode())

    def remove_position(self, position_id: str) -> None:
        self.positions.pop(position_id, None)
        self._write("position", position_id, None)

    def mute(self, asset: str, muted: bool) -> None:
        self.muted = self.muted | {asset} if muted else self.muted - {asset}
        self._write("muted", asset, "" if muted else None)

    def acknowledge(self, incident: str) -> None:
        self.acknowledged |= {incident}
        if self._keeps_acknowledged:
            self._write("acknowledged", incident, "")

    def retry(self) -> None:
        if self._database and self._database.unsaved:
            self._database.commit()

    def close(self) -> None:
        self.retry()
        if self._database:
            self._database.close()

    def _read(self, connection: sqlite3.Connection) -> None:
        def of_kind(kind: str) -> dict[str, str]:
            query = "SELECT name, value FROM choices WHERE owner = ? AND kind = ? ORDER BY rowid"
            return dict(connection.execute(query, (self._owner, kind)))

        self.positions = {
            name: msgspec.json.decode(value, type=Position) for name, value in of_kind("position").items()
        }
        self.muted, self.acknowledged = frozenset(of_kind("muted")), frozenset(of_kind("acknowledged"))

    def _write(self, kind: str, name: str, value: str | None) -> None:
        if not self._database:
            return
        key = (self._owner, kind, name)
        if value is None:
            self._database.queue_sql("DELETE FROM choices WHERE (owner, kind, name) = (?, ?, ?)", key)
        else:
            self._database.queue_sql(
                "INSERT INTO choices VALUES (?, ?, ?, ?) "
                "ON CONFLICT (owner, kind, name) DO UPDATE SET value = excluded.value",
                (*key, value),
            )
        self._database.commit()
