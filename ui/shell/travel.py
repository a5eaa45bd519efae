"""Moving the time cursor: step, play, and from alert to alert."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, QTimer, Signal

from services.core.alerts import Alert
from services.sources.feed import FeedState
from ui.base.session import Session

SPEEDS = {"1 bar/s": 1, "5 bars/s": 5, "20 bars/s": 20, "100 bars/s": 100}
_MOST_FRAMES_PER_SECOND = 10
_REPLAYED_BARS = 300
"""How far Play goes back, at the end of a file."""


class Traveller(QObject):
    changed = Signal()

    def __init__(self, session: Session, alerts: Callable[[], Sequence[Alert]], parent: QObject) -> None:
        """`alerts` gives those to stop at, oldest first."""
        super().__init__(parent)
        self._session, self._alerts = session, alerts
        self._bars_per_frame = 1
        self._frames = QTimer(self)
        self._frames.timeout.connect(self._advance)
        self.set_speed(SPEEDS["5 bars/s"])
        session.changed.connect(self._stop_at_present)

    @property
    def moving(self) -> bool:
        """Whether time passes on the screen, in a replay or live."""
        return self._frames.isActive() or (self._session.cursor_ms is None and not self._has_ended)

    @property
    def _has_ended(self) -> bool:
        state = self._session.state
        return state is not None and state.status.state is FeedState.ENDED

    def set_speed(self, bars_per_second: int) -> None:
        frames = min(bars_per_second, _MOST_FRAMES_PER_SECOND)
        self._bars_per_frame = bars_per_second // frames
        self._frames.setInterval(1_000 // frames)

    def play_or_pause(self) -> None:
        if self.moving:
            self._frames.stop()
            self._session.hold()
        else:
            if self._session.cursor_ms is None:
                self._move(-_REPLAYED_BARS)
            self._frames.start()
        self.changed.emit()

    def step(self, bars: int) -> None:
        self._frames.stop()
        self._move(bars)

    def to_alert(self, later: bool) -> None:
        """Select the next or the previous alert. Each of several in one bar gets its turn."""
        session, alerts = self._session, list(self._alerts())
        if not session.snapshot:
            return
        times = session.snapshot.history.times
        at_ms, selected = (
            times[-1] if session.cursor_ms is None else session.cursor_ms,
            session.selection.alert,
        )
        if selected in alerts and selected.time_ms == at_ms:
            place = alerts.index(selected)
            ahead = alerts[place + 1 :] if later else alerts[:place][::-1]
        elif later:
            ahead = [alert for alert in alerts if alert.time_ms > at_ms]
        else:
            ahead = [alert for alert in reversed(alerts) if alert.time_ms <= at_ms]
        if ahead and ahead[0].time_ms >= times[0]:
            self._frames.stop()
            session.select_alert(ahead[0])

    def _advance(self) -> None:
        self._move(self._bars_per_frame)

    def _move(self, bars: int) -> None:
        if snapshot := self._session.snapshot:
            history, cursor_ms = snapshot.history, self._session.cursor_ms
            bar = len(history) - 1 if cursor_ms is None else history.bar_at(cursor_ms)
            self._session.travel(int(history.times[min(max(bar + bars, 0), len(history) - 1)]))

    def _stop_at_present(self) -> None:
        if self._session.cursor_ms is None:
            self._frames.stop()
