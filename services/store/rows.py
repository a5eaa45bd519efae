"""Bars as bytes. A layout is stored beside the scores, so that later releases can add or drop a table."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from services.core.prices import Prices
from services.engine.history import History, blank_history

Layout = tuple[tuple[str, str, tuple[int, ...]], ...]
"""Name, numpy type and shape of each part of a row."""

CandleRow = tuple[int, bytes, bytes | None]
"""A bar's time, closes and volumes, in the order of the assets' names."""

CLOSE = np.dtype("<f8")


def layout_of(history: History) -> Layout:
    return tuple((name, table.dtype.str, table.shape[1:]) for name, table in history.tables().items())


def score_rows(history: History) -> Iterator[tuple[int, bytes]]:
    tables = history.tables().values()
    for bar, time_ms in enumerate(history.times.tolist()):
        yield time_ms, b"".join(table[bar].tobytes() for table in tables)


def read_scores(rows: Iterable[bytes], layout: Layout, assets: tuple[str, ...], interval_ms: int) -> History:
    records = _stack(rows, np.dtype(list(layout)))
    history = blank_history(assets, interval_ms, len(records))
    for name, table in history.tables().items():
        if name in (records.dtype.names or ()):
            table[:] = records[name]
    return history


def candle_rows(prices: Prices) -> Iterator[CandleRow]:
    order = sorted(range(len(prices.assets)), key=prices.assets.__getitem__)
    for bar, time_ms in enumerate(prices.times.tolist()):
        volumes = None if prices.volumes is None else prices.volumes[bar, order].astype(CLOSE).tobytes()
        yield time_ms, prices.closes[bar, order].astype(CLOSE).tobytes(), volumes


def read_candles(rows: list[CandleRow], assets: tuple[str, ...], interval_ms: int) -> Prices:
    times, shape = np.array([time_ms for time_ms, _, _ in rows], np.int64), (len(rows), len(assets))
    unknown = np.full(len(assets), np.nan, CLOSE).tobytes()
    closes = _stack((row for _, row, _ in rows), CLOSE).reshape(shape)
    volumes = _stack((row or unknown for _, _, row in rows), CLOSE).reshape(shape)
    return Prices(times, assets, closes, interval_ms, volumes)


def overlaid(new: bytes | None, old: bytes | None) -> bytes | None:
    """A bar's closes or volumes, with the old values wherever the new ones are NaN."""
    if new is None or old is None:
        return new or old
    values = np.frombuffer(new, CLOSE)
    return np.where(np.isnan(values), np.frombuffer(old, CLOSE), values).tobytes()


def _stack(rows: Iterable[bytes], dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    buffer = bytearray()
    for row in rows:
        buffer += row
    return np.frombuffer(buffer, dtype)
