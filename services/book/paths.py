"""A position's, and the book's, figures over time, for charts. Statuses and alerts never come from here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.pairs.trading import last_prices
from services.book.bars import BookBars
from services.book.funding import funding_path
from services.core.positions import FundingAccount, Position
from services.core.prices import Prices
from services.engine.quality import clean_prices


class PositionPath(NamedTuple):
    """A position's z-score and profit from its entry on. NaN where a price is missing or on another scale."""

    times: Ints
    z_scores: Floats
    profit: Floats


class ProfitPath(NamedTuple):
    times: Ints
    realised: Floats
    """After all costs so far."""
    total: Floats
    """With the open profit. NaN where an open position lacks prices."""


def position_path(position: Position, prices: Prices, funding: FundingAccount | None = None) -> PositionPath:
    bars = BookBars(prices, 0)
    prices = prices.select(position.assets)
    prices = prices[int(np.searchsorted(prices.times, position.opened_ms)) :]
    closes, z_scores = _clean_closes(prices), np.full(len(prices), np.nan)
    if spread := position.spread:
        columns = dict(zip(prices.assets, np.log(closes).T, strict=True))
        sides = [
            np.exp(np.column_stack([columns[asset] for asset in side.assets]) @ side.weights)
            for side in (spread.a, spread.b)
        ]
        z_scores = spread.reference.z_scores(np.column_stack(sides))
    realised, unrealised = _profits(position, prices.times + prices.interval_ms - 1, closes)
    realised += funding_path(position, funding or position.funding, bars, prices.times + prices.interval_ms)
    return PositionPath(prices.times, z_scores, realised + unrealised)


def profit_path(
    positions: Sequence[Position],
    tables: Sequence[Prices],
    open_funding: Mapping[str, FundingAccount] | None = None,
) -> ProfitPath:
    """The positions' joint profit on the tables' bars, and at each fill before them.

    The first table that has a price counts. `open_funding` is that of the open positions, by id.
    """
    funded = next((BookBars(table, 0) for table in tables if table.funding), None)
    trades = [position for position in positions if position.fills]
    fills = np.array([fill.time_ms for position in trades for fill in position.fills], np.int64)
    times = np.unique(np.concatenate([fills, *(table.times for table in tables)]))
    times = times[times >= fills.min()]
    assets = sorted({asset for position in trades for asset in position.assets})
    closes = np.full((len(times), len(assets)), np.nan)
    for table in reversed(tables):
        table = table[table.times >= times[0]].select(assets)
        rows, clean = np.searchsorted(times, table.times), _clean_closes(table)
        closes[rows] = np.where(np.isnan(clean), closes[rows], clean)
    closes = last_prices(closes)
    realised, unrealised = np.zeros((2, len(times)))
    for position in trades:
        first = int(np.searchsorted(times, position.opened_ms))
        end = (
            len(times) if position.closed_ms is None else int(np.searchsorted(times, position.closed_ms)) + 1
        )
        own = closes[first:end, [assets.index(asset) for asset in position.assets]]
        gains, still_open = _profits(position, times[first:end], own)
        funding = (open_funding or {}).get(position.id, position.funding)
        gains += funding_path(position, funding, funded, times[first:end] + position.interval_ms)
        # Costs grow in straight lines between fills.
        turns = np.unique([*(each + step for each, _ in position.holdings for step in (-1, 0)), times[-1]])
        gains -= np.interp(
            times[first:end], turns, [position.costs_until(int(each), funding) for each in turns]
        )
        realised[first:end] += gains
        realised[end:] += gains[-1]
        unrealised[first:end] += still_open
    return ProfitPath(times, realised, realised + unrealised)


def _clean_closes(prices: Prices) -> Floats:
    """The closes, less bad ones and those between a jump to another scale and the way back from it."""
    if not len(prices):
        return prices.closes
    cleaned = clean_prices(prices)
    closes = np.where(cleaned.bad, np.nan, prices.closes)
    jumps, filled = cleaned.starts, last_prices(closes)
    steps = np.where(jumps, np.log(filled / np.roll(filled, 1, axis=0)), 0.0)
    off_scale = np.abs(np.cumsum(steps, axis=0)) > np.log(2)
    return np.where(off_scale, np.nan, closes)


def _profits(position: Position, times: Ints, closes: Floats) -> tuple[Floats, Floats]:
    """The realised and the open profit after the fills up to each time. Columns are the position's assets."""
    realised, unrealised = np.zeros((2, len(times)))
    for time_ms, legs in position.holdings:
        rows = slice(int(np.searchsorted(times, time_ms)), None)
        realised[rows] = sum(leg.realised for leg in legs)
        unrealised[rows] = sum(
            leg.quantity * (closes[rows, column] - leg.entry_price)
            for column, leg in enumerate(legs)
            if leg.quantity
        )
    return realised, unrealised
