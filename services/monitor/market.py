"""The watchlist's side of a monitor: scores its bars, and keeps their alerts on record and in the store."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from services.core.alerts import Alert, Kind
from services.core.deliveries import EVERY_CHANNEL, Delivery, DeliveryQueue
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.settings import Settings
from services.core.warm_up import require_scorable
from services.engine.engine import Engine
from services.engine.snapshot import Snapshot
from services.monitor.backlog import Backlog, bars_to_keep
from services.monitor.engines import Engines
from services.monitor.record import Record
from services.sources.feed import Corrected, Sealed
from services.sources.spec import Source
from services.store.choices import Choices
from services.store.schema import Coverage, Saved
from services.store.store import Store


class MarketWatch:
    """Scores a watchlist's bars, and records, saves and queues their alerts.

    Without a store, as in a replay, nothing is saved and nothing falls due to any channel.
    """

    def __init__(
        self, source: Source, settings: Settings, choices: Choices, store: Store | None, saved: Saved
    ) -> None:
        self.engines, self.record = Engines(source), Record(saved)
        self.news_from_ms = saved.news_from_ms
        self.held: Collection[str] = frozenset()
        """The assets that the user holds now."""
        self.trusted = True
        """False once the engine has failed, so that its state is not saved."""
        self._source, self._settings, self._choices, self._store = source, settings, choices, store
        self._queue = DeliveryQueue(saved.pending)
        self._news: list[Alert] = []

    @property
    def alerts(self) -> tuple[Alert, ...]:
        return self.record.alerts or self.engines.found_so_far

    @property
    def followed(self) -> frozenset[str]:
        return _open_incidents(self.engines.snapshot())

    @property
    def problem(self) -> str:
        return self._store.problem if self._store else ""

    def resume(self, saved: Saved, progress: Progress) -> None:
        """Go on from the stored scores, or score the stored candles again if the settings have changed."""
        if saved.history and saved.scoring and saved.scoring.settings == self._settings:
            keep_bars = bars_to_keep(self._source, len(saved.history.assets))
            engine = Engine.resume(self._settings, saved.history, saved.engine, keep_bars, progress)
            self.engines.live = Backlog(engine)
        elif saved.candles:
            self.engines.draft(saved.candles, self._settings)

    def apply(self, settings: Settings) -> None:
        """Begin to score the history again under these settings."""
        if settings == self._settings or not self.trusted:
            return
        self._settings = settings
        if not (self.engines.live and (snapshot := self.engines.snapshot())):
            self.engines.redraft(settings)
        elif settings == snapshot.settings:
            self.engines.drop_draft()
        else:
            prices = self._store.candles(snapshot.history) if self._store else snapshot.history.prices
            self.engines.draft(prices, settings)

    def receive(self, update: Sealed | Corrected | Alert) -> None:
        match update:
            case Alert():
                self._file(self.record.add_notice(self._marked(update)))
            case Corrected() if self._store:
                self._store.correct(update.prices)
                self.save()
            case Sealed(prices, news) if np.isfinite(prices.closes).any():
                self._take_bars(prices, news)

    def step(self) -> None:
        """Score a few of the bars that wait."""
        if self.engines.live and self.engines.live.busy:
            self._score_news(self.engines.live)
        self._score_history()
        if self.engines.backfill() and self._store:
            self._store.rewrite_scores()
            self.save()

    def take_news(self) -> list[Alert]:
        """What has been raised and saved since the last call."""
        news, self._news = self._news, []
        return news

    def save(self, cache: bool = False) -> None:
        if self._store and self.engines.live and self.trusted:
            self._store.commit_bars(self.engines.live.engine, self.news_from_ms, cache)
        elif self._store:
            self._store.commit()

    @contextmanager
    def delivery_queue(self) -> Iterator[DeliveryQueue]:
        before = dict.fromkeys(self._queue.pending)
        yield self._queue
        after = dict.fromkeys(self._queue.pending)
        if self._store and after != before:
            self._store.settle([each for each in before if each not in after])
            self._store.add_pending([each for each in after if each not in before])
            self._store.commit()

    def claim(self, channel: str) -> bool:
        """A watchlist has one monitor with a store, and so one sender."""
        return True

    def release(self, channel: str) -> None:
        pass

    def _take_bars(self, prices: Prices, news: bool) -> None:
        if not self.engines.live:
            if len(prices.assets) < 2:  # Too few bars mend with time, but this would look calm for ever.
                require_scorable(prices)
            if self._store:
                self._store.begin(prices)
                self._store.commit()
            if not news:
                self.engines.draft(prices, self._settings)
                return
            self.news_from_ms = int(prices.times[0])
            self.engines.live = self.engines.fresh(prices, self._settings)
        self.engines.live.give(prices)

    def _score_news(self, live: Backlog) -> None:
        alerts = [self._marked(alert) for alert in live.step()]
        news, found = self.record.add(alerts, _open_incidents(live.snapshot))
        if self._store:
            self._store.add_alerts(found, news=False)
        elif len(history := live.snapshot.history):
            self.record.forget_before(int(history.times[0]))
        self._file(news)

    def _score_history(self) -> None:
        before = self.engines.snapshot() if self.engines.live else None
        found = self.engines.step_draft()
        if found is None or not (snapshot := self.engines.snapshot()):
            return
        last_ms = int(snapshot.history.times[-1])
        self.news_from_ms = self.news_from_ms or last_ms + 1
        own = Coverage(frozenset(snapshot.history.assets), self.news_from_ms, last_ms)
        found = self.record.replace_found(found, _open_incidents(snapshot), own)
        if before:
            self._carry_acknowledgements(before, snapshot)
        if self._store:
            self._store.rescored(found)
        self.save()

    def _carry_acknowledgements(self, before: Snapshot, after: Snapshot) -> None:
        """Acknowledge again by asset, since other settings can find the same break under another id."""
        seen = {each.asset for each in before.open_incidents if each.id in self._choices.acknowledged}
        for incident in after.open_incidents:
            if incident.asset in seen:
                self._choices.acknowledge(incident.id)

    def _marked(self, alert: Alert) -> Alert:
        """Mark the alert if it concerns a held asset, as trouble with the whole feed always does."""
        whole_feed = alert.kind is Kind.DATA and not alert.assets
        held = bool(self.held) if whole_feed else any(asset in self.held for asset in alert.assets)
        return replace(alert, held=True) if held else alert

    def _file(self, news: Sequence[Alert]) -> None:
        """Save news with its bars and deliveries before anyone is told, so that no restart repeats it."""
        if self._store:
            due = [Delivery(EVERY_CHANNEL, alert) for alert in news if alert.asset not in self._choices.muted]
            self._queue.pending += due
            self._store.add_alerts(news, news=True)
            self._store.add_pending(due)
        self.save()
        self._news += news


def _open_incidents(snapshot: Snapshot | None) -> frozenset[str]:
    return frozenset(incident.id for incident in snapshot.open_incidents) if snapshot else frozenset()
