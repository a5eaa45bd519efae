"""What the longs and shorts of a perpetual pay each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Ints, read_only, take_columns
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS

LONGEST_PERIOD_MS = 8 * HOUR_MS
"""Between two payments, on any venue."""

Payments = tuple[Ints, Floats]
"""The times and rates of one asset, in any order."""
NO_PAYMENTS: Payments = np.empty(0, np.int64), np.empty(0)

_LONGEST_GAP_MS = 2 * DAY_MS
"""A longer time without a payment is a hole in the record."""


@dataclass(frozen=True, eq=False)
class Funding:
    """Payments by their times. A rate is a share of the position's value; if positive, longs pay shorts."""

    times: Ints
    """(payments,) int64, strictly increasing."""
    rates: Floats
    """(payments, assets) float64, NaN where an asset has no payment."""
    known_after_ms: Ints
    """(assets,) Every payment after this time, and before `known_before_ms`, was on record."""
    known_before_ms: Ints
    """(assets,) Both are zero for an asset without funding."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", read_only(self.times))
        object.__setattr__(self, "rates", read_only(self.rates))

    @classmethod
    def of(cls, payments: Mapping[str, Payments], assets: Sequence[str]) -> "Funding | None":
        """One column for each of `assets`; None if none has a payment. A repeated payment counts once."""
        columns = {
            column: on_the_minute(*payments[asset])
            for column, asset in enumerate(assets)
            if asset in payments and np.isfinite(payments[asset][1]).any()
        }
        if not columns:
            return None
        times = np.unique(np.concatenate([own for own, _ in columns.values()]))
        rates = np.full((len(times), len(assets)), np.nan)
        after, before = np.zeros((2, len(assets)), np.int64)
        for column, (own, own_rates) in columns.items():
            rates[np.searchsorted(times, own), column] = own_rates
            after[column], before[column] = own[0] - LONGEST_PERIOD_MS, own[-1] + LONGEST_PERIOD_MS
        return cls(times, rates, after, before)

    def payments(self, column: int) -> Payments:
        paid = np.isfinite(self.rates[:, column])
        return self.times[paid], self.rates[paid, column]

    def between(self, after_ms: int, through_ms: int) -> "Funding":
        rows = slice(*np.searchsorted(self.times, [after_ms, through_ms], side="right"))
        return replace(self, times=self.times[rows], rates=self.rates[rows])

    def select(self, columns: Ints) -> "Funding":
        """The funding of these columns, in this order. Column -1 is an asset without any."""
        known_ms = (take_columns(each, columns, 0) for each in (self.known_after_ms, self.known_before_ms))
        return Funding(self.times, take_columns(self.rates, columns, np.nan), *known_ms)

    def sums(self, edges_ms: Ints) -> Floats:
        """(len(edges_ms) - 1, assets) The rates paid after each edge and up to the next. NaN if unknown."""
        sums = np.zeros((max(len(edges_ms) - 1, 0), self.rates.shape[1]))
        spans = np.searchsorted(edges_ms, self.times) - 1
        inside = (spans >= 0) & (spans < len(sums))
        np.add.at(sums, spans[inside], np.nan_to_num(self.rates[inside]))
        ends_ms = edges_ms[1:, None]
        known = (ends_ms > self.known_after_ms) & (edges_ms[:-1, None] < self.known_before_ms)
        for column in range(sums.shape[1]):
            times = self.payments(column)[0]
            for gap in np.flatnonzero(np.diff(times) > _LONGEST_GAP_MS):
                known[(edges_ms[:-1] >= times[gap]) & (edges_ms[1:] < times[gap + 1]), column] = False
        return np.where(known, sums, np.nan)


def on_the_minute(times: Ints, rates: Floats) -> Payments:
    """In order and each once, with times rounded to the minute.

    Venues stamp a payment some milliseconds after its hour, which would move it to the next bar.
    """
    paid = np.isfinite(rates)
    minutes, first = np.unique((times[paid] + MINUTE_MS // 2) // MINUTE_MS, return_index=True)
    return minutes.astype(np.int64) * MINUTE_MS, rates[paid][first]
