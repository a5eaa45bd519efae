from dataclasses import replace

import msgspec
import numpy as np
from PySide6.QtWidgets import QMessageBox

from services.book.figures import profit_at_z
from services.book.review import Condition
from services.core.book import Measure
from services.core.positions import Order
from services.monitor.digest import digest
from services.wording.book import price_text
from services.wording.digest import digest_lines
from services.wording.numbers import rough_money
from tests.ui.driving import LEFT
from ui.book.dialogs import FillsDialog, PositionDialog, RulesDialog
from ui.book.watches import WatchDialog
from ui.shell.headline import Offer


def click(app, widget):
    app.settle()
    app.qtbot.mouseClick(widget, LEFT)


def type_into(app, field, text):
    field.selectAll()
    app.qtbot.keyClicks(field, text)


def opened(app, button, kind):
    click(app, button)
    return next(each for each in app.window.findChildren(kind) if each.isVisible())


def record(app, legs, stop_loss=None):
    app.session.page_wanted.emit("positions")
    page, before = app.window.book.pages["positions"], len(app.session.book.reviews)
    dialog = opened(app, page.new, PositionDialog)
    while len(dialog.legs) < len(legs):
        click(app, dialog.more)
    for row, (asset, quantity) in zip(dialog.legs, legs.items(), strict=True):
        type_into(app, row.asset, asset)
        row.side.choose(np.sign(quantity))
        type_into(app, row.quantity, str(abs(quantity)))
    if stop_loss:
        for name, (on, _) in dialog.form.fields.items():
            on.setChecked(name == "stop_loss")
        type_into(app, dialog.form.fields["stop_loss"][1], str(stop_loss))
    click(app, dialog.save_button)
    app.wait(lambda: len(page.table.rows) > before and app.session.wanted_position is None)
    return page


def test_a_crossed_stop_holds_the_banner_until_the_user_acts(quiet):
    assert quiet.window.book.folded
    quiet.play_to(445)
    record(quiet, {"eth": 1, "btc": -0.5, "ltc": -0.5}, stop_loss=1_000)
    page = record(quiet, {"sol": -10, "avax": 10}, stop_loss=150)
    assert page.table.current_row().position.name == "SOL/AVAX"
    quiet.play_to(500)
    assert quiet.headline == "SOL/AVAX crossed its stop"
    assert page.table.rows[0].condition is Condition.PAST_STOP
    assert len(page.chart.marks.data) and np.isfinite(page.chart.line.yData).all()
    moves = np.diff(quiet.prices.select(["SOL", "AVAX"]).closes[[444, 499]], axis=0)[0] * [-10, 10]
    assert quiet.window.banner.detail.text().startswith(f"Profit now: SOL/AVAX {moves.sum():+,.2f}, the")
    assert page.summary.text() == f"Profit by leg: SOL {moves[0]:+,.2f}, AVAX {moves[1]:+,.2f}"
    click(quiet, page.chart.measure.buttons[2])
    assert page.chart.legs.isVisible() and np.allclose([leg.profit for leg in page.chart.legs.rows], moves)
    scene = quiet.window.network.canvas.scene
    assert {*np.array(scene.names)[scene.held]} == {"ETH", "BTC", "LTC", "SOL", "AVAX"}

    quiet.play_to(555)
    assert quiet.headline == "SOL/AVAX crossed its stop. The market is falling"
    summary = digest(quiet.session.state, int(quiet.prices.times[553]))
    assert "Still past the stop: SOL/AVAX. No new alerts." in digest_lines(summary.event)[1]
    quiet.window.menus.actions["acknowledge all"].trigger()
    quiet.wait(lambda: quiet.headline == "SOL/AVAX: Past the stop")
    assert quiet.window.banner.headline.tone == "warning"
    click(quiet, quiet.window.banner.buttons[Offer.BOOK])

    dialog = opened(quiet, page.trade, FillsDialog)
    type_into(quiet, dialog.legs[0].quantity, "11")
    click(quiet, dialog.save_button)
    assert "cannot be reduced by 11" in dialog.problem.text()
    dialog.share.choose(-1.0)
    type_into(quiet, dialog.note, "<b>late</b>")
    click(quiet, dialog.save_button)
    quiet.wait(lambda: len(page.table.rows) == 1 and "SOL/AVAX" not in quiet.headline)

    quiet.session.page_wanted.emit("journal")
    titles, cells = quiet.window.book.pages["journal"].table.cells()
    row, moves = dict(zip(titles, cells, strict=True)), quiet.prices.closes[554] - quiet.prices.closes[444]
    on_paper = 10 * (moves[quiet.prices.column("AVAX")] - moves[quiet.prices.column("SOL")])
    assert (round(row["Profit"], 3), row["Note"]) == (round(on_paper, 3), "<b>late</b>")
    journal = quiet.window.book.pages["journal"]
    quiet.settle()
    path = 10 * np.diff(quiet.prices.select(["SOL", "AVAX"]).closes[444:555], axis=1)[:, 0]
    assert np.allclose(journal.chart.line.yData, path - path[0]) and row["Stops"] == 1
    assert f"worst {(path - path[0]).min():+,.2f}" in journal.chart.details.text()
    assert f"to {price_text(quiet.prices.closes[554, 0])}" in journal.summary.text()
    quiet.session.page_wanted.emit("profit")
    quiet.settle()
    profit = quiet.window.book.pages["profit"]
    assert round(profit.total.yData[-1], 6) == round(quiet.session.book.totals.net_profit, 6)
    assert {each[0] for each in profit.table.rows} == {"ETH", "BTC", "LTC"}


