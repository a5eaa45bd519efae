import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import msgspec
import pytest

from services.book.changes import Add
from services.book.recording import open_position
from services.core.alerts import Severity
from services.core.deliveries import EVERY_CHANNEL
from services.core.positions import Order, Rules
from services.monitor import messenger
from services.monitor.commands import Acknowledge, Mute
from services.notify.channels import DESKTOP, save_channels
from services.notify.failure import DeliveryError
from services.notify.notifier import Notifier
from services.notify.outbox import Pace
from services.sources.feed import FeedState, Sealed
from services.sources.opening import open_feed, open_unpaced
from services.sources.spec import DemoSource
from tests.local_exchange.watching import wait_for
from tests.services.monitor.helpers import PAST, SETTINGS, market, write_file

PRICES = market()


class Desktop:
    """The real notifier, with a desktop that takes every alert."""

    def __init__(self, working=True, **channel):
        save_channels([msgspec.structs.replace(DESKTOP, lowest=Severity.INFO, **channel)])
        self.shown, self.tries, self.planned, self._working = [], 0, [], working
        self.notifier = Notifier(self._show, Pace(retries=(600,), between=0))
        route = self.notifier.route

        def note_and_route(pending):
            self.planned += [each.alert for each in pending if each.channel == EVERY_CHANNEL]
            return route(pending)

        self.notifier.route = note_and_route

    def _show(self, message, _sound):
        self.tries += 1
        if not self._working:
            raise DeliveryError("no desktop")
        self.shown.append(message)


def test_history_is_silent_and_a_catch_up_is_one_message_once(rig):
    desktop = Desktop()
    first = rig(notifier=desktop.notifier)
    assert first.feed(Sealed(PRICES[:PAST], news=False)).alerts
    assert desktop.planned == []
    first.feed(Sealed(PRICES[PAST:], news=True))
    first.apply(replace(SETTINGS, penalty=0.1))
    first.close()
    assert desktop.planned == first.news
    assert len(desktop.shown) == 1

    again = rig(notifier=desktop.notifier)
    again.feed()
    again.close()
    assert len(desktop.shown) == 1


def test_what_could_not_be_delivered_is_sent_after_a_restart(rig):
    broken = Desktop(working=False)
    first = rig(notifier=broken.notifier)
    first.play(PRICES[:470])
    wait_for(lambda: broken.tries)
    first.close()

    mended = Desktop()
    for _ in range(2):
        again = rig(notifier=mended.notifier)
        again.feed()
        again.close()
    assert len(mended.shown) == 1
    assert "SOL" in str(mended.shown[0])


def test_a_muted_asset_is_on_record_but_notifies_nobody(rig):
    desktop = Desktop()
    live = rig(notifier=desktop.notifier)
    live.monitor.send(Mute("SOL"))
    state = live.play(PRICES)
    assert "SOL" in {alert.asset for alert in state.alerts if alert.time_ms >= state.news_from_ms}
    assert {"SOL", "XRP"} & {alert.asset for alert in desktop.planned} == {"XRP"}


def test_reminders_are_of_open_incidents_until_they_are_acknowledged(rig, monkeypatch):
    desktop, now_s = Desktop(remind_hours=1), [time.time()]
    monkeypatch.setattr(messenger, "time", SimpleNamespace(time=lambda: now_s[0]))
    live = rig(notifier=desktop.notifier)
    (incident,) = [each for each in live.play(PRICES[:462]).calling if each.latest.asset == "SOL"]

    def reminded():
        live.feed()
        desktop.notifier.recall(None)
        return sum(incident.latest in each.alerts for each in desktop.shown if "still open" in each.title)

    now_s[0] += 3_500
    assert reminded() == 0
    now_s[0] += 200
    assert reminded() == 1
    live.monitor.send(Acknowledge(incident.id))
    live.until(lambda state: incident.id not in {each.id for each in state.calling})
    now_s[0] += 7_200
    assert reminded() == 1


@pytest.mark.parametrize("replayed", ["demo", "file"])
def test_replays_ring_nobody(rig, tmp_path, replayed):
    desktop = Desktop()
    source = DemoSource() if replayed == "demo" else write_file(tmp_path, PRICES)
    feed = partial(open_feed, bars_per_second=1e6) if replayed == "demo" else open_unpaced
    replay = rig(source, notifier=desktop.notifier, open_feed=feed)
    assert replay.until(lambda _: replay.news).status.state is not FeedState.LIVE
    replay.close()
    assert (desktop.planned, desktop.tries) == ([], 0)


def test_a_channel_gets_one_summary_a_day_whatever_restarts(rig, monkeypatch):
    now_s = [time.mktime((2030, 1, 1, 7, 0, 0, 0, 0, -1))]
    monkeypatch.setattr(messenger, "time", SimpleNamespace(time=lambda: now_s[0]))
    desktop, counts = Desktop(summary_hour=8), []
    for hours in (0, 0.5, 1, 12, 12):
        now_s[0] += hours * 3_600
        live = rig(notifier=desktop.notifier)
        live.feed() if counts else live.feed(Sealed(PRICES[:470], news=False))
        live.feed()
        live.close()
        counts.append(len(desktop.shown))
    assert counts == [0, 0, 1, 1, 2]
    change = (PRICES.closes[469] / PRICES.closes[445]).max() - 1
    assert desktop.shown[0].title.endswith("the last 24 hours")
    assert f"Best SOL {change:+.1%}" in desktop.shown[0].body


def test_news_of_a_held_coin_begins_with_each_positions_profit(rig):
    desktop = Desktop()
    live = rig(notifier=desktop.notifier)
    live.feed(Sealed(PRICES[:440], news=False))
    live.monitor.send(Add((open_position(PRICES[:440], [Order("SOL", 10)], rules=Rules()),)))
    live.hold(PRICES[:455])
    live.until(lambda state: state.book.reviews and state.book.reviews[0].bar_ms == PRICES.times[454])
    live.feed(Sealed(PRICES[440:455], news=True))
    live.close()
    closes = 10 * PRICES.closes[:, PRICES.column("SOL")]
    profit, change = closes[454] - closes[439], closes[454] - closes[453]
    first, second, *_ = desktop.shown[0].body.splitlines()
    assert first.endswith(f"SOL {profit:+,.2f} ({change:+,.2f} in that bar).") and "You hold SOL" in second
