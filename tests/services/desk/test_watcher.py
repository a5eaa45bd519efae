from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.book.watcher import PositionWatcher, new_position, review
from services.core.alerts import Kind, Severity
from services.core.errors import UserError
from services.core.positions import Leg, Levels, Position
from tests.pair_markets import decoupled, history_of, pair_logs, prices_of, with_closes

ENTRY = 800
OFF = Levels(None, None, None)
SHORT_A = (Leg(-10, 100.0), Leg(12, 100.0))


def market(change=lambda logs, random: logs, seed=0):
    random = np.random.default_rng(seed)
    return prices_of(change(pair_logs(random, 1100), random), ["A", "B"])


def enter(prices, levels=OFF, legs=SHORT_A):
    return new_position(prices[: ENTRY + 1], "A", "B", int(prices.times[ENTRY]), levels, legs)


def alerts_of(position, prices):
    return PositionWatcher().advance([position], history_of(prices))


def events(alerts, prices):
    """What happened, and how many bars after entry."""
    return [(a.incident.split(":")[2], int(np.searchsorted(prices.times, a.time_ms)) - ENTRY) for a in alerts]


def level_events(z_path, levels, legs):
    """Steer the spread along a path that begins at entry."""
    prices = market()
    position = msgspec.structs.replace(enter(prices, levels, legs), opened_z=z_path[0])
    prices = prices[: ENTRY + len(z_path)]
    gap = (z_path - position.reference.z_scores(prices.closes[ENTRY:])) * position.reference.spread_sd
    prices = with_closes(prices, lambda closes: closes[ENTRY:, 0].__imul__(np.exp(gap)))
    return [e for e in events(alerts_of(position, prices), prices) if e[0] not in ("break", "mended")]


@pytest.mark.parametrize("leg", [0, 1])
def test_a_break_in_either_leg_alerts_once_and_soon(leg):
    prices = market(lambda logs, random: decoupled(logs, ENTRY + 100, random, leg))
    position = enter(prices)
    (alert,) = alerts_of(position, prices)
    assert (alert.kind, alert.related, alert.severity) == (Kind.PAIR, ("A", "B"), Severity.CRITICAL)
    assert 100 <= events([alert], prices)[0][1] < 124
    assert review(position, history_of(prices)).status == "Hedge broken"
    assert review(position, history_of(prices[: ENTRY + 100])).status == "Hedged"


def test_a_relation_that_returns_is_reported():
    def wobble(logs, random):
        logs[ENTRY + 20 : ENTRY + 50, 0] += 0.02 * random.standard_normal(30)
        return logs

    prices = market(wobble)
    assert [what for what, _ in events(alerts_of(enter(prices), prices), prices)] == ["break", "mended"]


def test_legs_that_crash_together_are_still_hedged():
    def crash(logs, random):
        moves = np.diff(logs, axis=0, prepend=0)
        moves[ENTRY + 50 : ENTRY + 80] *= 5
        moves[ENTRY + 50] -= [0.3, 0.25]
        return np.cumsum(moves, axis=0)

    for seed in range(5):
        prices = market(crash, seed)
        assert alerts_of(enter(prices), prices) == []


@pytest.mark.parametrize("leg", [0, 1])
@pytest.mark.parametrize("frozen", [False, True])
def test_a_hole_or_a_frozen_price_raises_nothing(leg, frozen):
    prices = with_closes(market(), lambda c: c[900:1000, leg].fill(c[899, leg] if frozen else np.nan))
    assert alerts_of(enter(prices, Levels(None, None, 4.0)), prices) == []


def test_a_redenomination_ends_the_watch_without_a_break_a_stop_or_a_windfall():
    def swap(closes):
        closes[900:910, 0] = np.nan
        closes[910:, 0] *= 1000

    prices = with_closes(market(), swap)
    position = enter(prices, Levels(None, None, 4.0))
    assert events(alerts_of(position, prices), prices) == [("ended", 110)]
    assert np.abs(review(position, history_of(prices)).profit).max() < position.notional
    assert "redenominated" in review(position, history_of(prices)[950:]).status


def test_a_position_alerts_at_its_stop_and_exit_without_flapping():
    path = [2.5, 3.9, 4.1, *[3.9, 4.1] * 20, 2, 0.4, *[0.6, 0.4] * 20, 4.2]
    assert level_events(path, Levels(entry=None), SHORT_A) == [("stop", 2), ("exit", 44), ("stop", 85)]


def test_a_long_position_is_not_stopped_by_a_move_in_its_favour():
    assert level_events([-2.5, -1, 4.5], Levels(entry=None), SHORT_A[::-1]) == [("exit", 2)]


def test_a_star_alerts_on_either_side_and_exits_only_after_an_entry():
    path = [0.1, 1.8, 0.2, 2.1, 1.9, 2.1, -0.7, *[0.1] * 12, -2.2, -1, -0.3]
    assert level_events(path, Levels(), None) == [("entry", 3), ("exit", 6), ("entry", 19), ("exit", 21)]
    assert level_events([0.1, -4.1], Levels(None, None, 4.0), None) == [("stop", 1)]


@given(cuts=st.lists(st.integers(1, 1100), max_size=8), legs=st.sampled_from([None, SHORT_A]))
def test_batching_restarts_and_a_short_memory_change_no_alert(cuts, legs):
    prices = market(lambda logs, random: decoupled(logs, 1000, random))
    position, history = enter(prices, Levels(), legs), history_of(prices)
    saved, alerts = None, []
    for end in [*sorted(cuts), len(prices), len(prices)]:
        watcher = PositionWatcher(saved)
        alerts += watcher.advance([position], history[max(end - 310, 0) : end])
        saved = watcher.save()
    assert alerts == alerts_of(position, prices)
    assert len(alerts) > 3


def test_a_backdated_position_shows_its_past_but_sends_no_old_news():
    prices = market(lambda logs, random: decoupled(logs, 900, random))
    position = new_position(prices[:1000], "A", "B", int(prices.times[ENTRY]), OFF, SHORT_A)
    assert position.reference == enter(prices).reference
    assert PositionWatcher(b"damaged").advance([position], history_of(prices)) == []
    assert review(position, history_of(prices)).status == "Hedge broken"


def test_profit_is_the_sum_on_paper():
    prices = with_closes(market(), lambda closes: closes[-1].__setitem__(slice(None), [97, 101]))
    assert review(enter(prices), history_of(prices)).profit[-1] == pytest.approx(10 * 3 + 12 * 1)


def test_a_position_that_cannot_be_followed_says_why():
    prices = market(lambda logs, random: decoupled(logs, 900, random))
    position, history = enter(prices), history_of(prices)
    for words, other in {
        "not in the watchlist": replace(history, assets=("A", "C")),
        "Waiting": history[:500],
        "1h bars only": replace(history, interval_ms=60_000),
    }.items():
        assert words in review(position, other).status
        assert PositionWatcher().advance([position], other) == []


def test_positions_are_stored_as_plain_json_and_bad_ones_are_refused():
    position = enter(market())
    assert msgspec.json.decode(msgspec.json.encode(position), type=Position) == position
    for mistake in (
        lambda: Levels(2, 3, 4),
        lambda: Leg(0, 1),
        lambda: new_position(market(), "A", "B", 0, OFF),
    ):
        with pytest.raises(UserError):
            mistake()
