"""The pair panel's Trade page: the legs under each way of sizing, their costs and the odds."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from services.core.positions import Order
from services.wording.legs import costs_text, orders_text, size_warnings
from services.wording.numbers import amount
from ui.base.tables import ROW_HEIGHT, Column, Table
from ui.base.widgets import Label, column, row
from ui.desk.base import Number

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
    """With the digits that were shown."""
    return Order(leg.asset, float(amount(leg.quantity).replace(",", "")), leg.price)


class TradePage(QWidget):
    HINT = "Choose how the legs are sized. No order is placed."

    def __init__(self, notional: float) -> None:
        super().__init__()
        self.notional = Number("Notional", notional, 1)
        self.notional.setFixedWidth(88)
        self.notional.setToolTip("The value of all legs together")
        self.table = Table("Sizings", _COLUMNS, lambda it: it[0])
        self.table.setFixedHeight(6 * ROW_HEIGHT - 8)
        self.orders, self.costs = Label(look="strong", wrap=True), Label(tone="muted", wrap=True)
        self.record, self.warnings = Label(wrap=True), Label(tone="warning", wrap=True)
        size = row(Label("For", tone="muted"), self.notional, self.orders)
        size.setStretch(2, 1)
        self.setLayout(column(size, self.record, self.table, self.costs, self.warnings, None, spacing=4))

    @property
    def ticket(self) -> "Ticket | None":
        chosen = self.table.current_row()
        return chosen[1] if chosen else None

    def show_tickets(self, tickets: dict[str, "Ticket"], sizing: str) -> None:
        self.table.set_rows(list(tickets.items()))
        if tickets:
            self.table.selectRow([name for name, _ in self.table.rows].index(sizing))

    def show_chosen(self, worthwhile: bool) -> None:
        """Orders for a pair that offers no trade must not read as advice."""
        from services.wording.spread import chances_text, record_text

        ticket = self.ticket
        legs = ticket.legs if ticket else ()
        self.orders.say(orders_text(legs) or "no trade is sized", "text" if worthwhile else "muted")
        for label, text in (
            (
                self.record,
                f"{chances_text(ticket.odds)} {record_text(ticket.odds)}" if ticket and ticket.odds else "",
            ),
            (self.costs, costs_text(legs) if legs else ""),
            (self.warnings, " ".join(size_warnings(legs))),
        ):
            label.setText(text)
            label.setVisible(bool(text))
