"""Least-risk hedges of a few legs. The lasso names the candidates, and the best of them are refitted."""

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.column_lasso import new_scratch, solve_column
from models.compiled import kernel
from models.portfolio.covariance import MarketCovariance

PENALTY = 0.25
"""As a share of the strongest correlation. It leaves about ten candidates; more hardly help."""
# The legs' own variance counts this much extra, which spreads the weights and steadies them.
_RIDGE = 0.2
_SMALLEST_VARIANCE = 1e-9


def least_risk_hedges(covariance: MarketCovariance, holdings: Floats, allowed: Mask, legs: int) -> Floats:
    """(holdings, assets): the value of each asset to sell against each row of values held.

    A row's legs are at most `legs` of the `allowed` assets that it does not hold.
    """
    matrix = covariance.matrix
    variance = np.diag(matrix) + _RIDGE * covariance.own_sd**2
    alone = np.count_nonzero(holdings, axis=1) == 1
    # The solver can skip one asset by itself, so single assets share one table.
    members = np.flatnonzero(allowed & (variance > 0) & ~holdings[~alone].any(axis=0))
    sd, count = np.sqrt(variance[members]), len(members)
    # The last row is linked to nothing, and is what holdings outside the table skip.
    correlation = np.zeros((count + 1, count + 1))
    correlation[:count, :count] = matrix[np.ix_(members, members)] / np.outer(sd, sd)
    np.fill_diagonal(correlation, 1.0)
    with_holdings = holdings @ matrix
    held_sd = np.sqrt(np.maximum((with_holdings * holdings).sum(axis=1, keepdims=True), np.finfo(float).tiny))
    observed = np.pad((with_holdings * (holdings == 0))[:, members] / (held_sd * sd), ((0, 0), (0, 1)))
    skipped = np.pad(holdings[:, members] != 0, ((0, 0), (0, 1)), constant_values=True).argmax(axis=1)
    weights = np.zeros(holdings.shape)
    chosen = _choose_legs(
        correlation, np.ascontiguousarray(observed), skipped, np.abs(observed).max(axis=1), legs
    )
    weights[:, members] = chosen[:, :count] * held_sd / sd
    return weights


def slopes(covariance: MarketCovariance, holdings: Floats) -> Floats:
    """(holdings, assets): what each row of values is expected to gain when one asset returns one."""
    variance = np.diag(covariance.matrix)
    return holdings @ covariance.matrix / np.where(variance > 0, variance, np.inf)


@kernel
def _choose_legs(
    correlation: Floats, observed: Floats, skipped: Ints, strongest: Floats, legs: int
) -> Floats:
    """For each row of `observed` correlations with the candidates: the lasso's links, then the best of them.

    The weights are in standard deviations, and have the shape of `observed`.
    """
    size = len(correlation)
    scratch, links, lasso_weights = new_scratch(size), np.empty(size, np.int64), np.empty(size)
    weights = np.zeros(observed.shape)
    for row in range(len(observed)):
        alpha = PENALTY * strongest[row]
        count = solve_column(
            correlation, observed[row], alpha, skipped[row], links, lasso_weights, 0, scratch
        )
        _select_forward(correlation, observed[row], links[: max(count, 0)], legs, weights[row])
    return weights


@kernel
def _select_forward(correlation: Floats, observed: Floats, candidates: Ints, legs: int, out: Floats) -> None:
    """Take in turn the candidate that removes most variance, and write their least-squares weights.

    This is forward selection by a pivoted Cholesky factor, followed by back substitution.
    """
    legs = min(legs, len(candidates))
    unexplained, variance = observed[candidates], np.ones(len(candidates))
    factor, gains, taken = np.empty((legs, len(candidates))), np.empty(legs), np.empty(legs, np.int64)
    for leg in range(legs):
        best = taken[leg] = np.argmax(unexplained**2 / np.maximum(variance, _SMALLEST_VARIANCE))
        pivot = np.sqrt(max(variance[best], _SMALLEST_VARIANCE))
        gains[leg] = unexplained[best] / pivot
        for other in range(len(candidates)):
            shared = correlation[candidates[best], candidates[other]]
            for earlier in range(leg):
                shared -= factor[earlier, best] * factor[earlier, other]
            factor[leg, other] = shared / pivot
            unexplained[other] -= gains[leg] * factor[leg, other]
            variance[other] -= factor[leg, other] ** 2
    for leg in range(legs - 1, -1, -1):
        for later in range(leg + 1, legs):
            gains[leg] -= factor[leg, taken[later]] * gains[later]
        gains[leg] /= factor[leg, taken[leg]]
        out[candidates[taken[leg]]] = gains[leg]
