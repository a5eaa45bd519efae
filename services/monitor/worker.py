"""The monitor's thread: takes commands and updates in turn, the book's first, and publishes the result."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, fields
from threading import Thread

from services.core.alerts import Alert, Severity
from services.core.deliveries import Delivery
from services.core.errors import UserError
from services.core.events.feed import FeedRecovered, MonitoringFailed
from services.core.incidents import IncidentMarks
from services.core.logs import explain
from services.core.prices import Prices
from services.core.progress import Stopped
from services.core.settings import Settings
from services.core.times import DAY_MS
from services.engine.precompile import compile_on_other_cores
from services.monitor.bookkeeper import Bookkeeper
from services.monitor.commands import Acknowledge, ApplySettings, Command, Mute, Settle
from services.monitor.digest import digest
from services.monitor.inbox import Inbox
from services.monitor.incident_list import IncidentList
from services.monitor.market import MarketWatch
from services.monitor.messenger import Messenger
from services.monitor.state import MonitorState, newest_bar_ms
from services.notify.notifier import Notifier
from services.sources.feed import Caution, Feed, FeedState, FeedStatus, HeldBars, MarketTerms, Quoted, Update
from services.sources.spec import ExchangeSource, Source, length_ms, title
from services.store.choices import Choices
from services.store.schema import Saved
from services.store.store import Store

_IDLE_S = 1.0  # Changes that other programs make to the book are seen this soon.
_BACKFILL_S = 0.3
_PARTING_S, _LAST_WORDS_S = 2.0, 30.0
_GUEST = "Another lassowatch monitors this watchlist and sends its alerts. If it ends, this one takes over."
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wiring:
    """What a `Monitor` was given, for its worker."""

    source: Source
    inbox: Inbox[Command]
    publish: Callable[[MonitorState], None]
    announce: Callable[[Sequence[Alert]], None] | None
    notifier: Notifier | None
    open_feed: Callable[[Source, Prices | None], Feed]
    may_be_guest: bool
    """Whether to show a watchlist that another monitor has, rather than refuse."""


class Worker:
    """The loop of one monitor. Its methods run in the monitor's thread, unless they name another."""

    def __init__(self, wiring: Wiring, settings: Settings) -> None:
        self._wiring, self._settings = wiring, settings
        self._source, self._inbox = wiring.source, wiring.inbox
        self._notifier = wiring.notifier if isinstance(self._source, ExchangeSource) else None
        self._choices = Choices(self._source)
        self._book = Bookkeeper(self._source)
        self._market = MarketWatch(self._source, settings, self._choices, None, Saved())
        self._book_messenger = self._messenger_for(self._book)
        self._market_messenger: Messenger | None = None
        self._awaited: Store | None = None
        """While this monitor is a guest: the store that another one has."""
        self._status = FeedStatus(FeedState.LOADING, "Starting")
        self._was_live = False
        self._terms: MarketTerms | None = None
        self._problem = self._caution = ""
        self._list = IncidentList()
        self._published: MonitorState | None = None

    def run(self, afresh: bool) -> None:
        compile_on_other_cores()
        with closing(self._choices):
            try:
                while not self._inbox.stopped.is_set():
                    self._watch(afresh)
            finally:
                self._book.release()

    def _watch(self, afresh: bool) -> None:
        """Run until stopped, or until a guest can take over."""
        with ExitStack() as ending:
            with self._fatal():
                self._open(afresh, ending)
            ending.callback(self._finish)
            while not (self._inbox.stopped.is_set() or (self._awaited and self._awaited.is_free())):
                self._take_commands()
                self._follow_book()
                with self._fatal():
                    self._follow_market()
                self._report()
                if not (self._book.busy or (self._market.trusted and self._market.engines.busy)):
                    self._inbox.wait(_IDLE_S if self._market.engines.backfilled is None else _BACKFILL_S)

    def _open(self, afresh: bool, ending: ExitStack) -> None:
        """Open the store, start the feed, and go on from what was saved."""
        store, saved, self._awaited = None, Saved(), None
        if isinstance(self._source, ExchangeSource):
            store = ending.enter_context(closing(Store(self._source)))
            is_mine = store.claim()
            if not (is_mine or self._wiring.may_be_guest):
                raise UserError(
                    f"Another lassowatch is already monitoring {title(self._source)}. Stop that one, or "
                    "choose another watchlist."
                )
            saved = store.open(afresh)
            store, self._awaited = (store, None) if is_mine else (None, store)
        self._market = MarketWatch(self._source, self._settings, self._choices, store, saved)
        self._market_messenger = self._messenger_for(self._market) if store else None
        self._inbox.open_to_feed()
        feed = Thread(target=self._run_feed, args=(saved.candles,), name="feed", daemon=True)
        feed.start()
        ending.callback(feed.join)
        ending.callback(self._inbox.stop_feed)
        self._market.resume(saved, self._progress)

    def _run_feed(self, stored: Prices | None) -> None:
        """In the feed thread."""
        inbox = self._inbox
        try:
            self._wiring.open_feed(self._source, stored).run(
                inbox.emit, inbox.feed_stopped, self._book.wanted
            )
        except Stopped:
            pass
        except BaseException as error:  # asyncio's CancelledError is no Exception.
            inbox.emit(FeedStatus(FeedState.FAILED, explain(error)))

    def _messenger_for(self, keeper: Bookkeeper | MarketWatch) -> Messenger | None:
        notifier = self._notifier
        return Messenger(notifier, keeper, title(self._source), self._settled) if notifier else None

    def _settled(self, deliveries: Sequence[Delivery]) -> None:
        """In any thread."""
        self._inbox.command(Settle(deliveries))

    def _progress(self, doing: str, share: float) -> None:
        """Show how far the engine has warmed up, and follow the book meanwhile."""
        if self._inbox.stopped.is_set():
            raise Stopped
        self._status = FeedStatus(FeedState.LOADING, doing, share)
        self._follow_book()
        self._report()

    def _take_commands(self) -> None:
        for command in self._inbox.take_commands():
            if not isinstance(command, Settle):
                self._problem = ""
            with self._survivable():
                self._carry_out(command)

    def _carry_out(self, command: Command) -> None:
        match command:
            case ApplySettings(settings):
                self._settings = settings
                self._market.apply(settings)
            case Acknowledge(incident):
                self._choices.acknowledge(incident)
            case Mute(asset, muted):
                self._choices.mute(asset, muted)
            case Settle(deliveries):
                for messenger in filter(None, (self._book_messenger, self._market_messenger)):
                    messenger.settle(deliveries)
            case _:
                self._book.step(command)

    def _follow_book(self) -> None:
        with self._survivable():
            self._choices.refresh()
            self._book.acknowledged = self._choices.acknowledged
        with self._survivable():
            held, quoted = self._inbox.take_newest(HeldBars), self._inbox.take_newest(Quoted)
            self._terms = self._inbox.take_newest(MarketTerms) or self._terms
            if held:
                self._book.take_held(held)
            self._book.take_quotes(quoted.quotes if quoted else {})
            snapshot = self._market.engines.snapshot()
            self._book.take_history(snapshot.history if snapshot else None, self._terms)
            self._book.step()
            self._market.held = self._book.view.held_assets

    def _follow_market(self) -> None:
        if not self._market.trusted:
            return
        if self._market.engines.wants_bars and (update := self._inbox.take_update()):
            self._receive(update)
        before = self._market.engines.snapshot()
        self._market.step()
        if self._market.engines.snapshot() is not before:
            self._follow_book()

    def _receive(self, update: Update) -> None:
        match update:
            case FeedStatus():
                self._set_status(update)
            case Caution(text):
                self._caution = text
                _log.info("%s", text)
            case HeldBars() | Quoted() | MarketTerms():
                pass
            case _:
                self._market.receive(update)

    def _set_status(self, status: FeedStatus) -> None:
        """Take the feed's status. A failure is an alert, since silence would otherwise read as calm."""
        if status.state is not self._status.state:
            _log.info("%s: %s. %s", title(self._source), status.state, status.message)
        self._status, newest_ms = status, self._newest_ms()
        if not (newest_ms and isinstance(self._source, ExchangeSource)):
            return
        if status.state is FeedState.FAILED:
            self._market.receive(Alert(newest_ms, MonitoringFailed(status.message), severity=Severity.MAJOR))
        elif status.state is FeedState.LIVE and not self._was_live and self._market.record.open_outage:
            self._market.receive(
                Alert(newest_ms, FeedRecovered(self._source.exchange), severity=Severity.MAJOR)
            )
        self._was_live |= status.state is FeedState.LIVE

    def _newest_ms(self) -> int:
        return newest_bar_ms(self._market.engines.snapshot(), self._book.view)

    def _report(self) -> None:
        self._update_list()
        self._notify()
        self._announce()
        self._publish()

    def _notify(self) -> None:
        """Send what is due to the channels, and remind them of open incidents."""
        now_ms, market, book = self._newest_ms(), self._market, self._book
        calling = [each for each in self._list.incidents if each.is_open(now_ms) and each.calls(now_ms)]
        with self._survivable():
            if self._book_messenger:
                self._book_messenger.send(
                    [each for each in calling if each.id in book.followed], self._summary
                )
        with self._survivable():
            # Not in the middle of catching up, which would ring once for each step.
            if self._market_messenger and (market.engines.wants_bars or not market.trusted):
                news = [each for each in calling if market.record.was_news(each.latest)]
                self._market_messenger.send(
                    [each for each in news if each.id not in book.followed], book=book.view
                )

    def _announce(self) -> None:
        """Hand over the news. In a replay, the book's alerts within the loaded history are none."""
        from_ms = 0 if isinstance(self._source, ExchangeSource) else self._market.news_from_ms
        news = [each for each in self._book.take_news() if from_ms is not None and each.time_ms >= from_ms]
        news += self._market.take_news()
        if news and self._wiring.announce:
            self._wiring.announce(sorted(news, key=lambda alert: alert.time_ms))

    def _summary(self) -> Alert | None:
        """The digest of the last day, once the monitor is up to date."""
        state = self._published
        if state is None or state.status.state is not FeedState.LIVE or state.scoring is not None:
            return None
        return digest(state, state.newest_ms - DAY_MS)

    def _update_list(self) -> None:
        market, book, choices = self._market, self._book, self._choices
        marks = IncidentMarks(
            market.followed | book.followed, book.stops, choices.acknowledged, choices.muted
        )
        snapshot = market.engines.snapshot()
        interval_ms = length_ms(self._source.interval) if isinstance(self._source, ExchangeSource) else 0
        self._list.update(
            market.alerts, book.alerts, marks, snapshot.history.interval_ms if snapshot else interval_ms
        )

    def _publish(self) -> None:
        market = self._market
        status, share = self._status, market.engines.share if market.trusted else None
        if share is not None and status.state is FeedState.LOADING:
            status = FeedStatus(FeedState.LOADING, "Scoring history", share)
        guest = _GUEST if self._awaited else ""
        problems = (
            self._book.problem,
            self._problem,
            self._choices.problem,
            market.problem,
            guest,
            self._caution,
        )
        state = MonitorState(
            self._source,
            status,
            market.engines.snapshot(),
            share,
            self._list.alerts,
            self._list.incidents,
            market.news_from_ms,
            self._choices.muted,
            self._book.view,
            " ".join(filter(None, problems)),
            self._book.quotes,
            self._book.quoted_view,
            self._terms,
        )
        is_unchanged = self._published and _parts(state) == _parts(self._published)
        if not (is_unchanged or self._inbox.stopped.is_set()):
            self._published = state
            self._wiring.publish(state)

    def _finish(self) -> None:
        """Wait briefly for notifications on their way, and save."""
        if self._notifier:
            self._notifier.recall(
                self._settled, _LAST_WORDS_S if self._status.state is FeedState.FAILED else _PARTING_S
            )
        self._take_commands()
        self._book_messenger = self._messenger_for(self._book)
        self._market.save(cache=True)
        self._market.engines.close()

    @contextmanager
    def _survivable(self) -> Iterator[None]:
        """Catch an error, and show it until the user's next command."""
        try:
            yield
        except Exception as error:
            self._problem = explain(error)

    @contextmanager
    def _fatal(self) -> Iterator[None]:
        """Catch an error, and end the feed and the scoring. The user's choices are still saved."""
        try:
            yield
        except Stopped:
            pass
        except Exception as error:
            self._market.trusted = False
            self._inbox.stop_feed()
            with self._survivable():
                self._set_status(FeedStatus(FeedState.FAILED, explain(error)))


def _parts(state: MonitorState) -> list[object]:
    return [getattr(state, each.name) for each in fields(state)]
