"""Each way in which a stop could be lost ends with the right alert at a webhook, once."""

import errno
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from services.core.times import iso
from services.monitor import messenger
from services.monitor.bookkeeper import Bookkeeper
from services.notify.channels import channels_path
from services.notify.notifier import Notifier
from services.notify.outbox import Pace
from services.sources.exchange.feed import ExchangeFeed
from services.sources.feed import FeedState
from services.store import mirrored
from services.wording.book import status
from tests.local_chat import local_chat
from tests.local_exchange import QUICK, LocalExchange
from tests.local_exchange.faults import REGION_BLOCK, failing
from tests.services.monitor.guarding import PAST, Trader, calm_market

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture
def trader(home, monkeypatch):
    with LocalExchange(calm_market(), closed_bars=PAST) as exchange, local_chat(monkeypatch) as chat:
        made = Trader(home, exchange, chat)
        yield made
        made.stop()


@pytest.fixture
def holding(trader):
    """Long ETH and short BTC, which a running monitor has followed for a bar."""
    trader.hold()
    trader.watch()
    trader.until_live()
    trader.advance()
    return trader


@pytest.fixture
def window(trader, rig):
    """A monitor as the window runs it."""
    feed = lambda source, stored: ExchangeFeed(source, stored, QUICK)  # noqa: E731
    source = trader.exchange.source(history=200)
    return lambda: rig(source, notifier=Notifier(pace=Pace(between=0)), open_feed=feed, may_be_guest=True)


def crash(trader, seen=True):
    trader.scale("ETH", 0.7)
    trader.advance(seen=seen)
    return iso(trader.newest_ms)


def test_a_position_recorded_while_watch_runs_alerts_and_a_removed_one_does_not(trader):
    trader.command("positions add --leg ETH:1 --leg SOL:-1")
    trader.watch()
    trader.until_live()
    trader.hold()
    trader.command("positions remove ETH/SOL")
    when = crash(trader)
    alert, closes = trader.once(), trader.exchange.book.closes
    assert (alert["kind"], alert["time"], alert["severity"]) == ("pair", when, "critical")
    assert alert["reason"].startswith("ETH/BTC crossed its stop")
    moves = {coin: closes[coin][PAST] - closes[coin][PAST - 1] for coin in ("ETH", "BTC")}
    assert alert["event"]["position"]["profit"] == pytest.approx(10 * (moves["ETH"] - moves["BTC"]))
    assert alert in trader.printed()


def test_legs_off_the_watchlist_are_watched(holding):
    holding.stop()
    holding.watch("--symbols SOL,ADA,DOT --history 200")
    assert crash(holding) == holding.once()["time"]


@pytest.mark.parametrize(
    "options", ["--symbols SOL,BTC --history 200", "--top 5 --history 250", "--top 4 --history 3"]
)
def test_a_stop_crossed_while_off_is_sent_whatever_the_restart_changes(holding, options):
    holding.stop()
    holding.scale("ETH", 0.7, bars=5)
    holding.advance(40, seen=False)
    holding.watch(options)
    assert holding.once()["time"] == iso(holding.exchange.prices.times[PAST + 1])


def test_the_other_legs_close_need_not_change(holding):
    closes = holding.exchange.book.closes["BTC"]
    closes[holding.closed :] = closes[holding.closed - 1]
    assert crash(holding) == holding.once()["time"]


def test_a_delisted_leg_is_a_major_alert(holding):
    del holding.exchange.book.closes["BTC"]
    holding.advance(4, seen=False)
    alert = holding.once("unwatched")
    assert (alert["severity"], "BTC" in alert["reason"], "stop" in alert["reason"]) == ("major", True, False)


def test_a_close_ten_times_too_high_does_not_end_the_watch(holding):
    holding.scale("ETH", 10, bars=1)
    holding.advance()
    holding.exchange.book.closes["ETH"][holding.closed - 1] /= 10
    holding.advance(2)
    assert crash(holding) == holding.once()["time"]
    assert status(holding.reviews()[0]) == "Past the stop"


def test_a_stop_that_stays_crossed_calls_and_is_repeated_daily_through_restarts(trader, window, monkeypatch):
    now_s = [time.time()]
    monkeypatch.setattr(messenger, "time", SimpleNamespace(time=lambda: now_s[0]))
    trader.hold()
    first = window()
    crash(trader)
    trader.advance(30)
    trader.until(lambda: trader.received("stop_crossed"))
    assert first.until(lambda state: state.newest_ms == trader.newest_ms).calling[0].is_stop
    first.close()
    now_s[0] += 25 * 3_600
    second = window()
    trader.until(lambda: len(trader.received("stop_crossed")) == 2)
    trader.command("positions acknowledge ETH/BTC")
    second.until(lambda state: state.incidents and not any(each.is_stop for each in state.calling))
    now_s[0] += 25 * 3_600
    trader.advance()
    second.close()
    assert len(trader.received("stop_crossed")) == 2
    assert sum("still open" in request.body["title"] for request in trader.chat.requests) == 1


def test_a_monitor_that_cannot_save_sends_its_stop_though_another_has_the_channel(
    trader, window, monkeypatch
):
    trader.hold()
    sender = Bookkeeper(trader.source)
    assert sender.claim(trader.channel.id)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(mirrored, "write_atomically", full)
    monitor = window()
    crash(trader, seen=False)
    trader.until(lambda: trader.received("stop_crossed"))
    assert "No space left" in monitor.until(lambda state: state.calling).problem
    sender.release()


def test_lopsided_sizes_are_not_hedged_and_still_stop(trader, capsys):
    trader.command("positions add --leg ETH:5.29 --leg BTC:-51.08")
    trader.command("positions list")
    assert "Unbalanced" in capsys.readouterr().out
    trader.watch()
    assert crash(trader) == trader.once()["time"]


