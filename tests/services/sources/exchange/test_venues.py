"""Every venue in the table, through the real ccxt client."""

import time
from dataclasses import replace
from threading import Event

import ccxt
import numpy as np
import pytest

from services.core.errors import UserError
from services.core.times import DAY_MS, MINUTE_MS
from services.sources.exchange.catalog import list_markets
from services.sources.exchange.history import load_exchange
from services.sources.exchange.venues import VENUES
from services.sources.feed import FeedState, Sealed
from tests.local_exchange import QUICK, LocalExchange
from tests.local_exchange.faults import NOT_FOUND, SERVER_ERROR, failing
from tests.local_exchange.shapes import Reply
from tests.local_exchange.watching import COINS, YEARS_AGO_MS, Watch, assert_same, random_prices

every_venue = pytest.mark.parametrize("venue", VENUES)


@every_venue
def test_history_is_paged_and_polling_goes_on_from_it(venue):
    prices = random_prices(1710, interval_ms=15 * MINUTE_MS)
    with LocalExchange(prices, 1700) as exchange, Watch(exchange.source(venue, history=1600)) as watch:
        watch.until_sealed(prices.times[1699])
        exchange.advance(3)
        watch.until_sealed(prices.times[1702])
        assert watch.until_status(FeedState.LIVE).fresh == 4
    assert_same(watch.sealed, prices[1700 - 719 if venue == "kraken" else 100 : 1703])
    assert [event.news for event in watch.of(Sealed)][:2] == [False, True]
    assert not watch.notices and not watch.corrections
    assert "unknown" not in {request.kind for request in exchange.requests}


@every_venue
def test_daily_bars(venue):
    prices = random_prices(410, interval_ms=DAY_MS)
    with LocalExchange(prices, 400) as exchange:
        assert_same(load_exchange(exchange.source(venue, history=390), timing=QUICK), prices[10:400])


@every_venue
def test_the_picker_lists_trading_coins_by_volume(venue):
    with LocalExchange(random_prices(110), 100) as exchange:
        exchange.book.turnover["SOL"] = 5e9
        exchange.book.inactive.add("ETH")
        catalog = list_markets(exchange.source(venue), Event(), QUICK)
    assert catalog.quotes == (VENUES[venue].quote,)
    assert catalog.top(catalog.quotes[0], 30) == ("SOL", "BTC", "ADA")
    assert {"1m", "5m", "1h", "1d"} <= set(catalog.intervals)
    assert not {"1s", "1w", "3d", "1M"} & set(catalog.intervals)


@every_venue
@pytest.mark.parametrize("reply", [NOT_FOUND, SERVER_ERROR], ids=["404", "500"])
def test_a_server_without_time_or_tickers_is_followed_by_its_candles(venue, reply):
    prices = random_prices(210)
    with LocalExchange(prices, 200) as exchange:
        exchange.dates_by_clock = VENUES[venue].needs_since
        exchange.book.turnover["ADA"] = 1.0
        exchange.hooks.append(failing(reply, kinds={"time", "tickers"}))
        with Watch(exchange.source(venue, top=3, history=150)) as watch:
            watch.until_sealed(prices.times[199])
            exchange.advance(5)
            watch.until_sealed(prices.times[204])
    assert_same(watch.sealed, replace(prices, assets=COINS[:3], closes=prices.closes[:, :3])[50:205])


@every_venue
def test_a_coin_that_is_delisted_while_watched_costs_only_itself(venue):
    prices = random_prices(110)
    timing = replace(QUICK, coin_patience_s=0, markets_s=0 if venue == "bitbank" else 3600)
    with (
        LocalExchange(prices, 100) as exchange,
        Watch(exchange.source(venue, history=50), None, timing) as watch,
    ):
        watch.until_sealed(prices.times[99])
        del exchange.book.closes["SOL"]
        exchange.advance()
        status = watch.until_status(FeedState.LIVE, "No prices for SOL")
    assert status.fresh == 3
    assert [notice.asset for notice in watch.notices] == ["SOL"]


@pytest.mark.parametrize(
    ("venue", "reply"),
    [
        ("bybit", Reply(200, {"retCode": 10006, "retMsg": "Too many visits!"})),
        ("okx", Reply(200, {"code": "50011", "msg": "Too Many Requests", "data": []})),
        ("okx", Reply(200, {"code": "50001", "msg": "Service temporarily unavailable", "data": []})),
        ("kraken", Reply(200, {"error": ["EGeneral:Too many requests"]})),
        ("kraken", Reply(200, {"error": ["EService:Unavailable"]})),
        ("coinbase", Reply(429, {"error": "rate_limit_exceeded"})),
        ("bitbank", Reply(200, {"success": 0, "data": {"code": 10009}})),
    ],
)
def test_errors_in_a_venues_own_words_are_waited_out(venue, reply):
    prices = random_prices(110)
    with LocalExchange(prices, 100) as exchange:
        exchange.hooks.append(failing(reply, kinds={"candles"}, times=9))
        assert_same(load_exchange(exchange.source(venue, history=90), timing=QUICK), prices[10:100])


