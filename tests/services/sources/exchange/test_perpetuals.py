"""Perpetuals on each venue: markets, funding, volume, lots, quotes and rate limits."""

import json
from dataclasses import replace
from threading import Event

import ccxt
import numpy as np
import pytest

from main import main
from services.core.errors import UserError
from services.core.paths import data_dir
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from services.sources.exchange import funding, network
from services.sources.exchange.allowance import AllowanceMeter
from services.sources.exchange.assumptions import CheckOutcome, check_venue
from services.sources.exchange.catalog import list_markets
from services.sources.exchange.choosing import settled
from services.sources.exchange.held import load_held_coins
from services.sources.exchange.history import load_exchange
from services.sources.exchange.venues import VENUES
from services.sources.feed import FeedState, HeldBars, MarketTerms, Quoted
from services.sources.spec import PERPETUALS_ONLY, ExchangeSource, market_id, title
from tests.local_exchange import QUICK, LocalExchange, faults
from tests.local_exchange.faults import failing
from tests.local_exchange.limits import RateLimits
from tests.local_exchange.shapes import Reply
from tests.local_exchange.watching import COINS, Watch, assert_same, random_prices, with_funding

PERPETUALS = [name for name, venue in VENUES.items() if venue.perpetuals]
every_perpetual = pytest.mark.parametrize("venue", PERPETUALS)
QUOTING = replace(QUICK, quote_s=0.02)


def changing_period(column, hour):
    """ETH goes from 8 hours to 1 and then to 4, and SOL pays hourly."""
    return (8, 8 if hour < 600 else 1 if hour < 1000 else 4, 1, 8)[column]


PRICES = with_funding(random_prices(1300), changing_period)
PRICES = replace(PRICES, volumes=np.random.default_rng(0).uniform(1, 2, PRICES.closes.shape))
TIMES = PRICES.times


@pytest.fixture
def exchange():
    with LocalExchange(PRICES, 1200) as exchange:
        yield exchange


def assert_funded(prices, expected):
    np.testing.assert_array_equal(prices.funding_per_bar()[1:], expected.funding_per_bar()[1:])


def held_bars(source, held):
    return load_held_coins(source, {}, held, lambda *_: None, QUICK)[1].prices


@every_perpetual
def test_a_load_brings_funding_by_its_times_volume_in_coins_and_lots(exchange, venue):
    exchange.book.contract_sizes["BTC"] = 0.01
    prices = load_exchange(exchange.source(venue, history=1100), timing=QUICK)
    assert_same(prices, PRICES[100:1200])
    assert_funded(prices, PRICES[100:1200])
    np.testing.assert_array_equal(prices.volumes, PRICES.volumes[100:1200])
    assert prices.lots == dict.fromkeys(COINS, 0.001) | ({"BTC": 0.00001} if venue == "okx-perp" else {})
    assert "unknown" not in {request.kind for request in exchange.requests}


@every_perpetual
def test_the_live_feed_keeps_the_funding_of_the_book_and_the_watchlist_up_to_date(exchange, venue):
    source = exchange.source(venue, symbols=("BTC", "ETH"), history=100)
    with Watch(source, held={"ETH": TIMES[500], "SOL": TIMES[500]}) as watch:
        for last in (1199, 1200, 1219):
            exchange.clock.set(TIMES[last] + HOUR_MS + MINUTE_MS)
            watch.until_sealed(TIMES[last])
            wanted = PRICES.select(["ETH", "SOL"])[500 : last + 1].funding_per_bar()[1:]
            watch.until_held(
                lambda table, rates=wanted: np.array_equal(table.prices.funding_per_bar()[1:], rates)
            )
        wanted = PRICES.select(["BTC", "ETH"])[1100:1220].funding_per_bar()
        watch.until(
            lambda: np.array_equal(watch.of(MarketTerms)[-1].added_to(watch.sealed).funding_per_bar(), wanted)
        )


def test_a_coin_that_is_bought_gets_its_funding_ahead_of_the_watchlists_queue(exchange, monkeypatch):
    refused = Event()

    def spend(meter, weight, share):
        """All but the book's reserve is used up."""
        return 0 if share == 1 else refused.set() or 600

    monkeypatch.setattr(AllowanceMeter, "spend", spend)
    with Watch(exchange.source("binanceusdm", symbols=("BTC", "ETH"), history=100)) as watch:
        assert refused.wait(60)
        watch.held = {"BTC": TIMES[1150]}
        wanted = PRICES.select(["BTC"])[1150:1200].funding_per_bar()[1:]
        watch.until_held(lambda table: np.array_equal(table.prices.funding_per_bar()[1:], wanted))
        exchange.advance(1)
        watch.until_sealed(TIMES[1200])


