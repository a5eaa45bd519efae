"""Correlations of a window of returns that has holes."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from models.arrays import Floats, Ints, Mask
from models.compiled import kernel

# An asset needs returns in this share of a window, or this many, and must move in a share of those.
_COVERAGE = 0.4
_ENOUGH_RETURNS = 168
_MOVING = 0.2


def well_covered(returns: Floats) -> Mask:
    """Which columns of a (bars, assets) window can be fitted."""
    present, moves = (mask.sum(axis=0, dtype=np.int32) for mask in _present_and_moving(returns))
    return _is_enough(present, moves, len(returns))


def rolling_members(returns: Floats, restarts: Mask, known: Mask, window: int, bars: int) -> Mask:
    """For each of the last `bars` rows, the `known` assets that can be fitted on the `window` up to it.

    An asset whose series restarts in the window is left out.
    """
    ends = np.arange(len(returns) - bars, len(returns))[:, None]
    back = ends - np.arange(len(returns))
    in_window = ((back >= 0) & (back < window)).astype(np.float32)
    present, moves, restarted = in_window @ np.array([*_present_and_moving(returns), restarts], np.float32)
    return known & _is_enough(present, moves, np.minimum(ends + 1, window)) & (restarted == 0)


def _present_and_moving(returns: Floats) -> tuple[Mask, Mask]:
    present = ~np.isnan(returns)
    return present, present & (returns != 0)


def _is_enough(present: Floats | Ints, moves: Floats | Ints, bars: Ints | int) -> Mask:
    enough = present >= np.minimum(_COVERAGE * bars, _ENOUGH_RETURNS)
    return enough & (moves > np.maximum(np.float64(_MOVING) * present, 2))


def normal_scores(returns: Floats) -> Floats:
    """Each column's ranks, over its count plus one, through the normal quantile. Ties share; NaN stays."""
    series = np.ascontiguousarray(returns.T)
    ranks, counts = _doubled_ranks(series, series.argsort())
    # A table serves the series without holes, which are most.
    scores, short = _quantiles(len(returns))[ranks], np.flatnonzero(counts < len(returns))
    if len(short):
        scores[short] = ndtri(
            np.where(ranks[short] > 0, ranks[short] / (2.0 * counts[short, None] + 2), np.nan)
        )
    return scores.T


@lru_cache(maxsize=8)
def _quantiles(count: int) -> Floats:
    return ndtri(np.arange(2 * count + 1) / (2 * count + 2))


@kernel
def _doubled_ranks(series: Floats, order: Ints) -> tuple[Ints, Ints]:
    """Twice the mid-ranks, which keeps them whole, with 0 for NaN; and each series' count."""
    assets, bars = series.shape
    ranks, counts = np.zeros((assets, bars), np.intp), np.zeros(assets, np.intp)
    for asset in range(assets):
        values, places, first = series[asset], order[asset], 0
        while first < bars and not np.isnan(values[places[first]]):
            end = first + 1
            while end < bars and values[places[end]] == values[places[first]]:
                end += 1
            for place in range(first, end):
                ranks[asset, places[place]] = first + end + 1
            first = end
        counts[asset] = first
    return ranks, counts


def correlation(values: Floats) -> Floats:
    """The positive semidefinite correlation matrix of a (bars, assets) window.

    A hole is filled with what the other assets' mean implies, and the variance that this guess lacks is
    put back on the diagonal. So a hole reads neither as lost correlation nor as gained.
    """
    series = np.array(values.T, dtype=np.float64, order="C")
    lacking = _fill_holes(series) if _standardise(series) else 0.0
    products = series @ series.T
    _normalise(products, products.diagonal() + lacking)
    return products


@kernel
def _normalise(products: Floats, variances: Floats) -> None:
    """Turn sums of products into correlations. Overwrites both."""
    scales = variances
    for asset in range(len(scales)):
        scales[asset] = 1 / np.sqrt(variances[asset]) if variances[asset] > 0 else 0.0
    for asset in range(len(scales)):
        for other in range(len(scales)):
            products[asset, other] *= scales[asset] * scales[other]
        products[asset, asset] = 1.0


@kernel
def _standardise(series: Floats) -> bool:
    """Give each row mean 0 and variance 1, in place. Returns whether there are holes."""
    holes = False
    for values in series:
        count, total, squares = 0, 0.0, 0.0
        for bar in range(len(values)):
            count += values[bar] == values[bar]
            total += values[bar] if values[bar] == values[bar] else 0.0
        for bar in range(len(values)):
            values[bar] -= total / count
            squares += values[bar] ** 2 if values[bar] == values[bar] else 0.0
        scale = np.sqrt(count / squares) if squares > 0 else 0.0
        for bar in range(len(values)):
            values[bar] *= scale
        holes |= count < len(values)
    return holes


@kernel
def _fill_holes(series: Floats) -> Floats:
    """Fill in place. Returns the sum of squares that each row's fills lack."""
    assets, bars = series.shape
    totals, counts, lacking = np.zeros(bars), np.zeros(bars), np.zeros(assets)
    for values in series:
        for bar in range(bars):
            if not np.isnan(values[bar]):
                totals[bar] += values[bar]
                counts[bar] += 1
    for asset, values in enumerate(series):
        holes, cross, squares = 0, 0.0, 1e-12
        for bar in range(bars):
            if np.isnan(values[bar]):
                holes += 1
            elif counts[bar] > 1:
                others = (totals[bar] - values[bar]) / (counts[bar] - 1)
                cross += others * values[bar]
                squares += others**2
        for bar in range(bars):
            if np.isnan(values[bar]):
                values[bar] = cross / squares * totals[bar] / max(counts[bar], 1)
        lacking[asset] = holes * max(1 - cross**2 / squares / max(bars - holes, 1), 0.0)
    return lacking
