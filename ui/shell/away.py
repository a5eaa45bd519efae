"""What happened while the user was away, in a strip below the banner."""

import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from services.core.alerts import Alert
from services.core.events.digest import Digest
from services.core.times import HOUR_MS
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


class AwayStrip(QFrame):
    """The user is away while the window is not the active one, or not running. Only for live exchanges."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self._session, self._task = session, Task(self)
        self.title, self.text = Label(look="strong"), Label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.dismiss = icon_button("close", "Dismiss", self.hide)
        layout = row(self.title, self.text, self.dismiss, spacing=18, margins=(18, 4, 6, 4))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._seen_ms: dict[str, int] = session.preferences.section(_SECTION, dict[str, int]())
        """By market: when the newest bar that the user has seen closed."""
        self._market, self._saved_s = "", time.monotonic()
        self._summed_up: object = None
        self.hide()

    def refresh(self, is_watched: bool) -> None:
        """Call it often, with whether the user is at the window."""
        state = self._session.state
        market = owner_name(state.source) if state and isinstance(state.source, ExchangeSource) else ""
        if market != self._market:
            self._market = market
            self._task.cancel()
            self.hide()
        if not (market and state and state.snapshot and state.status.state is FeedState.LIVE):
            return
        if state.scoring is not None:
            return
        interval_ms = state.snapshot.history.interval_ms
        now_ms = state.newest_ms + interval_ms
        seen_ms = self._seen_ms.setdefault(market, now_ms)
        if is_watched:
            self._seen_ms[market] = now_ms
        # It is kept up to date during the absence, since a window can be read without being clicked.
        summary = market, seen_ms, now_ms, [each.bar_ms for each in state.book.reviews], len(state.alerts)
        if now_ms - seen_ms >= max(SHORTEST_ABSENCE_MS, 2 * interval_ms) and summary != self._summed_up:
            self._summed_up = summary

            def work(_: object) -> Alert | None:
                from services.monitor.digest import digest

                return digest(state, seen_ms - interval_ms)

            self._task.start(work, lambda alert: self._show(alert, interval_ms), lambda _: None)
        if time.monotonic() - self._saved_s > _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        self._saved_s = time.monotonic()
        if self._seen_ms:
            self._session.preferences.save_section(_SECTION, self._seen_ms)

    def _show(self, alert: Alert | None, interval_ms: int) -> None:
        if alert and alert.since_ms is not None and isinstance(alert.event, Digest):
            self.title.setText(f"Since you were away\n{time_text(alert.since_ms, interval_ms, year=False)}")
            self.text.setText("\n".join(digest_lines(alert.event)))
            self.show()
