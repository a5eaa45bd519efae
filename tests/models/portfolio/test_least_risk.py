import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from models.median import row_medians
from models.portfolio.covariance import market_covariance
from models.portfolio.hedges import PENALTY, least_risk_hedges
from tests.pair_markets import sector_market


def returns_of(seed):
    return np.diff(np.log(sector_market(seed).closes), axis=0)


def test_the_covariance_of_a_steady_market_is_near_the_samples():
    returns = returns_of(0)
    assert market_covariance(returns).matrix == pytest.approx(np.cov(returns.T), rel=0.25)


def test_holes_late_listings_and_flat_prices_leave_a_valid_covariance():
    returns = returns_of(0)
    returns[:-300, 0] = returns[::7, 1] = returns[:, 2] = returns[50] = np.nan
    returns[:, 3] = 0
    matrix = market_covariance(returns).matrix
    assert np.linalg.eigvalsh(matrix).min() > -1e-12
    assert matrix[0, 0] == pytest.approx(matrix[5, 5], rel=0.3)
    assert not matrix[2:4].any()
    assert row_medians(returns[:50]) == pytest.approx(np.nanmedian(returns[:50], axis=1))


@given(
    seed=st.integers(0, 99), legs=st.integers(1, 5), held=st.sets(st.integers(0, 11), min_size=1, max_size=3)
)
def test_the_legs_are_scikit_learns_lasso_links_refitted_by_least_squares(seed, legs, held):
    covariance = market_covariance(returns_of(seed))
    values = np.isin(np.arange(12), list(held)) * 1000.0
    allowed = np.arange(12) != seed % 12
    (weights,) = least_risk_hedges(covariance, values[None], allowed, legs)
    others = np.flatnonzero(allowed & (values == 0))
    gram = (covariance.matrix + np.diag(0.2 * covariance.own_sd**2))[np.ix_(others, others)]
    sd, with_held = np.sqrt(np.diag(gram)), covariance.matrix[others] @ values
    root = np.linalg.cholesky(gram / np.outer(sd, sd)).T
    target = np.linalg.solve(root.T, with_held / sd / np.sqrt(values @ covariance.matrix @ values))
    links = others[
        Lasso(
            PENALTY * np.abs(root.T @ target).max() / len(root), fit_intercept=False, tol=1e-10, max_iter=9999
        )
        .fit(root, target)
        .coef_
        != 0
    ]
    used = np.isin(others, np.flatnonzero(weights))
    assert set(np.flatnonzero(weights)) <= set(links)
    assert used.sum() == min(legs, len(links))
    assert weights[others[used]] == pytest.approx(np.linalg.solve(gram[np.ix_(used, used)], with_held[used]))
    assert used[np.argmax(np.abs(with_held / sd))]
