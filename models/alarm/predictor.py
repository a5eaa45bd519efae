"""Predicts each asset's return from the others' in the same bar."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Mask
from models.compiled import kernel
from models.correlation import correlation, well_covered
from models.glasso import graphical_lasso

# An own move is clipped at this many times the bar's usual one, so that a pump accuses no neighbour.
CLIP = 3.0
# Keeps twins from standing for the whole market, and their residuals from having no size at all.
_SMALLEST_SPREAD = 0.2
_SMALLEST_MISS = 0.03
# Below about this many assets, one bar says little about the dispersion of the market.
_FEW_ASSETS = 4.0


class Predictor(NamedTuple):
    """The fitted regressions of each asset on the others.

    Vectors are (assets,). All but `size` are in units of each asset's `size`.
    """

    size: Floats
    """The mean absolute return; NaN for an asset that sits out."""
    beta: Floats
    """The slope on the market."""
    spread: Floats
    """The mean size of the own move, which is what the market leaves unexplained."""
    weights: Floats
    """(assets, assets): row i predicts asset i. Rescaled to undo the lasso's shrinkage."""
    miss: Floats
    """The usual size of the prediction's error, in a bar of usual dispersion."""
    own_links: Floats
    """(assets, assets): the correlations of own moves."""


def fit_predictor(returns: Floats) -> Predictor | None:
    """Fit on a (bars, assets) window with NaN for holes. None if fewer than two assets can be."""
    members = np.flatnonzero(well_covered(returns))
    if len(members) < 2:
        return None
    window = np.ascontiguousarray(returns.take(members, axis=1), dtype=np.float64)
    present = ~np.isnan(window)
    size, beta, spread, cleaned, own = _fit_market(window)

    fit = graphical_lasso(
        correlation(np.where(present, cleaned, np.nan)), _penalty(len(members), len(window))
    )
    scale = np.sqrt(_column_products(cleaned, cleaned)) + 1e-12
    weights = -fit.precision * np.outer(scale / np.diag(fit.precision), 1 / scale)
    np.fill_diagonal(weights, 0.0)
    gain, miss = _calibrate(cleaned, cleaned @ weights.T, present)

    def widen(values: Floats, fill: float) -> Floats:
        if len(members) == returns.shape[1]:
            return values
        wide = np.full((returns.shape[1],) * values.ndim, fill)
        wide[np.ix_(*[members] * values.ndim)] = values
        return wide

    return Predictor(
        size=widen(size, np.nan),
        beta=widen(beta, 0.0),
        spread=widen(spread, 1.0),
        weights=widen(weights * gain[:, None], 0.0),
        miss=widen(miss, 1.0),
        own_links=widen(correlation(own), 0.0),
    )


def _penalty(assets: int, bars: int) -> float:
    """The lasso's penalty: as light as the noise in this many correlations allows."""
    return float(0.7 * np.sqrt(np.log(assets) / bars))


@kernel
def market_and_dispersion(
    moves: Floats, beta: Floats, spread: Floats, usual_dispersion: float
) -> tuple[float, float]:
    """A bar's robust market move, and its dispersion: the typical own move in units of `spread`."""
    # In units of `spread`. With both at zero, a missing asset adds nothing to any sum.
    scaled, slopes, count = np.empty(len(moves)), np.empty(len(moves)), 0
    for asset in range(len(moves)):
        present, unit = moves[asset] == moves[asset], 1 / spread[asset]
        scaled[asset], slopes[asset] = moves[asset] * unit if present else 0.0, beta[asset] * unit * present
        count += present
    market, dispersion = 0.0, np.inf
    for _ in range(4):
        cross, squares, total = 0.0, 1e-12, 0.0
        for asset in range(len(moves)):
            own = abs(scaled[asset] - slopes[asset] * market)
            weight = min(1.0, 1.5 * dispersion / (own + 1e-12)) * slopes[asset]
            cross += weight * scaled[asset]
            squares += weight * slopes[asset]
        market = cross / squares
        for asset in range(len(moves)):
            total += min(abs(scaled[asset] - slopes[asset] * market), 2.2 * dispersion)
        dispersion = total / max(count, 1) + 1e-6
    trust = count**2 / (count**2 + 3 * _FEW_ASSETS**2) if count > _FEW_ASSETS else 0.0
    return market, trust * dispersion + (1 - trust) * usual_dispersion


@kernel
def follow_dispersion(usual_dispersion: float, dispersion: float) -> float:
    """The moving average of dispersion, after one more bar."""
    return max(usual_dispersion + (min(dispersion, 3 * usual_dispersion) - usual_dispersion) / 8, 0.05)


@kernel
def _fit_market(window: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Size, beta and spread; then moves and own moves, clipped and over dispersion, with holes filled."""
    bars, assets = window.shape
    size, counts = np.zeros(assets), np.zeros(assets)
    for bar in range(bars):
        for asset in range(assets):
            if not np.isnan(window[bar, asset]):
                size[asset] += abs(window[bar, asset])
                counts[asset] += 1
    for asset in range(assets):
        size[asset] /= counts[asset]
    beta, spread, moves = np.ones(assets), np.full(assets, 0.6), np.empty(assets)
    cleaned, own = np.empty((bars, assets)), np.empty((bars, assets))
    for round_ in range(3):
        cross, squares, sizes, usual = np.zeros(assets), np.full(assets, 1e-12), np.zeros(assets), 1.0
        for bar in range(bars):
            for asset in range(assets):
                moves[asset] = window[bar, asset] / size[asset]
            market, dispersion = market_and_dispersion(moves, beta, spread, usual)
            usual = follow_dispersion(usual, dispersion)
            for asset in range(assets):
                present = moves[asset] == moves[asset]
                bound = CLIP * spread[asset] * (2 if round_ == 0 else 1)
                move = (moves[asset] - beta[asset] * market) / dispersion if present else 0.0
                own[bar, asset] = min(max(move, -bound), bound)
                cleaned[bar, asset] = beta[asset] * market / dispersion + own[bar, asset]
                cross[asset] += cleaned[bar, asset] * market / dispersion if present else 0.0
                squares[asset] += (market / dispersion) ** 2 if present else 0.0
                sizes[asset] += abs(own[bar, asset]) * dispersion
        for asset in range(assets if round_ < 2 else 0):
            beta[asset] = cross[asset] / squares[asset]
            spread[asset] = max(sizes[asset] / counts[asset], _SMALLEST_SPREAD)
    return size, beta, spread, cleaned, own


def _calibrate(actual: Floats, predicted: Floats, present: Mask) -> tuple[Floats, Floats]:
    """The factor that gives each prediction a slope of one, and the root mean square error left."""
    if not present.all():
        actual, predicted = actual * present, predicted * present
    cross, totals = _column_products(actual, predicted), _column_products(actual, actual)
    squares = _column_products(predicted, predicted) + 1e-12
    # Weak links are mostly luck, and gain no weight.
    gain = np.clip(cross / squares, 0.0, 1 + cross**2 / squares / (totals + 1e-12))
    left = np.maximum(totals - 2 * gain * cross + gain**2 * squares, 0.0)
    return gain, np.maximum(np.sqrt(left / present.sum(axis=0)), _SMALLEST_MISS)


def _column_products(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))
