"""Routes alerts to the user's channels, without ever making the caller wait."""

import logging
from collections.abc import Iterable, Sequence, Set
from threading import RLock
from time import monotonic

from services.core.deliveries import EVERY_CHANNEL, EVERY_WEB_CHANNEL, Delivery
from services.core.errors import UserError
from services.notify.channels import DESKTOP, Channel, Service, load_channels, save_channels
from services.notify.desktop import ShowNotice, has_desktop, show_notice
from services.notify.failure import DeliveryError
from services.notify.message import TEST_MESSAGE, Message
from services.notify.outbox import DeliveryState, Outbox, Pace, QueuedAlert, Settled

__all__ = ["Delivery", "DeliveryState", "Notifier"]

log = logging.getLogger(__name__)


class Notifier:
    """One for the whole program. Every method is thread-safe, and only `test` and `recall` block.

    A monitor stores each alert as due to all, has `route` name the channels, and calls `send`.
    It deletes what is handed to its `settled`. After a restart it sends what is still stored.
    """

    def __init__(self, desktop: ShowNotice | None = None, pace: Pace | None = None) -> None:
        """`desktop` shows desktop notices in place of the system's own command."""
        self._desktop = desktop
        self._pace = pace or Pace()
        self._lock = RLock()
        self._outboxes: dict[str, Outbox] = {}
        self._file_problem = ""
        self._knows_channels = False
        self._adopt([DESKTOP])
        self.reload()

    def route(self, pending: Sequence[Delivery]) -> list[Delivery]:
        """Name the channels of what is due to all. Until they can be read, only the desktop is named."""
        routed = []
        for delivery in pending:
            alert, to_all = delivery.alert, delivery.channel == EVERY_CHANNEL
            if not (to_all or delivery.channel == EVERY_WEB_CHANNEL):
                routed.append(delivery)
                continue
            channels = [each for each in self.channels() if to_all or each.service is not Service.DESKTOP]
            routed += [Delivery(each.id, alert) for each in channels if each.wants(alert)]
            if not self._knows_channels:
                routed.append(Delivery(EVERY_WEB_CHANNEL, alert))
        return routed

    def out_of_reach(self, channels: Set[str]) -> Set[str]:
        """Those of these ids that are known to be removed, switched off, or a desktop that is not there."""
        known = self._knows_channels and not self._file_problem
        return channels - {each.id for each in self.reachable()} if known else set()

    def send(
        self, deliveries: Sequence[Delivery], origin: str, settled: Settled | None, preface: str = ""
    ) -> None:
        """Queue them, as one message for each channel. Give all of a bar's deliveries in one call.

        `origin` names the source in the title, such as "Binance 5m". `settled` gets each delivery once it
        has arrived or been given up, from any thread. Without it, they are reminders. `preface` is a line
        to stand before the alerts.
        """
        with self._lock:
            channels = {channel.id for channel in self.reachable()}
            for channel in channels:
                alerts = [each.alert for each in deliveries if each.channel == channel]
                self._outboxes[channel].put(
                    [QueuedAlert(alert, origin, settled, preface) for alert in alerts]
                )
        if settled and (removed := [each for each in deliveries if each.channel not in channels]):
            settled(removed)

    def recall(self, settled: Settled, wait_s: float = 2.0) -> None:
        """For a monitor that stops: let messages on their way arrive, then drop its queue, unsettled."""
        deadline_s = monotonic() + wait_s
        for outbox in self._outboxes.values():
            outbox.wait(max(0.0, deadline_s - monotonic()))
            outbox.take_back(lambda queued: queued.settled in (settled, None))

    def channels(self) -> tuple[Channel, ...]:
        return tuple(outbox.channel for outbox in self._outboxes.values())

    def configure(self, channels: Sequence[Channel]) -> None:
        """Save these and use them from now on. Raises `UserError`."""
        save_channels(channels)
        self.reload()

    def states(self) -> dict[str, DeliveryState]:
        """How each channel's deliveries stand, by its id."""
        return {channel: outbox.state() for channel, outbox in self._outboxes.items()}

    def problem(self) -> str:
        """What the user must know about deliveries now; empty while all is well."""
        failing = [
            f"Notifications to {outbox.channel.name}: {state.summary()}."
            for outbox in self._outboxes.values()
            if outbox.channel.enabled and (state := outbox.state()).error
        ]
        return " ".join([self._file_problem, *failing]).strip()

    def test(self, channel: Channel) -> str:
        """Send a test at once, wait for the answer, and say what is known of it. Raises `UserError`."""
        try:
            self._deliver(channel, TEST_MESSAGE)
        except DeliveryError as error:
            raise UserError(f"The test did not reach {channel.name}: {error}.") from None
        if outbox := self._outboxes.get(channel.id):
            outbox.mark_working()
        if channel.service is Service.DESKTOP:
            return "The test went to the desktop. If no notice appeared, it is not showing them."
        return f"{channel.name} took the test."

    def reachable(self) -> list[Channel]:
        """The channels that are on, less the desktop where there is none."""
        return [
            channel
            for channel in self.channels()
            if channel.enabled and (channel.service is not Service.DESKTOP or self._desktop or has_desktop())
        ]

    def reload(self) -> None:
        """Read the channels again: the `notify` command may have changed them."""
        try:
            with self._lock:
                self._adopt(load_channels())
            self._file_problem, self._knows_channels = "", True
        except UserError as error:
            if str(error) != self._file_problem:
                log.warning("%s", error)
            self._file_problem = str(error)

    def _adopt(self, channels: Iterable[Channel]) -> None:
        before, outboxes = self._outboxes, {}
        for channel in channels:
            outboxes[channel.id] = before.get(channel.id) or Outbox(channel, self._deliver, self._pace)
            outboxes[channel.id].channel = channel
        # Replaced whole, so that readers need no lock.
        self._outboxes = outboxes
        for outbox in before.values():
            if outbox.channel.id not in outboxes or not outbox.channel.enabled:
                outbox.settle(outbox.take_back(lambda _: True))

    def _deliver(self, channel: Channel, message: Message) -> None:
        try:
            if channel.service is Service.DESKTOP:
                (self._desktop or show_notice)(message, channel.sound)
            else:
                from services.notify.web import post

                post(channel, message)
        except DeliveryError:
            raise
        except Exception as error:
            # Only the kind: a library's message may quote the address.
            raise DeliveryError(f"unexpected {type(error).__name__}") from None
