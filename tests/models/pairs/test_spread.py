import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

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


@pytest.mark.parametrize("seed", range(3))
def test_the_kalman_ratio_is_statsmodels_filtered_state(seed):
    logs = walks(np.random.default_rng(seed), 400, 2) @ np.array([[1.0, 0.0], [0.8, 1.0]])
    log_a, log_b = (logs - logs[0]).T
    step = np.diff(log_a - 0.7 * log_b).var()
    ratio = step / np.diff(log_b).var()
    model = KalmanFilter(k_endog=1, k_states=2, transition=np.eye(2), selection=np.eye(2))
    model.bind(np.ascontiguousarray(log_a))
    model["design"] = np.stack([log_b, np.ones(400)])[None]
    model["obs_cov"], model["state_cov"] = [[step / 10]], np.diag([ratio / 100**2, step])
    model.initialize_known(np.array([0.7, 0.0]), np.diag([ratio / 100, step]))
    path = kalman_hedge_ratio(np.exp(logs), Reference(0.7, 0.0, 0.01, Relation(1, 1, 1, 1)))
    assert path == pytest.approx(model.filter().filtered_state[0], abs=1e-9)


def test_the_kalman_ratio_follows_a_change_without_seeing_it_coming():
    random = np.random.default_rng(0)
    moves = np.diff(walks(random, 1001, 1)[:, 0])
    log_a = np.cumsum(np.repeat([1.0, 1.5], 500) * moves) + reverting(0.004 * random.standard_normal(1000))
    closes = np.exp(np.column_stack([log_a, np.cumsum(moves)]))
    path = kalman_hedge_ratio(closes, Reference(1.0, 0.0, 0.01, Relation(1, 1, 1, 1)))
    assert path[499] == pytest.approx(1.0, abs=0.1)
    assert path[-1] == pytest.approx(1.5, abs=0.1)
