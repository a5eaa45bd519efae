"""Routing, grouping and retries."""

from dataclasses import replace
from queue import Queue

import pytest
from msgspec import structs

from services.core.alerts import Alert, Kind, Severity
from services.core.deliveries import EVERY_CHANNEL, Delivery
from services.core.events.base import StoredSentence
from services.notify import web
from services.notify.channels import DESKTOP, new_channel, save_channels
from services.notify.notifier import Notifier
from services.notify.outbox import Pace
from tests.local_chat import PATIENCE_S, SECRET, TELEGRAM

QUICK = Pace(retries=(0.01,), throttled=0.3, between=0)
PATIENT = replace(QUICK, retries=(3_600,))


def alert(asset="SOL", severity=Severity.MAJOR, time_ms=0):
    return Alert(time_ms, StoredSentence(Kind.BREAK, f"{asset} broke"), asset, severity, incident=asset)


class Sender:
    """Uses a notifier as the monitor does."""

    def __init__(self, *channels, pace=QUICK, desktop=None):
        save_channels(channels)
        self.notifier = Notifier(desktop, pace)
        self._settled = Queue()
        self.settle = self._settled.put

    def send(self, *alerts):
        self.notifier.reload()
        owed = self.notifier.route([Delivery(EVERY_CHANNEL, each) for each in alerts])
        self.notifier.send(owed, "binance 5m", self.settle)
        return owed

    def settled(self):
        return self._settled.get(timeout=PATIENCE_S)

    def finish(self):
        self.notifier.recall(self.settle, PATIENCE_S)
        return list(self.notifier.states().values())


@pytest.fixture
def hook(server):
    return lambda path="hook", **changes: structs.replace(new_channel(f"{server.url}/{path}", []), **changes)


def test_one_bar_is_one_message_with_the_gravest_first(server, hook):
    sender = Sender(hook())
    owed = sender.send(*(alert(f"C{n}") for n in range(39)), alert("WORST", Severity.CRITICAL))
    assert sender.settled() == owed
    (request,) = server.requests
    assert request.body["message"].startswith("Critical, 01 Jan 00:00 UTC: WORST broke")
    assert len(request.body["alerts"]) == 40


def test_each_channel_has_its_lowest_severity(server, hook):
    shown = Queue()
    sender = Sender(
        DESKTOP, hook("phone"), hook("off", enabled=False), desktop=lambda *notice: shown.put(notice)
    )
    sender.send(alert("A", Severity.INFO), alert("B", Severity.MINOR), alert("C"))
    sender.finish()
    message, sound = shown.get(timeout=PATIENCE_S)
    assert ([each.asset for each in message.alerts], sound) == (["B", "C"], False)
    assert [(each.path, each.body["title"]) for each in server.requests] == [
        ("/phone", "binance 5m: C break")
    ]


def test_a_server_owes_nothing_to_a_desktop():
    sender = Sender(DESKTOP)
    assert sender.send(alert()) == sender.settled()
    assert sender.notifier.problem() == ""


def test_a_slow_service_delays_neither_the_caller_nor_other_channels(server, hook):
    slow, fast = hook("slow"), hook("fast")
    sender = Sender(slow, fast)
    sender.send(alert("A"))
    server.wait_for(2)
    assert [each.channel for each in sender.settled()] == [fast.id]
    for time_ms, asset in enumerate("BC", 1):
        sender.send(alert(asset, time_ms=time_ms))
        assert [each.channel for each in sender.settled()] == [fast.id]
    assert sender.notifier.states()[slow.id].waiting == 3
    server.released.set()
    assert [len(sender.settled()) for _ in range(2)] == [1, 2]


