"""Returns that can be trusted, and `data` notices for the rest."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.quality import Checked, Fault, check_bars, new_health
from services.alerts import Alert, Kind, Severity
from services.engine.calendar import Calendar, Step
from services.engine.words import listed
from services.prices import Prices
from services.times import duration

_ABOUT_ONE = {
    Fault.FROZE: "{names}'s price has not changed for {bars} bars. It sits out until it moves again",
    Fault.HALTED: "{names} has had no price for {bars} bars: halted or delisted. It sits out meanwhile",
    Fault.LISTED: "{names} is newly listed. It joins once it has enough bars",
    Fault.RESUMED: "{names} moves again after {bars} bars. It rejoins once it has enough good bars",
    Fault.NEW_SERIES: (
        "{names}'s price is {ratio} times its last: a redenomination, another asset or a bad price. "
        "It starts afresh, and joins once it has enough bars"
    ),
}
_ABOUT_MANY = {
    Fault.FROZE: "The prices of {names} have stopped changing. They sit out until they move again",
    Fault.HALTED: "Prices have stopped for {names}. They sit out until they trade again",
    Fault.LISTED: "{names} are newly listed. They join once they have enough bars",
    Fault.RESUMED: "{names} move again. They rejoin once they have enough good bars",
    Fault.NEW_SERIES: "The prices of {names} jumped to another scale. They start afresh",
}


class Quality:
    """Follows one watchlist through time."""

    def __init__(self, assets: Sequence[str], interval_ms: int) -> None:
        self._assets = assets
        self.calendar = Calendar(interval_ms)
        self.health = new_health(len(assets))

    def check(self, times: Ints, closes: Floats) -> tuple[Checked, list[Alert]]:
        notices, follows = [], np.empty(len(times), np.bool_)
        for bar, time_ms in enumerate(times.tolist()):
            last_ms = self.calendar.last_ms
            step = self.calendar.step_to(time_ms)
            follows[bar] = step is Step.FOLLOWS
            if step is Step.OUTAGE and last_ms is not None:
                notices.append(_outage_notice(last_ms + self.calendar.interval_ms, time_ms))
        checked = check_bars(self.health, np.array(closes, dtype=np.float64, order="C"), follows)
        for row in np.flatnonzero(checked.faults.any(axis=1)):
            notices += self._fault_notices(int(times[row]), checked.faults[row], checked.detail[row])
        return checked, notices

    def _fault_notices(self, time_ms: int, faults: Ints, detail: Floats) -> list[Alert]:
        notices = []
        for fault in map(Fault, np.unique(faults[faults > 0])):
            columns = np.flatnonzero(faults == fault).tolist()
            names = tuple(self._assets[column] for column in columns)
            value, alone = float(detail[columns[0]]), len(names) == 1
            ratio = f"{value:,.0f}" if value >= 100 else f"{value:.2g}"
            wording = (_ABOUT_ONE if alone else _ABOUT_MANY)[fault]
            reason = wording.format(names=listed(names), bars=f"{value:,.0f}", ratio=ratio)
            severity = Severity.INFO if fault in (Fault.LISTED, Fault.RESUMED) else Severity.MINOR
            if 2 * len(names) > len(self._assets):
                severity = Severity.MAJOR
            asset, related = (names[0], ()) if alone else (None, names)
            notices.append(Alert(time_ms, Kind.DATA, asset, reason, severity, related=related))
        return notices


def _outage_notice(since_ms: int, time_ms: int) -> Alert:
    reason = (
        f"The move across an outage is not scored: no asset had a price for {duration(time_ms - since_ms)}"
    )
    return Alert(time_ms, Kind.DATA, None, reason, Severity.MINOR, since_ms)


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
    starts[rows] = checked.faults == Fault.NEW_SERIES
    return starts


def _check(prices: Prices) -> tuple[Mask, Checked]:
    rows = rows_with_a_price(prices.closes)
    return rows, Quality(prices.assets, prices.interval_ms).check(prices.times[rows], prices.closes[rows])[0]
