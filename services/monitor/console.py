"""A monitor in a terminal: news on stdout, status on stderr."""

import os
import signal
import sys
import time
from collections.abc import Sequence

from services.core.alerts import Alert
from services.core.errors import UserError
from services.core.settings import Settings
from services.monitor.monitor import Monitor
from services.monitor.printer import Printer
from services.monitor.state import MonitorState
from services.notify.notifier import Notifier
from services.sources.feed import FeedState
from services.sources.opening import open_unpaced
from services.sources.spec import ExchangeSource, Source, title
from services.wording.alerts import json_line

_LOOK_EVERY_S = 0.2  # A short wait also lets Windows deliver Ctrl+C.
_LOADING_EVERY_S = 2.0
_STOP_WAIT_S, _LAST_WORDS_S, _DRAIN_S = 8.0, 40.0, 2.0


class Console:
    """Runs one monitor, and prints what it reports."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._notifier = Notifier() if isinstance(source, ExchangeSource) else None
        # A replay must not outrun its reader, but an exchange must never wait for one.
        self._out = Printer(sys.stdout) if self._notifier else None
        self._err = Printer(sys.stderr) if self._notifier else None
        self._stopping = self._holds_positions = False
        self._failure = ""
        self._said: dict[str, str] = {}
        self._loading_said_s = time.monotonic()

    def watch(self, settings: Settings, refresh_top: bool, problem: str) -> None:
        """Monitor until Ctrl+C, SIGTERM or a file's end. Call it in the main thread.

        It also returns when stdout's reader has gone, unless there are positions to guard.
        """
        monitor = Monitor(
            self._source, settings, self._show, self._notifier, announce=self._print, open_feed=open_unpaced
        )
        handlers = {each: signal.signal(each, self._stop) for each in (signal.SIGINT, signal.SIGTERM)}
        self._say("preferences", problem)
        try:
            monitor.start(refresh_top=refresh_top)
            while not (self._stopping or monitor.join(_LOOK_EVERY_S)):
                self._say("deliveries", self._notifier.problem() if self._notifier else "")
                self._check_output()
        finally:
            monitor.stop()
            monitor.join(_LAST_WORDS_S if self._failure else _STOP_WAIT_S)
            for printer in filter(None, (self._out, self._err)):
                printer.close(_DRAIN_S)
            for each, handler in handlers.items():
                signal.signal(each, handler)
        if self._failure:
            raise UserError(self._failure)

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _check_output(self) -> None:
        """Stop if nobody reads the alerts and nothing is held. Otherwise report any trouble in writing."""
        if self._out and not (self._out.has_reader or self._holds_positions):
            self._stop()
        elif self._out:
            problem = self._out.problem if self._out.has_reader else "nobody reads it"
            self._say(
                "output",
                problem and f"Alerts cannot be written to the output: {problem}. Monitoring goes on.",
            )

    def _print(self, news: Sequence[Alert]) -> None:
        if self._out:
            for alert in news:
                self._out.print(json_line(alert))
            return
        try:
            print("".join(f"{json_line(alert)}\n" for alert in news), end="", flush=True)
        except OSError as error:
            if not isinstance(error, BrokenPipeError):
                self._failure = f"Alerts cannot be written to the output: {error.strerror}."
            # Else Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._stop()

    def _show(self, state: MonitorState) -> None:
        status, self._holds_positions = state.status, bool(state.book.held_assets)
        self._say("monitor", state.problem)
        if status.state is FeedState.FAILED:
            self._failure = status.message
        elif status.state is not FeedState.LOADING:
            self._say("source", f"Watching {title(self._source)}.")
            self._say("status", _describe(state))
        elif time.monotonic() - self._loading_said_s > _LOADING_EVERY_S:
            self._loading_said_s = time.monotonic()
            self._say("status", status.message + (f" ({status.progress:.0%})" if status.progress else ""))
        if status.state in (FeedState.FAILED, FeedState.ENDED):
            self._stop()

    def _say(self, topic: str, text: str) -> None:
        """Print a status on stderr, but only if it has changed, so that a week's output stays readable."""
        if text and text != self._said.get(topic):
            if self._err:
                self._err.print(text)
            else:
                print(text, file=sys.stderr, flush=True)
        self._said[topic] = text


def _describe(state: MonitorState) -> str:
    words = [f"{state.status.state.capitalize()}."]
    if state.snapshot and state.status.state is FeedState.LIVE:
        words.append(f"{state.status.fresh} of {len(state.snapshot.history.assets)} assets are fresh.")
        if state.snapshot.warm_up_left:
            words.append("Too few bars to score yet.")
        if held := state.book.held_count:
            words.append(f"{held} position{'s' * (held > 1)} in the book.")
    return " ".join([*words, state.status.message]).strip()
