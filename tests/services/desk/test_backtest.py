from dataclasses import replace

import numpy as np
import pytest

from services.core.costs import Costs
from services.core.errors import UserError
from services.core.funding import Funding
from services.core.positions import Levels
from services.desk.backtest import run_backtest
from services.desk.plan import Plan
from services.desk.results import Variant
from services.wording.backtest import conclusion
from tests.pair_markets import decoupled, pair_logs, prices_of, reverting, walks, with_closes

FORMED = Plan().formation_bars


def run(prices, **settings):
    return run_backtest(prices, Plan(**{"starts": 1, **settings}), lambda doing, share: None)


def family(bars=1500):
    """Four coins that each keep near BTC."""
    random = np.random.default_rng(0)
    spreads = reverting(0.004 * random.standard_normal((4, bars))).T
    return prices_of(walks(random, bars, 1) + np.c_[np.zeros(bars), spreads], ["BTC", "C1", "C2", "C3", "C4"])


def steered(z_path):
    """A pair whose spread follows `z_path` after formation, its hedge ratio, and its closes from then on."""
    logs = pair_logs(np.random.default_rng(0), FORMED + len(z_path))
    a, b = logs[: FORMED - 48].T
    ratio, intercept = np.polyfit(b, a, 1)
    spread_sd = np.std(a - ratio * b)
    logs[FORMED:, 0] = ratio * logs[FORMED:, 1] + intercept + np.array(z_path) * spread_sd
    prices = prices_of(logs, ["A", "B"])
    return prices, ratio, prices.closes[FORMED:]


def test_a_small_backtest_against_sums_on_paper():
    prices, ratio, closes = steered([0, 1, 2.5, 2.2, 1.5, 0.3, 0.2, 0, 0, 0, 0, 0])
    variant = run(prices, costs=Costs(0.0007, 0.0003, 0.0024))[0]
    # Signals on bars 2 and 5 fill on bars 3 and 6. A fifth of the capital goes short A and long B.
    sold, bought = 0.2 / (1 + ratio), 0.2 * ratio / (1 + ratio)
    buy_back, sell = np.array([sold, bought]) * closes[6] / closes[3]
    fees, carry = 0.001 * (sold + bought + buy_back + sell), 0.2 * 0.0024 * 3 / 24
    (trade,) = variant.trades
    assert [trade.opened_ms, trade.closed_ms] == prices.times[[FORMED + 3, FORMED + 6]].tolist()
    assert variant.equity[-1] == pytest.approx(1 + sold - buy_back + sell - bought - fees - carry, abs=1e-12)
    assert variant.figures["costs_paid"] == pytest.approx(fees + carry)


@pytest.mark.parametrize("relisted", [False, True])
def test_a_delisted_leg_is_closed_at_its_last_price(relisted):
    def delist(closes):
        closes[FORMED + 4 :, 0] *= 1000
        closes[FORMED + 4 : FORMED + (10 if relisted else 60), 0] = np.nan

    prices, _, closes = steered([0, *[2.5] * 59])
    (trade,) = run(with_closes(prices, delist), costs=Costs(0, 0, 0))[0].trades
    assert (trade.reason, trade.closed_ms) == ("delisted", prices.times[FORMED + 27])
    assert trade.net == pytest.approx(np.dot(trade.weights, [closes[3, 0], closes[27, 1]] / closes[2] - 1))


@pytest.mark.parametrize("cut", [700, 1008, 1333])
def test_later_prices_change_no_earlier_trade(cut):
    def scramble(closes):
        closes[cut:] *= np.exp(walks(np.random.default_rng(1), *closes[cut:].shape))
        closes[cut:, 1] = np.nan

    prices = family()
    for whole, *others in zip(
        run(prices), run(with_closes(prices, scramble)), run(prices[:cut]), strict=True
    ):
        earlier = [trade for trade in whole.trades if trade.closed_ms < prices.times[cut - 1]]
        assert earlier
        for other in others:
            assert [trade for trade in other.trades if trade.closed_ms < prices.times[cut - 1]] == earlier
            assert other.equity[: cut - FORMED].tolist() == whole.equity[: cut - FORMED].tolist()


def test_both_rules_earn_on_true_pairs_and_the_trades_add_up():
    variants = run(family(), starts=3)
    assert all(variant.equity[-1] > 1 for variant in variants)
    assert '"z-score" and "z-score, standing aside" gained' in conclusion(variants)
    for variant in variants:
        assert sum(trade.stake * trade.net for trade in variant.trades) == pytest.approx(
            variant.equity[-1] - 1
        )
    assert all("BTC" not in (trade.a, trade.b) for trade in variants[2].trades)
    assert all("C1" not in (trade.a, trade.b) for trade in run(family(), reference="c1")[2].trades)


