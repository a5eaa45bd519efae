"""The test of Engle and Granger (1987) for many pairs at once, from shared matrix products.

Each pair is tested on the newest rows in which neither leg has a hole. Rows before an asset's unbroken run
are set to zero, so one product of two whole tables sums every pair over just its own rows.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy.special import ndtr

from models.arrays import Floats, Ints
from models.pairs.spread import spread_of

# Below this share of unexplained variance, statsmodels calls two series collinear and gives no statistic.
_COLLINEAR = 100 * np.sqrt(np.finfo(float).eps)

# statsmodels has `p_values` and `q_values`, and the tests compare with it. But importing either takes half a
# second, longer than a scan of 400 assets, and its `mackinnonp` takes one statistic at a time.
# MacKinnon (1994), two series and a constant:
_SMALL_P, _LARGE_P = (0.039796, 1.5012, 2.92), (-0.042377, -0.29198, 0.64695, 2.1945)
_LOWEST_STAT, _SMALL_P_UP_TO, _HIGHEST_STAT = -18.86, -2.62, 0.92


@dataclass(frozen=True, eq=False)
class Cointegration:
    """One value per pair. The spread is ``log a - hedge_ratio * log b - intercept``."""

    bars: Ints
    stat: Floats
    """NaN where there are too few rows, a leg is constant, or the legs are collinear."""
    hedge_ratio: Floats
    intercept: Floats
    spread_sd: Floats
    half_life: Floats
    """In bars; infinite where the spread does not revert."""
    correlation: Floats
    """Of the legs' changes, about zero."""
    leg_stat: Floats
    """The lower of the legs' own Dickey-Fuller statistics: how far either reverts without a hedge."""

    def z_scores(self, log_a: Floats, log_b: Floats) -> Floats:
        """Each pair's z-score at these log prices, whose last axis runs over the pairs."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return spread_of(log_a, log_b, self.hedge_ratio, self.intercept) / self.spread_sd


def unbroken_bars(table: Floats) -> Ints:
    """For each column of (bars, assets), how many of the newest rows hold no NaN."""
    return np.logical_and.accumulate(np.isfinite(table[::-1]), axis=0).sum(axis=0)


def engle_granger(log_prices: Floats, a: Ints, b: Ints, lags: int) -> Cointegration:
    """Test columns `a` of (bars, assets) on columns `b`, as ``coint(a, b, maxlag=lags, autolag=None)`` does.

    Needs more than ``lags + 1`` rows.
    """
    products = _Products(log_prices, lags)
    with np.errstate(divide="ignore", invalid="ignore"):
        hedge_ratio, offset, variance, unexplained = products.regress(a, b)
        stat, reversion = products.dickey_fuller(a, b, hedge_ratio, offset)
        bars = np.minimum(products.bars[a], products.bars[b])
        testable = (unexplained > _COLLINEAR) & (bars > 2 * lags + 4)
        return Cointegration(
            bars=bars,
            stat=np.where(testable, stat, np.nan),
            hedge_ratio=hedge_ratio,
            intercept=offset + log_prices[-1, a] - hedge_ratio * log_prices[-1, b],
            spread_sd=np.sqrt(np.maximum(variance, 0)),
            half_life=np.where(reversion < 0, np.log(0.5) / np.log(np.maximum(1 + reversion, 0)), np.inf),
            correlation=products.correlation(a, b),
            leg_stat=products.leg_stat(a, b),
        )


def p_values(stat: Floats) -> Floats:
    """The chance of so low a statistic between two unrelated random walks."""
    bounded = np.clip(stat, _LOWEST_STAT, _HIGHEST_STAT)
    score = np.where(stat <= _SMALL_P_UP_TO, np.polyval(_SMALL_P, bounded), np.polyval(_LARGE_P, bounded))
    return np.where(stat > _HIGHEST_STAT, 1.0, ndtr(score))


def q_values(p: Floats) -> Floats:
    """The lowest false discovery rate at which each test passes (Benjamini and Hochberg)."""
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def discovery_line(p: Floats, rate: float) -> float:
    """The highest p-value that passes among the tests `p` at this false discovery rate."""
    candidates = np.sort(p[p <= rate])
    ranks = np.arange(1, len(candidates) + 1)
    passed = int(ranks[candidates * len(p) <= rate * ranks].max(initial=0))
    return rate * min((passed + 1) / max(len(p), 1), 1.0)


def _both_ways(x: Floats, y: Floats, a: Ints, b: Ints) -> Floats:
    """For each pair, ``x[:, a] @ y[:, b] + x[:, b] @ y[:, a]``."""
    if (a == a[0]).all():
        return (x[:, a[0]] @ y + y[:, a[0]] @ x)[b]
    cross = x.T @ y
    return (cross + cross.T).ravel()[a * len(cross) + b]


class _Products:
    """The sums of products that the test's two regressions need, each over a pair's own rows."""

    def __init__(self, log_prices: Floats, lags: int) -> None:
        self.lags = lags
        self.bars = unbroken_bars(log_prices)
        first_rows = len(log_prices) - self.bars
        self._first_rows, self._group = np.unique(first_rows, return_inverse=True)
        inside = np.arange(len(log_prices))[:, None] >= first_rows
        # Measured from the newest price, which every pair's rows include, the sums do not cancel.
        self.levels = np.where(inside, log_prices - log_prices[-1], 0.0)
        changes, usable = np.diff(self.levels, axis=0), inside[: -lags - 1]
        lagged = [changes[lags - lag : -lag] for lag in range(1, lags + 1)]
        # The Dickey-Fuller regression's columns: lagged changes, the last level, and the change to explain.
        self._columns = [column * usable for column in (*lagged, self.levels[lags:-1], changes[lags:])]

    def regress(self, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """Slope, intercept, the residual's variance, and that as a share of a's."""
        bars, (at_a, at_b) = np.minimum(self.bars[a], self.bars[b]), self._places(a, b)
        sums, squares = self._sums(self.levels), self._sums(self.levels**2)
        mean_a, mean_b = sums[at_a] / bars, sums[at_b] / bars
        variance_a, variance_b = squares[at_a] / bars - mean_a**2, squares[at_b] / bars - mean_b**2
        covariance = _both_ways(self.levels, self.levels, a, b) / (2 * bars) - mean_a * mean_b
        slope = covariance / variance_b
        variance = variance_a - slope * covariance
        return slope, mean_a - slope * mean_b, variance, variance / variance_a

    def correlation(self, a: Ints, b: Ints) -> Floats:
        """Of the legs' changes, about zero."""
        changes, (at_a, at_b) = self._columns[-1], self._places(a, b)
        squares = self._sums(changes**2)
        return _both_ways(changes, changes, a, b) / (2 * np.sqrt(squares[at_a] * squares[at_b]))

    def dickey_fuller(self, a: Ints, b: Ints, slope: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """The residual's t statistic, and the plain slope of its change on its last value."""
        rows = np.minimum(self.bars[a], self.bars[b]) - self.lags - 1
        gram = self._residual_gram(a, b, slope, intercept, rows)
        level, change = self.lags, self.lags + 1
        reversion = gram[level, change] / gram[level, level]
        # Gaussian elimination takes the lagged changes out of the level and the change.
        for lag in range(self.lags):
            for i, j in combinations_with_replacement(range(lag + 1, change + 1), 2):
                gram[i, j] -= gram[lag, i] * gram[lag, j] / gram[lag, lag]
        unexplained = gram[level, level] * gram[change, change] - gram[level, change] ** 2
        return gram[level, change] / np.sqrt(unexplained / (rows - self.lags - 1)), reversion

    def leg_stat(self, a: Ints, b: Ints) -> Floats:
        """The lower of the legs' own statistics. Each asset is tested once from each distinct first row."""
        assets, starters = len(self.bars), np.unique(self._group, return_index=True)[1]
        each, starter = np.tile(np.arange(assets), len(starters)), np.repeat(starters, assets)
        sums = self._sums(self.levels)[self._places(each, starter)[0]]
        means = sums / np.minimum(self.bars[each], self.bars[starter])
        stats = self.dickey_fuller(each, starter, np.zeros(len(each)), means)[0]
        return np.fmin(*(stats[places] for places in self._places(a, b)))

    def _residual_gram(
        self, a: Ints, b: Ints, slope: Floats, intercept: Floats, rows: Ints
    ) -> dict[tuple[int, int], Floats]:
        """Products of the residual's lagged changes, last value and change, for i <= j."""
        at_a, at_b = self._places(a, b)
        gram = {}
        for i, j in combinations_with_replacement(range(len(self._columns)), 2):
            own = self._sums(self._columns[i] * self._columns[j])
            gram[i, j] = own[at_a]
            if slope.any():
                cross = _both_ways(self._columns[i], self._columns[j], a, b)
                gram[i, j] += slope * (slope * own[at_b] - cross)
        level = self.lags
        for i, column in enumerate(self._columns):
            sums = self._sums(column)
            shift = intercept * (sums[at_a] - slope * sums[at_b])
            gram[min(i, level), max(i, level)] -= 2 * shift - rows * intercept**2 if i == level else shift
        return gram

    def _places(self, a: Ints, b: Ints) -> tuple[Ints, Ints]:
        """Where each leg's sum over the pair's rows stands in a result of `_sums`."""
        row = np.maximum(self._group[a], self._group[b]) * len(self.bars)
        return row + a, row + b

    def _sums(self, table: Floats) -> Floats:
        """Column sums from each distinct first row onwards, flattened."""
        parts = [table[first:end].sum(axis=0) for first, end in pairwise([*self._first_rows.tolist(), None])]
        return np.cumsum(parts[::-1], axis=0)[::-1].ravel()
