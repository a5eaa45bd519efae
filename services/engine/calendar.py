"""Tells a market's nights, weekends and holidays from an outage, by the hours that it has kept so far."""

from dataclasses import dataclass, field
from enum import Enum, auto

from services.core.times import DAY_MS, HOUR_MS, WEEK_MS

# 1970 began on a Thursday. In this span of a UTC Saturday, no stock or currency market trades.
_SATURDAY_FROM_MS, _SATURDAY_TO_MS = 2 * DAY_MS, 3 * DAY_MS
_SATURDAY_NOON_MS = _SATURDAY_FROM_MS + 12 * HOUR_MS
_SHORTEST_NIGHT_MS = 8 * HOUR_MS
_LONGEST_HOLIDAY_MS = 11 * DAY_MS


class Step(Enum):
    """How a bar relates to the one before."""

    FOLLOWS = auto()
    """The move from the last bar is an ordinary return."""
    REOPENS = auto()
    """The move spans a routine closure, and is larger than a bar's."""
    OUTAGE = auto()


@dataclass
class Calendar:
    """What is known so far of a market's trading hours."""

    interval_ms: int
    last_ms: int | None = None
    unbroken_since_ms: int = 0
    round_the_clock: bool = False
    trades_weekends: bool = False
    reopenings: set[int] = field(default_factory=set)
    """Times of day at which earlier gaps ended."""

    def step_to(self, time_ms: int) -> Step:
        """Move on to the bar that opens at `time_ms`."""
        if self.last_ms is None:
            step = Step.REOPENS
        elif time_ms - self.last_ms <= 1.5 * self.interval_ms:
            step = Step.FOLLOWS
        else:
            step = self._judge_gap(self.last_ms, time_ms)
            self.reopenings.add(time_ms % DAY_MS)
        if step is not Step.FOLLOWS:
            self.unbroken_since_ms = time_ms
        self.last_ms = time_ms
        self.round_the_clock |= time_ms - self.unbroken_since_ms >= DAY_MS
        # Late Friday sessions in the Americas and Asia run into the first hours of Saturday.
        weekend_from_ms = _SATURDAY_FROM_MS if self.interval_ms >= DAY_MS else _SATURDAY_NOON_MS
        self.trades_weekends |= weekend_from_ms <= time_ms % WEEK_MS < _SATURDAY_TO_MS
        return step

    def may_split(self, step: Step) -> bool:
        """Whether the bar just stepped to opens a day in a market that closes, which is when shares split."""
        opens = step is Step.REOPENS or (step is Step.FOLLOWS and self.interval_ms >= DAY_MS)
        return opens and bool(self.reopenings) and not self.trades_weekends

    def _judge_gap(self, last_ms: int, time_ms: int) -> Step:
        gap_ms = time_ms - last_ms
        if self.trades_weekends or gap_ms > _LONGEST_HOLIDAY_MS:
            return Step.REOPENS if self._is_nightly(gap_ms, time_ms) else Step.OUTAGE
        if self.interval_ms >= DAY_MS:
            return Step.FOLLOWS
        is_weekend = gap_ms > DAY_MS and (_SATURDAY_NOON_MS - last_ms) % WEEK_MS < gap_ms
        return Step.REOPENS if is_weekend or self._is_nightly(gap_ms, time_ms) else Step.OUTAGE

    def _is_nightly(self, gap_ms: int, time_ms: int) -> bool:
        if self.round_the_clock or gap_ms > _LONGEST_HOLIDAY_MS:
            return False
        return gap_ms >= _SHORTEST_NIGHT_MS or time_ms % DAY_MS in self.reopenings
