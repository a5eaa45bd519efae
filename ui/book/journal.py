"""The closed trades, each with its result after costs."""

from services.book.review import result
from services.core.positions import Position
from services.core.times import duration
from services.wording.book import legs_text
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.widgets import button, column
from ui.book.dialogs import RulesDialog
from ui.book.page import BookPage, confirm_removal, money_column, profit_column, time_column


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
    Column("Legs", legs_text),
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
        self.table = Table("Journal", _COLUMNS, lambda position: position.id)
        self.edit = button("Note…", lambda: RulesDialog(session, self.table.current_row(), self).open())
        self.remove = button("Remove", self._confirm_removal)
        for each in (self.edit, self.remove):
            self.tools.addWidget(each)
        self.body.setLayout(column(self.table))
        self.table.selectionModel().selectionChanged.connect(self._show_actions)

    def inputs(self) -> tuple[object, ...]:
        return (self.view.book,)

    def draw(self) -> None:
        self.table.set_rows(self.view.journal[::-1])
        self._show_actions()
        if self.view.journal:
            self.show_content()
        else:
            self.show_empty("No closed trades", "A position comes here when you close its last leg.")

    def _show_actions(self) -> None:
        for action in (self.edit, self.remove):
            action.setVisible(self.table.current_row() is not None)

    def _confirm_removal(self) -> None:
        position = self.table.current_row()
        confirm_removal(
            self, self.session, position.id, f"Remove {position.name} from the journal and the totals?"
        )
