"""The format of a market's store, and what a monitor finds in it."""

import sqlite3
from dataclasses import dataclass, field

import msgspec

from services.core.alerts import Alert
from services.core.deliveries import Delivery
from services.core.prices import Prices
from services.core.settings import Settings
from services.engine.history import History
from services.store.rows import Layout, read_candles, read_scores

MIGRATIONS = (
    """
    CREATE TABLE watchlists (
        id INTEGER PRIMARY KEY,
        name TEXT UNIQUE,       -- NULL once retired: then only its alerts are kept
        about TEXT NOT NULL,    -- JSON
        news_from_ms INTEGER,   -- alerts of bars from here to last_ms were news
        last_ms INTEGER,
        used_s INTEGER NOT NULL,
        watcher BLOB
    );
    CREATE TABLE scorings (watchlist INTEGER PRIMARY KEY, about TEXT NOT NULL, engine BLOB);
    CREATE TABLE candles (       -- with later corrections
        watchlist INTEGER NOT NULL, time_ms INTEGER NOT NULL, row BLOB NOT NULL,
        PRIMARY KEY (watchlist, time_ms)
    );
    CREATE TABLE scores (        -- with the closes as sealed
        watchlist INTEGER NOT NULL, time_ms INTEGER NOT NULL, row BLOB NOT NULL,
        PRIMARY KEY (watchlist, time_ms)
    );
    CREATE TABLE alerts (
        id INTEGER PRIMARY KEY, watchlist INTEGER NOT NULL, news INTEGER NOT NULL, alert TEXT NOT NULL
    );
    CREATE TABLE owed (          -- notifications yet to be delivered
        watchlist_name TEXT NOT NULL, delivery TEXT NOT NULL
    )
    """,
    # Format 2: an alert holds an event where it held a sentence, and candles keep their volumes.
    """
    ALTER TABLE candles ADD COLUMN volumes BLOB;
    UPDATE alerts SET alert = json_set(
        json_remove(alert, '$.kind', '$.reason'),
        '$.event', json_object(
            'type', 'stored_sentence',
            'kind', json_extract(alert, '$.kind'), 'text', json_extract(alert, '$.reason')
        ),
        '$.held', json(iif(json_extract(alert, '$.kind') = 'pair', 'true', 'false'))
    );
    UPDATE owed SET delivery = json_set(
        json_remove(delivery, '$.alert.kind', '$.alert.reason'),
        '$.alert.event', json_object(
            'type', 'stored_sentence',
            'kind', json_extract(delivery, '$.alert.kind'), 'text', json_extract(delivery, '$.alert.reason')
        ),
        '$.alert.held', json(iif(json_extract(delivery, '$.alert.kind') = 'pair', 'true', 'false'))
    )
    """,
)


class Watchlist(msgspec.Struct, frozen=True):
    assets: tuple[str, ...]
    """In the order of their names."""
    interval_ms: int
    history: int
    """How many past bars were asked for."""


class Scoring(msgspec.Struct, frozen=True):
    settings: Settings
    layout: Layout


@dataclass(frozen=True)
class Coverage:
    """A stretch of bars in which the alerts of these assets were news."""

    assets: frozenset[str]
    first_ms: int
    last_ms: int


@dataclass
class Saved:
    raised: list[Alert] = field(default_factory=list)
    """What was news, under any watchlist of this market."""
    found: list[Alert] = field(default_factory=list)
    """What this watchlist's history holds besides."""
    pending: list[Delivery] = field(default_factory=list)
    other_coverage: list[Coverage] = field(default_factory=list)
    watchlist_id: int | None = None
    candles: Prices | None = None
    news_from_ms: int | None = None
    scoring: Scoring | None = None
    """None, like `history`, until the first scoring has run to its end."""
    history: History | None = None
    engine: bytes | None = None


def read_saved(connection: sqlite3.Connection, name: str, history: int, afresh: bool) -> Saved:
    """Load a watchlist. Its bars are left behind if `afresh`, or if a longer history is asked for."""
    saved = Saved()
    for id_, found_name, about, news_from_ms, last_ms in connection.execute(
        "SELECT id, name, about, news_from_ms, last_ms FROM watchlists"
    ).fetchall():
        watchlist = msgspec.json.decode(about, type=Watchlist)
        if found_name == name and not afresh and history <= watchlist.history:
            saved.watchlist_id, saved.news_from_ms = id_, news_from_ms
            _read_bars(connection, id_, watchlist, saved)
        elif news_from_ms is not None:
            saved.other_coverage.append(Coverage(frozenset(watchlist.assets), news_from_ms, last_ms))
    query = "SELECT news, alert FROM alerts WHERE news OR watchlist = ? ORDER BY id"
    for news, alert in connection.execute(query, (saved.watchlist_id,)):
        (saved.raised if news else saved.found).append(msgspec.json.decode(alert, type=Alert))
    owed = connection.execute("SELECT delivery FROM owed WHERE watchlist_name = ? ORDER BY rowid", (name,))
    saved.pending = [msgspec.json.decode(delivery, type=Delivery) for (delivery,) in owed]
    return saved


def select_candles(
    connection: sqlite3.Connection, id_: int, assets: tuple[str, ...], interval_ms: int
) -> Prices:
    query = "SELECT time_ms, row, volumes FROM candles WHERE watchlist = ? ORDER BY time_ms"
    return read_candles(connection.execute(query, (id_,)).fetchall(), assets, interval_ms)


def _read_bars(connection: sqlite3.Connection, id_: int, watchlist: Watchlist, saved: Saved) -> None:
    saved.candles = select_candles(connection, id_, watchlist.assets, watchlist.interval_ms)
    scoring = connection.execute("SELECT about, engine FROM scorings WHERE watchlist = ?", (id_,)).fetchone()
    if scoring:
        saved.scoring, saved.engine = msgspec.json.decode(scoring[0], type=Scoring), scoring[1]
        rows = connection.execute("SELECT row FROM scores WHERE watchlist = ? ORDER BY time_ms", (id_,))
        saved.history = read_scores(
            (row for (row,) in rows), saved.scoring.layout, watchlist.assets, watchlist.interval_ms
        )
