"""Tells the user how the feed is doing: a status at each change, and a notice when it dies or recovers."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

from services.core.alerts import Alert, Severity, incident_id, notice
from services.core.events.feed import FeedDied, FeedEvent, FeedRecovered, QuotesFailed, QuotesRecovered
from services.core.names import listed
from services.core.times import SECOND_MS, iso
from services.sources.exchange.client import Client, local_ms
from services.sources.exchange.clock import ExchangeClock
from services.sources.exchange.retries import in_words
from services.sources.exchange.sealed_bars import SealedBars
from services.sources.feed import FeedState, FeedStatus, Update

LARGE_SKEW_MS = 30 * SECOND_MS

_DEAD_BARS = 3
_SOONEST_DEAD_SHARE = 1 / 6
_log = logging.getLogger(__name__)


class FeedHealth:
    def __init__(
        self, emit: Callable[[Update], None], client: Client, sealed: SealedBars | None, interval_ms: int
    ) -> None:
        self._emit, self._client, self._name = emit, client, client.route
        self.sealed, self._interval_ms = sealed, interval_ms
        self.holds_coins = False
        self.clock: ExchangeClock | None = None
        self.absent: list[str] = []
        self._cautions: list[str] = []
        self._loading: tuple[str, float] | None = (f"Reading the markets of {client.venue.name}", 0.0)
        self._behind = False
        self._sealed_at = time.monotonic()
        self._troubled_since: float | None = None
        self._dead_since_ms: int | None = None
        self._shown: FeedStatus | None = None
        self._quoted_at = time.monotonic()
        self._quotes_incident: str | None = None

    def loading(self, doing: str, share: float) -> None:
        self._loading = (doing, round(share, 2))
        self.update()

    def warn(self, caution: str) -> None:
        _log.info("%s", caution)
        self._cautions.append(caution)

    def polled(self, has_new: bool, behind: bool) -> None:
        """`behind` means that a closed bar has not come."""
        self._loading, self._behind = None, behind
        if has_new:
            self._sealed_at, self._troubled_since = time.monotonic(), None
        self.update()

    def quoted(self, failure: str) -> None:
        """Take in a reading of the tickers. Their lasting failure is news only if the book needs them."""
        if not (failure and self.holds_coins) or self._dead_since_ms is not None:
            self._quoted_at = time.monotonic()
        is_overdue = time.monotonic() - self._quoted_at >= self._client.timing.dead_s
        is_live = self._shown is not None and self._shown.state is FeedState.LIVE
        if self._quotes_incident and not failure:
            self._report_quotes(QuotesRecovered(self._name))
            self._quotes_incident = None
        elif failure and is_overdue and is_live and not self._quotes_incident:
            self._quotes_incident = incident_id(":quotes", local_ms())
            self._report_quotes(QuotesFailed(self._name, failure))

    def notice(
        self, event: FeedEvent, coins: list[str], severity: Severity, since_ms: int | None = None
    ) -> None:
        _log.info("%s %s", event, coins)
        if self.sealed is not None:
            self._emit(notice(self.sealed.last_ms, event, coins, severity, since_ms))

    def update(self) -> None:
        status = self._status()
        if self._shown is None or _differs(status, self._shown):
            self._shown = status
            self._emit(status)
        if status.state is FeedState.LIVE:
            self._note_health()
        elif status.state is not FeedState.LOADING and (self.sealed or self.holds_coins):
            self._note_trouble(status)
        elif self.sealed is None:
            self._troubled_since = None

    @property
    def _last_ms(self) -> int:
        """The newest sealed bar. Before the first one, the newest that is known to have closed."""
        if self.sealed:
            return self.sealed.last_ms
        return (
            self.clock.closed_ms if self.clock else (local_ms() // self._interval_ms - 1) * self._interval_ms
        )

    def _status(self) -> FeedStatus:
        throttle, retries, sealed = self._client.throttle, self._client.retries, self.sealed
        fresh = sealed.fresh if sealed else 0
        if retries.fault and retries.failing_s + throttle.pause_s >= self._client.timing.offline_s:
            plan = f"Waiting {in_words(retries.fault.wait_s)}" if retries.fault.wait_s else "Trying again"
            text = f"{self._name} {retries.fault}. {plan}."
            next_at_ms = _in(throttle.pause_s) if throttle.pause_s else None
            return FeedStatus(FeedState.OFFLINE, text, None, fresh, next_at_ms)
        if self._loading or sealed is None or self.clock is None:
            doing, share = self._loading or ("", 0.0)
            return FeedStatus(FeedState.LOADING, ". ".join([doing, *self._cautions[:1]]), share, fresh)
        if self.clock.closed_ms < sealed.last_ms - _DEAD_BARS * sealed.interval_ms:
            text = f"The clock of {self._name} is earlier than the newest stored bar, {iso(sealed.last_ms)}."
            return FeedStatus(FeedState.STALE, text)
        stalled = time.monotonic() - self._sealed_at > _DEAD_BARS * sealed.interval_ms / SECOND_MS
        if self._behind or stalled:
            return FeedStatus(
                FeedState.STALE, f"{self._name} has sent no candle since {iso(sealed.last_ms)}."
            )
        if self.clock.closed_ms > sealed.last_ms + sealed.interval_ms:
            text = f"The candles after {iso(sealed.last_ms)} are still being fetched from {self._name}."
            return FeedStatus(FeedState.STALE, text)
        due_s = self.clock.seconds_until_closed(sealed.last_ms + sealed.interval_ms)
        next_at_ms = _in(due_s) if due_s > 0 or self._shown is None else self._shown.next_at_ms
        return FeedStatus(FeedState.LIVE, " ".join(self._remarks()), None, fresh, next_at_ms)

    def _remarks(self) -> list[str]:
        remarks = [*self._cautions]
        if self.absent:
            remarks.append(f"No prices for {listed(self.absent)}.")
        if abs(offset_ms := self._client.offset_ms) > LARGE_SKEW_MS:
            side = "behind" if offset_ms > 0 else "ahead of"
            remarks.append(f"This computer's clock is {side} the exchange's, which is the one that counts.")
        return remarks

    def _note_trouble(self, status: FeedStatus) -> None:
        if self._troubled_since is None:
            self._troubled_since = time.monotonic()
        troubled_s, dead_s = time.monotonic() - self._troubled_since, self._client.timing.dead_s
        missed_ms = self._last_ms + _DEAD_BARS * self._interval_ms
        missed_bars = self.clock is not None and self.clock.seconds_until_closed(missed_ms) < 0
        if self._dead_since_ms is None and troubled_s >= dead_s * (_SOONEST_DEAD_SHARE if missed_bars else 1):
            self._dead_since_ms = self._last_ms
            self._report_outage(FeedDied(status.message), self._last_ms)

    def _note_health(self) -> None:
        assert self.sealed is not None and self.clock is not None
        if self._client.retries.fault or self.sealed.last_ms < self.clock.closed_ms:
            return
        if self._dead_since_ms is not None:
            self._report_outage(FeedRecovered(self._name), self._dead_since_ms)
        self._troubled_since = self._dead_since_ms = None

    def _report_quotes(self, event: FeedEvent) -> None:
        self._emit(Alert(self._last_ms, event, severity=Severity.MAJOR, incident=self._quotes_incident))

    def _report_outage(self, event: FeedEvent, since_ms: int) -> None:
        _log.info("%s", event)
        self._emit(
            Alert(self._last_ms, event, None, Severity.MAJOR, since_ms, incident_id(":feed", since_ms))
        )


def _in(seconds: float) -> int:
    return local_ms() + round(seconds * SECOND_MS)


def _differs(status: FeedStatus, shown: FeedStatus) -> bool:
    """A due time wanders a little with each reading of the clock."""
    moved = abs((status.next_at_ms or 0) - (shown.next_at_ms or 0)) > 2 * SECOND_MS
    return moved or replace(status, next_at_ms=shown.next_at_ms) != shown
