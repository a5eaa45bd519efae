import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from models.correlation import correlation, normal_scores, well_covered
from tests.markets import sector_returns


def with_holes(returns, share, seed):
    return np.where(np.random.default_rng(seed).random(returns.shape) < share, np.nan, returns)


@given(st.integers(0, 1_000), st.sampled_from([0.0, 0.3]))
def test_normal_scores_agree_with_scipy_on_ties_and_holes(seed, share):
    returns = with_holes(sector_returns(40, 5, seed).round(2), share, seed)
    ranks = stats.rankdata(returns, axis=0, nan_policy="omit")
    expected = stats.norm.ppf(ranks / (np.isfinite(returns).sum(axis=0) + 1))
    assert normal_scores(returns) == pytest.approx(expected, nan_ok=True)


def test_complete_windows_give_pearson():
    returns = sector_returns(50)
    assert correlation(returns) == pytest.approx(np.corrcoef(returns.T))


@given(st.integers(0, 1_000))
def test_holes_keep_the_matrix_positive_semidefinite(seed):
    assert np.linalg.eigvalsh(correlation(with_holes(sector_returns(48, 60, seed), 0.4, seed)))[0] > -1e-9


def test_holes_do_not_read_as_lost_correlation():
    returns = sector_returns(2_000)
    holed = returns.copy()
    holed[:, 0] = with_holes(returns[:, 0], 0.4, 0)
    whole = correlation(returns)[0, 1:].mean()
    assert correlation(holed)[0, 1:].mean() == pytest.approx(whole, abs=0.02)
    assert correlation(np.nan_to_num(holed))[0, 1:].mean() < whole - 0.1


def test_sparse_and_constant_assets_are_not_covered():
    returns = sector_returns(48, 4)
    returns[:40, 1], returns[2:, 2], returns[::4, 3] = np.nan, 0.0, np.nan
    assert well_covered(returns).tolist() == [True, False, False, True]
