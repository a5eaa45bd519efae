"""The bookkeeper by itself, with bars that the test hands it."""

import errno
from dataclasses import replace

import pytest

from services.book.changes import Add, AddFills
from services.book.recording import fills_of, new_watch, open_position
from services.core.book import Measure
from services.core.events.book import StopCrossed, WatchIdle
from services.core.paths import write_atomically
from services.core.positions import Levels, Order, Rules
from services.core.times import HOUR_MS
from services.monitor.bookkeeper import Bookkeeper
from services.notify.message import compose
from services.sources.spec import ExchangeSource
from services.store import mirrored
from tests.services.monitor.guarding import PAST, calm_market
from tests.services.monitor.helpers import all_held, market, unbroken

PRICES = calm_market()
SOURCE = ExchangeSource("bybit", "1h", market="perp")
LOSS = Rules(Levels(None, None, None), stop_loss=100)


def long(asset, prices=PRICES[:PAST]):
    return open_position(prices, [Order(asset, 10)], rules=LOSS)


def stops_after_a_dip(positions):
    """The stops that are news once all coins have fallen in one bar, and recovered over the next two."""
    closes = PRICES.closes.copy()
    closes[PAST : PAST + 2] *= [[0.8], [0.86]]
    keeper = Bookkeeper(SOURCE)
    keeper.step(Add(tuple(positions)))
    keeper.take_held(all_held(replace(PRICES, closes=closes)[: PAST + 5]))
    keeper.step()
    return [alert for alert in keeper.take_news() if isinstance(alert.event, StopCrossed)]


def test_a_stop_in_the_long_bar_during_which_a_position_was_recorded_is_news():
    short_ms = HOUR_MS // 12
    entry = PRICES[PAST - 1 : PAST]
    short_bars = replace(entry, times=entry.times + HOUR_MS + 3 * short_ms, interval_ms=short_ms)
    position = open_position(short_bars, [Order("ETH", 10)], int(short_bars.times[0]), LOSS)
    (stop,) = stops_after_a_dip([position])
    assert stop.time_ms == PRICES.times[PAST]


def test_a_message_names_the_positions_that_it_has_no_room_for():
    stops = stops_after_a_dip(long(asset) for asset in PRICES.assets for _ in range(3))
    last_line = compose(stops, "Bybit").body.splitlines()[-1]
    assert last_line.startswith("and ") and last_line.endswith("ADA, DOT")


def test_a_copy_that_cannot_be_written_neither_hides_the_book_nor_repeats_a_trade(monkeypatch):
    def no_room_for_a_copy(path, content):
        if path.suffix == ".copy":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_atomically(path, content)

    keeper, position = Bookkeeper(SOURCE), long("ETH")
    keeper.step(Add((position,)))
    with monkeypatch.context() as patch:
        patch.setattr(mirrored, "write_atomically", no_room_for_a_copy)
        keeper.step(AddFills(position.id, fills_of(PRICES[:PAST], [Order("ETH", 5)])))
        assert not keeper.unsaved and Bookkeeper(SOURCE).view.held_assets == {"ETH"}
    Bookkeeper(SOURCE).step(Add((long("SOL"),)))
    keeper.step()
    assert keeper.view.book.find(position.id).held[0].quantity == pytest.approx(15)


@pytest.mark.parametrize(("absent", "told"), [([401, 402, 430, 431], [401, 430]), (range(401, 440), [401])])
def test_a_rule_that_cannot_be_checked_says_so_once_in_each_outage(absent, told):
    """One monitor checks the rule throughout. Another, whose watchlist lacks the coin, runs in `absent`."""
    prices = market(440)
    whole, lacking = unbroken(prices)[0], unbroken(prices.select(prices.assets[1:]))[0]
    checking, idle = Bookkeeper(SOURCE), Bookkeeper(SOURCE)
    checking.step(Add(watches=(new_watch(prices[:PAST], Measure.KL_SCORE, ["SOL"], 1e6, True),)))
    for bar in range(PAST, len(prices)):
        for keeper, history in [(checking, whole), (idle, lacking)][: 1 + (bar in absent)]:
            keeper.take_held(all_held(prices[: bar + 1]))
            keeper.take_history(history[: bar + 1])
            keeper.step()
    checking.step()
    assert [(type(alert.event), alert.time_ms) for alert in checking.take_news()] == [
        (WatchIdle, prices.times[bar]) for bar in told
    ]
