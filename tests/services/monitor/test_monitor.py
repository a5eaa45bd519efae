import asyncio
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pytest

from services.book.changes import Add, Remove
from services.book.recording import open_position
from services.core import logs
from services.core.alerts import Alert, Kind
from services.core.errors import UserError
from services.core.events.base import StoredSentence
from services.core.positions import Order
from services.engine.engine import Engine
from services.engine.kl_backfill import KlBackfill
from services.monitor import backlog
from services.monitor.bookkeeper import Bookkeeper
from services.monitor.commands import Acknowledge, ApplySettings, Mute
from services.monitor.inbox import CAPACITY, Inbox
from services.sources.feed import FeedState, FeedStatus, Sealed
from services.sources.opening import open_feed
from services.sources.spec import DemoSource
from services.wording.alerts import reason
from tests.services.monitor.helpers import (
    PAST,
    SETTINGS,
    WAIT_S,
    assert_same_history,
    market,
    only,
    unbroken,
    write_file,
)

OTHER = replace(SETTINGS, penalty=0.1, alerts_per_day=3)
FAST = partial(open_feed, bars_per_second=1e6)


def bar_by_bar(prices):
    return [Sealed(prices[bar : bar + 1], news=True) for bar in range(len(prices))]


def test_a_live_feed_scores_as_a_scan_does_and_only_live_bars_are_news(rig):
    prices, live = market(600), rig()
    state = live.feed(Sealed(prices[:PAST], news=False), *bar_by_bar(prices[PAST:]))
    history, alerts = unbroken(prices)
    assert_same_history(state.snapshot.history, history)
    assert list(state.alerts) == alerts
    assert live.news == [alert for alert in alerts if alert.time_ms >= prices.times[PAST]]
    assert live.news == [alert for alert in alerts if alert.time_ms >= state.news_from_ms]
    assert 0 < len(live.news) < len(alerts)


def test_history_fills_in_bar_order_with_progress(rig):
    live = rig()
    live.feed(Sealed(market(), news=False))
    filling = [
        (state.scoring, len(state.snapshot.history))
        for state in live.states
        if state.scoring and not state.news_from_ms
    ]
    assert len(filling) > 1
    assert filling == sorted(filling)
    assert all(share == bars / 800 for share, bars in filling)
    assert any(state.alerts for state in live.states if state.scoring)


def test_live_alerts_do_not_wait_for_the_kl_history_and_a_restart_finishes_it(rig, monkeypatch):
    allowed, score = Event(), KlBackfill._score
    monkeypatch.setattr(KlBackfill, "_score", lambda *arguments: allowed.wait(WAIT_S) and score(*arguments))
    prices, first = market(470), rig()
    first.put(Sealed(prices[:PAST], news=False), *bar_by_bar(prices[PAST:]))
    state = first.until(lambda state: state.newest_ms == prices.times[-1] and first.news)
    history = state.snapshot.history
    assert (
        np.isnan(history.score[300]).all() and np.isfinite(history.score[-80:]).all() and state.snapshot.view
    )
    first.monitor.stop()
    allowed.set()
    first.close()
    for _ in range(2):
        again = rig()
        assert_same_history(again.feed().snapshot.history, unbroken(prices)[0])
        again.close()
    assert not any(state.snapshot.deferred_bars for state in again.states if state.snapshot)


def test_new_settings_rescore_but_keep_the_record_and_tell_nothing(rig):
    prices, live = market(), rig()
    live.play(prices)
    raised = list(live.news)
    state = live.apply(OTHER)
    assert_same_history(state.snapshot.history, unbroken(prices, OTHER)[0])
    assert live.news == raised
    assert [alert for alert in state.alerts if alert in raised] == raised
    sol_again = [
        alert
        for alert in state.alerts
        if alert.asset == "SOL"
        and prices.times[450] <= alert.time_ms < prices.times[470]
        and alert not in raised
    ]
    assert sol_again == []
    found = [alert for alert in unbroken(prices, OTHER)[1] if alert.time_ms < state.news_from_ms]
    assert found and set(found) <= set(state.alerts)


def test_bars_that_close_during_a_rescoring_are_neither_lost_nor_late(rig, monkeypatch):
    monkeypatch.setattr(backlog, "_STEP_BARS", (2, 2))
    prices, live = market(470), rig()
    live.play(prices[:449])
    live.monitor.send(ApplySettings(OTHER))
    state = live.feed(*bar_by_bar(prices[449:]))
    assert state.snapshot.settings == OTHER
    assert_same_history(state.snapshot.history, unbroken(prices, OTHER)[0])
    assert "SOL" in [alert.asset for alert in live.news if alert.kind is Kind.BREAK]


def test_the_last_of_several_settings_wins_even_during_the_first_scoring(rig, monkeypatch):
    monkeypatch.setattr(backlog, "_STEP_BARS", (2, 2))
    live = rig()
    live.put(Sealed(market(500), news=False))
    live.until(lambda state: state.snapshot)
    live.monitor.send(ApplySettings(replace(SETTINGS, penalty=0.5)))
    live.monitor.send(ApplySettings(OTHER))
    assert_same_history(live.feed().snapshot.history, unbroken(market(500), OTHER)[0])
    assert live.news == []


