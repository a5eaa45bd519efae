"""From what the user orders to the fills and the frozen spread of a position."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from models.arrays import Floats
from models.pairs.spread import Reference, complete_rows
from services.book.bars import BookBars
from services.book.funding import accrued
from services.book.review import Condition, Review
from services.core.baskets import Basket
from services.core.book import Measure, Watch
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.events.book import PricedLeg, Valuation
from services.core.positions import (
    Fill,
    FrozenSpread,
    Leg,
    Levels,
    Order,
    Position,
    Rules,
    new_id,
    trade_time,
)
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.times import iso
from services.desk.defaults import MOST_BARS_BEHIND, RECENT_BARS, WINDOW_BARS
from services.desk.verdict import judge
from services.desk.windows import RecentMarket, pair_window
from services.sources.opening import load_named
from services.sources.spec import ExchangeSource, Source, length_ms

_STOP_BEYOND_ENTRY = 2.0
_OPENING_BARS = 2
_FITTED_BARS = WINDOW_BARS + RECENT_BARS


def open_position(
    prices: Prices,
    orders: Sequence[Order],
    opened_ms: int | None = None,
    rules: Rules | None = None,
    costs: Costs | None = None,
    note: str = "",
) -> Position:
    """Build a position from orders, entered at `opened_ms` or in the newest bar of `prices`.

    Without `rules` it gets the default ones.
    """
    if len({order.asset for order in orders}) < len(orders):
        raise UserError("Each asset can be only one leg of a position.")
    position = position_from(prices, fills_of(prices, orders, opened_ms), costs or Costs(), note, opened_ms)
    return position if rules is None else msgspec.structs.replace(position, rules=rules)


def position_from(
    prices: Prices, fills: tuple[Fill, ...], costs: Costs, note: str, typed_ms: int | None
) -> Position:
    """Build a position with the default rules and its opening legs' spread.

    `typed_ms` is the time that the user gave for the last fill.
    """
    if not fills:
        raise UserError("A position needs at least one leg.")
    opened_ms = fills[0].time_ms
    bare = Position(
        new_id(), fills, opened_ms, int(prices.times[-1]), prices.interval_ms, costs=costs, note=note.strip()
    )
    opening = bare.legs_at(opened_ms + _OPENING_BARS * prices.interval_ms)
    spread = freeze_spread(prices.until(opened_ms), [leg for leg in opening if leg.quantity])
    if not bare.held:
        bars = BookBars(prices, bare.recorded_ms)
        paid = accrued(bare, bare.funding, bars, bare.recorded_ms + bare.interval_ms)
        bare = msgspec.structs.replace(bare, funding=paid)
    traded_ms = trade_time(fills[-1].time_ms, prices.interval_ms, typed_ms)
    return msgspec.structs.replace(bare, spread=spread, traded_ms=traded_ms, rules=_usual_rules(spread, bare))


def hedge_position(
    prices: Prices, orders: Sequence[Order], opened_ms: int, costs: Costs, subject: str, whole: bool
) -> Position:
    """A hedge, which has no exit level since it is no bet on a return to the mean.

    `whole` says that the orders include what is hedged. Legs alone are meant to lose when that gains, so
    they get no spread and no stop.
    """
    position = open_position(prices, orders, opened_ms, None, costs, f"Hedge of {subject}")
    spread = position.spread if whole else None
    usual = position.rules
    rules = Rules(
        Levels(None, None, usual.levels.stop if spread else None), usual.stop_loss if whole else None
    )
    return msgspec.structs.replace(position, spread=spread, rules=rules)


def entry_review(position: Position, prices: Prices) -> Review:
    """How a position that is not in the book yet stands at the close of its bar of entry."""
    then = prices.until(position.opened_ms)
    closes = {leg.asset: _last_close(then, leg.asset, position.opened_ms) for leg in position.legs}
    legs = tuple(PricedLeg(*leg[:3], closes[leg.asset]) for leg in position.legs)
    profit, spread = sum(leg.profit(closes) for leg in position.legs), position.spread
    valued = Valuation(position.id, position.name, legs, profit, spread.opened_z if spread else None)
    return Review(position, valued, Condition.WAITING, position.opened_ms)


def with_own_rules(position: Position, options: Mapping[str, Any]) -> Position:
    """Apply the trader's options to a new position. A stop loss takes the place of the default stop."""
    instead = {"stop_z": None} if options.get("stop_loss") else {}
    return msgspec.structs.replace(position, rules=amended_rules(position, {**instead, **options}))


def amended_rules(position: Position, options: Mapping[str, Any]) -> Rules:
    if position.spread is None and any(
        options.get(f"{name}_z") is not None for name in ("entry", "exit", "stop")
    ):
        raise UserError(f"{position.name} has no spread, and so no z-score. Give it a stop loss instead.")
    return position.rules.with_options(options)


