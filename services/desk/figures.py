"""What the pair panel and the `pair` command both say about a spread."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.pairs.spread import hurst_exponent, kalman_hedge_ratio, rolling_correlation
from services.core.costs import Costs
from services.core.times import DAY_MS
from services.desk.defaults import RECENT_BARS
from services.desk.verdict import Judgement, Spread, Verdict
from services.desk.windows import PairWindow
from services.wording.numbers import amount, figure

_HALF_LIVES_HELD = 2


@dataclass(frozen=True)
class Ticket:
    """The trade that bets on the spread's return to its mean. Shares are of both legs' value."""

    a: str
    b: str
    quantities: tuple[float, float]
    """Negative for a short."""
    prices: tuple[float, float]
    move_back: float
    round_trip: float
    """With carry for two half-lives."""
    trusted: bool
    """Whether the relation is intact, so that a move back can be expected."""

    @property
    def odds(self) -> str:
        gain = "A move back to the mean earns" if self.trusted else "Do not count on a move back, worth"
        return f"{gain} {self.move_back:.2%}; a round trip costs {self.round_trip:.2%}."

    @property
    def orders(self) -> str:
        legs = zip(self.quantities, (self.a, self.b), strict=True)
        return ", ".join(f"{'buy' if size > 0 else 'sell'} {amount(abs(size))} {name}" for size, name in legs)


@dataclass(frozen=True, eq=False)
class SpreadPaths:
    kalman_hedge_ratio: Floats
    rolling_correlation: Floats
    hurst: float


def ticket(window: PairWindow, judgement: Judgement, notional: float, costs: Costs) -> Ticket | None:
    if (spread := judgement.spread) is None:
        return None
    reference, prices = spread.reference, window.closes[-1]
    gross = 1 + abs(reference.hedge_ratio)
    values = np.array([1, -reference.hedge_ratio]) * np.copysign(notional / gross, -spread.z)
    bars_held = min(_HALF_LIVES_HELD * spread.half_life, len(window))
    return Ticket(
        a=window.a,
        b=window.b,
        quantities=tuple((values / prices).tolist()),
        prices=tuple(prices.tolist()),
        move_back=abs(spread.z) * reference.spread_sd / gross,
        round_trip=costs.round_trip(bars_held * window.interval_ms / DAY_MS),
        trusted=judgement.verdict in (Verdict.IN_LINE, Verdict.STRETCHED),
    )


def spread_paths(window: PairWindow, spread: Spread) -> SpreadPaths:
    return SpreadPaths(
        kalman_hedge_ratio(window.closes, spread.reference),
        rolling_correlation(window.returns, RECENT_BARS),
        hurst_exponent(spread.z_scores),
    )


def spread_facts(spread: Spread, paths: SpreadPaths, partial: float) -> dict[str, str]:
    """Figures as text, by label. `partial` is NaN where the network does not hold both legs."""
    return {
        "Z-score": f"{spread.z:+.2f}",
        "Spread": f"{spread.z * spread.reference.spread_sd:+.2%}",
        "Hedge ratio": f"{spread.reference.hedge_ratio:.3f}",
        "Kalman ratio": figure(paths.kalman_hedge_ratio[-1], ".3f"),
        "Half-life": f"{spread.half_life:,.1f} bars" if np.isfinite(spread.half_life) else "none",
        "Hurst": figure(paths.hurst, ".2f"),
        "Engle-Granger": figure(spread.coint_stat, ".2f"),
        "p-value": "< 0.001" if spread.coint_p < 0.001 else figure(spread.coint_p, ".3f"),
        "Recent corr.": figure(paths.rolling_correlation[-1], "+.2f"),
        "Partial corr.": "no link" if partial == 0 else figure(partial, "+.2f"),
    }
