"""Follows the rules about things that are not held."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from models.quality import is_new_series
from services.book.bars import BookBars
from services.book.latches import is_newly_reached, release
from services.book.risk import with_held
from services.core.alerts import Alert, Severity
from services.core.book import Measure, PriceProblem, Watch, WatchState
from services.core.costs import usual_costs
from services.core.errors import UserError
from services.core.events.book import WatchIdle, WatchMet
from services.desk.scanner import scan_pairs
from services.desk.statuses import Obstacle
from services.desk.verdict import Verdict, judge
from services.desk.windows import pair_window
from services.engine.history import History

_MOST_JUDGED_BARS = 48

_Reading = tuple[int, float, float]
"""A bar, the figure to report, and how far the measure is past its level."""


def level_alerts(
    watch: Watch, state: WatchState, value: float, past: float, quoted_ms: int | None = None
) -> list[Alert]:
    """Latch the watch if it is newly met in the state's bar, and return its alert. At a close or a quote."""
    incident = f"pair:{watch.id}:{watch.measure}:{state.bar_ms}"
    if not is_newly_reached(state, "level", watch.level, past, incident):
        return []
    event = WatchMet(watch.measure, watch.level, watch.above, value, quoted_ms)
    return [Alert(state.bar_ms, event, severity=Severity.MAJOR, incident=incident, related=watch.assets)]


class WatchFollower:
    """Serves all watches for one newest bar. `history` is the watchlist's, once it has been scored.

    `exposure` is the book's net value in each asset, or None while its prices are loading.
    """

    def __init__(
        self, bars: BookBars, history: History | None, exposure: Mapping[str, float] | None = None
    ) -> None:
        self._bars, self._history, self._exposure = bars, history, exposure

    def follow(self, watch: Watch, state: WatchState) -> list[Alert]:
        """Advance `state` to the newest bar, and return the alerts on the way."""
        alerts: list[Alert] = []
        if watch.measure is not Measure.RISK:
            state.problem = self._problem(watch)
        for time_ms, value, past in self._readings(watch, state):
            state.bar_ms, state.closed_ms = time_ms, time_ms + self._bars.prices.interval_ms
            state.value, state.bars = value, state.bars + 1
            alerts += level_alerts(watch, state, value, past)
            release(state, "level", past, 0)
            if not state.problem:
                release(state, "idle", -1, 0)
        return alerts + self._idle_alerts(watch, state)

    def _idle_alerts(self, watch: Watch, state: WatchState) -> list[Alert]:
        """Say once in each outage that the watch cannot be checked."""
        if not state.problem:
            return []
        is_new = is_newly_reached(state, "idle", 0, 0, f"pair:{watch.id}:idle")
        # The latch rests from the outage's last bar: another monitor, whose watchlist has the asset, may
        # go on checking the watch, and the two must not take turns to release and to alert.
        state.latches["idle"].bar = state.bars
        idle = WatchIdle(watch.measure, state.problem)
        alert = Alert(self._bars.through_ms, idle, severity=Severity.MAJOR, related=watch.assets)
        return [alert] if is_new else []

    def _problem(self, watch: Watch) -> PriceProblem | None:
        if not watch.measure.needs_watchlist:
            gone = self._bars.gone_among(watch.assets)
            return PriceProblem("gone", gone) if gone else None
        absent = tuple(each for each in watch.assets if self._history and each not in self._history.assets)
        return PriceProblem("not_listed", absent) if absent else None

    def _readings(self, watch: Watch, state: WatchState) -> Iterator[_Reading]:
        if watch.measure is Measure.RISK:
            values = self._risks(state)
        elif state.problem:
            return iter(())
        elif not watch.measure.has_level:
            return self._verdicts(watch, state)
        else:
            values = (self._scores if watch.measure is Measure.KL_SCORE else self._prices)(watch, state)
        return ((time_ms, value, watch.overshoot(value)) for time_ms, value in values)

    def _prices(self, watch: Watch, state: WatchState) -> Iterator[tuple[int, float]]:
        for time_ms, closes in self._bars.after(state.closed_ms, watch.assets):
            if len(closes) == len(watch.assets):
                value = watch.value_at(closes)
                if is_new_series(ratio := value / (state.value or value), paused=False):
                    state.problem = PriceProblem("other_scale", watch.assets, ratio=ratio)
                else:
                    state.problem = None
                    yield time_ms, value

    def _scores(self, watch: Watch, state: WatchState) -> Iterator[tuple[int, float]]:
        if history := self._history:
            scores = history.score[:, history.assets.index(watch.assets[0])]
            rows = (history.times + history.interval_ms > state.closed_ms) & np.isfinite(scores)
            yield from zip(history.times[rows].tolist(), scores[rows].tolist(), strict=True)

    def _risks(self, state: WatchState) -> Iterator[tuple[int, float]]:
        """The book's value at risk at the newest bar alone, as it may have held other things earlier.

        The figure depends on the market's moves, so it waits until the watchlist has that bar too.
        """
        from services.desk.risk import RiskModel

        bars, history = self._bars, self._history
        if self._exposure is None or bars.through_ms + bars.prices.interval_ms <= state.closed_ms:
            return
        if not history or history.times[-1] < bars.through_ms:
            return
        model = RiskModel(with_held(history.prices, bars.prices))
        lacking = model.not_counted(self._exposure)
        state.problem = PriceProblem("too_few", lacking) if lacking else None
        counted = {asset: value for asset, value in self._exposure.items() if asset not in lacking}
        yield bars.through_ms, float(model.track(counted).value_at_risk[-1])

    def _verdicts(self, watch: Watch, state: WatchState) -> Iterator[_Reading]:
        """Whether the pair is stretched or tradeable, on the newest bars only: an old chance is no news."""
        a, b = watch.assets
        if watch.measure is Measure.STRETCHED:
            prices = self._bars.prices
            unseen = prices.times[prices.times + prices.interval_ms > state.closed_ms]
            for time_ms in unseen[-_MOST_JUDGED_BARS:]:
                judgement = judge(pair_window(prices.until(time_ms), a, b))
                z = judgement.spread.z if judgement.spread else 0.0
                yield int(time_ms), z, 1 if judgement.verdict is Verdict.STRETCHED else -1
        elif (history := self._history) and history.times[-1] + history.interval_ms > state.closed_ms:
            found = self._tradeable.get(frozenset(watch.assets))
            z = 0.0 if found is None else found[1] * (1 if found[0] == a else -1)
            yield int(history.times[-1]), z, -1 if found is None else 1

    @cached_property
    def _tradeable(self) -> dict[frozenset[str], tuple[str, float]]:
        """The scanner's tradeable pairs, each with its first asset and its z-score."""
        assert self._history
        try:
            scan = scan_pairs(self._history.prices, usual_costs(self._history.prices))
        except UserError:
            return {}
        columns = (scan.columns[name][scan.columns["obstacle"] == Obstacle.NONE].tolist() for name in "abz")
        return {
            frozenset((scan.assets[a], scan.assets[b])): (scan.assets[a], z)
            for a, b, z in zip(*columns, strict=True)
        }
