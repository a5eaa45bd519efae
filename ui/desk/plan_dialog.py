"""The dialog for the desk's costs and the backtest's settings."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox, QSpinBox, QWidget

from services.core.costs import MOST_COST, Costs
from services.core.errors import UserError
from services.core.positions import Levels
from services.desk.defaults import FEWEST_BARS, FEWEST_TRADING_BARS, MOST_BARS
from services.desk.plan import MOST_PAIRS, MOST_STARTS, Plan
from ui.base.session import Session
from ui.base.widgets import Choice, Label, Number, Remark, button, row
from ui.book.fields import MOST_Z
from ui.desk.cloud import PER_CENT
from ui.desk.saved import save_plan, saved_plan
from ui.dialogs.parts import Dialog, form


class PlanDialog(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__("Costs and backtest", parent)
        self._session, plan, history = session, saved_plan(session), session.history
        costs = {
            "Fee on each fill, %": plan.costs.fee,
            "Slippage on each fill, %": plan.costs.slippage,
            "Flat carry for each day, %": plan.costs.daily_carry,
        }
        self.costs = [
            Number(name, PER_CENT * share, high=PER_CENT * MOST_COST) for name, share in costs.items()
        ]
        self.entry = Number("Entry level", plan.levels.entry or 0, 0, MOST_Z)
        self.exit = Number("Exit level", plan.levels.exit or 0, -MOST_Z, MOST_Z)
        self.stop = Number("Stop level", plan.levels.stop or 0, 0, MOST_Z)
        self.time_limit = QSpinBox(maximum=MOST_BARS, value=plan.time_limit_bars or 0)
        for optional in (self.stop, self.time_limit):
            optional.setSpecialValueText("None")
        self.pairs = QSpinBox(minimum=1, maximum=MOST_PAIRS, value=plan.pairs)
        self.starts = QSpinBox(minimum=1, maximum=MOST_STARTS, value=plan.starts)
        self.formation = QSpinBox(minimum=FEWEST_BARS, maximum=MOST_BARS, value=plan.formation_bars)
        self.trading = QSpinBox(minimum=FEWEST_TRADING_BARS, maximum=MOST_BARS, value=plan.trading_bars)
        names = {name: name for name in (history.assets if history else ())}
        self.reference = Choice({"BTC, or the most central": None, **names}, "Reference asset")
        self.reference.choose(names.get(plan.reference or ""))
        fields: dict[str, Any] = {
            **dict(zip(costs, self.costs, strict=True)),
            "Open at a z-score of": self.entry,
            "Close at": self.exit,
            "Stop at": self.stop,
            "Time limit, bars": self.time_limit,
            "Pairs at once": self.pairs,
            "Form pairs on, bars": self.formation,
            "Then trade for, bars": self.trading,
            "Staggered starts": self.starts,
            "Copula rule's reference": self.reference,
        }
        for control in fields.values():
            control.setFixedWidth(190)
            if isinstance(control, QAbstractSpinBox):
                control.setAlignment(Qt.AlignmentFlag.AlignLeft)
        self.problem = Remark(tone="danger")
        self.save_button = button("Save", self._save)
        self.save_button.setDefault(True)
        note = Label(
            "Costs apply to every leg, here and wherever a trade is priced.", tone="muted", wrap=True
        )
        self.fill(
            note, form(fields), self.problem, row(None, button("Cancel", self.reject), self.save_button)
        )

    def _save(self) -> None:
        for number in self.findChildren(Number):
            number.interpretText()
        try:
            plan = Plan(
                formation_bars=self.formation.value(),
                trading_bars=self.trading.value(),
                costs=Costs(*(number.value() / PER_CENT for number in self.costs)),
                reference=self.reference.value(),
                levels=Levels(self.entry.value(), self.exit.value(), self.stop.value() or None),
                time_limit_bars=self.time_limit.value() or None,
                pairs=self.pairs.value(),
                starts=self.starts.value(),
            )
        except UserError as error:
            self.problem.setText(str(error))
            return
        save_plan(self._session, plan)
        self.accept()
