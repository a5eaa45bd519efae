"""The bar along the bottom: how far back the history reaches, and the controls that travel in it."""

from PySide6.QtCore import QDateTime, QSignalBlocker, Qt, QTimeZone
from PySide6.QtGui import QAction, QMouseEvent
from PySide6.QtWidgets import QDateTimeEdit, QDialog, QDialogButtonBox, QSlider, QStyle, QWidget

from ui.base.appearance import shows_utc, time_text, zone_name
from ui.base.icons import icon
from ui.base.session import Session
from ui.base.widgets import Choice, Label, action_button, button, column, row
from ui.shell.travel import SPEEDS, Traveller


class _Scrubber(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Jumps to the pointer, where Qt would take a step towards it."""
        self.setValue(
            QStyle.sliderValueFromPosition(0, self.maximum(), int(event.position().x()), self.width())
        )
        super().mousePressEvent(event)


class TimeBar(QWidget):
    def __init__(self, session: Session, traveller: Traveller, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session, self._traveller, self._play = session, traveller, actions["play"]
        self._icons = {True: icon("pause", "text"), False: icon("play", "text")}
        self.buttons = {
            name: action_button(actions[name]) for name in ("earlier", "back", "play", "forward", "later")
        }
        self.speed = Choice(SPEEDS, "The speed at which the past plays")
        self.speed.changed.connect(lambda: traveller.set_speed(self.speed.value()))
        self.speed.choose(SPEEDS["5 bars/s"])
        self.reach = Label(look="small", tone="muted")
        self.slider = _Scrubber(Qt.Orientation.Horizontal)
        self.slider.setPageStep(24)
        self.slider.setAccessibleName("Time")
        self.slider.valueChanged.connect(self._scrub)
        self.moment = button("", actions["date"].trigger)
        self.moment.setToolTip("Go to a date")
        self.moment.setMinimumWidth(175)
        self.now = button("Now", actions["now"].trigger, primary=True)
        steps = row(*self.buttons.values(), spacing=0)
        self.setLayout(
            row(
                steps,
                self.speed,
                self.reach,
                self.slider,
                self.moment,
                self.now,
                spacing=8,
                margins=(6, 5, 6, 5),
            )
        )
        self._moving: bool | None = None
        traveller.changed.connect(self.refresh)

    def refresh(self) -> None:
        snapshot, cursor_ms = self._session.snapshot, self._session.cursor_ms
        self.setEnabled(snapshot is not None)
        self.now.setEnabled(cursor_ms is not None)
        if self._traveller.moving != self._moving:
            self._moving = self._traveller.moving
            self._play.setIcon(self._icons[self._moving])
        if snapshot is None:
            self.reach.clear()
            self.moment.setText("–")
            return
        history = snapshot.history
        bar = len(history) - 1 if cursor_ms is None else history.bar_at(cursor_ms)
        time_ms, interval_ms = int(history.times[bar]), history.interval_ms
        self.reach.setText(f"from {time_text(int(history.times[0]), interval_ms)}")
        self.moment.setText(f"{time_text(time_ms, interval_ms)} {zone_name(time_ms, interval_ms)}")
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(history) - 1)
            self.slider.setValue(bar)

    def _scrub(self, bar: int) -> None:
        if snapshot := self._session.snapshot:
            self._session.travel(int(snapshot.history.times[: bar + 1][-1]))


class DateDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        assert session.snapshot and session.history
        self.setWindowTitle("Go to a date")
        times, interval_ms = session.snapshot.history.times, session.history.interval_ms
        first, last = int(times[0]), int(times[-1])
        zone = QTimeZone.utc() if shows_utc(first, interval_ms) else QTimeZone.systemTimeZone()
        self.date = QDateTimeEdit(displayFormat="yyyy-MM-dd HH:mm")
        self.date.setTimeZone(zone)
        self.date.setDateTime(QDateTime.fromMSecsSinceEpoch(int(session.history.times[-1]), zone))
        reach = f"The history reaches from {time_text(first, interval_ms)} to {time_text(last, interval_ms)}."
        choices = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        choices.accepted.connect(self.accept)
        choices.rejected.connect(self.reject)
        self.accepted.connect(lambda: session.travel(self.date.dateTime().toMSecsSinceEpoch()))
        self.setLayout(
            column(Label(reach, tone="muted"), self.date, choices, spacing=10, margins=(16, 14, 16, 14))
        )
