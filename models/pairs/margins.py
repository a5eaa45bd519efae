"""One leg's distribution of returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from models.arrays import Floats

EMPIRICAL = "empirical"
_SCIPY_NAMES = {"normal": "norm", "Student t": "t", "Johnson SU": "johnsonsu"}
MARGINS = (EMPIRICAL, *_SCIPY_NAMES)
_KOLMOGOROV_1_PERCENT = 1.63


@dataclass(frozen=True, eq=False)
class Margin:
    name: str
    distribution: Any
    """Has `cdf`, `ppf` and `pdf`."""
    parameters: dict[str, float]
    aic: float | None
    """None for the empirical margin, which has no likelihood."""


class Empirical:
    """A sample's own distribution, joined by straight lines. Ties share their mean rank."""

    def __init__(self, sample: Floats) -> None:
        self._values, counts = np.unique(sample, return_counts=True)
        self._shares = (np.cumsum(counts) - (counts - 1) / 2) / (len(sample) + 1)
        self._step = float(np.std(sample)) / 4

    def cdf(self, x: Floats) -> Floats:
        return np.interp(x, self._values, self._shares)

    def ppf(self, share: Floats) -> Floats:
        return np.interp(share, self._shares, self._values)

    def pdf(self, x: Floats) -> Floats:
        return (self.cdf(x + self._step) - self.cdf(x - self._step)) / (2 * self._step)


def fit_margins(sample: Floats) -> tuple[Margin, ...]:
    """The families that fit, lowest AIC first, then the empirical margin."""
    fits = filter(None, (_fit(name, sample) for name in _SCIPY_NAMES))
    return (*sorted(fits, key=lambda fit: fit.aic or 0.0), Margin(EMPIRICAL, Empirical(sample), {}, None))


def choose_margin(fits: tuple[Margin, ...], sample: Floats, name: str | None) -> Margin:
    """The one named, or else the best by AIC. The empirical margin stands in for one that does not fit."""
    empirical = fits[-1]
    if name is not None:
        return next((fit for fit in fits if fit.name == name), empirical)
    distance = np.abs(fits[0].distribution.cdf(sample) - empirical.distribution.cdf(sample)).max()
    return fits[0] if distance * np.sqrt(len(sample)) < _KOLMOGOROV_1_PERCENT else empirical


def rank_uniforms(table: Floats) -> Floats:
    """Each column through its own empirical distribution."""
    return np.column_stack([Empirical(column).cdf(column) for column in table.T])


def _fit(name: str, sample: Floats) -> Margin | None:
    from scipy import stats

    family = getattr(stats, _SCIPY_NAMES[name])
    # The optimiser's steps and tolerances suit numbers near one, and returns are far smaller.
    centre, size = np.median(sample), np.std(sample)
    with np.errstate(all="ignore"):
        try:
            *shapes, loc, scale = family.fit((sample - centre) / size)
        except stats.FitError:
            return None
        values = [*shapes, centre + loc * size, scale * size]
        distribution = family(*values)
        aic = 2 * len(values) - 2 * float(distribution.logpdf(sample).sum())
    # With many unchanged prices, the likelihood grows without bound as the density narrows onto zero.
    if not np.isfinite(aic) or np.ptp(distribution.ppf([0.25, 0.75])) < size / 100:
        return None
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    return Margin(name, distribution, dict(zip(names, map(float, values), strict=True)), aic)
