"""The arrays that the copula and margin plots draw. Worked out off the GUI thread."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from contourpy import contour_generator
from scipy.special import ndtr

from models.arrays import Floats
from models.pairs.copulas import Copula, Criterion
from services.desk.defaults import RECENT_BARS
from services.desk.dependence import Dependence, fit_dependence
from services.desk.windows import PairWindow
from ui.desk.cloud import PER_CENT, Cloud, Comparison, Scale, place, plain_cloud

_GRID = 141
_CONTOUR_SHARES = (0.25, 0.5, 0.75, 0.95)
_COMPARED_SHARES = (0.5, 0.95)
_HISTOGRAM_BINS = 41
_NO_END = 1e-4


@dataclass(frozen=True, eq=False)
class MarginPicture:
    """One leg's histogram and Q-Q plot, with returns in per cent."""

    edges: Floats
    heights: Floats
    curve: Floats
    """(n, 2) points of the fitted density."""
    quantiles: Floats
    """(n, 2): fitted against actual."""


@dataclass(frozen=True, eq=False)
class Pictures:
    window: PairWindow
    fit: Dependence
    copula: Copula
    """The one drawn."""
    probabilities: Floats
    """Of `copula`, for each of the fit's returns."""
    clouds: tuple[Cloud, ...]
    margins: tuple[MarginPicture, ...]
    parts: tuple[Dependence, ...]
    """For "Then and now", the fits of the earlier and of the newest bars."""


def pictures(
    window: PairWindow,
    margin: str | None,
    criterion: Criterion,
    family: str | None,
    scale: Scale,
    comparison: Comparison,
) -> Pictures:
    """Fit the pair and trace its plots. `family` is a `Copula.name`; None draws the best."""
    fit = _fit(window, "all", margin, criterion)
    copula = next((each for each in fit.copulas if each.name == family), fit.best)
    plain = plain_cloud(fit.returns, scale, fit.uniforms)
    parts: tuple[Dependence, ...] = ()
    if comparison == "windows":
        parts = tuple(_fit(window, span, margin, criterion) for span in ("reference", "recent"))
        points = np.vstack([place(part.returns, part.uniforms, scale) for part in parts])
        then, now = (_contours(part, part.best, scale, plain.bounds, _COMPARED_SHARES) for part in parts)
        clouds = [Cloud(points, plain.bounds, then, recent=len(parts[1].returns), recent_contours=now)]
    else:
        contours = _contours(fit, copula, scale, plain.bounds, _CONTOUR_SHARES)
        clouds = [replace(plain, contours=contours, title=f"Actual, tau {fit.tau:.2f}")]
    if comparison == "simulated":
        sample = copula.sample(len(fit.returns))
        points = place(_returns_at(fit, sample), sample, scale)
        clouds.append(Cloud(points, plain.bounds, clouds[0].contours, "Simulated", recent=0))
    margins = tuple(_margin_picture(fit, leg) for leg in (0, 1))
    return Pictures(window, fit, copula, fit.probabilities(copula), tuple(clouds), margins, parts)


@lru_cache(maxsize=3)
def _fit(window: PairWindow, span: str, margin: str | None, criterion: Criterion) -> Dependence:
    rows = {"all": slice(None), "reference": slice(-RECENT_BARS), "recent": slice(-RECENT_BARS, None)}[span]
    return fit_dependence(window.returns[rows][window.complete[rows]], margin, criterion)


def _contours(
    fit: Dependence, copula: Copula, scale: Scale, bounds: Floats, shares: tuple[float, ...]
) -> Floats:
    """Lines, parted by NaN, that enclose these shares of the fitted distribution."""
    axes = np.linspace(bounds[0], bounds[1], _GRID)
    uniforms, margins = _margins_on(fit, axes, scale)
    grid = np.stack(np.meshgrid(*uniforms.T, indexing="ij"), axis=-1)
    density = copula.density(grid.reshape(-1, 2)).reshape(_GRID, _GRID) * np.outer(*margins.T)
    falling = np.sort(density, axis=None)[::-1]
    levels = falling[np.searchsorted(np.cumsum(falling) / falling.sum(), shares)]
    tracer = contour_generator(axes[:, 1], axes[:, 0], density, line_type="ChunkCombinedNan")
    lines = [tracer.lines(level)[0][0] for level in levels]
    gap = np.full((1, 2), np.nan)
    return np.vstack([gap, *(np.vstack([line, gap]) for line in lines if line is not None)])[:, ::-1]


def _margins_on(fit: Dependence, axes: Floats, scale: Scale) -> tuple[Floats, Floats]:
    """Each margin's distribution function and density, up to a factor, along (n, 2) axes."""
    if scale == "uniform":
        return np.clip(axes, 0.005, 0.995), np.ones_like(axes)
    if scale == "normal":
        return ndtr(axes), np.exp(-(axes**2) / 2)
    legs = [(margin.distribution, axis / PER_CENT) for margin, axis in zip(fit.margins, axes.T, strict=True)]
    return np.column_stack([d.cdf(x) for d, x in legs]), np.column_stack([d.pdf(x) for d, x in legs])


def _returns_at(fit: Dependence, uniforms: Floats) -> Floats:
    shares = np.clip(uniforms, _NO_END, 1 - _NO_END).T
    return np.column_stack([m.distribution.ppf(u) for m, u in zip(fit.margins, shares, strict=True)])


def _margin_picture(fit: Dependence, leg: int) -> MarginPicture:
    actual, distribution = np.sort(fit.returns[:, leg]), fit.margins[leg].distribution
    counts, edges = np.histogram(actual, _HISTOGRAM_BINS, tuple(np.quantile(actual, [0.005, 0.995])))
    heights = counts / (len(actual) * np.diff(edges))
    x = np.linspace(edges[0], edges[-1], 4 * _HISTOGRAM_BINS)
    expected = distribution.ppf(np.arange(1, len(actual) + 1) / (len(actual) + 1))
    return MarginPicture(
        PER_CENT * edges,
        heights,
        np.column_stack([PER_CENT * x, distribution.pdf(x)]),
        PER_CENT * np.column_stack([expected, actual]),
    )
