"""One channel's queue and thread, so that a slow service delays nobody else."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from threading import Condition, Thread

from services.core.alerts import Alert, Kind
from services.core.deliveries import Delivery
from services.core.times import clock_ms, to_datetime
from services.notify.channels import Channel, Service
from services.notify.failure import DeliveryError
from services.notify.message import Message, compose

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pace:
    """How long a channel waits, in seconds."""

    retries: tuple[float, ...] = (5, 15, 60, 120, 300)
    """The waits after each failure in a row; the last one repeats."""
    throttled: float = 30
    between: float = 3
    """Telegram takes 20 messages a minute in a group. What comes meanwhile joins the next message."""
    give_up: float = 24 * 3_600


Settled = Callable[[Sequence[Delivery]], None]


@dataclass(frozen=True)
class DeliveryState:
    waiting: int = 0
    """Alerts not yet delivered."""
    delivered_ms: int | None = None
    """When the last message arrived."""
    error: str = ""
    """Why the last attempt failed; empty once one succeeds."""
    given_up: int = 0
    confirmed: bool = True
    """False for the desktop, which never says whether it showed a notice."""

    def summary(self) -> str:
        parts = []
        if self.error:
            parts.append(f"{'Retrying' if self.waiting else 'Failed'}: {self.error}")
        elif self.delivered_ms is not None:
            when = f"{to_datetime(self.delivered_ms):%d %b %H:%M} UTC"
            parts.append(f"Delivered {when}" if self.confirmed else f"Sent {when}, unconfirmed")
        if self.waiting:
            parts.append(f"{self.waiting} waiting")
        if self.given_up:
            parts.append(f"{self.given_up} not delivered")
        return "; ".join(parts) or "Nothing sent yet"


@dataclass(frozen=True)
class QueuedAlert:
    alert: Alert
    origin: str
    settled: Settled | None
    """None for a reminder."""
    preface: str = field(default="", compare=False)
    """A line to stand before the alerts of its message."""
    queued_s: float = field(default_factory=time.monotonic, compare=False)


class Outbox:
    """Sends a channel's alerts in order, with retries. Thread-safe; its thread ends when idle."""

    def __init__(self, channel: Channel, deliver: Callable[[Channel, Message], None], pace: Pace) -> None:
        self.channel = channel
        self._deliver = deliver
        self._pace = pace
        self._changed = Condition()
        self._queue: dict[QueuedAlert, None] = {}
        self._state = DeliveryState(confirmed=channel.service is not Service.DESKTOP)
        self._thread: Thread | None = None
        self._sending = False
        self._failures = 0
        self._next_try_s = 0.0

    def state(self) -> DeliveryState:
        with self._changed:
            return replace(self._state, waiting=len(self._queue))

    def put(self, batch: Sequence[QueuedAlert]) -> None:
        with self._changed:
            self._queue.update(dict.fromkeys(batch))
            if self._queue and self._thread is None:
                # A daemon, so that a service that hangs cannot keep the program from ending.
                self._thread = Thread(target=self._run, name="notify", daemon=True)
                self._thread.start()

    def take_back(self, chosen: Callable[[QueuedAlert], bool]) -> list[QueuedAlert]:
        with self._changed:
            taken = [queued for queued in self._queue if chosen(queued)]
            for queued in taken:
                del self._queue[queued]
            self._changed.notify_all()
            return taken

    def mark_working(self) -> None:
        """Note that a message or a test has arrived, and end any wait for a retry."""
        with self._changed:
            self._state = replace(self._state, delivered_ms=clock_ms(), error="")
            self._failures, self._next_try_s = 0, 0.0
            self._changed.notify_all()

    def wait(self, timeout_s: float) -> None:
        """Block until nothing is being sent or about to be. A retry is not waited for."""
        with self._changed:
            if not self._failures:
                self._next_try_s = 0.0
                self._changed.notify_all()
            self._changed.wait_for(
                lambda: not self._sending and (not self._queue or self._failures > 0), timeout_s
            )

    def settle(self, batch: Sequence[QueuedAlert]) -> None:
        for settled in {queued.settled for queued in batch if queued.settled}:
            try:
                settled([Delivery(self.channel.id, each.alert) for each in batch if each.settled == settled])
            except Exception:
                log.exception("A notification could not be recorded")

    def _run(self) -> None:
        while batch := self._next_batch():
            error = self._attempt(batch)
            done = [queued for queued in batch if self._is_settled(queued, error)]
            self.settle(done)
            self._record(done, error)

    def _next_batch(self) -> list[QueuedAlert]:
        """All that can share one message, once it is time. Empty where the thread should end."""
        with self._changed:
            while self._queue and (left_s := self._next_try_s - time.monotonic()) > 0:
                self._changed.wait(left_s)
            if not self._queue:
                self._thread = None
                return []
            self._sending = True
            first = next(iter(self._queue))
            return [
                each for each in self._queue if (each.origin, each.settled) == (first.origin, first.settled)
            ]

    def _attempt(self, batch: list[QueuedAlert]) -> DeliveryError | None:
        first, preface = batch[0], next((each.preface for each in reversed(batch) if each.preface), "")
        try:
            message = compose([each.alert for each in batch], first.origin, first.settled is None, preface)
            self._deliver(self.channel, message)
        except DeliveryError as error:
            return error
        return None

    def _is_settled(self, queued: QueuedAlert, error: DeliveryError | None) -> bool:
        stale = time.monotonic() - queued.queued_s > self._pace.give_up
        # News of a position is worth having however late it comes.
        never_expires = queued.alert.kind is Kind.PAIR and queued.alert.held and queued.settled is not None
        return error is None or error.lasting or (stale and not never_expires)

    def _record(self, done: list[QueuedAlert], error: DeliveryError | None) -> None:
        with self._changed:
            for queued in done:
                self._queue.pop(queued, None)
            if error is None:
                self.mark_working()
                wait_s = self._pace.between
            else:
                log.warning("Could not notify %s: %s", self.channel.name, error)
                wait_s = self._pace.retries[min(self._failures, len(self._pace.retries) - 1)]
                wait_s = max(wait_s, self._pace.throttled * error.throttled)
                self._failures += 1
                self._state = replace(
                    self._state, error=str(error), given_up=self._state.given_up + len(done)
                )
            self._next_try_s = time.monotonic() + wait_s
            self._sending = False
            self._changed.notify_all()
