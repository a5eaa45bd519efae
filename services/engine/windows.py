"""Which bars count as normal."""

from dataclasses import dataclass

import numpy as np

from models.alarm.detector import REFIT_BARS
from models.arrays import Floats
from services.core.alerts import Alert, Severity
from services.core.events.market import PinTooShort
from services.core.settings import REFERENCE_BARS_RANGE, Settings
from services.core.warm_up import SHORTEST_REFERENCE
from services.engine.history import History, Standing, bad_closes
from services.engine.snapshot import ReferenceWindow


@dataclass
class References:
    """The reference rolls forward in steps of `REFIT_BARS`, unless the user has pinned it."""

    settings: Settings
    pinned: ReferenceWindow | None = None
    """Kept apart, since the period may leave the history."""

    def window(self, history: History, row: int, lag: int) -> ReferenceWindow | None:
        """The reference that serves `row`, with `lag` or more bars between them. None while too short."""
        step = last_refit(history, row)
        if pinned := self._pinned_window(history, step):
            return pinned
        return _window(history, step - lag - self.settings.reference_bars, step - lag, step)

    def notices(self, history: History, refit: int) -> list[Alert]:
        """At the first refit after the pinned period, says so if the period cannot serve."""
        if (
            self.pinned
            or not self._is_past_pin(history, refit)
            or self._is_past_pin(history, refit - REFIT_BARS)
        ):
            return []
        return [Alert(int(history.times[refit]), PinTooShort(SHORTEST_REFERENCE), severity=Severity.MINOR)]

    def _is_past_pin(self, history: History, step: int) -> bool:
        pinned_ms = self.settings.pinned_ms
        return pinned_ms is not None and step > 0 and history.times[step - 1] >= pinned_ms[1]

    def _pinned_window(self, history: History, step: int) -> ReferenceWindow | None:
        if self.settings.pinned_ms is None or not self._is_past_pin(history, step):
            return None
        if self.pinned is None:
            first_ms, last_ms = self.settings.pinned_ms
            first, end = np.searchsorted(history.times[:step], (first_ms, last_ms + 1)).tolist()
            self.pinned = _window(history, max(first, end - REFERENCE_BARS_RANGE[1]), end, end)
        return self.pinned


def last_refit(history: History, row: int) -> int:
    """The row of the last refit up to `row`. Negative if it has left the history."""
    return row - int(history.number[row]) % REFIT_BARS


def _window(history: History, first: int, end: int, known_until: int) -> ReferenceWindow | None:
    """Rows `first` to `end`, with the faults that were known by row `known_until` left out."""
    first = max(first, 0)
    if end - first < SHORTEST_REFERENCE:
        return None
    returns = _current_series(history, first, known_until)[: end - first]
    return ReferenceWindow(returns, int(history.times[first]), int(history.times[end - 1]))


def _current_series(history: History, first: int, end: int) -> Floats:
    """The returns of these rows, less bad closes and those from before an asset's series began anew."""
    # Row `end` has closed too, and may show that the one before it was bad.
    bad = bad_closes(history.standing[first : end + 1])[: end - first]
    returns = np.where(bad, np.nan, history.returns[first:end])
    for row, asset in np.argwhere((history.standing[first:end] == Standing.NEW_SERIES.value) & ~bad):
        returns[:row, asset] = np.nan
    return returns
