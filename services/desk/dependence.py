"""A pair's joint distribution of returns: two margins and a copula."""

from dataclasses import dataclass
from statistics import correlation

import numpy as np

from models.arrays import Floats
from models.pairs.copulas import (
    Copula,
    Criterion,
    conditional_probabilities,
    fit_copulas,
    fit_p_value,
    kendall_tau,
    ranked,
)
from models.pairs.margins import Margin, choose_margin, fit_margins, rank_uniforms
from services.core.errors import UserError

FEWEST_RETURNS = 30
_BAD_FIT_P = 0.01
_NORMAL_95 = 1.96


@dataclass(frozen=True, eq=False)
class Dependence:
    returns: Floats
    """(n, 2)."""
    candidates: tuple[tuple[Margin, ...], ...]
    """Each leg's fitted margins."""
    margins: tuple[Margin, ...]
    uniforms: Floats
    copulas: tuple[Copula, ...]
    """Best first."""
    failures: dict[str, str]
    fit_p: float
    """The best copula's test of fit."""
    tau: float
    spearman: float
    pearson: float

    @property
    def best(self) -> Copula:
        return self.copulas[0]

    @property
    def fits_badly(self) -> bool:
        return self.fit_p < _BAD_FIT_P

    def probabilities(self, copula: Copula) -> Floats:
        """(n, 2): for each bar and leg, the chance of a lower return than it had, given the other leg's."""
        return conditional_probabilities(copula.model, self.uniforms)

    def latest_probabilities(self, copula: Copula) -> Floats:
        return self.probabilities(copula)[-1]


def running_sums(probabilities: Floats) -> Floats:
    """The cumulative mispricing index: the sum so far of each probability less one half."""
    return np.cumsum(probabilities - 0.5, axis=0)


def chance_reach(bars: int) -> Floats:
    """After each bar, the size that a running sum stays within 95% of the time, if the copula is right.

    The probabilities are then uniform, with a variance of 1/12.
    """
    return _NORMAL_95 * np.sqrt(np.arange(1, bars + 1) / 12)


def fit_dependence(returns: Floats, margin: str | None = None, criterion: Criterion = "aic") -> Dependence:
    """From complete rows of (n, 2) returns. `margin` names a family for both legs; None chooses by AIC."""
    if len(returns) < FEWEST_RETURNS:
        raise UserError(
            f"A copula needs {FEWEST_RETURNS} returns of both legs, and there are {len(returns)}."
        )
    if not np.ptp(returns, axis=0).all():
        raise UserError("A copula needs returns that vary, and one leg's do not.")
    candidates = tuple(fit_margins(leg) for leg in returns.T)
    margins = tuple(choose_margin(fits, leg, margin) for fits, leg in zip(candidates, returns.T, strict=True))
    uniforms = np.column_stack([m.distribution.cdf(leg) for m, leg in zip(margins, returns.T, strict=True)])
    fits, failures = fit_copulas(uniforms)
    copulas = ranked(fits, criterion)
    return Dependence(
        returns=returns,
        candidates=candidates,
        margins=margins,
        uniforms=uniforms,
        copulas=copulas,
        failures=failures,
        fit_p=fit_p_value(copulas[0], uniforms),
        tau=kendall_tau(returns),
        spearman=correlation(*rank_uniforms(returns).T),
        pearson=correlation(*returns.T),
    )
