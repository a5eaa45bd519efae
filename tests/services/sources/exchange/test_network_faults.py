"""Servers that are slow, down, hostile to our pace or not the exchange at all."""

import gc
import logging
import socket
import time
from dataclasses import replace

import aiohttp
import numpy as np
import pytest
from msgspec.structs import replace as replace_source

from services.core.alerts import Kind, Severity
from services.core.errors import UserError
from services.sources.exchange.history import load_exchange
from services.sources.feed import FeedState
from services.wording.alerts import reason
from tests.local_exchange import QUICK, LocalExchange, faults
from tests.local_exchange.faults import failing
from tests.local_exchange.shapes import Reply
from tests.local_exchange.watching import Watch, assert_same, random_prices, wait_for
from tests.local_network import socks_proxy

PRICES = random_prices(200)
TIMES = PRICES.times
IMPATIENT = replace(QUICK, give_up_s=0.2)


@pytest.fixture
def exchange():
    with LocalExchange(PRICES, closed_bars=100) as exchange:
        yield exchange


@pytest.fixture
def refusing_url():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (faults.SERVER_ERROR, "is unavailable (HTTP 500)"),
        (faults.MAINTENANCE, "is down for maintenance"),
        (faults.CAPTIVE_PORTAL, "login page"),
        (faults.CUT_OFF, "something other than prices"),
        (faults.RATE_LIMIT, "asks for fewer requests"),
        (faults.NOT_FOUND, "HTTP 404"),
        (faults.DROP, "cannot be reached"),
        (faults.HANG, "did not answer in time"),
    ],
)
@pytest.mark.parametrize("kinds", [None, {"candles"}], ids=["everything", "candles"])
def test_an_outage_is_shown_and_leaves_no_hole(exchange, reply, words, kinds):
    timing = replace(QUICK, timeout_s=0.3 if reply is faults.HANG else 10, coin_patience_s=0)
    with Watch(exchange.source(history=100), timing=timing) as watch:
        watch.until_sealed(TIMES[99])
        exchange.hooks.append(failing(reply, kinds))
        exchange.advance(5)
        watch.until_status(FeedState.OFFLINE, words)
        seen = len(exchange.requests)
        watch.until(
            lambda: reply is faults.HANG or len(exchange.requests) > seen + (10 if kinds is None else 40)
        )
        exchange.hooks.clear()
        watch.until_sealed(TIMES[104])
        watch.until_status(FeedState.LIVE)
    assert_same(watch.sealed, PRICES[:105])


def test_back_off_grows_and_holds_for_all_coins_together(exchange):
    exchange.hooks.append(failing(faults.SERVER_ERROR, kinds={"candles"}))
    with pytest.raises(UserError, match="Gave up after"):
        load_exchange(exchange.source(), timing=replace(QUICK, retry_s=0.05, longest_retry_s=9, give_up_s=1))
    # Pauses of 0.05, 0.1, 0.2 and 0.4 s and the rest of the second make six rounds.
    assert sum(request.kind == "candles" for request in exchange.requests) <= 6 * len(PRICES.assets)


def test_retry_after_is_obeyed(exchange):
    exchange.hooks.append(failing(Reply(429, "Slow down", (("Retry-After", "1"),)), {"markets"}, times=1))
    assert_same(load_exchange(exchange.source(history=100), timing=QUICK), PRICES[:100])
    assert exchange.requests[1].at - exchange.requests[0].at >= 1


def test_a_ban_stops_all_requests_until_its_end_also_after_a_restart(exchange):
    source = exchange.source(history=100)
    with Watch(source) as watch:
        watch.until_sealed(TIMES[99])
        exchange.hooks.append(failing(faults.ban(exchange.clock.now_ms + 7_230_000), times=1))
        status = watch.until_status(FeedState.OFFLINE, "has banned this address")
        seen = len(exchange.requests)
        with Watch(source, PRICES[:100]) as restarted, Watch(source) as first_start:
            restarted.until_status(FeedState.OFFLINE, "Waiting 2 hours")
            first_start.until_status(FeedState.OFFLINE, "Waiting 2 hours")
        with pytest.raises(UserError, match=r"banned this address .* Try again in 2 hours"):
            load_exchange(source, timing=QUICK)
    assert len(exchange.requests) == seen
    assert status.next_at_ms / 1000 - time.time() == pytest.approx(7230, abs=120)
    with LocalExchange(PRICES) as another:
        assert len(load_exchange(another.source(), timing=QUICK))


def test_a_ban_ends_when_stated(exchange):
    with Watch(exchange.source(history=100)) as watch:
        watch.until_sealed(TIMES[99])
        exchange.hooks.append(failing(faults.ban(exchange.clock.now_ms + 2000), times=1))
        wait_for(lambda: any("banned" in getattr(event, "message", "") for event in watch.events))
        exchange.advance()
        watch.until_sealed(TIMES[100])
    assert np.diff([request.at for request in exchange.requests]).max() >= 1


