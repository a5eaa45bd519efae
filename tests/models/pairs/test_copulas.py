import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pyvinecopulib as pv
from scipy import stats
from statsmodels.distributions.copula.api import CopulaDistribution, GumbelCopula

from models.pairs import copulas
from models.pairs.copulas import FAMILIES, conditional_probabilities, parameter_from_tau
from models.pairs.margins import Empirical
from services.core.errors import UserError
from services.desk.dependence import fit_dependence
from services.wording.dependence import fit_caveat


def gaussian_returns(tau, count=600):
    rho = np.sin(np.pi * tau / 2)
    return 0.01 * np.random.default_rng(1).multivariate_normal([0, 0], [[1, rho], [rho, 1]], count)


def by_name(fit):
    return {copula.name: copula for copula in fit.copulas}


def test_height_and_weight_joined_by_a_gumbel_copula_are_recovered():
    margins = [stats.norm(170.55, 5.58), stats.johnsonsu(-2.00, 2.35, 46.73, 14.44)]
    sample = CopulaDistribution(GumbelCopula(1.46), margins).rvs(20_000, rng=np.random.default_rng(0))
    fit = fit_dependence(sample, criterion="bic")
    assert fit.best.name == "Gumbel"
    assert fit.best.parameters["theta"] == pytest.approx(1.46, abs=0.03)
    assert fit.best.from_tau == pytest.approx(1.46, abs=0.03)
    assert fit.best.upper_tail == pytest.approx(2 - 2 ** (1 / 1.46), abs=0.02)
    assert not fit_caveat(fit)
    assert fit.margins[1].name == "Johnson SU"
    for fitted, true, values in zip(fit.margins, margins, sample.T, strict=True):
        assert np.abs(fitted.distribution.cdf(values) - true.cdf(values)).max() < 0.015


@pytest.mark.parametrize(
    ("family", "tau", "parameter"),
    [
        ("Gumbel", 0.315068, 1.46),
        ("Clayton", 0.315068, 0.92),
        ("Frank", 0.315068, 3.090233),
        ("Frank", -0.315068, -3.090233),
        ("Frank", -1.11111e-5, -1e-4),
        ("Gaussian", -1 / 3, -0.5),
    ],
)
def test_inverting_tau(family, tau, parameter):
    assert parameter_from_tau(family, tau) == pytest.approx(parameter, rel=1e-4, abs=2e-5)


def test_the_copulas_load_without_the_librarys_plots():
    program = "import sys, models.pairs.copulas; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[3], check=True)


def test_franks_tau_stays_accurate_near_zero_and_independence_is_offered():
    nearly_free = pv.Bicop(FAMILIES["Frank"][0], 0, np.array([[-1e-4]]))
    assert nearly_free.tau == pytest.approx(-1.11111e-5, rel=1e-3)
    assert fit_dependence(gaussian_returns(0), criterion="bic").best.name == "Independence"


@pytest.mark.parametrize("tau", [-0.4, -1 / 3, 0.95])
def test_negative_and_extreme_dependence_fit_and_sample_in_every_family(tau):
    fit = fit_dependence(gaussian_returns(tau))
    assert {copula.family for copula in fit.copulas} == set(FAMILIES)
    assert fit.best.tau == pytest.approx(tau, abs=0.05)
    for copula in fit.copulas:
        assert np.isfinite([copula.aic, copula.tau, *copula.parameters.values()]).all()
        assert copula.tau * tau >= 0
        assert ((copula.sample(10) >= 0) & (copula.sample(10) <= 1)).all()
    frank = by_name(fit)["Frank"]
    assert frank.at_bound if tau > 0 else frank.parameters["theta"] < 0


def test_identical_series_stop_at_the_bound_and_say_so():
    fit = fit_dependence(gaussian_returns(0)[:, [0, 0]])
    clayton = by_name(fit)["Clayton"]
    assert max(clayton.parameters["theta"], clayton.from_tau) <= 28
    assert "at bound" in clayton.parameter_text
    assert "bound" in fit_caveat(fit)


def test_one_failing_family_is_named_and_the_rest_stand(monkeypatch):
    def invert(family, tau):
        if family == "Frank":
            raise ValueError("no root")
        return 1.0

    monkeypatch.setattr(copulas, "parameter_from_tau", invert)
    fit = fit_dependence(gaussian_returns(0.5))
    assert "Frank could not be fitted: no root" in fit_caveat(fit)
    assert len({copula.family for copula in fit.copulas}) == len(FAMILIES) - 1


def test_a_dependence_that_no_family_has_is_called_a_bad_fit():
    x, noise = gaussian_returns(0).T
    assert "fits badly" in fit_caveat(fit_dependence(np.column_stack([x, np.abs(x) + noise / 5])))


def test_conditional_probabilities_and_correlations_equal_their_formulas():
    returns = gaussian_returns(0.5)
    fit = fit_dependence(returns, margin="empirical")
    gaussian = by_name(fit)["Gaussian"]
    rho, (x, y) = gaussian.parameters["rho"], stats.norm.ppf([0.2, 0.7])
    expected = stats.norm.cdf(np.array([x - rho * y, y - rho * x]) / np.sqrt(1 - rho**2))
    assert conditional_probabilities(gaussian.model, np.array([[0.2, 0.7]]))[0] == pytest.approx(expected)
    tests = (stats.kendalltau, stats.spearmanr, stats.pearsonr)
    assert (fit.tau, fit.spearman, fit.pearson) == pytest.approx([test(*returns.T)[0] for test in tests])


def test_a_leg_that_often_stands_still_gets_the_empirical_margin():
    returns = gaussian_returns(0.5)
    returns[::2, 0] = 0
    assert [margin.name for margin in fit_dependence(returns).margins] == ["empirical", "normal"]
    leg = returns[:, 0]
    assert Empirical(leg).cdf(leg) == pytest.approx(stats.rankdata(leg) / (len(leg) + 1))


@pytest.mark.parametrize("returns", [gaussian_returns(0.5, 10), gaussian_returns(0.5) * [1, 0]])
def test_too_few_or_constant_returns_are_refused(returns):
    with pytest.raises(UserError, match="A copula needs"):
        fit_dependence(returns)
