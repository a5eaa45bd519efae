"""Quotes in the window: last prices, open profit, provisional points, and how they look when stale."""

import time

import pytest

from services.book.changes import Add
from services.book.recording import open_position
from services.core.positions import Levels, Order, Rules
from services.core.quotes import Quote
from services.sources.feed import Quoted
from services.wording.book import money
from ui.shell.headline import headline


def quote(app, factor, age_s=0):
    """SOL is that far from its close, and the others at theirs."""
    time_ms, received_ms = int(app.prices.times[app.bars]) + 1_000, round(1_000 * (time.time() - age_s))
    closes = dict(zip(app.prices.assets, app.prices.closes[app.bars - 1].tolist(), strict=True))
    closes["SOL"] *= factor
    app.put(Quoted({asset: Quote(price, time_ms, received_ms) for asset, price in closes.items()}))
    app.wait(lambda: any(each.received_ms == received_ms for each in app.session.quotes.newest.values()))
    app.settle()
    return closes["SOL"]


def test_the_board_and_the_chart_show_a_quote_until_it_is_stale_or_the_bar_closes(quiet):
    quiet.session.page_wanted.emit("market")
    quiet.session.select_asset("SOL", "chart")
    board, chart = quiet.window.book.pages["market"], quiet.window.inspector.pages["chart"]
    quiet.qtbot.keyClicks(board.search, "sol")
    for age_s, word in ((0, "live"), (90, "stale")):
        price = quote(quiet, 1.1 + age_s / 1_000, age_s)
        assert [(row.price, row.priced) for row in board.table.rows] == [(price, word)]
        assert list(chart.live[0].point.getData()[1]) == [price] and word in chart.story.text()
        assert quiet.window.header.quotes.isVisible() == (word == "stale")
    quiet.play_to(331)
    assert board.table.rows[0].priced == "close" and not len(chart.live[0].point.getData()[1])


def test_a_position_is_valued_at_quotes_and_its_stop_takes_the_banner(quiet):
    close = float(quiet.prices.closes[329, quiet.prices.column("SOL")])
    rules = Rules(Levels(None, None, None), stop_loss=close)
    quiet.session.send(Add((position := open_position(quiet.prices[:330], [Order("SOL", 10)], rules=rules),)))
    quiet.session.show_position(position.id)
    quiet.wait(lambda: quiet.session.book.reviews)
    page = quiet.window.book.pages["positions"]
    quote(quiet, 1.05)
    assert page.table.rows[0].valuation.profit == pytest.approx(close / 2)
    assert list(page.chart.live.point.getData()[1]) == pytest.approx([close / 2])
    assert f"Open {money(close / 2, True)}" in quiet.window.book.totals.text()
    for _ in range(2):
        quote(quiet, 0.8)
    quiet.wait(lambda: "stop" in quiet.headline.lower())
    assert f"now: SOL {money(-2 * close)}" in headline(quiet.session).detail
    quiet.session.select_alert(quiet.session.state.calling[0].latest)
    quiet.settle()
    assert quiet.session.cursor_ms is None
