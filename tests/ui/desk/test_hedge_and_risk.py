from dataclasses import replace

import pytest
from PySide6.QtCore import Qt

from services.book.changes import Add
from services.book.recording import open_position
from services.core.events.book import WatchMet
from services.core.positions import Order
from services.wording.alerts import reason
from ui.book.dialogs import PositionDialog
from ui.book.watches import WatchDialog
from ui.shell.headline import Offer

LEFT = Qt.MouseButton.LeftButton


def hold(app, *orders):
    position = open_position(app.prices[: app.bars], [Order(*order) for order in orders])
    app.session.send(Add((position,)))
    app.wait(lambda: position.id in [review.position.id for review in app.session.book.reviews])
    return position


def recording(app, page):
    app.qtbot.mouseClick(page.record, LEFT)
    app.wait(lambda: page.findChild(PositionDialog))
    return page.findChild(PositionDialog)


def lit(app):
    app.settle()
    scene = app.window.network.canvas.scene
    return {scene.names[node] for node in scene.chosen}


def test_a_hedge_lights_up_opens_as_a_pair_and_is_recorded_at_the_users_prices(quiet, qtbot):
    page, pair = (quiet.window.inspector.pages[name] for name in ("hedge", "pair"))
    quiet.session.select_asset("SOL", "hedge")
    quiet.wait(lambda: page.answer)
    legs = [leg.asset for leg in page.answer.hedge.orders]
    quiet.wait(lambda: lit(quiet) == {"SOL", *legs})
    qtbot.keyClicks(page.without, f"{legs[0].lower()}\r")
    quiet.wait(lambda: legs[0] not in [leg.asset for leg in page.answer.hedge.orders])
    basket = "+".join(leg.asset for leg in page.answer.hedge.orders)
    qtbot.mouseClick(page.open_pair, LEFT)
    quiet.wait(lambda: pair.tabs.pictures and pair.tabs.pictures.window.b == basket)
    quiet.session.page_wanted.emit("hedge")
    quiet.settle()
    dialog = recording(quiet, page)
    dialog.legs[0].price.setValue(filled := 1.001 * dialog.legs[0].price.value())
    assert not quiet.session.book.reviews
    qtbot.mouseClick(dialog.save_button, LEFT)
    quiet.wait(lambda: quiet.session.book.reviews)
    (review,) = quiet.session.book.reviews
    expected = {"SOL": 10_000, **{leg.asset: leg.value for leg in page.answer.hedge.orders}}
    assert review.values == pytest.approx(expected, rel=1e-3)
    assert review.position.rules.levels.exit is None and review.position.rules.levels.stop
    assert (review.position.legs[0].entry_price, review.position.note) == (
        pytest.approx(filled),
        "Hedge of SOL",
    )


def test_find_opens_a_basket(quiet, qtbot):
    first, second = [name for name in quiet.prices.assets if name != "SOL"][:2]
    quiet.window.header.search.setText(f"sol/{first.lower()} + {second}")
    qtbot.keyClick(quiet.window.header.search, Qt.Key.Key_Return)
    pair = quiet.window.inspector.pages["pair"]
    quiet.wait(lambda: pair.names.text() == f"SOL / {first}+{second}")
    assert lit(quiet) == {"SOL", first, second}


def test_a_held_pair_has_one_z_score_in_the_book_the_scanner_and_the_pair_page(quiet):
    hold(quiet, ("SOL", 10), ("ETH", -10))
    quiet.play_to(470)
    quiet.session.select_pair("ETH", "SOL")
    quiet.session.page_wanted.emit("scanner")
    pair, scanner = quiet.window.inspector.pages["pair"], quiet.window.book.pages["scanner"]
    quiet.wait(lambda: pair.assessment and scanner.scan)
    quiet.settle()
    z = quiet.session.book.reviews[0].valuation.z
    assert pair.assessment.judgement.spread.z == pytest.approx(z)
    assert pair.verdict.text().startswith("Held: ")
    assert f"{z:+.1f}" in pair.reason.text()
    row = next(cells for cells in scanner.table.cells() if cells[0] == "ETH/SOL")
    assert (row[1], row[3]) == ("in your book", -z)