def test_a_payment_that_is_published_late_is_asked_for_again(exchange):
    times, rates = exchange.book.funding["SOL"]
    exchange.book.funding["SOL"] = times[:1199], rates[:1199]
    with Watch(exchange.source("bybit-perp"), held={"SOL": TIMES[1190]}) as watch:
        watch.until_held(lambda table: table.prices.funding_per_bar()[-1] == 0)
        exchange.book.funding["SOL"] = times, rates
        watch.until_held(lambda table: table.prices.funding_per_bar()[-1] == rates[1199])


def test_funding_that_the_venue_has_forgotten_is_kept_and_a_damaged_archive_is_replaced():
    prices = with_funding(random_prices(200, ("BTC",), DAY_MS))
    with LocalExchange(prices, 80) as exchange:
        source, held = exchange.source("okx-perp"), {"BTC": int(prices.times[0])}
        assert_funded(held_bars(source, held), prices[:80])
        exchange.advance(80)
        assert_funded(held_bars(source, held), prices[:160])
        (archive,) = data_dir().glob("funding-*")
        archive.write_text("no database")
        rates = held_bars(source, held).funding_per_bar()
    assert np.isnan(rates[:60]).all() and np.isfinite(rates[70:]).all()


@pytest.mark.parametrize("reply", [faults.NOT_FOUND, faults.SERVER_ERROR], ids=["404", "500"])
def test_prices_do_not_depend_on_funding(exchange, reply, caplog):
    exchange.hooks.append(failing(reply, {"funding"}))
    prices = load_exchange(exchange.source("binanceusdm", history=100), timing=QUICK)
    assert_same(prices, PRICES[1100:1200])
    assert prices.funding is None and "a flat rate stands in" in caplog.text


@every_perpetual
def test_the_top_goes_by_turnover_and_leaves_out_stocks_unless_they_are_named(venue):
    stock = "XYZ-TSLA" if venue == "hyperliquid" else "TSLA"
    with LocalExchange(random_prices(60, (stock, "BTC", "ETH", "SOL"))) as exchange:
        exchange.book.stocks.add(stock)
        exchange.book.contract_sizes |= {"BTC": 100, "SOL": 0.01}
        assert load_exchange(exchange.source(venue, top=2), timing=QUICK).assets == ("BTC", "ETH")
        assert list_markets(exchange.source(venue), Event(), QUICK).top(VENUES[venue].quote, 9) == COINS[:3]
        named = exchange.source(venue, symbols=(stock.lower().replace("-", ":"), "btc"))
        assert load_exchange(named, timing=QUICK).assets == (stock, "BTC")


def test_a_builders_coin_that_is_bought_meanwhile_is_followed_and_quoted():
    prices = random_prices(60, ("BTC", "ETH", "XYZ-TSLA"))
    with LocalExchange(prices) as exchange, Watch(exchange.source("hyperliquid"), timing=QUOTING) as watch:
        watch.until_sealed(prices.times[-1])
        watch.held = {"XYZ-TSLA": -5}
        watch.until_held(lambda table: len(table.prices) == 5 and not table.gone)
        watch.until(lambda: any("XYZ-TSLA" in each.quotes for each in watch.of(Quoted)))
    assert not any(table.gone for table in watch.of(HeldBars))


def test_all_programs_share_an_allowance_and_the_book_has_a_reserve(home):
    source, allowance = ExchangeSource("hyperliquid"), VENUES["hyperliquid"].allowance
    first, second = (AllowanceMeter(source, allowance, pace=1) for _ in range(2))
    assert first.spend(1_000, share=0.9) == 0
    assert 0 < second.spend(100, share=0.9) <= allowance.window_s
    assert second.spend(100, share=1) == 0 and first.spend(101, share=1) > 0
    (shared,) = home.glob("allowance-*.json")
    shared.write_text("[[")
    assert second.spend(101, share=1) > 0


@pytest.mark.parametrize("venue", VENUES)
def test_quotes_follow_the_tickers_and_never_enter_a_bar(exchange, venue):
    source = exchange.source(venue, symbols=("BTC", "ETH"), history=50)
    with Watch(source, timing=QUOTING, held={"ADA": -1}) as watch:
        watch.until_sealed(TIMES[1199])
        exchange.book.quotes["ADA"] = 77.0
        watch.until(lambda: any(each.quotes["ADA"].price == 77 for each in watch.of(Quoted)))
        # bitbank needs a request for each coin, which only a held one is worth.
        watch.until(lambda: len(watch.of(Quoted)[-1].quotes) == (1 if venue == "bitbank" else 3))
    assert TIMES[1200] < watch.of(Quoted)[-1].quotes["ADA"].time_ms < TIMES[1201]
    assert_same(watch.sealed, PRICES.select(["BTC", "ETH"])[1150:1200])


