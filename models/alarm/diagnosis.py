"""What changed in one asset's behaviour, and since when, in figures that can be read off its closes."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.median import row_medians

# Real returns have heavy tails, so a Gaussian likelihood overstates a change of spread.
_SPREAD_DISCOUNT = 0.3
# Fewer bars than this give no slope, correlation or spread worth quoting.
SHORTEST_SPAN = 6
_FEWEST_FOR_LINKS = 5
# A correlation is judged on moves clipped at this many times their median size, so one jump cannot make it.
_LINK_CLIP = 3.0
_TINY = 1e-18


class Change(Enum):
    """The kinds of change, the plainest first. The gap is the return less the neighbours'."""

    LEVEL = auto()
    """Before: the neighbours' log return over the changed bars. After: the asset's."""
    SLOPE = auto()
    """Of the return on the neighbours', through the origin."""
    LAG = auto()
    """The slope of the gap on the neighbours' return in the bar before."""
    LINK = auto()
    """The correlation with one other asset, each less the median return."""
    SPREAD = auto()
    """The root mean square of the gap."""


class Comparison(NamedTuple):
    """One figure, before the change and since."""

    change: Change
    strength: float
    """A log-likelihood ratio against no change."""
    before: float
    after: float
    partner: int = -1
    """The other end of a LINK."""


def likeliest_span(asset: Floats, neighbours: Floats, longest: int) -> int:
    """The one rule for an onset: how many of the last returns, up to `longest`, most likely differ."""
    strengths = _strengths(asset, neighbours, longest)
    # Over a few bars, slope, lag and level all explain the same thing, so only the best of them counts.
    best = np.max([strengths[change] for change in (Change.LEVEL, Change.SLOPE, Change.LAG)], axis=0)
    return int(np.argmax(best + 2 * strengths[Change.SPREAD])) + 1


def compare(asset: Floats, neighbours: Floats, span: int) -> list[Comparison]:
    """How the last `span` of these log returns differ from those before."""
    strengths = {change: float(each[-1]) for change, each in _strengths(asset, neighbours, span).items()}
    gap, lagged, periods = asset - neighbours, _lagged(neighbours), (slice(-span), slice(-span, None))
    figures = {Change.LEVEL: [neighbours[-span:].sum(), asset[-span:].sum()]}
    if span >= SHORTEST_SPAN:
        figures[Change.SLOPE] = [_slope(asset[bars], neighbours[bars]) for bars in periods]
        figures[Change.LAG] = [_slope(gap[bars], lagged[bars]) for bars in periods]
        figures[Change.SPREAD] = [_root_mean_square(gap[bars]) for bars in periods]
    return [Comparison(change, strengths[change], float(a), float(b)) for change, (a, b) in figures.items()]


def new_link(
    own: Floats, asset: int, longest: int, shortest: int = SHORTEST_SPAN
) -> tuple[int, Comparison] | None:
    """The span, up to `longest`, and the most changed correlation, in (bars, assets) own moves."""
    spans = range(shortest, longest + 1)
    # Among very few assets, own moves mirror each other by construction.
    if own.shape[1] < _FEWEST_FOR_LINKS or not spans:
        return None
    past, lately = own[: -spans[-1]], own[-spans[-1] :]
    usual = _correlations(_clipped(past), asset, len(past))[0]
    now, bars = _correlations(_clipped(lately), asset, spans[0]), np.array(spans)[:, None]
    strength = (np.arctanh(now) - np.arctanh(usual)) ** 2 * (bars - 3) / 2 - np.log(own.shape[1])
    strength[:, asset] = -np.inf
    place, partner = np.unravel_index(np.argmax(strength), strength.shape)
    span = spans[place]
    before, after = (
        _correlations(part[:, [asset, int(partner)]], 0, len(part))[0, 1]
        for part in (own[:-span], own[-span:])
    )
    borne_out = (np.arctanh(after) - np.arctanh(before)) ** 2 * (span - 3) / 2 - np.log(own.shape[1])
    least = float(min(strength[place, partner], borne_out))
    return span, Comparison(Change.LINK, least, float(before), float(after), int(partner))


def _strengths(asset: Floats, neighbours: Floats, longest: int) -> dict[Change, Floats]:
    """For each kind of change, its strength if it began 1 to `longest` bars ago."""
    past, now, bars = slice(-longest), slice(-longest, None), np.arange(1, longest + 1)
    gap, lagged = asset - neighbours, _lagged(neighbours)
    residual = asset - _slope(asset[past], neighbours[past]) * neighbours

    def explained(values: Floats, cause: Floats, outliers: int) -> Floats:
        """Against the noise that it leaves, but never less than the usual noise."""
        scaled = values[now] / _root_mean_square(values[past])
        products = scaled * cause
        largest = np.maximum.accumulate(np.abs(products[::-1]))
        part = np.maximum(np.abs(_totals(products)) - outliers * largest, 0) ** 2 / (
            _totals(cause**2) + _TINY
        )
        return part / np.maximum((_totals(scaled**2) - part) / bars, 1.0) / 2

    square = (_totals(gap[now] ** 2) + _TINY) / bars / _root_mean_square(gap[past]) ** 2
    late = gap - _slope(gap[past], lagged[past]) * lagged
    level = np.ones(longest)
    return {
        # A gap must show on the chart, and be more than the asset's usual slope explains.
        Change.LEVEL: np.minimum(explained(gap, level, 0), explained(residual, level, 0)),
        # One wild bar must not pass for a slope.
        Change.SLOPE: explained(residual, neighbours[now], 1) * 2,
        Change.LAG: explained(late, lagged[now], 1) * 2,
        Change.SPREAD: _SPREAD_DISCOUNT * bars * (square - 1 - np.log(square + 0.1 / bars)) / 2,
    }


def _clipped(own: Floats) -> Floats:
    limit = _LINK_CLIP * row_medians(np.abs(own).T)
    return np.clip(own, -limit, limit)


def _correlations(own: Floats, asset: int, shortest: int) -> Floats:
    """Row k holds Pearson's correlation of each column with `asset`, over the last `shortest` + k bars."""
    cut = len(own) - shortest + 1
    bars = np.arange(shortest, len(own) + 1)[:, None]
    sums, squares, products = (
        values[cut:].sum(axis=0) + _totals(values[:cut]) for values in (own, own**2, own * own[:, [asset]])
    )
    variances = np.maximum(squares - sums**2 / bars, _TINY)
    covariances = products - sums * sums[:, [asset]] / bars
    return np.clip(covariances / np.sqrt(variances * variances[:, [asset]]), -1 + 1e-9, 1 - 1e-9)


def _lagged(values: Floats) -> Floats:
    return np.concatenate([[0.0], values[:-1]])


def _totals(values: Floats) -> Floats:
    """Row k sums the last k + 1 bars."""
    return np.cumsum(values[::-1], axis=0)


def _slope(values: Floats, cause: Floats) -> float:
    return float(values @ cause / (cause @ cause + _TINY))


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(values @ values / max(len(values), 1) + _TINY))
