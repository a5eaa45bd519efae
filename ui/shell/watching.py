"""Starts and stops monitors, and feeds the session from the newest."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject

from services.core.prices import Prices
from services.core.settings import Settings
from services.monitor.commands import ApplySettings
from services.monitor.monitor import Monitor
from services.monitor.state import MonitorState
from services.notify.notifier import Notifier
from services.sources.feed import Feed, FeedState, FeedStatus
from services.sources.spec import ExchangeSource, Source, market_id, title
from services.store.names import owner_name
from ui.base.bridge import Bridge
from ui.base.session import Session

OpenFeed = Callable[[Source, Prices | None], Feed]
_SAVING_S = 30


class Watching(QObject):
    def __init__(
        self, session: Session, settings: Settings, notifier: Notifier, open_feed: OpenFeed, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.settings = settings
        self.source: Source | None = None
        """The last one chosen, even if it was cancelled."""
        self._session, self._notifier, self._open_feed = session, notifier, open_feed
        self._last: Monitor | None = None
        self._left: dict[str, str] = {}
        """By market: the open positions that were left there."""
        self._bridge = Bridge(self)
        self._bridge.arrived.connect(session.show_state)

    @property
    def unwatched(self) -> str:
        """A warning of the open positions on markets that the window has left, or nothing."""
        left = "; ".join(self._left.values())
        return left and f"This window no longer watches your open positions, or their stops: {left}."

    def watch(self, source: Source, refresh_top: bool = False) -> None:
        self.stop()
        earlier = self._session.preferences.value.source
        self._session.preferences.remember(source)
        if _market(earlier) != _market(self._session.preferences.value.source):
            self._unpin()
        self.source = source
        self._left.pop(owner_name(source), None)
        monitor = Monitor(
            source,
            self.settings,
            self._bridge.open(),
            self._notifier,
            open_feed=self._open_feed,
            may_be_guest=True,
        )
        monitor.start(after=self._last, refresh_top=refresh_top)
        self._session.monitor = self._last = monitor
        self._session.show_state(MonitorState(source, FeedStatus(FeedState.LOADING, "Starting")))

    def apply(self, settings: Settings) -> None:
        self.settings = settings
        self._session.preferences.update(settings=settings)
        self._session.send(ApplySettings(settings))

    def stop(self) -> None:
        state = self._session.state
        if state and isinstance(state.source, ExchangeSource) and (held := state.book.held_count):
            self._left[owner_name(state.source)] = f"{held:,} on {title(state.source)}"
        self._bridge.close()
        if self._session.monitor:
            self._session.monitor.stop()
        self._session.monitor = None
        self._session.show_state(None)

    def finish(self) -> None:
        """Wait until all is saved. Each monitor has waited for the one before it."""
        if self._last:
            self._last.join(_SAVING_S)

    def _unpin(self) -> None:
        """Drop the pinned period, which belongs to one market, unless the command line just gave it."""
        saved = self._session.preferences.value.settings
        if self.source or self.settings.pinned_ms == saved.pinned_ms:
            self.settings = replace(self.settings, pinned_ms=None)
        if saved.pinned_ms:
            self._session.preferences.update(settings=replace(saved, pinned_ms=None))


def _market(source: Source | None) -> object:
    """A key that is the same for all watchlists of one exchange and interval."""
    return (market_id(source), source.interval) if isinstance(source, ExchangeSource) else source
