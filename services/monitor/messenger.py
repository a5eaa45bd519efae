"""Hands what is due to the notifier, removes what has arrived, and reminds."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import Protocol

from services.book.review import BookView
from services.core.alerts import Alert, Kind
from services.core.deliveries import Delivery, DeliveryQueue
from services.core.incidents import Incident
from services.notify.channels import Channel
from services.notify.notifier import Notifier
from services.notify.outbox import Settled
from services.wording.book import standing_text

STOP_REMINDER_HOURS = 24
"""A stop that stays crossed is repeated this often, even on a channel that asks for no reminders."""


class QueueOwner(Protocol):
    """The book or the watchlist: whatever saves a queue of deliveries."""

    def delivery_queue(self) -> AbstractContextManager[DeliveryQueue]:
        """Give the queue to read and to change, and save it on leaving."""

    def claim(self, channel: str) -> bool:
        """Whether this monitor, and no other, sends this queue to that channel."""

    def release(self, channel: str) -> None: ...


class Messenger:
    """Sends one owner's queue of deliveries, and remembers which are on their way."""

    def __init__(self, notifier: Notifier, owner: QueueOwner, origin: str, settled: Settled) -> None:
        """`settled` is called from the notifier's threads. It must lead to `settle` in the monitor's."""
        self._notifier, self._owner, self._origin, self._settled = notifier, owner, origin, settled
        self._in_flight: set[Delivery] = set()

    def send(
        self,
        calling: Sequence[Incident],
        summary: Callable[[], Alert | None] | None = None,
        book: BookView | None = None,
    ) -> None:
        """Send all that is due as one message, so that a day's catching up rings once, and any reminders.

        `calling` are the incidents to remind of. `summary` gives the daily one, or None while it cannot be
        made yet. With a `book`, news of the market or of a held asset begins with the positions' profits.
        """
        notifier, owner = self._notifier, self._owner
        notifier.reload()
        # Claimed before the queue is read, so that nothing that the last sender delivered is sent again.
        reachable = notifier.reachable()
        mine = {channel.id: channel for channel in reachable if owner.claim(channel.id)}
        with owner.delivery_queue() as queue:
            queue.pending = notifier.route(queue.pending)
            for channel in notifier.out_of_reach({each.channel for each in queue.pending}):
                self._drop_unless_claimed(queue, channel)
            for each in mine.values():
                _add_summary(queue, each, summary)
            due = [each for each in queue.pending if each.channel in mine and each not in self._in_flight]
            reminders = [each for channel in mine.values() for each in _reminders(queue, channel, calling)]
        self._in_flight.update(due)
        preface = standing_text(book) if book and any(_moves_book(each.alert) for each in due) else ""
        notifier.send(due, self._origin, self._settled, preface)
        notifier.send(reminders, self._origin, None)

    def settle(self, deliveries: Sequence[Delivery]) -> None:
        """Remove from the queue what has arrived, or has been given up."""
        if done := self._in_flight.intersection(deliveries):
            with self._owner.delivery_queue() as queue:
                queue.pending = [each for each in queue.pending if each not in done]
            self._in_flight -= done

    def _drop_unless_claimed(self, queue: DeliveryQueue, channel: str) -> None:
        """Drop a channel's deliveries, unless another monitor reaches it, as a window does the desktop."""
        if self._owner.claim(channel):
            queue.pending = [each for each in queue.pending if each.channel != channel]
            self._owner.release(channel)


def _moves_book(alert: Alert) -> bool:
    return alert.kind is Kind.MARKET or (alert.held and alert.kind in (Kind.BREAK, Kind.RISK))


def _add_summary(queue: DeliveryQueue, channel: Channel, summary: Callable[[], Alert | None] | None) -> None:
    """Queue the daily summary, at the channel's hour or as soon after it as a monitor runs."""
    key, now_s = f"summary:{channel.id}", time.time()
    if channel.summary_hour is None or summary is None:
        queue.told_s.pop(key, None)
        return
    hour = datetime.fromtimestamp(now_s).replace(hour=channel.summary_hour, minute=0, second=0, microsecond=0)  # noqa: DTZ006
    due_s = (hour if hour.timestamp() <= now_s else hour - timedelta(days=1)).timestamp()
    if queue.told_s.setdefault(key, now_s) < due_s and (alert := summary()):
        queue.pending.append(Delivery(channel.id, alert))
        queue.told_s[key] = now_s


def _reminders(queue: DeliveryQueue, channel: Channel, calling: Sequence[Incident]) -> list[Delivery]:
    """The reminders that are due. An incident's clock starts when it is first seen here, or escalates."""
    now_s, prefix, due = time.time(), f"{channel.id} ", []
    before = queue.told_s
    queue.told_s = {key: at for key, at in before.items() if not key.startswith(prefix)}
    for incident in calling:
        hours = channel.remind_hours
        if incident.is_stop and incident.latest.held:
            hours = min(hours or STOP_REMINDER_HOURS, STOP_REMINDER_HOURS)
        if hours and channel.wants(incident.latest):
            key = f"{prefix}{incident.id} {incident.latest.time_ms}"
            queue.told_s[key] = before.get(key, now_s)
            if now_s - queue.told_s[key] >= hours * 3_600:
                due.append(Delivery(channel.id, incident.latest))
                queue.told_s[key] = now_s
    return due
