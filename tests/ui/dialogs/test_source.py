from threading import Event

import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt

from services.sources.exchange import catalog
from services.sources.spec import DemoSource, ExchangeSource, FileSource
from services.store.preferences import PreferenceFile
from tests.local_exchange import QUICK, LocalExchange
from tests.local_exchange.watching import random_prices
from ui.dialogs.source import SourceDialog


@pytest.fixture
def exchange():
    with LocalExchange(random_prices(60), closed_bars=50) as exchange:
        yield exchange


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    asked, list_markets = [], catalog.list_markets

    def locally(source, stop):
        asked.append(source.exchange)
        assert source.url.startswith("http://127.0.0.1:")
        return list_markets(source, stop, QUICK)

    monkeypatch.setattr(catalog, "list_markets", locally)
    return asked


@pytest.fixture
def picker(show):
    def picker(current=None):
        dialog = show(SourceDialog(current, PreferenceFile()))
        dialog.results = []
        dialog.chosen.connect(dialog.results.append)
        return dialog

    return picker


def coins(page, ticked=False):
    items = map(page.coins.list.item, range(page.coins.list.count()))
    shown = [item for item in items if not item.isHidden()]
    return [item.text() for item in shown if not ticked or item.checkState() == Qt.CheckState.Checked]


def test_nothing_is_requested_until_an_exchange_is_picked(qtbot, picker, exchange, asked, enter, click, wait):
    url, dialog = exchange.source("binance").url, picker(DemoSource())
    page = dialog.exchange
    enter(page.mirror, url)
    assert not asked and not dialog.watch_button.isEnabled()
    qtbot.keyClick(page.exchange, Qt.Key.Key_Down)
    wait(lambda: coins(page))
    click(page.market.buttons[1])
    wait(lambda: coins(page))
    enter(page.coins.top, "3")
    assert coins(page, ticked=True) == coins(page)[:3]
    click(dialog.watch_button)
    assert asked == ["binance", "binanceusdm"]
    assert dialog.results == [ExchangeSource("binanceusdm", top=3, url=url)]


@pytest.mark.parametrize(
    ("venue", "choosable"), [("okx-perp", True), ("hyperliquid", False), ("kraken", False)]
)
def test_the_market_is_shown_and_can_be_chosen_where_there_are_two(picker, exchange, wait, venue, choosable):
    page = picker(exchange.source(venue)).exchange
    wait(lambda: coins(page))
    assert (page.market.value(), page.market.isEnabled()) == (venue != "kraken", choosable)
    assert page.source() == exchange.source(venue)


def test_typing_a_perpetual_chooses_perpetuals(qtbot, picker, exchange, wait):
    page = picker(exchange.source("bybit")).exchange
    wait(lambda: coins(page))
    qtbot.keyClicks(page.coins.search, "btc/usdt:usdt, ETH")
    qtbot.keyClick(page.coins.search, Qt.Key.Key_Return)
    wait(lambda: len(coins(page)) == 4)
    assert page.source() == exchange.source("bybit-perp", symbols=("BTC", "ETH"))


def test_the_current_source_comes_back_unchanged(picker, exchange, click, wait):
    current = exchange.source("kraken", history=5_000)
    dialog = picker(current)
    wait(lambda: coins(dialog.exchange))
    assert "keeps only its newest" in dialog.exchange.notice.text()
    click(dialog.watch_button)
    assert dialog.results == [current]


def test_searching_ticking_and_saving_a_watchlist(qtbot, picker, exchange, enter, click, wait):
    dialog = picker(exchange.source("binance"))
    page = dialog.exchange
    wait(lambda: coins(page))
    first, second, third, *_ = coins(page)
    click(page.coins.clear_button)
    assert not dialog.watch_button.isEnabled()
    qtbot.keyClicks(page.coins.search, third.lower())
    assert coins(page) == [third]
    qtbot.mouseClick(page.coins.list.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(9, 8))
    qtbot.keyClicks(page.coins.search, f", {first} {second} GONE")
    qtbot.keyClick(page.coins.search, Qt.Key.Key_Return)
    assert dialog.isVisible()
    assert coins(page, ticked=True) == [third, first, second, "GONE (not listed)"]
    enter(page.watchlist.lineEdit(), "<b>Mine")
    click(page.save_button)

    later = picker()
    qtbot.keyClick(later.exchange.watchlist, Qt.Key.Key_Down)
    wait(lambda: len(coins(later.exchange)) > 4)
    assert later.exchange.source() == page.source()
    assert page.source().symbols == (third, first, second, "GONE")
    click(later.exchange.delete_button)
    assert PreferenceFile().value.watchlists == {}


def test_a_refusal_is_shown_and_can_be_tried_again(picker, exchange, asked, click, wait):
    page = picker(ExchangeSource("binanse", url=exchange.source("binance").url)).exchange
    wait(page.retry_button.isVisible)
    assert "no exchange named" in page.notice.text()
    click(page.retry_button)
    wait(page.retry_button.isVisible)
    assert len(asked) == 2


def test_closing_stops_the_request(picker, monkeypatch, wait):
    stopped = Event()
    monkeypatch.setattr(catalog, "list_markets", lambda source, stop: stop.wait(120) and stopped.set())
    picker(ExchangeSource("binance")).reject()
    wait(stopped.is_set)


def test_an_ambiguous_file_is_settled_and_becomes_recent(qtbot, picker, tmp_path, click, wait):
    times = pd.date_range("2024-02-01", periods=250, freq="h").strftime("%d/%m/%Y %H:%M")
    path = tmp_path / "prices.csv"
    pd.DataFrame({"<i>A": 1.5, "B": 2.5, "EMPTY": None}, times).to_csv(path)
    dialog = picker()
    dialog.show_files(FileSource((str(path),)))
    page = dialog.files
    wait(lambda: "could be" in page.notice.text())
    assert "“Dates”" in page.notice.text() and not dialog.watch_button.isEnabled()
    qtbot.keyClick(page.dates, Qt.Key.Key_Down)
    wait(dialog.watch_button.isEnabled)
    assert page.notice.text().startswith("2 assets and 250 bars of 1h, from 2024-02-01 00:00")
    assert "EMPTY" in page.notes.text()
    click(dialog.watch_button)
    assert dialog.results == [FileSource((str(path),), day_first=True)]

    PreferenceFile().remember(dialog.results[0])
    later = picker()
    later.tabs.setCurrentWidget(later.files)
    qtbot.keyClick(later.files.recent, Qt.Key.Key_Down)
    wait(later.watch_button.isEnabled)
    assert later.files.source() == dialog.results[0].absolute()
    click(later.files.remove_button)
    assert not later.watch_button.isEnabled()


def test_the_demo(qtbot, picker, click):
    dialog = picker()
    bar = dialog.tabs.tabBar()
    qtbot.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(2).center())
    click(dialog.watch_button)
    assert dialog.results == [DemoSource()]
