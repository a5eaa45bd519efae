"""One position in detail: its chart since entry, and what each leg has made."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from services.book.figures import leg_results
from services.book.review import Review
from services.core.alerts import Alert
from services.core.events.book import PositionEvent
from services.core.positions import Position
from services.core.prices import Prices
from services.wording.book import funding_text, leg_text, money, price_text, rules_text, to_cents
from ui.base.appearance import time_text
from ui.base.plots import Plot, key, seconds, show_range
from ui.base.provisional import LEGEND, STALE_LEGEND, ProvisionalPoint
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.tasks import Task
from ui.base.theme import Role
from ui.base.widgets import Line, Segments, column, row, tip
from ui.book.page import profit_column

_LEVEL_ROLES: dict[str, Role] = {"entry": "muted", "exit": "good", "stop": "danger"}
_FEWEST_BARS_SHOWN = 12
_SPECK = 1e-8
"""As a share of the stake: the loss from a price that a dialog has rounded to nine digits."""
_LEG_COLUMNS = (
    Column("Leg", lambda it: leg_text(it.asset, it.quantity) + ", closed" * it.is_closed),
    Column("Entry", lambda it: it.entry_price, "g", "The average price.", figure=price_text),
    Column(
        "Price", lambda it: it.price, "g", "The newest, or a closed leg's average exit.", figure=price_text
    ),
    Column("Move", lambda it: it.price / it.entry_price - 1, "+z.1%", "Of the price, since entry."),
    profit_column("Profit", lambda it: it.profit, "Open and realised, with funding and before costs."),
)


def alerts_of(session: Session, position: Position) -> list[Alert]:
    """The position's alerts that are on record, less those that end an incident."""
    return [
        alert
        for alert in (session.state.alerts if session.state else ())
        if isinstance(alert.event, PositionEvent)
        and alert.event.position.id == position.id
        and not alert.event.resolves
    ]


def beside(table: Table, chart: "PositionChart") -> QSplitter:
    split = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
    for part in (table, chart):
        split.addWidget(part)
    split.setSizes([6_000, 4_000])
    return split


class PositionChart(QWidget):
    """Shows an open or a closed position's z-score or profit, with its levels and alerts, or its legs."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._task = session, Task(self)
        self._review: Review | None = None
        self._worst = ""
        self.measure = Segments({"Spread": "z", "Profit": "profit", "Legs": "legs"})
        self.rules, self.details = Line(look="small"), Line(look="small", tone="muted")
        self.plot, self.legs = Plot("Position since entry", True), Table("Legs", _LEG_COLUMNS)
        self._levels = {role: [self.plot.rule(role) for _ in "+-"] for role in _LEVEL_ROLES.values()}
        self.line, self.marks = self.plot.line("accent"), self.plot.points("warning", 8, symbol="t")
        self._newest, self.live = self.plot.points("accent", 6), ProvisionalPoint(self.plot, "accent")
        top, below = row(self.rules, self.measure), row(self.details, key("alerts", "warning", "▼"))
        self._chart, self._pages = QWidget(), QStackedWidget()
        self._chart.setLayout(plotted := column(self.plot, below, spacing=0))
        for page in (self._chart, self.legs):
            self._pages.addWidget(page)
        layout = column(top, self._pages, spacing=0, margins=(8, 0, 0, 0))
        for each, place in ((top, 0), (below, 0), (plotted, 0), (layout, 1)):
            each.setStretch(place, 1)
        self.setLayout(layout)
        self.measure.changed.connect(lambda: self.show_review(self._review))

    def show_review(self, review: Review | None) -> None:
        earlier, self._review = self._review, review
        if review is None:
            return
        position, prices = review.position, self._prices(review.position)
        if earlier is None or earlier.position.id != position.id or prices is None:
            self._task.cancel()
            for item in (self.line, self.marks, self._newest):
                item.setData([], [])
            self.live.clear()
            self._worst = "" if prices else "its prices are not loaded"
        self.rules.setText(rules_text(position))
        self._show_details(review)
        self.measure.setVisible(not position.is_star)
        self.measure.buttons[0].setVisible(position.spread is not None)
        if position.spread is None and self.measure.value() == "z":
            self.measure.buttons[1].setChecked(True)
        if self.measure.value() == "legs" and not position.is_star:
            legs = leg_results(review)
            self.legs.set_rows([replace(leg, profit=to_cents(leg.profit, position.stake)) for leg in legs])
            self._pages.setCurrentWidget(self.legs)
        else:
            self._pages.setCurrentWidget(self._chart)
        if prices is not None:

            def work(_: object) -> tuple[np.ndarray, ...]:
                from services.book.paths import position_path

                return position_path(position, prices, review.funding)

            self._task.follow(work, lambda path: self._draw(review, *path), self.details.setText)

    def _prices(self, position: Position) -> Prices | None:
        """The book's own prices. Once a trade is closed they are dropped, and the watchlist's stand in."""
        session = self._session
        if position.closed_ms is None:
            return session.book.prices
        watched = session.snapshot.history.prices if session.snapshot else None
        for prices in (session.book.prices, watched):
            if (
                prices
                and set(position.assets) <= set(prices.assets)
                and prices.times[0] <= position.closed_ms
            ):
                funded = session.terms.added_to(prices) if session.terms and prices is watched else prices
                return funded.until(position.closed_ms)
        return None

    def _show_details(self, review: Review) -> None:
        priced = "" if not review.valuation.quoted_ms else STALE_LEGEND if self._is_stale(review) else LEGEND
        position = review.position
        # An open position's funding has its column in the table, and the line is short.
        funding = "" if position.closed_ms is None else funding_text(review, brief=True)
        self.details.setText(" · ".join(filter(None, (self._worst, priced, funding, position.note))))
        whole = self._worst, priced, funding_text(review), position.note
        self.details.setToolTip(tip("\n".join(filter(None, whole))))

    def _is_stale(self, review: Review) -> bool:
        state = self._session.state
        return state is not None and not state.quotes.stale.isdisjoint(review.position.assets)

    def _draw(self, review: Review, times: np.ndarray, z_scores: np.ndarray, profit: np.ndarray) -> None:
        position, valued = review.position, review.valuation
        in_money = position.spread is None or (self.measure.value() == "profit" and not position.is_star)
        x, y = seconds(times), profit if in_money else z_scores
        self.line.setData(x, y)
        self._worst = _worst_loss(position, times, profit)
        self._show_details(review)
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
        raised = [alert.time_ms for alert in alerts_of(self._session, position)]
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
        """Draw the position's stops and targets, and return their heights."""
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


def _worst_loss(position: Position, times: np.ndarray, profit: np.ndarray) -> str:
    """Name the lowest profit at a close. Empty without a loss, or if the first bars are not loaded."""
    if not (profit < -_SPECK * position.stake).any() or times[0] > position.opened_ms + position.interval_ms:
        return ""
    bar = np.nanargmin(profit)
    lowest = money(to_cents(profit[bar], position.stake), signed=True)
    return f"worst {lowest}, {time_text(int(times[bar]), position.interval_ms, year=False)}"
