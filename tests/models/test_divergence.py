import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.divergence import _pieces, conditional_kl, divergence, follow_usual_scores, link_counts
from models.glasso import Fit, graphical_lasso
from tests.markets import random_correlation

TIGHT = np.array([[1, 0.8, 0.5], [0.8, 1, 0.4], [0.5, 0.4, 1]])
LOOSE = np.where(TIGHT == 0.8, 0.2, TIGHT)


def exact(corr):
    return Fit(np.linalg.inv(corr), corr, corr, 0.0)


def gaussian_kl(a, b):
    return (np.trace(np.linalg.solve(b, a)) - len(a) + np.linalg.slogdet(b)[1] - np.linalg.slogdet(a)[1]) / 2


def by_the_chain_rule(a, b):
    """The joint's divergence, less that of the others' margin."""
    rests = [np.ix_(*[np.arange(len(a)) != asset] * 2) for asset in range(len(a))]
    return [gaussian_kl(a, b) - gaussian_kl(a[rest], b[rest]) for rest in rests]


def test_known_values():
    result = divergence(exact(TIGHT), exact(LOOSE))
    assert result.forward == pytest.approx([0.423649, 0.423649, 0.058234], abs=1e-6)
    assert result.backward == pytest.approx([0.909684, 0.909684, 0.066766], abs=1e-6)
    assert result.score == pytest.approx(result.backward)


def test_known_terms_and_parts():

    expected = [
        [1.777778, -0.888889, -0.465240, 0.285714, 0.137935],
        [1.587302, -0.793651, -0.370002, 0.285714, 0.137935],
        [-0.190476, 0.220238, 0.028472, 0.053571, 0.004663],
    ]
    pieces = _pieces(np.linalg.inv(TIGHT), TIGHT, np.linalg.inv(LOOSE))
    assert pytest.approx(np.array(expected), abs=1e-6) == pieces.T


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_agrees_with_the_chain_rule(seed, assets):
    rng = np.random.default_rng(seed)
    scales = rng.uniform(0.5, 2, assets)
    a, b = random_correlation(rng, assets, 40) * np.outer(scales, scales), random_correlation(rng, assets, 40)
    assert conditional_kl(np.linalg.inv(a), np.linalg.inv(b)) == pytest.approx(by_the_chain_rule(a, b))


@given(st.integers(0, 10_000))
def test_terms_and_parts_add_up_for_sparse_fits(seed):
    rng = np.random.default_rng(seed)
    a, b = (graphical_lasso(random_correlation(rng, 10, 30), 0.3) for _ in range(2))
    result = divergence(a, b)
    directions = by_the_chain_rule(a.covariance, b.covariance), by_the_chain_rule(b.covariance, a.covariance)
    assert result.score == pytest.approx(np.maximum(*directions), abs=1e-9)
    assert result.terms.sum(axis=0) == pytest.approx(result.score, abs=1e-9)
    assert min(result.hedge_part.min(), result.variance_part.min()) >= 0
    assert divergence(a, a).score == pytest.approx(0, abs=1e-12)


def test_link_counts():
    assert link_counts(graphical_lasso(TIGHT, 0.6)).tolist() == [1, 1, 0]


def test_the_usual_score_comes_from_earlier_bars_only():
    usual = follow_usual_scores(np.zeros((2, 1)), np.array([[1.0], [np.nan], [4.0], [100.0]]))
    assert usual[:, 0] == pytest.approx([1, np.nan, 1, 2], rel=1e-2, nan_ok=True)
