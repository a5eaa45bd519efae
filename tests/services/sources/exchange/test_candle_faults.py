"""Candles that are open, late, revised, repeated, shifted, missing or of another asset."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from services.core.alerts import Kind
from services.core.errors import UserError
from services.core.settings import Settings
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from services.engine.engine import Engine
from services.engine.quality import clean_returns
from services.sources.exchange.clock import GRACE_MS
from services.sources.exchange.history import load_exchange
from services.sources.feed import FeedState, Sealed
from services.wording.alerts import reason
from tests.local_exchange import QUICK, LocalExchange
from tests.local_exchange.book import Candle
from tests.local_exchange.faults import failing
from tests.local_exchange.shapes import Reply
from tests.local_exchange.watching import COINS, Watch, assert_same, random_prices

PRICES = random_prices(700)
TIMES = PRICES.times


@pytest.fixture
def exchange():
    with LocalExchange(PRICES, closed_bars=400) as exchange:
        yield exchange


@pytest.fixture
def watch(exchange):
    """Live, with the first 400 bars sealed."""
    with Watch(exchange.source(history=400)) as watch:
        watch.until_sealed(TIMES[399])
        yield watch


def step_to(bar, exchange, watch, bars_at_once=1):
    while (closed := (exchange.clock.now_ms - TIMES[0]) // HOUR_MS - 1) < bar:
        step = min(bars_at_once, bar - closed)
        exchange.advance(step)
        watch.until_sealed(TIMES[closed + step])


def after_clock_readings(count, exchange, watch):
    seen = len(exchange.requests)
    watch.until(lambda: sum(request.kind == "time" for request in exchange.requests[seen:]) >= count)


def engine_alerts(prices, after_bar=399):
    alerts = Engine(prices.assets, prices.interval_ms, Settings()).advance(prices)
    return [alert for alert in alerts if alert.time_ms > TIMES[after_bar]]


def test_a_candle_is_sealed_only_after_its_end_and_the_grace_period(exchange, watch):
    exchange.clock.set(TIMES[401] + GRACE_MS - 1)
    after_clock_readings(3, exchange, watch)
    assert_same(watch.sealed, PRICES[:400])
    exchange.book.closes["ETH"][400] = 123.0
    exchange.clock.set(TIMES[401] + GRACE_MS)
    watch.until_sealed(TIMES[400])
    assert watch.sealed.times[-1] == TIMES[400] and watch.sealed.closes[-1, 1] == 123.0


def test_a_revised_candle_is_corrected_once_and_never_sealed_again(exchange, watch):
    exchange.book.closes["SOL"][397] *= 1.001
    step_to(403, exchange, watch)
    assert_same(watch.sealed, PRICES[:404])
    assert watch.corrections == {(TIMES[397], "SOL"): PRICES.closes[397, 2] * 1.001}
    assert sum(not isinstance(event, Sealed) and hasattr(event, "prices") for event in watch.events) == 1


def test_a_candle_that_is_a_moment_late_is_waited_for(exchange, watch):
    replies = []

    def late_once(asset, candles):
        replies.append(asset)
        return candles[:-1] if asset == "ADA" and replies.count(asset) == 1 else candles

    exchange.book.rewrite = late_once
    step_to(400, exchange, watch)
    assert_same(watch.sealed, PRICES[:401])


def test_candles_that_are_many_bars_late_come_as_corrections(exchange, watch):
    exchange.book.closes["ADA"][400:] = np.nan
    step_to(440, exchange, watch, bars_at_once=10)
    exchange.book.closes["ADA"][:] = PRICES.closes[:, 3]
    step_to(441, exchange, watch)
    assert watch.corrections == {(TIMES[bar], "ADA"): PRICES.closes[bar, 3] for bar in range(400, 441)}


@pytest.mark.parametrize(("skew_minutes", "side"), [(-7, "ahead of"), (7, "behind")])
def test_a_wrong_clock_on_this_computer_neither_lets_the_open_candle_in_nor_hides_a_closed_one(
    skew_minutes, side
):
    open_ms = int(time.time()) // 60 * MINUTE_MS + skew_minutes * MINUTE_MS
    prices = random_prices(120, interval_ms=MINUTE_MS, start_ms=open_ms - 100 * MINUTE_MS)
    with LocalExchange(prices, 100) as exchange, Watch(exchange.source(history=100)) as watch:
        watch.until_status(FeedState.LIVE, f"This computer's clock is {side} the exchange's")
    assert_same(watch.sealed, prices[:100])


def test_after_sleep_the_missed_bars_come_in_order(exchange, watch):
    exchange.advance(250)
    watch.until_sealed(TIMES[649])
    watch.until_status(FeedState.LIVE)
    assert_same(watch.sealed, PRICES[:650])
    assert not watch.notices


def test_a_clock_that_runs_fast_is_followed():
    exchange = LocalExchange(PRICES, 400, speed=200 * 3600)
    with exchange, Watch(exchange.source(history=20_000)) as watch:
        watch.until_sealed(TIMES[-1])
    assert_same(watch.sealed, PRICES)


def test_a_clock_that_jumps_ahead_and_back_does_not_end_the_polling(exchange, watch):
    now_ms = exchange.clock.now_ms
    exchange.book.rewrite = lambda asset, candles: [each for each in candles if each.time_ms < TIMES[400]]
    exchange.advance(200)
    watch.until_status(FeedState.STALE)
    exchange.clock.set(now_ms)
    after_clock_readings(2, exchange, watch)
    exchange.book.rewrite = lambda asset, candles: candles
    step_to(402, exchange, watch)
    assert_same(watch.sealed, PRICES[:403])


def test_a_watchlist_two_bars_behind_does_not_look_live_while_its_candles_are_awaited(exchange, watch):
    answer = threading.Event()
    exchange.hooks.append(lambda request: request.is_for("SOL") and answer.wait(60) and None)
    exchange.advance(2)
    watch.until_status(FeedState.STALE, "still being fetched")
    answer.set()
    watch.until_sealed(TIMES[401])


def test_an_exchange_whose_clock_is_before_the_stored_bars_does_not_look_live(exchange):
    with Watch(exchange.source(), PRICES[:500]) as watch:
        watch.until_status(FeedState.STALE, "earlier than the newest stored bar")


def test_a_gap_in_all_coins_is_an_outage_and_is_not_asked_for_again_for_ever(exchange, watch):
    for closes in exchange.book.closes.values():
        closes[400:406] = np.nan
    exchange.book.closes["SOL"][406:] *= 1.2
    exchange.advance(6)
    assert watch.until_status(FeedState.STALE, "no candle since").fresh == 0
    step_to(430, exchange, watch, bars_at_once=5)
    assert not set(TIMES[400:406]) & set(watch.sealed.times)
    assert np.isnan(clean_returns(watch.sealed)[400]).all()
    alerts = engine_alerts(watch.sealed.until(TIMES[408]))
    assert ["outage" in reason(alert) for alert in alerts if alert.kind is Kind.DATA] == [True]
    assert (Kind.BREAK, "SOL") not in {(alert.kind, alert.asset) for alert in alerts}
    newest = [request for request in exchange.requests if request.kind == "candles"][-1]
    assert int(newest.query["startTime"]) > TIMES[406]


def test_a_thin_and_a_silent_coin_stay_aligned_and_hold_up_nobody(exchange):
    closes = exchange.book.closes
    closes["ADA"][np.random.default_rng(1).random(700) < 0.5] = np.nan
    closes["SOL"][300:] = np.nan
    # Waiting even once for either of them would outlast the test.
    timing = replace(QUICK, late_s=3600)
    with Watch(exchange.source("kraken", symbols=COINS, history=400), timing=timing) as watch:
        watch.until_sealed(TIMES[399])
        step_to(410, exchange, watch)
        assert watch.until_status(FeedState.LIVE).fresh == 2 + np.isfinite(closes["ADA"][410])
    assert_same(watch.sealed, replace(PRICES, closes=np.column_stack(list(closes.values())))[:411])


def test_a_redenomination_is_a_data_notice_but_a_crash_is_not_hidden(exchange, watch):
    closes = exchange.book.closes
    closes["SOL"][402:406] = np.nan
    closes["SOL"][406:] *= 1000
    closes["ADA"][420:] *= np.maximum(0.7 ** np.arange(1, 281), 0.1)
    step_to(440, exchange, watch, bars_at_once=3)
    alerts = engine_alerts(watch.sealed)
    assert {alert.kind for alert in alerts if alert.asset == "SOL"} == {Kind.DATA}
    assert any(alert.asset == "SOL" and "redenomination" in reason(alert) for alert in alerts)
    assert Kind.BREAK in {alert.kind for alert in alerts if alert.asset == "ADA"}


def test_a_renamed_ticker_is_retired_and_not_joined_to_its_successor(exchange):
    exchange.book.closes["SOL2"] = exchange.book.closes.pop("SOL")
    exchange.book.turnover["SOL2"] = 1e10
    with Watch(exchange.source(), PRICES[:400]) as restarted:
        restarted.until_status(FeedState.LIVE, "No prices for SOL")
        step_to(402, exchange, restarted)
    assert restarted.sealed.assets == COINS and np.isnan(restarted.sealed.closes[:, 2]).all()
    assert [(notice.asset, "no longer lists it" in reason(notice)) for notice in restarted.notices] == [
        ("SOL", True)
    ]


def test_a_ticker_that_became_another_asset_leaves_the_stored_past_alone(exchange):
    exchange.book.closes["SOL"] = 3 * random_prices(700, seed=5).closes[:, 0] + 1000
    exchange.advance(3)
    with Watch(exchange.source(), PRICES[:400]) as watch:
        watch.until_sealed(TIMES[402])
        step_to(440, exchange, watch, bars_at_once=4)
    assert not watch.corrections
    assert [(notice.asset, "another asset" in reason(notice)) for notice in watch.notices] == [("SOL", True)]
    assert np.isnan(watch.sealed.closes[:20, 2]).all() and np.isfinite(watch.sealed.closes[20:]).all()
    engine = Engine(COINS, HOUR_MS, Settings())
    engine.advance(PRICES[:400])
    assert {alert.kind for alert in engine.advance(watch.sealed) if alert.asset == "SOL"} - {
        Kind.RESOLVED
    } == {Kind.DATA}


def test_a_dead_pair_that_still_answers_is_not_among_the_most_traded(exchange):
    exchange.book.inactive.add("BTC")
    exchange.book.closes["ETH"][200:] = np.nan
    assert load_exchange(exchange.source(top=2, history=400), timing=QUICK).assets == ("SOL", "ADA")
    with pytest.raises(UserError, match="BTC/USDT is not trading on Binance"):
        load_exchange(exchange.source(symbols=("btc", "sol")), timing=QUICK)


def test_a_halt_in_the_list_of_markets_is_reported_once_and_ends_by_itself(exchange):
    with Watch(exchange.source(history=400), timing=replace(QUICK, markets_s=0)) as watch:
        watch.until_sealed(TIMES[399])
        exchange.book.inactive.add("ETH")
        exchange.book.closes["ETH"][400:520] = np.nan
        step_to(518, exchange, watch, bars_at_once=20)
        exchange.book.inactive.clear()  # The list is read after a poll, so this is known by bar 520.
        step_to(521, exchange, watch)
    assert [(notice.asset, "stopped trading" in reason(notice)) for notice in watch.notices] == [
        ("ETH", True)
    ]
    assert_same(watch.sealed[520:], PRICES[520:522])


@pytest.mark.parametrize("venue", ["binance", "coinbase"])
@pytest.mark.parametrize("order", [1, -1])
def test_of_repeated_rows_the_one_with_most_volume_counts(exchange, venue, order):
    def doubled(asset, candles):
        pairs = [(each, Candle(each.time_ms, each.close * 2, each.volume / 2))[::order] for each in candles]
        return [
            row for index, pair in enumerate(pairs) for row in (pair if index % 7 == 3 else [candles[index]])
        ]

    exchange.book.rewrite = doubled
    with Watch(exchange.source(venue, history=400)) as watch:
        watch.until_sealed(TIMES[399])
        step_to(405, exchange, watch)
    assert_same(watch.sealed, PRICES[:406])
    assert not watch.corrections


def test_rows_without_a_usable_price_are_holes(exchange):
    exchange.book.closes["ETH"][[390, 391, 392]] = 0.0, -5.0, np.inf
    closes = load_exchange(exchange.source(history=400), timing=QUICK).closes
    assert np.argwhere(np.isnan(closes)).tolist() == [[390, 1], [391, 1], [392, 1]]


def test_days_that_begin_in_another_time_zone_are_refused_and_not_rounded():
    with LocalExchange(random_prices(300, interval_ms=DAY_MS)) as exchange:
        exchange.book.times -= 8 * HOUR_MS
        with pytest.raises(UserError, match=r"do not begin on the UTC grid, the first at .*T16:00"):
            load_exchange(exchange.source("okx"), timing=QUICK)
    assert {request.query["bar"] for request in exchange.requests if request.kind == "candles"} == {"1Dutc"}


def test_candles_off_the_grid_after_maintenance_are_set_aside_and_counted(exchange, watch):
    exchange.book.times[400:403] += 28 * MINUTE_MS + 15_000
    exchange.advance(4)
    watch.until_sealed(TIMES[403])
    step_to(406, exchange, watch)
    assert watch.sealed.times[400:].tolist() == TIMES[403:407].tolist()
    assert [
        "sent 12 candles that do not begin on the UTC grid" in reason(notice) for notice in watch.notices
    ] == [True]


def test_when_since_is_not_honoured_paging_stops_and_the_true_length_is_stated(caplog):
    prices = random_prices(9000)
    with LocalExchange(prices) as exchange:
        true_candles = exchange.book.candles
        exchange.book.candles = lambda asset, interval_ms, *span: true_candles(asset, interval_ms)[-1000:]
        loaded = load_exchange(exchange.source("bybit", history=9000), timing=QUICK)
    assert_same(loaded, prices[-1000:])
    assert "Bybit has only 1,000 1h bars" in caplog.text
    assert sum(request.kind == "candles" for request in exchange.requests) <= 3 * len(COINS)


def test_a_reply_that_is_empty_by_a_glitch_leaves_no_hole(exchange):
    exchange.hooks.append(failing(Reply(200, []), coin="ETH", times=1))
    assert_same(load_exchange(exchange.source(history=400), timing=QUICK), PRICES[:400])


def test_an_empty_page_is_not_the_end_of_the_history():
    prices = random_prices(1000)
    with LocalExchange(prices) as exchange:
        exchange.book.closes["ETH"][200:900] = np.nan
        loaded = load_exchange(exchange.source("okx", history=1000), timing=QUICK)
    np.testing.assert_array_equal(loaded.closes[:, 1], exchange.book.closes["ETH"])


def test_a_restart_fetches_only_an_overlap_and_what_is_missing(exchange):
    exchange.book.closes["BTC"][349] *= 1.002
    with Watch(exchange.source(top=2), PRICES[:350]) as watch:
        watch.until_sealed(TIMES[399])
    assert_same(watch.sealed, PRICES[350:400])
    assert all(event.news for event in watch.of(Sealed))
    assert list(watch.corrections) == [(TIMES[349], "BTC")]
    asked = [int(request.query["startTime"]) for request in exchange.requests if request.kind == "candles"]
    assert asked == [TIMES[340]] * len(COINS)


@pytest.mark.parametrize(("venue", "first_bar", "notices"), [("coinbase", 100, 0), ("kraken", 3000 - 719, 1)])
def test_a_long_absence_is_caught_up_as_far_as_the_venue_remembers(venue, first_bar, notices):
    prices = random_prices(3000)
    with LocalExchange(prices) as exchange, Watch(exchange.source(venue), prices[:100]) as watch:
        watch.until_sealed(prices.times[-1])
    assert_same(watch.sealed, prices[first_bar:])
    assert ["too far back" in reason(notice) for notice in watch.notices] == [True] * notices
