"""The length of a bar, and its opening. Nights, weekends and holes are no change of interval."""

from math import gcd

import numpy as np

from models.arrays import Ints, Mask
from services.core.errors import UserError
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, WEEK_MS, interval_name, iso

# Months, quarters and years vary in length, and more so where they end on a trading day.
_CALENDAR_DAYS = ((26, 35, 30), (87, 95, 91), (361, 370, 365))
_LONG_RUN = 15


def usual_step(times: Ints) -> int | None:
    """The shortest of the common steps between increasing times. None for a single time."""
    lengths, counts = np.unique(_steps(times), return_counts=True)
    return int(lengths[np.argmax(2 * counts >= counts.max())]) if len(lengths) else None


def other_interval(times: Ints, interval_ms: int) -> str:
    """Names any bars of another length, such as "1d bars". A thin market's holes are irregular, and pass."""
    steps = _steps(times)
    if (steps == interval_ms).all():
        return ""
    own = usual_step(times) or interval_ms
    keeping = np.count_nonzero(steps == own)
    regular = keeping == len(steps) > 1 or (
        keeping >= max(4, 0.4 * len(steps)) and np.mean(steps % own == 0) >= 0.75
    )
    if own != interval_ms and regular and np.mean(steps == interval_ms) < 0.02:
        return f"{interval_name(own)} bars"
    starts = np.flatnonzero(np.diff(steps, prepend=0))
    changed = starts[(np.diff(starts, append=len(steps)) >= _LONG_RUN) & (steps[starts] != interval_ms)]
    return "".join(f"{interval_name(int(steps[row]))} bars from {iso(times[row])}" for row in changed[:1])


def opening_times(times: Ints, at_close: bool) -> Ints:
    """The bars' opening times, also where they are stamped with their end, such as 23:59:59.999."""
    if not len(times) or not (at_close or (times[:100] % SECOND_MS == SECOND_MS - 1).all()):
        return times
    ends = -(-times // SECOND_MS) * SECOND_MS
    ends += SECOND_MS * bool((ends % 60_000 == 59_000).all())
    return ends - (usual_step(np.unique(ends)) or 0)


def off_grid(times: Ints, interval_ms: int) -> Mask:
    """The odd rows between bars, such as a last quote. Summer time may shift bars by whole hours."""
    unit_ms = gcd(interval_ms, HOUR_MS)
    # A session may resume on the half hour, and so have a second phase.
    strays = _rare(times % unit_ms, 1 / 8)
    short = _steps(times) < interval_ms
    if interval_ms <= WEEK_MS:
        strays |= (np.append(short, False) | np.append(False, short)) & _rare(times % interval_ms, 1 / 50)
    crowded = np.count_nonzero(2 * _steps(times[~strays]) < interval_ms)
    # Any whole second lies on a grid of seconds, so there the steps must tell.
    in_step = interval_ms >= MINUTE_MS or np.mean(np.diff(times) == interval_ms) >= 0.5
    if interval_ms < SECOND_MS or not in_step or strays.sum() + crowded > max(1, len(times) / 20):
        example = iso(times[strays.argmax()])
        raise UserError(f"Times such as {example} are not evenly spaced. Use bars, not trades or quotes.")
    return strays


def _rare(values: Ints, share: float) -> Mask:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[places] < max(2, share * len(values))


def _steps(times: Ints) -> Ints:
    """The steps between times, with the hour that summer time shifts and the lengths of months evened out."""
    steps = np.diff(times)
    long = np.flatnonzero(steps >= DAY_MS - HOUR_MS)
    days = (steps[long] + DAY_MS // 2) // DAY_MS
    for least, most, usual in _CALENDAR_DAYS:
        days[(days >= least) & (days <= most)] = usual
    steps[long] = days * DAY_MS
    return steps
