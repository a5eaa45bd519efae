"""The choices that decide scores and alerts."""

from dataclasses import dataclass
from typing import Literal

from services.core.errors import UserError
from services.core.times import DAY_MS

REFERENCE_BARS_RANGE = (100, 4_000)
RECENT_BARS_RANGE = (16, 500)
PENALTY_RANGE = (0.01, 0.95)
BARS_PER_DEFAULT_ALERT = 24


@dataclass(frozen=True)
class Settings:
    reference_bars: int = 720
    recent_bars: int = 48
    penalty: float = 0.3
    correlation: Literal["normal-scores", "pearson"] = "normal-scores"
    alerts_per_day: float | None = None
    """For the whole watchlist, per 24 clock hours. None means one per 24 bars."""
    pinned_ms: tuple[int, int] | None = None
    """First and last bar of a trusted period: the reference for all later bars."""

    def __post_init__(self) -> None:
        for name, value, (low, high) in (
            ("reference window", self.reference_bars, REFERENCE_BARS_RANGE),
            ("recent window", self.recent_bars, RECENT_BARS_RANGE),
            ("penalty", self.penalty, PENALTY_RANGE),
        ):
            if not low <= value <= high:
                raise UserError(f"The {name} must lie between {low:,} and {high:,}, not {value:,}.")
        if self.alerts_per_day is not None and not 0 < self.alerts_per_day < float("inf"):
            raise UserError(f"Alerts per day must be a number above zero, not {self.alerts_per_day:g}.")
        if self.pinned_ms is not None and self.pinned_ms[0] >= self.pinned_ms[1]:
            raise UserError("The pinned period must end after it begins.")

    def daily_budget(self, interval_ms: int) -> float:
        """Alerts per day, with the default worked out for this interval."""
        return self.alerts_per_day or DAY_MS / interval_ms / BARS_PER_DEFAULT_ALERT