def test_rules_are_edited_and_a_position_removed(quiet):
    page = record(quiet, {"ETH": 1, "BTC": -1})
    dialog = opened(quiet, page.edit, RulesDialog)
    type_into(quiet, dialog.form.fields["stop"][1], "0.1")
    click(quiet, dialog.save_button)
    assert "below the stop" in dialog.problem.text()
    type_into(quiet, dialog.form.fields["stop"][1], "5")
    click(quiet, dialog.save_button)
    quiet.wait(lambda: "stop at z 5" in page.chart.rules.text())
    box = opened(quiet, page.remove, QMessageBox)
    click(quiet, box.button(QMessageBox.StandardButton.Yes))
    quiet.wait(lambda: page.showing == "empty")


def test_an_unknown_asset_is_refused_and_nothing_typed_is_lost(quiet):
    quiet.session.page_wanted.emit("positions")
    dialog = opened(quiet, quiet.window.book.pages["positions"].new, PositionDialog)
    type_into(quiet, dialog.legs[0].asset, "SOLL")
    type_into(quiet, dialog.legs[0].quantity, "3")
    click(quiet, dialog.save_button)
    quiet.wait(lambda: "Did you mean SOL" in dialog.problem.text())
    assert dialog.isVisible() and dialog.save_button.isEnabled() and dialog.legs[0].quantity.value() == 3


def test_a_price_rule_alerts(quiet):
    quiet.session.page_wanted.emit("rules")
    page = quiet.window.book.pages["rules"]
    dialog = opened(quiet, page.new, WatchDialog)
    type_into(quiet, dialog.names, "dot")
    type_into(quiet, dialog.level, f"{1.2 * quiet.prices.closes[329, quiet.prices.column('DOT')]:.2f}")
    click(quiet, dialog.save_button)
    quiet.wait(lambda: len(page.table.rows))
    quiet.play_to(360)
    (met,) = [each.event for each in quiet.session.state.alerts if hasattr(each.event, "measure")]
    assert met.measure is Measure.PRICE and met.value >= met.level


