import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.adfvalues import mackinnonp
from statsmodels.tsa.stattools import adfuller, coint

from models.pairs.cointegration import discovery_line, engle_granger, p_values, q_values
from tests.pair_markets import pair_logs, walks

A, B = np.array([0]), np.array([1])


@given(seed=st.integers(0, 999), lags=st.integers(0, 4), holes=st.lists(st.integers(0, 150), max_size=4))
def test_each_pair_equals_statsmodels_on_its_own_newest_rows(seed, lags, holes):
    logs = walks(np.random.default_rng(seed), 200, 4) + np.array([-11, 0, 4, 10])
    logs[holes, range(len(holes))] = np.nan
    a, b = np.triu_indices(4, 1)
    test = engle_granger(logs, a, b, lags)
    for pair, bars in enumerate(test.bars):
        y, x = logs[-bars:, a[pair]], logs[-bars:, b[pair]]
        slope, intercept = np.polyfit(x, y, 1)
        assert bars == 200 or np.isnan(logs[-bars - 1, [a[pair], b[pair]]]).any()
        assert test.stat[pair] == pytest.approx(coint(y, x, maxlag=lags, autolag=None)[0], abs=1e-8)
        assert (test.hedge_ratio[pair], test.intercept[pair]) == pytest.approx((slope, intercept))
        assert test.spread_sd[pair] == pytest.approx(np.std(y - slope * x))
        own = (adfuller(leg - leg.mean(), lags, "n", None, result_object=True).statistic for leg in (x, y))
        assert test.leg_stat[pair] == pytest.approx(min(own))


def test_near_twins_keep_their_precision():
    logs = pair_logs(np.random.default_rng(0), 720, noise=1e-4) + 10
    expected = coint(*logs.T, maxlag=1, autolag=None)[0]
    assert engle_granger(logs, A, B, 1).stat[0] == pytest.approx(expected, abs=1e-6)


def test_identical_constant_and_empty_legs_have_no_statistic():
    walk = walks(np.random.default_rng(0), 200, 1)
    logs = np.column_stack([walk, 2 * walk + 1, np.ones(200), np.full(200, np.nan)])
    assert np.isnan(engle_granger(logs, *np.triu_indices(4, 1), 1).stat).all()


def test_half_life_is_recovered():
    logs = pair_logs(np.random.default_rng(0), 20_000, half_life=10)
    assert engle_granger(logs, A, B, 1).half_life[0] == pytest.approx(10, rel=0.1)


def test_p_and_q_values_equal_statsmodels():
    stats = np.linspace(-20, 2, 221)
    p = p_values(stats)
    assert p == pytest.approx([mackinnonp(stat, "c", 2) for stat in stats], rel=1e-9, abs=1e-25)
    shuffled = np.random.default_rng(0).permutation(p)
    assert q_values(shuffled) == pytest.approx(multipletests(shuffled, method="fdr_bh")[1])


@pytest.mark.parametrize("real", [0, 3, 40])
def test_the_discovery_line_passes_what_benjamini_and_hochberg_pass(real):
    p = np.random.default_rng(real).random(200) * np.where(np.arange(200) < real, 0.005, 1)
    np.testing.assert_array_equal(p <= discovery_line(p, 0.05), multipletests(p, 0.05, "fdr_bh")[0])
