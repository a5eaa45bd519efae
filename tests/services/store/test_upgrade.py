"""A whole home folder of format 1 opens whole, even if the upgrade is killed at any step."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from services.book.review import Condition
from services.core.events.book import BookRestored, StopCrossed
from services.monitor.bookkeeper import Bookkeeper
from services.notify.channels import load_channels
from services.notify.notifier import Notifier
from services.notify.outbox import Pace
from services.sources.feed import Sealed
from services.sources.spec import DemoSource
from services.store import mirrored
from services.store.preferences import PreferenceFile
from services.store.store import Store
from services.wording.alerts import reason
from tests.local_chat import local_chat
from tests.services.monitor.guarding import processes
from tests.services.monitor.helpers import Rig, all_held
from tests.services.store import format_1_home as old

PRICES = old.prices()


@pytest.fixture
def chat(home, monkeypatch):
    with local_chat(monkeypatch) as server:
        old.lay_out(home, f"{server.url}/hook")
        yield server


def legs_of(book):
    return {
        each.id: tuple(leg[:3] for leg in each.legs) or tuple((asset, None, None) for asset in each.assets)
        for each in book.positions
    }


def assert_opens_whole(chat):
    saved = PreferenceFile()
    assert {name: getattr(saved.value, name) for name in old.PREFERENCES} == old.PREFERENCES
    assert {channel.id: channel.name for channel in load_channels()} == old.CHANNELS
    assert legs_of(Bookkeeper(DemoSource()).view.book) == old.DEMO_POSITIONS
    with closing(Rig(old.SOURCE, old.SETTINGS, Notifier(pace=Pace(between=0)))) as rig:
        state = rig.feed(all_held(PRICES[: old.STORED]))
        assert (state.problem, state.muted, legs_of(state.book.book)) == ("", old.MUTED, old.POSITIONS)
        levels = {each.id: each.rules.levels for each in state.book.book.positions}
        assert {id_: (each.entry, each.exit, each.stop) for id_, each in levels.items()} == old.LEVELS
        np.testing.assert_array_equal(state.snapshot.history.closes, PRICES.closes[: old.STORED])
        assert len(state.alerts) == len(old.NEWS)
        for alert, (bar, kind, words) in zip(state.alerts, old.NEWS, strict=True):
            assert (alert.time_ms, alert.kind, reason(alert)[: len(words)]) == (
                PRICES.times[bar],
                kind,
                words,
            )
        assert [each.id for each in state.incidents if each.acknowledged] == [old.ACKNOWLEDGED]
        assert state.calling[0].is_stop and "SOL/DOT crossed its stop" in reason(state.calling[0].latest)
        conditions = {each.position.id: each.condition for each in state.book.reviews}
        assert (conditions[old.HEALTHY], conditions[old.STOPPED]) == (Condition.HEDGED, Condition.PAST_STOP)
        assert [alert["incident"] for alert in chat.wait_for(1).body["alerts"]] == [old.UNACKNOWLEDGED]
        assert rig.news == []

        rig.feed(all_held(PRICES), Sealed(PRICES[old.STORED :], news=True))
    stops = [
        (each.event.position.id, each.time_ms) for each in rig.news if isinstance(each.event, StopCrossed)
    ]
    assert [each for each in stops if each[0] != old.STAR] == [
        (old.HEALTHY, PRICES.times[old.LATER_STOP_BAR])
    ]
    with closing(Store(old.SOURCE)) as store:
        assert store.open().pending == []


def test_it_opens_whole_and_goes_on(chat):
    assert_opens_whole(chat)


def upgrade_and_die(home, steps):
    """Dies before the statement or the file that comes after that many others."""

    def step(*_):
        nonlocal steps
        if (steps := steps - 1) < 0:
            os._exit(9)

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.set_trace_callback(lambda text: None if text.split()[0] == "SELECT" else step())
        return connection

    os.environ["LASSOWATCH_HOME"], sqlite3.connect = home, connect
    mirrored.write_atomically = lambda *arguments, real=mirrored.write_atomically: step() or real(*arguments)
    Bookkeeper(old.SOURCE)
    Store(old.SOURCE).open()


def test_it_survives_a_kill_at_every_step(tmp_path, monkeypatch):
    for steps in range(200):
        (home := tmp_path / str(steps)).mkdir()
        monkeypatch.setenv("LASSOWATCH_HOME", str(home))
        with local_chat(monkeypatch) as chat:
            old.lay_out(home, f"{chat.url}/hook")
            process = processes().Process(target=upgrade_and_die, args=(str(home), steps))
            process.start()
            process.join()
            assert_opens_whole(chat)
        if process.exitcode != 9:
            break
    assert (process.exitcode, steps > 15) == (0, True)


def test_one_bad_row_is_named_and_spoils_no_other(chat, home):
    with closing(sqlite3.connect(home / "choices.sqlite")) as connection, connection:
        connection.execute("UPDATE choices SET value = substr(value, 1, 90) WHERE name = ?", (old.STOPPED,))
    keeper = Bookkeeper(old.SOURCE)
    (told,) = [alert.event for alert in keeper.take_news()]
    assert isinstance(told, BookRestored) and (told.kept, told.lost) == (("ETH/BTC", "ADA/BTC"), ("SOL/DOT",))
    assert len(Bookkeeper(old.SOURCE).alerts) == len(keeper.alerts)