def star(prices: Prices, a: str, b: str, opened_ms: int, levels: Levels | None = None) -> Position:
    """A pair that is watched as a position would be, but not held."""
    window = pair_window(prices.until(opened_ms), a, b)
    if (judged := judge(window).spread) is None:
        raise UserError(
            f"{window.a}/{window.b} has too few good prices up to that bar to be watched from it."
        )
    spread = FrozenSpread(*window.baskets, judged.reference, judged.z, 0)
    newest_ms, rules = int(prices.times[-1]), Rules(levels or Levels())
    return Position(new_id(), (), int(window.times[-1]), newest_ms, prices.interval_ms, spread, rules)


def new_watch(prices: Prices, measure: Measure, assets: Sequence[str], level: float, above: bool) -> Watch:
    """A rule that counts from the bar after the newest of `prices`."""
    if not len(prices):
        raise UserError("There are no prices for these assets.")
    since_ms = int(prices.times[-1]) + prices.interval_ms
    return Watch(new_id(), measure, tuple(assets), since_ms, level if measure.has_level else 1.0, above)


def risk_limit(level: float, above: bool = True) -> Watch:
    """A rule on the book's value at risk. It counts at once, so a book that is already past it alerts."""
    return Watch(new_id(), Measure.RISK, (), 0, level, above)


def load_for_entry(
    source: Source, typed: Sequence[str], opened_ms: int | None, progress: Progress
) -> tuple[dict[str, str], Prices]:
    """The asset that each typed name means, and enough of their bars to enter at that time, or now."""
    if opened_ms is None:
        first = -_FITTED_BARS
    elif isinstance(source, ExchangeSource):
        first = max(opened_ms - _FITTED_BARS * length_ms(source.interval), 0)
    else:
        first = 0
    assets, held = load_named(source, dict.fromkeys(typed, first), progress)
    return assets, held.prices


def _usual_rules(spread: FrozenSpread | None, position: Position) -> Rules:
    """The default rules: a z-score stop beyond the entry or, without a spread, a stop loss."""
    if spread is None:
        return Rules(stop_loss=position.usual_stop_loss)
    beyond = math.ceil(10 * (spread.losing_side * spread.opened_z + _STOP_BEYOND_ENTRY)) / 10
    return Rules(Levels(entry=None, stop=max(Levels().stop or 0, beyond)))


def fills_of(prices: Prices, orders: Sequence[Order], time_ms: int | None = None) -> tuple[Fill, ...]:
    """Fill orders in the bar that holds `time_ms`, or the newest. One without a price takes its close."""
    if not len(prices):
        raise UserError("There are no prices for these assets.")
    if time_ms is None or time_ms >= prices.times[0]:
        prices = prices if time_ms is None else prices.until(time_ms)
        time_ms = int(prices.times[-1])
    else:
        prices = prices[:0]
    return tuple(
        Fill(
            time_ms,
            order.asset,
            order.quantity,
            _last_close(prices, order.asset, time_ms) if order.price is None else order.price,
        )
        for order in orders
    )


def freeze_spread(prices: Prices, legs: Sequence[Leg]) -> FrozenSpread | None:
    """The spread of the first leg's side against the other side, as the Pair page shows it at the last bar.

    None for legs that are all on one side, unless they are two, and where there are too few bars.
    """
    a = [leg for leg in legs if leg.quantity * legs[0].quantity > 0] if len(legs) > 2 else list(legs[:1])
    b = [leg for leg in legs if leg not in a]
    if not b or not len(prices):
        return None
    baskets = _basket(a), _basket(b)
    window = RecentMarket.of(prices).basket_window(*baskets)
    if (judged := judge(window).spread) is None:
        return None
    reference, held_ratio = judged.reference, -_value(b) / _value(a)
    if reference.hedge_ratio * held_ratio <= 0:
        reference = _at_ratio(reference, window.closes[:-RECENT_BARS], held_ratio)
    z = float(reference.z_scores(window.closes)[-1])
    return FrozenSpread(*baskets, reference, z, -1 if a[0].quantity > 0 else 1)


def _at_ratio(reference: Reference, closes: Floats, hedge_ratio: float) -> Reference:
    """Rebuild the spread at this hedge ratio. At the wrong sign, a loss on side b would read as a gain."""
    spread = replace(reference, hedge_ratio=hedge_ratio, intercept=0.0).spread(closes[complete_rows(closes)])
    return replace(
        reference, hedge_ratio=hedge_ratio, intercept=float(spread.mean()), spread_sd=float(spread.std())
    )


def _basket(legs: Sequence[Leg]) -> Basket:
    weights = (leg.quantity * leg.entry_price / _value(legs) for leg in legs)
    return Basket(tuple(leg.asset for leg in legs), tuple(weights))


def _value(legs: Sequence[Leg]) -> float:
    return sum(leg.quantity * leg.entry_price for leg in legs)


def _last_close(prices: Prices, asset: str, time_ms: int) -> float:
    closes = prices[-MOST_BARS_BEHIND:].select([asset]).closes[:, 0]
    if not len(known := closes[np.isfinite(closes)]):
        raise UserError(f"{asset} has no price at {iso(time_ms)}, so give the price that you traded at.")
    return float(known[-1])
