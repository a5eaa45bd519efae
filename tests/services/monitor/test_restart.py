"""What a monitor finds in its store, and what it does when the store is in trouble."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from services.book.changes import Add
from services.book.recording import star
from services.core.alerts import Kind
from services.monitor import backlog
from services.monitor.commands import Acknowledge, Mute
from services.sources.feed import Corrected, Sealed
from services.store import store as store_module
from services.store.database import Database
from services.store.names import market_name
from tests.services.monitor.helpers import (
    ASSETS,
    PAST,
    SETTINGS,
    SOURCE,
    assert_same_history,
    market,
    only,
    unbroken,
)

PRICES = market()
OTHER = replace(SETTINGS, penalty=0.1)


def changed(**changes):
    return msgspec.structs.replace(SOURCE, **changes)


@pytest.fixture
def path(home):
    return home / f"{market_name(SOURCE)}.sqlite"


@pytest.fixture
def earlier(rig):
    """A run of 500 bars that has been stopped."""
    run = rig()
    run.last = run.play(PRICES[:500])
    run.close()
    return run


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("cache", ["engine", "NULL", "x'00ff'"])
def test_a_restart_shows_the_same_past_and_goes_on_unbroken(rig, earlier, path, cache):
    sql(path, f"UPDATE scorings SET engine = {cache}")
    again = rig()
    state = again.feed()
    np.testing.assert_array_equal(again.stored.times, PRICES.times[:500])
    assert_same_history(state.snapshot.history, earlier.last.snapshot.history)
    assert (state.alerts, state.news_from_ms) == (earlier.last.alerts, earlier.last.news_from_ms)

    state = again.feed(Sealed(PRICES[500:], news=True))
    history, alerts = unbroken(PRICES)
    assert_same_history(state.snapshot.history, history)
    assert list(state.alerts) == alerts
    assert earlier.news + again.news == [alert for alert in alerts if alert.time_ms >= PRICES.times[PAST]]


def test_a_restart_with_other_settings_rescores_in_silence(rig, earlier):
    again = rig(settings=OTHER)
    state = again.feed()
    assert_same_history(state.snapshot.history, unbroken(PRICES[:500], OTHER)[0])
    assert again.news == []
    assert set(earlier.news) <= set(state.alerts)
    again.close()
    assert rig(settings=OTHER).feed().alerts == state.alerts


def test_a_correction_changes_the_stored_price_but_no_sealed_score(rig):
    closes = np.full((1, len(ASSETS)), np.nan)
    closes[0, ASSETS.index("BTC")] = 123.0
    first = rig()
    before = first.play(PRICES[:500])
    first.feed(Corrected(replace(PRICES[498:499], closes=closes)))
    first.close()

    again = rig()
    assert_same_history(again.feed().snapshot.history, before.snapshot.history)
    expected = PRICES.closes[:500].copy()
    expected[498, ASSETS.index("BTC")] = 123.0
    np.testing.assert_array_equal(only(again.stored, ASSETS).closes, expected)
    np.testing.assert_array_equal(only(again.apply(OTHER).snapshot.history.prices, ASSETS).closes, expected)


def test_choices_and_incidents_outlast_an_edit_of_the_watchlist(rig):
    first = rig()
    first.play(PRICES[:500])
    position = star(PRICES[:500], "SOL", "ETH", int(PRICES.times[499]))
    first.monitor.send(Add((position,)))
    first.monitor.send(Mute("ADA"))
    first.monitor.send(Acknowledge(first.news[0].incident))
    first.monitor.stop()

    fewer = ASSETS[1:]
    edited = rig(changed(symbols=fewer), after=first.monitor)
    state = edited.feed(Sealed(only(PRICES[:500], fewer), news=False))
    assert (
        state.book.book.positions,
        state.muted,
        {each.id for each in state.incidents if each.acknowledged},
    ) == (
        (position,),
        {"ADA"},
        {first.news[0].incident},
    )
    assert "SOL" in {alert.asset for alert in first.news}
    assert set(first.news) <= set(state.alerts)
    assert edited.news == []
    assert rig(changed(interval="4h")).feed().book.book.positions == (position,)


def test_going_back_to_a_watchlist_does_not_repeat_what_another_has_told(rig, earlier):
    fewer = tuple(asset for asset in ASSETS if asset != "ADA")
    other = rig(changed(symbols=fewer))
    other.play(only(PRICES, fewer), past=500)
    other.close()
    back = rig()
    back.feed(Sealed(PRICES[500:], news=True))
    assert "XRP" in {alert.asset for alert in other.news}
    assert {alert.asset for alert in back.news} == {"ADA"}


def test_the_top_coins_stay_until_they_are_refreshed(rig, path):
    top = changed(symbols=(), top=8)
    first = rig(top)
    first.play(PRICES[:500])
    first.close()

    failed = rig(top, refresh_top=True)
    failed.feed()
    failed.close()
    kept = rig(top)
    kept.feed()
    kept.close()
    assert (failed.stored, kept.stored.assets) == (None, tuple(sorted(ASSETS)))

    refreshed = rig(top, refresh_top=True)
    assert set(first.news) <= set(refreshed.feed(Sealed(only(PRICES[:450], ASSETS[1:]), news=False)).alerts)
    refreshed.close()
    assert rig(top).feed().snapshot.history.assets == tuple(sorted(ASSETS[1:]))
    assert sql(path, "SELECT count(*) FROM candles") == [(450,)]


@pytest.mark.parametrize(
    "change", [{"url": None}, {"url": "http://127.0.0.1:10"}, {"quote": "BTC"}, {"interval": "4h"}]
)
def test_other_markets_share_no_prices_and_no_alerts(rig, earlier, change):
    other = rig(changed(**change))
    assert other.feed().alerts == ()
    assert other.stored is None


def test_a_longer_history_is_fetched_anew(rig, earlier):
    longer = rig(changed(history=700))
    longer.feed()
    assert longer.stored is None


def test_old_bars_and_unused_watchlists_expire(rig, path, monkeypatch):
    monkeypatch.setattr(backlog, "KEPT_BARS", 600)
    first = rig()
    first.play(PRICES)
    first.close()
    for table in ("candles", "scores"):
        assert sql(path, f"SELECT count(*), min(time_ms) FROM {table}") == [(600, PRICES.times[200])]
    sql(path, f"UPDATE watchlists SET used_s = used_s - {store_module.UNUSED_DAYS + 1} * 86400")
    state = rig(changed(symbols=ASSETS[:4])).feed(Sealed(only(PRICES[:300], ASSETS[:4]), news=False))
    assert sql(path, "SELECT count(*) FROM scores") == [(300,)]
    assert set(first.news) <= set(state.alerts)


def test_a_second_monitor_of_a_watchlist_is_refused_but_another_list_is_not(rig):
    first = rig()
    first.play(PRICES[:420])
    assert (
        "already monitoring" in rig(changed(symbols=tuple(name.lower() for name in ASSETS[::-1]))).failure()
    )
    rig(changed(symbols=ASSETS[:4])).play(only(PRICES[:420], ASSETS[:4]))
    assert first.feed(Sealed(PRICES[420:430], news=True)).problem == ""


def test_a_newer_store_is_refused_and_left_as_it_is(rig, earlier, path):
    sql(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    assert "newer lassowatch" in rig().failure()
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"not a database" * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content[:8_192] + bytes(len(content) - 8_192),
        lambda content: content.replace(b'"event"', b'"ev\xffnt"'),
    ],
)
def test_a_damaged_store_is_kept_aside_and_monitoring_goes_on(rig, earlier, path, damage):
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    again = rig()
    state = again.feed(Sealed(PRICES[:500], news=False))
    (kept,) = path.parent.glob("*.damaged-*[0-9]")
    assert str(kept) in state.problem
    assert kept.read_bytes() == damaged
    assert again.news == []


def test_a_full_disk_is_shown_and_loses_nothing_once_there_is_room(rig, monkeypatch):
    commit, full = Database.commit, []

    def commit_within_room(database, *writes):
        # SQLite raises the same error at this limit as on a full disk.
        database.connection.execute(f"PRAGMA max_page_count = {1 if full else 1_000_000}")
        return commit(database, *writes)

    monkeypatch.setattr(Database, "commit", commit_within_room)
    first = rig()
    first.play(PRICES[:420])
    full.append(True)
    assert "disk is full" in first.feed(Sealed(PRICES[420:700], news=True)).problem
    assert {"SOL", "XRP"} <= {alert.asset for alert in first.news if alert.kind is Kind.BREAK}
    full.clear()
    last = first.feed(Sealed(PRICES[700:], news=True))
    assert last.problem == ""
    first.close()
    state = rig().feed()
    assert_same_history(state.snapshot.history, last.snapshot.history)
    assert state.alerts == last.alerts


def test_a_newer_file_of_choices_is_left_alone(rig, earlier, home):
    sql(home / "choices.sqlite", "PRAGMA user_version = 99")
    again = rig()
    again.monitor.send(Mute("SOL"))
    assert "newer lassowatch" in again.until(lambda state: state.muted).problem
    assert sql(home / "choices.sqlite", "SELECT * FROM choices") == []
