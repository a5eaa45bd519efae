"""Returns that can be trusted, and `data` notices for the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask, row_blocks
from models.quality import PriceFault, check_bars, new_price_state
from services.core.alerts import Alert, Severity, notice
from services.core.events.market import BadClose, Listed, MarketEvent, Outage, PricePause, ScaleChanged, Split
from services.core.prices import Prices
from services.core.times import HOUR_MS
from services.engine.calendar import Calendar, Step
from services.engine.history import Standing, bad_closes, in_newest_shares

# Prices move over a night or a weekend at most about as far as in this much trading.
_CLOSURE_MS = 8 * HOUR_MS


class CleanBars(NamedTuple):
    """What can be trusted of some bars, as each closed. Tables are (bars, assets)."""

    returns: Floats
    moves: Floats
    """Log returns from the last trusted close, also across holes."""
    elapsed: Floats
    """(bars,) the trading time that each took, in bars."""
    standing: Ints
    adjustment: Floats
    suspect: Mask
    """(bars,) whether a close may prove bad in the next bar."""

    @property
    def restarts(self) -> Mask:
        return np.asarray(self.standing == Standing.NEW_SERIES.value)

    @property
    def after_bad_close(self) -> Mask:
        return np.asarray(self.standing == Standing.AFTER_BAD_CLOSE.value)

    def cut(self, bars: slice) -> "CleanBars":
        return CleanBars(*(table[bars] for table in self))  # type: ignore[arg-type]


class PriceCleaner:
    """The stage that checks one watchlist's prices, bar by bar."""

    def __init__(self, assets: Sequence[str], interval_ms: int) -> None:
        self._assets = assets
        self.calendar = Calendar(interval_ms)
        self.state = new_price_state(len(assets))

    def check(self, times: Ints, closes: Floats) -> tuple[CleanBars, list[Alert]]:
        """The checked bars, and notices of their faults. Those of bad closes come with their withdrawal."""
        notices, elapsed, interval_ms = [], np.ones(len(times)), self.calendar.interval_ms
        follows, opens = np.empty((2, len(times)), np.bool_)
        for bar, time_ms in enumerate(times.tolist()):
            last_ms = self.calendar.last_ms
            step = self.calendar.step_to(time_ms)
            follows[bar], opens[bar] = step is Step.FOLLOWS, self.calendar.may_split(step)
            if step is Step.OUTAGE and last_ms is not None:
                elapsed[bar] = (time_ms - last_ms) / interval_ms
                notices.append(_outage_notice(last_ms + interval_ms, time_ms))
            elif step is Step.REOPENS and last_ms is not None:
                elapsed[bar] = max(min(time_ms - last_ms, _CLOSURE_MS) / interval_ms, 2)
        checked = check_bars(self.state, np.array(closes, dtype=np.float64, order="C"), follows, opens)
        for row in np.flatnonzero(checked.faults.any(axis=1)):
            notices += self._fault_notices(int(times[row]), checked.faults[row], checked.detail[row])
        standing = np.where(np.isfinite(checked.returns), Standing.WARMING_UP.value, Standing.MISSING.value)
        standing[checked.frozen] = Standing.FROZEN
        standing[checked.faults == PriceFault.NEW_SERIES.value] = Standing.NEW_SERIES
        standing[checked.faults == PriceFault.BAD_CLOSE.value] = Standing.AFTER_BAD_CLOSE
        bars = CleanBars(
            checked.returns, checked.moves, elapsed, standing, checked.adjustment, checked.suspect
        )
        return bars, notices

    def _fault_notices(self, time_ms: int, faults: Ints, detail: Floats) -> list[Alert]:
        notices = []
        for fault in map(PriceFault, np.unique(faults[faults > 0])):
            columns = np.flatnonzero(faults == fault).tolist()
            names = tuple(self._assets[column] for column in columns)
            severity = Severity.INFO if fault in (PriceFault.LISTED, PriceFault.RESUMED) else Severity.MINOR
            if 2 * len(names) > len(self._assets):
                severity = Severity.MAJOR
            if fault is PriceFault.SPLIT:
                # It could be a crash.
                splits = zip(names, detail[columns].tolist(), strict=True)
                notices += [
                    Alert(time_ms, Split(round(shares, 6)), name, Severity.MAJOR) for name, shares in splits
                ]
            elif fault is not PriceFault.BAD_CLOSE:
                notices.append(
                    notice(time_ms, _fault_event(fault, float(detail[columns[0]])), names, severity)
                )
        return notices