def test_bybits_403_is_a_ban_of_ten_minutes(exchange):
    exchange.hooks.append(failing(Reply(403, "access too frequent")))
    with pytest.raises(UserError, match="Try again in 10 minutes"):
        load_exchange(exchange.source("bybit"), timing=QUICK)


@pytest.mark.parametrize(
    ("venue", "reply"),
    [("binance", faults.REGION_BLOCK), ("bybit", Reply(403, "CloudFront blocks access from your country"))],
)
def test_a_region_block_is_explained_and_not_retried(exchange, venue, reply):
    exchange.hooks.append(failing(reply))
    with Watch(exchange.source(venue), PRICES[:100]) as watch:
        wait_for(lambda: watch.error)
    assert "refuses requests from your region" in str(watch.error) and "another exchange" in str(watch.error)
    assert len(exchange.requests) == 1


def test_names_are_looked_up_by_the_system_and_the_cause_of_a_failure_is_logged(
    exchange, monkeypatch, caplog
):
    def no_such_name(*arguments, **options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    # As where aiodns is installed: aiohttp's default would not ask the system.
    monkeypatch.setattr(aiohttp.connector, "DefaultResolver", None)
    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    source = replace_source(exchange.source(), url=exchange.url.replace("127.0.0.1", "localhost"))
    with caplog.at_level(logging.INFO), pytest.raises(UserError, match="its name could not be looked up"):
        load_exchange(source, timing=IMPATIENT)
    assert "Name or service not known" in caplog.text


def test_an_unreachable_server_gets_one_plain_message(exchange, refusing_url, caplog, recwarn):
    source = replace_source(exchange.source(), url=refusing_url)
    with Watch(source, timing=replace(QUICK, give_up_s=1)) as watch:
        wait_for(lambda: watch.error)
    assert str(watch.error).startswith(
        f"Binance at {refusing_url[7:]} cannot be reached (the connection was refused)"
    )
    assert watch.events[-1].state is FeedState.OFFLINE
    gc.collect()
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert not [each for each in recwarn if "Unclosed" in str(each.message)]


def test_a_server_that_is_not_that_exchange_is_refused_at_once(exchange):
    exchange.hooks.append(failing(faults.NOT_FOUND))
    with pytest.raises(UserError, match=r"HTTP 404.*markets cannot be listed"):
        load_exchange(exchange.source(), timing=QUICK)
    assert len(exchange.requests) == 1


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port", ""])
def test_an_address_that_is_none_is_refused(exchange, url):
    with pytest.raises(UserError, match="must look like"):
        load_exchange(replace_source(exchange.source(), url=url), timing=QUICK)


def test_a_redirect_to_another_server_is_not_followed(exchange):
    with LocalExchange(PRICES) as another:
        exchange.hooks.append(lambda request: Reply(302, "", (("Location", another.url + request.target),)))
        with pytest.raises(UserError, match="points to another server"):
            load_exchange(exchange.source(), timing=IMPATIENT)
    assert not another.requests


def test_a_dead_feed_and_its_recovery_each_raise_one_notice(exchange):
    with Watch(exchange.source(history=100), timing=replace(QUICK, dead_s=0.3)) as watch:
        watch.until_status(FeedState.LIVE)
        exchange.hooks.append(failing(faults.MAINTENANCE))
        exchange.advance(4)
        watch.until(lambda: watch.notices)
        exchange.hooks.clear()
        watch.until(lambda: len(watch.notices) == 2)
    dead, recovered = watch.notices
    assert "dead" in reason(dead) and "maintenance" in reason(dead) and "recovered" in reason(recovered)
    assert {(each.kind, each.severity) for each in watch.notices} == {(Kind.DATA, Severity.MAJOR)}
    assert (dead.time_ms, recovered.since_ms, recovered.time_ms) == (TIMES[99], TIMES[99], TIMES[103])


def test_an_exchange_that_answers_without_new_candles_is_dead_too(exchange):
    with Watch(exchange.source(history=100), timing=replace(QUICK, dead_s=0.3)) as watch:
        watch.until_status(FeedState.LIVE)
        exchange.book.rewrite = lambda asset, candles: [each for each in candles if each.time_ms < TIMES[100]]
        exchange.advance(2)
        watch.until(lambda: watch.notices)
        exchange.book.rewrite = lambda asset, candles: candles
        watch.until(lambda: len(watch.notices) == 2)
    assert "no candle since" in reason(watch.notices[0])
    assert_same(watch.sealed, PRICES[:102])


def test_a_first_start_waits_out_maintenance(exchange):
    exchange.hooks.append(failing(faults.MAINTENANCE, times=12))
    with Watch(exchange.source(), timing=replace(QUICK, give_up_s=0)) as watch:
        watch.until_sealed(TIMES[99])


def test_a_restart_while_the_exchange_is_down_keeps_trying_and_says_so(exchange):
    exchange.hooks.append(failing(faults.DROP))
    with Watch(exchange.source(), PRICES[:90], replace(IMPATIENT, dead_s=0.5)) as watch:
        watch.until(lambda: watch.notices)
        exchange.hooks.clear()
        watch.until_sealed(TIMES[99])


@pytest.mark.parametrize("reply", [faults.SERVER_ERROR, faults.HANG], ids=["errors", "hangs"])
def test_a_coin_that_alone_keeps_failing_is_set_aside_and_filled_in_on_its_return(exchange, reply):
    timing = replace(QUICK, coin_patience_s=0, timeout_s=0.4, probe_s=1.5)
    with Watch(exchange.source(history=10), timing=timing) as watch:
        watch.until_sealed(TIMES[99])
        exchange.hooks.append(failing(reply, coin="ETH"))
        for bars, last in ((1, 100), (98, 198)):
            exchange.advance(bars)
            watch.until_sealed(TIMES[last])
        watch.until_status(FeedState.LIVE, "No prices for ETH")
        exchange.hooks.clear()
        exchange.advance()
        watch.until_sealed(TIMES[199])
    assert np.isnan(watch.sealed.closes).sum(axis=0).tolist() == [0, 99, 0, 0]
    true_closes = {(TIMES[bar], "ETH"): PRICES.closes[bar, 1] for bar in range(90, 199)}
    assert list(true_closes.items())[10:] == list(watch.corrections.items())[-99:]
    assert watch.corrections.items() <= true_closes.items()
    assert [notice.asset for notice in watch.notices] == ["ETH"]


def test_one_sound_coin_goes_on_when_all_the_others_fail():
    prices = random_prices(20, [f"C{number}X" for number in range(9)])
    with LocalExchange(prices) as exchange:
        exchange.hooks += [failing(faults.SERVER_ERROR, coin=coin) for coin in prices.assets[:-1]]
        with Watch(exchange.source(), prices[:10], replace(QUICK, coin_patience_s=0)) as watch:
            watch.until(lambda: watch.notices)
    assert np.isfinite(watch.sealed.closes).sum(axis=0).tolist() == [0] * 8 + [10]
    assert [notice.related for notice in watch.notices] == [prices.assets[:-1]]


def test_a_one_shot_load_names_a_coin_that_it_had_to_leave_empty(exchange, caplog):
    exchange.hooks.append(failing(faults.SERVER_ERROR, coin="ETH"))
    prices = load_exchange(exchange.source(history=100), timing=replace(QUICK, give_up_s=1))
    assert np.isnan(prices.closes).sum(axis=0).tolist() == [0, 100, 0, 0]
    assert "ETH has no prices: Binance is unavailable (HTTP 500)." in caplog.text


@pytest.mark.parametrize("kind", ["markets", "time", "tickers", "candles"])
def test_stopping_does_not_wait_for_a_request(exchange, kind):
    exchange.hooks.append(failing(faults.HANG, {kind}))
    with Watch(exchange.source(), timing=replace(QUICK, timeout_s=3600, markets_timeout_s=3600)) as watch:
        watch.until(lambda: any(request.kind == kind for request in exchange.requests))
    assert watch.error is None


def test_the_proxy_in_the_environment_is_used_unless_no_proxy_says_otherwise(exchange, monkeypatch):
    with LocalExchange(random_prices(200, seed=9), 100) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert_same(load_exchange(exchange.source(history=100), timing=QUICK), proxy.prices[:100])
        assert not exchange.requests and proxy.requests[0].target.startswith(exchange.url)
        monkeypatch.setenv("NO_PROXY", "example.invalid,127.0.0.1")
        assert_same(load_exchange(exchange.source(history=100), timing=QUICK), PRICES[:100])


def test_a_socks_proxy_is_used(exchange, monkeypatch):
    with socks_proxy(int(exchange.url.rpartition(":")[2])) as (address, callers):
        monkeypatch.setenv("ALL_PROXY", address)
        assert_same(load_exchange(exchange.source(history=100), timing=QUICK), PRICES[:100])
    assert callers


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_is_named_without_its_password(exchange, refusing_url, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", refusing_url.replace("http://", f"{scheme}://me:hunter2@"))
    with pytest.raises(UserError, match=r"through the proxy 127\.0\.0\.1.*refused") as raised:
        load_exchange(exchange.source(), timing=IMPATIENT)
    assert "hunter2" not in str(raised.value) and not exchange.requests
