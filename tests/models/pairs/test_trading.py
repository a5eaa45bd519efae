import numpy as np
import pytest

from models.pairs.trading import TradeSpan, copula_signals, profit_path, trade_spans, z_score_signals


def trades(z):
    z = np.array(z, float)
    return trade_spans(z_score_signals(z, 2, 0.5, 4), np.isfinite(z), "end")


def test_signals_fill_on_the_next_priced_bar():
    assert trades([0, 2.1, 1, 0.4, 0, -2, np.nan, -1, -1]) == [
        TradeSpan(-1, 2, 4, "exit"),
        TradeSpan(1, 7, 8, "end"),
    ]


def test_a_stop_ends_the_pairs_period():
    assert trades([3, 3, 4.2, 3, 3, 3, 0, 0]) == [TradeSpan(-1, 1, 3, "stop")]
    assert trades([5, 3, 3, 0, 0]) == []


def test_a_leap_through_the_mean_is_an_exit_and_no_stop():
    assert trades([3, 3, -5, 0, 0]) == [TradeSpan(-1, 1, 3, "exit")]


def test_a_time_limit_gives_the_pair_up():
    z = np.full(9, 3.0)
    assert trade_spans(z_score_signals(z, 2, 0.5, None), z > 0, "end", 2) == [
        TradeSpan(-1, 1, 4, "time limit")
    ]


def test_the_copula_rule_needs_both_probabilities():
    signals = copula_signals(np.array([[0.05, 0.95], [0.05, 0.8], [0.95, 0.05], [0.45, 0.55]]), 0.1, 0.1)
    assert signals.enter.tolist() == [1, 0, -1, 0]
    assert signals.leave[1].tolist() == [False, False, False, True]


def test_a_trade_against_sums_on_paper():
    # 1,000 staked: long 600 at 100 (6 units), short 400 at 50 (8 units). Opening costs 1.00, and a day 0.50.
    # Day 1: 6 * 5 - 8 * 1 - 1.50 = 20.50. Day 2: 6 * 10 + 8 * 5 - 2.00 - (660 + 360) / 1,000 = 96.98.
    closes = np.array([[100.0, 50], [105, 51], [110, 45]])
    path, costs = profit_path(np.array([0.6, -0.4]), closes / closes[0], np.full(2, 0.0005), 0.001)
    assert 1000 * path == pytest.approx([-1, 20.5, 96.98])
    assert 1000 * costs == pytest.approx(3.02)
