"""The graphical lasso (Friedman, Hastie and Tibshirani, 2008), by block coordinate ascent."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.column_lasso import Scratch, new_scratch, solve_column
from models.compiled import kernel
from models.linear import invert_in_place

TOLERANCE = 9e-5
_MAX_SWEEPS = 400
# The strides of the first, second and later sweeps. They come to creep in one direction, so overshooting
# saves about a third of them.
_COLD_STRIDES, _WARM_STRIDES, _PLAIN_STRIDES = (1.0, 1.0, 1.3), (1.0, 1.2, 1.2), (1.0, 1.0, 1.0)
# The residual costs an inverse, so it waits until no column moves further than this many tolerances.
_FIRST_CHECK = 4.0
_NO_START = np.zeros((0, 0))


class FitError(ValueError):
    """The input has no positive definite solution."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A solution of the graphical lasso. Matrices are (assets, assets)."""

    precision: Floats
    """Positive definite; exactly zero where there is no link."""
    covariance: Floats
    """The inverse of `precision`."""
    corr: Floats
    """The matrix that was fitted."""
    residual: float
    """The largest violation of the optimality conditions."""

    def partial_correlations(self) -> Floats:
        """Each pair's correlation given all other assets, with a zero diagonal."""
        scale = np.sqrt(np.diag(self.precision))
        partial = -self.precision / np.outer(scale, scale)
        np.fill_diagonal(partial, 0.0)
        return partial


def graphical_lasso(corr: Floats, alpha: float, start: Fit | None = None) -> Fit:
    """Minimise ``-ln det P + tr(corr P) + alpha * sum of |P_ij| for i != j``. Releases the GIL.

    Parameters
    ----------
    corr : (assets, assets) symmetric and positive semidefinite; it may be singular.
    alpha : the penalty. As in scikit-learn, and unlike R's glasso, the diagonal is free.
    start : an earlier fit of the same assets. It changes the speed, not the answer.

    Raises
    ------
    FitError
        Where no positive definite fit exists.
    """
    corr = np.array(corr, dtype=np.float64, order="C")
    if corr.ndim != 2 or corr.shape[0] != corr.shape[1] or corr.size == 0:
        raise FitError(f"The correlations must be a square matrix, not of shape {corr.shape}.")
    if not 0 <= alpha < np.inf:
        raise FitError(f"The penalty must be zero or more, not {alpha}.")
    if not _is_valid(corr):
        raise FitError("The correlations must be finite and symmetric, with a positive diagonal.")
    alpha, residual = float(alpha), np.inf
    if start is not None and start.corr.shape == corr.shape:
        warm = _warm_covariance(corr, alpha, start.covariance, start.corr)
        precision, covariance, residual = _ascend(corr, alpha, warm, start.precision, _WARM_STRIDES)
    # A warm start or an overshoot can leave the positive definite matrices; the last try cannot.
    for strides in (_COLD_STRIDES, _PLAIN_STRIDES):
        if residual > TOLERANCE:
            cold = _cold_covariance(corr, alpha)
            precision, covariance, residual = _ascend(corr, alpha, cold, _NO_START, strides)
    if residual == np.inf:
        raise FitError("No positive definite fit exists: the correlations are not positive semidefinite.")
    return Fit(precision, covariance, corr, residual)


@kernel
def optimality_residual(corr: Floats, alpha: float, precision: Floats, covariance: Floats) -> float:
    """How far `precision`, whose inverse is `covariance`, is from satisfying the optimality conditions."""
    worst = 0.0
    for i in range(len(corr)):
        worst = max(worst, abs(covariance[i, i] - corr[i, i]))
        for j in range(i):
            gap, link = covariance[i, j] - corr[i, j], precision[i, j]
            worst = max(worst, abs(gap) - alpha if link == 0 else abs(gap - alpha * np.sign(link)))
    return worst


@kernel
def _is_valid(corr: Floats) -> bool:
    for i in range(len(corr)):
        if not 0 < corr[i, i] < np.inf:
            return False
        for j in range(i):
            if not abs(corr[i, j] - corr[j, i]) <= 1e-6 * corr[i, i]:
                return False
    return True


def _cold_covariance(corr: Floats, alpha: float) -> Floats:
    """A positive definite start: `corr`, shrunk towards its diagonal as far as `alpha` allows."""
    links, diagonal = np.abs(corr), slice(None, None, len(corr) + 1)
    links.flat[diagonal] = 0.0
    largest = links.max()
    covariance = corr * (1 - alpha / largest if largest > alpha else 0.0)
    covariance.flat[diagonal] = corr.diagonal()
    return covariance


