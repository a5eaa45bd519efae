import numpy as np
import pytest

from benchmarks.common import read_panel
from services.core.costs import WEEKDAY_COSTS, Costs, usual_costs
from services.core.times import DAY_MS
from services.desk.scanner import PairScreen
from services.desk.statuses import Obstacle
from services.desk.tickets import tickets
from services.desk.verdict import Verdict, judge_in_market
from services.desk.windows import RecentMarket
from services.wording.verdicts import headline, reason
from tests.pair_markets import market_with_pair, mixed_market, with_closes


def assert_agreement(prices, step=1):
    """Returns the statuses and the verdicts that were met."""
    screen, met = PairScreen(RecentMarket.of(prices)), set()
    scan = screen.scan(Costs())
    for row in range(0, len(scan), step):
        cells = {name: column[row] for name, column in scan.columns.items()}
        a, b = scan.assets[cells["a"]], scan.assets[cells["b"]]
        forward, backward = (judge_in_market(screen, *legs, Costs()) for legs in ((a, b), (b, a)))
        for judgement in (forward, backward):
            assert (judgement.verdict in (Verdict.IN_LINE, Verdict.STRETCHED)) == (cells["obstacle"] == 0)
            assert judgement.spread is None or judgement.obstacle == cells["obstacle"]
            assert reason(judgement).endswith(".")
            if judgement.obstacle is Obstacle.CHANCE and judgement.verdict is Verdict.UNSTABLE:
                assert headline(judgement).startswith("Could be chance")
        if spread := forward.spread:
            ours = spread.z, spread.reference.hedge_ratio, spread.coint_stat, spread.p_target, spread.p_stop
            theirs = [cells[name] for name in ("z", "hedge_ratio", "coint_stat", "p_target", "p_stop")]
            assert ours == pytest.approx(theirs, abs=1e-6, nan_ok=True)
        met |= {Obstacle(cells["obstacle"]), forward.verdict}
    return met


def test_the_scanner_and_a_pairs_report_agree_on_every_pair():
    met = set().union(*(assert_agreement(mixed_market(seed)) for seed in range(3)))
    assert met >= {*Verdict, Obstacle.NONE, Obstacle.CHANCE, Obstacle.PEGGED, Obstacle.BROKEN}


@pytest.mark.parametrize(
    ("name", "bars", "step"), [("binance_perp_1h", 3900, 3), ("coinbase_1h_gappy", 1800, 101)]
)
def test_they_agree_on_real_prices(shared_data, name, bars, step):
    prices = read_panel(str(shared_data / "panels" / f"{name}.parquet"))
    assert len(assert_agreement(prices[:bars], step)) > 2


def test_a_pair_that_passes_only_by_itself_could_be_chance():
    screen = PairScreen(RecentMarket.of(market_with_pair(1, others=40)))
    scan = screen.scan(Costs())
    assert (scan.columns["p_value"] <= screen.chance_line).tolist() == (
        scan.columns["q_value"] <= 0.05
    ).tolist()
    prices = mixed_market(0)
    weak = judge_in_market(screen := PairScreen(RecentMarket.of(prices)), "W000", "W003", Costs())
    assert weak.obstacle is Obstacle.NONE
    screen.chance_line = 0.0
    doubted = judge_in_market(screen, "W000", "W003", Costs())
    assert headline(doubted) == "Could be chance"
    assert f"among {screen.pairs} pairs" in reason(doubted)


def stretched_tickets(notional, costs):
    prices = with_closes(
        market_with_pair(0), lambda closes: closes[-8:, 0].__imul__(np.linspace(1, 1.035, 8))
    )
    judgement = judge_in_market(PairScreen(RecentMarket.of(prices)), "aaa", "bbb", costs)
    return judgement, tickets(judgement, notional, costs)


def test_each_sizing_sells_the_dear_leg_and_adds_up_to_the_notional():
    judgement, by_sizing = stretched_tickets(5000, Costs())
    for ticket in by_sizing.values():
        values = np.multiply(ticket.quantities, ticket.prices)
        assert values[0] < 0 < values[1]
        assert (np.abs(values).sum(), -values[1] / values[0]) == pytest.approx((5000, ticket.hedge_ratio))
        results = np.diff(np.log(judgement.window.closes), axis=0) @ values
        assert ticket.risk * -values[0] == pytest.approx(results.std() * 24**0.5, rel=0.02)
    assert min(by_sizing, key=lambda name: by_sizing[name].risk) == "least-risk"
    assert by_sizing["equal-value"].hedge_ratio == 1


def test_the_money_at_the_target_and_the_stop_is_the_spreads_move_less_costs():
    judgement, by_sizing = stretched_tickets(5000, Costs(0.001, 0, 0))
    ticket, spread = by_sizing["cointegration"], judgement.spread
    per_z = -ticket.legs[0].value * spread.reference.spread_sd
    assert ticket.odds.at_target == pytest.approx(per_z * (spread.z - 0.5) - 10)
    assert ticket.odds.at_stop == pytest.approx(-2 * per_z - 10)
    assert 0 < ticket.odds.p_target + ticket.odds.p_stop < 1
    assert not ticket.odds.clear_gain


def test_a_market_that_rests_on_weekends_pays_no_perpetuals_carry():
    coins = market_with_pair(0)
    assert usual_costs(coins) == Costs()
    assert usual_costs(coins[(coins.times // DAY_MS + 3) % 7 < 5]) == WEEKDAY_COSTS