def test_standing_aside_leaves_a_broken_pair():
    random = np.random.default_rng(3)
    logs = pair_logs(random, FORMED + 168)
    logs[FORMED + 10 :, 0] += 0.008 * random.standard_normal(158)
    plain, aside, *_ = run(prices_of(logs, ["A", "B"]))
    assert len(aside.trades) < len(plain.trades)
    assert all(trade.closed_ms < plain.times[60] for trade in aside.trades)


def test_no_trades_and_bad_settings_are_said_plainly():
    random = np.random.default_rng(0)
    unrelated = prices_of(decoupled(walks(random, 600, 2), 300, random))
    assert conclusion(run(unrelated)) == "No trade was found."
    for words, mistake in {
        "516 bars": lambda: run(unrelated[:500]),
        "no asset named": lambda: run(unrelated, reference="XYZ"),
        "formation": lambda: Plan(formation_bars=5),
        "entry level": lambda: Plan(levels=Levels(entry=None)),
        "twice": lambda: run(unrelated, pair=("W000", "w000")),
        "fee": lambda: Costs(fee=np.nan),
    }.items():
        with pytest.raises(UserError, match=words):
            mistake()


@pytest.mark.parametrize(
    ("settings", "bars", "reason"),
    [
        ({}, (3, 9), "exit"),
        ({"levels": Levels(3, 1.8, 5)}, (5, 7), "exit"),
        ({"levels": Levels(stop=3)}, (3, 5), "stop"),
        ({"time_limit_bars": 2}, (3, 6), "time limit"),
    ],
)
def test_the_levels_and_the_time_limit_are_settings(settings, bars, reason):
    prices, *_ = steered([0, 1, 2.5, 2.7, 3.2, 2.4, 1.5, 1, 0.3, 0, 0, 0, 0])
    (trade,) = run(prices, **settings)[0].trades
    assert [trade.opened_ms, trade.closed_ms] == prices.times[FORMED + np.array(bars)].tolist()
    assert trade.reason == reason


def test_real_funding_replaces_the_flat_rate_for_the_leg_that_has_it():
    prices, ratio, closes = steered([0, 1, 2.5, 2.2, 1.5, 0.3, 0.2, 0, 0, 0, 0, 0])
    paid_ms = prices.times[::8] + prices.interval_ms
    funded = replace(
        prices,
        funding=Funding.of(
            {"A": (paid_ms + 5 * prices.interval_ms, np.full(len(paid_ms), 0.001))}, prices.assets
        ),
    )
    (trade,) = run(funded, costs=Costs(0, 0, 0.0024))[0].trades
    # The short in A receives one payment, at the close of bar 5. The long in B pays three hours of carry.
    received = 0.001 / (1 + ratio) * closes[5, 0] / closes[3, 0]
    assert trade.costs == pytest.approx(0.0003 * ratio / (1 + ratio) - received)


def test_a_chosen_pair_is_traded_with_all_the_capital_whatever_its_status():
    variants = run(prices_of(walks(np.random.default_rng(0), 1500, 4)), pair=("w003", "w001"))
    assert len(variants) == 2
    assert {(trade.a, trade.b) for trade in variants[0].trades} == {("W003", "W001")}
    assert variants[0].trades[0].stake == 1


def test_each_staggered_start_is_the_backtest_of_a_shorter_file():
    prices = family()
    staggered = run(prices, starts=7)[0]
    alone = [run(prices[24 * day :])[0].figures["net_return"] for day in range(7)]
    assert staggered.equities[:, -1] - 1 == pytest.approx(alone)
    shown = [staggered.figures[f"{which}net_return"] for which in ("lowest_", "", "highest_")]
    assert shown == pytest.approx([min(alone), np.mean(alone), max(alone)])


def test_a_gain_needs_every_start_and_two_standard_errors():
    noise = 0.001 * np.random.default_rng(0).standard_normal(2500)
    noise -= noise.mean()

    def sign(*drifts):
        equities = np.cumprod(1 + noise + np.array(drifts)[:, None], axis=1)
        return Variant("z-score", False, 3_600_000 * np.arange(2500), equities).clear_sign

    assert [sign(6e-5, 6e-5), sign(2e-5, 2e-5), sign(3e-4, -1e-5), sign(-6e-5, -6e-5)] == [1, 0, 0, -1]
