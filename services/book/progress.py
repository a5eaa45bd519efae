"""How far a book has been followed, and the alerts that it has raised."""

from collections.abc import Sequence

import msgspec

from services.book.follower import first_state
from services.core.alerts import Alert
from services.core.book import Book, Measure, PositionState, WatchState
from services.core.deliveries import DeliveryQueue
from services.desk.defaults import WINDOW_BARS

KEPT_ALERTS = 1_000
CHARTED_BARS = 2_000
"""How far back an old position's prices are loaded, for its charts."""


class BookProgress(msgspec.Struct):
    """The book's states, alerts and deliveries. They are saved in one piece, so they always agree."""

    positions: dict[str, PositionState] = {}
    watches: dict[str, WatchState] = {}
    raised: list[Alert] = []
    """The alerts that were news."""
    found: list[Alert] = []
    """The alerts that a backdated position would have raised."""
    queue: DeliveryQueue = msgspec.field(default_factory=DeliveryQueue, name="dues")

    @property
    def states(self) -> dict[str, WatchState]:
        """Of the positions and the watches, by id."""
        return {**self.positions, **self.watches}

    @property
    def latched_incidents(self) -> frozenset[str]:
        states = self.states.values()
        return frozenset(
            latch.incident for each in states for latch in each.latches.values() if latch.incident
        )

    @property
    def stop_incidents(self) -> frozenset[str]:
        return frozenset(each.stop_incident for each in self.positions.values() if each.stop_incident)

    def align(self, book: Book) -> None:
        """Keep a state for each open position and each watch of `book`, and for nothing else."""
        self.positions = {
            each.id: self.positions.get(each.id) or first_state(each) for each in book.open_positions
        }
        self.watches = {
            each.id: self.watches.get(each.id) or WatchState(each.name, each.since_ms, each.since_ms)
            for each in book.watches
        }

    def record(self, news: Sequence[Alert], found: Sequence[Alert]) -> None:
        """Add alerts. Past `KEPT_ALERTS` the oldest are dropped, unless their incident is still open."""
        still_open = self.latched_incidents | self.stop_incidents
        self.raised, self.found = (
            [each for each in alerts[:-KEPT_ALERTS] if each.incident in still_open] + alerts[-KEPT_ALERTS:]
            for alerts in ([*self.raised, *news], [*self.found, *found])
        )

    def first_bars_needed(self, book: Book, bar_ms: int) -> dict[str, int]:
        """By asset, the time from which its prices are needed. `bar_ms` is zero for a replay."""
        starts = []
        for position in book.open_positions:
            charted_ms = self.positions[position.id].closed_ms - CHARTED_BARS * (
                bar_ms or position.interval_ms
            )
            # The bars before its entry are for its risk.
            starts.append((position.assets, max(position.opened_ms - WINDOW_BARS * bar_ms, charted_ms)))
        for watch in book.watches:
            bars = WINDOW_BARS if watch.measure is Measure.STRETCHED else 1
            starts.append((watch.assets, self.watches[watch.id].closed_ms - bars * bar_ms))
        newest_first = sorted(starts, key=lambda start: -start[1])
        return {
            asset: max(time_ms - time_ms % (bar_ms or 1), 0)
            for assets, time_ms in newest_first
            for asset in assets
        }
