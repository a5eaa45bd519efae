from dataclasses import replace

import numpy as np
import pytest
from statsmodels.tsa.stattools import coint

from services.core.costs import Costs
from services.core.errors import UserError
from services.desk.obstacles import Obstacle
from services.desk.scanner import scan_pairs
from services.desk.verdict import judge
from services.desk.windows import pair_window
from services.sources.files.reader import read_files
from services.sources.spec import FileSource
from services.wording.scanner import scan_notes
from tests.pair_markets import market_with_pair, prices_of, reverting, walks, with_closes


def rows_of(prices):
    scan = scan_pairs(prices, Costs())
    rows = [dict(zip(scan.columns, row, strict=True)) for row in zip(*scan.columns.values(), strict=True)]
    return {(scan.assets[row["a"]], scan.assets[row["b"]]): row for row in rows}


def tradeable(prices):
    return [pair for pair, row in rows_of(prices).items() if row["obstacle"] == Obstacle.NONE]


def assert_equal_to_statsmodels(prices, rows):
    for pair, row in rows:
        logs = np.log(prices.closes[-row["bars"] :, [prices.column(name) for name in pair]])
        assert row["coint_stat"] == pytest.approx(coint(*logs.T, maxlag=1, autolag=None)[0], abs=1e-6)


def test_independent_walks_are_seldom_tradeable():
    found = [tradeable(prices_of(walks(np.random.default_rng(seed), 1500, 100))) for seed in range(10)]
    assert sum(map(bool, found)) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_pair_comes_first_and_held_earlier(seed):
    pair, row = next(iter(rows_of(market_with_pair(seed, others=50)).items()))
    assert (pair, row["obstacle"], row["held_earlier"]) == (("AAA", "BBB"), Obstacle.NONE, 1)
    assert 3 < row["half_life"] < 8


def test_a_hole_or_a_redenomination_shortens_only_its_own_pairs():
    def spoil(closes):
        closes[-201, 2] = closes[-5, 3] = np.nan
        closes[-310:-300, 4] = np.nan
        closes[-300:, 4] *= 1000

    prices = with_closes(market_with_pair(0), spoil)
    rows = rows_of(prices)
    assert [rows["AAA", name]["bars"] for name in ("BBB", "W000", "W002")] == [720, 200, 300]
    assert_equal_to_statsmodels(prices, rows.items())
    assert "W001" in scan_notes(scan_pairs(prices, Costs()))[0]


def test_pegs_twins_and_copies_are_not_tradeable():
    random = np.random.default_rng(0)
    coins, noise = walks(random, 1500, 3), random.standard_normal((4, 1500))
    peg = np.log(0.01) + reverting(2e-4 * noise[0])
    odd = [peg, peg + 1e-4 * noise[1], coins[:, 0] + 1e-3 * noise[2], coins[:, 1], reverting(0.01 * noise[3])]
    names = ["BTC", "ETH", "SOL", "USDC", "DAI", "WBTC", "COPY", "RANGE"]
    prices = prices_of(np.column_stack([coins, *odd]), names)
    rows = rows_of(prices)
    assert tradeable(prices) == []
    assert rows["BTC", "WBTC"]["obstacle"] == Obstacle.TWINS
    assert rows["DAI", "USDC"]["obstacle"] == Obstacle.PEGGED
    assert rows["RANGE", "SOL"]["obstacle"] == Obstacle.UNHEDGED
    assert "COPY/ETH" in scan_notes(scan_pairs(prices, Costs()))[0]


def test_costs_can_make_a_pair_too_tight():
    assert scan_pairs(market_with_pair(0), Costs(fee=0.01)).columns["obstacle"][0] == Obstacle.TIGHT


def test_the_order_of_columns_changes_nothing_and_the_inspector_agrees():
    prices = market_with_pair(0)
    rows = rows_of(prices)
    backwards = rows_of(replace(prices, assets=prices.assets[::-1], closes=prices.closes[:, ::-1]))
    assert list(rows) == list(backwards)
    row, spread = rows["AAA", "BBB"], judge(pair_window(prices, "AAA", "BBB")).spread
    assert (row["z"], row["coint_stat"]) == pytest.approx((spread.z, spread.coint_stat))


def test_a_holiday_on_which_one_asset_trades_shortens_nothing():
    prices = with_closes(market_with_pair(0), lambda closes: closes[-9, :-1].fill(np.nan))
    assert {row["bars"] for row in rows_of(prices).values()} == {720}


@pytest.mark.parametrize("bars", [1, 100])
def test_too_short_a_history_is_refused(bars):
    with pytest.raises(UserError, match="120 bars"):
        scan_pairs(market_with_pair(0)[:bars], Costs())


def test_real_prices_with_holes_equal_statsmodels(shared_data):
    prices = read_files(FileSource((str(shared_data / "panels" / "coinbase_1h_gappy.parquet"),)))
    assert_equal_to_statsmodels(prices, list(rows_of(prices).items())[::100])


def test_assets_that_lack_the_newest_bars_are_tested_up_to_their_last():
    def fray(closes):
        closes[-1:, 0] = closes[-3:, 2] = closes[-25:, 3] = np.nan

    whole = market_with_pair(0)
    prices = with_closes(whole, fray)
    rows = rows_of(prices)
    assert tradeable(prices) == [("AAA", "BBB")]
    ends = {("BBB", "W002"): -1, ("AAA", "BBB"): -2, ("AAA", "W000"): -4, ("W000", "W002"): -4}
    for pair, end in ends.items():
        assert (rows[pair]["time"], rows[pair]["bars"]) == (whole.times[end], 720)
        assert_equal_to_statsmodels(whole.until(whole.times[end]), [(pair, rows[pair])])
    assert rows["AAA", "BBB"]["z"] == pytest.approx(judge(pair_window(prices, "AAA", "BBB")).spread.z)
    assert scan_notes(scan_pairs(prices, Costs())) == [
        "Lacking the newest bar, and so tested up to their last price: AAA and W000.",
        "Left out, with no recent price: W001.",
    ]
