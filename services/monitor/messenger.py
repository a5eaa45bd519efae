"""Hands what is due to the notifier, strikes off what has arrived, and reminds."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import Protocol

from services.core.alerts import Alert
from services.core.deliveries import Delivery, Dues
from services.core.incidents import Incident
from services.notify.channels import Channel
from services.notify.notifier import Notifier
from services.notify.outbox import Settled

STOP_REMINDER_HOURS = 24
"""A stop that stays crossed is repeated this often, even on a channel that asks for no reminders."""


class DuesKeeper(Protocol):
    def dues(self) -> AbstractContextManager[Dues]:
        """To read and to change. Changes are saved on leaving."""

    def claim(self, channel: str) -> bool:
        """Whether this monitor, and no other, sends these dues to that channel."""

    def release(self, channel: str) -> None: ...


class Messenger:
    def __init__(self, notifier: Notifier, keeper: DuesKeeper, origin: str, settled: Settled) -> None:
        """`settled` is called from the notifier's threads. It must lead to `strike` in the monitor's."""
        self._notifier, self._keeper, self._origin, self._settled = notifier, keeper, origin, settled
        self._on_their_way: set[Delivery] = set()

    def send(self, calling: Sequence[Incident], summary: Callable[[], Alert | None] | None = None) -> None:
        """All that is due goes as one message, so that a day's catching up rings once.

        `summary` gives the daily one, or None while it cannot be made yet.
        """
        notifier, keeper = self._notifier, self._keeper
        notifier.reload()
        # Claimed before the dues are read, so that nothing that the last sender struck off is sent again.
        reachable = notifier.reachable()
        mine = {channel.id: channel for channel in reachable if keeper.claim(channel.id)}
        with keeper.dues() as dues:
            dues.pending = notifier.route(dues.pending)
            for channel in notifier.out_of_reach({each.channel for each in dues.pending}):
                self._drop_unless_claimed(dues, channel)
            for each in mine.values():
                _add_summary(dues, each, summary)
            due = [each for each in dues.pending if each.channel in mine and each not in self._on_their_way]
            reminders = [each for channel in mine.values() for each in _reminders(dues, channel, calling)]
        self._on_their_way.update(due)
        notifier.send(due, self._origin, self._settled)
        notifier.send(reminders, self._origin, None)

    def strike(self, deliveries: Sequence[Delivery]) -> None:
        if done := self._on_their_way.intersection(deliveries):
            with self._keeper.dues() as dues:
                dues.pending = [each for each in dues.pending if each not in done]
            self._on_their_way -= done

    def _drop_unless_claimed(self, dues: Dues, channel: str) -> None:
        """Another monitor may reach what this one cannot, as a window does the desktop."""
        if self._keeper.claim(channel):
            dues.pending = [each for each in dues.pending if each.channel != channel]
            self._keeper.release(channel)


def _add_summary(dues: Dues, channel: Channel, summary: Callable[[], Alert | None] | None) -> None:
    """Once for each day, at the channel's hour or as soon after it as a monitor runs."""
    key, now_s = f"summary:{channel.id}", time.time()
    if channel.summary_hour is None or summary is None:
        dues.told_s.pop(key, None)
        return
    hour = datetime.fromtimestamp(now_s).replace(hour=channel.summary_hour, minute=0, second=0, microsecond=0)  # noqa: DTZ006
    due_s = (hour if hour.timestamp() <= now_s else hour - timedelta(days=1)).timestamp()
    if dues.told_s.setdefault(key, now_s) < due_s and (alert := summary()):
        dues.pending.append(Delivery(channel.id, alert))
        dues.told_s[key] = now_s


def _reminders(dues: Dues, channel: Channel, calling: Sequence[Incident]) -> list[Delivery]:
    """Those that are due now. An incident's clock starts when it is first seen here, or escalates."""
    now_s, prefix, due = time.time(), f"{channel.id} ", []
    before, dues.told_s = (
        dues.told_s,
        {key: at for key, at in dues.told_s.items() if not key.startswith(prefix)},
    )
    for incident in calling:
        hours = channel.remind_hours
        if incident.is_stop and incident.latest.held:
            hours = min(hours or STOP_REMINDER_HOURS, STOP_REMINDER_HOURS)
        if hours and channel.wants(incident.latest):
            key = f"{prefix}{incident.id} {incident.latest.time_ms}"
            dues.told_s[key] = before.get(key, now_s)
            if now_s - dues.told_s[key] >= hours * 3_600:
                due.append(Delivery(channel.id, incident.latest))
                dues.told_s[key] = now_s
    return due