def test_failing_tickers_send_no_quote_and_do_not_disturb_the_candles(exchange):
    with Watch(exchange.source("okx-perp", symbols=COINS, history=50), timing=QUOTING) as watch:
        watch.until(lambda: watch.of(Quoted))
        exchange.hooks.append(failing(faults.SERVER_ERROR, {"tickers"}))
        seen = len(exchange.requests)
        watch.until(lambda: sum(each.kind == "tickers" for each in exchange.requests[seen:]) > 3)
        quoted = len(watch.of(Quoted))
        exchange.advance()
        watch.until_sealed(TIMES[1200])
    assert len(watch.of(Quoted)) == quoted
    assert FeedState.OFFLINE not in {getattr(event, "state", None) for event in watch.events}


def test_a_stray_trade_is_held_within_the_book_and_an_old_ticker_is_no_quote(exchange):
    def ticker(coin, last, age_ms):
        book = {"bidPx": "99", "askPx": "101", "ts": str(exchange.clock.now_ms - age_ms)}
        return {"instType": "SWAP", "instId": f"{coin}-USDT-SWAP", "last": last} | book

    rows = [ticker("BTC", "10", 0), ticker("ETH", "100", 2 * HOUR_MS), ticker("SOL", "100.5", 0)]
    exchange.hooks.append(failing(Reply(200, {"code": "0", "data": rows}), {"tickers"}))
    with Watch(exchange.source("okx-perp", symbols=COINS, history=50), timing=QUOTING) as watch:
        quotes = watch.until(lambda: watch.of(Quoted))[0].quotes
    assert {coin: quote.price for coin, quote in quotes.items()} == {"BTC": 99, "SOL": 100.5}


def test_a_mirror_without_book_tickers_is_asked_for_the_full_ones(exchange):
    exchange.hooks.append(lambda request: faults.NOT_FOUND if "bookTicker" in request.target else None)
    with Watch(exchange.source("binanceusdm", history=50), timing=QUOTING) as watch:
        watch.until(lambda: len(watch.of(Quoted)) > 3)
    assert sum("bookTicker" in request.target for request in exchange.requests) == 1


@every_perpetual
def test_no_request_is_throttled_at_the_documented_limits(venue):
    """Time runs twenty times as fast. Hyperliquid's history and funding weigh several minutes' allowance."""
    coins = [f"C{number}X" for number in range(30)]
    prices = with_funding(random_prices(1510, coins, 5 * MINUTE_MS), lambda *_: 1)
    timing = replace(QUICK, pace=0.05, quote_s=0.15, clock_s=0.1)
    with LocalExchange(prices, 1500) as exchange:
        # Shorter, as a busy computer bunches up requests that left in good time.
        exchange.limits = RateLimits(pace=0.04)
        source = exchange.source(venue, history=1500 if venue == "hyperliquid" else 400)
        with Watch(source, timing=timing, held={"C1X": -500}) as watch:
            watch.until_sealed(prices.times[1499])
            exchange.advance()
            watch.until_sealed(prices.times[1500])
    assert not exchange.limits.throttled


def test_hyperliquids_defaults_fit_in_one_minutes_allowance(capsys):
    prices = random_prices(1000, [f"C{number}X" for number in range(40)], 5 * MINUTE_MS)
    with LocalExchange(prices) as exchange:
        exchange.limits = RateLimits()
        assert main(["prices", "--exchange", "hyperliquid", "--url", exchange.url]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines), lines[0].count(",")) == (841, 30)
    assert not exchange.limits.throttled and exchange.requests[-1].at - exchange.requests[0].at < 60


@pytest.mark.parametrize(
    ("options", "market"),
    [
        ({"exchange": "binance", "symbols": ("BTC/USDT:USDT", "ETH")}, "binanceusdm"),
        ({"exchange": "okx", "symbols": ("btc-usdt-swap",)}, "okx-perp"),
        ({"exchange": "bybit", "symbols": ("BTCUSDT.P",)}, "bybit-perp"),
        ({"exchange": "bybit", "symbols": ("PERP", "BTC/USDT")}, "bybit"),
        ({"exchange": "hyperliquid", "market": "perp"}, "hyperliquid"),
    ],
)
def test_a_name_that_means_a_perpetual_chooses_perpetuals(options, market):
    source = settled(ExchangeSource(**options))
    assert market_id(source) == market and ("spot" if market == "bybit" else "perp") in title(source)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("prices --exchange bybit --market spot --symbols BTC/USDT:USDT,ETH", "is a perpetual, but --market"),
        ("prices --exchange hyperliquid --market spot", "perpetuals only"),
        ("prices --exchange kraken --market perp", "no perpetuals"),
        ("prices --exchange okx --interval 1h --symbols BTC/USDT:USDT-250328,ETH", "dated or inverse"),
    ],
)
def test_a_market_that_cannot_be_meant_is_refused(exchange, capsys, words, message):
    assert main([*words.split(), "--url", exchange.url]) == 1
    assert message in capsys.readouterr().err


