"""Keeps the funding that was fetched, since some venues forget it after three months."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np

from services.core.funding import NO_PAYMENTS, Payments
from services.core.paths import data_dir, set_aside
from services.sources.spec import ExchangeSource, market_id

_TABLE = """
CREATE TABLE IF NOT EXISTS payments (
    coin TEXT NOT NULL, time_ms INTEGER NOT NULL, rate REAL NOT NULL, PRIMARY KEY (coin, time_ms)
) WITHOUT ROWID
"""
_LOCKED_S = 1
_log = logging.getLogger(__name__)


class FundingArchive:
    """One file for a market, at any interval. Where it cannot be used, the venue is asked again."""

    def __init__(self, source: ExchangeSource, quote: str) -> None:
        server = hashlib.sha256(ascii((quote, (source.url or "").rstrip("/"))).encode()).hexdigest()[:10]
        self._path = data_dir() / f"funding-{market_id(source)}-{server}.sqlite"

    def read(self, coin: str) -> Payments:
        query = "SELECT time_ms, rate FROM payments WHERE coin = ? ORDER BY time_ms"
        with self._survivable(), closing(self._connect()) as connection:
            times, rates = np.array(connection.execute(query, (coin,)).fetchall()).reshape(-1, 2).T
            return times.astype(np.int64), rates.astype(np.float64)
        return NO_PAYMENTS

    def add(self, coin: str, payments: Payments) -> None:
        rows = [(coin, int(time_ms), float(rate)) for time_ms, rate in zip(*payments, strict=True)]
        with self._survivable(), closing(self._connect()) as connection, connection:
            connection.executemany("REPLACE INTO payments VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=_LOCKED_S)
        connection.execute(_TABLE)
        return connection

    @contextmanager
    def _survivable(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            _log.info("The funding in %s cannot be used: %s", self._path, error)
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with suppress(OSError):
                    set_aside(self._path)
