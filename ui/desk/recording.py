"""Recording, editing and removing positions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QDateTime, QObject, QTimeZone
from PySide6.QtWidgets import QCheckBox, QDateTimeEdit, QGridLayout, QWidget

from services.core.errors import UserError
from services.core.positions import Leg, Levels, Position
from ui.base.appearance import appearance
from ui.base.export import tell
from ui.base.session import Session
from ui.base.tasks import Task
from ui.base.widgets import Choice, Label, button, row
from ui.desk.base import Number
from ui.dialogs.parts import Dialog

if TYPE_CHECKING:
    from services.desk.figures import Ticket

_LEVEL_HINTS = {
    "entry": "Entry: the spread is this far out",
    "exit": "Exit: it has come back to",
    "stop": "Stop: it has run on to",
}
_MOST_Z = 100


class Recorder(QObject):
    """Freezes a position's reference off the GUI thread, and hands the position to the monitor."""

    def __init__(self, session: Session, panel: QWidget) -> None:
        super().__init__(panel)
        self.session, self.panel = session, panel
        self._task = Task(self)

    def record(
        self,
        pair: tuple[str, str],
        opened_ms: int,
        levels: Levels | None = None,
        legs: tuple[Leg, Leg] | None = None,
        done: Callable[[], object] = lambda: None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        def freeze(job: object) -> Position:
            from services.book.watcher import new_position

            if snapshot is None:
                raise UserError("There are no prices yet.")
            return new_position(snapshot.history.prices, *pair, opened_ms, levels or Levels(), legs)

        def save(position: Position) -> None:
            self.session.send(lambda monitor: monitor.save_position(position))
            done()

        snapshot = self.session.snapshot
        self._task.start(freeze, save, failed or (lambda problem: tell(self.panel, "Not starred", problem)))

    def revise(self, position: Position, levels: Levels, legs: tuple[Leg, Leg] | None) -> None:
        snapshot = self.session.snapshot
        newest_ms = int(snapshot.history.times[-1]) if snapshot else position.recorded_ms
        revised = position.revised(levels, legs, newest_ms)
        self.session.send(lambda monitor: monitor.save_position(revised))
        self.remove(position)

    def remove(self, position: Position) -> None:
        self.session.send(lambda monitor: monitor.remove_position(position.id))

    def cancel(self) -> None:
        self._task.cancel()


class _LegRow:
    def __init__(self, name: str, leg: Leg) -> None:
        self.name = name
        self.side = Choice({"Long": 1, "Short": -1}, f"Side of {name}")
        self.side.choose(1 if leg.quantity > 0 else -1)
        self.quantity = Number(f"Quantity of {name}", abs(leg.quantity))
        self.price = Number(f"Entry price of {name}", leg.price)

    def leg(self) -> Leg:
        return Leg(self.side.value() * self.quantity.value(), self.price.value())


class PositionDialog(Dialog):
    """Without `legs` it edits only a star's levels. An existing position keeps its entry and reference."""

    def __init__(
        self,
        recorder: Recorder,
        pair: tuple[str, str],
        opened_ms: int,
        levels: Levels,
        legs: tuple[Leg, Leg] | None,
        existing: Position | None = None,
    ) -> None:
        super().__init__("Edit position" if existing else "Record a position", recorder.panel)
        self._recorder, self._pair, self._existing = recorder, pair, existing
        self.legs = [_LegRow(name, leg) for name, leg in zip(pair, legs or (), strict=False)]
        self.problem = Label(tone="danger", wrap=True)
        self.save_button = button("Save", self._save)
        self.save_button.setDefault(True)
        self.rejected.connect(recorder.cancel)
        promise = "The hedge ratio and the spread's usual range are frozen at entry. No order is placed."
        self.fill(
            Label(" / ".join(pair), "headline"),
            Label(promise, tone="muted", wrap=True),
            self._leg_grid(),
            self._entry_row(opened_ms),
            Label("Alert at these z-scores", "strong"),
            *self._level_rows(levels),
            self.problem,
            row(None, button("Cancel", self.reject), self.save_button),
        )

    @classmethod
    def for_ticket(cls, recorder: Recorder, ticket: "Ticket", opened_ms: int) -> "PositionDialog":
        a, b = (
            Leg(float(f"{size:.4g}") or 1.0, price)
            for size, price in zip(ticket.quantities, ticket.prices, strict=True)
        )
        return cls(recorder, (ticket.a, ticket.b), opened_ms, Levels(entry=None), (a, b))

    @classmethod
    def for_position(cls, recorder: Recorder, old: Position) -> "PositionDialog":
        return cls(recorder, (old.a, old.b), old.opened_ms, old.levels, old.legs, old)

    def _leg_grid(self) -> QGridLayout:
        grid = QGridLayout()
        for place, title in enumerate(("Side", "Quantity", "Entry price") if self.legs else (), 1):
            grid.addWidget(Label(title, "small", "muted"), 0, place)
        for line, leg in enumerate(self.legs, 1):
            for place, widget in enumerate((Label(leg.name, "strong"), leg.side, leg.quantity, leg.price)):
                grid.addWidget(widget, line, place)
        return grid

    def _entry_row(self, opened_ms: int) -> QWidget:
        zone = QTimeZone.utc() if appearance().utc else QTimeZone.systemTimeZone()
        self.opened = QDateTimeEdit()
        self.opened.setAccessibleName("Bar of entry")
        self.opened.setTimeZone(zone)
        self.opened.setDisplayFormat("yyyy-MM-dd HH:mm")
        self.opened.setDateTime(QDateTime.fromMSecsSinceEpoch(opened_ms, zone))
        self.opened.setEnabled(self._existing is None)
        self.opened.dateTimeChanged.connect(self._offer_closes)
        line = QWidget()
        line.setLayout(
            row(Label(f"Bar of entry ({'UTC' if appearance().utc else 'local time'})"), None, self.opened)
        )
        return line

    def _level_rows(self, levels: Levels) -> list[QWidget]:
        self.levels: dict[str, tuple[QCheckBox, Number]] = {}
        lines = []
        for name, hint in _LEVEL_HINTS.items():
            given = getattr(levels, name)
            on = QCheckBox(hint)
            level = Number(
                f"{name} level", getattr(Levels(), name) if given is None else given, -_MOST_Z, _MOST_Z
            )
            on.setChecked(given is not None)
            level.setEnabled(given is not None)
            on.toggled.connect(level.setEnabled)
            self.levels[name] = on, level
            lines.append(QWidget())
            lines[-1].setLayout(row(on, None, level))
        return lines

    def _offer_closes(self, opened: QDateTime) -> None:
        """Follow the time with that bar's closes, unless the user typed a price."""
        if snapshot := self._recorder.session.snapshot:
            history = snapshot.history
            closes = dict(
                zip(history.assets, history.closes[history.bar_at(opened.toMSecsSinceEpoch())], strict=True)
            )
            for leg in self.legs:
                if np.isfinite(close := closes.get(leg.name, np.nan)) and not leg.price.typed:
                    leg.price.setValue(close)

    def _save(self) -> None:
        for number in self.findChildren(Number):
            number.interpretText()
        try:
            levels = Levels(
                **{n: level.value() if on.isChecked() else None for n, (on, level) in self.levels.items()}
            )
            legs = (self.legs[0].leg(), self.legs[1].leg()) if self.legs else None
        except UserError as error:
            self.problem.setText(str(error))
            return
        if self._existing:
            self._recorder.revise(self._existing, levels, legs)
            self.accept()
        else:
            opened_ms = self.opened.dateTime().toMSecsSinceEpoch()
            self._recorder.record(self._pair, opened_ms, levels, legs, self._recorded, self.problem.setText)

    def _recorded(self) -> None:
        self._recorder.session.page_wanted.emit("positions")
        self.accept()
