import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from services.core.costs import Costs
from services.core.funding import Funding
from services.desk.scanner import scan_pairs
from services.desk.verdict import judge
from services.desk.windows import pair_window
from services.sources.feed import MarketTerms
from services.wording import verdicts
from services.wording.legs import orders_text
from services.wording.obstacles import OBSTACLE_WORDS
from tests.pair_markets import market_with_pair, mixed_market, with_closes
from ui.base.tasks import Task
from ui.book.dialogs import PositionDialog
from ui.desk import pair_tabs
from ui.desk.backtest import BacktestPanel
from ui.desk.pair import PairPanel
from ui.desk.plan_dialog import PlanDialog
from ui.desk.saved import saved_plan
from ui.desk.scanner import ScannerPanel

LEFT = Qt.MouseButton.LeftButton


def click_row(qtbot, table, row):
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, 0)).center())


def type_into(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)


def idle(panel):
    return not any(task.busy for task in panel.findChildren(Task))


@pytest.fixture
def pair(show, session, wait):
    session.select_pair("AAA", "BBB")
    panel = show(PairPanel)
    wait(lambda: panel.tabs.pictures)
    return panel


def test_the_scatter_comes_before_the_fit_and_a_late_fit_is_dropped(show, session, wait, monkeypatch):
    begun, release, fit = threading.Event(), threading.Event(), pair_tabs._pictures

    def slow_fit(*arguments):
        begun.set()
        release.wait(120)
        return fit(*arguments)

    monkeypatch.setattr(pair_tabs, "_pictures", slow_fit)
    session.select_pair("AAA", "BBB")
    panel, drawn = show(PairPanel), []
    monkeypatch.setattr(panel.tabs.copula, "show_pictures", lambda it: drawn.append(it.window.b))
    wait(begun.is_set)
    assert len(panel.tabs.copula.clouds[0].older.data) == 720 - 48
    assert panel.verdict.text() == "In line"
    session.select_pair("AAA", "W000")
    wait(lambda: panel.names.text() == "AAA / W000")
    release.set()
    wait(lambda: drawn)
    assert drawn == ["W000"]


def test_every_view_draws_without_scrolling(pair, qtbot, wait):
    page = pair.tabs.copula
    for scale in ("uniform", "returns", "normal"):
        for comparison, clouds in (("windows", 1), ("simulated", 2), ("fit", 1)):
            page.scale.choose(scale)
            page.comparison.choose(comparison)
            wait(lambda: idle(pair))
            shown = [view for view in page.clouds if view.isVisible()]
            assert len(shown) == clouds
            assert all(np.isfinite(view.contours.xData).sum() > 50 for view in shown)
    for tab in pair.tabs.choice.buttons:
        qtbot.mouseClick(tab, LEFT)
        wait(lambda: idle(pair))
        assert not pair.findChild(QScrollArea).horizontalScrollBar().maximum()
    assert len(pair.tabs.spread.z_line.xData) == 720 - 48


def test_the_user_chooses_family_margin_and_notional(pair, qtbot, wait):
    pair.tabs.choice.choose(pair.tabs.families)
    wait(lambda: idle(pair))
    chosen = pair.tabs.families.table.rows[3].name
    click_row(qtbot, pair.tabs.families.table, 3)
    wait(lambda: pair.tabs.copula.family.text() == f"{chosen} copula")
    pair.tabs.choice.choose(pair.tabs.margins)
    pair.tabs.margins.margin.choose("empirical")
    wait(lambda: pair.tabs.margins.legs[1].title.text() == "BBB: empirical")
    page = pair.tabs.trade
    pair.tabs.choice.choose(page)
    type_into(qtbot, page.notional, "500\r")
    wait(lambda: idle(pair))
    click_row(qtbot, page.table, 3)
    assert [abs(leg.value) for leg in page.ticket.legs] == pytest.approx([250, 250])
    assert page.orders.text() == orders_text(page.ticket.legs)


def test_the_panels_follow_the_cursor(pair, show, session, wait):
    scanner, backtest = show(ScannerPanel), show(BacktestPanel)
    past = market_with_pair(0)[:900]
    session.travel(int(past.times[-1]))
    wait(lambda: pair.tabs.pictures and pair.tabs.pictures.window.times[-1] == past.times[-1])
    assert pair.reason.text() == verdicts.reason(judge(pair_window(past, "AAA", "BBB")))
    wait(lambda: scanner.scan and scanner.scan.time_ms == past.times[-1])
    wait(lambda: backtest.variants and backtest.variants[0].times[-1] == past.times[-1])


@pytest.mark.parametrize("known_bars", [0, 1, 10, 60])
def test_a_leg_with_too_little_data_is_said_so_on_every_page(show, session, wait, known_bars):
    session.show_state(None)
    session.show_prices(with_closes(market_with_pair(0), lambda c: c[: 1500 - known_bars, 0].fill(np.nan)))
    session.select_pair("AAA", "BBB")
    panel = show(PairPanel)
    wait(lambda: panel.verdict.text() == "Too little data")
    for tab in panel.tabs.choice.buttons:
        tab.click()
        wait(lambda: idle(panel))
    assert not panel.record.isEnabled()
    assert (panel.tabs.pictures is None) == (known_bars < 30)


@pytest.mark.parametrize(
    ("kind", "state"),
    [(PairPanel, "empty"), (ScannerPanel, "failed"), (BacktestPanel, "failed")],
)
def test_a_short_history_no_prices_and_being_hidden(show, session, wait, qtbot, kind, state):
    session.show_prices(market_with_pair(0)[:50])
    panel = show(kind)
    wait(lambda: panel.showing == state and idle(panel))
    assert "Unexpected" not in panel.notice.detail.text()
    session.show_state(None)
    wait(lambda: panel.notice.headline.text() == "No prices")
    panel.hide()
    session.show_prices(market_with_pair(0))
    qtbot.wait(1)
    assert idle(panel)


