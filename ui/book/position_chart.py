"""The chart of one position since its entry."""

import numpy as np
from PySide6.QtWidgets import QWidget

from services.book.review import Review
from services.core.events.book import PositionEvent
from services.core.positions import Position
from services.wording.book import funding_text, rules_text
from ui.base.plots import Plot, key, seconds, show_range
from ui.base.provisional import LEGEND, STALE_LEGEND, ProvisionalPoint
from ui.base.session import Session
from ui.base.tasks import Task
from ui.base.theme import Role
from ui.base.widgets import Line, Segments, column, row

_LEVEL_ROLES: dict[str, Role] = {"entry": "muted", "exit": "good", "stop": "danger"}
_FEWEST_BARS_SHOWN = 12


class PositionChart(QWidget):
    """The z-score or the profit since entry, with the position's levels and its alerts."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._task = session, Task(self)
        self._review: Review | None = None
        self.measure = Segments({"Spread": "z", "Profit": "profit"})
        self.rules, self.details = Line(look="small"), Line(look="small", tone="muted")
        self.plot = Plot("Position since entry", True)
        self._levels = {role: [self.plot.rule(role) for _ in "+-"] for role in _LEVEL_ROLES.values()}
        self.line, self.marks = self.plot.line("accent"), self.plot.points("warning", 8, symbol="t")
        self._newest, self.live = self.plot.points("accent", 6), ProvisionalPoint(self.plot, "accent")
        top = row(column(self.rules, self.details, spacing=0), key("alerts", "warning", "▼"), self.measure)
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
        self.rules.setText(rules_text(position))
        priced = "" if not review.valuation.quoted_ms else STALE_LEGEND if self._is_stale(review) else LEGEND
        details = priced, funding_text(review), position.note
        self.details.setText(" · ".join(filter(None, details)))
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

            self._task.follow(work, lambda path: self._draw(review, *path), self.details.setText)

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
