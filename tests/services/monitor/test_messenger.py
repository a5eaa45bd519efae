from dataclasses import replace
from functools import partial

import msgspec
import pytest

from services.core.alerts import Kind, Severity
from services.notify.channels import DESKTOP, save_channels
from services.notify.failure import DeliveryError
from services.notify.notifier import Notifier
from services.notify.outbox import Pace
from services.sources.feed import FeedState, Sealed
from services.sources.opening import open_feed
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
        plan = self.notifier.plan
        self.notifier.plan = lambda alerts: self.planned.extend(alerts) or plan(alerts)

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
    live.monitor.mute("SOL", True)
    state = live.play(PRICES)
    assert "SOL" in {alert.asset for alert in state.alerts if alert.time_ms >= state.news_from_ms}
    assert {"SOL", "XRP"} & {alert.asset for alert in desktop.planned} == {"XRP"}


def test_reminders_are_of_open_incidents_until_they_are_acknowledged(rig):
    desktop, reminders = Desktop(), []
    desktop.notifier.remind = lambda alerts, _origin: reminders.append({alert.incident for alert in alerts})
    live = rig(notifier=desktop.notifier)
    live.play(PRICES[:462])
    incident = [alert.incident for alert in live.news if alert.asset == "SOL" and alert.kind is Kind.BREAK][
        -1
    ]
    assert incident in reminders[-1]
    live.monitor.acknowledge(incident)
    live.until(lambda state: state.acknowledged)
    assert incident not in reminders[-1]


@pytest.mark.parametrize("replayed", ["demo", "file"])
def test_replays_ring_nobody(rig, tmp_path, replayed):
    desktop = Desktop()
    source = DemoSource() if replayed == "demo" else write_file(tmp_path, PRICES)
    replay = rig(source, notifier=desktop.notifier, open_feed=partial(open_feed, bars_per_second=1e6))
    assert replay.until(lambda _: replay.news).status.state is not FeedState.LIVE
    replay.close()
    assert (desktop.planned, desktop.tries) == ([], 0)