def test_the_scanner_filters_sorts_and_opens_a_pair(show, session, qtbot, wait):
    panel = show(ScannerPanel)
    wait(lambda: panel.scan)
    click_row(qtbot, panel.table, 0)
    assert session.selection.pair == ("AAA", "BBB")
    panel.table.sortByColumn(3, Qt.SortOrder.DescendingOrder)
    z_scores = [cells[3] for cells in list(panel.table.cells())[1:]]
    assert len(z_scores) == 28
    assert z_scores == sorted(z_scores, reverse=True)
    qtbot.keyClicks(panel.search, "w001")
    assert len(panel.table.rows) == 7
    panel.filter.setCurrentText("Tradeable")
    assert "No pair fits" in panel.notes.text()


def test_starring_and_unstarring(pair, session, qtbot, wait):
    qtbot.mouseClick(pair.star, LEFT)
    wait(pair.star.isChecked)
    assert [(each.name, each.is_star) for each in session.book.book.positions] == [("AAA/BBB", True)]
    qtbot.mouseClick(pair.star, LEFT)
    assert not (pair.star.isChecked() or session.book.book.positions)


def test_a_pair_is_recorded_at_the_sizes_that_the_user_settles_on(pair, session, qtbot, wait):
    qtbot.mouseClick(pair.record, LEFT)
    dialog = pair.findChild(PositionDialog)
    type_into(qtbot, dialog.legs[0].quantity, "25")
    qtbot.mouseClick(dialog.save_button, LEFT)
    wait(lambda: session.book.book.positions)
    (position,) = session.book.book.positions
    assert (abs(position.legs[0].quantity), position.spread.opened_z) == (
        25,
        pytest.approx(pair.assessment.judgement.spread.z),
    )


def test_higher_costs_lower_the_backtest_and_are_remembered(show, session, qtbot, wait):
    panel = show(BacktestPanel)
    wait(lambda: panel.variants)
    cheap = panel.variants[0]
    assert len(panel.trades.rows) == len(cheap.trades) > 0
    assert panel.equity_line.yData[-1] == pytest.approx(100 * cheap.figures["net_return"])
    qtbot.mouseClick(panel.settings, LEFT)
    dialog = panel.findChild(PlanDialog)
    type_into(qtbot, dialog.costs[0], "0.1")
    qtbot.mouseClick(dialog.save_button, LEFT)
    wait(lambda: panel.variants[0] is not cheap)
    assert panel.variants[0].equity[-1] < cheap.equity[-1]
    assert saved_plan(session).costs.fee == pytest.approx(0.001)


def test_the_window_agrees_with_the_scanner_on_every_pair(show, session, qtbot, wait):
    prices = mixed_market(0)
    session.show_state(None)
    session.show_prices(prices)
    scanner, pair, expected = show(ScannerPanel), show(PairPanel), scan_pairs(prices, Costs())
    pair.tabs.choice.choose(pair.tabs.trade)
    wait(lambda: scanner.scan)
    listed = list(scanner.table.cells())[1:]
    assert [cells[1] for cells in listed] == [OBSTACLE_WORDS[each] for each in expected.columns["obstacle"]]
    for names, status, _, z, *_ in listed:
        session.select_pair(*names.split("/"))
        wait(lambda names=names: pair.names.text() == names.replace("/", " / "))
        assert (pair.verdict.text() in ("In line", "Stretched, relation intact")) == (status == "tradeable")
        if spread := pair.assessment.judgement.spread:
            assert (OBSTACLE_WORDS[pair.assessment.judgement.obstacle], spread.z) == (
                status,
                pytest.approx(z),
            )


def test_the_look_back_is_shared_and_the_filters_narrow_the_list(pair, show, qtbot, wait):
    scanner = show(ScannerPanel)
    wait(lambda: scanner.scan)
    type_into(qtbot, scanner.look_back, "300\r")
    wait(lambda: len(pair.assessment.window) == 300 and scanner.scan.columns["bars"][0] == 300)
    scanner.correlation.setValue(0.5)
    assert len(scanner.table.rows) == 1
    scanner.correlation.setValue(0)
    scanner.nearness.choose("linked")
    wait(lambda: len(scanner.table.rows) == 1)
    qtbot.mouseClick(scanner.held, LEFT)
    assert len(scanner.table.rows) == 0


def test_a_click_on_a_trade_shows_its_pair_then_and_keeps_the_backtest(show, session, qtbot, wait):
    session.select_pair("BBB", "AAA")
    panel = show(BacktestPanel)
    panel.scope.choose(True)
    wait(lambda: len(panel.variants) == 2)
    variants, trade = panel.variants, panel.trades.rows[5]
    session.select_pair("BBB", "AAA")
    panel.tabs.choose(panel.trades)
    click_row(qtbot, panel.trades, 5)
    wait(lambda: session.history.times[-1] == trade.opened_ms)
    qtbot.wait(1)
    assert session.selection.pair == ("BBB", "AAA")
    assert panel.variants is variants
    assert idle(panel)


def test_the_trade_uses_the_markets_funding_and_lots(pair, session, wait):
    prices = market_with_pair(0)
    paid = prices.times[7::8] + prices.interval_ms, np.full(len(prices.times[7::8]), 0.001)
    terms = MarketTerms(prices.assets, Funding.of({"AAA": paid, "BBB": paid}, prices.assets), {"AAA": 7.0})
    session.show_state(replace(session.state, terms=terms))
    wait(lambda: "recent funding" in pair.tabs.trade.costs.text())
    assert pair.tabs.trade.ticket.quantities[0] % 7 == 0
