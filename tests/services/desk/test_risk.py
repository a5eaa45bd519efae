from dataclasses import replace

import numpy as np
import pytest

from benchmarks.common import read_panel
from benchmarks.risk import judged_days, pinball
from services.core.errors import UserError
from services.desk.clusters import find_clusters
from services.desk.risk import RiskModel
from services.wording.risk import exposure_text
from tests.pair_markets import prices_of, sector_market, walks, with_closes

PAIRS = {f"A{n}/B{n}": {f"A{n}": 1000.0, f"B{n}": -1000.0} for n in range(4)}


def test_pairs_that_are_one_bet_show_as_one():
    risk = RiskModel(sector_market(0)).assess({**PAIRS, "small": {"C1": 100.0, "C2": -100.0}})
    exposures = {each.cluster.name[0]: (each.net, len(each.positions)) for each in risk.clusters}
    assert (exposures["A"], exposures["B"]) == ((4000, 4), (-4000, 4))
    assert [position.share for position in risk.positions] == pytest.approx([0.25] * 4 + [0], abs=0.05)
    assert abs(risk.market_exposure) < 400


def test_what_if_moves_the_rest_by_their_slopes():
    prices = sector_market(0)
    returns = np.diff(np.log(prices.closes), axis=0)
    expected = 1000 * np.polyfit(returns[:, 1], returns[:, 0], 1)[0]
    gains = RiskModel(prices).assess({"long": {"A0": 1000.0}}).sensitivities
    assert (gains["A0"], gains["A1"]) == (pytest.approx(1000), pytest.approx(expected, rel=0.05))


def test_an_estimate_uses_no_later_price_and_scales_with_the_book():
    prices, values = sector_market(0), {"A0": 500.0, "B1": -800.0}
    whole = RiskModel(prices).track(values).value_at_risk
    assert RiskModel(prices[:900]).track(values).value_at_risk == pytest.approx(whole[:900], nan_ok=True)
    assert RiskModel(prices).track({"A0": 5.0, "B1": -8.0}).value_at_risk == pytest.approx(
        whole / 100, nan_ok=True
    )
    assert np.isfinite(whole[48:]).all()


def test_the_record_counts_real_losses_past_earlier_estimates():
    prices = sector_market(0)
    risk = RiskModel(prices).assess({"short": {"A0": -1000.0}})
    rows = np.arange(1499 - 24, 47, -24)
    losses = 1000 * (prices.closes[rows + 24, 0] / prices.closes[rows, 0] - 1)
    assert risk.record == ((losses > risk.track.value_at_risk[rows]).sum(), len(rows))
    assert risk.track.shortfall > risk.value_at_risk


def test_its_own_errors_bring_it_towards_one_in_twenty_on_thin_tails():
    prices = prices_of(walks(np.random.default_rng(0), 40_000, 4))
    passed, estimates = RiskModel(prices).assess({"long": {"W000": 1.0}}).record
    assert 0.03 < passed / estimates < 0.06


def test_a_dead_feed_is_named_and_a_redenomination_is_no_loss():
    def spoil(closes):
        closes[-30:, 0] = np.nan
        closes[-30:, 1] = closes[-31, 1]
        closes[-100:, 2] /= 1000

    prices, held = sector_market(0), dict.fromkeys(("A0", "A1", "A2", "GONE"), 1000.0)
    model = RiskModel(with_closes(prices, spoil))
    risk = model.assess({"book": held})
    assert risk.not_counted == ("A0", "A1", "GONE")
    assert risk.value_at_risk == pytest.approx(
        RiskModel(prices).assess({"": {"A2": 1000.0}}).value_at_risk, rel=0.05
    )
    with pytest.raises(UserError, match="recent price"):
        model.assess({"book": {"A0": 1.0}})


def test_positions_that_cancel_have_no_risk():
    risk = RiskModel(sector_market(0)).assess({"long": {"A0": 1000.0}, "short": {"A0": -1000.0}})
    assert (risk.value_at_risk, risk.gross) == (0, 0)


def test_clusters_are_the_sectors_in_any_order_of_columns_and_stay_between_refits():
    prices = sector_market(0)
    clusters = find_clusters(prices)
    assert [set(cluster.assets) for cluster in clusters] == [set(prices.assets[n : n + 4]) for n in (0, 4, 8)]
    assert (
        find_clusters(replace(prices, assets=prices.assets[::-1], closes=prices.closes[:, ::-1])) == clusters
    )
    assert len({find_clusters(prices[:end]) for end in range(1400, 1500, 10)}) <= 2


def test_random_books_of_real_coins_pass_their_estimate_one_time_in_twenty(shared_data):
    days = judged_days(read_panel(str(shared_data / "panels" / "binance_perp_1h.parquet")), 0, 50)
    assert 0.04 < (days.loss > days.ours).mean() < 0.06
    assert pinball(days, "ours") < 0.96 * pinball(days, "normal")


def test_a_gross_that_nets_positions_against_each_other_says_so():
    model = RiskModel(sector_market(0))
    offset = model.assess({"one": {"A0": 1000.0, "A1": -1000.0}, "two": {"A1": 400.0}})
    assert "With 400 of longs offset by shorts in the same assets, it holds 1,600 gross" in exposure_text(
        offset
    )
    assert exposure_text(model.assess(PAIRS)).startswith("It holds 8,000 gross")
