"""The Hedge page: the least-risk hedge of the selected asset, a position or the whole book."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QComboBox, QLineEdit, QSpinBox

from services.core.alerts import Severity
from services.core.costs import Costs
from services.core.positions import Position
from services.desk.defaults import LEGS, MOST_LEGS
from services.wording.legs import costs_text, order_text, size_warnings
from services.wording.numbers import rough_money
from ui.alerts.incidents import open_breaks
from ui.base.export import tell
from ui.base.session import WHOLE_BOOK, Session
from ui.base.tables import Column, Table
from ui.base.tasks import Job, Task
from ui.base.widgets import Label, Number, Remark, button, column, row, scrolling
from ui.book.dialogs import PositionDialog
from ui.desk.base import DeskBars, DeskPanel
from ui.desk.saved import saved_notional, saved_plan
from ui.desk.trade import order_of

if TYPE_CHECKING:
    from services.desk.hedges import Hedge
    from services.desk.sizing import SizedLeg

_SELECTED = ""
_EXCLUDED_SECTION = "not in hedges"
_LARGEST_VALUE = 1e15
_MOST_IN_TROUBLE = 1 / 3
_TABLE_GAP, _MARGINS = 8, 20
_LEG_COLUMNS = (
    Column("Order", order_text),
    Column("Value", lambda leg: leg.value, "g", figure=partial(rough_money, signed=True)),
)
_RISK_COLUMNS = (
    Column("With", lambda it: it[0]),
    Column("Risk", lambda it: it[1], "g", "What is left of it.", figure=rough_money),
    Column("Share", lambda it: it[2], ".0%", "Of the risk with no hedge."),
)


@dataclass(frozen=True)
class _Answer:
    hedge: "Hedge"
    subject: str
    """The name of what is hedged."""
    own_leg: "SizedLeg | None"
    """For an asset that is not in the book yet."""
    time_ms: int
    notes: list[str]


class HedgePanel(DeskPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Hedge", "The few legs that leave the least risk, from the lasso.")
        self.answer: _Answer | None = None
        self._recording = Task(self)
        self._build_controls()
        self.headline, self.costs = Label(look="strong", wrap=True), Remark(tone="muted")
        self.warnings, self.notes = Remark(tone="warning"), Remark("small", "muted")
        self.legs, self.risks = Table("Hedge legs", _LEG_COLUMNS), Table("Risk left", _RISK_COLUMNS)
        self.open_pair = button("Open as a pair", self._open_pair)
        self.record = button("Record…", self._record)
        self.record.setToolTip("Give your prices and a stop, and put it in the book. No order is placed.")
        self.add_actions(self.open_pair, self.record)
        self._tables = row(self.legs, self.risks, spacing=_TABLE_GAP)
        for table in (self.legs, self.risks):
            self._tables.setAlignment(table, Qt.AlignmentFlag.AlignTop)
        parts = self.headline, self.warnings, self._tables, self.costs, self.notes, None
        self.body.setLayout(column(scrolling(column(*parts, spacing=4))))
        session.changed.connect(self._list_subjects)
        self._list_subjects()

    def inputs(self) -> tuple[object, ...]:
        session = self.session
        return (
            DeskBars.of(session),
            self._held(),
            self._excluded(),
            self.count.value(),
            saved_plan(session).costs,
        )

    def draw(self) -> None:
        session, history, held = self.session, self.session.history, self._held()
        is_asset = self.subject.currentData() == _SELECTED
        self.value.setVisible(is_asset)
        if not history or not held:
            self.drop_question()
            self._forget()
            self.show_empty("Nothing to hedge", "Click a node in the network, or choose a position above.")
            return
        subject = next(iter(held)) if is_asset else self.subject.currentText()
        terms = self.count.value(), saved_plan(session).costs, self._excluded()
        work = partial(_find, DeskBars.of(session, with_book=not is_asset), subject, held, *terms, is_asset)
        # A position's values move with each price, which leaves the hedge on show old but not wrong.
        question = subject, self.value.value(), set(held), terms
        self.ask(question, f"Hedging {subject}", lambda job: work(), self._show)

    def show_failed(self, detail: str, headline: str = "No hedge") -> None:
        self._forget()
        super().show_failed(detail, headline)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._light()

    def hideEvent(self, event: QHideEvent) -> None:
        self.session.light_hedge(())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange_tables()

    def _arrange_tables(self) -> None:
        """Put the tables side by side where both fit whole."""
        widths = [table.needed_width for table in (self.legs, self.risks)]
        fit, directions = sum(widths) + _TABLE_GAP + _MARGINS <= self.width(), QBoxLayout.Direction
        self._tables.setDirection(directions.LeftToRight if fit else directions.TopToBottom)
        for place, width in enumerate(widths):
            self._tables.setStretch(place, width * fit)

    def _build_controls(self) -> None:
        self.subject = QComboBox()
        self.subject.setAccessibleName("What to hedge")
        self.subject.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.subject.setMinimumContentsLength(11)
        self.value = Number("Value held", saved_notional(self.session), -_LARGEST_VALUE)
        self.value.setFixedWidth(76)
        self.value.setToolTip("The value held; negative for a short")
        self.count = QSpinBox(minimum=1, maximum=MOST_LEGS, value=LEGS, prefix="Legs: ")
        self.count.setAccessibleName("Legs")
        self.without = QLineEdit(self.session.preferences.section(_EXCLUDED_SECTION, ""))
        self.without.setPlaceholderText("Without…")
        self.without.setAccessibleName("Assets to leave out")
        self.without.setToolTip("Assets that may not be legs, such as OP, LDO")
        self.add_controls(self.subject, self.value, self.count, self.without)
        for signal in (self.subject.activated, self.value.valueChanged, self.count.valueChanged):
            signal.connect(self.redraw)
        self.without.editingFinished.connect(self._change_excluded)

    def _list_subjects(self) -> None:
        session = self.session
        subjects = {each.position.id: each.position.name for each in session.book.reviews if each.values}
        subjects = {
            _SELECTED: "Selected asset",
            **({WHOLE_BOOK: "The whole book"} if subjects else {}),
            **subjects,
        }
        wanted, session.wanted_hedge = session.wanted_hedge or self.subject.currentData(), None
        if list(subjects) != [self.subject.itemData(n) for n in range(self.subject.count())]:
            self.subject.clear()
            for key, name in subjects.items():
                self.subject.addItem(name, key)
        self.subject.setCurrentIndex(max(self.subject.findData(wanted), 0))

    def _held(self) -> dict[str, float]:
        book, asset, subject = self.session.book, self.session.selection.asset, self.subject.currentData()
        if subject == _SELECTED:
            values = {asset: self.value.value()} if asset else {}
        else:
            values = next(
                (each.values for each in book.reviews if each.position.id == subject), book.exposure
            )
        return {name: value for name, value in values.items() if value}

    def _excluded(self) -> frozenset[str]:
        """The assets that may not be legs: those typed, and those with a loud incident, if few."""
        session = self.session
        typed = session.preferences.section(_EXCLUDED_SECTION, "").replace(",", " ").upper().split()
        assets = session.history.assets if session.history else ()
        loud = self._in_trouble()
        named = (name for name in assets if name.upper() in typed)
        return frozenset(named).union(loud if len(loud) <= _MOST_IN_TROUBLE * len(assets) else ())

    def _in_trouble(self) -> list[str]:
        return [name for name, alert in open_breaks(self.session).items() if alert.severity >= Severity.MAJOR]

    def _change_excluded(self) -> None:
        self.session.preferences.save_section(_EXCLUDED_SECTION, self.without.text())
        self.redraw()

    def _show(self, answer: _Answer) -> None:
        from services.wording.hedges import hedge_headline, risks_compared, trouble_warnings

        self.answer, hedge, legs = answer, answer.hedge, answer.hedge.orders
        risks = risks_compared(hedge)
        unhedged = next(iter(risks.values()), 0.0)
        compared = [(title, risk, risk / unhedged if unhedged else None) for title, risk in risks.items()]
        for table, rows in ((self.legs, legs), (self.risks, compared)):
            table.set_rows(rows)
            table.show_all_rows()
            table.setVisible(bool(rows))
        self._arrange_tables()
        self.headline.setText(hedge_headline(hedge))
        self.costs.setText(costs_text(legs) if legs else "")
        used = {*hedge.held, *(leg.asset for leg in legs)}
        in_trouble = [name for name in self._in_trouble() if name in used]
        self.warnings.setText(" ".join([*trouble_warnings(in_trouble), *size_warnings(legs)]))
        self.notes.setText(" ".join(answer.notes))
        self.open_pair.setVisible(bool(legs and answer.own_leg))
        self.record.setEnabled(any(leg.quantity for leg in legs))
        self.show_content()
        self._light()

    def _forget(self) -> None:
        self.answer = None
        self._light()

    def _light(self) -> None:
        hedge = self.answer.hedge if self.answer and self.isVisible() else None
        # A whole book would light up most of the network, where held assets are marked anyway.
        held = hedge.held if hedge and len(hedge.held) <= MOST_LEGS else ()
        self.session.light_hedge((*held, *(leg.asset for leg in hedge.orders)) if hedge else ())

    def _open_pair(self) -> None:
        if self.answer:
            self.session.select_pair(
                self.answer.subject, "+".join(leg.asset for leg in self.answer.hedge.orders)
            )

    def _record(self) -> None:
        if not (answer := self.answer) or not (snapshot := self.session.snapshot):
            return
        costs = saved_plan(self.session).costs
        legs = filter(None, (answer.own_leg, *answer.hedge.orders))
        orders = [order_of(leg) for leg in legs if leg.quantity]

        def work(_: Job) -> Position:
            from services.book.recording import hedge_position

            opened_ms, whole = answer.time_ms, answer.own_leg is not None
            return hedge_position(snapshot.history.prices, orders, opened_ms, costs, answer.subject, whole)

        def ask(draft: Position) -> None:
            PositionDialog(self.session, self, orders, answer.time_ms, draft).open()

        self._recording.start(work, ask, partial(tell, self, "Not recorded"))


def _find(
    bars: DeskBars,
    subject: str,
    held: Mapping[str, float],
    legs: int,
    costs: Costs,
    excluded: frozenset[str],
    is_asset: bool,
) -> _Answer:
    from services.desk.sizing import sized_legs
    from services.wording.hedges import excluded_note, left_out_notes, trial_text
    from services.wording.repairs import repair_notes
    from ui.desk.markets import hedge_finder

    finder = hedge_finder(bars)
    hedge = finder.hedge(held, legs, costs, excluded | (set(finder.prices.assets) - set(bars.history.assets)))
    own = (
        sized_legs(finder.prices.select([subject]), np.array([[held[subject]]]), costs)[0][0]
        if is_asset
        else None
    )
    notes = [trial_text(hedge.risk.bars)] if hedge.risk else []
    assets = {*held, *(order.asset for order in hedge.orders)}
    used = [repair for repair in finder.repairs if repair.asset in assets]
    return _Answer(
        hedge,
        subject,
        own,
        int(finder.prices.times[-1]),
        [*notes, *left_out_notes(finder.left_out), *repair_notes(used), excluded_note(excluded - set(held))],
    )
