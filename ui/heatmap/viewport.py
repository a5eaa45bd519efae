"""The part of the history that the heatmap shows."""

from dataclasses import dataclass, field

import numpy as np

from models.arrays import Floats

FIRST_BARS = 240
LEAST_BARS = 12
LEAST_ROWS = 6


@dataclass
class AxisRange:
    """A part of a range that can be zoomed and panned, but never leaves it."""

    low: float = 0.0
    high: float = 1.0
    start: float = 0.0
    length: float = 1.0
    shortest: float = 1.0

    @property
    def end(self) -> float:
        return self.start + self.length

    def at(self, share: float) -> float:
        return self.start + share * self.length

    def move(self, start: float, length: float | None = None) -> None:
        self.length = min(max(length or self.length, self.shortest), max(self.high - self.low, self.shortest))
        self.start = min(max(start, self.low), self.high - self.length)

    def zoom(self, factor: float, about: float) -> None:
        """`about` is the share of the stretch that stays in place."""
        fixed = self.at(about)
        self.move(self.start, self.length / factor)
        self.move(fixed - about * self.length)

    def reveal(self, start: float, end: float) -> None:
        if start < self.start or end > self.end:
            self.move((start + end - self.length) / 2)


@dataclass
class Viewport:
    """Follows the newest bar while that is in sight."""

    time: AxisRange = field(default_factory=AxisRange)
    """In positions of the `Timeline`."""
    rows: AxisRange = field(default_factory=AxisRange)

    def reset(self, times: Floats, interval_ms: int, assets: int) -> None:
        end, length = float(times[-1] + interval_ms), float(FIRST_BARS * interval_ms)
        self.time = AxisRange(end - length, end, end - length, length, LEAST_BARS * interval_ms)
        self.rows = AxisRange(0, assets, 0, assets, min(LEAST_ROWS, assets))
        self.extend(times, interval_ms, follow=True)

    def extend(self, times: Floats, interval_ms: int, follow: bool) -> None:
        time = self.time
        at_end, whole = (
            time.end >= time.high - 1,
            time.length >= time.high - time.low > FIRST_BARS * interval_ms,
        )
        time.high = float(times[-1] + interval_ms)
        time.low = min(float(times[0]), time.high - FIRST_BARS * interval_ms)
        time.move(np.inf if follow and at_end else time.start, np.inf if whole else None)

    def toggle_all(self, interval_ms: int) -> None:
        """Show everything or, if that is on show, the newest bars."""
        time, rows = self.time, self.rows
        whole = time.length >= time.high - time.low and rows.length >= rows.high
        time.move(np.inf, FIRST_BARS * interval_ms if whole else np.inf)
        rows.move(0, np.inf)

    def row_range(self) -> range:
        first = round(self.rows.start)
        return range(first, min(first + round(self.rows.length), round(self.rows.high)))
