"""What each view of the price chart draws. Off the GUI thread."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Floats, Ints
from services.core.baskets import basket_names
from services.core.errors import UserError
from services.core.positions import Position
from services.core.prices import Prices
from ui.base.theme import Role

if TYPE_CHECKING:
    from models.pairs.spread import Reference

MOST_BARS = 20_000


class ChartView(Enum):
    PRICE = "Price"
    LEGS = "Both legs"
    RATIO = "Ratio"
    SPREAD = "Spread"


@dataclass(frozen=True, eq=False)
class ChartLines:
    times: Ints
    lines: dict[str, Floats]
    """One or two, by name."""
    of_closes: Callable[[Floats], list[Floats]]
    """Gives the lines for other (rows, legs) prices, such as quotes."""
    levels: list[tuple[str, float, Role]] = field(default_factory=list)


def chart_lines(
    view: ChartView, prices: Prices, asset: str, partner: str | None, position: Position | None
) -> ChartLines:
    """Work out a view's lines. `position` is the one that is held in this asset or pair."""
    from services.desk.windows import current_series, pair_window
    from services.engine.quality import clean_prices

    entries = {leg.asset: leg.entry_price for leg in position.held} if position else {}
    if view is ChartView.PRICE:
        shown = prices[-MOST_BARS:].select([asset])
        return _lines(shown.times, shown.closes, [asset], _each_leg, _entry(entries.get(asset)))
    if partner is None:
        raise UserError(f"Pair {asset} with another asset: click a neighbour above, or type a pair in Find.")
    # The desk's window ends at a hole, so it only gives the weights of a basket.
    prices = prices[-MOST_BARS:].select([*dict.fromkeys((asset, *basket_names(prices, partner)))])
    window, cleaned = pair_window(prices, asset, partner), clean_prices(prices)
    logs = dict(zip(prices.assets, np.log(current_series(cleaned.prices, cleaned.starts)).T, strict=True))
    closes = np.exp(
        [each.weights @ np.array([logs[name] for name in each.assets]) for each in window.baskets]
    ).T
    name, both = f"{window.a}/{window.b}", np.isfinite(closes).all(axis=1)
    if not both.any():
        raise UserError(f"{window.a} and {window.b} have no prices in the same bars.")
    lines = partial(_lines, prices.times[both], closes[both])
    if view is ChartView.LEGS:
        return lines([window.a, window.b], _each_leg, [])
    if view is ChartView.RATIO:
        entered = entries[asset] / entries[partner] if asset in entries and partner in entries else None
        return lines([name], lambda closes: [closes[:, 0] / closes[:, 1]], _entry(entered))
    if position and (spread := position.spread) and {spread.a.name, spread.b.name} == {asset, partner}:
        frozen, order = spread.reference, 1 if spread.a.name == asset else -1
        names, levels = [f"z-score of {position.name}"], _z_levels(position)
        return lines(names, lambda closes: [frozen.z_scores(closes[:, ::order])], levels)
    judged = _judged_reference(prices, asset, partner)
    return lines([f"z-score of {name}"], lambda closes: [judged.z_scores(closes)], [("mean", 0.0, "muted")])


def _lines(
    times: Ints,
    closes: Floats,
    names: list[str],
    of_closes: Callable[[Floats], list[Floats]],
    levels: list[tuple[str, float, Role]],
) -> ChartLines:
    return ChartLines(times, dict(zip(names, of_closes(closes), strict=True)), of_closes, levels)


def _each_leg(closes: Floats) -> list[Floats]:
    return list(closes.T)


def _judged_reference(prices: Prices, asset: str, partner: str) -> "Reference":
    from services.desk.verdict import judge
    from services.desk.windows import pair_window

    if (spread := judge(pair_window(prices, asset, partner)).spread) is None:
        raise UserError(f"{asset}/{partner} has too few good prices for a spread.")
    return spread.reference


def _entry(level: float | None) -> list[tuple[str, float, Role]]:
    return [] if level is None else [("your entry", level, "muted")]


def _z_levels(position: Position) -> list[tuple[str, float, Role]]:
    assert position.spread
    side, levels = position.spread.losing_side, position.rules.levels
    named: tuple[tuple[str, float | None, Role], ...] = (
        ("your exit", levels.exit, "good"),
        ("your stop", levels.stop, "danger"),
    )
    return [
        *_entry(position.spread.opened_z),
        *((name, side * level, role) for name, level, role in named if level is not None),
    ]
