from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.book.bars import BookBars
from services.book.figures import profit_at_z
from services.book.follower import first_state, follow
from services.book.paths import position_path
from services.book.recording import open_position, star
from services.book.review import review
from services.core.alerts import Kind, Severity
from services.core.book import PositionState
from services.core.errors import UserError
from services.core.events.book import TargetReached, TroubleOver
from services.core.positions import Levels, Order, Rules
from services.core.times import HOUR_MS
from services.wording.alerts import plain_data, reason
from services.wording.book import status
from tests.pair_markets import decoupled, market_with_pair, pair_logs, prices_of, with_closes

ENTRY = 800
OFF = Rules(Levels(None, None, None))
STOP = Rules(Levels(None, None, 4.0))
SHORT_A, LONG_A = (-1_000, 1_200), (1_000, -1_200)


def market(change=lambda logs, random: logs, seed=0):
    random = np.random.default_rng(seed)
    return prices_of(change(pair_logs(random, 1100), random), ["A", "B"])


def enter(prices, rules=OFF, values=SHORT_A):
    past = prices[: ENTRY + 1]
    if values is None:
        return star(past, "A", "B", int(past.times[-1]), rules.levels)
    orders = [Order(*leg) for leg in zip(past.assets, (values / past.closes[-1]).tolist(), strict=True)]
    return open_position(past, orders, rules=rules)


def bars_of(prices, gone=()):
    return BookBars(prices, int(prices.times[-1]), frozenset(gone))


def run(position, prices, gone=()):
    """The alerts, and the status at the end."""
    state, bars = first_state(position), bars_of(prices, gone)
    return follow(position, state, bars), status(review(position, state, bars))