@every_venue
def test_requests_keep_to_the_pace_that_ccxt_asks_for(venue):
    api = getattr(ccxt, venue.removesuffix("-perp"))()
    asked_s = []
    api.throttle = lambda cost: asked_s.append(cost * api.rateLimit / 1000)
    api.fetch = lambda *request: {}
    symbol = "BTC/USDT:USDT" if VENUES[venue].perpetuals else "BTC/USDT"
    kind = (
        {"swap": True, "linear": True, "contract": True, "type": "swap"} if ":" in symbol else {"spot": True}
    )
    api.set_markets(
        [
            api.safe_market_structure(
                {
                    "id": "X",
                    "symbol": symbol,
                    "base": "BTC",
                    "baseName": "BTC",
                    "quote": "USDT",
                    "settle": "USDT",
                    "stock": False,
                }
                | kind
            )
        ]
    )
    api.fetch_ohlcv(symbol, "1h", api.milliseconds() - DAY_MS, 24)
    assert asked_s[0] == pytest.approx(VENUES[venue].poll_cost * api.rateLimit / 1000)
    assert asked_s[0] < VENUES[venue].request_s < 1.5 * asked_s[0]


def test_requests_are_spaced_out():
    with LocalExchange(random_prices(100)) as exchange:
        began = time.monotonic()
        load_exchange(exchange.source("coinbase", history=50), timing=replace(QUICK, pace=0.5))
    candles = [request for request in exchange.requests if request.kind == "candles"]
    assert candles[-1].at - began >= (len(candles) - 1) * VENUES["coinbase"].request_s * 0.5


def test_an_exchange_outside_the_table_works_on_cautious_defaults():
    prices = random_prices(800)

    def too_old(request):
        if int(request.query.get("startTime", 2**62)) < prices.times[400]:
            return Reply(400, {"code": -1100, "msg": "Candlestick too long ago"})
        return None

    with LocalExchange(prices) as exchange:
        exchange.hooks.append(too_old)
        exchange.book.rewrite = lambda asset, candles: candles[:120]
        assert_same(load_exchange(exchange.source("binanceus", history=700), timing=QUICK), prices[400:])


@pytest.mark.parametrize(
    ("venue", "options", "message"),
    [
        ("binanse", {}, "no exchange named 'binanse'. Did you mean binance"),
        ("bitflyer", {}, "offers no candles"),
        ("coinbase", {"interval": "4h"}, "'4h' cannot be watched on Coinbase. Choose from 1m, 5m"),
        ("binance", {"interval": "1M"}, "'1M' cannot be watched"),
        ("binance", {"history": 3_000_000}, "bars are too many"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(venue, options, message):
    with LocalExchange(random_prices(10)) as exchange, pytest.raises(UserError, match=message):
        load_exchange(exchange.source(venue, **options), timing=QUICK)
    assert not exchange.requests


def test_a_slow_venue_and_a_short_memory_are_stated_before_the_history_is_fetched(caplog):
    coins = [f"C{number}X" for number in range(50)]
    said_before = []
    with LocalExchange(random_prices(30, coins, MINUTE_MS, YEARS_AGO_MS)) as exchange:
        exchange.hooks.append(
            lambda request: said_before.append(caplog.text) if request.kind == "candles" else None
        )
        load_exchange(exchange.source("kraken"), timing=QUICK)
        stated = list_markets(exchange.source("kraken"), Event(), QUICK).cautions(exchange.source("kraken"))
    assert "longer than one 1m bar" in stated[0] and "at most 46 coins" in stated[0]
    assert "keeps only its newest 719" in stated[1]
    assert all(caution in said_before[0] for caution in stated)


@pytest.mark.parametrize("venue", [name for name, venue in VENUES.items() if venue.takes_any_range])
def test_a_long_history_crosses_a_long_halt_and_stops_at_the_listing(venue):
    prices = random_prices(4_000, COINS[:2])
    closes = prices.closes.copy()
    closes[500:3_500, 1] = np.nan
    prices = replace(prices, closes=closes)
    with LocalExchange(prices, 3_999) as exchange:
        assert_same(
            load_exchange(exchange.source(venue, history=1_000_000, symbols=prices.assets), timing=QUICK),
            prices[:3_999],
        )
        assert len(exchange.requests) < 60