def test_an_acknowledged_incident_stays_so_through_a_rescoring(rig):
    live = rig()
    (incident,) = [each for each in live.play(market(462)).snapshot.open_incidents if each.asset == "SOL"]
    live.monitor.send(Acknowledge(incident.id))
    state = live.apply(OTHER)
    (incident,) = [each for each in state.snapshot.open_incidents if each.asset == "SOL"]
    assert [each.acknowledged for each in state.incidents if each.id == incident.id] == [True]


def test_a_position_alerts_when_a_leg_breaks(rig):
    prices, live = market(500), rig()
    live.play(prices[:430])
    position = open_position(prices[:430], [Order("SOL", 1), Order("AVAX", -1)])
    live.monitor.send(Add((position,)))
    live.until(lambda state: state.book.book.positions == (position,))
    live.hold(prices)
    assert any(alert.kind is Kind.PAIR and alert.time_ms >= prices.times[450] for alert in live.news)
    live.monitor.send(Remove(position.id))
    live.until(lambda state: not state.book.book.positions)


def test_a_file_stays_whole_while_an_endless_feed_is_bounded(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "KEPT_BARS", 500)
    file = rig(write_file(tmp_path, market()), open_feed=FAST)
    state = file.until(lambda state: state.status.state is FeedState.ENDED)
    assert len(state.snapshot.history) == 800
    state = rig(DemoSource()).play(market(1_200))
    assert len(state.snapshot.history) == 500
    assert min(alert.time_ms for alert in state.alerts) >= state.snapshot.history.times[0]


def test_the_demo_has_history_at_once_and_then_a_break(rig):
    demo = rig(DemoSource(), open_feed=FAST)
    state = demo.until(lambda _: any(alert.kind is Kind.BREAK for alert in demo.news))
    assert state.status.state is FeedState.REPLAY
    assert "simulated" in state.status.message
    assert state.snapshot.view is not None


def test_a_single_coin_is_refused(rig):
    live = rig()
    live.put(Sealed(only(market(), ("BTC",)), news=False))
    assert "at least two assets" in live.failure()


def test_a_feeds_notice_is_news_once(rig):
    live = rig()
    notice = Alert(1, StoredSentence(Kind.DATA, "The exchange has not answered for an hour."), None)
    assert live.feed(notice, notice).alerts == (notice,)
    assert live.news == [notice]


@pytest.mark.parametrize("error", [UserError("Not in your region."), KeyError("x"), asyncio.CancelledError()])
def test_a_feed_that_dies_does_not_look_calm(rig, error):
    live = rig()
    live.play(market(420))
    live.put(error)
    assert str(error) in live.failure()
    assert live.news[-1].kind is Kind.DATA
    assert "Monitoring has stopped" in reason(live.news[-1])


def test_an_engine_that_breaks_shows_the_log_and_still_takes_choices(rig, home, monkeypatch):
    logs.start_logging()
    live = rig()
    live.play(market(420))
    monkeypatch.setattr(Engine, "advance", lambda *_: 1 / 0)
    live.put(Sealed(market(421)[420:], news=True), FeedStatus(FeedState.LIVE))
    assert str(home / "lassowatch.log") in live.failure()
    live.monitor.send(Mute("SOL"))
    assert live.until(lambda state: state.muted).status.state is FeedState.FAILED
    logs.stop_logging()
    assert "ZeroDivisionError" in (home / "lassowatch.log").read_text()


def test_a_fault_beside_the_engine_is_shown_and_monitoring_goes_on(rig, monkeypatch):
    live = rig()
    live.feed()
    with monkeypatch.context() as patch:
        patch.setattr(Bookkeeper, "step", lambda *_: 1 / 0)
        state = live.play(market(420))
    assert "ZeroDivisionError" in state.problem
    assert len(state.snapshot.history) == 420
    live.monitor.send(Mute("SOL"))
    assert live.until(lambda state: state.muted).problem == ""


def test_it_stops_in_the_middle_of_scoring(rig, monkeypatch):
    monkeypatch.setattr(backlog, "_STEP_BARS", (2, 2))
    live = rig()
    live.put(Sealed(market(100_000), news=False))
    live.until(lambda state: state.snapshot)
    live.close()
    assert live.states[-1].scoring < 1


def test_a_feed_waits_for_a_busy_engine_but_statuses_do_not_pile_up():
    inbox, done = Inbox(), Event()
    for share in range(100):
        inbox.emit(FeedStatus(FeedState.LOADING, progress=share))
    assert inbox.take_update().progress == 99
    bars = bar_by_bar(market(CAPACITY + 1))
    feed = Thread(target=lambda: ([inbox.emit(bar) for bar in bars], done.set()))
    feed.start()
    assert not done.wait(0.1)
    taken = []
    while len(taken) < len(bars):
        inbox.wait(WAIT_S)
        taken.append(inbox.take_update())
    feed.join()
    assert taken == bars


def test_importing_the_monitor_is_light():
    code = "import sys, services.monitor.monitor, services.store.preferences; print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[3], capture_output=True, check=True
    )
    assert not {"numba", "pandas", "ccxt", "scipy", "aiohttp"} & set(result.stdout.decode().split())
