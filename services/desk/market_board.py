"""The market board's figures: each asset's price, its day, its trading and its scores."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats
from services.core.funding import Funding
from services.core.quotes import LiveQuotes
from services.core.times import DAY_MS
from services.engine.changes import latest_closes, log_changes
from services.engine.history import History

_SPARK_POINTS, _FEWEST_SPARK_BARS = 60, 24


@dataclass(frozen=True, eq=False)
class BoardRow:
    asset: str
    held: bool
    price: float
    change: float
    spark: Floats
    turnover: float
    funding: float
    risk: float
    score: float
    priced: str = "close"
    """Or "live" or "stale", where the price is a quote since that close."""


def board_rows(history: History, funding: Funding | None, held: frozenset[str]) -> list[BoardRow]:
    """A row for each asset at the last bar: those held first, and then the most traded."""
    day_ago_ms = int(history.times[-1]) - DAY_MS
    day = history[int(np.searchsorted(history.times, day_ago_ms, side="right")) :]
    traded = day.volumes * day.closes
    turnover = np.where(np.isfinite(traded).any(axis=0), np.nansum(traded, axis=0), np.nan)
    changes = (
        np.expm1(log_changes(history, day_ago_ms)) if day_ago_ms >= history.times[0] else turnover * np.nan
    )
    recent = history[-max(len(day) + 1, _FEWEST_SPARK_BARS) :].repaired().closes
    sparks = recent[np.unique(np.linspace(0, len(recent) - 1, _SPARK_POINTS).round().astype(int))].T
    edges_ms = np.array([day_ago_ms, history.times[-1]]) + history.interval_ms
    paid = funding.sums(edges_ms)[0] if funding else turnover * np.nan
    figures = zip(
        latest_closes(history).tolist(),
        changes.tolist(),
        sparks,
        turnover.tolist(),
        paid.tolist(),
        history.risk[-1].tolist(),
        history.score[-1].tolist(),
        strict=True,
    )
    rows = [
        BoardRow(asset, asset in held, *each) for asset, each in zip(history.assets, figures, strict=True)
    ]
    return sorted(rows, key=lambda row: (not row.held, -np.nan_to_num(row.turnover)))


def at_quote(row: BoardRow, quotes: LiveQuotes, closed_ms: int) -> BoardRow:
    """The row at its asset's newest quote, if there is one since `closed_ms`."""
    if not (reading := quotes.reading([row.asset], closed_ms)):
        return row
    price, priced = reading[1][row.asset], "stale" if row.asset in quotes.stale else "live"
    return replace(row, price=price, change=(1 + row.change) * price / row.price - 1, priced=priced)
