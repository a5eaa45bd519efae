"""The parts of the book's dialogs: a position's rules, its orders, its bar and its note."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QDateTime, QTimeZone
from PySide6.QtWidgets import QCheckBox, QDateTimeEdit, QGridLayout, QLineEdit, QWidget

from services.book.review import Review
from services.core.positions import (
    MAX_NOTE_CHARACTERS,
    Levels,
    Order,
    Rules,
)
from services.core.times import HOUR_MS
from services.wording.book import z_stop_text
from ui.base.appearance import appearance
from ui.base.widgets import Choice, Label, Number, Part, Remark, row

MOST_Z = 100
_GRID_GAP = 6
_RULE_HINTS = {
    "stop_loss": "Stop: the loss reaches",
    "stop": "Stop: the z-score has run on to",
    "time_limit": "Time limit, in hours",
    "entry": "Entry: the z-score is this far out",
    "exit": "Exit: the z-score has come back to",
    "take_profit": "Target: the profit reaches",
}


class RulesForm(QGridLayout):
    """One line for each rule that can apply, with a switch and a level."""

    def __init__(self, rules: Rules, names: Sequence[str], lines: int = len(_RULE_HINTS)) -> None:
        """After so many `lines`, the rest go in a second column."""
        super().__init__()
        self.setSpacing(_GRID_GAP)
        hours = rules.time_limit_ms and rules.time_limit_ms / HOUR_MS
        given = {name: getattr(rules.levels, name) for name in ("entry", "exit", "stop")}
        given |= {"stop_loss": rules.stop_loss, "take_profit": rules.take_profit, "time_limit": hours}
        self.fields: dict[str, tuple[QCheckBox, Number]] = {}
        for place, name in enumerate(each for each in _RULE_HINTS if each in names):
            usual = getattr(Levels(), name, None)
            on, level = QCheckBox(_RULE_HINTS[name]), Number(f"{name} level".replace("_", " "))
            if usual is not None:
                level.setRange(-MOST_Z, MOST_Z)
            level.setValue((usual or 0) if given[name] is None else given[name])
            on.setChecked(given[name] is not None)
            level.setEnabled(given[name] is not None)
            on.toggled.connect(level.setEnabled)
            on.clicked.connect(partial(_start_typing, level))
            side, line = divmod(place, lines)
            self.addWidget(on, line, 3 * side)
            self.addWidget(level, line, 3 * side + 1)
            if side:
                self.setColumnMinimumWidth(2, 2 * _GRID_GAP)
            self.fields[name] = on, level
        self.in_money = Remark(tone="muted")
        self.addWidget(self.in_money, self.rowCount(), 0, 1, -1)
        self._review: Review | None = None
        if "stop" in self.fields:
            on, level = self.fields["stop"]
            level.setKeyboardTracking(True)
            for signal in (on.toggled, level.valueChanged):
                signal.connect(lambda: self.price_stop(self._review))
        self.price_stop(None)

    def price_stop(self, review: Review | None) -> None:
        """Say what the z-score stop stands for in money, for this position."""
        self._review, text = review, ""
        if review and "stop" in self.fields:
            on, level = self.fields["stop"]
            text = z_stop_text(review, level.value() if on.isChecked() else None)
        self.in_money.setText(text and f"A stop at {text}.")

    def rules(self) -> Rules:
        chosen = {name: level.value() for name, (on, level) in self.fields.items() if on.isChecked()}
        hours = chosen.get("time_limit")
        return Rules(
            Levels(*map(chosen.get, ("entry", "exit", "stop"))),
            chosen.get("stop_loss"),
            chosen.get("take_profit"),
            None if hours is None else round(hours * HOUR_MS),
        )


def _start_typing(field: Number, *_: object) -> None:
    if field.isEnabled():
        field.setFocus()
        field.selectAll()


class OrderRow:
    """One line of a dialog's grid. A price of zero stands for the close of the bar."""

    def __init__(self, order: Order, sides: tuple[str, str]) -> None:
        self.asset = QLineEdit(order.asset, placeholderText="Asset")
        self.asset.setAccessibleName("Asset")
        self.side = Choice(dict(zip(sides, (1, -1), strict=True)), "Side")
        self.quantity, self.price = Number("Quantity"), Number("Price", order.price or 0)
        self.price.setSpecialValueText("The bar's close")
        self.set_quantity(order.quantity)
        self.widgets: list[QWidget] = [self.asset, self.side, self.quantity, self.price]

    def set_quantity(self, quantity: float) -> None:
        self.side.choose(-1 if quantity < 0 else 1)
        self.quantity.setValue(abs(quantity))

    def order(self) -> Order:
        return Order(
            self.asset.text().strip(), self.side.value() * self.quantity.value(), self.price.value() or None
        )

    def place(self, grid: QGridLayout) -> None:
        line = grid.rowCount()
        for place, widget in enumerate(self.widgets):
            grid.addWidget(widget, line, place)


def order_grid(*titles: str) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(_GRID_GAP)
    for place, title in enumerate(titles):
        grid.addWidget(Label(title, "small", "muted"), 0, place)
    return grid


def bar_field(name: str, time_ms: int) -> tuple[QDateTimeEdit, Part]:
    zone = QTimeZone.utc() if appearance().utc else QTimeZone.systemTimeZone()
    field = QDateTimeEdit()
    field.setAccessibleName(name)
    field.setTimeZone(zone)
    field.setDisplayFormat("yyyy-MM-dd HH:mm")
    field.setDateTime(QDateTime.fromMSecsSinceEpoch(time_ms, zone))
    return field, row(Label(f"{name} ({'UTC' if appearance().utc else 'local time'})"), field)


def note_field(note: str) -> QLineEdit:
    field = QLineEdit(note, placeholderText="Note", maxLength=MAX_NOTE_CHARACTERS)
    field.setAccessibleName("Note")
    return field
