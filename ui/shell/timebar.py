"""The bar along the bottom: how far back the history reaches, and the controls that travel in it."""

from contextlib import suppress
from datetime import UTC, datetime

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QMouseEvent
from PySide6.QtWidgets import QLineEdit, QSlider, QStyle, QWidget

from services.core.times import SECOND_MS
from ui.base.appearance import shows_utc, time_text, zone_name
from ui.base.icons import icon
from ui.base.session import Session
from ui.base.widgets import Choice, Label, action_button, button, row
from ui.dialogs.parts import Dialog
from ui.shell.travel import SPEEDS, Traveller

_DATE_FORMS = ("%d %b %Y %H:%M:%S", "%d %b %Y %H:%M", "%d %b %Y", "%b %d %Y", "%b %Y", "%Y-%m")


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
                margins=(6, 4, 6, 3),
            )
        )
        self._moving: bool | None = None
        traveller.changed.connect(self.refresh)

    def refresh(self) -> None:
        snapshot, cursor_ms = self._session.snapshot, self._session.cursor_ms
        self.setEnabled(snapshot is not None)
        for control in (self.now, self.speed):
            control.setEnabled(cursor_ms is not None)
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


class DateDialog(Dialog):
    """Asks for a date as free text, as Qt's date field garbles one that is typed or pasted whole."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__("Go to a date", parent)
        assert session.snapshot and session.history
        self._session = session
        times, interval_ms = session.snapshot.history.times, session.history.interval_ms
        first, last = (time_text(int(time_ms), interval_ms) for time_ms in times[[0, -1]])
        self._utc = shows_utc(int(times[0]), interval_ms)
        self.date = QLineEdit(time_text(int(session.history.times[-1]), interval_ms))
        self.date.setAccessibleName("Date")
        self.date.selectAll()
        self.advice = Label(f"The history reaches from {first} to {last}.", tone="muted")
        go = button("Go", self.accept)
        go.setDefault(True)
        choices = row(None, button("Cancel", self.reject), go)
        self.fill(self.date, self.advice, choices)

    def accept(self) -> None:
        try:
            moment = _read_date(" ".join(self.date.text().replace(",", " ").split()))
            moment = moment.replace(tzinfo=moment.tzinfo or (UTC if self._utc else None))
            time_ms = round(moment.timestamp() * SECOND_MS)
        except (ValueError, OverflowError, OSError):
            self.advice.say("Write it as 8 Nov 2022 06:00, Nov 2022 or 2022-11-08.", "danger")
            return
        self._session.travel(time_ms)
        super().accept()


def _read_date(text: str) -> datetime:
    """Read a date as the window writes it, or in ISO 8601. Only the latter can name a zone."""
    for form in _DATE_FORMS:
        for month in ("%b", "%B"):
            with suppress(ValueError):
                return datetime.strptime(text, form.replace("%b", month))  # noqa: DTZ007
    return datetime.fromisoformat(text)
