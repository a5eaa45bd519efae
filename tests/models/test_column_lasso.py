import numpy as np
import pytest
from sklearn.linear_model import Lasso

from models import column_lasso
from models.compiled import rehearsal
from tests.markets import random_correlation


@pytest.mark.parametrize("full_steps", [0, 1, column_lasso._FULL_STEPS])
@pytest.mark.parametrize("seed", range(4))
def test_full_and_partial_steps_reach_the_lasso_from_a_wrong_start(monkeypatch, seed, full_steps):
    rng, size, alpha = np.random.default_rng(seed), 14, 0.02
    corr = random_correlation(rng, size, 40)
    links, weights = np.roll(np.arange(size, dtype=np.uint32), -1), rng.standard_normal(size)
    monkeypatch.setattr(column_lasso, "_FULL_STEPS", full_steps)
    with rehearsal():  # As plain Python, which sees the patched constant.
        scratch = column_lasso.new_scratch(size)
        count = column_lasso.solve_column(corr, corr[0], alpha, 0, links, weights, size - 1, scratch)
    found = np.zeros(size)
    found[links[:count]] = weights[:count]
    data = np.linalg.cholesky(corr).T * np.sqrt(size)
    expected = Lasso(alpha, fit_intercept=False, tol=1e-12, max_iter=100_000).fit(data[:, 1:], data[:, 0])
    assert found[1:] == pytest.approx(expected.coef_, abs=1e-6)
