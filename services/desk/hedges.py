"""The least-risk hedge of an asset, a position or a book, and how such hedges did on later bars."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from models.arrays import Floats, Mask
from models.median import row_medians
from models.portfolio.covariance import MOST_RETURNS, market_covariance
from models.portfolio.hedges import least_risk_hedges, slopes
from models.portfolio.risk_rule import RISK_BARS
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.defaults import FEWEST_BARS, MOST_BARS_BEHIND, RECENT_BARS, WINDOW_BARS
from services.desk.liquidity import daily_turnover, is_coarse, is_pegged
from services.desk.sizing import SizedLeg, sized_legs
from services.engine.quality import clean_prices

TRIAL_BARS = 168
_TRIALS = 4
_BENCHMARKS = ("BTC", "ETH")
_LEAST_COVERAGE = 0.9
# The next three are shares of the market's median.
_LEAST_TURNOVER = 0.02
_PEGGED_SIZE = 0.05
_BROKEN_OWN_MOVES = 2.5


class Unfit(Enum):
    """Why an asset may not be a leg. The first that applies is given."""

    NO_PRICES = auto()
    PEGGED = auto()
    THIN = auto()
    BROKEN = auto()


@dataclass(frozen=True)
class RiskLeft:
    """The standard deviation of 24 bars' result, in money, on bars later than each hedge was fitted on."""

    bars: int
    unhedged: float
    benchmark: float
    """NaN where there is no `Hedge.benchmark`."""
    single: float
    hedged: float


@dataclass(frozen=True)
class Hedge:
    held: Mapping[str, float]
    """Signed values."""
    orders: tuple[SizedLeg, ...]
    """The largest first."""
    benchmark: str | None
    single: str | None
    """The best hedge of one leg."""
    risk: RiskLeft | None
    """None where the history is too short to try a hedge on later bars."""


class HedgeFit:
    """The covariance at one bar, and which assets may be legs."""

    def __init__(self, prices: Prices, returns: Floats) -> None:
        self.covariance = market_covariance(returns)
        self._prices, self._returns = prices[-WINDOW_BARS:], returns[-WINDOW_BARS:]

    @cached_property
    def unfit(self) -> dict[Unfit, Mask]:
        known, closes = np.isfinite(self._returns), self._prices.closes
        size = np.sqrt(np.diag(self.covariance.matrix))
        turnover = daily_turnover(self._prices)
        gappy = _is_gappy(known[-FEWEST_BARS:])
        return {
            Unfit.NO_PRICES: (known.sum(axis=0) < FEWEST_BARS) | ~known[-MOST_BARS_BEHIND:].any(axis=0),
            Unfit.PEGGED: is_pegged(closes) | (size < _PEGGED_SIZE * _median(size)),
            Unfit.THIN: is_coarse(closes) | gappy | (turnover < _LEAST_TURNOVER * _median(turnover)),
            Unfit.BROKEN: self._broken(),
        }

    def weights(self, holdings: Floats, excluded: Mask, legs: int) -> Floats:
        """(holdings, assets): the value to sell against each row, of assets that are fit and not excluded."""
        allowed = ~np.any([excluded, *self.unfit.values()], axis=0)
        return least_risk_hedges(self.covariance, holdings, allowed, legs)

    def _broken(self) -> Mask:
        """Whose own moves have lately grown far more than the others' have."""
        own = np.abs(self._returns - np.outer(row_medians(self._returns), self.covariance.beta))
        with np.errstate(divide="ignore", invalid="ignore"):
            recent, usual = (
                np.nansum(x, axis=0) / np.isfinite(x).sum(axis=0)
                for x in (own[-RECENT_BARS:], own[:-RECENT_BARS])
            )
            return np.asarray(recent / usual > _BROKEN_OWN_MOVES * _median(recent / usual))


