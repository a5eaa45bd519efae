"""Keeps a market's book followed: joins its files, its prices and its rules. Monitors and commands use it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from services.book.bars import BookBars
from services.book.between_closes import QuoteWatcher, at_quotes, quoted_valuation
from services.book.changes import AddFills, BookChange, changed
from services.book.follower import first_state, follow
from services.book.funding import accrued
from services.book.review import BookView, review, valuation
from services.book.watches import WatchFollower
from services.core.alerts import Alert, Severity, incident_id
from services.core.book import Measure, PositionState, Watch, WatchState
from services.core.deliveries import EVERY_CHANNEL, Delivery, Dues
from services.core.logs import explain
from services.core.positions import Position
from services.core.quotes import LiveQuotes, Quote
from services.core.times import SECOND_MS
from services.desk.defaults import WINDOW_BARS
from services.engine.history import History
from services.sources.feed import HeldBars, MarketTerms
from services.sources.spec import ExchangeSource, Source, length_ms
from services.store.book_files import BookFiles

KEPT_ALERTS = 1_000
CHARTED_BARS = 2_000
"""How far back an old position's prices are loaded, for its charts."""

_STEP_S = 0.25


class Bookkeeper:
    """For one thread, but for `wanted`.

    Every monitor of a market follows the book, under its lock and from its saved state. So whichever sees
    a close first raises its alerts, and the others find them on record.
    """

    def __init__(self, source: Source) -> None:
        self.view = BookView()
        self.quotes = LiveQuotes()
        self.quoted_view: BookView | None = None
        """`view` at the quotes since its newest close, if there are any."""
        self.alerts: tuple[Alert, ...] = ()
        self.followed: frozenset[str] = frozenset()
        """The incidents whose rules are latched."""
        self.stops: frozenset[str] = frozenset()
        self.acknowledged: frozenset[str] = frozenset()
        self.busy = False
        """Whether positions still have bars to catch up on."""
        self._files = BookFiles(source)
        self._is_live = isinstance(source, ExchangeSource)
        self._interval_ms = length_ms(source.interval) if isinstance(source, ExchangeSource) else 0
        self._bars: BookBars | None = None
        self._first_ms: Mapping[str, int] | None = None
        self._history: History | None = None
        self._wanted: Mapping[str, int] = {}
        self._shown: tuple[object, ...] = ()
        self._reading: LiveQuotes | None = None
        """The quotes that the rules have not been held against yet."""
        self._quote_watcher = QuoteWatcher()
        self._failure = ""
        with self._files.locked():
            progress = self._files.progress
            # What no monitor has taken up yet was raised by a command, and is still news.
            self._seen = set(progress.raised) - {
                each.alert for each in progress.dues.pending if each.channel == EVERY_CHANNEL
            }
        self.step()

    @property
    def problem(self) -> str:
        problem = self._files.problem
        return f"{problem} Until that is put right, it is watched from memory." if problem else self._failure

    @property
    def unreadable(self) -> str:
        """Why the saved book could not be read."""
        return self._files.unreadable

    @property
    def unsaved(self) -> str:
        """Why a change of the user's has not been saved."""
        return self._files.problem if self._files.has_unsaved_changes else ""

    def wanted(self) -> Mapping[str, int]:
        """The first bar needed of each asset. Any thread may ask."""
        return self._wanted

    def take_held(self, held: HeldBars) -> None:
        if held.prices.assets:
            self._bars, self._first_ms = BookBars(held.prices, held.through_ms, held.gone), held.first_ms

    def take_quotes(self, reading: Mapping[str, Quote]) -> None:
        """Without a reading, this notes which quotes have gone stale."""
        self.quotes = self.quotes.updated(reading, round(time.time() * SECOND_MS))
        if fresh := {asset: quote for asset, quote in reading.items() if asset not in self.quotes.stale}:
            self._reading = LiveQuotes(fresh, moved=self.quotes.moved)

    def take_history(self, history: History | None, terms: MarketTerms | None = None) -> None:
        """The watchlist's scores. A replay's prices come this way too."""
        if history is not self._history:
            self._history = history
            if history and not self._is_live:
                prices = terms.added_to(history.prices) if terms else history.prices
                self._bars = BookBars(prices, int(history.times[-1]))

    def step(self, change: BookChange | None = None) -> None:
        """Take in what others have saved, and follow the new bars. Then make the change, which may raise."""
        with self._files.locked():
            if self._inputs() != self._shown or self.busy or self._files.mishaps:
                self._follow()
            if change:
                while self.busy:
                    self._follow()
                self._files.change(self._with_funding(change) if isinstance(change, AddFills) else change)
                self._follow()
            if self._reading and self._bars:
                self._follow_quotes(self._reading, self._bars)
            self._reading = None

    def catch_up(self) -> None:
        """Follow all the bars at hand. Nothing is saved until the next `step`."""
        self._follow()
        while self.busy:
            self._follow()

    def take_news(self) -> list[Alert]:
        """The alerts that any monitor has raised since the last call."""
        raised = self._files.progress.raised
        if not raised or raised[-1] in self._seen:
            return []
        news, self._seen = [alert for alert in raised if alert not in self._seen], set(raised)
        return news

    @contextmanager
    def dues(self) -> Iterator[Dues]:
        with self._files.locked():
            dues = self._files.progress.dues
            before = list(dues.pending), dict(dues.told_s)
            yield dues
            if (dues.pending, dues.told_s) != before:
                self._files.mark_progress()

    def claim(self, channel: str) -> bool:
        """What cannot be saved cannot reach the monitor that sends, so then twice is better than never."""
        return self._files.claim(channel) or bool(self._files.problem)

    def release(self, channel: str | None = None) -> None:
        self._files.release(channel)

    def _inputs(self) -> tuple[object, ...]:
        history = self._history if self._files.book.watches else None
        return self._files.book, self._files.progress, self._bars, history, self.acknowledged

    def _follow(self) -> None:
        files = self._files
        book, progress, before = files.book, files.progress, self._marks()
        positions = book.open_positions
        progress.positions = {
            each.id: progress.positions.get(each.id) or first_state(each) for each in positions
        }
        progress.watches = {
            each.id: progress.watches.get(each.id) or WatchState(each.name, each.since_ms, each.since_ms)
            for each in book.watches
        }
        self._failure, self.busy = "", False
        if self._bars:
            self._follow_positions(positions, self._bars)
            self._follow_watches(
                book.watches, WatchFollower(self._bars, self._history, self._exposure(positions))
            )
        self._tell_mishaps()
        if self._marks() != before:
            files.mark_progress()
        self._show(positions)

    def _with_funding(self, change: AddFills) -> AddFills:
        """The funding as these fills leave it, which the journal keeps if they close the position."""
        position = changed(self._files.book, change).find(change.position_id)
        state = self._files.progress.positions[position.id]
        if not self._bars:
            return replace(change, funding=state.funding)
        return replace(change, funding=accrued(position, state.funding, self._bars, state.closed_ms))

    def _follow_quotes(self, reading: LiveQuotes, bars: BookBars) -> None:
        """Nothing is saved unless a rule alerts. A state that has closes to catch up on waits for those."""
        book, progress, watcher = self._files.book, self._files.progress, self._quote_watcher
        positions, before = book.open_positions, self._reached()
        watcher.begin()
        for position in () if self.busy else positions:
            state = progress.positions[position.id]
            with self._alone():
                if self._covers(position.assets, state) and (
                    live := at_quotes(position, state, bars, reading)
                ):
                    self._file(watcher.position(position, state, live, self.acknowledged), ())
        for watch in book.watches:
            if self._covers(watch.assets, followed := progress.watches[watch.id]):
                with self._alone():
                    self._file(watcher.watch(watch, followed, bars.prices.interval_ms, reading), ())
        if self._reached() != before:
            self._show(positions)
        else:
            self._show_quoted()

    def _reached(self) -> list[dict[str, bool]]:
        progress = self._files.progress
        states = [*progress.positions.values(), *progress.watches.values()]
        return [{rule: latch.reached for rule, latch in each.latches.items()} for each in states]

    def _marks(self) -> object:
        """Changes whenever the progress is worth saving."""
        progress = self._files.progress
        return (
            [(id_, each.closed_ms, each.revision, each.funding) for id_, each in progress.positions.items()],
            [(id_, each.closed_ms) for id_, each in progress.watches.items()],
        )

    def _follow_positions(self, positions: Sequence[Position], bars: BookBars) -> None:
        """Those that are up to date go first, so that a backdated one cannot delay a stop."""
        states, deadline_s = self._files.progress.positions, time.monotonic() + _STEP_S
        for position in sorted(positions, key=lambda each: -states[each.id].closed_ms):
            state = states[position.id]
            if not self._covers(position.assets, state):
                continue
            if time.monotonic() > deadline_s and state.closed_ms < bars.through_ms:
                self.busy = True
                continue
            with self._alone():
                self._file_position_alerts(position, state, follow(position, state, bars, self.acknowledged))

    def _exposure(self, positions: Sequence[Position]) -> dict[str, float] | None:
        """The net value in each asset, for a risk rule. None without one, or while prices are loading."""
        states, net = self._files.progress.positions, defaultdict[str, float](float)
        if not any(watch.measure is Measure.RISK for watch in self._files.book.watches):
            return None
        if self.busy or not all(self._covers(each.assets, states[each.id]) for each in positions):
            return None
        for position in positions:
            for leg in valuation(position, states[position.id]).legs:
                net[leg.asset] += leg.quantity * leg.price
        return net

    def _follow_watches(self, watches: Sequence[Watch], follower: WatchFollower) -> None:
        for watch in watches:
            state = self._files.progress.watches[watch.id]
            if self._covers(watch.assets, state):
                with self._alone():
                    self._file(follower.follow(watch, state), ())

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """An unexpected error in one position must not leave the others unwatched."""
        try:
            yield
        except Exception as error:
            self._failure = f"A position or a rule is not being watched. {explain(error)}"

    def _covers(self, assets: Sequence[str], state: WatchState) -> bool:
        """Whether the feed has yet answered for all the bars that this state has not seen."""
        first_ms = self._first_ms
        return first_ms is None or all(
            first_ms.get(asset, state.closed_ms + 1) <= state.closed_ms for asset in assets
        )

    def _file_position_alerts(
        self, position: Position, state: PositionState, alerts: Sequence[Alert]
    ) -> None:
        """What happened before the position was recorded is news only if the trouble goes on."""
        if alerts:
            latched = {latch.incident for latch in state.latches.values() if latch.reached}
            known_ms = position.recorded_ms + position.interval_ms - self._bars.prices.interval_ms
            news = [each for each in alerts if each.time_ms > known_ms or each.incident in latched]
            self._file(news, [each for each in alerts if each not in news])

    def _tell_mishaps(self) -> None:
        states = self._files.progress.positions.values()
        time_ms = self._bars.through_ms if self._bars else max((each.bar_ms for each in states), default=0)
        now_ms = round(time.time() * SECOND_MS)
        mishaps, self._files.mishaps = self._files.mishaps, []
        incident = incident_id(":book", now_ms)
        self._file(
            [
                Alert(time_ms or now_ms, each, None, Severity.MAJOR, None, incident, held=True)
                for each in mishaps
            ],
            (),
        )

    def _file(self, news: Sequence[Alert], found: Sequence[Alert]) -> None:
        if not (news or found):
            return
        progress = self._files.progress
        progress.raised, progress.found = (
            self._trimmed([*progress.raised, *news]),
            self._trimmed([*progress.found, *found]),
        )
        if self._is_live:
            progress.dues.pending += [Delivery(EVERY_CHANNEL, alert) for alert in news]
        self._files.mark_progress()

    def _trimmed(self, alerts: list[Alert]) -> list[Alert]:
        """The newest, and any older one whose incident is still open."""
        kept = self.followed | self.stops
        return [alert for alert in alerts[:-KEPT_ALERTS] if alert.incident in kept] + alerts[-KEPT_ALERTS:]

    def _show(self, positions: Sequence[Position]) -> None:
        book, progress = self._files.book, self._files.progress
        states = [*progress.positions.values(), *progress.watches.values()]
        self.followed = frozenset(
            latch.incident for each in states for latch in each.latches.values() if latch.incident
        )
        self.stops = frozenset(
            each.stop_incident for each in progress.positions.values() if each.stop_incident
        )
        alerts = (*progress.found, *progress.raised)
        self.alerts = self.alerts if alerts == self.alerts else alerts
        reviews = tuple(
            review(
                each,
                state := progress.positions[each.id],
                self._bars if self._covers(each.assets, state) else None,
                self.acknowledged,
            )
            for each in positions
        )
        readings = {id_: (each.value, each.problem) for id_, each in progress.watches.items()}
        self.view = BookView(book, reviews, readings, self._bars.prices if self._bars else None)
        self._wanted, self._shown = self._needs(positions), self._inputs()
        self._show_quoted()

    def _show_quoted(self) -> None:
        states, bars, reviews = self._files.progress.positions, self._bars, list(self.view.reviews)
        for place, each in enumerate(reviews if bars and self.quotes.newest else ()):
            if bars and (live := at_quotes(each.position, states[each.position.id], bars, self.quotes)):
                reviews[place] = replace(each, valuation=quoted_valuation(each.position, live))
        is_quoted = any(each.valuation.quoted_ms for each in reviews)
        self.quoted_view = replace(self.view, reviews=tuple(reviews)) if is_quoted else None

    def _needs(self, positions: Sequence[Position]) -> dict[str, int]:
        progress, bar_ms = self._files.progress, self._interval_ms
        spans = [
            (
                each.assets,
                max(
                    # The bars before its entry are for its risk.
                    each.opened_ms - WINDOW_BARS * bar_ms,
                    progress.positions[each.id].closed_ms - CHARTED_BARS * (bar_ms or each.interval_ms),
                ),
            )
            for each in positions
        ]
        spans += [
            (
                each.assets,
                progress.watches[each.id].closed_ms
                - (WINDOW_BARS if each.measure is Measure.STRETCHED else 1) * bar_ms,
            )
            for each in self._files.book.watches
        ]
        first_ms: dict[str, int] = {}
        for assets, time_ms in spans:
            for asset in assets:
                first_ms[asset] = min(max(time_ms - time_ms % (bar_ms or 1), 0), first_ms.get(asset, time_ms))
        return first_ms
