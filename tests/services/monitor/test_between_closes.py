"""Stops and levels on quotes: once, never on one stray quote, and never again at the close."""

import time
from dataclasses import replace

import pytest
from msgspec.structs import replace as replace_field

from services.book.changes import Add
from services.book.recording import new_watch, open_position
from services.book.review import Condition
from services.core.book import Measure
from services.core.events.book import LossGrew
from services.core.events.feed import QuotesFailed
from services.core.positions import Levels, Order, Rules
from services.core.quotes import Quote
from services.core.times import HOUR_MS, MINUTE_MS, iso
from services.monitor.bookkeeper import Bookkeeper
from services.notify.channels import new_channel, save_channels
from services.notify.notifier import Notifier
from services.notify.outbox import Pace
from services.sources.exchange.feed import ExchangeFeed
from services.sources.spec import ExchangeSource
from services.wording.alerts import reason
from tests.local_chat import local_chat
from tests.local_exchange import QUICK, LocalExchange
from tests.local_exchange.faults import SERVER_ERROR
from tests.local_exchange.watching import wait_for
from tests.services.monitor.guarding import PAST, calm_market
from tests.services.monitor.helpers import WAIT_S, all_held

PRICES = calm_market()
SOURCE = ExchangeSource("bybit", "1h", market="perp")
LEGS = [Order("ETH", 10), Order("BTC", -10)]
LOSS = Rules(Levels(None, None, None), stop_loss=100)


class Guard:
    """A bookkeeper with a position, which the test gives closes and quotes."""

    def __init__(self, change=None):
        self.keeper, self.bars, self._minutes = Bookkeeper(SOURCE), PAST, 0
        self.keeper.take_held(all_held(PRICES[:PAST]))
        self.keeper.step(change)

    def quote(self, age_s=0, without=None, **factors):
        """The newest closes times these factors. Returns the alerts."""
        self._minutes += 1
        time_ms = int(PRICES.times[self.bars]) + self._minutes * MINUTE_MS
        received_ms = round(1_000 * (time.time() - age_s))
        closes = zip(PRICES.assets, PRICES.closes[self.bars - 1].tolist(), strict=True)
        self.keeper.take_quotes(
            {
                asset: Quote(close * factors.get(asset, 1), time_ms, received_ms)
                for asset, close in closes
                if asset != without
            }
        )
        self.keeper.step()
        return self.keeper.take_news()

    def close(self, eth=1.0):
        self.bars, self._minutes = self.bars + 1, 0
        closes = PRICES.closes.copy()
        closes[PAST:, 1] *= eth
        self.keeper.take_held(all_held(replace(PRICES, closes=closes)[: self.bars]))
        self.keeper.step()
        return self.keeper.take_news()

    @property
    def condition(self):
        return self.keeper.view.reviews[0].condition


def holding(rules=LOSS):
    return Guard(Add((open_position(PRICES[:PAST], LEGS, rules=rules),)))


@pytest.mark.parametrize("rules", [LOSS, Rules(Levels(None, None, 4.0))], ids=["money", "z-score"])
def test_a_stop_alerts_on_the_second_quote_and_neither_the_close_nor_another_monitor_repeats_it(rules):
    guard, other = holding(rules), Guard()
    assert not guard.quote(ETH=0.8)
    (alert,) = guard.quote(ETH=0.8)
    assert alert.time_ms == PRICES.times[PAST] and guard.condition is Condition.PAST_STOP
    assert alert.event.position.profit == pytest.approx(-2 * PRICES.closes[PAST - 1, 1])
    assert "crossed its stop" in reason(alert) and "At live prices of 12:02:00 UTC" in reason(alert)
    assert [*other.quote(ETH=0.8), *other.quote(ETH=0.8)] == [alert]
    assert not [*guard.quote(ETH=0.7), *guard.close(eth=0.7), *other.close(eth=0.7)]
    assert Guard().keeper.alerts == (alert,)
    assert guard.condition is Condition.PAST_STOP


def test_a_loss_that_doubles_past_the_stop_alerts_again_on_two_quotes_or_a_close():
    guard = holding()
    factors = (0.85, 0.85, 0.75, 0.68, 0.75, 0.68, 0.68, 0.68)
    stop, first = [alert for factor in factors for alert in guard.quote(ETH=factor)]
    assert first.event.position.quoted_ms == PRICES.times[PAST] + 7 * MINUTE_MS
    assert first.event.earlier_profit == stop.event.position.profit
    assert "keeps losing" in reason(first) and "stop" not in reason(first)
    losses = [*guard.close(eth=0.6), *guard.close(eth=0.3), *guard.close(eth=0.3)]
    (second,) = [alert for alert in losses if isinstance(alert.event, LossGrew)]
    assert second.event.earlier_profit == first.event.position.profit


def test_a_stop_that_was_only_touched_still_calls():
    guard = holding()
    assert [len(guard.quote(ETH=factor)) for factor in (0.8, 0.8, 1, 1)] == [0, 1, 0, 0]
    assert not guard.close() and guard.condition is Condition.BACK_FROM_STOP


