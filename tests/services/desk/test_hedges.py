from dataclasses import replace

import numpy as np
import pytest

from benchmarks.common import read_panel
from benchmarks.hedges import variance_left
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.funding import Funding
from services.core.times import HOUR_MS
from services.desk.hedges import HedgeFinder, Unfit
from services.desk.liquidity import daily_turnover
from services.wording.legs import costs_text, size_warnings
from tests.pair_markets import sector_market, with_closes


def hedge_of(prices, legs=3, excluded=(), **held):
    return HedgeFinder(prices).hedge(held or {"A0": 10_000.0}, legs, Costs(), excluded)


def names(hedge):
    return {leg.asset for leg in hedge.orders}


def test_a_coin_is_hedged_with_its_sector_which_beats_btc_on_later_bars():
    hedge = hedge_of(sector_market(0))
    assert (names(hedge), hedge.benchmark) == ({"A1", "A2", "A3"}, "BTC")
    assert sum(leg.quantity * leg.price for leg in hedge.orders) == pytest.approx(-9_600, rel=0.05)
    assert hedge.risk.hedged < hedge.risk.single < hedge.risk.benchmark < hedge.risk.unhedged


def test_the_risk_left_is_what_hedges_chosen_earlier_went_on_to_leave():
    prices = sector_market(0)
    returns, results = np.diff(np.log(prices.closes), axis=0), []
    for end in range(1500 - 4 * 168, 1500, 168):
        legs = {"A0": 10_000, **{leg.asset: leg.value for leg in hedge_of(prices[:end]).orders}}
        results += list(returns[end - 1 : end + 167, list(map(prices.column, legs))] @ list(legs.values()))
    risk = hedge_of(prices).risk
    assert (risk.bars, risk.hedged) == (672, pytest.approx(np.sqrt(24 * np.mean(np.square(results)))))
    assert hedge_of(prices[:200]).risk is None


def test_a_book_is_hedged_with_what_it_does_not_hold_or_exclude():
    hedge = hedge_of(sector_market(0), 4, {"A1"}, A0=5000.0, B0=-5000.0)
    assert all((leg.value < 0) == leg.asset.startswith("A") for leg in hedge.orders)
    assert names(hedge) <= {"A2", "A3", "B1", "B2", "B3"}
    assert hedge.orders


def test_pegged_thin_broken_and_delisted_coins_are_left_out():
    def spoil(closes):
        random = np.random.default_rng(1)
        closes[:, 1] = 1 + 1e-4 * random.standard_normal(1500)
        closes[1::2, 2] = closes[::2, 2]
        closes[-40:, 3] *= np.exp(np.cumsum(0.04 * random.standard_normal(40)))
        closes[-30:, 4] = np.nan

    volumes = np.tile(np.where(np.arange(12) == 5, 1.0, 1e4), (1500, 1))
    finder = HedgeFinder(replace(with_closes(sector_market(0), spoil), volumes=volumes))
    unfit = {Unfit.NO_PRICES: ["B0"], Unfit.PEGGED: ["A1"], Unfit.THIN: ["A2", "B1"], Unfit.BROKEN: ["A3"]}
    assert finder.left_out == unfit
    hedges = finder.hedge_each(1.0, 5, Costs())
    assert len(hedges) == 11
    assert not set().union(*map(names, hedges)) & {"A1", "A2", "A3", "B0", "B1"}
    with pytest.raises(UserError, match="B0 cannot be hedged"):
        finder.hedge({"B0": 1.0}, 3, Costs())


def test_orders_use_real_funding_lots_and_turnover():
    prices = sector_market(0)
    paid_ms = prices.times[7::8] + prices.interval_ms
    funding = Funding.of({"A1": (paid_ms, np.full(len(paid_ms), 0.001))}, prices.assets)
    prices = replace(prices, funding=funding, lots={"A1": 5.0}, volumes=1000 / prices.closes)
    legs = hedge_of(prices).orders
    leg = next(leg for leg in legs if leg.asset == "A1")
    assert (leg.daily_carry, leg.turnover_share) == pytest.approx((0.003 * leg.value, -leg.value / 24_000))
    assert leg.quantity % 5 == 0
    assert abs(leg.quantity - leg.value / leg.price) <= 2.5
    assert "earns" in costs_text(legs)
    assert "a flat rate for A" in costs_text(legs)
    assert "turnover" in size_warnings(legs)[0]


def test_three_legs_leave_under_two_thirds_of_what_btc_leaves_on_real_prices(shared_data):
    assert (
        variance_left(read_panel(str(shared_data / "panels" / "binance_1h_top40.parquet")), 9500, 3, 720)
        < 0.65
    )


def test_a_days_turnover_counts_only_the_hours_in_which_an_asset_trades():
    prices = sector_market(0)
    in_session = np.isin(prices.times // HOUR_MS % 24, range(14, 21))

    def close_at_night(closes):
        closes[~in_session, 0] = np.nan

    traded = replace(with_closes(prices, close_at_night), volumes=1000 / prices.closes)
    assert daily_turnover(traded)[:2] == pytest.approx([7_000, 24_000])
    assert daily_turnover(traded[in_session])[:2] == pytest.approx([7_000, 7_000])
    assert daily_turnover(traded[-6:])[1] == pytest.approx(24_000)


def test_one_asset_that_trades_on_holidays_does_not_make_the_others_thin():
    def close_all_but_one(closes):
        closes[::10, :-1] = np.nan

    assert names(hedge_of(with_closes(sector_market(0), close_all_but_one))) == {"A1", "A2", "A3"}