@kernel
def _warm_covariance(corr: Floats, alpha: float, last_covariance: Floats, last_corr: Floats) -> Floats:
    """A starting covariance, at the same offset from `corr` as the last fit was from its own."""
    covariance = np.empty_like(corr)
    for i in range(len(corr)):
        for j in range(len(corr)):
            covariance[i, j] = corr[i, j] + min(max(last_covariance[i, j] - last_corr[i, j], -alpha), alpha)
        covariance[i, i] = corr[i, i]
    return covariance


@kernel
def _ascend(
    corr: Floats, alpha: float, covariance: Floats, last_precision: Floats, strides: tuple[float, ...]
) -> tuple[Floats, Floats, float]:
    """Sweep until the residual is small. Returns the precision, its inverse, and the residual or infinity."""
    size = len(corr)
    links, weights, counts = _links_of(last_precision, size)
    scratch = new_scratch(size)
    precision, inverse, residual = np.empty((size, size)), np.empty((size, size)), np.inf
    check_below = TOLERANCE * _FIRST_CHECK
    for sweep in range(_MAX_SWEEPS):
        stride = strides[min(sweep, len(strides) - 1)]
        moved = _sweep(corr, alpha, covariance, links, weights, counts, stride, scratch)
        if moved == np.inf:
            return precision, inverse, np.inf
        if moved > check_below and sweep < _MAX_SWEEPS - 1:
            continue
        _fill_precision(covariance, links, weights, counts, precision)
        inverse = precision.copy()
        is_definite = invert_in_place(inverse)
        residual = optimality_residual(corr, alpha, precision, inverse) if is_definite else np.inf
        if residual <= TOLERANCE:
            break
        check_below = moved * max(TOLERANCE / residual, 0.01)
    return precision, inverse, residual


@kernel
def _links_of(precision: Floats, size: int) -> tuple[Ints, Floats, Ints]:
    """Each asset's neighbours, its regression weights on them, and how many there are.

    The weakest come last: they are the likeliest to leave, and the factor holds up to the first that does.
    """
    # Unsigned, so that numba does not test each index for wrap-around.
    links = np.empty((size, size), np.uint32)
    weights, counts = np.empty((size, size)), np.zeros(size, np.int64)
    for asset in range(len(precision)):
        for other in range(size):
            if precision[asset, other] != 0 and other != asset:
                weight, place = -precision[asset, other] / precision[asset, asset], counts[asset]
                while place > 0 and abs(weights[asset, place - 1]) < abs(weight):
                    links[asset, place] = links[asset, place - 1]
                    weights[asset, place] = weights[asset, place - 1]
                    place -= 1
                links[asset, place], weights[asset, place] = other, weight
                counts[asset] += 1
    return links, weights, counts


@kernel
def _sweep(
    corr: Floats,
    alpha: float,
    covariance: Floats,
    links: Ints,
    weights: Floats,
    counts: Ints,
    stride: float,
    scratch: Scratch,
) -> float:
    """Update each column once. Returns the length of the longest move, or infinity on a breakdown."""
    size, column, largest = len(corr), scratch.column, 0.0
    for asset in range(size):
        observed, row = corr[asset], covariance[asset]
        counts[asset] = solve_column(
            covariance, observed, alpha, asset, links[asset], weights[asset], counts[asset], scratch
        )
        if counts[asset] < 0:
            return np.inf
        moved = 0.0
        for other in range(size):
            move = column[other] - row[other]
            moved += move * move
            row[other] = min(
                max(row[other] + stride * move, observed[other] - alpha), observed[other] + alpha
            )
        for other in range(size):
            covariance[other, asset] = row[other]
        largest = max(largest, moved)
    return float(np.sqrt(largest))


@kernel
def _fill_precision(
    covariance: Floats, links: Ints, weights: Floats, counts: Ints, precision: Floats
) -> None:
    """Write the precision that the regressions imply, with the mean of each link's two estimates."""
    precision[:] = 0.0
    for asset in range(len(covariance)):
        variance = covariance[asset, asset]
        for link in range(counts[asset]):
            variance -= weights[asset, link] * covariance[asset, links[asset, link]]
        precision[asset, asset] = 1 / variance
        for link in range(counts[asset]):
            half = -weights[asset, link] / variance / 2
            precision[asset, links[asset, link]] += half
            precision[links[asset, link], asset] += half
