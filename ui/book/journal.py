"""The closed trades, each with its result after costs."""

from services.book.review import closed_review, result
from services.core.events.book import StopCrossed
from services.core.positions import Position
from services.core.times import duration
from services.wording.book import exits_text
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.widgets import button, column
from ui.book.dialogs import RulesDialog
from ui.book.page import BookPage, confirm_removal, money_column, profit_column, time_column
from ui.book.position_chart import PositionChart, alerts_of, beside


def _net(position: Position) -> float:
    profit, costs = result(position)
    return profit - costs


_COLUMNS = (
    Column("Position", lambda it: it.name),
    time_column("Closed", lambda it: (it.closed_ms, it.interval_ms)),
    Column(
        "Held for",
        lambda it: it.closed_ms - it.opened_ms,
        lambda span_ms: duration(span_ms) if span_ms else "one bar",
    ),
    Column("Note", lambda it: it.note),
    profit_column("Profit", lambda it: result(it)[0], "With funding, and before costs."),
    money_column(
        "Costs",
        lambda it: result(it)[1],
        hint="Fees and slippage on each fill, and the flat carry where no funding is known.",
    ),
    profit_column("Result", _net, "After costs."),
    Column(
        "Return", lambda it: _net(it) / it.stake, "+z.2%", "After costs, on the value of all legs together."
    ),
)


class JournalPage(BookPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Journal", "Closed trades, the newest first.")
        stops = Column(
            "Stops", self._stops_crossed, "d", "How often it crossed a stop, by the alerts on record."
        )
        self.table = Table("Journal", (*_COLUMNS, stops), lambda position: position.id)
        self.chart = PositionChart(session)
        self.chart.measure.choose("profit")
        self.edit = button("Note…", lambda: RulesDialog(session, self.table.current_row(), self).open())
        self.remove = button("Remove", self._confirm_removal)
        for each in (self.edit, self.remove):
            self.tools.addWidget(each)
        self.body.setLayout(column(beside(self.table, self.chart)))
        self.table.selectionModel().selectionChanged.connect(self._show_selected)

    def inputs(self) -> tuple[object, ...]:
        return self.view.book, self.session.state and self.session.state.scoring is None

    def draw(self) -> None:
        self.table.set_rows(self.view.journal[::-1])
        if self.table.current_row() is None:
            self.table.selectRow(0)
        self._show_selected()
        if self.view.journal:
            self.show_content()
        else:
            self.show_empty("No closed trades", "A position comes here when you close its last leg.")

    def _show_selected(self) -> None:
        position = self.table.current_row()
        review = closed_review(position) if position else None
        for action in (self.edit, self.remove):
            action.setVisible(review is not None)
        self.summarise(exits_text(review) if review else "")
        self.chart.show_review(review)

    def _stops_crossed(self, position: Position) -> int:
        return sum(isinstance(alert.event, StopCrossed) for alert in alerts_of(self.session, position))

    def _confirm_removal(self) -> None:
        position = self.table.current_row()
        confirm_removal(
            self, self.session, position.id, f"Remove {position.name} from the journal and the totals?"
        )
