import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import graphical_lasso as sklearn_lasso

from models import compiled, glasso
from models.glasso import FitError, graphical_lasso
from tests.markets import random_correlation

seeds = st.integers(0, 10_000)


def assert_optimal(corr, alpha, fit):
    precision = fit.precision
    gap = np.linalg.inv(precision) - corr
    violation = np.where(
        precision != 0, abs(gap - alpha * np.sign(precision)), np.maximum(abs(gap) - alpha, 0)
    )
    np.fill_diagonal(violation, abs(np.diag(gap)))
    assert violation.max() <= 1e-4
    assert fit.residual == pytest.approx(violation.max(), abs=1e-8)
    assert np.array_equal(precision, precision.T)
    assert np.linalg.eigvalsh(precision)[0] > 0


@given(seeds, st.integers(2, 60), st.integers(5, 200), st.floats(0.01, 0.9))
def test_every_fit_is_optimal_and_positive_definite(seed, assets, bars, alpha):
    corr = random_correlation(np.random.default_rng(seed), assets, bars)
    assert_optimal(corr, alpha, graphical_lasso(corr, alpha))


@given(seeds, st.floats(0.02, 0.5), st.floats(0.02, 0.5), st.sampled_from([20, 7]))
def test_any_start_gives_the_same_answer(seed, alpha, earlier_alpha, earlier_assets):
    rng = np.random.default_rng(seed)
    start = graphical_lasso(random_correlation(rng, earlier_assets, 15), earlier_alpha)
    untouched, corr = start.precision.copy(), random_correlation(rng, 20, 30)
    assert_optimal(corr, alpha, graphical_lasso(corr, alpha, start))
    assert np.array_equal(start.precision, untouched)


@pytest.mark.parametrize("alpha", [0.1, 0.3])
def test_agrees_with_scikit_learn(alpha):
    corr = random_correlation(np.random.default_rng(1), 15, 300)
    expected = sklearn_lasso(corr, alpha, tol=1e-9, enet_tol=1e-12, max_iter=2_000)[1]
    assert graphical_lasso(corr, alpha).precision == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("alpha", [0.01, 0.3])
def test_twins_and_a_pegged_coin(alpha):
    rng = np.random.default_rng(2)
    returns = rng.standard_normal((40, 1)) + 0.2 * rng.standard_normal((40, 30))
    returns[:, 1] = returns[:, 2] = returns[:, 0]
    returns[:, 3] = -returns[:, 0]
    returns[:, 4] = 1e-4 * (np.arange(40) == 7)
    corr = np.corrcoef(returns.T)
    assert_optimal(corr, alpha, graphical_lasso(corr, alpha))


@pytest.mark.parametrize(
    ("corr", "alpha"), [([[6, 2], [2, 1]], 0.1), ([[1]], 0.1), (np.eye(3), 0.0), ([[1, 0.5], [0.5, 1]], 0.0)]
)
def test_small_cases(corr, alpha):
    assert_optimal(np.array(corr), alpha, graphical_lasso(corr, alpha))


@pytest.mark.parametrize(
    ("corr", "alpha", "cause"),
    [
        ([[1, np.nan], [np.nan, 1]], 0.1, "finite"),
        ([[1, 0.1], [0.9, 1]], 0.1, "symmetric"),
        ([[1, 0, 0]], 0.1, "square"),
        (np.eye(2), -1, "penalty"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], 0.05, "semidefinite"),
    ],
)
def test_impossible_input_is_refused(corr, alpha, cause):
    with pytest.raises(FitError, match=cause):
        graphical_lasso(corr, alpha)


def test_the_solver_releases_the_gil():
    assert compiled._compiled(glasso._ascend.__wrapped__).targetoptions["nogil"]


def test_real_windows(shared_data):
    closes = pd.read_parquet(shared_data / "panels" / "binance_1h_all.parquet")
    for first, bars, alpha in [(1_000, 48, 0.03), (9_000, 720, 0.1), (20_000, 100, 0.3)]:
        corr = np.log(closes[first : first + bars + 1].dropna(axis=1)).diff().corr().dropna(how="all")
        corr = corr[corr.index].to_numpy()
        assert_optimal(corr, alpha, graphical_lasso(corr, alpha))
