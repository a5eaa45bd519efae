"""The open positions, the one in most trouble first, with the selected one's chart."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from services.book.review import BookView, Review
from services.core.events.book import PositionEvent
from services.core.incidents import Incident
from services.core.positions import Position
from services.wording.book import funding_text, legs_text, rules_text, status
from ui.alerts.incidents import acknowledge
from ui.base.plots import Plot, key, seconds
from ui.base.provisional import LEGEND, STALE_LEGEND, ProvisionalPoint
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.tasks import Task
from ui.base.theme import Role
from ui.base.widgets import Line, Segments, button, column, row
from ui.book.dialogs import FillsDialog, PositionDialog, RulesDialog
from ui.book.page import BookPage, condition_tone, confirm_removal, money_column, profit_column, time_column
from ui.desk.base import show_range

_LEVEL_ROLES: dict[str, Role] = {"entry": "muted", "exit": "good", "stop": "danger"}
_FEWEST_BARS_SHOWN = 12


def _profit(review: Review) -> float | None:
    return None if review.position.is_star else review.valuation.profit


def _funding(review: Review) -> float | None:
    return review.valuation.funding if review.funding.legs else None


def _return(review: Review) -> float | None:
    return None if review.position.is_star else review.valuation.profit / review.position.stake


def _side_value(review: Review, side: int) -> float | None:
    return sum(side * value for value in review.values.values() if side * value > 0) or None


_COLUMNS = (
    Column("Position", lambda it: f"{'★ ' * it.position.is_star}{it.position.name}"),
    Column("Status", status, tone=lambda it: condition_tone(it.condition)),
    time_column("Opened", lambda it: (it.position.opened_ms, it.position.interval_ms)),
    profit_column("Profit", _profit, "Open and realised, with funding and before costs."),
    profit_column(
        "Funding", _funding, "Received so far; negative if paid. Without any, a flat carry is a cost."
    ),
    Column("Return", _return, "+z.1%", "On the value of all legs together."),
    Column("Z", lambda it: it.valuation.z, "+z.1f", "The z-score of the spread that was frozen at entry."),
    money_column("Long", lambda it: _side_value(it, 1), hint="What the long legs are worth now."),
    money_column("Short", lambda it: _side_value(it, -1), hint="What the short legs are worth now."),
)


class PositionChart(QWidget):
    """The z-score or the profit since entry, with the position's levels and its alerts."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._task = session, Task(self)
        self._review: Review | None = None
        self.measure = Segments({"Spread": "z", "Profit": "profit"})
        self.legs, self.rules = Line(look="strong"), Line(look="small", tone="muted")
        self.plot = Plot("Position since entry", True)
        self._levels = {role: [self.plot.rule(role) for _ in "+-"] for role in _LEVEL_ROLES.values()}
        self.line, self.marks = self.plot.line("accent"), self.plot.points("warning", 8, symbol="t")
        self._newest, self.live = self.plot.points("accent", 6), ProvisionalPoint(self.plot, "accent")
        top = row(column(self.legs, self.rules, spacing=0), key("alerts", "warning", "▼"), self.measure)
        top.setStretch(0, 1)
        layout = column(top, self.plot, spacing=2, margins=(8, 0, 0, 0))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.measure.changed.connect(lambda: self.show_review(self._review))

    def show_review(self, review: Review | None) -> None:
        earlier, self._review, prices = self._review, review, self._session.book.prices
        if review is None:
            return
        position = review.position
        self.legs.setText(legs_text(position))
        priced = "" if not review.valuation.quoted_ms else STALE_LEGEND if self._is_stale(review) else LEGEND
        details = priced, rules_text(position), funding_text(review), position.note
        self.rules.setText(" · ".join(filter(None, details)))
        self.measure.setVisible(position.spread is not None and not position.is_star)
        if earlier is None or earlier.position.id != position.id or prices is None:
            self._task.cancel()
            for item in (self.line, self.marks, self._newest):
                item.setData([], [])
            self.live.clear()
        if prices is not None:

            def work(_: object) -> tuple[np.ndarray, ...]:
                from services.book.paths import position_path

                return position_path(position, prices, review.funding)

            self._task.follow(work, lambda path: self._draw(review, *path), self.rules.setText)

    def _is_stale(self, review: Review) -> bool:
        state = self._session.state
        return state is not None and not state.quotes.stale.isdisjoint(review.position.assets)

    def _draw(self, review: Review, times: np.ndarray, z_scores: np.ndarray, profit: np.ndarray) -> None:
        position, valued = review.position, review.valuation
        in_money = position.spread is None or (self.measure.value() == "profit" and not position.is_star)
        x, y = seconds(times), profit if in_money else z_scores
        self.line.setData(x, y)
        known = np.flatnonzero(np.isfinite(y))
        self._newest.setData(x[known[-1:]], y[known[-1:]])
        quoted = valued.profit if in_money else valued.z
        if valued.quoted_ms and quoted is not None and len(known) and (prices := self._session.book.prices):
            open_ms = valued.quoted_ms - valued.quoted_ms % prices.interval_ms
            times, y = np.append(times, open_ms), np.append(y, quoted)
            x, known = seconds(times), np.append(known, len(y) - 1)
            self.live.show((x[known[-2]], x[-1]), (y[known[-2]], quoted), self._is_stale(review))
        else:
            self.live.clear()
        state = self._session.state
        raised = [
            alert.time_ms
            for alert in (state.alerts if state else ())
            if isinstance(alert.event, PositionEvent)
            and alert.event.position.id == position.id
            and not alert.event.resolves
        ]
        marked = known[np.isin(times[known], raised)]
        self.marks.setData(x[marked], y[marked])
        first_ms = int(times[0]) if len(times) else position.opened_ms
        last_ms = max(times.max(initial=0), first_ms + _FEWEST_BARS_SHOWN * position.interval_ms)
        room = position.stake / 1e3 if in_money else 0.0
        show_range(
            self.plot,
            seconds(np.array([first_ms, last_ms])),
            y,
            -room,
            room,
            *self._show_levels(position, in_money),
        )

    def _show_levels(self, position: Position, in_money: bool) -> list[float]:
        """Returns the heights of the lines drawn."""
        rules, heights = position.rules, dict[Role, list[float]]()
        if in_money:
            heights["danger"] = [-rules.stop_loss] if rules.stop_loss else []
            heights["good"] = [rules.take_profit] if rules.take_profit else []
        elif position.spread:
            sides = [position.spread.losing_side] if position.spread.losing_side else [1, -1]
            for name, role in _LEVEL_ROLES.items():
                level = getattr(rules.levels, name)
                heights[role] = [] if level is None else [side * level for side in sides]
        for role, lines in self._levels.items():
            for place, line in enumerate(lines):
                line.setVisible(place < len(heights.get(role, ())))
                if line.isVisible():
                    line.setPos(heights[role][place])
        return [height for each in heights.values() for height in each]


