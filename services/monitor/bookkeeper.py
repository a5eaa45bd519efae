"""Keeps a market's book followed: joins its files, its prices and its rules. Monitors and commands use it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from services.book.bars import BookBars
from services.book.between_closes import QuoteWatcher, view_at_quotes
from services.book.changes import AddFills, BookChange, changed
from services.book.funding import accrued
from services.book.progress import BookProgress
from services.book.review import BookView, review
from services.book.sweep import Sweep
from services.core.alerts import Alert, Severity, incident_id
from services.core.deliveries import EVERY_CHANNEL, Delivery, DeliveryQueue
from services.core.quotes import LiveQuotes, Quote
from services.core.times import clock_ms
from services.engine.history import History
from services.sources.feed import HeldBars, MarketTerms
from services.sources.spec import ExchangeSource, Source, length_ms
from services.store.book_files import BookFiles


class Bookkeeper:
    """Follows a market's book, and saves it. Call it from one thread, but for `wanted`.

    Every monitor of a market follows the book, under its lock and from its saved state. So whichever sees a
    close first raises its alerts, and the others find them on record.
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
                each.alert for each in progress.queue.pending if each.channel == EVERY_CHANNEL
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
            self._bars = BookBars(held.prices, held.through_ms, held.gone, held.first_ms)

    def take_quotes(self, reading: Mapping[str, Quote]) -> None:
        """Take in a reading of the tickers. An empty one only notes which quotes have gone stale."""
        self.quotes = self.quotes.updated(reading, clock_ms())
        if fresh := {asset: quote for asset, quote in reading.items() if asset not in self.quotes.stale}:
            self._reading = LiveQuotes(fresh, moved=self.quotes.moved)

    def take_history(self, history: History | None, terms: MarketTerms | None = None) -> None:
        """Take in the watchlist's scores. A replay's prices come this way too."""
        if history is not self._history:
            self._history = history
            if history and not self._is_live:
                prices = terms.added_to(history.prices) if terms else history.prices
                self._bars = BookBars(prices, int(history.times[-1]))

    def step(self, change: BookChange | None = None) -> None:
        """Take in what others have saved, and follow the new bars. Then make the change, which may raise."""
        with self._files.locked():
            if self._inputs() != self._shown or self.busy or self._files.faults:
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
    def delivery_queue(self) -> Iterator[DeliveryQueue]:
        with self._files.locked():
            queue = self._files.progress.queue
            before = list(queue.pending), dict(queue.told_s)
            yield queue
            if (queue.pending, queue.told_s) != before:
                self._files.mark_progress()

    def claim(self, channel: str) -> bool:
        """Whether to send to this channel. While saving fails, always: no other monitor sees our alerts."""
        return self._files.claim(channel) or bool(self._files.problem)

    def release(self, channel: str | None = None) -> None:
        self._files.release(channel)

    def _inputs(self) -> tuple[object, ...]:
        history = self._history if self._files.book.watches else None
        return self._files.book, self._files.progress, self._bars, history, self.acknowledged

    def _follow(self) -> None:
        files, before = self._files, _saved_marks(self._files.progress)
        files.progress.align(files.book)
        self._failure, self.busy = "", False
        if self._bars:
            sweep = Sweep(files.book, files.progress, self._bars, self.acknowledged)
            sweep.follow_closes(self._history)
            self._failure, self.busy = sweep.failure, sweep.unfinished
            self._record(sweep.news, sweep.found)
        self._report_file_faults()
        if _saved_marks(files.progress) != before:
            files.mark_progress()
        self._show()

    def _follow_quotes(self, reading: LiveQuotes, bars: BookBars) -> None:
        """Check the rules against quotes, saving only if one alerts. Positions wait while closes do."""
        files, before = self._files, _rules_reached(self._files.progress)
        sweep = Sweep(files.book, files.progress, bars, self.acknowledged)
        sweep.follow_quotes(self._quote_watcher, reading, with_positions=not self.busy)
        self._failure = sweep.failure or self._failure
        self._record(sweep.news)
        if sweep.news or _rules_reached(files.progress) != before:
            self._show()
        else:
            self._show_quoted()

    def _with_funding(self, change: AddFills) -> AddFills:
        """Add the funding as these fills leave it, which the journal keeps if they close the position."""
        position = changed(self._files.book, change).find(change.position_id)
        state = self._files.progress.positions[position.id]
        if not self._bars:
            return replace(change, funding=state.funding)
        return replace(change, funding=accrued(position, state.funding, self._bars, state.closed_ms))

    def _report_file_faults(self) -> None:
        states, now_ms = self._files.progress.positions.values(), clock_ms()
        time_ms = (
            self._bars.through_ms if self._bars else max((each.bar_ms for each in states), default=now_ms)
        )
        faults, self._files.faults = self._files.faults, []
        incident = incident_id(":book", now_ms)
        self._record(
            [Alert(time_ms, each, None, Severity.MAJOR, None, incident, held=True) for each in faults]
        )

    def _record(self, news: Sequence[Alert], found: Sequence[Alert] = ()) -> None:
        if news or found:
            self._files.progress.record(news, found)
            if self._is_live:
                self._files.progress.queue.pending += [Delivery(EVERY_CHANNEL, alert) for alert in news]
            self._files.mark_progress()

    def _show(self) -> None:
        """Bring the public attributes up to date."""
        book, progress, bars = self._files.book, self._files.progress, self._bars
        self.followed, self.stops = progress.latched_incidents, progress.stop_incidents
        alerts = (*progress.found, *progress.raised)
        self.alerts = self.alerts if alerts == self.alerts else alerts
        reviews = tuple(
            review(each, progress.positions[each.id], bars, self.acknowledged) for each in book.open_positions
        )
        readings = {id_: (each.value, each.problem) for id_, each in progress.watches.items()}
        self.view = BookView(book, reviews, readings, bars.prices if bars else None)
        self._wanted, self._shown = progress.first_bars_needed(book, self._interval_ms), self._inputs()
        self._show_quoted()

    def _show_quoted(self) -> None:
        states, bars, quotes = self._files.progress.positions, self._bars, self.quotes
        self.quoted_view = view_at_quotes(self.view, states, bars, quotes) if bars and quotes.newest else None


def _saved_marks(progress: BookProgress) -> object:
    """A value that changes whenever the progress is worth saving."""
    return (
        [(id_, each.closed_ms, each.revision, each.funding) for id_, each in progress.positions.items()],
        [
            (id_, each.closed_ms, [latch.bar for latch in each.latches.values()])
            for id_, each in progress.watches.items()
        ],
    )


def _rules_reached(progress: BookProgress) -> list[dict[str, bool]]:
    return [
        {rule: latch.reached for rule, latch in each.latches.items()} for each in progress.states.values()
    ]
