"""Slow work off the GUI thread, where the newest request wins."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from services.core.errors import UserError

_Result = TypeVar("_Result")


class Cancelled(BaseException):
    """Unwinds work that nobody waits for. No `Exception`, so that the work does not take it for a fault."""


@dataclass(eq=False)
class Job:
    """What running work is handed."""

    report: Callable[[str, float], None]
    stop: threading.Event = field(default_factory=threading.Event)

    def progress(self, doing: str, share: float) -> None:
        """A `Progress` that also ends the work once it is cancelled."""
        if self.stop.is_set():
            raise Cancelled
        self.report(doing, share)


@dataclass(eq=False)
class _Request:
    work: Callable[[Job], Any]
    done: Callable[[Any], object]
    failed: Callable[[str], object]
    stop: threading.Event = field(default_factory=threading.Event)


class _Courier(QObject):
    """Outlives all tasks. A signal of the task itself would crash if its dialog were deleted in mid-emit."""

    _sent = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._sent.connect(self._arrive, Qt.ConnectionType.QueuedConnection)

    def send(self, task: QObject, call: Callable[..., None], *arguments: object) -> None:
        """From any thread: make the call in the GUI thread, if the task still exists."""
        self._sent.emit(lambda: call(*arguments) if isValid(task) else None)

    def _arrive(self, errand: Callable[[], None]) -> None:
        errand()


_courier = cache(_Courier)


class _Worker(threading.Thread):
    def __init__(self, run: Callable[[_Request], None], request: _Request) -> None:
        super().__init__(target=run, args=(request,), name="window task")
        self.stop = request.stop


def finish_tasks() -> None:
    """Stop all running work and wait for it, even that of a task which was deleted with its dialog."""
    workers = [thread for thread in threading.enumerate() if isinstance(thread, _Worker)]
    for worker in workers:
        worker.stop.set()
    for worker in workers:
        worker.join()


class Task(QObject):
    """Runs one piece of work at a time. All methods, and all callbacks, belong to the GUI thread.

    `work(job)` runs in a worker: it must touch no widget, and is the place to import heavy modules.
    `done` gets its result, and `failed` the message of a `UserError`. Any other error fails too, and
    is passed to `sys.excepthook`.
    """

    progressed = Signal(str, float)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: _Request | None = None
        self._waiting: _Request | None = None
        self._courier = _courier()

    @property
    def busy(self) -> bool:
        return self._running is not None

    def start(
        self,
        work: Callable[[Job], _Result],
        done: Callable[[_Result], object],
        failed: Callable[[str], object],
    ) -> None:
        """For a new question: nothing that was asked earlier is delivered."""
        self.cancel()
        self.follow(work, done, failed)

    def follow(
        self,
        work: Callable[[Job], _Result],
        done: Callable[[_Result], object],
        failed: Callable[[str], object],
    ) -> None:
        """For newer data: running work is delivered first, so a fast feed cannot starve it."""
        self._waiting = _Request(work, done, failed)
        if self._running is None:
            self._run_waiting()

    def cancel(self) -> None:
        self._waiting = None
        if self._running:
            self._running.stop.set()

    def _run_waiting(self) -> None:
        self._running, self._waiting = self._waiting, None
        if self._running:
            _Worker(self._run, self._running).start()

    def _run(self, request: _Request) -> None:
        result, error, send = None, None, partial(self._courier.send, self)
        job = Job(lambda doing, share: send(self._pass_progress, request, doing, share), request.stop)
        try:
            result = request.work(job)
        except (Cancelled, Exception) as raised:
            error = raised
        send(self._deliver, request, result, error)

    def _pass_progress(self, request: _Request, doing: str, share: float) -> None:
        if not request.stop.is_set():
            self.progressed.emit(doing, share)

    def _deliver(self, request: _Request, result: Any, error: BaseException | None) -> None:
        self._run_waiting()
        if request.stop.is_set():
            return
        if error is None:
            request.done(result)
        elif isinstance(error, UserError):
            request.failed(str(error))
        else:
            request.failed(f"Unexpected error: {error}")
            sys.excepthook(type(error), error, error.__traceback__)
