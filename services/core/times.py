"""Times are whole milliseconds since 1970 in UTC. A bar is named by its opening time."""

import time
from datetime import UTC, datetime, timedelta

SECOND_MS = 1_000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
WEEK_MS = 7 * DAY_MS

UNITS_MS = {"w": WEEK_MS, "d": DAY_MS, "h": HOUR_MS, "m": MINUTE_MS, "s": SECOND_MS}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def clock_ms() -> int:
    """The time now, on this computer's clock."""
    return round(time.time() * SECOND_MS)


def to_datetime(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=int(time_ms))


def iso(time_ms: int) -> str:
    """ISO 8601, such as ``2022-11-08T06:00:00+00:00``."""
    return to_datetime(time_ms).isoformat()


def interval_name(interval_ms: int) -> str:
    """The exchanges' spelling, such as ``5m``."""
    for unit, unit_ms in UNITS_MS.items():
        if interval_ms % unit_ms == 0:
            return f"{interval_ms // unit_ms}{unit}"
    return f"{interval_ms}ms"


def duration(span_ms: int, exact: bool = False) -> str:
    """Such as ``3 hours``: in the largest unit that fits twice and, if `exact`, needs no rounding."""
    for name, unit_ms in (("days", DAY_MS), ("hours", HOUR_MS), ("minutes", MINUTE_MS)):
        if span_ms >= 2 * unit_ms and not (exact and span_ms % unit_ms):
            return f"{span_ms / unit_ms:,.0f} {name}"
    return {HOUR_MS: "an hour", MINUTE_MS: "a minute"}.get(span_ms, f"{span_ms / SECOND_MS:.0f} seconds")