@pytest.mark.parametrize(
    "readings",
    [
        [{"ETH": 0.8}, {}, {"ETH": 0.8}, {}],
        [{"ETH": 0.0001}] * 3,
        [{"ETH": 0.2}] * 3,
        [{"ETH": 0.8, "age_s": 40}] * 3,
        [{"ETH": 0.8, "BTC": 0.8}, {"ETH": 0.6, "without": "BTC"}, {"ETH": 0.6, "without": "BTC"}],
    ],
    ids=["stray", "another scale", "stuck far from the close", "stale", "one leg unquoted"],
)
def test_quotes_that_cannot_be_trusted_fire_nothing(readings):
    guard = holding()
    assert not [alert for reading in readings for alert in guard.quote(**reading)]


@pytest.mark.parametrize(
    "factors", [(1, 0.2, 0.2), (0.21, 0.2, 0.2)], ids=["while watched", "before a start"]
)
def test_a_deep_crash_in_quotes_fires_the_stop(factors):
    guard = holding()
    assert [len(guard.quote(ETH=factor)) for factor in factors] == [0, 0, 1]


def test_quotes_price_the_open_profit_without_writing_and_give_way_to_the_close(home):
    guard = holding()
    saved = {path: path.stat().st_mtime_ns for path in home.glob("*.json")}
    guard.quote(ETH=1.05)
    assert guard.keeper.quoted_view.totals.open_profit == pytest.approx(0.5 * PRICES.closes[PAST - 1, 1])
    assert guard.keeper.view.totals.open_profit == 0
    assert saved and saved == {path: path.stat().st_mtime_ns for path in saved}
    guard.close()
    assert guard.keeper.quoted_view is None


def test_a_price_level_alerts_between_closes_once():
    level = 0.9 * float(PRICES.closes[PAST - 1, 1])
    guard = Guard(Add(watches=(new_watch(PRICES[:PAST], Measure.PRICE, ["ETH"], level, above=False),)))
    assert [len(guard.quote(ETH=factor)) for factor in (0.8, 1, 0.8, 0.8, 0.8)] == [0, 0, 0, 1, 0]
    assert not guard.close(eth=0.8)


def test_a_stop_that_is_crossed_in_mid_bar_reaches_the_webhook_once(rig, monkeypatch):
    timing = replace(QUICK, quote_s=0.05)
    with LocalExchange(PRICES, PAST) as exchange, local_chat(monkeypatch) as chat:
        save_channels([new_channel(f"{chat.url}/hook", [])])
        notifier, source = Notifier(Pace(between=0)), exchange.source("hyperliquid", history=200)
        watch = rig(source, notifier=notifier, open_feed=lambda *given: ExchangeFeed(*given, timing))
        watch.monitor.send(Add((open_position(PRICES[:PAST], LEGS, rules=LOSS),)))
        watch.until(lambda state: state.quoted_book)
        exchange.book.quotes["ETH"] = 0.8 * float(PRICES.closes[PAST - 1, 1])
        wait_for(lambda: chat.requests)
        exchange.book.closes["ETH"][PAST:] *= 0.8
        exchange.advance(2)
        state = watch.until(
            lambda state: state.book.reviews[0].bar_ms == state.newest_ms == PRICES.times[PAST + 1]
        )
        watch.close()
    alerts = [alert for request in chat.requests for alert in request.body["alerts"]]
    (stop,) = [alert for alert in alerts if alert["event"]["type"] == "stop_crossed"]
    assert stop["time"] == iso(PRICES.times[PAST])
    assert stop["event"]["position"]["quoted_ms"] - PRICES.times[PAST] < HOUR_MS
    assert state.calling[0].is_stop


def test_failing_tickers_are_told_once_while_something_is_held_and_so_is_their_return(rig, monkeypatch):
    def told():
        alerts = [alert for request in list(chat.requests) for alert in request.body["alerts"]]
        return [alert for alert in alerts if alert["event"]["type"].startswith("quotes")]

    def fail_for_a_while():
        before = len(refused)
        wait_for(lambda: len(refused) > before + 15, WAIT_S)

    def refuse_tickers(request):
        if request.kind == "tickers":
            refused.append(request)
            return SERVER_ERROR
        return None

    timing, refused = replace(QUICK, quote_s=0.02, dead_s=0.2), []
    with LocalExchange(PRICES, PAST) as exchange, local_chat(monkeypatch) as chat:
        save_channels([replace_field(new_channel(f"{chat.url}/hook", []), held_only=True)])
        notifier, source = Notifier(Pace(between=0)), exchange.source("bybit", history=200)
        watch = rig(source, notifier=notifier, open_feed=lambda *given: ExchangeFeed(*given, timing))
        watch.until(lambda state: state.snapshot and state.quotes.newest)
        exchange.hooks.append(refuse_tickers)
        fail_for_a_while()
        assert not [alert for alert in watch.news if isinstance(alert.event, QuotesFailed)]
        watch.monitor.send(Add((open_position(PRICES[:PAST], LEGS, rules=LOSS),)))
        wait_for(told, WAIT_S)
        fail_for_a_while()
        exchange.hooks.clear()
        wait_for(lambda: len(told()) > 1, WAIT_S)
        watch.close()
    failed, recovered = told()
    assert "stops and levels are checked only at each bar's close" in failed["reason"]
    assert (recovered["event"]["type"], recovered["incident"]) == ("quotes_recovered", failed["incident"])