def events(position, prices, gone=()):
    """What happened, and how many bars after entry."""

    def name(event):
        if isinstance(event, TroubleOver):
            return f"{event.trouble} over"
        return event.rule if isinstance(event, TargetReached) else msgspec.to_builtins(event)["type"]

    return [
        (name(a.event), (a.time_ms - position.opened_ms) // HOUR_MS) for a in run(position, prices, gone)[0]
    ]


def steered(z_path, levels, values):
    """A position, and prices on which its spread takes a path that begins at entry."""
    prices = market()[: ENTRY + len(z_path)]
    reference = enter(prices).spread.reference
    gap = (z_path - reference.z_scores(prices.closes[ENTRY:])) * reference.spread_sd
    prices = with_closes(prices, lambda closes: closes[ENTRY:, 0].__imul__(np.exp(gap)))
    return enter(prices, Rules(levels), values), prices


def level_events(z_path, levels, values):
    return [each for each in events(*steered(z_path, levels, values)) if "hedge" not in each[0]]


@pytest.mark.parametrize("leg", [0, 1])
def test_a_break_in_either_leg_alerts_once_and_soon(leg):
    prices = market(lambda logs, random: decoupled(logs, ENTRY + 100, random, leg))
    position = enter(prices)
    (alert,), now = run(position, prices)
    assert (alert.kind, alert.related) == (Kind.PAIR, ("A", "B"))
    assert alert.severity == (Severity.CRITICAL if alert.event.position.profit < 0 else Severity.MAJOR)
    assert 100 <= events(position, prices)[0][1] < 124
    assert (now, run(position, prices[: ENTRY + 100])[1]) == ("Hedge broken", "Hedged")


def test_a_relation_that_returns_is_reported():
    def wobble(logs, random):
        logs[ENTRY + 20 : ENTRY + 50, 0] += 0.02 * random.standard_normal(30)
        return logs

    prices = market(wobble)
    assert [what for what, _ in events(enter(prices), prices)] == ["hedge_broken", "hedge over"]


def test_legs_that_crash_together_are_still_hedged():
    def crash(logs, random):
        moves = np.diff(logs, axis=0, prepend=0)
        moves[ENTRY + 50 : ENTRY + 80] *= 5
        moves[ENTRY + 50] -= [0.3, 0.25]
        return np.cumsum(moves, axis=0)

    for seed in range(5):
        prices = market(crash, seed)
        assert events(enter(prices), prices) == []


@pytest.mark.parametrize("leg", [0, 1])
def test_a_short_hole_in_a_crash_of_both_legs_raises_nothing(leg):
    def crash(closes):
        closes[900:] *= [0.7**1.2, 0.7]
        closes[900:902, leg] = np.nan

    prices = with_closes(market(), crash)
    assert events(enter(prices, STOP), prices) == []


@pytest.mark.parametrize(("frozen", "bars", "words"), [(False, 3, "no price"), (True, 24, "the same price")])
def test_a_long_hole_or_a_frozen_price_is_told_and_is_no_break(frozen, bars, words):
    prices = with_closes(market(), lambda c: c[900:1000, 1].fill(c[899, 1] if frozen else np.nan))
    position = enter(prices)
    assert events(position, prices) == [("unwatched", 99 + bars), ("unwatched over", 200)]
    assert f"Not watched: B has had {words}" in run(position, prices[:990])[1]


def test_a_stop_is_still_judged_against_a_leg_that_has_gone():
    def fall(closes):
        closes[900:, 1] = np.nan
        closes[900:, 0] = closes[899, 0] * np.where(np.arange(200) < 10, 1, 0.7)

    prices = with_closes(market(), fall)[:915]
    assert events(enter(prices, STOP, LONG_A), prices, gone=["B"]) == [
        ("unwatched", 102),
        ("stop_crossed", 110),
    ]


def test_a_late_candle_is_judged_when_it_comes():
    prices = with_closes(market(), lambda closes: closes[900:, 0].__imul__(1.3))[:901]
    position = enter(prices, STOP)
    state = first_state(position)
    assert follow(position, state, bars_of(with_closes(prices, lambda c: c[-1, 1:].fill(np.nan)))) == []
    assert [alert.time_ms for alert in follow(position, state, bars_of(prices))] == [prices.times[900]]


def test_a_redenomination_is_told_without_a_break_a_stop_or_a_windfall():
    prices = with_closes(market(), lambda closes: closes[910:, 0].__imul__(1000))
    position = enter(prices, STOP)
    assert events(position, prices) == [("unwatched", 110)]
    assert "redenomination" in run(position, prices)[1]
    assert np.nanmax(np.abs(position_path(position, prices).profit)) < position.stake


@pytest.mark.parametrize("factor", [10, 100, 0.01, 0.1])
def test_the_watch_outlasts_a_bad_close(factor):
    def spoil(closes):
        closes[900, 0] *= factor
        closes[950:, 0] *= 1.3

    prices = with_closes(market(), spoil)
    position = enter(prices, STOP)
    assert [bar for what, bar in events(position, prices) if what == "stop_crossed"] == [150]
    assert run(position, prices)[1] == "Past the stop"


@pytest.mark.parametrize("factor", [1.2, 2, 5])
def test_a_stop_on_a_bad_close_is_withdrawn_and_the_next_one_alerts(factor):
    def spoil(closes):
        closes[900, 0] *= factor
        closes[904:, 0] *= 1.3

    prices = with_closes(market(), spoil)
    position = enter(prices, STOP)
    assert events(position, prices)[:3] == [
        ("stop_crossed", 100),
        ("bad_close over", 101),
        ("stop_crossed", 104),
    ]
    assert run(position, prices[:903])[1] == "Hedged"


def test_a_split_is_no_stop():
    prices = with_closes(market(), lambda closes: closes[900:, 0].__imul__(0.5))
    weekdays = (
        np.busday_offset("2020-01-06", np.arange(len(prices))).astype("datetime64[ms]").astype(np.int64)
    )
    prices = replace(prices, times=weekdays, interval_ms=24 * HOUR_MS)
    alerts, now = run(enter(prices, STOP, LONG_A), prices)
    assert [alert.time_ms for alert in alerts] == [prices.times[900]] and "A seems to have split" in now


def test_a_position_alerts_at_its_stop_and_exit_without_flapping():
    path = [2.5, 3.9, 4.1, *[3.9, 4.1] * 20, 2, 0.4, *[0.6, 0.4] * 20, 4.2]
    expected = [("stop_crossed", 2), ("stop over", 43), ("exit", 44), ("stop_crossed", 85)]
    assert level_events(path, Levels(entry=None), SHORT_A) == expected


def test_a_long_position_is_not_stopped_by_a_move_in_its_favour():
    assert level_events([-2.5, -1, 4.5], Levels(entry=None), LONG_A) == [("exit", 2)]


def test_a_stop_that_is_passed_at_entry_alerts_at_once_and_the_usual_one_lies_further_out():
    assert level_events([4.5, 4.6], Levels(entry=None), SHORT_A) == [("stop_crossed", 0)]
    assert enter(steered([4.5], Levels(), SHORT_A)[1], None).rules.levels.stop == pytest.approx(6.5, abs=0.11)


def test_a_star_alerts_on_either_side_and_exits_only_after_an_entry():
    path = [0.1, 1.8, 0.2, 2.1, 1.9, 2.1, -0.7, *[0.1] * 12, -2.2, -1, -0.3]
    assert level_events(path, Levels(), None) == [("entry", 3), ("exit", 6), ("entry", 19), ("exit", 21)]
    assert level_events([0.1, -4.1], Levels(None, None, 4.0), None) == [("stop_crossed", 1)]


def test_rules_in_money_and_time_alert_with_their_numbers():
    closes = np.array([[100.0], [95], [89], [90], [131]])
    prices = replace(prices_of(closes, ["A"]), closes=closes)
    rules = Rules(stop_loss=20, take_profit=60, time_limit_ms=3 * HOUR_MS)
    position = open_position(prices[:1], [Order("A", 2)], rules=rules)
    assert events(position, prices) == [("stop_crossed", 2), ("time_limit", 3), ("take_profit", 4)]
    stop, *others = run(position, prices)[0]
    assert reason(stop) == (
        "A crossed its stop: the loss of 22.00 has passed 20.00. "
        "Profit -22.00 before costs, on long 2 A marked at 89."
    )
    numbers = plain_data(stop)["event"]["position"]
    assert (numbers["profit"], *numbers["legs"]) == (
        -22,
        {"asset": "A", "quantity": 2, "entry_price": 100, "price": 89},
    )
    assert not any("stop" in reason(alert) for alert in others)


def outright(closes, **rules):
    closes = np.array(closes, float)[:, None]
    return replace(prices_of(closes, ["A"]), closes=closes), Rules(**rules)


def test_an_acknowledged_stop_alerts_anew_once_the_price_has_been_back():
    prices, rules = outright([100, 94.9, 94, 99.9, 60], stop_loss=50)
    position = open_position(prices[:1], [Order("A", 10)], rules=rules)
    state = first_state(position)
    (first,) = follow(position, state, bars_of(prices[:2]))
    over, second = follow(position, state, bars_of(prices), {first.incident})
    assert (over.incident, second.event.position.profit) == (first.incident, -400)
    assert second.incident != first.incident


def test_a_fill_is_never_held_against_a_close_from_before_it():
    prices, rules = outright([100, 97, 97, 99.5], stop_loss=200)
    position = open_position(prices[:1], [Order("A", -100, 97)], rules=rules)
    assert events(position, prices) == [("stop_crossed", 3)]
    minutes = replace(prices, times=prices.times[0] + HOUR_MS + 60_000 * np.arange(4), interval_ms=60_000)
    assert events(position, minutes) == []


def test_two_stops_crossed_in_one_bar_are_one_alert():
    prices = with_closes(market(), lambda closes: closes[900:, 0].__imul__(1.3))[:901]
    (alert,), _ = run(enter(prices, Rules(STOP.levels, stop_loss=100)), prices)
    assert (alert.event.z_level, alert.event.loss_limit) == (4, 100)


def test_many_legs_share_one_spread_whose_stop_sees_any_of_them():
    prices = market_with_pair(0)
    legs = {"AAA": 10, "W000": 1, "BBB": -11, "W001": -1}
    position = open_position(prices[:1000], [Order(*leg) for leg in legs.items()])
    assert position.name == "AAA+W000/BBB+W001"
    jump = with_closes(prices[:1001], lambda closes: closes[-1, 1:2].__imul__(1.8))
    assert ("stop_crossed", 1) in events(position, jump)


def test_a_loss_on_the_second_leg_counts_even_if_the_fitted_ratio_has_the_wrong_sign():
    prices = prices_of(pair_logs(np.random.default_rng(0), 1100, hedge_ratio=-0.5), ["A", "B"])
    prices = with_closes(prices[: ENTRY + 2], lambda closes: closes[-1, 1:].__imul__(0.4))
    assert ("stop_crossed", 1) in events(enter(prices, None), prices)


@pytest.mark.parametrize(
    ("values", "words"), [((-5_108, 529), "Unbalanced"), ((500, 500), "Outright"), (SHORT_A, "Hedged")]
)
def test_hedged_is_judged_from_the_sizes_held(values, words):
    prices = market()[: ENTRY + 5]
    assert run(enter(prices, values=values), prices)[1].startswith(words)


@given(cuts=st.lists(st.integers(ENTRY, 1100), max_size=8), values=st.sampled_from([None, SHORT_A]))
def test_batching_restarts_and_a_short_memory_change_no_alert(cuts, values):
    prices = market(lambda logs, random: decoupled(logs, 1000, random))
    prices = with_closes(
        prices, lambda closes: closes.__setitem__(([850, 851, 900, 901, 902, 903], 1), np.nan)
    )
    position = enter(prices, Rules(Levels()), values)
    state, alerts = first_state(position), []
    for end in [*sorted(cuts), len(prices), len(prices)]:
        first = int(np.searchsorted(prices.times, state.bar_ms))
        alerts += follow(position, state, bars_of(prices[first : max(end, first) + 1]))
        state = msgspec.json.decode(msgspec.json.encode(state), type=PositionState)
    assert alerts == run(position, prices)[0]
    assert len(alerts) > 3


def test_shorter_bars_find_the_same_break_and_longer_ones_only_the_stop():
    prices = market(lambda logs, random: decoupled(logs, 900, random))
    position = enter(prices, STOP)
    halves = replace(
        prices,
        times=np.arange(2 * len(prices)) * (HOUR_MS // 2) + prices.times[0],
        closes=np.repeat(prices.closes, 2, axis=0),
        interval_ms=HOUR_MS // 2,
    )
    assert set(events(position, halves)[:2]) == set(events(position, prices)[:2])
    doubles = replace(prices[1::2], times=prices.times[::2], interval_ms=2 * HOUR_MS)
    assert {what for what, _ in events(position, doubles)} - {"loss_grew", "stop over"} == {"stop_crossed"}
    assert run(position, doubles[:410])[1] == "Hedge tested on 1h bars only"


def test_a_backdated_position_freezes_what_was_known_then():
    prices = market(lambda logs, random: decoupled(logs, 900, random))
    position = open_position(prices, [Order("A", -1), Order("B", 1)], int(prices.times[ENTRY]) + 5)
    assert position.spread == enter(prices).spread
    assert [fill.price for fill in position.fills] == prices.closes[ENTRY].tolist()
    assert run(position, prices[:500])[1] == "Waiting for prices"


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Levels(2, 3, 4),
        lambda: Rules(stop_loss=-5),
        lambda: open_position(market(), [Order("A", 0)]),
        lambda: open_position(market(), [Order("A", float("nan"))]),
        lambda: open_position(market(), [Order("A", 1), Order("A", 2)]),
        lambda: open_position(market(), [Order("A", 1)], opened_ms=0),
        lambda: open_position(market(), [Order(f"C{n}", 1, 1) for n in range(11)]),
        lambda: star(market(), "A", "B", 0),
    ],
)
def test_mistakes_are_refused(mistake):
    with pytest.raises(UserError):
        mistake()


@pytest.mark.parametrize(("values", "side"), [(SHORT_A, 1), (LONG_A, -1)])
def test_the_money_that_a_z_score_stands_for_is_the_profit_when_the_first_side_gets_there(values, side):
    position, prices = steered(np.array([0.0, 0.0]), STOP.levels, values)
    state, bars = first_state(position), bars_of(prices)
    follow(position, state, bars)
    expected = profit_at_z(review(position, state, bars), 4)
    _, there = steered(np.array([0.0, 4.0 * side]), STOP.levels, values)
    assert expected == pytest.approx(position_path(position, there).profit[-1]) and expected < 0
