"""The heatmap's time axis: the clock, less the nights, weekends and holidays on which the market was shut."""

import numpy as np

from models.arrays import Floats, Ints
from services.core.times import DAY_MS
from services.engine.calendar import Calendar, Step
from ui.base.appearance import zoned
from ui.base.ticks import time_ticks

_LONGEST_HOLIDAY_DAYS = 2
"""In weekdays. A longer pause may be a holiday too, but an outage must never be hidden."""


class Timeline:
    """A position is a time less all closures before it, in milliseconds. New bars change no position."""

    def __init__(self, interval_ms: int) -> None:
        self._calendar = Calendar(interval_ms)
        self._reopenings = np.empty(0, np.int64)
        self._skipped = np.zeros(1, np.int64)
        """The closures' total length before the first reopening, and from each one on."""

    def extend(self, times: Ints) -> None:
        """Take in those bars that are new."""
        calendar, closures = self._calendar, []
        known = 0 if calendar.last_ms is None else np.searchsorted(times, calendar.last_ms, side="right")
        for time_ms in times[known:].tolist():
            shut_ms = time_ms if calendar.last_ms is None else calendar.last_ms + calendar.interval_ms
            step = calendar.step_to(time_ms)
            if time_ms > shut_ms and step is not Step.OUTAGE and _is_short(shut_ms, time_ms):
                closures.append((time_ms, time_ms - shut_ms))
        if closures:
            reopenings, lengths = np.transpose(closures)
            self._reopenings = np.r_[self._reopenings, reopenings]
            self._skipped = np.r_[self._skipped, self._skipped[-1] + np.cumsum(lengths)]

    def positions(self, times: Ints | int) -> Floats:
        """A time within a closure stands at its end."""
        passed = np.searchsorted(self._reopenings, times, side="right")
        next_seam = np.r_[self._seams(), np.inf][passed]
        return np.minimum(times - self._skipped[passed], next_seam)

    def time_at(self, position: float) -> int:
        return int(position + self._skipped[np.searchsorted(self._seams(), position, side="right")])

    def ticks(self, start: float, end: float, pixels: int) -> list[tuple[float, str]]:
        """Positions and their labels: dates first, as the ones to keep where labels crowd."""
        first_ms, last_ms, interval_ms = self.time_at(start), self.time_at(end), self._calendar.interval_ms
        clock_pixels = pixels * (last_ms - first_ms) / (end - start)
        ticks: dict[float, str] = {}
        for time_ms, text in time_ticks(first_ms, last_ms, clock_pixels, interval_ms):
            position = float(self.positions(time_ms))
            open_ms, names_month = self.time_at(position), text[-4:].isdecimal()
            moment = zoned(open_ms, interval_ms)
            label = text if open_ms == time_ms or names_month else f"{moment.day} {moment:%b}"
            ticks.setdefault(position, label)
        return sorted(ticks.items(), key=lambda tick: ":" in tick[1])

    def _seams(self) -> Ints:
        return self._reopenings - self._skipped[1:]


def _is_short(shut_ms: int, open_ms: int) -> bool:
    """Whether few whole weekdays lie between."""
    first, end = (np.datetime64(day, "D") for day in (-(-shut_ms // DAY_MS), open_ms // DAY_MS))
    return bool(np.busday_count(first, end) <= _LONGEST_HOLIDAY_DAYS)
