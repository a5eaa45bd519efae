"""The backtest panel: would the rules have made money on the loaded history, after costs?"""

from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QFormLayout, QSpinBox, QStackedWidget

from services.core.costs import MOST_COST, Costs
from services.core.prices import Prices
from services.core.times import duration
from services.desk.defaults import FEWEST_BARS, FEWEST_TRADING_BARS, MOST_BARS
from services.desk.plan import Plan
from services.wording.backtest import FIGURES, conclusion, plan_terms, variant_name
from ui.base.appearance import time_text
from ui.base.plots import Plot, key, seconds
from ui.base.session import Session
from ui.base.tables import ROW_HEIGHT, Column, Table
from ui.base.tasks import Job
from ui.base.widgets import Choice, Label, Segments, button, column, icon_button, row
from ui.desk.base import PLAN_SECTION, DeskPanel, Number, saved_plan, show_range, stacked_plots
from ui.desk.cloud import PER_CENT
from ui.dialogs.parts import Dialog

if TYPE_CHECKING:
    from services.desk.backtest import SimulatedTrade, Variant

_Result = tuple[list["Variant"], str]


def _figure_column(name: str) -> Column:
    title, spec = FIGURES[name]
    return Column(title, lambda variant: variant.figures[name], spec)


def _sides(trade: "SimulatedTrade") -> str:
    legs = zip(trade.weights, (trade.a, trade.b), strict=True)
    return " ".join(f"{'+' if weight > 0 else '−'}{name}" for weight, name in legs)


_VARIANT_COLUMNS = (
    Column(
        "Rule",
        lambda variant: variant_name(variant).replace("standing ", ""),
        hint="Aside: leaves a pair once its relation breaks.",
    ),
    *map(_figure_column, FIGURES),
)
_TRADE_COLUMNS = (
    Column("Legs", _sides, hint="+ is long and − is short."),
    Column("Opened", lambda trade: trade.opened_ms, time_text),
    Column("Held", lambda trade: trade.closed_ms - trade.opened_ms, duration),
    Column("Why closed", lambda trade: trade.reason),
    Column(
        "Net",
        lambda t: t.net,
        "+z.2%",
        "After costs, on the stake.",
        lambda t: "good" if t.net > 0 else "danger",
    ),
)


class BacktestPanel(DeskPanel):
    """Runs when shown, and when the cursor or a setting changes. New live bars wait for Run again."""

    def __init__(self, session: Session) -> None:
        super().__init__(
            session, "Backtest", "Formed on the past alone, filled on the next bar, after costs."
        )
        self.settings = icon_button("settings", "Costs and periods", self._open_settings)
        self.tools.addWidget(self.settings)
        self.variants: list[Variant] = []
        self.conclusion, self._terms = (
            Label(look="strong", wrap=True),
            Label(look="small", tone="muted", wrap=True),
        )
        self.table = Table("Backtest results", _VARIANT_COLUMNS, variant_name)
        self.table.setFixedHeight(6 * ROW_HEIGHT - 8)
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self._equity, self._drawdown = Plot("Equity curve", True), Plot("Drawdown", True)
        self._equity.rule("border", dashed=False)
        self._other, self.equity_line = self._equity.line("muted"), self._equity.line("accent")
        self._underwater = self._drawdown.line("danger", fill=True)
        self._keys = key("", "accent"), key("", "muted")
        plots = stacked_plots((self._keys, self._equity), ((key("drawdown, %", "danger"),), self._drawdown))
        self.trades = Table("Trades", _TRADE_COLUMNS)
        self.trades.chosen.connect(self._visit)
        self.tabs, stack = Segments({"Equity": plots, "Trades": self.trades}), QStackedWidget()
        stack.addWidget(plots)
        stack.addWidget(self.trades)
        self.tabs.changed.connect(lambda: stack.setCurrentWidget(self.tabs.value()))
        self.again = button("Run again", self.redraw)
        layout = column(
            self.conclusion, self.table, row(self.tabs, None, self.again), stack, self._terms, spacing=4
        )
        layout.setStretch(3, 1)
        self.body.setLayout(layout)
        self.task.progressed.connect(self._show_progress)

    def inputs(self) -> tuple[object, ...]:
        session, history = self.session, self.session.history
        assert history
        past = None if session.cursor_ms is None else int(history.times[-1])
        # While history is still being scored, or is too short, every new bar matters.
        growing = (session.state and session.state.scoring is not None) or self.showing == "failed"
        return history.assets, history.interval_ms, past, len(history) if growing else 0, saved_plan(session)

    def draw(self) -> None:
        assert self.session.history
        prices, plan = self.session.history.prices, saved_plan(self.session)
        self.ask(plan, "Walking forward", lambda job: _run(prices, plan, job), self._show)

    def show_failed(self, detail: str, headline: str = "No backtest") -> None:
        super().show_failed(detail, headline)
        self.offer("Settings…", self._open_settings)

    def _show_progress(self, doing: str, share: float) -> None:
        if self.showing == "loading":
            self.show_loading(doing, share)
            self.offer("Cancel", self._cancel)

    def _cancel(self) -> None:
        self.drop_question()
        self.show_empty("Cancelled")
        self.offer("Run the backtest", self.redraw)

    def _show(self, result: _Result) -> None:
        self.variants, words = result
        first, last = map(time_text, self.variants[0].times[[1, -1]])
        self.conclusion.setText(words)
        self._terms.setText(f"{first} to {last}. {plan_terms(saved_plan(self.session))}")
        self.table.set_rows(self.variants)
        if self.table.current_row() is None:
            self.table.selectRow(0)
        self._show_selected()
        self.show_content()

    def _show_selected(self) -> None:
        if (variant := self.table.current_row()) is None:
            return
        other = next(each for each in self.variants if each.rule == variant.rule and each is not variant)
        x, gain, other_gain = (
            seconds(variant.times),
            PER_CENT * (variant.equity - 1),
            PER_CENT * (other.equity - 1),
        )
        self.equity_line.setData(x, gain)
        self._other.setData(x, other_gain)
        self._underwater.setData(x, PER_CENT * variant.drawdown)
        for label, shown in zip(
            self._keys, (f"{variant_name(variant)}, net %", variant_name(other)), strict=True
        ):
            label.setText(f"━ {shown}")
        show_range(self._equity, x, gain, other_gain.min(), other_gain.max(), 0.1, -0.1)
        show_range(self._drawdown, x, PER_CENT * variant.drawdown, -0.1)
        self.trades.set_rows(sorted(variant.trades, key=lambda trade: -trade.opened_ms))

    def _visit(self, trade: "SimulatedTrade") -> None:
        self.session.select_pair(trade.a, trade.b)

    def _open_settings(self) -> None:
        PlanDialog(self).open()


