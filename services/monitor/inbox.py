"""How other threads reach the engine thread."""

from collections import deque
from threading import Condition, Event
from typing import Generic, TypeVar

from services.sources.feed import FeedStatus, Update

CAPACITY = 8

_Command = TypeVar("_Command")


class Inbox(Generic[_Command]):
    """Commands never wait. A feed that gets ahead of the engine does, so that none of its bars is lost."""

    def __init__(self) -> None:
        self.stopped = Event()
        self.feed_stopped = Event()
        self._changed = Condition()
        self._commands: list[_Command] = []
        self._events: deque[Update] = deque()

    def command(self, command: _Command) -> None:
        with self._changed:
            self._commands.append(command)
            self._changed.notify_all()

    def emit(self, event: Update) -> None:
        with self._changed:
            if self._events and isinstance(event, FeedStatus) and isinstance(self._events[-1], FeedStatus):
                self._events.pop()
            self._changed.wait_for(lambda: len(self._events) < CAPACITY or self.feed_stopped.is_set())
            if not self.feed_stopped.is_set():
                self._events.append(event)
                self._changed.notify_all()

    def take_commands(self) -> list[_Command]:
        with self._changed:
            commands, self._commands = self._commands, []
            return commands

    def take_event(self) -> Update | None:
        with self._changed:
            self._changed.notify_all()
            return self._events.popleft() if self._events else None

    def wait(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._commands or self._events or self.stopped.is_set(), timeout_s)

    def stop_feed(self) -> None:
        with self._changed:
            self.feed_stopped.set()
            self._events.clear()
            self._changed.notify_all()

    def stop(self) -> None:
        self.stopped.set()
        self.stop_feed()
