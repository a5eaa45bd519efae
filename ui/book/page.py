"""What the book's pages share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QMessageBox, QWidget

from services.book.changes import Remove
from services.book.review import BookView, Condition
from services.wording.book import money
from ui.base.appearance import time_text
from ui.base.export import tell
from ui.base.panel import Panel
from ui.base.session import Session
from ui.base.tables import Column
from ui.base.theme import Role


class BookPage(Panel):
    """Shows the book as it is now, wherever the time cursor is, and even before the watchlist has loaded."""

    @property
    def view(self) -> BookView:
        return self.session.book

    def inputs(self) -> tuple[object, ...]:
        return (self.view,)

    def show_no_prices(self) -> None:
        self.draw()


def condition_tone(condition: Condition) -> Role:
    if condition >= Condition.BACK_FROM_STOP:
        return "danger"
    if condition >= Condition.WAITING:
        return "warning"
    if condition >= Condition.AT_ENTRY:
        return "accent"
    return "good" if condition is Condition.HEDGED else "muted"


def profit_tone(profit: float | None) -> Role:
    return "good" if (profit or 0) > 0 else "danger" if (profit or 0) < 0 else "text"


def money_column(title: str, value: Callable[..., float | None], hint: str, signed: bool = False) -> Column:
    return Column(title, value, "g", hint, figure=partial(money, signed=signed))


def profit_column(title: str, value: Callable[..., float | None], hint: str) -> Column:
    return replace(money_column(title, value, hint, signed=True), tone=lambda row: profit_tone(value(row)))


def time_column(title: str, value: Callable[..., tuple[int, int]]) -> Column:
    """`value` gives a row's time and its interval."""
    return Column(
        title, lambda row: _Moment(*value(row)), lambda moment: time_text(moment, moment.interval_ms)
    )


class _Moment(int):
    """Sorts as a time, and knows whether it is a daily bar."""

    interval_ms: int

    def __new__(cls, time_ms: int, interval_ms: int) -> "_Moment":
        moment = super().__new__(cls, time_ms)
        moment.interval_ms = interval_ms
        return moment


def confirm_removal(parent: QWidget, session: Session, id_: str, question: str) -> None:
    box = tell(parent, "Remove", question)
    box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.Cancel)
    box.accepted.connect(lambda: session.send(Remove(id_)))