class HedgeFinder:
    """Finds hedges at the newest bar of `prices`. Keep it for further questions about the same bar."""

    def __init__(self, prices: Prices) -> None:
        if len(prices.assets) < 2 or len(prices) <= FEWEST_BARS:
            raise UserError(
                f"A hedge needs 2 assets and over {FEWEST_BARS} bars, "
                f"and these prices have {len(prices.assets):,} and {len(prices):,}."
            )
        cleaned = clean_prices(prices[-MOST_RETURNS - _TRIALS * TRIAL_BARS :])
        self.prices, self._returns, self.repairs = cleaned.prices, cleaned.returns, cleaned.repairs
        self.fit = HedgeFit(self.prices, self._returns)

    @property
    def left_out(self) -> dict[Unfit, list[str]]:
        """The assets that may not be legs, each under its first cause."""
        causes = np.select(list(self.fit.unfit.values()), range(len(Unfit)), -1)
        names = np.array(self.prices.assets)
        return {why: names[causes == n].tolist() for n, why in enumerate(Unfit) if n in causes}

    @property
    def hedgeable(self) -> list[str]:
        lacking = self.left_out.get(Unfit.NO_PRICES, ())
        return [asset for asset in self.prices.assets if asset not in lacking]

    def hedge(
        self, held: Mapping[str, float], legs: int, costs: Costs, excluded: Collection[str] = ()
    ) -> Hedge:
        """Hedge signed values, by the assets' exact names, with assets that are neither held nor excluded."""
        if lacking := sorted(set(held) - set(self.hedgeable)):
            raise UserError(
                f"{lacking[0]} cannot be hedged: that needs {FEWEST_BARS} returns and a recent price."
            )
        return self._hedges([held], legs, costs, excluded)[0]

    def hedge_each(
        self, value: float, legs: int, costs: Costs, excluded: Collection[str] = ()
    ) -> list[Hedge]:
        """Hedge this value of each asset that has enough prices."""
        return self._hedges([{asset: value} for asset in self.hedgeable], legs, costs, excluded)

    @cached_property
    def _earlier_fits(self) -> list[tuple[HedgeFit, Floats]]:
        """Fits at earlier bars, each with the returns that followed."""
        ends = len(self.prices) - TRIAL_BARS * np.arange(1, _TRIALS + 1)
        return [
            (HedgeFit(self.prices[:end], self._returns[:end]), self._returns[end : end + TRIAL_BARS])
            for end in ends[ends > FEWEST_BARS].tolist()
        ]

    def _hedges(
        self, held: Sequence[Mapping[str, float]], legs: int, costs: Costs, excluded: Collection[str]
    ) -> list[Hedge]:
        assets = self.prices.assets
        holdings = np.zeros((len(held), len(assets)))
        for row, values in zip(holdings, held, strict=True):
            row[[assets.index(asset) for asset in values]] = list(values.values())
        barred = np.isin(assets, list(excluded))
        benchmarks = [next((x for x in _BENCHMARKS if x in assets and {x} != set(row)), None) for row in held]
        weights, singles = (self.fit.weights(holdings, barred, count) for count in (legs, 1))
        benchmark_cells = np.array(benchmarks, object)[:, None] == np.array(assets, object)
        risks = self._risk_left(holdings, barred, benchmark_cells, legs)
        orders = sized_legs(self.prices, -weights, costs)
        return [
            Hedge(
                held=held[row],
                orders=tuple(sorted(orders[row], key=lambda order: -abs(order.value))),
                benchmark=benchmarks[row],
                single=assets[np.abs(singles[row]).argmax()] if singles[row].any() else None,
                risk=risks[row],
            )
            for row in range(len(held))
        ]

    def _risk_left(
        self, holdings: Floats, barred: Mask, benchmarks: Mask, legs: int
    ) -> list[RiskLeft | None]:
        """Choose each kind of hedge afresh at each earlier bar, and hold it over the bars that followed."""
        squares = {kind: np.zeros(len(holdings)) for kind in ("unhedged", "benchmark", "single", "hedged")}
        bars = np.zeros(len(holdings), int)
        for fit, later in self._earlier_fits:
            fitted = ~((holdings != 0) @ fit.unfit[Unfit.NO_PRICES])
            counted = (np.isnan(later).astype(float) @ np.abs(holdings.T) == 0) & fitted
            hedges = {
                "unhedged": np.zeros_like(holdings),
                "benchmark": slopes(fit.covariance, holdings) * benchmarks,
                "single": fit.weights(holdings, barred, 1),
                "hedged": fit.weights(holdings, barred, legs),
            }
            for kind, sold in hedges.items():
                squares[kind] += ((np.nan_to_num(later) @ (holdings - sold).T) ** 2 * counted).sum(axis=0)
            bars += counted.sum(axis=0)
        squares["benchmark"][~benchmarks.any(axis=1)] = np.nan
        sizes = {kind: np.sqrt(RISK_BARS * sums / np.maximum(bars, 1)) for kind, sums in squares.items()}
        return [
            RiskLeft(count, **{kind: float(sizes[kind][row]) for kind in sizes})
            if count >= RECENT_BARS
            else None
            for row, count in enumerate(bars.tolist())
        ]


def _is_gappy(known: Mask) -> Mask:
    """For each column of (bars, assets): whether it lacks many of the bars in which most assets trade."""
    counts = known[2 * known.sum(axis=1) >= known.sum(axis=1).max()].sum(axis=0)
    return np.asarray(counts < _LEAST_COVERAGE * counts.max())


def _median(values: Floats) -> float:
    """The median of the values above zero, or NaN without any."""
    return float(np.median(values[values > 0])) if (values > 0).any() else np.nan
