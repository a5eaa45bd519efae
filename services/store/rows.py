"""Bars as bytes. A layout is stored beside the scores, so that later releases can add or drop a table."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from services.core.prices import Prices
from services.engine.history import History, blank_history

Layout = tuple[tuple[str, str, tuple[int, ...]], ...]
"""Name, numpy type and shape of each part of a row."""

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


def candle_rows(prices: Prices) -> Iterator[tuple[int, bytes]]:
    """Closes go in the order of the assets' names."""
    order = sorted(range(len(prices.assets)), key=prices.assets.__getitem__)
    for time_ms, closes in zip(prices.times.tolist(), prices.closes, strict=True):
        yield time_ms, closes[order].astype(CLOSE).tobytes()


def read_candles(rows: list[tuple[int, bytes]], assets: tuple[str, ...], interval_ms: int) -> Prices:
    times = np.array([time_ms for time_ms, _ in rows], np.int64)
    closes = _stack((row for _, row in rows), CLOSE).reshape(len(rows), len(assets))
    return Prices(times, assets, closes, interval_ms)


def _stack(rows: Iterable[bytes], dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    buffer = bytearray()
    for row in rows:
        buffer += row
    return np.frombuffer(buffer, dtype)
