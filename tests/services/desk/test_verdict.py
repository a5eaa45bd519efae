import numpy as np
import pytest

from benchmarks.verdicts import BREAKS, STRETCHES, verdicts
from services.core.errors import UserError
from services.desk.tickets import Odds
from services.desk.verdict import Verdict, judge
from services.desk.windows import pair_window
from services.wording.spread import record_text
from tests.pair_markets import market_with_pair, prices_of, reverting, walks, with_closes


def verdict(prices, b="BBB"):
    return judge(pair_window(prices, "AAA", b)).verdict


@pytest.mark.parametrize(
    ("kind", "expected"),
    [*((kind, Verdict.STRETCHED) for kind in STRETCHES), *((kind, Verdict.BROKEN) for kind in BREAKS)],
)
def test_a_stretch_is_told_from_a_break_24_bars_in(kind, expected):
    assert verdicts(kind, range(100))[expected] >= 80


def test_quiet_and_unrelated_pairs():
    markets = [market_with_pair(seed) for seed in range(20)]
    assert [verdict(prices) for prices in markets].count(Verdict.IN_LINE) >= 17
    assert [verdict(prices, "W000") for prices in markets].count(Verdict.UNSTABLE) >= 17


def test_a_pegged_leg_has_no_relation_although_its_spread_reverts():
    def peg(closes):
        closes[:, 0] = 1 + 1e-4 * np.random.default_rng(0).standard_normal(len(closes))

    assert verdict(with_closes(market_with_pair(0), peg)) is Verdict.UNSTABLE


def redenominate(closes):
    closes[-30:-20, 0] = np.nan
    closes[-20:, 0] *= 1000


@pytest.mark.parametrize(
    "fault",
    [
        lambda closes: closes[:-100, 0].fill(np.nan),
        lambda closes: closes[-30:, 0].fill(np.nan),
        lambda closes: closes[:, 0].fill(np.nan),
        lambda closes: closes[-30:, 0].fill(closes[-31, 0]),
        redenominate,
    ],
)
def test_a_listing_delisting_freeze_or_redenomination_is_too_little_data(fault):
    assert verdict(with_closes(market_with_pair(0), fault)) is Verdict.TOO_LITTLE


@pytest.mark.parametrize("seed", range(5))
def test_a_short_freeze_is_neither_a_break_nor_a_stretch(seed):
    prices = market_with_pair(seed)
    frozen = with_closes(prices, lambda closes: closes[-20:, 0].fill(closes[-21, 0]))
    assert verdict(frozen) in (Verdict.TOO_LITTLE, verdict(prices[:-20]))


def test_a_pair_needs_two_assets():
    with pytest.raises(UserError, match="two different"):
        pair_window(market_with_pair(0), "AAA", "aaa")


def test_a_basket_is_weighted_to_follow_the_other_leg():
    random = np.random.default_rng(0)
    legs = walks(random, 1000, 2)
    logs = np.column_stack([legs @ [0.9, 0.3] + reverting(0.002 * random.standard_normal(1000)), legs])
    judgement = judge(pair_window(prices_of(logs, ["ARB", "OP", "LDO"]), "arb", "op + ldo"))
    assert judgement.window.b == "OP+LDO"
    assert judgement.window.baskets[1].weights == pytest.approx((0.75, 0.25), abs=0.02)
    assert judgement.spread.reference.hedge_ratio == pytest.approx(1.2, abs=0.05)
    assert judgement.verdict in (Verdict.IN_LINE, Verdict.STRETCHED)


@pytest.mark.parametrize(
    ("result", "ending"), [(20.0, "costs."), (-5.0, "not clearly above zero."), (-20.0, "clearly a loss.")]
)
def test_the_record_of_similar_trades_tells_a_loss_from_a_doubt(result, ending):
    assert record_text(Odds(0.4, 0.4, 4.0, 100.0, -100.0, 10.0, 500, result, 11.0)).endswith(ending)
