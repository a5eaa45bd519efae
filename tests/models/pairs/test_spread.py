import numpy as np
import pandas as pd
import pytest

from models.pairs.spread import Reference, Relation, hurst_exponent, kalman_hedge_ratio, rolling_correlation
from tests.pair_markets import pair_logs, reverting, walks


def test_hurst_tells_a_walk_from_a_reverting_series():
    shocks = np.random.default_rng(0).standard_normal(20_000)
    assert hurst_exponent(np.cumsum(shocks)) == pytest.approx(0.5, abs=0.03)
    assert hurst_exponent(reverting(shocks)) < 0.3


def test_rolling_correlation_equals_pandas_across_holes():
    returns = np.diff(pair_logs(np.random.default_rng(0), 300), axis=0)
    returns[100:130, 0] = returns[7, 1] = np.nan
    frame = pd.DataFrame(returns)
    expected = frame[0].rolling(48, min_periods=24).corr(frame[1])
    np.testing.assert_allclose(rolling_correlation(returns, 48), expected, atol=1e-9)


def test_the_kalman_ratio_follows_a_change_without_seeing_it_coming():
    random = np.random.default_rng(0)
    moves = np.diff(walks(random, 1001, 1)[:, 0])
    log_a = np.cumsum(np.repeat([1.0, 1.5], 500) * moves) + reverting(0.004 * random.standard_normal(1000))
    closes = np.exp(np.column_stack([log_a, np.cumsum(moves)]))
    path = kalman_hedge_ratio(closes, Reference(1.0, 0.0, 0.01, Relation(1, 1, 1, 1)))
    assert path[499] == pytest.approx(1.0, abs=0.1)
    assert path[-1] == pytest.approx(1.5, abs=0.1)
