"""Asking for one market's candles, page by page, and keeping only rows that can be trusted."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, interval_name, to_datetime
from services.sources.exchange.client import Client
from services.sources.exchange.coins import Market
from services.sources.exchange.faults import Remedy, RequestFault
from services.sources.spec import length_ms

_YEAR_FILES_FROM_MS = 4 * HOUR_MS
_NEWEST_ROWS = 5
_TIME, _CLOSE, _VOLUME = 0, 4, 5


@dataclass(frozen=True)
class Span:
    """The opening times of a first and a last bar."""

    first_ms: int
    last_ms: int

    def bars(self, interval_ms: int) -> int:
        return (self.last_ms - self.first_ms) // interval_ms + 1


@dataclass(frozen=True, eq=False)
class Candles:
    """One row per bar, in order."""

    times: Ints
    closes: Floats
    volumes: Floats
    """In coins; NaN where the venue gives none."""
    off_grid: Ints
    """The times of rows that were set aside."""

    def updated(self, newer: "Candles", oldest_ms: int) -> "Candles":
        """These from `oldest_ms` on, overwritten by `newer`. The same object if that changes nothing."""
        times, rows = np.unique(np.concatenate([newer.times, self.times]), return_index=True)
        rows, times = rows[times >= oldest_ms], times[times >= oldest_ms]
        closes = np.concatenate([newer.closes, self.closes])[rows]
        if np.array_equal(times, self.times) and np.array_equal(closes, self.closes):
            return self
        return Candles(times, closes, np.concatenate([newer.volumes, self.volumes])[rows], newer.off_grid)


NO_ROWS: Floats = np.empty((0, _VOLUME + 1))
NO_CANDLES = Candles(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0, np.int64))


def intervals_of(client: Client) -> dict[int, str]:
    """ccxt's name for each length of bar, shortest first. Weeks and months have no common grid."""
    lengths = {
        length_ms(name): name for name in client.api.timeframes if name not in client.venue.lacks_intervals
    }
    return {ms: lengths[ms] for ms in sorted(lengths) if ms >= MINUTE_MS and DAY_MS % ms == 0}


class CandleReader:
    """Requests candles of one interval. Rows are ccxt's: time, open, high, low, close and volume."""

    def __init__(self, client: Client, interval: str) -> None:
        self.client = client
        self.interval_ms = length_ms(interval)
        offered = intervals_of(client)
        if self.interval_ms not in offered:
            raise UserError(
                f"The interval {interval!r} cannot be watched on {client.venue.name}. "
                f"Choose from {', '.join(map(interval_name, offered))}."
            )
        self._timeframe = offered[self.interval_ms]
        venue = client.venue
        self._most_rows = min(venue.page_bars, (venue.page_ms or 2**62) // self.interval_ms)
        self.page_bars = self._most_rows - 2 * venue.margin_bars

    def pages(self, span: Span) -> list[Span]:
        """Cut `span` into the ranges of single requests, newest first."""
        pages, last_ms = [], span.last_ms
        while last_ms >= span.first_ms:
            pages.append(Span(max(self._page_start(last_ms), span.first_ms), last_ms))
            last_ms = pages[-1].first_ms - self.interval_ms
        return pages

    async def page(self, market: Market, span: Span) -> Floats:
        """One request's rows, unchecked. They may reach outside `span`."""
        venue = self.client.venue
        # ccxt cuts a reply at the limit, and repeated rows count towards it.
        limit = None if venue.files_by_date else min(2 * span.bars(self.interval_ms) + 2, self._most_rows)
        margin_ms = venue.margin_bars * self.interval_ms
        params: dict[str, Any] = {}
        if venue.takes_until:
            params["until"] = span.last_ms + (margin_ms or self.interval_ms - 1)
        if self._by_year:
            params["yyyymmdd"] = str(to_datetime(span.first_ms).year)
        try:
            rows = await self.client.api.fetch_ohlcv(
                market.symbol, self._timeframe, span.first_ms - margin_ms, limit, params
            )
        except RequestFault as fault:
            # There is no file for a date without trading.
            if not (venue.files_by_date and fault.remedy is Remedy.ASK_OTHERWISE):
                raise
            rows = []
        return _table(rows)

    async def newest(self, market: Market) -> Floats:
        """The last few rows, for a venue that can be asked without naming a time."""
        return _table(await self.client.api.fetch_ohlcv(market.symbol, self._timeframe, limit=_NEWEST_ROWS))

    def checked(self, pages: list[Floats], span: Span) -> Candles:
        """Keep the rows inside `span` that have a price and lie on the grid.

        Of two rows for one bar, the one with more volume is the later; their order never matters.
        """
        rows = np.concatenate([NO_ROWS, *pages])
        times, closes = rows[:, _TIME], rows[:, _CLOSE]
        inside = (times >= span.first_ms) & (times < span.last_ms + self.interval_ms)
        rows = rows[inside & np.isfinite(closes) & (closes > 0)]
        on_grid = rows[:, _TIME] % self.interval_ms == 0
        off_grid = np.unique(rows[~on_grid, _TIME]).astype(np.int64)
        rows = rows[on_grid]
        rows = rows[np.lexsort((-rows[:, _CLOSE], -np.nan_to_num(rows[:, _VOLUME]), rows[:, _TIME]))]
        unique, first = np.unique(rows[:, _TIME], return_index=True)
        volumes = rows[first, _VOLUME]
        volumes[~(np.isfinite(volumes) & (volumes >= 0))] = np.nan
        return Candles(unique.astype(np.int64), rows[first, _CLOSE], volumes, off_grid)

    @property
    def _by_year(self) -> bool:
        return self.client.venue.files_by_date and self.interval_ms >= _YEAR_FILES_FROM_MS

    def _page_start(self, last_ms: int) -> int:
        if self._by_year:
            return int(datetime(to_datetime(last_ms).year, 1, 1, tzinfo=UTC).timestamp()) * SECOND_MS
        if self.client.venue.files_by_date:
            return last_ms - last_ms % DAY_MS
        return last_ms - (self.page_bars - 1) * self.interval_ms


def row_times(rows: Floats) -> Ints:
    """The times of unchecked rows, less any that are missing."""
    times = rows[:, _TIME]
    return times[np.isfinite(times)].astype(np.int64)


def _table(rows: list[list[float | None]]) -> Floats:
    return np.array([row[: _VOLUME + 1] for row in rows], np.float64).reshape(-1, _VOLUME + 1)
