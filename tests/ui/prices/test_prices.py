import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from services.book.changes import Add
from services.book.recording import open_position
from services.core.positions import Order
from services.core.times import SECOND_MS
from tests.services.monitor.helpers import write_file
from tests.ui.driving import LEFT, turn_wheel
from ui.base.appearance import time_text
from ui.prices.series import ChartView
from ui.shell import away


def closes(app, asset):
    return app.prices.closes[: app.bars, app.prices.column(asset)]


def test_the_board_shows_the_bar_on_show_and_opens_a_chart(broken):
    broken.session.page_wanted.emit("market")
    board = broken.window.book.pages["market"]
    broken.session.travel(int(broken.prices.times[460]))
    broken.qtbot.keyClicks(board.search, "so")
    broken.settle()
    ((row,), sol) = board.table.rows, closes(broken, "SOL")
    assert (row.price, row.change) == (sol[460], pytest.approx(sol[460] / sol[436] - 1))
    broken.qtbot.mouseClick(
        board.table.viewport(), LEFT, pos=board.table.visualRect(board.table.model().index(0, 0)).center()
    )
    broken.settle()
    chart = broken.window.inspector.pages["chart"]
    assert chart.isVisible() and chart.curves[0].yData[-1] == sol[460]


def test_each_view_of_the_chart_with_its_zoom_crosshair_and_marks(broken):
    position = open_position(broken.prices[:440], [Order("SOL", -1), Order("AVAX", 1)])
    broken.session.send(Add((position,)))
    broken.wait(lambda: broken.session.book.reviews)
    broken.session.select_pair("SOL", "AVAX")
    broken.session.page_wanted.emit("chart")
    chart, sol, avax = broken.window.inspector.pages["chart"], closes(broken, "SOL"), closes(broken, "AVAX")

    def last(view):
        chart.views.choose(view)
        broken.settle()
        return chart.curves[0].yData[-1]

    assert last(ChartView.RATIO) == pytest.approx(sol[-1] / avax[-1])
    assert last(ChartView.SPREAD) == pytest.approx(broken.session.book.reviews[0].valuation.z)
    assert chart.plot.viewRange()[1][1] > position.rules.levels.stop
    last(ChartView.LEGS)
    before = len(chart.curves[0].yData)
    turn_wheel(chart.plot.viewport(), chart.plot.rect().center(), 3)
    first = np.searchsorted(broken.prices.times, chart.curves[0].xData[0] * SECOND_MS)
    assert len(chart.curves[0].yData) < before
    assert chart.curves[1].yData[5] == pytest.approx(100 * (avax[first + 5] / avax[first] - 1))

    chart.plot.setXRange(*broken.prices.times[[300, 469]] / SECOND_MS)
    assert last(ChartView.PRICE) == sol[-1]
    x, y = chart.marks.data["x"][-1], chart.marks.data["y"][-1]
    chart.plot.scene().sigMouseMoved.emit(chart.plot.getViewBox().mapViewToScene(QPointF(x, y)))
    assert chart.crosshair[0].value() == x and "SOL" in chart.story.text()
    assert float(chart.keys[0].text().split()[-1]) == pytest.approx(y)


def test_a_file_opens_still_at_its_last_bar_and_plays_on_request(app, tmp_path):
    app.window.watching.watch(write_file(tmp_path, app.prices))
    app.wait(lambda: app.session.state.status.state == "ended")
    assert app.session.history.times[-1] == app.prices.times[-1] and not app.window.traveller.moving
    app.window.menus.actions["play"].trigger()
    began_ms = app.session.cursor_ms
    app.wait(lambda: app.session.cursor_ms > began_ms)


def test_a_summary_greets_the_user_who_comes_back_without_a_click(app, monkeypatch):
    source = app.server.source(history=400)
    app.window.watching.watch(source)
    app.wait(lambda: app.session.state.status.state == "live" and app.session.state.scoring is None)
    app.session.send(Add((open_position(app.prices[:430], [Order("SOL", -10), Order("BTC", 10)]),)))
    app.wait(lambda: app.session.book.reviews)
    assert not app.window.away.isVisible()
    app.close()
    app.server.advance(40)
    app.open()
    monkeypatch.setattr(app.window, "isActiveWindow", lambda: False)
    app.window.watching.watch(source)
    app.wait(lambda: app.window.away.isVisible() and "Stop crossed" in app.window.away.text.text())
    market, book, alerts = app.window.away.text.text().splitlines()
    changes = app.prices.closes[469] / app.prices.closes[429] - 1
    assert f"Best SOL {changes.max():+.1%}" in market and "SOL" in alerts
    profit = app.session.book.reviews[0].valuation.profit
    assert book.startswith("Your book: lost ") and "Stop crossed: SOL/BTC" in book
    assert float(book.split()[3].replace(",", "")) == pytest.approx(-profit, rel=0.01)


def test_a_summary_needs_an_absence_by_the_clock_and_then_stays_current(app, monkeypatch):
    clock = SimpleNamespace(time=lambda: clock.now_s, monotonic=time.monotonic, now_s=1e9)
    monkeypatch.setattr(away, "time", clock)
    monkeypatch.setattr(app.window, "isActiveWindow", lambda: True)
    app.window.watching.watch(app.server.source(history=400))
    app.wait(lambda: app.session.state.status.state == "live" and app.session.state.scoring is None)
    strip, times = app.window.away, app.prices.times

    def pass_time(seconds, bars):
        app.settle()
        clock.now_s += seconds
        strip.refresh(True)
        wanted_ms = app.session.state.newest_ms + bars * app.prices.interval_ms
        app.server.advance(bars)
        app.wait(lambda: app.session.state.newest_ms == wanted_ms)
        strip.refresh(True)
        app.settle()

    pass_time(100, 10)
    assert not strip.isVisible()
    for seconds, newest in ((3 * 3_600, 442), (100, 445)):
        pass_time(seconds, 3)
        span = " to ".join(
            time_text(int(times[n]), app.prices.interval_ms, year=False) for n in (439, newest)
        )
        app.wait(lambda span=span: strip.isVisible() and strip.title.text().endswith(span))
    strip.dismiss.click()
    pass_time(100, 3)
    assert not strip.isVisible()


def test_an_alert_in_a_bar_without_a_price_is_marked_at_the_last_price(app):
    closes, column = app.prices.closes.copy(), app.prices.column("ETH")
    closes[300:, column] = np.nan
    app.prices = replace(app.prices, closes=closes)
    app.watch_by_hand()
    app.play_to(330)
    app.session.select_asset("ETH", "chart")
    app.settle()
    assert app.window.inspector.pages["chart"].marks.getData()[1][-1] == closes[299, column]