def _fault_event(fault: PriceFault, detail: float) -> MarketEvent:
    match fault:
        case PriceFault.LISTED:
            return Listed()
        case PriceFault.NEW_SERIES:
            return ScaleChanged(detail)
        case PriceFault.RESUMED:
            return PricePause("resumed", round(detail))
        case _:
            return PricePause("froze" if fault is PriceFault.FROZE else "halted", round(detail))


def _outage_notice(since_ms: int, time_ms: int) -> Alert:
    return notice(time_ms, Outage(time_ms - since_ms), (), Severity.MINOR, since_ms)


def rows_with_a_price(closes: Floats) -> Mask:
    return np.asarray((closes > 0).any(axis=1))


class Repair(NamedTuple):
    """Something that was left out of an asset's prices, or adjusted."""

    time_ms: int
    asset: str
    event: BadClose | Split | ScaleChanged


class CleanPrices(NamedTuple):
    """Prices that are fit to learn from. Tables are (bars, assets)."""

    prices: Prices
    """In the newest bar's shares, and with each bad close replaced by the mean of those around it."""
    returns: Floats
    """Log returns; NaN across holes, gaps, bad closes, frozen prices and new series."""
    starts: Mask
    """Where a redenomination or relisting begins a new series."""
    bad: Mask
    """The closes that were replaced."""
    repairs: tuple[Repair, ...]

    @property
    def tradeable(self) -> Prices:
        """`prices` with holes for the bad closes, where nothing could have been traded."""
        return replace(self.prices, closes=np.where(self.bad, np.nan, self.prices.closes))


def clean_prices(prices: Prices) -> CleanPrices:
    """The engine's cleaning, for all else that learns from prices. A bad close is known one bar later."""
    rows, shape = np.flatnonzero(rows_with_a_price(prices.closes)), prices.closes.shape
    cleaner, notices = PriceCleaner(prices.assets, prices.interval_ms), []
    returns, adjustment = np.full(shape, np.nan), np.zeros(shape, np.float32)
    standing = np.zeros(shape, np.int8)
    for block in (rows[each] for each in row_blocks(len(rows), shape[1])):
        bars, found = cleaner.check(prices.times[block], prices.closes[block])
        returns[block], standing[block], adjustment[block] = bars.returns, bars.standing, bars.adjustment
        notices += found
    bad = np.zeros(shape, np.bool_)
    bad[rows] = bad_closes(standing[rows])
    returns[bad], restarts = np.nan, standing == Standing.NEW_SERIES.value
    # The last row says what the newest shares are, even if it has no price.
    adjustment[-1:] = cleaner.state.adjustment
    # Without a repair, which is usual, the closes need no copy.
    closes = in_newest_shares(prices.closes, adjustment) if adjustment.any() or bad.any() else prices.closes
    volumes = prices.volumes
    if volumes is not None and adjustment.any():
        volumes = in_newest_shares(volumes, -adjustment)  # So that close times volume stays the value traded.
    repairs = [
        Repair(each.time_ms, each.assets[0], each.event)
        for each in notices
        if isinstance(each.event, Split)
        and not bad[np.searchsorted(prices.times, each.time_ms), prices.column(each.assets[0])]
    ]
    for row, column in np.argwhere(bad | restarts).tolist():
        earlier = closes[:row, column][closes[:row, column] > 0][-1]
        event: BadClose | ScaleChanged = ScaleChanged(float(closes[row, column] / earlier))
        if bad[row, column]:
            after = rows[np.searchsorted(rows, row) + 1]
            event = BadClose(float(prices.closes[row, column] / prices.closes[after, column]))
            closes[row, column] = np.sqrt(earlier * closes[after, column])
        repairs.append(Repair(int(prices.times[row]), prices.assets[column], event))
    return CleanPrices(
        prices=replace(prices, closes=closes, volumes=volumes),
        returns=returns,
        starts=restarts & ~bad,
        bad=bad,
        repairs=tuple(sorted(repairs, key=lambda repair: repair.time_ms)),
    )


def clean_returns(prices: Prices) -> Floats:
    """`CleanPrices.returns` alone."""
    return clean_prices(prices).returns
