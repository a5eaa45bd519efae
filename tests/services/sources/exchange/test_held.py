"""The coins of the book are followed whatever happens to the watchlist, or to each other."""

import asyncio
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from services.core.errors import UserError
from services.core.events.feed import FeedDied, FeedRecovered
from services.sources.exchange import held as held_module
from services.sources.exchange.download import Downloader
from services.sources.exchange.held import load_held_coins
from services.sources.feed import HeldBars, Sealed
from tests.local_exchange import QUICK, LocalExchange, faults
from tests.local_exchange.faults import failing
from tests.local_exchange.watching import Watch, assert_same, random_prices

PRICES = random_prices(300)
TIMES = PRICES.times
HELD = {"ADA": TIMES[150], "ETH": TIMES[150]}


@pytest.fixture
def exchange():
    with LocalExchange(PRICES, closed_bars=200) as exchange:
        yield exchange


def watching(exchange, held=HELD, timing=QUICK):
    return Watch(exchange.source(symbols=("BTC", "ETH"), history=100), timing=timing, held=held)


def reaches(bar):
    return lambda table: table.through_ms == TIMES[bar]


def whole(bar):
    return lambda table: reaches(bar)(table) and np.isfinite(table.prices.closes).all() and not table.gone


def candle_requests(exchange, since=0):
    return [each.query["symbol"] for each in exchange.requests[since:] if each.kind == "candles"]


def test_held_coins_come_first_and_one_on_the_watchlist_costs_one_request_a_bar(exchange):
    with watching(exchange) as watch:
        watch.until_sealed(TIMES[199])
        assert set(candle_requests(exchange)[:2]) == {"ADAUSDT", "ETHUSDT"}
        seen = len(exchange.requests)
        for bar in (200, 201, 202):
            exchange.advance()
            watch.until_sealed(TIMES[bar])
            table = watch.until_held(whole(bar))
    assert Counter(candle_requests(exchange, seen)) == {"ADAUSDT": 3, "ETHUSDT": 3, "BTCUSDT": 3}
    assert isinstance(watch.of(HeldBars | Sealed)[0], HeldBars)
    assert_same(table.prices, PRICES.select(["ADA", "ETH"])[150:203])
    assert_same(watch.sealed, PRICES.select(["BTC", "ETH"])[100:203])
    assert table.first_ms == HELD


def test_a_change_of_the_book_is_served_between_closes(exchange):
    with watching(exchange, {}) as watch:
        watch.until_sealed(TIMES[199])
        assert not watch.of(HeldBars)
        for held, first_bar in (
            ({"SOL": TIMES[190]}, 190),
            ({"SOL": TIMES[20], "BTC": TIMES[20]}, 20),
            ({"BTC": TIMES[180]}, 180),
            ({"BTC": TIMES[200]}, 199),
        ):
            watch.held = held
            table = watch.until_held(lambda table: table.first_ms == watch.held)
            assert_same(table.prices, PRICES.select(sorted(held))[first_bar:200])
        watch.held = {}
        watch.until_held(lambda table: not table.prices.assets)


def test_late_and_revised_candles_enter_the_table(exchange):
    with watching(exchange) as watch:
        watch.until_held(whole(199))
        exchange.book.closes["ADA"][200] = np.nan
        exchange.book.closes["ETH"][200] *= 10
        exchange.advance()
        assert np.isnan(watch.until_held(reaches(200)).prices.closes[-1, 0])
        exchange.book.closes["ADA"][200], exchange.book.closes["ETH"][200] = PRICES.closes[200, [3, 1]]
        watch.until_held(whole(200))
        exchange.advance()
        assert_same(watch.until_held(whole(201)).prices, PRICES.select(["ADA", "ETH"])[150:202])


@pytest.mark.parametrize("reply", [faults.SERVER_ERROR, faults.HANG], ids=["errors", "hangs"])
def test_a_failing_coin_holds_up_no_other_and_is_picked_up_again(exchange, reply):
    with watching(exchange, timing=replace(QUICK, coin_patience_s=0, timeout_s=0.5, probe_s=0.3)) as watch:
        watch.until_held(whole(199))
        exchange.hooks.append(failing(reply, coin="ADA"))
        exchange.advance(20)
        table = watch.until_held(lambda table: table.gone == {"ADA"} and TIMES[219] in table.prices.times)
        assert np.isnan(table.prices.closes[-20:]).sum(axis=0).tolist() == [20, 0]
        exchange.hooks.clear()
        assert_same(watch.until_held(whole(219)).prices, PRICES.select(["ADA", "ETH"])[150:220])


