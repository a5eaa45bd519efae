"""Watches one source in the background. Imports nothing heavy: that is left to its own thread."""

from collections.abc import Callable, Sequence
from threading import Thread

from services.core.alerts import Alert
from services.core.logs import explain
from services.core.prices import Prices
from services.core.settings import Settings
from services.monitor.commands import Command
from services.monitor.inbox import Inbox
from services.monitor.state import MonitorState
from services.notify.notifier import Notifier
from services.sources import opening
from services.sources.feed import Feed, FeedState, FeedStatus
from services.sources.spec import Source


class Monitor:
    """Runs once. Every method is thread-safe, and only `join` blocks. Failures arrive as a FAILED status.

    `publish` gets each new state and `announce` each batch of news, both in the monitor's thread. Only an
    exchange's news reaches `notifier`. To watch something else, stop this monitor and start another.
    With `may_be_guest`, it shows a watchlist that another monitor has, where it would otherwise refuse.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        publish: Callable[[MonitorState], None],
        notifier: Notifier | None = None,
        *,
        announce: Callable[[Sequence[Alert]], None] | None = None,
        open_feed: Callable[[Source, Prices | None], Feed] = opening.open_feed,
        may_be_guest: bool = False,
    ) -> None:
        self._source, self._settings, self._publish = source, settings, publish
        self._notifier, self._announce, self._open_feed = notifier, announce, open_feed
        self._may_be_guest = may_be_guest
        self._inbox: Inbox[Command] = Inbox()
        self._thread: Thread | None = None

    def start(self, after: "Monitor | None" = None, refresh_top: bool = False) -> None:
        """`after` is a stopped monitor that must let go of its store first.

        `refresh_top` chooses the most traded coins anew; otherwise they stay as first chosen.
        """
        earlier = after._thread if after else None
        self._thread = Thread(target=self._run, args=(earlier, refresh_top), name="engine", daemon=True)
        self._thread.start()

    def send(self, command: Command) -> None:
        self._inbox.command(command)

    def stop(self) -> None:
        """Choices made before it are still saved, once `join` has returned."""
        self._inbox.stop()

    def join(self, timeout_s: float | None = None) -> bool:
        """Whether all of its threads have ended."""
        if self._thread:
            self._thread.join(timeout_s)
        return not (self._thread and self._thread.is_alive())

    def _run(self, earlier: Thread | None, refresh_top: bool) -> None:
        self._publish(MonitorState(self._source, FeedStatus(FeedState.LOADING, "Starting")))
        if earlier:
            earlier.join()
        try:
            from services.monitor.worker import Wiring, Worker

            wiring = Wiring(
                self._source,
                self._inbox,
                self._publish,
                self._announce,
                self._notifier,
                self._open_feed,
                self._may_be_guest,
            )
            Worker(wiring, self._settings).run(refresh_top)
        except Exception as error:
            self._publish(MonitorState(self._source, FeedStatus(FeedState.FAILED, explain(error))))
