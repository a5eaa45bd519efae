"""The whole book: its profit over time, and its net exposure to each asset."""

from typing import TYPE_CHECKING

import numpy as np

from ui.base.plots import Plot, key, seconds, show_range
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.tasks import Task
from ui.base.widgets import column, row
from ui.book.page import BookPage, money_column

if TYPE_CHECKING:
    from services.book.paths import ProfitPath

_COLUMNS = (
    Column("Asset", lambda it: it[0]),
    money_column(
        "Net value", lambda it: it[1], hint="Over all positions. Negative for a short.", signed=True
    ),
    Column("Share", lambda it: it[2], ".0%", "Of all net values together, long and short alike."),
)


class ProfitPage(BookPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Profit and exposure", "After the costs paid so far.")
        self._task = Task(self)
        self.plot, self.table = Plot("Profit over time", True), Table("Exposure", _COLUMNS, lambda it: it[0])
        self.plot.rule("faint")
        self.total, self.realised = self.plot.line("accent", fill=True), self.plot.line("second")
        for each in (key("open and realised", "accent"), key("realised", "second")):
            self.tools.addWidget(each)
        layout = row(self.plot, self.table, spacing=14)
        layout.setStretch(0, 7)
        layout.setStretch(1, 3)
        self.body.setLayout(column(layout))

    def draw(self) -> None:
        view, snapshot = self.view, self.session.snapshot
        if not any(position.fills for position in view.book.positions):
            self._task.cancel()
            self.show_empty("No trades yet", "Record a position, and its profit is drawn here.")
            return
        gross = sum(map(abs, view.exposure.values())) or 1.0
        self.table.set_rows([(asset, value, abs(value) / gross) for asset, value in view.exposure.items()])
        # The watchlist may still have the prices of coins that are no longer held.
        tables = [each for each in (view.prices, snapshot.history.prices if snapshot else None) if each]

        def work(_: object) -> "ProfitPath":
            from services.book.paths import profit_path

            return profit_path(view.book.positions, tables, view.open_funding)

        self._task.follow(work, self._show_path, self.show_failed)
        self.show_content()

    def _show_path(self, path: "ProfitPath") -> None:
        x = seconds(path.times)
        self.total.setData(x, path.total)
        self.realised.setData(x, path.realised)
        show_range(
            self.plot, np.array([x[0], max(x[-1], x[0] + 3_600)]), np.r_[path.total, path.realised], 0.0
        )
