"""The pair panel's Trade page: the legs under each way of sizing, their costs and the odds."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from services.core.costs import Costs
from services.core.positions import Order
from services.desk.defaults import SIZINGS
from services.wording.legs import costs_text, orders_text, size_warnings
from services.wording.numbers import amount
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.widgets import Label, Number, Remark, column, row
from ui.desk.assessment import PairAssessment
from ui.desk.base import BarTask
from ui.desk.saved import save_notional, saved_notional, saved_plan

if TYPE_CHECKING:
    from services.desk.sizing import SizedLeg
    from services.desk.tickets import Ticket

_SIZING_HINT = (
    "The slope of log prices, a Kalman filter's newest slope, the slope of returns, or equal values."
)
_COLUMNS = (
    Column("Size by", lambda it: it[0].replace("-", " ").capitalize(), hint=_SIZING_HINT),
    Column(
        "Hedge ratio", lambda it: it[1].hedge_ratio, ".3f", "The second leg's value per unit of the first."
    ),
    Column(
        "Risk",
        lambda it: it[1].risk,
        ".2%",
        "The standard deviation of 24 bars' result, as a share of the first leg's value.",
    ),
)


def order_of(leg: "SizedLeg") -> Order:
    """The order for a leg, with its quantity rounded to the digits that were shown."""
    return Order(leg.asset, float(amount(leg.quantity).replace(",", "")), leg.price)


class TradePage(QWidget):
    HINT = "Choose how the legs are sized. No order is placed."
    ticket_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._task = session, BarTask(self)
        self._assessment: PairAssessment | None = None
        self._sizing = SIZINGS[0]
        self.notional = Number("Notional", saved_notional(session), 1)
        self.notional.setFixedWidth(88)
        self.notional.setToolTip("The value of all legs together")
        self.table = Table("Sizings", _COLUMNS, lambda it: it[0])
        self.orders, self.costs = Label(look="strong", wrap=True), Remark(tone="muted")
        self.record, self.warnings = Remark(), Remark(tone="warning")
        size = row(Label("For", tone="muted"), self.notional, self.orders)
        size.setStretch(2, 1)
        self.setLayout(column(size, self.warnings, self.record, self.table, self.costs, None, spacing=4))
        self.notional.valueChanged.connect(self._change_notional)
        self.table.selectionModel().selectionChanged.connect(self._show_ticket)

    @property
    def ticket(self) -> "Ticket | None":
        chosen = self.table.current_row()
        return chosen[1] if chosen else None

    def show_pair(self, assessment: PairAssessment) -> None:
        self._assessment = assessment
        terms = self.notional.value(), saved_plan(self._session).costs
        self._task.ask(
            self._session, terms, lambda job: _tickets(assessment, *terms), self._show_tickets, self._fail
        )

    def clear(self) -> None:
        self._task.cancel_all()
        self._show_tickets({})

    def _change_notional(self, notional: float) -> None:
        save_notional(self._session, notional)
        if self._assessment and self._session.history:
            self.show_pair(self._assessment)

    def _fail(self, problem: str) -> None:
        self._show_tickets({})
        self.warnings.setText(problem)

    def _show_tickets(self, tickets: dict[str, "Ticket"]) -> None:
        self.table.set_rows(list(tickets.items()))
        self.table.show_all_rows()
        self.table.setVisible(bool(tickets))
        if tickets:
            self.table.selectRow([name for name, _ in self.table.rows].index(self._sizing))
        else:
            self._show_ticket()

    def _show_ticket(self) -> None:
        from services.wording.spread import chances_text, record_text

        self._sizing, ticket = self.table.current_row() or (self._sizing, None)
        legs, odds = (ticket.legs, ticket.odds) if ticket else ((), None)
        # Orders for a pair that offers no trade must not read as advice.
        worthwhile = self._assessment and self._assessment.judgement.verdict.name == "STRETCHED"
        self.orders.say(orders_text(legs) or "no trade is sized", "text" if worthwhile else "muted")
        self.record.setText(f"{chances_text(odds)} {record_text(odds)}" if odds else "")
        self.costs.setText(costs_text(legs) if legs else "")
        self.warnings.setText(" ".join(size_warnings(legs)))
        self.ticket_changed.emit()


def _tickets(assessment: PairAssessment, notional: float, costs: Costs) -> dict[str, "Ticket"]:
    from services.desk.tickets import tickets

    return {} if assessment.frozen else tickets(assessment.judgement, notional, costs)