def test_hedging_the_book_lowers_its_risk_and_a_limit_alerts_once(quiet, qtbot):
    hold(quiet, ("SOL", 100))
    risk, hedge = quiet.window.book.pages["risk"], quiet.window.inspector.pages["hedge"]
    quiet.session.page_wanted.emit("risk")
    quiet.wait(lambda: risk.risk)
    unhedged = risk.risk.value_at_risk
    assert "If SOL falls 10%" in risk.what_if.text()
    qtbot.mouseClick(risk.limit, LEFT)
    dialog = risk.findChild(WatchDialog)
    dialog.level.setValue(0.8 * unhedged)
    qtbot.mouseClick(dialog.save_button, LEFT)

    def raised():
        return [alert for alert in quiet.session.state.alerts if isinstance(alert.event, WatchMet)]

    quiet.wait(raised)
    quiet.play_to(333)
    (alert,) = raised()
    assert alert.event.value == pytest.approx(unhedged)
    assert reason(alert).startswith("The book has passed your risk limit")
    qtbot.mouseClick(risk.hedge, LEFT)
    quiet.wait(lambda: hedge.answer)
    qtbot.mouseClick(recording(quiet, hedge).save_button, LEFT)
    quiet.wait(lambda: len(quiet.session.book.reviews) == 2)
    quiet.settle()
    quiet.session.page_wanted.emit("risk")
    quiet.wait(lambda: len(risk.risk.positions) == 2)
    assert risk.risk.value_at_risk < 0.8 * unhedged


def test_an_asset_with_a_loud_alert_is_no_leg(broken):
    page = broken.window.inspector.pages["hedge"]
    page.count.setValue(5)
    broken.session.select_asset("ETH", "hedge")
    broken.wait(lambda: page.answer)
    assert "SOL" not in [leg.asset for leg in page.answer.hedge.orders]
    assert "open alert: SOL" in page.notes.text()
    assert not page.warnings.text()
    broken.session.select_asset("SOL", "hedge")
    broken.wait(lambda: page.answer and page.answer.subject == "SOL")
    assert page.warnings.text().startswith("Hedges on SOL are at risk now")
    assert "open alert" not in page.notes.text()


def test_show_why_on_a_stop_opens_the_spread_with_the_alert(quiet, qtbot):
    pair, session = quiet.window.inspector.pages["pair"], quiet.session
    session.select_pair("SOL", "AVAX")
    quiet.settle()
    pair.tabs.choice.choose(pair.tabs.trade)
    hold(quiet, ("SOL", -10), ("AVAX", 10))
    quiet.settle()
    assert pair.tabs.spread.isVisible() and not pair.tabs.choice.button_of(pair.tabs.trade).isEnabled()
    pair.tabs.choice.choose(pair.tabs.margins)
    quiet.play_to(500)
    qtbot.mouseClick(quiet.window.banner.buttons[Offer.WHY], LEFT)
    quiet.settle()
    assert "crossed its stop" in pair.reason.text() and pair.verdict.property("tone") == "danger"
    assert pair.tabs.spread.isVisible() and not quiet.window.inspector.state.isVisible()


def test_show_why_on_a_hedge_of_several_legs_opens_its_basket(quiet, qtbot):
    position = hold(quiet, ("SOL", -10), ("AVAX", 5), ("ETH", 5))
    quiet.play_to(500)
    qtbot.mouseClick(quiet.window.banner.buttons[Offer.WHY], LEFT)
    quiet.settle()
    assert quiet.session.selection.pair == ("SOL", position.spread.b.name)
    assert position.name in quiet.window.inspector.pages["pair"].reason.text()


def test_the_risk_page_names_a_held_price_that_was_repaired(app):
    closes = app.prices.closes.copy()
    closes[300, [app.prices.column("ETH"), app.prices.column("LTC")]] *= 10
    app.prices = replace(app.prices, closes=closes)
    app.watch_by_hand()
    app.play_to(330)
    hold(app, ("ETH", 10))
    app.session.page_wanted.emit("risk")
    page = app.window.book.pages["risk"]
    app.wait(lambda: page.risk)
    assert (
        page.repairs.isVisible() and "ETH's close" in page.repairs.text() and "LTC" not in page.repairs.text()
    )