def test_a_service_that_never_answers_is_retried(server, hook, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT_S", 0.2)
    sender = Sender(hook("slow"))
    owed = sender.send(alert())
    server.wait_for(2)
    assert "Retrying: no answer" in sender.notifier.problem()
    server.released.set()
    assert sender.settled() == owed


def test_throttling_is_waited_out(server):
    server.statuses += [429, 429]
    sender = Sender(new_channel(TELEGRAM, [], chat="1"))
    owed = sender.send(alert())
    assert sender.settled() == owed
    first, second, third = (each.at_s for each in server.requests)
    assert min(second - first, third - second) >= QUICK.throttled
    assert sender.finish()[0].summary().startswith("Delivered")
    assert sender.notifier.problem() == ""


def test_a_failure_shows_and_stays_owed_across_a_restart(server, hook, caplog):
    server.statuses.append(503)
    channel = hook(SECRET)
    sender = Sender(channel, pace=PATIENT)
    owed = sender.send(alert())
    sender.notifier.recall(object(), PATIENCE_S)
    assert "Retrying: the service answered with error 503; 1 waiting" in sender.notifier.problem()
    sender.finish()
    assert sender._settled.empty()
    assert "503" in caplog.text and SECRET not in caplog.text
    restarted = Sender(channel)
    restarted.notifier.send(owed, "binance 5m", restarted.settle)
    assert restarted.settled() == owed
    assert len(server.requests) == 2


@pytest.mark.parametrize(("status", "pace"), [(400, QUICK), (500, replace(QUICK, give_up=-1))])
def test_a_hopeless_message_is_given_up_and_blocks_no_other(server, hook, status, pace):
    server.statuses.append(status)
    sender = Sender(hook(), pace=pace)
    for asset in "AB":
        assert sender.send(alert(asset)) == sender.settled()
    assert server.requests[1].body["title"].endswith("B break")
    assert sender.finish()[0].summary().endswith("1 not delivered")


def test_a_test_that_arrives_ends_the_wait_for_a_retry(server, hook):
    server.statuses.append(404)
    channel = hook()
    sender = Sender(channel, pace=PATIENT)
    owed = sender.send(alert())
    sender.notifier.recall(object(), PATIENCE_S)
    sender.notifier.test(channel)
    assert sender.settled() == owed


def test_a_removed_channel_is_owed_nothing(server, hook):
    server.statuses.append(500)
    sender = Sender(hook(), pace=PATIENT)
    owed = sender.send(alert())
    sender.notifier.recall(object(), PATIENCE_S)
    sender.notifier.configure([])
    assert sender.settled() == owed
    sender.notifier.send(owed, "binance 5m", sender.settle)
    assert sender.settled() == owed
    assert len(server.requests) == 1


def test_a_channel_added_meanwhile_is_used(server, hook):
    sender = Sender()
    save_channels([hook()])
    assert sender.send(alert()) == sender.settled() != []


def test_an_escalation_notifies_again_and_a_reminder_says_that_it_is_one(server, hook):
    sender = Sender(hook())
    for each in (alert(), alert(severity=Severity.CRITICAL, time_ms=1)):
        owed = sender.send(each)
        assert owed == sender.settled()
    sender.notifier.send(owed, "binance 5m", None)
    assert server.wait_for(3).body["title"] == "binance 5m: still open, SOL break"
    sender.finish()


def test_a_channel_can_take_only_what_is_held(server, hook):
    sender = Sender(hook(held_only=True))
    assert sender.send(alert("ADA"), replace(alert("SOL"), held=True)) == sender.settled()
    assert server.wait_for(1).body["message"].endswith("SOL broke. You hold SOL.")
    assert len(server.requests[0].body["alerts"]) == 1


def test_news_of_a_position_is_never_given_up_for_its_age(server, hook):
    server.statuses += [500, 500]
    sender = Sender(hook(), pace=replace(QUICK, give_up=-1))
    stop = Alert(0, StoredSentence(Kind.PAIR, "Crossed"), severity=Severity.CRITICAL, held=True)
    assert sender.send(stop) == sender.settled()
    assert len(server.requests) == 3
