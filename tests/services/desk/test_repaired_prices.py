from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.core.costs import Costs
from services.core.times import DAY_MS
from services.desk.backtest import run_backtest
from services.desk.hedges import HedgeFinder
from services.desk.obstacles import Obstacle
from services.desk.plan import Plan
from services.desk.scanner import scan_pairs
from services.desk.verdict import judge
from services.desk.windows import pair_window
from services.wording.scanner import scan_notes
from services.wording.verdicts import reason
from tests.markets import START_MS
from tests.pair_markets import market_with_pair, with_closes

BARS = 900


@cache
def market():
    return market_with_pair(0, BARS)


def scaled(prices, rows, asset, factor):
    def change(closes):
        closes[rows, asset] *= factor

    return with_closes(prices, change)


def findings(prices):
    scan, judgement = scan_pairs(prices, Costs()), judge(pair_window(prices, "AAA", "BBB"))
    tradeable = scan[scan.columns["obstacle"] == Obstacle.NONE].columns
    hedge = HedgeFinder(prices).hedge({"AAA": 1e6}, 1, Costs())
    choices = list(zip(tradeable["a"], tradeable["b"], strict=True)), judgement.verdict, hedge.orders[0].asset
    return choices, (judgement.spread.reference.hedge_ratio, hedge.orders[0].value)


@given(st.integers(1, BARS - 2), st.integers(0, 3), st.floats(np.log(1.15), np.log(1_000)), st.booleans())
def test_one_bad_close_changes_no_verdict_hedge_or_tradeable_pair(bar, asset, size, rises):
    choices, numbers = findings(scaled(market(), bar, asset, np.exp(size if rises else -size)))
    expected = findings(market())
    assert choices == expected[0]
    assert expected[0][0] == [(0, 1)]
    assert numbers == pytest.approx(expected[1], rel=0.01)


def test_a_bad_close_is_named_in_the_reports_and_is_never_traded():
    prices = scaled(market(), 800, 0, 0.5)
    assert "AAA's close on 2023-12-18 06:00 is left out" in reason(judge(pair_window(prices, "AAA", "BBB")))
    assert "left out" not in reason(judge(pair_window(prices, "BBB", "W000")))
    assert any("bad close" in note and "AAA" in note for note in scan_notes(scan_pairs(prices, Costs())))
    variant = run_backtest(prices, Plan(), lambda *_: None)[0]
    assert [repair.asset for repair in variant.repairs] == ["AAA"]
    assert np.abs(np.diff(variant.equities)).max() < 0.05


def test_a_split_leaves_the_hedge_ratio_as_it_was_and_is_named():
    days = np.array([day for day in range(2 * BARS) if day % 7 < 5][:BARS])
    stocks = replace(market(), times=START_MS + DAY_MS * days, interval_ms=DAY_MS)
    split = scaled(stocks, slice(600, None), 0, 0.25)
    assert findings(split)[1][0] == pytest.approx(findings(stocks)[1][0])
    assert "AAA fell to about 1/4 of its price" in reason(judge(pair_window(split, "AAA", "BBB")))
