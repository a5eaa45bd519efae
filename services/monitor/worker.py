"""The engine thread: takes the feed's events and the user's commands in turn, and publishes the result."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Thread

import numpy as np

from services.book.watcher import PositionWatcher
from services.core.alerts import Alert, Severity
from services.core.events.feed import MonitoringFailed
from services.core.logs import explain
from services.core.prices import Prices
from services.core.progress import Stopped
from services.core.settings import Settings
from services.core.warm_up import require_scorable
from services.engine.engine import Engine
from services.engine.snapshot import Snapshot
from services.monitor.backlog import Backlog, bars_to_keep
from services.monitor.inbox import Inbox
from services.monitor.messenger import Messenger
from services.monitor.record import Record
from services.monitor.scorer import Scorer
from services.monitor.state import MonitorState
from services.notify.notifier import Delivery, Notifier
from services.sources.feed import Caution, Corrected, Feed, FeedState, FeedStatus, Sealed, Update
from services.sources.spec import ExchangeSource, Source, title
from services.store.choices import Choices
from services.store.schema import Saved, Watch
from services.store.store import Store

Command = Callable[["Worker"], None]

_IDLE_S = 30  # Reminders and failed saves are looked at this often.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wiring:
    source: Source
    inbox: Inbox[Command]
    publish: Callable[[MonitorState], None]
    announce: Callable[[Sequence[Alert]], None] | None
    notifier: Notifier | None
    open_feed: Callable[[Source, Prices | None], Feed]


class Worker:
    """Replays have no store and no messenger: their bars are not news of any market."""

    def __init__(self, wiring: Wiring, settings: Settings) -> None:
        self._wiring, self._inbox, self._settings = wiring, wiring.inbox, settings
        self.choices = Choices(wiring.source)
        self._scorer = Scorer(wiring.source)
        self._record = Record(Saved())
        self._watcher = PositionWatcher()
        self._store: Store | None = None
        self._messenger: Messenger | None = None
        self._status = FeedStatus(FeedState.LOADING, "Starting")
        self._news_from_ms: int | None = None
        self._was_live = self._broken = False
        self._problem = self._caution = ""

    def run(self, afresh: bool) -> None:
        with ExitStack() as closing:
            closing.callback(self.choices.close)
            with self._fatal():
                self._open(afresh, closing)
            closing.callback(self._finish)
            while not self._inbox.stopped.is_set():
                with self._fatal():
                    self._obey()
                    self._work()
                self._publish()
                if self._broken or not self._scorer.busy:
                    self._inbox.wait(_IDLE_S)

    def apply(self, settings: Settings) -> None:
        if settings == self._settings or self._broken:
            return
        self._settings = settings
        if not (self._scorer.live and (snapshot := self._scorer.snapshot())):
            self._scorer.redraft(settings)
        elif settings == snapshot.settings:
            self._scorer.drop_draft()
        else:
            prices = self._store.candles(snapshot.history) if self._store else snapshot.history.prices
            self._scorer.draft(prices, settings)

    def _open(self, afresh: bool, closing: ExitStack) -> None:
        source, saved = self._wiring.source, Saved()
        if isinstance(source, ExchangeSource):
            store = Store(source)
            saved = store.open(afresh)
            closing.callback(store.close)
            self._store = store
            if notifier := self._wiring.notifier:
                self._messenger = Messenger(notifier, store, title(source), saved.owed, self._settled)
        self._record, self._watcher = Record(saved), PositionWatcher(saved.watcher)
        self._news_from_ms = saved.news_from_ms
        feed = Thread(target=self._run_feed, args=(saved.candles,), name="feed", daemon=True)
        feed.start()
        closing.callback(feed.join)
        closing.callback(self._inbox.stop_feed)
        if saved.history and saved.scoring and saved.scoring.settings == self._settings:
            keep_bars = bars_to_keep(source, len(saved.history.assets))
            engine = Engine.resume(self._settings, saved.history, saved.engine, keep_bars, self._progress)
            self._scorer.live = Backlog(engine)
        elif saved.candles:
            self._scorer.draft(saved.candles, self._settings)

    def _run_feed(self, stored: Prices | None) -> None:
        """In the feed thread."""
        try:
            self._wiring.open_feed(self._wiring.source, stored).run(
                self._inbox.emit, self._inbox.feed_stopped
            )
        except Stopped:
            pass
        except BaseException as error:  # asyncio's CancelledError is no Exception.
            self._inbox.emit(FeedStatus(FeedState.FAILED, explain(error)))

    def _settled(self, deliveries: Sequence[Delivery]) -> None:
        """In any thread."""

        def strike(_: Worker) -> None:
            if self._store:
                self._store.settle(deliveries)
                self._store.commit()

        self._inbox.command(strike)

    def _progress(self, doing: str, share: float) -> None:
        if self._inbox.stopped.is_set():
            raise Stopped
        self._status = FeedStatus(FeedState.LOADING, doing, share)
        self._publish()

    def _obey(self) -> None:
        for command in self._inbox.take_commands():
            with self._survivable():
                command(self)

    def _work(self) -> None:
        self.choices.retry()
        if self._broken:
            return
        if self._scorer.wants_bars and (event := self._inbox.take_event()):
            self._receive(event)
        if self._scorer.live and self._scorer.live.busy:
            self._score_news(self._scorer.live)
        self._score_history()
        if self._messenger and self._scorer.wants_bars:
            with self._survivable():
                self._messenger.send()
                unheeded = _open_incidents(self._scorer.snapshot()) - self.choices.acknowledged
                self._messenger.remind(self._unmuted(self._record.newest_of(unheeded)))

    def _receive(self, event: Update) -> None:
        match event:
            case FeedStatus():
                self._set_status(event)
            case Caution(text):
                self._caution = text
                _log.info("%s", text)
            case Alert():
                self._tell(self._record.add_notice(event))
            case Corrected() if self._store:
                self._store.correct(event.prices)
                self._save()
            case Sealed(prices, news) if np.isfinite(prices.closes).any():
                self._take_bars(prices, news)

    def _take_bars(self, prices: Prices, news: bool) -> None:
        if not self._scorer.live:
            if len(prices.assets) < 2:  # Too few bars mend with time, but this would look calm for ever.
                require_scorable(prices)
            if self._store:
                self._store.begin(prices)
                self._store.commit()
            if not news:
                self._scorer.draft(prices, self._settings)
                return
            self._news_from_ms = int(prices.times[0])
            self._scorer.live = self._scorer.fresh(prices, self._settings)
        self._scorer.live.give(prices)

    def _score_news(self, live: Backlog) -> None:
        alerts = sorted(live.step() + self._pair_alerts(), key=lambda alert: alert.time_ms)
        news, found = self._record.add(alerts, _open_incidents(live.snapshot))
        if self._store:
            self._store.add_alerts(found, news=False)
        elif len(history := live.snapshot.history):
            self._record.forget_before(int(history.times[0]))
        self._tell(news)

    def _score_history(self) -> None:
        before = self._scorer.snapshot() if self._scorer.live else None
        found = self._scorer.step_draft()
        if found is None or not (snapshot := self._scorer.snapshot()):
            return
        last_ms = int(snapshot.history.times[-1])
        self._news_from_ms = self._news_from_ms or last_ms + 1
        own = Watch(frozenset(snapshot.history.assets), self._news_from_ms, last_ms)
        found = self._record.replace_found(found + self._pair_alerts(), _open_incidents(snapshot), own)
        if before:
            self._carry_acknowledgements(before, snapshot)
        if self._store:
            self._store.rescored(found)
        self._save()

    def _carry_acknowledgements(self, before: Snapshot, after: Snapshot) -> None:
        """Other settings can find the same break at another bar, and so under another id."""
        seen = {each.asset for each in before.open_incidents if each.id in self.choices.acknowledged}
        for incident in after.open_incidents:
            if incident.asset in seen:
                self.choices.acknowledge(incident.id)

    def _pair_alerts(self) -> list[Alert]:
        with self._survivable():
            if snapshot := self._scorer.snapshot():
                return self._watcher.advance(tuple(self.choices.positions.values()), snapshot.history)
        return []

    def _tell(self, news: Sequence[Alert]) -> None:
        """Saved first, so that a restart cannot tell it again."""
        if self._store:
            self._store.add_alerts(news, news=True)
        if self._messenger:
            with self._survivable():
                self._messenger.plan(self._unmuted(news))
        self._save()
        if news and self._wiring.announce:
            self._wiring.announce(news)

    def _save(self, cache: bool = False) -> None:
        if not self._store:
            return
        if self._scorer.live and not self._broken:
            self._store.commit_bars(self._scorer.live.engine, self._watcher.save(), self._news_from_ms, cache)
        else:
            self._store.commit()

    def _unmuted(self, alerts: Sequence[Alert]) -> list[Alert]:
        return [alert for alert in alerts if alert.asset not in self.choices.muted]

    def _set_status(self, status: FeedStatus) -> None:
        if status.state is not self._status.state:
            _log.info("%s: %s. %s", title(self._wiring.source), status.state, status.message)
        self._status = status
        self._was_live |= status.state is FeedState.LIVE
        # Whoever relies on the phone must hear that its silence no longer means calm.
        if status.state is FeedState.FAILED and self._was_live and (snapshot := self._scorer.snapshot()):
            self._was_live = False
            event = MonitoringFailed(status.message)
            with self._survivable():
                self._receive(Alert(int(snapshot.history.times[-1]), event, None, Severity.MAJOR))
                if self._messenger:
                    self._messenger.send()

    def _publish(self) -> None:
        if self._inbox.stopped.is_set():
            return
        status, share = self._status, None if self._broken else self._scorer.share
        if share is not None and status.state is FeedState.LOADING:
            status = FeedStatus(FeedState.LOADING, "Scoring history", share)
        stored = self._store.problem if self._store else ""
        problems = (self._problem, self.choices.problem, stored, self._caution)
        self._wiring.publish(
            MonitorState(
                self._wiring.source,
                status,
                self._scorer.snapshot(),
                share,
                self._record.alerts or self._scorer.found_so_far,
                self._news_from_ms,
                self.choices.acknowledged,
                self.choices.muted,
                tuple(self.choices.positions.values()),
                " ".join(filter(None, problems)),
            )
        )

    def _finish(self) -> None:
        if self._messenger:
            self._messenger.recall()
        self._obey()
        self._save(cache=True)

    @contextmanager
    def _survivable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._problem = explain(error)

    @contextmanager
    def _fatal(self) -> Iterator[None]:
        """Scoring ends, as the engine can no longer be trusted. The user's choices are still saved."""
        try:
            yield
        except Stopped:
            pass
        except Exception as error:
            self._broken = True
            self._inbox.stop_feed()
            self._set_status(FeedStatus(FeedState.FAILED, explain(error)))


def _open_incidents(snapshot: Snapshot | None) -> set[str]:
    return {incident.id for incident in snapshot.open_incidents} if snapshot else set()
