"""Plants breaks of many kinds in real returns.

In the recipes, m is the median return across assets, and an asset's own part is e = r - beta m. Its beta and
the standard deviation s of e come from the 720 bars before the break.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from services.core.prices import Prices

PAST_BARS = 720
BREAK_BARS = 96


@dataclass(frozen=True)
class Ingredients:
    """What a recipe may use. Series cover the break."""

    r: Floats
    shared: Floats
    """beta m"""
    s: float
    earlier: Floats
    """The asset's own returns from a random stretch of the past."""
    others: Floats
    """(3, bars): three other assets' own parts, scaled to size s."""
    size: float
    """1 in the trial. Fitting varies it, so that no exact recipe is learned."""
    rng: np.random.Generator

    @property
    def e(self) -> Floats:
        return self.r - self.shared

    @property
    def sign(self) -> float:
        return float(self.rng.choice((-1, 1)))


def _mix(kept: Floats, new: Floats, share: float) -> Floats:
    """Of the same variance, with `share` of it new."""
    share = min(share, 1.0)
    return np.sqrt(1 - share) * kept + np.sqrt(share) * new


def _late(series: Floats, bars: int) -> Floats:
    return np.concatenate([np.zeros(bars), series[:-bars]])


def _echo(series: Floats, memory: float) -> Floats:
    return np.convolve(series, memory ** np.arange(12))[: len(series)]


def _jumps(x: Ingredients) -> Floats:
    hits = x.rng.random(len(x.r)) < 0.2
    return x.r + hits * x.rng.choice((-1, 1), len(x.r)) * 5 * x.size * x.s


Recipe = Callable[[Ingredients], Floats]

STANDARD: dict[str, Recipe] = {
    "decouple": lambda x: x.earlier,
    "half": lambda x: _mix(x.r, x.earlier, 0.5 * x.size),
    "rewire": lambda x: x.shared + _mix(x.e, x.others[0], 1 - 0.19 / x.size**2),
    "noise": lambda x: x.shared + 3 * x.size * x.e,
}
FURTHER: dict[str, Recipe] = {
    "no beta": lambda x: x.e + (1 - 0.9 * x.size) * x.shared,
    "double beta": lambda x: x.r + x.size * x.shared,
    "drift": lambda x: x.r + x.sign * x.size * x.s,
    "lag": lambda x: x.e + _late(x.shared, 1),
    "leverage": lambda x: (1 + x.size) * x.r,
    "jumps": _jumps,
    "gap": lambda x: x.r + (np.arange(len(x.r)) == 0) * x.sign * 14 * x.size * x.s,
    "momentum": lambda x: x.shared + 1.3 * x.size * _echo(x.e, 0.7 * x.sign),
    "added noise": lambda x: x.r + 2.2 * x.size * x.s * x.rng.standard_normal(len(x.r)),
    "mirror": lambda x: x.shared + _mix(x.e, -x.others[0], 0.9),
    "one-sided": lambda x: x.r + x.sign * x.size * np.abs(x.shared),
    "smeared": lambda x: (x.r + _late(x.r, 1) + _late(x.r, 2)) / 3,
    "late": lambda x: _late(x.r, 1),
    "damped": lambda x: 0.35 / x.size * x.r,
    "quiet": lambda x: x.shared + 0.2 / x.size * x.e,
}
# Never used in fitting.
UNSEEN: dict[str, Recipe] = {
    "inverse": lambda x: x.e - x.shared,
    "late by three": lambda x: _late(x.r, 3),
    "wave": lambda x: x.r + 2.5 * x.s * np.sin(np.arange(len(x.r)) * np.pi / 6),
    "basket": lambda x: x.r + 1.5 * x.others.sum(axis=0),
    "zigzag": lambda x: x.r + 2 * x.s * (-1) ** np.arange(len(x.r)),
    "falls only": lambda x: x.e + 2 * np.minimum(x.shared, 0),
    "ramp": lambda x: x.r + x.sign * 2 * x.s * np.minimum(np.arange(len(x.r)) / 24, 1),
    "every other bar": lambda x: x.e + x.shared * (np.arange(len(x.r)) % 2) * 2,
}
RECIPES = STANDARD | FURTHER | UNSEEN


class Planted(NamedTuple):
    bar: int
    asset: int
    kind: str


def plant(
    returns: Floats,
    kinds: Sequence[str],
    seed: int | np.integer,
    first: int = 1_500,
    every: int = 120,
    sizes: tuple[float, float] = (1.0, 1.0),
) -> tuple[Floats, list[Planted]]:
    """Change one asset for 96 bars at each step, going through the assets in a random order."""
    rng = np.random.default_rng(seed)
    holes, filled = np.isnan(returns), np.nan_to_num(returns).astype(np.float64)
    market = np.ma.median(np.ma.masked_invalid(returns), axis=1).filled(0.0)
    changed, planted, order = filled.copy(), [], rng.permutation(returns.shape[1])
    for step, bar in enumerate(range(first, len(returns) - BREAK_BARS, every)):
        asset, kind = order[step % len(order)], str(rng.choice(kinds))
        past, now = slice(max(bar - PAST_BARS, 0), bar), slice(bar, bar + BREAK_BARS)
        beta = market[past] @ filled[past] / (market[past] @ market[past])
        s = (filled[past] - np.outer(market[past], beta)).std(axis=0)
        alive = (s > 0) & (holes[past.start : now.stop].mean(axis=0) < 0.2)
        candidates = np.setdiff1d(np.flatnonzero(alive), asset)
        if not alive[asset] or len(candidates) == 0:
            continue
        others = rng.choice(candidates, 3)
        own_parts = (filled[now, others] - np.outer(market[now], beta[others])) * s[asset] / s[others]
        start = rng.integers(past.start, bar - BREAK_BARS + 1)
        earlier = filled[start : start + BREAK_BARS, asset]
        shared = beta[asset] * market[now]
        ingredients = Ingredients(
            filled[now, asset], shared, s[asset], earlier, own_parts.T, rng.uniform(*sizes), rng
        )
        changed[now, asset] = RECIPES[kind](ingredients)
        planted.append(Planted(bar, asset, kind))
    return np.where(holes, np.nan, changed), planted


def rebuild_prices(prices: Prices, returns: Floats, changed: Floats) -> Prices:
    """The same prices, holes and gaps, with `changed` in place of `returns`."""
    closes = prices.closes * np.exp(np.nancumsum(changed - returns, axis=0))
    return Prices(prices.times, prices.assets, closes, prices.interval_ms)