def test_a_perpetual_is_never_priced_as_spot(exchange, capsys):
    with pytest.raises(UserError, match="Use --market perp"):
        load_held_coins(exchange.source("bybit"), {"BTC/USDT:USDT": -1}, {}, lambda *_: None, QUICK)
    source = [
        "--exchange",
        "bybit",
        "--interval",
        "1h",
        "--history",
        "400",
        "--top",
        "2",
        "--url",
        exchange.url,
    ]
    assert main(["pair", "BTC/USDT:USDT", "eth/usdt:usdt", *source, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["b"] == "ETH"
    assert {each.query["category"] for each in exchange.requests if each.kind == "candles"} == {"linear"}


def test_the_exchanges_without_spot_are_those_that_ccxt_knows():
    has = {name: getattr(ccxt, name).describe(getattr(ccxt, name)())["has"] for name in PERPETUALS_ONLY}
    with_spot = ["extended", "hyperliquid"] if ccxt.__version__.startswith("4.5.") else ["hyperliquid"]
    assert sorted(name for name in has if has[name]["spot"] or not has[name]["swap"]) == with_spot


def test_an_exchange_that_trades_in_its_home_currency_is_watched_in_it():
    assert settled(ExchangeSource("upbit")).quote == "KRW"
    assert settled(ExchangeSource("upbit", symbols=("ETH/BTC", "SOL"))).quote is None


def test_a_reply_without_end_is_cut_off(exchange, monkeypatch):
    monkeypatch.setattr(network, "MAX_REPLY_BYTES", 1_000_000)
    exchange.hooks.append(failing(Reply(200, " " * 3_000_000), {"markets"}))
    with pytest.raises(UserError, match="a reply of more than 1 MB"):
        load_exchange(exchange.source(), timing=replace(QUICK, give_up_s=0))


def checked(spoil=lambda exchange: None, venue="bybit-perp"):
    results = []
    with LocalExchange(with_funding(random_prices(2500), changing_period), 2400) as exchange:
        spoil(exchange)
        held = check_venue(exchange.source(venue), results.append, replace(QUICK, give_up_s=0.1))
    failed = [result.subject for result in results if result.outcome is CheckOutcome.FAILED]
    assert held == (not failed)
    return failed


@pytest.mark.parametrize("venue", VENUES)
def test_every_assumption_holds_on_the_local_exchange(venue):
    assert checked(venue=venue) == []


def rewriting(change):
    return lambda exchange: setattr(exchange.book, "rewrite", lambda asset, candles: change(candles))


@pytest.mark.parametrize(
    ("spoil", "failed"),
    [
        (rewriting(lambda candles: candles[-200:]), ["paging"]),
        (
            rewriting(lambda candles: [each._replace(volume=100 * each.volume) for each in candles]),
            ["volume"],
        ),
        (lambda exchange: exchange.book.quotes.update(BTC=0.1), ["quotes"]),
        (lambda exchange: exchange.book.funding.clear(), ["funding"]),
        (
            lambda exchange: exchange.hooks.append(failing(faults.NOT_FOUND, {"tickers"})),
            ["tickers", "quotes"],
        ),
        (lambda exchange: exchange.hooks.append(failing(faults.REGION_BLOCK)), ["markets"]),
    ],
)
def test_a_check_names_what_does_not_hold(spoil, failed):
    assert checked(spoil) == failed


def test_the_check_command_prints_a_report_and_fails_when_an_assumption_does(exchange, capsys):
    words = ["check", "--exchange", "okx", "--market", "perp", "--interval", "1h", "--url", exchange.url]
    exchange.book.funding.clear()
    assert main(words) == 1
    report, error = capsys.readouterr()
    assert "ccxt 4." in report and "okx perp 1h" in report and "Not all assumptions held" in error
    assert "paging   ok" in report and "funding  FAILED" in report


def test_a_history_longer_than_a_catch_up_has_all_of_its_funding(exchange, monkeypatch):
    monkeypatch.setattr(funding, "MAX_CATCH_UP_BARS", 200)
    assert_funded(load_exchange(exchange.source("bybit-perp", history=1100), timing=QUICK), PRICES[100:1200])
