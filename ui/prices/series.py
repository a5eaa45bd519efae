"""What each view of the price chart draws. Off the GUI thread."""

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.positions import Position
from services.core.prices import Prices
from ui.base.theme import Role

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
    levels: list[tuple[str, float, Role]] = field(default_factory=list)


def chart_lines(
    view: ChartView, prices: Prices, asset: str, partner: str | None, position: Position | None
) -> ChartLines:
    """`position` is the one that is held in this asset or pair."""
    from services.desk.windows import pair_window

    entries = {leg.asset: leg.entry_price for leg in position.held} if position else {}
    if view is ChartView.PRICE:
        shown = prices[-MOST_BARS:].select([asset])
        return ChartLines(shown.times, {asset: shown.closes[:, 0]}, _entry(entries.get(asset)))
    if partner is None:
        raise UserError(f"Pair {asset} with another asset: click a neighbour above, or type a pair in Find.")
    window = pair_window(prices, asset, partner, MOST_BARS)
    (a, b), name = window.closes.T, f"{window.a}/{window.b}"
    if not len(window):
        raise UserError(f"{window.a} and {window.b} have no prices in the same bars.")
    if view is ChartView.LEGS:
        return ChartLines(window.times, {window.a: a, window.b: b})
    if view is ChartView.RATIO:
        entered = entries[asset] / entries[partner] if asset in entries and partner in entries else None
        return ChartLines(window.times, {name: a / b}, _entry(entered))
    if position and (spread := position.spread) and {spread.a.name, spread.b.name} == {asset, partner}:
        z_scores = spread.reference.z_scores(window.closes[:, :: 1 if spread.a.name == asset else -1])
        return ChartLines(window.times, {f"z-score of {position.name}": z_scores}, _z_levels(position))
    return ChartLines(
        window.times,
        {f"z-score of {name}": _judged_z(prices, asset, partner, window.closes)},
        [("mean", 0.0, "muted")],
    )


def _judged_z(prices: Prices, asset: str, partner: str, closes: Floats) -> Floats:
    from services.desk.verdict import judge
    from services.desk.windows import pair_window

    if (spread := judge(pair_window(prices, asset, partner)).spread) is None:
        raise UserError(f"{asset}/{partner} has too few good prices for a spread.")
    return np.asarray(spread.reference.z_scores(closes))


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