def test_a_coin_that_has_not_answered_yet_is_told_from_one_without_a_candle(exchange):
    with watching(exchange, timing=replace(QUICK, timeout_s=3600, probe_s=0.1)) as watch:
        watch.until_held(whole(199))
        exchange.hooks.append(failing(faults.HANG, coin="ADA"))
        exchange.book.closes["ETH"][200] = np.nan
        exchange.advance()
        table = watch.until_held(reaches(200))
    assert list(table.first_ms) == ["ETH"] and not table.gone


def test_held_coins_go_on_while_the_watchlist_cannot_load(exchange):
    exchange.hooks.append(failing(faults.HANG, coin="BTC"))
    with watching(exchange, timing=replace(QUICK, timeout_s=3600)) as watch:
        watch.until_held(whole(199))
        exchange.advance(2)
        watch.until_held(whole(201))
    assert not watch.of(Sealed)


def test_unknown_and_halted_coins_are_gone_until_they_trade(exchange):
    sol = exchange.book.closes.pop("SOL")
    exchange.book.inactive.add("ADA")
    with watching(exchange, HELD | {"SOL": TIMES[150]}, replace(QUICK, listing_s=0)) as watch:
        assert watch.until_held(lambda table: len(table.first_ms) == 3).gone == {"ADA", "SOL"}
        exchange.book.inactive.clear()
        exchange.book.closes["SOL"] = sol
        assert_same(watch.until_held(whole(199)).prices, PRICES.select(["ADA", "ETH", "SOL"])[150:200])


def test_the_table_is_bounded(exchange, monkeypatch):
    monkeypatch.setattr(held_module, "MAX_CATCH_UP_BARS", 30)
    with watching(exchange, {"ADA": 0}) as watch:
        watch.until_held(whole(199))
        exchange.advance(5)
        table = watch.until_held(whole(204))
    assert_same(table.prices, PRICES.select(["ADA"])[175:205])
    assert table.first_ms == {"ADA": 0}


def test_with_coins_held_a_first_start_keeps_trying_and_reports_a_dead_feed(exchange):
    exchange.hooks.append(failing(faults.DROP))
    with watching(exchange, timing=replace(QUICK, give_up_s=0.05, dead_s=0.3)) as watch:
        watch.until(lambda: watch.notices)
        exchange.hooks.clear()
        watch.until(lambda: len(watch.notices) == 2)
    assert [type(notice.event) for notice in watch.notices] == [FeedDied, FeedRecovered]
    assert len({notice.incident for notice in watch.notices}) == 1


def test_a_command_loads_only_the_coins_that_it_names(exchange):
    def load(typed):
        return load_held_coins(exchange.source(), typed, {"OLD": -5, "ADA": -3}, lambda *_: None, QUICK)

    names, table = load({"eth/usdt": -3})
    assert names == {"eth/usdt": "ETH"} and table.gone == {"OLD"} and table.through_ms == TIMES[199]
    assert_same(table.prices, PRICES.select(["ADA", "ETH", "OLD"])[195:200])
    assert sorted(candle_requests(exchange)) == ["ADAUSDT", "ETHUSDT"]
    with pytest.raises(UserError, match="Did you mean ETH"):
        load({"ETHH": -1})


def test_a_held_coin_that_comes_back_while_the_history_loads_does_not_end_the_feed(exchange, monkeypatch):
    fetch = Downloader.fetch

    async def outlast_the_fault(downloader, *arguments):
        found = await fetch(downloader, *arguments)
        exchange.hooks.clear()
        while "ETH" in downloader.set_aside:
            await asyncio.sleep(0.01)
        return found

    monkeypatch.setattr(Downloader, "fetch", outlast_the_fault)
    exchange.hooks.append(failing(faults.SERVER_ERROR, coin="ETH"))
    with watching(exchange) as watch:
        watch.until_sealed(TIMES[199])
        exchange.advance()
        watch.until_sealed(TIMES[200])
    assert watch.sealed.closes[-1, 1] == PRICES.closes[200, 1]
