"""Tells returns from data faults: holes, frozen prices, halts, listings and redenominations."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.compiled import kernel, shared


class Fault(IntEnum):
    """Marks the bar in which it becomes clear."""

    NONE = 0
    FROZE = 1
    HALTED = 2
    LISTED = 3
    RESUMED = 4
    NEW_SERIES = 5


# A still spell is reported from this many bars, and only if it is far longer than the asset's usual ones.
_SHORTEST_REPORTED = 6
_SPELL_MEMORY = 1_000
_STILLNESS_MEMORY = 300
# Repeated closes less likely than this are a stuck feed, not a quiet market.
_UNLIKELY = 0.003
# Price ratios that begin a new series. Without a pause in trading, a fall must be beyond any real crash.
_RATIO_AFTER_PAUSE = 3.0
_RISE, _FALL = 9.0, 1 / 50
# A first price later than this is a listing.
_START_UP_BARS = 24


class Health(NamedTuple):
    """Vectors are (assets,)."""

    last_price: Floats
    bars_known: Ints
    hole: Ints
    """Bars without a price, up to now."""
    spell: Ints
    """Bars without a change of price, up to now."""
    longest_spell: Floats
    stillness: Floats
    """The share of bars that repeat the last close."""
    stuck: Mask
    """Its repeated close is a fault, so the move that ends the spell is no return either."""
    reported: Mask
    bars: Ints
    """(1,)"""


class Checked(NamedTuple):
    """Tables are (bars, assets)."""

    returns: Floats
    frozen: Mask
    faults: Ints
    detail: Floats
    """At a fault: the price ratio for a new series, otherwise the spell's length in bars."""


@shared
def is_new_series(ratio: float, paused: bool) -> bool:
    """Whether a price `ratio` times the last one is a redenomination or another asset, not a return.

    `paused` says that trading stopped between the two prices. Both prices must be positive.
    """
    if paused:
        return max(ratio, 1 / ratio) >= _RATIO_AFTER_PAUSE
    return ratio >= _RISE or ratio <= _FALL


def new_health(assets: int) -> Health:
    known, hole, spell = np.zeros((3, assets), np.int64)
    longest, stillness = np.zeros((2, assets))
    stuck, reported = np.zeros((2, assets), np.bool_)
    return Health(
        np.full(assets, np.nan),
        known,
        hole,
        spell,
        longest,
        stillness,
        stuck,
        reported,
        np.zeros(1, np.int64),
    )


@kernel
def check_bars(health: Health, closes: Floats, follows: Mask) -> Checked:
    """Advance `health` through (bars, assets) closes. `follows` is False for a bar that comes after a gap."""
    bars, assets = closes.shape
    returns, detail = np.full((bars, assets), np.nan), np.zeros((bars, assets), np.float32)
    frozen, faults = np.zeros((bars, assets), np.bool_), np.zeros((bars, assets), np.int8)
    for bar in range(bars):
        all_repeat = _nearly_all_repeat(health, closes[bar])
        for asset in range(assets):
            price, last, spell = closes[bar, asset], health.last_price[asset], health.spell[asset]
            missing = not 0 < price < np.inf
            if np.isnan(last):
                if not missing:
                    health.last_price[asset] = price
                    faults[bar, asset] = Fault.LISTED if health.bars[0] > _START_UP_BARS else Fault.NONE
                continue
            paused, ratio = health.hole[asset] > 0 or not follows[bar], price / last
            if price == last:
                unlikely = spell > 0 and health.stillness[asset] ** (spell + 1) < _UNLIKELY
                health.stuck[asset] |= unlikely or all_repeat
            stuck = health.stuck[asset] or health.reported[asset]
            if not (missing or paused or stuck):
                returns[bar, asset] = np.log(ratio)
            frozen[bar, asset] = stuck and price == last
            if missing or price == last:
                health.spell[asset] += 1
            elif is_new_series(ratio, paused or stuck):
                returns[bar, asset], faults[bar, asset], detail[bar, asset] = np.nan, Fault.NEW_SERIES, ratio
            elif health.reported[asset]:
                faults[bar, asset], detail[bar, asset] = Fault.RESUMED, spell
            _remember(health, asset, price, missing)
        _report_spells(health, faults[bar], detail[bar])
        health.bars[0] += 1
    return Checked(returns, frozen, faults, detail)


@kernel
def _nearly_all_repeat(health: Health, closes: Floats) -> bool:
    """Far beyond what the assets' habits explain: the feed has served an old bar again."""
    priced, repeats, expected = 0, 0, 0.0
    for asset, price in enumerate(closes):
        if price > 0:
            priced, expected = priced + 1, expected + health.stillness[asset]
            repeats += price == health.last_price[asset]
    return repeats >= max(3, 0.8 * priced, 3 * expected)


@kernel
def _remember(health: Health, asset: int, price: float, missing: bool) -> None:
    health.bars_known[asset] += 1
    health.hole[asset] = health.hole[asset] + 1 if missing else 0
    if missing:
        return
    still = price == health.last_price[asset]
    if not health.reported[asset]:
        memory = min(health.bars_known[asset] + 20, _STILLNESS_MEMORY)
        health.stillness[asset] += (still - health.stillness[asset]) / memory
    if not still:
        # A long halt counts only up to the limit, or the next one would go unreported.
        counted = min(health.spell[asset], _spell_limit(health, asset))
        health.longest_spell[asset] = max(health.longest_spell[asset] * (1 - 1 / _SPELL_MEMORY), counted)
        health.last_price[asset], health.spell[asset], health.reported[asset] = price, 0, False
        health.stuck[asset] = False


@kernel
def _spell_limit(health: Health, asset: int) -> float:
    # A short record has not yet shown the asset's longest routine spell.
    margin = 2.5 + 200 / (health.bars_known[asset] + 1)
    return max(_SHORTEST_REPORTED, margin * health.longest_spell[asset])


@kernel
def _report_spells(health: Health, faults: Ints, detail: Floats) -> None:
    overdue, shortest = 0, np.inf
    for asset in range(len(faults)):
        if not health.reported[asset] and health.spell[asset] >= _spell_limit(health, asset):
            overdue, shortest = overdue + 1, min(shortest, health.spell[asset])
    if overdue == 0:
        return
    # Where several stop together the cause is shared, so thin assets need not wait for their own limit.
    shared = overdue >= max(3, len(faults) // 10)
    for asset in range(len(faults)):
        limit = shortest if shared else _spell_limit(health, asset)
        if not health.reported[asset] and health.spell[asset] >= limit:
            health.reported[asset], detail[asset] = True, health.spell[asset]
            faults[asset] = Fault.HALTED if health.hole[asset] > 0 else Fault.FROZE
