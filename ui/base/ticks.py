"""Round times for an axis, in the zone that the user chose."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta

from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_datetime
from ui.base.appearance import shows_utc

_MONTH_MS = 30 * DAY_MS
_STEPS_MS = (
    *(count * SECOND_MS for count in (1, 5, 15, 30)),
    *(count * MINUTE_MS for count in (1, 2, 5, 15, 30)),
    *(count * HOUR_MS for count in (1, 2, 3, 6, 12)),
    *(count * DAY_MS for count in (1, 2, 4, 7, 14)),
    *(count * _MONTH_MS for count in (1, 2, 3, 6, 12, 24, 60, 120, 240)),
)
_TICK_PIXELS = 64


def time_ticks(start_ms: float, end_ms: float, pixels: float, interval_ms: int = 0) -> list[tuple[int, str]]:
    """Times and their labels. Midnight is named by its day, and the first of a month with its year."""
    least_ms = max((end_ms - start_ms) * _TICK_PIXELS / max(pixels, 1), interval_ms)
    step_ms = next((step for step in _STEPS_MS if step >= least_ms), _STEPS_MS[-1])
    utc = shows_utc(start_ms, interval_ms)
    start, end = (to_datetime(int(each)) for each in (start_ms, end_ms))
    if not utc:
        # Times without a zone step by the clock on the wall, across changes to and from summer time.
        start, end = (each.astimezone().replace(tzinfo=None) for each in (start, end))
    moments = (
        _months(start, end, step_ms // _MONTH_MS) if step_ms >= _MONTH_MS else _steps(start, end, step_ms)
    )
    return [(round(each.timestamp() * SECOND_MS), _text(each, step_ms)) for each in moments if each >= start]


def _months(start: datetime, end: datetime, step: int) -> Iterator[datetime]:
    for month in range(start.year * 12 // step * step, end.year * 12 + end.month, step):
        yield datetime(month // 12, month % 12 + 1, 1, tzinfo=start.tzinfo)


def _steps(start: datetime, end: datetime, step_ms: int) -> Iterator[datetime]:
    # Counted from a fixed Monday, so that ticks stay put while the axis scrolls.
    monday, step = datetime(2001, 1, 1, tzinfo=start.tzinfo), timedelta(milliseconds=step_ms)
    for count in range((start - monday) // step, (end - monday) // step + 1):
        yield monday + count * step


def _text(moment: datetime, step_ms: int) -> str:
    if step_ms >= _MONTH_MS:
        return f"{moment:%Y}" if step_ms >= 12 * _MONTH_MS else f"{moment:%b %Y}"
    if moment.time() == time():
        return f"{moment.day} {moment:%b}"
    return f"{moment:%H:%M:%S}" if step_ms < MINUTE_MS else f"{moment:%H:%M}"
