"""The backtest panel: would the rules have made money on the loaded history, after costs?"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QStackedWidget, QWidget

from services.core.prices import Prices
from services.core.times import duration
from services.desk.plan import Plan
from services.wording.backtest import FIGURES, conclusion, plan_terms, result_word, variant_name
from services.wording.repairs import repair_notes
from ui.base.appearance import time_text
from ui.base.plots import Plot, key, seconds, show_range
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.tasks import Job
from ui.base.theme import Role
from ui.base.widgets import Label, Segments, button, column, icon_button, row, scrolling
from ui.desk.base import DeskBars, DeskPanel
from ui.desk.cloud import PER_CENT
from ui.desk.plan_dialog import PlanDialog
from ui.desk.saved import saved_plan

if TYPE_CHECKING:
    from services.desk.results import SimulatedTrade, Variant

_RESULT_TONES: tuple[Role, ...] = ("muted", "good", "danger")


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
    Column(
        "Result",
        result_word,
        hint="A gain or a loss only if all starts agree, and it is two standard errors from zero.",
        tone=lambda variant: _RESULT_TONES[variant.clear_sign],
    ),
    *map(_figure_column, FIGURES),
)


def _trade_columns(write_time: Callable[[int], str]) -> tuple[Column, ...]:
    return (
        Column("Legs", _sides, hint="+ is long and − is short."),
        Column("Opened", lambda trade: trade.opened_ms, write_time),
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
    """Runs the backtest when shown, and when the cursor or a setting changes. New bars wait for Run again."""

    def __init__(self, session: Session) -> None:
        super().__init__(
            session, "Backtest", "Formed on the past alone, filled on the next bar, after costs."
        )
        self.variants: list[Variant] = []
        self._until_ms: int | None = None
        self._visited_ms: int | None = None
        self.scope = Segments({"Best pairs": False, "Selected pair": True})
        self.scope.changed.connect(self.redraw)
        self._terms = Label(look="small", tone="muted", wrap=True)
        self.table = Table("Backtest results", _VARIANT_COLUMNS, variant_name)
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self._equity, self._drawdown = Plot("Equity curve", True), Plot("Drawdown", True)
        self._equity.rule("border", dashed=False)
        self._range = self._equity.line("faint"), self._equity.line("faint")
        self.equity_line, self._underwater = (
            self._equity.line("accent"),
            self._drawdown.line("danger", fill=True),
        )
        self.trades = Table("Trades", _trade_columns(self._time_text))
        self.trades.chosen.connect(self._visit)
        pages = {
            "Equity": _with_keys(self._equity, key("net, %", "accent"), key("best and worst start", "faint")),
            "Drawdown": _with_keys(self._drawdown, key("drawdown, %", "danger")),
            "Trades": self.trades,
        }
        self.tabs, stack = Segments(pages), QStackedWidget()
        for page in pages.values():
            stack.addWidget(page)
        self.tabs.changed.connect(lambda: stack.setCurrentWidget(self.tabs.value()))
        self.again = button("Run again", self.redraw)
        self.settings = icon_button("settings", "Costs and rules", self._open_settings)
        for control in (self.scope, self.tabs, self.again, self.settings):
            self.tools.addWidget(control)
        layout = row(scrolling(column(self.table, self._terms, None, spacing=4)), stack, spacing=12)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.body.setLayout(layout)
        self.task.progressed.connect(self._show_progress)

    def inputs(self) -> tuple[object, ...]:
        session, snapshot = self.session, self.session.snapshot
        assert snapshot
        history = snapshot.history
        # A visit to one of its own trades must not cut the backtest short at that trade.
        if session.cursor_ms is None or session.cursor_ms != self._visited_ms:
            self._until_ms = session.cursor_ms
        # While history is still being scored, or is too short, every new bar matters.
        growing = (session.state and session.state.scoring is not None) or self.showing == "failed"
        return (
            history.assets,
            history.interval_ms,
            self._until_ms,
            len(history) if growing else 0,
            self._plan(),
        )

    def draw(self) -> None:
        assert self.session.snapshot
        prices, plan = DeskBars.of(self.session, self.session.snapshot.history).prices, self._plan()
        prices = prices if self._until_ms is None else prices.until(self._until_ms)
        if self.scope.value() and (not plan.pair or plan.pair[1] not in prices.assets):
            self.drop_question()
            self.show_empty("No pair selected", "Click a link in the network. A basket cannot be backtested.")
            return
        terms = plan_terms(plan, prices.funding is not None)
        self.ask(
            plan, "Walking forward", lambda job: _run(prices, plan, job), lambda it: self._show(it, terms)
        )

    def _time_text(self, time_ms: int) -> str:
        return time_text(time_ms, self.session.history.interval_ms if self.session.history else 0)

    def _plan(self) -> Plan:
        return replace(
            saved_plan(self.session), pair=self.session.selection.pair if self.scope.value() else None
        )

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

    def _show(self, variants: list["Variant"], terms: str) -> None:
        self.variants = variants
        first, last = map(self._time_text, variants[0].times[[1, -1]])
        self.summarise(conclusion(variants))
        self._terms.setText(" ".join([f"{first} to {last}. {terms}", *repair_notes(variants[0].repairs)]))
        self.table.set_rows(self.variants)
        self.table.show_all_rows()
        if self.table.current_row() is None:
            self.table.selectRow(0)
        self._show_selected()
        self.show_content()

    def _show_selected(self) -> None:
        if (variant := self.table.current_row()) is None:
            return
        x, gains = seconds(variant.times), PER_CENT * (variant.equities - 1)
        self.equity_line.setData(x, gains.mean(axis=0))
        for line, edge in zip(self._range, (np.min, np.max), strict=True):
            line.setData(x, edge(gains, axis=0))
        self._underwater.setData(x, PER_CENT * variant.drawdown)
        show_range(self._equity, x, gains.ravel(), 0.1, -0.1)
        show_range(self._drawdown, x, PER_CENT * variant.drawdown, -0.1)
        self.trades.set_rows(sorted(variant.trades, key=lambda trade: -trade.opened_ms))

    def _visit(self, trade: "SimulatedTrade") -> None:
        self._visited_ms = trade.opened_ms
        self.session.travel(trade.opened_ms)
        self.session.select_pair(trade.a, trade.b)

    def _open_settings(self) -> None:
        PlanDialog(self.session, self).open()


def _with_keys(plot: Plot, *keys: QWidget) -> QWidget:
    page = QWidget()
    page.setLayout(column(row(None, *keys, spacing=12), plot, spacing=0))
    return page


def _run(prices: Prices, plan: Plan, job: Job) -> list["Variant"]:
    from services.desk.backtest import run_backtest

    return run_backtest(prices, plan, job.progress)
