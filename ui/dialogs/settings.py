"""The choices that decide scores and alerts, in traders' words."""

import numpy as np
from PySide6.QtCore import QDateTime, QTimeZone, Signal
from PySide6.QtWidgets import QCheckBox, QDateTimeEdit, QDoubleSpinBox, QWidget

from services.core.errors import UserError
from services.core.settings import PENALTY_RANGE, RECENT_BARS_RANGE, REFERENCE_BARS_RANGE, Settings
from services.core.times import duration
from services.engine.snapshot import Snapshot
from ui.base.widgets import Label, Segments, button, row
from ui.dialogs.budget import BudgetControl
from ui.dialogs.parts import Dialog, Notice, explained, form, whole_number


class SettingsDialog(Dialog):
    applied = Signal(object)

    def __init__(self, settings: Settings, snapshot: Snapshot | None, parent: QWidget | None = None) -> None:
        super().__init__("Settings", parent)
        self._before = settings
        self._history = snapshot.history if snapshot else None
        self.budget = BudgetControl(settings.alerts_per_day, self._history)
        self.reference = whole_number(*REFERENCE_BARS_RANGE, "bars", step=20)
        self.recent = whole_number(*RECENT_BARS_RANGE, "bars", step=4)
        self._spans = {box: Label(tone="muted") for box in (self.reference, self.recent)}
        self.penalty = QDoubleSpinBox(minimum=PENALTY_RANGE[0], maximum=PENALTY_RANGE[1], singleStep=0.05)
        self.penalty.setFixedWidth(self.recent.width())
        self.correlation = Segments({"By rank": "normal-scores", "Pearson": "pearson"})
        self.pinned = QCheckBox("From")
        self.first, self.last = _time_edit("First pinned bar"), _time_edit("Last pinned bar")
        self.notice = Notice()
        self.reset_button = button("Restore defaults", lambda: self._show(Settings()))
        self.apply_button = button("Apply", self._apply, primary=True)
        self.apply_button.setDefault(True)
        self._arrange()
        for changed in (self.reference.valueChanged, self.recent.valueChanged, self.pinned.toggled):
            changed.connect(self._refresh)
        if view := snapshot and snapshot.view:
            self._show_period((view.reference.first_ms, view.reference.last_ms))
        self._show(settings)

    def _arrange(self) -> None:
        method = {
            "Normal is the last": explained(
                self.reference,
                self._spans[self.reference],
                text="The reference. Longer is steadier, but slower to accept a new normal.",
            ),
            "Or a pinned period": explained(
                self.pinned,
                self.first,
                Label("to"),
                self.last,
                Label("UTC", tone="muted"),
                text="A period that you trust. Later bars are compared with it, however long a change lasts.",
            ),
            "Recent is the last": explained(
                self.recent,
                self._spans[self.recent],
                text="What the KL score compares with normal. Shorter reacts sooner, but is noisier.",
            ),
            "Link strictness": explained(
                self.penalty, text="The lasso's penalty. Higher keeps fewer, stronger links in the network."
            ),
            "Correlation": explained(self.correlation, text="By rank, one wild bar cannot dominate."),
        }
        self.fill(
            Label("Alerts per day", look="headline"),
            self.budget,
            Label("What counts as normal", look="headline"),
            form(method),
            self.notice,
            None,
            row(self.reset_button, None, button("Cancel", self.reject), self.apply_button),
            width=660,
        )

    def _show(self, settings: Settings) -> None:
        self.budget.choose(settings.alerts_per_day)
        self.reference.setValue(settings.reference_bars)
        self.recent.setValue(settings.recent_bars)
        self.penalty.setValue(settings.penalty)
        self.correlation.choose(settings.correlation)
        self.pinned.setChecked(settings.pinned_ms is not None)
        if settings.pinned_ms:
            self._show_period(settings.pinned_ms)
        self._refresh()

    def _show_period(self, period_ms: tuple[int, int]) -> None:
        for edit, time_ms in zip((self.first, self.last), period_ms, strict=True):
            edit.setDateTime(QDateTime.fromMSecsSinceEpoch(time_ms, QTimeZone.utc()))

    def _refresh(self) -> None:
        for box, span in self._spans.items():
            span.setText(duration(box.value() * self._history.interval_ms) if self._history else "")
        for edit in (self.first, self.last):
            edit.setEnabled(self.pinned.isChecked())
        self.notice.say("")

    def _apply(self) -> None:
        try:
            settings = self._entered()
            self._check_period(settings.pinned_ms)
        except UserError as error:
            self.notice.say(str(error), "danger")
            return
        if settings != self._before:
            self.applied.emit(settings)
        self.accept()

    def _entered(self) -> Settings:
        self.budget.number.interpretText()
        first_ms, last_ms = (edit.dateTime().toMSecsSinceEpoch() for edit in (self.first, self.last))
        # The box shows two decimals, while the command line takes any.
        untouched = abs(self.penalty.value() - self._before.penalty) < 0.0051
        return Settings(
            self.reference.value(),
            self.recent.value(),
            self._before.penalty if untouched else round(self.penalty.value(), 2),
            self.correlation.value(),
            self.budget.value,
            (first_ms, last_ms) if self.pinned.isChecked() else None,
        )

    def _check_period(self, period_ms: tuple[int, int] | None) -> None:
        """Refuse a new period that the history cannot fill. One that was pinned earlier still holds."""
        if period_ms is None or period_ms == self._before.pinned_ms:
            return
        from services.engine.windows import SHORTEST_REFERENCE

        times = self._history.times if self._history else np.empty(0)
        bars = np.count_nonzero((times >= period_ms[0]) & (times <= period_ms[1]))
        if bars < SHORTEST_REFERENCE:
            raise UserError(
                f"That period holds {bars} of the loaded bars, and needs at least {SHORTEST_REFERENCE}."
            )
        if period_ms[1] > times[-1]:
            raise UserError("The pinned period must not end after the newest bar.")


def _time_edit(name: str) -> QDateTimeEdit:
    edit = QDateTimeEdit(displayFormat="yyyy-MM-dd HH:mm")
    edit.setTimeZone(QTimeZone.utc())
    edit.setAccessibleName(name)
    return edit