def test_a_coin_off_the_watchlist_can_be_held(app):
    app.window.watching.watch(app.server.source(symbols=("BTC", "ETH", "LTC"), history=200))
    app.wait(lambda: app.session.history and app.session.state.scoring is None)
    record(app, {"sol/usdt": -10, "BTC": 10}, stop_loss=150)
    app.server.advance(40)
    app.wait(lambda: app.headline == "SOL/BTC crossed its stop")


def test_a_trade_closed_in_its_first_bar_has_a_return_in_the_journal(quiet):
    record(quiet, {"SOL": 10, "AVAX": -10})
    closes = quiet.session.history.prices.select(["SOL", "AVAX"]).closes[-1]
    dialog = opened(quiet, quiet.window.book.pages["positions"].trade, FillsDialog)
    click(quiet, dialog.save_button)
    quiet.wait(lambda: quiet.session.book.journal)
    quiet.session.page_wanted.emit("journal")
    titles, cells = quiet.window.book.pages["journal"].table.cells()
    row = dict(zip(titles, cells, strict=True))
    assert np.isclose(row["Return"], row["Result"] / (10 * closes.sum()))


def test_a_stop_is_shown_in_money_and_a_ticked_rule_takes_what_is_typed(quiet):
    page = record(quiet, {"ETH": 10, "BTC": -10})
    loss = rough_money(-profit_at_z(page.table.current_row(), 4))
    titles, cells = page.table.cells()
    assert dict(zip(titles, cells, strict=True))["Stop"] == f"z 4 ≈ -{loss}"
    dialog = opened(quiet, page.edit, RulesDialog)
    assert dialog.form.in_money.text() == f"A stop at z 4 is a loss of about {loss}, if ETH alone moves."
    dialog.form.fields["stop_loss"][0].click()
    quiet.qtbot.keyClicks(dialog.focusWidget(), "7")
    click(quiet, dialog.save_button)
    quiet.wait(lambda: page.table.current_row().position.rules.stop_loss == 7)


def test_a_pair_that_is_entered_past_its_stop_is_refused(broken):
    broken.session.page_wanted.emit("positions")
    page = broken.window.book.pages["positions"]
    dialog = PositionDialog(broken.session, page, [Order("SOL", -10), Order("BTC", 10)])
    dialog.open()
    click(broken, dialog.save_button)
    broken.wait(lambda: "already past its stop" in dialog.problem.text())
    assert not broken.session.book.reviews


def test_the_record_dialog_prices_its_z_stop_and_a_stop_loss_takes_its_place(quiet):
    page = record(quiet, {"ETH": 10, "BTC": -10})
    loss = rough_money(-profit_at_z(page.table.current_row(), 4))
    dialog = PositionDialog(quiet.session, page, [Order("eth", 5), Order("BTC", -10)])
    dialog.open()
    dialog.legs[0].quantity.setValue(10)
    quiet.wait(lambda: f"z 4 is a loss of about {loss}," in dialog.form.in_money.text())
    assert "already has ETH/BTC" in dialog.caution.text()
    dialog.form.fields["stop_loss"][0].click()
    type_into(quiet, dialog.form.fields["stop_loss"][1], "300")
    assert not dialog.form.in_money.text()
    click(quiet, dialog.save_button)
    quiet.wait(lambda: len(page.table.rows) == 2)
    rules = quiet.session.book.book.positions[-1].rules
    assert (rules.stop_loss, rules.levels.stop) == (300, None)


def test_a_small_loss_keeps_its_sign_and_a_stop_in_profit_says_so(quiet):
    page = record(quiet, {"ETH": 10, "BTC": -10})
    review, columns = page.table.current_row(), {each.title: each for each in page.table.model().columns}

    def shown(title, share):
        valued = msgspec.structs.replace(review.valuation, profit=share * review.position.stake)
        return columns[title].shown(replace(review, valuation=valued))

    assert (shown("Return", -0.0004), shown("Stop", 0.5)) == ("-0.04%", "z 4, in profit")
    assert "flat carry" in page.chart.details.toolTip() and "flat carry" not in page.chart.details.text()
