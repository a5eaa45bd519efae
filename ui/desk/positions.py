"""The positions panel: is each open position still hedged, and what has it made?"""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QMessageBox, QWidget

from services.core.alerts import Severity
from services.core.positions import Leg, Position
from services.core.times import DAY_MS
from services.engine.history import History
from services.wording.numbers import amount
from ui.base.appearance import time_text
from ui.base.export import tell
from ui.base.plots import Plot, key, seconds
from ui.base.session import Session
from ui.base.tables import ROW_HEIGHT, Column, Table
from ui.base.tasks import Job
from ui.base.theme import SEVERITY_ROLES, Role
from ui.base.widgets import Label, Line, button, column, row
from ui.desk.base import DeskPanel, saved_plan, show_range, stacked_plots
from ui.desk.recording import PositionDialog, Recorder

if TYPE_CHECKING:
    from services.book.watcher import Review

_MOST_ROWS_SHOWN = 5
_LEVEL_ROLES: dict[str, Role] = {"entry": "muted", "exit": "good", "stop": "danger"}


def _tone(review: "Review") -> Role:
    return (
        "good" if review.severity is Severity.INFO and len(review.times) else SEVERITY_ROLES[review.severity]
    )


def _profit(review: "Review") -> float:
    return review.profit[-1] if review.profit is not None and len(review.profit) else np.nan


_COLUMNS = (
    Column("Pair", lambda it: f"{'' if it.position.legs else '★ '}{it.position.name}"),
    Column("Status", lambda it: it.status, tone=_tone),
    Column(
        "Z-score", lambda it: it.z_scores[-1] if len(it.times) else None, "+.2f", "Against the frozen hedge."
    ),
    Column("P&L", _profit, "+z,.2f", "Profit and loss before costs, in the quote currency."),
    Column(
        "Return", lambda it: _profit(it) / (it.position.notional or np.nan), "+z.2%", "On both legs' value."
    ),
)


class PositionsPanel(DeskPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Positions", "Each hedge is frozen at entry, and tested on every bar.")
        self._recorder = Recorder(session, self)
        self.table = Table("Positions", _COLUMNS, lambda review: review.position.id)
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.table.doubleClicked.connect(self._inspect)
        self.names, self.summary = Line(look="strong"), Label(tone="muted", wrap=True)
        self._z, self._money = Plot("Spread since entry", True), Plot("Profit since entry", True)
        self._levels = [
            (name, side, self._z.rule(role)) for name, role in _LEVEL_ROLES.items() for side in (1, -1)
        ]
        self.z_line, self.profit_line = self._z.line("accent"), self._money.line("second", fill=True)
        self._newest = self._z.points("accent", 6)
        self._money_key = key("profit before costs", "second")
        self._level_keys = {name: key(name, role, "┅") for name, role in _LEVEL_ROLES.items()}
        keys = key("z-score", "accent"), *self._level_keys.values()
        self._plots: QWidget = stacked_plots((keys, self._z), ((self._money_key,), self._money))
        self.edit, self.remove = button("Edit…", self._edit), button("Remove", self._confirm_removal)
        self.inspect = button("Open pair", self._inspect)
        actions = row(self.names, None, self.inspect, self.edit, self.remove)
        layout = column(self.table, actions, self.summary, self._plots)
        layout.setStretch(3, 1)
        self.body.setLayout(layout)

    def inputs(self) -> tuple[object, ...]:
        return self.session.history, self._positions(), saved_plan(self.session).costs

    def draw(self) -> None:
        history, positions = self.session.history, self._positions()
        if not history or not positions:
            self.drop_question()
            self.show_empty("No positions yet", "Open a pair, then star it or record a position.")
            self.offer("Find a pair", lambda: self.session.page_wanted.emit("scanner"))
            return
        self.ask(
            positions, "Following the positions", lambda job: _reviews(positions, history, job), self._show
        )

    def _positions(self) -> tuple[Position, ...]:
        return self.session.state.positions if self.session.state else ()

    def _show(self, reviews: list["Review"]) -> None:
        self.table.set_rows(reviews)
        self.table.setFixedHeight(ROW_HEIGHT * (min(len(reviews), _MOST_ROWS_SHOWN) + 2) - 6)
        if self.table.current_row() is None:
            self.table.selectRow(0)
        self._show_selected()
        self.show_content()

    def _show_selected(self) -> None:
        review = self.table.current_row()
        for action in (self.inspect, self.edit, self.remove):
            action.setEnabled(review is not None)
        if review is None:
            return
        position, x = review.position, seconds(review.times)
        self.names.say(review.status, _tone(review))
        self.summary.setText(self._describe(review))
        self.z_line.setData(x, review.z_scores)
        self._newest.setData(x[-1:], review.z_scores[-1:])
        levels = self._show_levels(position)
        for part in (self._money, self._money_key):
            part.setVisible(review.profit is not None)
        self._z.showAxis("bottom", review.profit is None)
        span = seconds(np.array([position.opened_ms, position.opened_ms + 12 * position.interval_ms]))
        span = np.array([x[0], max(x[-1], span[1])]) if len(x) else span
        show_range(self._z, span, review.z_scores, 0.0, *levels)
        if review.profit is not None:
            self.profit_line.setData(x, review.profit)
            show_range(self._money, span, review.profit, -position.notional / 1e3, position.notional / 1e3)

    def _show_levels(self, position: Position) -> list[float]:
        """Returns the z-scores of the lines drawn."""
        drawn = []
        for name, side, rule in self._levels:
            level = getattr(position.levels, name)
            self._level_keys[name].setVisible(level is not None)
            rule.setVisible(level is not None and (not position.legs or side == position.adverse_side))
            if rule.isVisible():
                drawn.append(side * level)
                rule.setPos(side * level)
        return drawn

    def _describe(self, review: "Review") -> str:
        position = review.position
        when = time_text(position.opened_ms, position.interval_ms)
        hedge = f"at z = {position.opened_z:+.1f}, hedge ratio {position.reference.hedge_ratio:.2f}"
        if not position.legs:
            return f"{position.name} starred on {when} {hedge}."
        legs = ", ".join(map(_leg_text, position.legs, (position.a, position.b)))
        words = f"{position.name} entered on {when} {hedge}: {legs}."
        if not len(review.times):
            return words
        days = (review.times[-1] - position.opened_ms) / DAY_MS
        net = _profit(review) - position.notional * saved_plan(self.session).costs.round_trip(days)
        return f"{words} Closing now leaves about {net:+,.2f} after costs."

    def _inspect(self) -> None:
        if review := self.table.current_row():
            self.session.select_pair(review.position.a, review.position.b)

    def _edit(self) -> None:
        PositionDialog.for_position(self._recorder, self.table.current_row().position).open()

    def _confirm_removal(self) -> None:
        position = self.table.current_row().position
        box = tell(self, "Remove position", f"Stop watching {position.name}, and forget its entry?")
        box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.Cancel)
        box.accepted.connect(lambda: self._recorder.remove(position))


def _leg_text(leg: Leg, name: str) -> str:
    side = "long" if leg.quantity > 0 else "short"
    return f"{side} {amount(abs(leg.quantity))} {name} at {amount(leg.price)}"


def _reviews(positions: tuple[Position, ...], history: History, job: Job) -> list["Review"]:
    from services.book.watcher import review

    reviews: list[Review] = []
    for position in sorted(positions, key=lambda each: -each.recorded_ms):
        job.progress("Following the positions", len(reviews) / len(positions))
        reviews.append(review(position, history))
    return reviews
