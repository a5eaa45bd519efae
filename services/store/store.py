"""One watchlist's part of a market's store."""

import secrets
import sqlite3
import time
from collections.abc import Sequence

import msgspec
from filelock import FileLock, Timeout

from services.core.alerts import Alert
from services.core.deliveries import Delivery
from services.core.errors import UserError
from services.core.paths import data_dir
from services.core.prices import Prices
from services.engine.engine import Engine
from services.engine.history import History
from services.sources.spec import ExchangeSource
from services.store.database import Database
from services.store.names import former_watchlist_name, market_name, watchlist_coins, watchlist_name
from services.store.rows import candle_rows, layout_of, overlaid, score_rows
from services.store.schema import MIGRATIONS, Saved, Scoring, Watchlist, read_saved, select_candles

KEPT_ALERTS = 10_000
UNUSED_DAYS = 90
"""After these, a watchlist that nobody watches loses its bars."""

_CACHE_EVERY_BARS = 50  # The engine's state is far larger than a bar, and a restart replays the rest.


class Store:
    """Saves one watchlist, from one thread. Changes gather until a commit, which saves all or none."""

    def __init__(self, source: ExchangeSource) -> None:
        self._source = source
        self._name = watchlist_name(source)
        self._database = Database(data_dir() / f"{market_name(source)}.sqlite", MIGRATIONS)
        self._lock = FileLock(self._database.path.with_suffix(f".{self._name}.lock"))
        # Not SQLite's to choose, as a full disk can hold up the first commit.
        self._id = secrets.randbits(31)
        self._scoring: Scoring | None = None
        self._scored_ms = self._cached_ms = 0
        self._bars_unsaved = False

    def claim(self) -> bool:
        """Try to become the watchlist's one monitor. Only that one may commit."""
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        except OSError as error:
            raise UserError(
                f"The store {self._database.path} cannot be opened ({error.strerror})."
            ) from error
        return True

    def is_free(self) -> bool:
        """Whether the monitor that had the watchlist has ended."""
        free = self.claim()
        self._lock.release()
        return free

    def open(self, afresh: bool = False) -> Saved:
        """Load what is stored. `afresh` leaves the coins and bars behind, as soon as new ones arrive."""

        def read(connection: sqlite3.Connection) -> Saved:
            self._take_former_name(connection)
            return read_saved(connection, self._name, self._source.history, afresh)

        saved = self._database.open(read)
        if saved.watchlist_id is not None:
            self._id = saved.watchlist_id
        self._retire("used_s < ? AND id != ?", int(time.time()) - UNUSED_DAYS * 86_400, self._id)
        if saved.history:
            self._scoring = saved.scoring
            self._scored_ms = int(saved.history.times[-1])
        return saved

    def close(self) -> None:
        self._database.close()
        self._lock.release()

    @property
    def problem(self) -> str:
        return self._database.unsaved or self._database.damage

    def begin(self, candles: Prices) -> None:
        """Fix the watchlist's coins and its first bar, before anything is scored."""
        about = Watchlist(tuple(sorted(candles.assets)), candles.interval_ms, self._source.history)
        self._retire("name = ?", self._name)
        self._database.queue_sql(
            "INSERT INTO watchlists (id, name, about, used_s) VALUES (?, ?, ?, ?)",
            (self._id, self._name, _json(about), int(time.time())),
        )
        self._database.queue(lambda connection: self._insert_candles(connection, candles))

    def correct(self, revised: Prices) -> None:
        def write(connection: sqlite3.Connection) -> None:
            query = "SELECT row, volumes FROM candles WHERE watchlist = ? AND time_ms = ?"
            for time_ms, *parts in candle_rows(revised):
                old = connection.execute(query, (self._id, time_ms)).fetchone() or (None, None)
                row = (self._id, time_ms, *map(overlaid, parts, old))
                connection.execute("REPLACE INTO candles VALUES (?, ?, ?, ?)", row)

        self._database.queue(write)

    def candles(self, history: History) -> Prices:
        """The prices behind `history`, with their corrections unless the store is lagging."""
        if self._database.unsaved:
            return history.prices
        return select_candles(self._database.connection, self._id, history.assets, history.interval_ms)

    def add_alerts(self, alerts: Sequence[Alert], news: bool) -> None:
        insert = "INSERT INTO alerts (watchlist, news, alert) VALUES (?, ?, ?)"
        self._database.queue_sql(insert, *((self._id, news, _json(alert)) for alert in alerts))
        if alerts:
            oldest = "SELECT id FROM alerts WHERE news = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
            self._database.queue_sql(f"DELETE FROM alerts WHERE id IN ({oldest})", (news, KEPT_ALERTS))

    def rewrite_scores(self) -> None:
        """Make the next commit of bars replace all the scores."""
        self._scoring = None

    def rescored(self, found: Sequence[Alert]) -> None:
        """Make the next commit replace the scores, and the alerts that were never news."""
        self.rewrite_scores()
        self._database.queue_sql("DELETE FROM alerts WHERE watchlist = ? AND NOT news", (self._id,))
        self.add_alerts(found, news=False)

    def add_pending(self, deliveries: Sequence[Delivery]) -> None:
        rows = ((self._name, _json(delivery)) for delivery in deliveries)
        self._database.queue_sql("INSERT INTO owed VALUES (?, ?)", *rows)

    def settle(self, deliveries: Sequence[Delivery]) -> None:
        def write(connection: sqlite3.Connection) -> None:
            # By value: a migrated row is not spelled as this release would write it.
            rows = connection.execute(
                "SELECT rowid, delivery FROM owed WHERE watchlist_name = ?", (self._name,)
            )
            settled = [
                (id_,) for id_, text in rows.fetchall() if msgspec.json.decode(text, type=Delivery) in done
            ]
            connection.executemany("DELETE FROM owed WHERE rowid = ?", settled)

        if done := set(deliveries):
            self._database.queue(write)

    def commit(self) -> None:
        """Save the gathered changes, without new bars."""
        if not self._bars_unsaved:  # Alerts must not get ahead of the bars that raised them.
            self._database.commit()

    def commit_bars(self, engine: Engine, news_from_ms: int | None, cache: bool = False) -> None:
        """Save them with every bar scored since the last success. `cache` saves the engine's state too."""
        snapshot = engine.snapshot()
        history, last_ms = snapshot.history, int(snapshot.history.times[-1])
        scoring = Scoring(snapshot.settings, layout_of(history))
        replacing = scoring != self._scoring
        new = history if replacing else history[history.bar_at(self._scored_ms) :]
        cache = cache or replacing or len(history) - history.bar_at(self._cached_ms) > _CACHE_EVERY_BARS

        def write_bars(connection: sqlite3.Connection) -> None:
            if replacing:
                connection.execute("DELETE FROM scores WHERE watchlist = ?", (self._id,))
            if cache:
                row = (self._id, _json(scoring), engine.save())
                connection.execute("REPLACE INTO scorings VALUES (?, ?, ?)", row)
            rows = ((self._id, *row) for row in score_rows(new))
            connection.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?, ?)", rows)
            self._insert_candles(connection, new.prices)

        def write_marks(connection: sqlite3.Connection) -> None:
            connection.execute(
                "UPDATE watchlists SET news_from_ms = ?, last_ms = ?, used_s = ? WHERE id = ?",
                (news_from_ms, last_ms, int(time.time()), self._id),
            )
            for table in ("candles", "scores"):
                expired = f"DELETE FROM {table} WHERE watchlist = ? AND time_ms < ?"
                connection.execute(expired, (self._id, int(history.times[0])))

        self._bars_unsaved = not self._database.commit([write_bars], [write_marks])
        if not self._bars_unsaved:
            self._scoring, self._scored_ms = scoring, last_ms
            self._cached_ms = last_ms if cache else self._cached_ms

    def _take_former_name(self, connection: sqlite3.Connection) -> None:
        """Rename what format 1 stored under a name that several lists shared, if it has this list's coins."""
        former = former_watchlist_name(self._source)
        if not self._source.symbols or former == self._name:
            return
        row = connection.execute("SELECT about FROM watchlists WHERE name = ?", (former,)).fetchone()
        if row and set(msgspec.json.decode(row[0], type=Watchlist).assets) == watchlist_coins(self._source):
            names = self._name, former
            connection.execute("UPDATE owed SET watchlist_name = ? WHERE watchlist_name = ?", names)
            connection.execute("UPDATE OR IGNORE watchlists SET name = ? WHERE name = ?", names)

    def _retire(self, condition: str, *values: object) -> None:
        """Delete all of these watchlists but the alerts that were news."""
        queue = self._database.queue_sql
        queue(f"UPDATE watchlists SET name = NULL, watcher = NULL WHERE {condition}", values)
        retired = "watchlist IN (SELECT id FROM watchlists WHERE name IS NULL)"
        for table in ("candles", "scores", "scorings"):
            queue(f"DELETE FROM {table} WHERE {retired}", ())
        queue(f"DELETE FROM alerts WHERE NOT news AND {retired}", ())

    def _insert_candles(self, connection: sqlite3.Connection, prices: Prices) -> None:
        rows = ((self._id, *row) for row in candle_rows(prices))
        connection.executemany("INSERT OR IGNORE INTO candles VALUES (?, ?, ?, ?)", rows)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
