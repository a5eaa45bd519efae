"""How other threads reach the monitor's thread."""

from collections import deque
from threading import Condition, Event
from typing import Any, Generic, TypeVar

from services.sources.feed import FeedStatus, HeldBars, MarketTerms, Quoted, Update

CAPACITY = 8

_Command = TypeVar("_Command")
_Whole = TypeVar("_Whole", HeldBars, Quoted, MarketTerms)


class Inbox(Generic[_Command]):
    """Commands never wait. A feed that gets ahead of the engine does, so that none of its bars is lost.

    The book's bars, quotes and terms each have a lane of their own, in which the newest wins, so that they
    never wait behind the watchlist's bars.
    """

    def __init__(self) -> None:
        self.stopped = Event()
        self.feed_stopped = Event()
        self._changed = Condition()
        self._commands: list[_Command] = []
        self._updates: deque[Update] = deque()
        self._lanes: dict[type, Any] = {}

    def command(self, command: _Command) -> None:
        with self._changed:
            self._commands.append(command)
            self._changed.notify_all()

    def emit(self, update: Update) -> None:
        with self._changed:
            if isinstance(update, HeldBars | Quoted | MarketTerms):
                self._lanes[type(update)] = update
                self._changed.notify_all()
                return
            if self._updates and isinstance(update, FeedStatus) and isinstance(self._updates[-1], FeedStatus):
                self._updates.pop()
            self._changed.wait_for(lambda: len(self._updates) < CAPACITY or self.feed_stopped.is_set())
            if not self.feed_stopped.is_set():
                self._updates.append(update)
                self._changed.notify_all()

    def take_commands(self) -> list[_Command]:
        with self._changed:
            commands, self._commands = self._commands, []
            return commands

    def take_update(self) -> Update | None:
        with self._changed:
            self._changed.notify_all()
            return self._updates.popleft() if self._updates else None

    def take_newest(self, kind: type[_Whole]) -> _Whole | None:
        with self._changed:
            return self._lanes.pop(kind, None)

    def wait(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._commands or self._updates or self._lanes or self.stopped.is_set(), timeout_s
            )

    def open_to_feed(self) -> None:
        """For a new feed, once the one before has ended."""
        with self._changed:
            if not self.stopped.is_set():
                self.feed_stopped.clear()

    def stop_feed(self) -> None:
        with self._changed:
            self.feed_stopped.set()
            self._updates.clear()
            self._changed.notify_all()

    def stop(self) -> None:
        self.stopped.set()
        self.stop_feed()
