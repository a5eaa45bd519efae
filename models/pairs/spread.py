"""A pair's spread, and the figures that describe it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.arrays import Floats, Mask

_HURST_LAGS = np.array([2, 4, 8, 16, 32])


@dataclass(frozen=True)
class Relation:
    """How a's log return follows b's in ordinary times."""

    slope: float
    noise: float
    """The usual size of what the slope leaves unexplained."""
    size_a: float
    """The mean absolute return."""
    size_b: float


@dataclass(frozen=True)
class Reference:
    """What counts as normal for a pair."""

    hedge_ratio: float
    intercept: float
    spread_sd: float
    relation: Relation

    def spread(self, closes: Floats) -> Floats:
        """The spread at each row of (bars, 2) closes."""
        return spread_of(np.log(closes[:, 0]), np.log(closes[:, 1]), self.hedge_ratio, self.intercept)

    def z_scores(self, closes: Floats) -> Floats:
        return self.spread(closes) / self.spread_sd


def spread_of(log_a: Floats, log_b: Floats, hedge_ratio: Floats | float, intercept: Floats | float) -> Floats:
    return log_a - hedge_ratio * log_b - intercept


def complete_rows(table: Floats) -> Mask:
    """The rows without NaN."""
    return np.asarray(np.isfinite(table).all(axis=1))


def hurst_exponent(spread: Floats) -> float:
    """How the size of a move grows with its length: 0.5 for a random walk, less for a reverting series."""
    sizes = [np.std(spread[lag:] - spread[:-lag]) for lag in _HURST_LAGS]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.cov(np.log(_HURST_LAGS), np.log(sizes))[0, 1] / np.log(_HURST_LAGS).var(ddof=1))


def rolling_correlation(returns: Floats, bars: int) -> Floats:
    """Over the `bars` rows of (bars, 2) that end at each row; NaN where under half of them are complete."""
    complete = complete_rows(returns)
    a, b = np.where(complete[:, None], returns, 0.0).T
    terms = np.pad([complete, a, b, a * a, b * b, a * b], ((0, 0), (bars - 1, 0)))
    count, sa, sb, saa, sbb, sab = sliding_window_view(terms, bars, axis=1).sum(axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = (count * sab - sa * sb) / np.sqrt((count * saa - sa**2) * (count * sbb - sb**2))
    return np.where((count >= bars / 2) & np.isfinite(correlation), correlation, np.nan)


def kalman_hedge_ratio(closes: Floats, reference: Reference) -> Floats:
    """The filtered hedge ratio at each row of (bars, 2), where it and the spread's level both wander.

    Starts from the reference. The level wanders as fast as the spread does, so the ratio learns only from
    moves of b that a answers.
    """
    log_a, log_b = np.log(closes / closes[0]).T
    step_variance = np.diff(reference.spread(closes)).var()
    ratio_variance = step_variance / np.diff(log_b).var()
    # The tests compare with statsmodels' filter, which would bring pandas into memory with it.
    ratio, level, ratios = reference.hedge_ratio, 0.0, []
    var_ratio, covariance, var_level = ratio_variance / 100, 0.0, step_variance
    for a, b in zip(log_a.tolist(), log_b.tolist(), strict=True):
        with_ratio, with_level = var_ratio * b + covariance, covariance * b + var_level
        var_error, error = with_ratio * b + with_level + step_variance / 10, a - ratio * b - level
        ratio, level = ratio + with_ratio / var_error * error, level + with_level / var_error * error
        ratios.append(ratio)
        # At this pace the ratio remembers about the last hundred bars.
        var_ratio += ratio_variance / 100**2 - with_ratio**2 / var_error
        var_level += step_variance - with_level**2 / var_error
        covariance -= with_ratio * with_level / var_error
    return np.array(ratios)
