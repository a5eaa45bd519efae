"""The alerts-per-day control, with a preview of what it would have raised."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSlider, QWidget

from services.core.alerts import Alert, Kind, Severity
from services.core.settings import Settings
from services.core.times import DAY_MS, HOUR_MS, duration
from services.engine.history import History
from services.engine.track_record import is_loud, track_record
from services.wording.market import track_record_words
from ui.base.appearance import colour
from ui.base.tasks import Task
from ui.base.theme import SEVERITY_ROLES
from ui.base.ticks import time_ticks
from ui.base.widgets import Label, column, row
from ui.dialogs.parts import hint

_STEPS_PER_DOUBLING = 4
_DOUBLINGS = 4
_AXIS_HEIGHT = 16


class AlertStrip(QWidget):
    """One stroke for each alert: the taller, the graver."""

    def __init__(self, history: History) -> None:
        super().__init__()
        self._history = history
        self.alerts: Sequence[Alert] = ()
        self.setFixedHeight(58)

    def show_alerts(self, alerts: Sequence[Alert]) -> None:
        self.alerts = alerts
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        times, floor = self._history.times, self.height() - _AXIS_HEIGHT

        def x_of(time_ms: int) -> float:
            return float(np.interp(time_ms, times[[0, -1]], (4, self.width() - 4)))

        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), floor, colour("raised"))
            # Strokes get thinner as they crowd, so that busy times still stand out.
            width = min(self.width() / (2 * len(self.alerts) + 1), 2)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for alert in sorted(self.alerts, key=lambda alert: alert.severity):
                painter.setPen(QPen(colour(SEVERITY_ROLES[alert.severity]), width))
                x = x_of(alert.time_ms)
                painter.drawLine(
                    QLineF(x, floor - 1, x, floor * (1 - alert.severity / (Severity.CRITICAL + 0.4)))
                )
            painter.setPen(colour("muted"))
            for time_ms, text in time_ticks(
                times[0], times[-1], self.width() * 0.8, self._history.interval_ms
            ):
                label = QRectF(x_of(time_ms) - 30, floor, 60, _AXIS_HEIGHT)
                if label.left() >= 0 and label.right() <= self.width():
                    painter.drawText(label, Qt.AlignmentFlag.AlignCenter, text)


class BudgetControl(QWidget):
    def __init__(self, alerts_per_day: float | None, history: History | None) -> None:
        super().__init__()
        self._history = history
        self._usual = Settings().daily_budget(history.interval_ms if history else HOUR_MS)
        self._task = Task(self)
        self.value: float | None = None
        """None stands for the usual number, which follows the length of a bar."""
        reach = _STEPS_PER_DOUBLING * _DOUBLINGS
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-reach, reach)
        self.slider.setPageStep(_STEPS_PER_DOUBLING)
        self.slider.setAccessibleName("Fewer or more alerts")
        self.number = QDoubleSpinBox(maximum=100_000, suffix=" a day")
        self.number.setKeyboardTracking(False)
        self.number.setDecimals(3 if self._usual < 1 else 2)
        self.number.setMinimum(10 ** -self.number.decimals())
        self.number.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.number.setAccessibleName("Alerts per day")
        self.number.setFixedWidth(112)
        self.is_usual = QCheckBox("Usual: one per 24 bars")
        self.timeline = AlertStrip(history) if history else None
        self.preview = Label(wrap=True)
        about = hint(
            "For all assets together. It moves the lines for breaks and for loud alerts, and never "
            "blocks one, so a wild day brings more and a calm one none."
        )
        controls = row(self.number, self.slider, self.is_usual, spacing=12)
        self.setLayout(column(controls, about, *filter(None, [self.timeline]), self.preview))
        self.slider.valueChanged.connect(self._slide)
        self.number.valueChanged.connect(self.choose)
        self.is_usual.clicked.connect(lambda usual: self.choose(None if usual else self._usual))
        self.choose(alerts_per_day)

    def choose(self, alerts_per_day: float | None) -> None:
        self.value, budget = alerts_per_day, alerts_per_day or self._usual
        for control in (self.slider, self.number):
            control.blockSignals(True)
        if not self.slider.isSliderDown():
            self.slider.setValue(round(math.log2(budget / self._usual) * _STEPS_PER_DOUBLING))
        self.number.setValue(budget)
        for control in (self.slider, self.number):
            control.blockSignals(False)
        self.is_usual.setChecked(alerts_per_day is None)
        if history := self._history:
            self._task.follow(lambda _: _preview(history, budget), self._show, self.preview.setText)
        else:
            self.preview.say("A preview appears here once prices have been scored.", "muted")

    def _slide(self, step: int) -> None:
        self.choose(float(f"{self._usual * 2 ** (step / _STEPS_PER_DOUBLING):.2g}") if step else None)

    def _show(self, preview: tuple[Sequence[Alert], str]) -> None:
        if self.timeline:
            self.timeline.show_alerts(preview[0])
        self.preview.setText(preview[1])


def _preview(history: History, budget: float) -> tuple[Sequence[Alert], str]:
    from services.engine.views import preview_alerts

    scored_ms = history.times[np.isfinite(history.evidence).any(axis=1)]
    if not len(scored_ms):
        return (), "Still warming up, so there is nothing to preview yet."
    alerts = preview_alerts(history, budget)
    span_ms = int(scored_ms[-1] - scored_ms[0]) + history.interval_ms
    breaks, loud = sum(alert.kind != Kind.RISK for alert in alerts), sum(map(is_loud, alerts))
    per_day, record = DAY_MS / span_ms, track_record_words(track_record(history, alerts))
    return alerts, (
        f"Would have raised {len(alerts):,} alert{'s' * (len(alerts) != 1)} in {duration(span_ms)}: "
        f"{breaks * per_day:,.2f} breaks and market notices a day, and {loud * per_day:,.2f} loud alerts. "
        f"{record}"
    )
