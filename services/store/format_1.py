"""Reads format 1's positions from `choices.sqlite`, and their progress from the market stores."""

import re
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass, field

import msgspec

from models.pairs.spread import Reference
from services.core.alerts import Alert, Kind, Severity
from services.core.baskets import Basket
from services.core.book import HedgeTest, Latch, PositionState
from services.core.errors import UserError
from services.core.events.base import StoredSentence
from services.core.paths import data_dir
from services.core.positions import Fill, FrozenSpread, Levels, Position, Rules
from services.store.choices import choices_database

_ROWS = "FROM choices WHERE owner = ? AND kind = 'position'"
_PAIR_ALERTS = """
    SELECT json_extract(alert, '$.time_ms'), json_extract(alert, '$.incident'),
        json_extract(alert, '$.severity'),
        coalesce(json_extract(alert, '$.reason'), json_extract(alert, '$.event.text'))
    FROM alerts WHERE news AND json_extract(alert, '$.incident') LIKE 'pair:%' ORDER BY id
"""


class _OldLeg(msgspec.Struct):
    quantity: float
    price: float


class _OldPosition(msgspec.Struct):
    id: str
    a: str
    b: str
    opened_ms: int
    recorded_ms: int
    interval_ms: int
    reference: Reference
    opened_z: float
    levels: Levels
    legs: tuple[_OldLeg, _OldLeg] | None


class _OldWatch(msgspec.Struct):
    last_ms: int
    test: list[float]
    side: float
    resting: dict[str, int]
    broken_ms: int | None
    quiet_bars: int
    ended: bool


class _OldWatcher(msgspec.Struct):
    watches: dict[str, _OldWatch]


@dataclass
class OldPositions:
    positions: tuple[Position, ...] = ()
    states: dict[str, PositionState] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    """Those whose rules are still latched."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The best name that can be found for each damaged row, by id."""


def read_old_positions(owner: str) -> OldPositions:
    """A market's positions in format 1. Raises `UserError` if the file of choices cannot be opened."""
    old = OldPositions()
    query = f"SELECT name, CAST(value AS BLOB) {_ROWS} ORDER BY rowid"
    with closing(choices_database()) as database:
        rows = database.open(lambda connection: connection.execute(query, (owner,)).fetchall())
    for id_, value in rows:
        try:
            old.positions += (_position(msgspec.json.decode(value, type=_OldPosition)),)
        except (ValueError, UserError):
            names = re.findall(r'"[ab]":"([^"]+)"', value.decode(errors="replace"))
            old.unreadable[id_] = "/".join(names) or f"position {id_}"
    for path in sorted(data_dir().glob("*-*.sqlite")) if old.positions else ():
        # A store that cannot be read only means that its positions are followed from their entry.
        with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(path)) as connection:
            _read_progress(connection, old)
    return old


def forget_old_positions(owner: str, moved: Collection[str]) -> None:
    """Delete the rows that have moved, and set the damaged ones aside. Raises `UserError`."""
    with closing(choices_database()) as database:
        database.open(lambda _: None)
        database.queue_sql(f"DELETE {_ROWS} AND name = ?", *((owner, id_) for id_ in moved))
        database.queue_sql(
            "UPDATE choices SET kind = 'damaged position' WHERE owner = ? AND kind = 'position'", (owner,)
        )
        if not database.commit():
            raise UserError(database.unsaved)


def _position(old: _OldPosition) -> Position:
    legs = zip((old.a, old.b), old.legs or (), strict=False)
    fills = tuple(Fill(old.opened_ms, asset, leg.quantity, leg.price) for asset, leg in legs)
    side = (-1 if fills[0].quantity > 0 else 1) if fills else 0
    spread = FrozenSpread(Basket((old.a,)), Basket((old.b,)), old.reference, old.opened_z, side)
    return Position(old.id, fills, old.opened_ms, old.recorded_ms, old.interval_ms, spread, Rules(old.levels))


def _read_progress(connection: sqlite3.Connection, old: OldPositions) -> None:
    """Add a store's states and alerts to `old`. Of several watchlists, the one that got furthest counts."""
    told = connection.execute(_PAIR_ALERTS).fetchall()
    query = "SELECT json_extract(about, '$.interval_ms'), watcher FROM watchlists WHERE watcher IS NOT NULL"
    for interval_ms, watcher in connection.execute(query).fetchall():
        watches = msgspec.json.decode(watcher, type=_OldWatcher).watches
        for position in (each for each in old.positions if each.id in watches):
            alerts = {
                incident.split(":")[2]: Alert(
                    time_ms,
                    StoredSentence(Kind.PAIR, text),
                    None,
                    Severity(severity),
                    None,
                    incident,
                    position.assets,
                    True,
                )
                for time_ms, incident, severity, text in told
                if incident.split(":")[1] == position.id
            }
            state = _state(position, watches[position.id], interval_ms, alerts)
            if position.id not in old.states or state.closed_ms > old.states[position.id].closed_ms:
                old.states[position.id] = state
                latched = {latch.incident for latch in state.latches.values()}
                old.alerts += [alert for alert in alerts.values() if alert.incident in latched]


def _state(position: Position, watch: _OldWatch, interval_ms: int, alerts: dict[str, Alert]) -> PositionState:
    """Convert a position's progress. A stop or a break that was never told stays unlatched, to alert now."""
    closed_ms = max(watch.last_ms + interval_ms, position.opened_ms + position.interval_ms)
    state = PositionState(position.name, watch.last_ms, closed_ms)
    for rule in watch.resting:
        if (level := getattr(position.rules.levels, rule)) is not None and (rule in alerts or rule != "stop"):
            state.latches[rule] = Latch(alerts[rule].incident if rule in alerts else None, level, 0)
    broken = watch.broken_ms is not None
    if broken and "break" in alerts:
        state.latches["hedge"] = Latch(alerts["break"].incident, 0.0, 0)
    # The test has since gained three counters: climbing, quiet and broken bars.
    memory = [*watch.test[:3], 0.0, float(watch.quiet_bars), float(broken), *watch.test[3:]]
    state.hedge = HedgeTest(closed_ms, memory=memory, broken=broken)
    state.side = int(watch.side) if position.is_star and "exit" not in watch.resting else 0
    if watch.ended:
        state.prices = {leg.asset: leg.entry_price for leg in position.legs}
    return state
