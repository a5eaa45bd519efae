"""What the desk's panels share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from PySide6.QtCore import QLocale, Qt, QTimer
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QWidget

from models.arrays import Floats
from services.book.risk import with_held
from services.core.costs import Costs, usual_costs
from services.core.prices import Prices
from services.desk.defaults import FEWEST_BARS, MOST_BARS, NOTIONAL, WINDOW_BARS
from services.desk.plan import Plan
from services.engine.history import History
from services.sources.feed import MarketTerms
from ui.base.panel import Panel
from ui.base.plots import Plot
from ui.base.session import Session
from ui.base.tasks import Job, Task
from ui.base.widgets import Label, Line, column, row

LOOK_BACK_SECTION = "look-back"
NOTIONAL_SECTION = "notional"
_PATIENCE_MS = 120
_AXIS_WIDTH = 40
_Result = TypeVar("_Result")


def saved_plan(session: Session) -> Plan:
    """Its costs serve the whole desk."""
    return session.preferences.section(*_plan_section(session))


def save_plan(session: Session, plan: Plan) -> None:
    session.preferences.save_section(_plan_section(session)[0], plan)
    session.changed.emit()


def _plan_section(session: Session) -> tuple[str, Plan]:
    """Stocks and currencies have a plan of their own, so that they never pay the costs set for coins."""
    costs = usual_costs(session.snapshot.history.prices) if session.snapshot else Costs()
    return "backtest" if costs == Costs() else "weekday backtest", Plan(costs=costs)


def saved_look_back(session: Session) -> int:
    """The bars that the scanner and the Pair page both judge a pair on."""
    return min(max(session.preferences.section(LOOK_BACK_SECTION, WINDOW_BARS), FEWEST_BARS), MOST_BARS)


def saved_notional(session: Session) -> float:
    return session.preferences.section(NOTIONAL_SECTION, NOTIONAL)


@dataclass(frozen=True)
class DeskBars:
    """The bars that a question is about. Equal ones share their work: see `markets`."""

    history: History
    terms: MarketTerms | None = field(hash=False)
    held: Prices | None = None
    """Of the book's assets, where the watchlist lacks some."""

    @classmethod
    def of(cls, session: Session, history: History | None = None, with_book: bool = False) -> "DeskBars":
        """By default, up to the bar on show."""
        history, book = history or session.history, session.book
        assert history
        return cls(
            history,
            session.terms,
            book.prices if with_book and book.held_assets - set(history.assets) else None,
        )

    @property
    def prices(self) -> Prices:
        """With funding and lots."""
        prices = self.terms.added_to(self.history.prices) if self.terms else self.history.prices
        return prices if self.held is None else with_held(prices, self.held)


class Asker(Task):
    """Asks about the bars on show. An answer for earlier bars may stand in meanwhile, but no other."""

    _asked: tuple[object, int] | None = None

    def ask(
        self,
        session: Session,
        question: object,
        work: Callable[[Job], _Result],
        done: Callable[[_Result], object],
        failed: Callable[[str], object],
    ) -> bool:
        """True if the answer on show is now wrong, and not merely old."""
        assert session.history
        subject = (question, session.history.assets, session.history.interval_ms)
        time_ms = int(session.history.times[-1])
        is_new = self._asked is None or subject != self._asked[0] or time_ms < self._asked[1]
        self._asked = subject, time_ms
        (self.start if is_new else self.follow)(work, done, failed)
        return is_new

    def cancel_all(self) -> None:
        self._asked = None
        self.cancel()


class DeskPanel(Panel):
    """A panel whose content is the answer to one background question."""

    def __init__(self, session: Session, title: str, hint: str) -> None:
        super().__init__(session, title, hint)
        self.task = Asker(self)
        self._waiting_for = ""
        # Most answers come within a frame or two, and a notice would only flicker.
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(lambda: self.show_loading(self._waiting_for))

    def ask(
        self, question: object, doing: str, work: Callable[[Job], _Result], done: Callable[[_Result], object]
    ) -> None:
        def deliver(result: _Result) -> None:
            self._patience.stop()
            done(result)

        if self.task.ask(self.session, question, work, deliver, self.show_failed):
            self._waiting_for = doing
            self._patience.start()

    def show_failed(self, detail: str, headline: str = "This could not be worked out") -> None:
        self._patience.stop()
        super().show_failed(detail, headline)

    def drop_question(self) -> None:
        self._patience.stop()
        self.task.cancel_all()

    def show_no_prices(self) -> None:
        self.drop_question()
        super().show_no_prices()


def stacked_plots(upper: tuple[Sequence[Label], Plot], lower: tuple[Sequence[Label], Plot]) -> QWidget:
    """Two plots on one time axis, each below its legend."""
    layout = column(spacing=0)
    for (keys, plot), stretch in ((upper, 5), (lower, 4)):
        plot.getAxis("left").setWidth(_AXIS_WIDTH)
        layout.addLayout(row(*keys, None, spacing=12, margins=(_AXIS_WIDTH, 0, 0, 0)))
        layout.addWidget(plot, stretch)
    upper[1].hideAxis("bottom")
    both = QWidget()
    both.setLayout(layout)
    return both


def show_range(plot: Plot, x: Floats, y: Floats, *levels: float) -> None:
    """Fit the view to a line and to levels that must be seen with it."""
    y = np.r_[y, levels]
    plot.setXRange(x[0], x[-1], padding=0.01)
    plot.setYRange(np.nanmin(y), np.nanmax(y), padding=0.08)


class Facts(QWidget):
    """Labelled figures in a grid."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self._columns = columns
        self._cells: list[tuple[Line, Line]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(10)
        self._grid.setVerticalSpacing(1)

    def show_facts(self, facts: Mapping[str, str]) -> None:
        """The number of facts never falls."""
        while len(self._cells) < len(facts):
            line, place = divmod(len(self._cells), self._columns)
            name, value = Line(look="small", tone="muted"), Line(look="strong")
            name.setContentsMargins(0, 4 if line else 0, 0, 0)
            self._grid.addWidget(name, 2 * line, place)
            self._grid.addWidget(value, 2 * line + 1, place)
            self._grid.setColumnStretch(place, 1)
            self._cells.append((name, value))
        for (name, value), (title, text) in zip(self._cells, facts.items(), strict=True):
            name.setText(title)
            value.setText(text)


class Number(QDoubleSpinBox):
    """Takes a price of 0.00001234 as readily as a size of 50,000, and shows no needless zeros."""

    def __init__(self, name: str, value: float = 0.0, low: float = 0.0, high: float = 1e15) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setDecimals(14)
        self.setRange(low, high)
        self.setValue(value)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setKeyboardTracking(False)
        self.setFixedWidth(124)
        self.typed = False
        self.lineEdit().textEdited.connect(lambda: setattr(self, "typed", True))

    def textFromValue(self, value: float) -> str:
        shortest = QLocale.FloatingPointPrecisionOption.FloatingPointShortest
        return self.locale().toString(float(f"{value:.9g}"), "f", shortest)