def test_a_position_entered_inside_its_exit_level_alerts_on_coming_back(trader):
    trader.hold("--exit-z 3.5 --stop-z 50")
    trader.watch()
    trader.scale("ETH", 0.97, bars=2)
    trader.advance(3)
    alert = trader.once("target_reached")
    assert (alert["event"]["rule"], alert["time"]) == ("exit", iso(trader.exchange.prices.times[PAST + 2]))


@pytest.mark.parametrize("output", ["full", "stalled", "gone"])
def test_trouble_with_stdout_holds_nothing_up(trader, tmp_path, output):
    if output == "full" and not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    filler = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    with suppress(BlockingIOError):
        while True:
            os.write(filler, bytes(4_096))
    trader.command("positions add --leg SOL:1 --stop-loss 20")
    trader.hold()
    process = trader.watch(output="/dev/full" if output == "full" else str(pipe))
    trader.until_live()
    os.close(filler)
    if output == "gone":
        os.close(reader)
    trader.scale("SOL", 0.5)
    trader.advance()
    crash(trader)
    trader.until(lambda: len(trader.received("stop_crossed")) == 2)
    trader.stop()
    assert (process.exitcode, len(trader.received("stop_crossed"))) == (0, 2)
    if output != "gone":
        os.close(reader)


def book_file(home):
    return next(path for path in home.glob("book-*.json") if "progress" not in path.name)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes().replace(b'"quantity":10.0', b'"quantity":"x"')),
    ],
)
@pytest.mark.parametrize("running", [False, True])
def test_a_damaged_book_is_restored_and_named(holding, home, damage, running):
    if not running:
        holding.stop()
        (home / "choices.sqlite").write_bytes(b"")
    damage(book_file(home))
    if not running:
        holding.watch()
    holding.until(lambda: holding.received("book_restored"))
    assert crash(holding) == holding.once()["time"]
    (told,) = holding.received("book_restored")
    assert (told["event"]["kept"], told["event"]["lost"]) == (["ETH/BTC"], [])


def test_a_position_damaged_in_both_files_is_named_and_the_others_go_on(holding, home):
    holding.stop()
    holding.command("positions add --leg SOL:7 --leg ADA:-7")
    for path in (book_file(home), Path(f"{book_file(home)}.copy")):
        path.write_bytes(path.read_bytes().replace(b'"quantity":7.0', b'"quantity":0'))
    holding.watch()
    holding.until(lambda: holding.received("book_restored"))
    assert crash(holding) == holding.once()["time"]
    assert "Lost, so record them again: SOL/ADA" in holding.received("book_restored")[0]["reason"]


@pytest.mark.parametrize("restart", [False, True])
def test_alerts_wait_for_damaged_channels_to_be_repaired(trader, restart):
    good = channels_path().read_bytes()
    channels_path().write_bytes(good[:20])
    trader.hold()
    trader.watch()
    trader.until_live()
    when = crash(trader)
    if restart:
        trader.stop()
        trader.watch()
        trader.until_live(2)
    assert not trader.chat.requests
    channels_path().write_bytes(good)
    assert trader.once()["time"] == when


def test_a_webhook_that_drips_its_reply_blocks_nothing(trader):
    dripping = threading.Event()

    def drip(handler, status):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
        with suppress(OSError):
            while not dripping.wait(0.05):
                handler.wfile.write(b" ")

    trader.chat.answer = drip
    trader.hold()
    trader.command("positions add --leg SOL:1 --stop-loss 20")
    trader.watch()
    crash(trader)
    trader.until(lambda: trader.received("stop_crossed"))
    trader.scale("SOL", 0.5)
    trader.advance()
    trader.until(lambda: len(trader.received("stop_crossed")) == 2)
    trader.stop()
    dripping.set()
    assert [alert["related"] for alert in trader.received("stop_crossed")] == [["ETH", "BTC"], ["SOL"]]


@pytest.mark.parametrize("options", ["--top 5 --history 200", "--symbols SOL,ADA"])
def test_a_region_block_at_a_restart_is_told_once_and_so_is_its_end(holding, options):
    holding.stop()
    holding.exchange.hooks.append(failing(REGION_BLOCK))
    for _ in range(2):
        process = holding.watch(options)
        process.join(60)
        assert process.exitcode == 1
    (told,) = holding.received("monitoring_failed")
    assert (told["severity"], told["held"], "region" in told["reason"]) == ("major", True, True)
    holding.exchange.hooks.clear()
    holding.watch(options)
    assert holding.once("feed_recovered")["incident"] == told["incident"]


def test_the_window_shows_a_watchlist_that_watch_has_and_takes_it_over(holding, window):
    guest = window()
    assert "Another lassowatch" in guest.until(lambda state: state.status.state is FeedState.LIVE).problem
    crash(holding)
    state = guest.until(lambda state: state.newest_ms == holding.newest_ms and state.calling)
    assert state.calling[0].is_stop and np.isfinite(state.snapshot.history.closes[-1]).all()
    holding.until(lambda: holding.received("stop_crossed"))
    holding.stop()
    guest.until(lambda state: not state.problem)
    holding.command("positions add --leg SOL:1 --stop-loss 20")
    holding.scale("SOL", 0.5)
    holding.advance()
    holding.until(lambda: len(holding.received("stop_crossed")) == 2)
    guest.until(lambda state: state.newest_ms == holding.newest_ms)
    guest.close()
    sent = [
        (each["incident"], each["time"])
        for request in holding.chat.requests
        for each in request.body["alerts"]
    ]
    assert len(sent) == len(set(sent))
