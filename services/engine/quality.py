"""Returns that can be trusted, and `data` notices for the rest."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.quality import CheckedBars, PriceFault, check_bars, new_price_state
from services.core.alerts import Alert, Severity, notice
from services.core.events.market import Listed, MarketEvent, Outage, PricePause, ScaleChanged
from services.core.prices import Prices
from services.core.times import HOUR_MS
from services.engine.calendar import Calendar, Step

# Prices move over a night or a weekend at most about as far as in this much trading.
_CLOSURE_MS = 8 * HOUR_MS


class PriceCleaner:
    """The stage that checks one watchlist's prices, bar by bar."""

    def __init__(self, assets: Sequence[str], interval_ms: int) -> None:
        self._assets = assets
        self.calendar = Calendar(interval_ms)
        self.state = new_price_state(len(assets))

    def check(self, times: Ints, closes: Floats) -> tuple[CheckedBars, Floats, list[Alert]]:
        """The checked bars, the trading time that each took in bars, and the notices."""
        notices, elapsed, interval_ms = [], np.ones(len(times)), self.calendar.interval_ms
        follows = np.empty(len(times), np.bool_)
        for bar, time_ms in enumerate(times.tolist()):
            last_ms = self.calendar.last_ms
            step = self.calendar.step_to(time_ms)
            follows[bar] = step is Step.FOLLOWS
            if step is Step.OUTAGE and last_ms is not None:
                elapsed[bar] = (time_ms - last_ms) / interval_ms
                notices.append(_outage_notice(last_ms + interval_ms, time_ms))
            elif step is Step.REOPENS and last_ms is not None:
                elapsed[bar] = max(min(time_ms - last_ms, _CLOSURE_MS) / interval_ms, 2)
        checked = check_bars(self.state, np.array(closes, dtype=np.float64, order="C"), follows)
        for row in np.flatnonzero(checked.faults.any(axis=1)):
            notices += self._fault_notices(int(times[row]), checked.faults[row], checked.detail[row])
        return checked, elapsed, notices

    def _fault_notices(self, time_ms: int, faults: Ints, detail: Floats) -> list[Alert]:
        notices = []
        for fault in map(PriceFault, np.unique(faults[faults > 0])):
            columns = np.flatnonzero(faults == fault).tolist()
            names = tuple(self._assets[column] for column in columns)
            severity = Severity.INFO if fault in (PriceFault.LISTED, PriceFault.RESUMED) else Severity.MINOR
            if 2 * len(names) > len(self._assets):
                severity = Severity.MAJOR
            notices.append(notice(time_ms, _fault_event(fault, float(detail[columns[0]])), names, severity))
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


def clean_returns(prices: Prices) -> Floats:
    """(bars, assets) log returns, NaN across holes, gaps, frozen prices and new series. No look-ahead."""
    returns = np.full(prices.closes.shape, np.nan)
    rows, checked = _check(prices)
    returns[rows] = checked.returns
    return returns


def series_starts(prices: Prices) -> Mask:
    """(bars, assets): True where a redenomination or relisting begins a new series. No look-ahead."""
    starts = np.zeros(prices.closes.shape, np.bool_)
    rows, checked = _check(prices)
    starts[rows] = checked.faults == PriceFault.NEW_SERIES
    return starts


def _check(prices: Prices) -> tuple[Mask, CheckedBars]:
    rows = rows_with_a_price(prices.closes)
    return rows, PriceCleaner(prices.assets, prices.interval_ms).check(
        prices.times[rows], prices.closes[rows]
    )[0]
