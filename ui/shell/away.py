"""What happened while the user was away, in a strip below the banner."""

import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from services.core.alerts import Alert
from services.core.events.digest import Digest
from services.core.times import HOUR_MS
from services.monitor.state import MonitorState
from services.sources.feed import FeedState
from services.sources.spec import ExchangeSource
from services.store.names import owner_name
from services.wording.digest import digest_lines
from ui.base.appearance import time_text
from ui.base.session import Session
from ui.base.tasks import Task
from ui.base.widgets import Label, icon_button, row

SHORTEST_ABSENCE_MS = 2 * HOUR_MS
_SECTION = "last seen"
_SAVE_EVERY_S = 600
_CATCH_UP_S = 60
"""After the computer wakes, the feed may still read live while the missed bars are on their way."""


class AwayStrip(QFrame):
    """Sums up from the start of an absence to the newest bar, until dismissed. Only for live exchanges.

    The user is away while the window is not the active one, or not running. The clock measures that, so
    bars that arrive in a rush after an outage are no absence.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self._session, self._task = session, Task(self)
        self.title, self.text = Label(look="strong"), Label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.dismiss = icon_button("close", "Dismiss", self._dismiss)
        layout = row(self.title, self.text, self.dismiss, spacing=18, margins=(18, 4, 6, 4))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._seen_ms: dict[str, int] = session.preferences.section(_SECTION, dict[str, int]())
        """By market: when the newest bar that the user has seen closed."""
        self._market, self._saved_s = "", time.monotonic()
        self._present_s = self._waited_s = 0.0
        """When the user was last at the window, and when last away or without a live feed."""
        self._since_ms: int | None = None
        """The start of the absence to sum up."""
        self._summed_up: object = None
        self.hide()

    def refresh(self, is_watched: bool) -> None:
        """Call it often, with whether the user is at the window."""
        state = self._session.state
        market = owner_name(state.source) if state and isinstance(state.source, ExchangeSource) else ""
        if market != self._market:
            self._dismiss()
            self._market, self._present_s = market, 0.0
        now_s = time.time()
        if now_s - self._present_s >= SHORTEST_ABSENCE_MS / 1_000:
            self._since_ms, self._waited_s = self._seen_ms.get(market), now_s
        if is_watched:
            self._present_s = now_s
        is_live = market and state and state.status.state is FeedState.LIVE and state.scoring is None
        if not (is_live and state and state.snapshot):
            self._waited_s = now_s
            return
        interval_ms = state.snapshot.history.interval_ms
        now_ms = state.newest_ms + interval_ms
        if is_watched or market not in self._seen_ms:
            self._seen_ms[market] = now_ms
        if self._since_ms and now_ms - self._since_ms >= max(SHORTEST_ABSENCE_MS, 2 * interval_ms):
            self._sum_up(state, self._since_ms - interval_ms, interval_ms)
        elif now_s - self._waited_s > _CATCH_UP_S:
            self._since_ms = None
        if time.monotonic() - self._saved_s > _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        self._saved_s = time.monotonic()
        if self._seen_ms:
            self._session.preferences.save_section(_SECTION, self._seen_ms)

    def _dismiss(self) -> None:
        self._since_ms, self._present_s = None, time.time()
        self._task.cancel()
        self.hide()

    def _sum_up(self, state: MonitorState, after_ms: int, interval_ms: int) -> None:
        bars = after_ms, state.newest_ms, [each.bar_ms for each in state.book.reviews]
        if (summary := (self._market, bars, len(state.alerts))) == self._summed_up:
            return
        self._summed_up = summary

        def work(_: object) -> Alert | None:
            from services.monitor.digest import digest

            return digest(state, after_ms)

        self._task.follow(work, lambda alert: self._show(alert, interval_ms), lambda _: None)

    def _show(self, alert: Alert | None, interval_ms: int) -> None:
        if alert and alert.since_ms is not None and isinstance(alert.event, Digest):
            first, last = (time_text(ms, interval_ms, year=False) for ms in (alert.since_ms, alert.time_ms))
            self.title.setText(f"Since you were away\n{first} to {last}")
            self.text.setText("\n".join(digest_lines(alert.event)))
            self.show()