class PositionsPage(BookPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Positions", "As they stand now, the one in most trouble first.")
        self.table = Table("Positions", _COLUMNS, lambda review: review.position.id)
        self.chart = PositionChart(session)
        self.acknowledge = button("Acknowledge", self._acknowledge)
        self.inspect = button("Open pair", self._inspect)
        self.hedge = button("Hedge", lambda: session.want_hedge(self._selected().position.id))
        self.trade = button("Close or change…", lambda: FillsDialog(session, self._selected(), self).open())
        self.edit = button("Rules…", lambda: RulesDialog(session, self._selected().position, self).open())
        self.remove = button("Remove", self._confirm_removal)
        self.new = button("New position…", lambda: PositionDialog(session, self).open(), primary=True)
        for each in (
            self.acknowledge,
            self.inspect,
            self.hedge,
            self.trade,
            self.edit,
            self.remove,
            self.new,
        ):
            self.tools.addWidget(each)
        split = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        for part in (self.table, self.chart):
            split.addWidget(part)
        split.setSizes([6_000, 4_000])
        self.body.setLayout(column(split))
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.table.doubleClicked.connect(self._inspect)

    @property
    def view(self) -> BookView:
        return self.session.quoted_book

    def inputs(self) -> tuple[object, ...]:
        state = self.session.state
        return self.view, state and (state.incidents, state.quotes.stale), self.session.wanted_position

    def draw(self) -> None:
        ranked = sorted(self.view.reviews, key=lambda each: each.urgency)
        self.table.set_rows(ranked)
        ids = [each.position.id for each in self.table.rows]
        if self.session.wanted_position in ids:
            self.table.selectRow(ids.index(self.session.wanted_position))
            self.session.wanted_position = None
        elif self.table.current_row() is None:
            self.table.selectRow(0)
        self._show_selected()
        if ranked:
            self.show_content()
        else:
            self.show_empty(
                "No open positions", "Record one here, or from a pair, and it is watched until you close it."
            )

    def _selected(self) -> Review:
        review: Review = self.table.current_row()
        return review

    def _show_selected(self) -> None:
        review = self.table.current_row()
        for action in (self.inspect, self.hedge, self.trade, self.edit, self.remove):
            action.setVisible(review is not None)
        self.acknowledge.setVisible(bool(review and self._calling(review.position)))
        if review:
            self.hedge.setEnabled(not review.position.is_star)
            self.trade.setEnabled(not review.position.is_star)
            self.inspect.setEnabled(self._pair(review.position) is not None)
        self.chart.show_review(review)

    def _calling(self, position: Position) -> list[Incident]:
        state = self.session.state
        return [
            each
            for each in (state.incidents if state else ())
            if state and (each.id or "").startswith(position.incident_prefix) and each.calls(state.newest_ms)
        ]

    def _acknowledge(self) -> None:
        for incident in self._calling(self._selected().position):
            acknowledge(self.session, incident.latest)

    def _pair(self, position: Position) -> tuple[str, str] | None:
        """None unless the Pair page can show it."""
        history, spread = self.session.history, position.spread
        if history and spread and len(spread.a.assets) == 1 and set(spread.assets) <= set(history.assets):
            return spread.a.name, spread.b.name
        return None

    def _inspect(self) -> None:
        if pair := self._pair(self._selected().position):
            self.session.select_pair(*pair)

    def _confirm_removal(self) -> None:
        position = self._selected().position
        advice = "" if position.is_star else " To keep it in the journal, close it instead."
        confirm_removal(
            self, self.session, position.id, f"Stop watching {position.name}, and forget it?{advice}"
        )