class PlanDialog(Dialog):
    def __init__(self, panel: BacktestPanel) -> None:
        super().__init__("Costs and backtest", panel)
        self._panel, plan, history = panel, saved_plan(panel.session), panel.session.history
        costs = {
            "Fee on each fill, %": plan.costs.fee,
            "Slippage on each fill, %": plan.costs.slippage,
            "Carry for each day held, %": plan.costs.daily_carry,
        }
        self.costs = [
            Number(name, PER_CENT * share, high=PER_CENT * MOST_COST) for name, share in costs.items()
        ]
        self.formation = QSpinBox(minimum=FEWEST_BARS, maximum=MOST_BARS, value=plan.formation_bars)
        self.trading = QSpinBox(minimum=FEWEST_TRADING_BARS, maximum=MOST_BARS, value=plan.trading_bars)
        names = {name: name for name in (history.assets if history else ())}
        self.reference = Choice({"BTC, or the most central": None, **names}, "Reference asset")
        self.reference.choose(names.get(plan.reference or ""))
        fields: dict[str, Any] = {
            **dict(zip(costs, self.costs, strict=True)),
            "Form pairs on, bars": self.formation,
            "Then trade for, bars": self.trading,
            "Copula rule's reference": self.reference,
        }
        form = QFormLayout()
        for name, control in fields.items():
            control.setFixedWidth(190)
            form.addRow(name, control)
        self.save_button = button("Save", self._save)
        self.save_button.setDefault(True)
        note = Label(
            "Costs apply to both legs, here and in the pair and scanner panels.", tone="muted", wrap=True
        )
        actions = row(None, button("Cancel", self.reject), self.save_button)
        self.fill(note, form, actions)

    def _save(self) -> None:
        for number in self.costs:
            number.interpretText()
        costs = Costs(*(number.value() / PER_CENT for number in self.costs))
        plan = Plan(self.formation.value(), self.trading.value(), costs, self.reference.value())
        self._panel.session.preferences.save_section(PLAN_SECTION, plan)
        self._panel.redraw()
        self.accept()


def _run(prices: Prices, plan: Plan, job: Job) -> _Result:
    from services.desk.backtest import run_backtest

    variants = run_backtest(prices, plan, job.progress)
    return variants, conclusion(variants)
