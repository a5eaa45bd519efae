"""One pass over all of a book's positions and watches, with new closes or with new quotes."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from services.book.bars import BookBars
from services.book.between_closes import QuoteWatcher, at_quotes
from services.book.follower import follow
from services.book.progress import BookProgress
from services.book.review import net_exposure, valuation
from services.book.watches import WatchFollower
from services.core.alerts import Alert
from services.core.book import Book, Measure, PositionState
from services.core.logs import explain
from services.core.positions import Position
from services.core.quotes import LiveQuotes
from services.engine.history import History

_STEP_S = 0.25


class Sweep:
    """Advances the states in `progress`, and gathers their alerts for the caller to record."""

    def __init__(
        self, book: Book, progress: BookProgress, bars: BookBars, acknowledged: Collection[str]
    ) -> None:
        self.news: list[Alert] = []
        self.found: list[Alert] = []
        """Alerts from before their position was recorded."""
        self.unfinished = False
        """Whether time ran out while positions still had bars to catch up on."""
        self.failure = ""
        self._bars, self._acknowledged, self._book = bars, acknowledged, book
        positions = [(each, progress.positions[each.id]) for each in book.open_positions]
        watches = [(each, progress.watches[each.id]) for each in book.watches]
        self._positions = [(each, state) for each, state in positions if bars.covers(each.assets, state)]
        self._watches = [(each, state) for each, state in watches if bars.covers(each.assets, state)]
        self._has_all_prices = len(self._positions) == len(positions)

    def follow_closes(self, history: History | None) -> None:
        """Follow the new bars. Up-to-date positions go first, so that a backdated one delays no stop."""
        bars, deadline_s = self._bars, time.monotonic() + _STEP_S
        for position, state in sorted(self._positions, key=lambda each: -each[1].closed_ms):
            if time.monotonic() > deadline_s and state.closed_ms < bars.through_ms:
                self.unfinished = True
                continue
            with self._isolated():
                self._sort_alerts(position, state, follow(position, state, bars, self._acknowledged))
        follower = WatchFollower(bars, history, self._exposure())
        for watch, followed in self._watches:
            with self._isolated():
                self.news += follower.follow(watch, followed)

    def follow_quotes(self, watcher: QuoteWatcher, reading: LiveQuotes, with_positions: bool) -> None:
        """Check the rules against one reading of the quotes."""
        watcher.begin()
        for position, state in self._positions if with_positions else ():
            with self._isolated():
                if live := at_quotes(position, state, self._bars, reading):
                    self.news += watcher.position(position, state, live, self._acknowledged)
        for watch, followed in self._watches:
            with self._isolated():
                self.news += watcher.watch(watch, followed, self._bars.prices.interval_ms, reading)

    def _sort_alerts(self, position: Position, state: PositionState, alerts: Sequence[Alert]) -> None:
        """Count as news what came after the position was recorded, and any earlier trouble that goes on."""
        recorded_ms, bar_ms = position.recorded_ms + position.interval_ms, self._bars.prices.interval_ms
        for alert in alerts:
            goes_on = any(each.reached and each.incident == alert.incident for each in state.latches.values())
            (self.news if goes_on or alert.time_ms + bar_ms > recorded_ms else self.found).append(alert)

    def _exposure(self) -> dict[str, float] | None:
        """The net value in each asset, for a risk rule. None without one, or while prices are loading."""
        has_rule = any(watch.measure is Measure.RISK for watch in self._book.watches)
        if not has_rule or self.unfinished or not self._has_all_prices:
            return None
        return net_exposure(valuation(position, state) for position, state in self._positions)

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        """Keep an unexpected error in one position from leaving the others unwatched."""
        try:
            yield
        except Exception as error:
            self.failure = f"A position or a rule is not being watched. {explain(error)}"
