"""What changed in one asset's behaviour, and since when, in figures that a trader can read."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from models.arrays import Floats

# Real residuals have heavy tails, so a Gaussian likelihood overstates a change of spread.
_SPREAD_DISCOUNT = 0.3
_FEWEST_FOR_LINKS = 5


class Change(Enum):
    """The more specific come first."""

    SLOPE = auto()
    LAG = auto()
    LINK = auto()
    LEVEL = auto()
    SPREAD = auto()


@dataclass(frozen=True)
class Finding:
    change: Change
    strength: float
    """A log-likelihood ratio against no change."""
    before: float
    after: float
    """Slopes or correlations. For LEVEL and SPREAD, what this market implied and what happened."""
    partner: int
    """The other end of a LINK."""


@dataclass(frozen=True)
class Period:
    """Tables are (bars, assets), with NaN for holes."""

    returns: Floats
    predicted: Floats


def diagnose(before: Period, lately: Period, asset: int, whole: bool = False) -> tuple[int, list[Finding]]:
    """The likeliest number of changed bars at the end of `lately`, and how they differ from `before`.

    With `whole`, all of `lately` is taken as changed.
    """
    usual = _root_mean_square(before.returns - before.predicted)
    past, now = _Series(before, usual, asset), _Series(lately, usual, asset)
    slope_before = _slope(past.actual, past.predicted)
    unit = np.sqrt(np.mean((past.actual - slope_before * past.predicted) ** 2)) + 1e-12
    residual, bars = (now.actual - slope_before * now.predicted) / unit, np.arange(1, len(now.actual) + 1)
    square = (_totals(residual**2) + 1e-9) / bars
    partner, link_before, link, link_strength = _new_link(past, now, asset)
    causes = {Change.SLOPE: now.predicted, Change.LAG: now.lagged, Change.LEVEL: now.known}
    explained = {
        change: _totals(residual * cause) ** 2 / (_totals(cause**2) + 1e-18)
        for change, cause in causes.items()
    }
    # Against the noise that each leaves, but never less than the usual noise.
    strengths: dict[Change, Floats] = {
        change: part / np.maximum(square - part / bars, 1.0) / 2 for change, part in explained.items()
    }
    strengths[Change.LINK] = link_strength
    strengths[Change.SPREAD] = _SPREAD_DISCOUNT * bars * (square - 1 - np.log(square + 0.1 / bars)) / 2
    # Over a bar or two, slope, lag and level all explain the same thing, so only the best of them counts.
    overall = np.max([*explained.values()], axis=0) / 2 + link_strength + 2 * strengths[Change.SPREAD]
    span = len(bars) if whole else int(np.argmax(overall)) + 1
    actual, predicted = (np.nan_to_num(table[-span:, asset]) for table in (lately.returns, lately.predicted))
    figures = {
        Change.SLOPE: (slope_before, _slope(now.actual[-span:], now.predicted[-span:])),
        Change.LAG: (_slope(past.actual, past.lagged), _slope(now.actual[-span:], now.lagged[-span:])),
        Change.LINK: (link_before, link[span - 1]),
        Change.LEVEL: (predicted.sum(), actual.sum()),
        Change.SPREAD: (
            unit * _root_mean_square(now.dispersion[-span:]),
            _root_mean_square(actual - predicted),
        ),
    }
    return span, [
        Finding(change, float(strengths[change][span - 1]), float(was), float(is_now), partner)
        for change, (was, is_now) in figures.items()
    ]


class _Series:
    """One period with each bar's dispersion divided out, and zeros for holes."""

    def __init__(self, period: Period, usual: Floats, asset: int) -> None:
        misses = np.abs(period.returns - period.predicted) / usual
        known = ~np.isnan(misses)
        others = known.copy()
        others[:, asset] = False
        dispersion = (np.where(others, np.minimum(misses, 5.0), 0.0).sum(axis=1) + 2) / (
            others.sum(axis=1) + 2
        )
        returns, predicted = (np.where(known, table, 0.0) for table in (period.returns, period.predicted))
        self.dispersion = dispersion
        self.actual, self.predicted = returns[:, asset] / dispersion, predicted[:, asset] / dispersion
        self.lagged = np.concatenate([[0.0], predicted[:-1, asset]]) * known[:, asset] / dispersion
        self.known, self.present, self.moves = (
            known[:, asset] * 1.0,
            known,
            returns / usual / dispersion[:, None],
        )


def _own_moves(past: _Series, now: _Series) -> list[Floats]:
    """Each period less the market. The predictor's residuals would dilute a link."""
    markets = [series.moves.sum(axis=1) / np.maximum(series.present.sum(axis=1), 1) for series in (past, now)]
    beta = markets[0] @ past.moves / (markets[0] ** 2 @ past.present + 1e-18)
    return [
        np.clip(series.moves - np.outer(market, beta), -4.0, 4.0) * series.present
        for series, market in zip((past, now), markets, strict=True)
    ]


def _new_link(past: _Series, present: _Series, asset: int) -> tuple[int, float, Floats, Floats]:
    """Whose own moves came closest: its correlation before and by span, and the strength by span."""
    before, lately = _own_moves(past, present)
    usual, now = _correlations(before, asset)[-1], _correlations(lately, asset)
    freedom = np.maximum(np.arange(len(lately)) - 3, 0)[:, None]
    strength = (np.arctanh(now) - np.arctanh(usual)) ** 2 * freedom / 2 - np.log(before.shape[1])
    strength[:, asset] = -1.0
    # Among very few assets, own moves mirror each other by construction.
    strength *= before.shape[1] >= _FEWEST_FOR_LINKS
    partner = int(np.argmax(strength.max(axis=0)))
    return partner, float(usual[partner]), now[:, partner], np.maximum(strength[:, partner], 0.0)


def _correlations(own: Floats, asset: int) -> Floats:
    squares = _totals(own**2) + 0.1
    return _totals(own * own[:, [asset]]) / np.sqrt(squares * squares[:, [asset]])


def _totals(values: Floats) -> Floats:
    """Row k sums the last k + 1 bars."""
    return np.cumsum(values[::-1], axis=0)


def _slope(actual: Floats, predicted: Floats) -> float:
    return float(actual @ predicted / (predicted @ predicted + 1e-18))


def _root_mean_square(values: Floats) -> Floats:
    known = ~np.isnan(values)
    return np.sqrt(np.where(known, values**2, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)) + 1e-9
