"""Tells returns from data faults: holes, freezes, halts, listings, bad closes, splits and new series."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.compiled import kernel, shared
from models.repairs import came_back, is_suspect, split_shares


class PriceFault(IntEnum):
    """What is wrong with a price, marked in the bar in which it becomes clear."""

    NONE = 0
    FROZE = 1
    HALTED = 2
    LISTED = 3
    RESUMED = 4
    NEW_SERIES = 5
    BAD_CLOSE = 6
    """The close in the bar before."""
    SPLIT = 7


# A still spell is reported from this many bars, and only if it is far longer than the asset's usual ones.
_SHORTEST_REPORTED = 6
_SPELL_MEMORY = 1_000
_REPEAT_MEMORY = 300
_SIZE_MEMORY = 12
# Repeated closes less likely than this are a stuck feed, not a quiet market.
_UNLIKELY = 0.003
# Price ratios that begin a new series. Without a pause in trading, a fall must be beyond any real crash.
_RATIO_AFTER_PAUSE = 3.0
_RISE, _FALL = 9.0, 1 / 50
# A first price later than this is a listing.
_START_UP_BARS = 24
_CLOSE, _ADJUSTMENT = range(2)


class PriceState(NamedTuple):
    """What is remembered of each asset's prices. Vectors are (assets,)."""

    last_price: Floats
    bars_known: Ints
    hole: Ints
    """Bars without a price, up to now."""
    spell: Ints
    """Bars without a change of price, up to now."""
    longest_spell: Floats
    repeat_share: Floats
    """The share of bars that repeat the last close."""
    stuck: Mask
    """Its repeated close is a fault, so the move that ends the spell is no return either."""
    reported: Mask
    size: Floats
    """The recent mean absolute return."""
    adjustment: Floats
    """What must be added to the log price to undo all splits so far."""
    before_suspect: Floats
    """(assets, 2): the close and the adjustment before the last bar, if its close was suspect; else NaN."""
    bars: Ints
    """(1,)"""


class CheckedBars(NamedTuple):
    """The returns that can be trusted, and the faults. Tables are (bars, assets)."""

    returns: Floats
    """Log returns over one bar."""
    moves: Floats
    """The same, and also those from the last trusted close across a hole, a gap or a frozen price."""
    frozen: Mask
    faults: Ints
    detail: Floats
    """At a fault: the price ratio of a new series, a split's new shares for one, or a spell's bars."""
    adjustment: Floats
    suspect: Mask
    """(bars,) whether a close has jumped, and may prove bad in the next bar."""


@shared
def is_new_series(ratio: float, paused: bool) -> bool:
    """Whether a price `ratio` times the last one is a redenomination or another asset, not a return.

    `paused` says that trading stopped between the two prices. Both prices must be positive.
    """
    if paused:
        return max(ratio, 1 / ratio) >= _RATIO_AFTER_PAUSE
    return ratio >= _RISE or ratio <= _FALL


def new_price_state(assets: int) -> PriceState:
    known, hole, spell = np.zeros((3, assets), np.int64)
    longest, repeat_share = np.zeros((2, assets))
    stuck, reported = np.zeros((2, assets), np.bool_)
    return PriceState(
        last_price=np.full(assets, np.nan),
        bars_known=known,
        hole=hole,
        spell=spell,
        longest_spell=longest,
        repeat_share=repeat_share,
        stuck=stuck,
        reported=reported,
        size=np.zeros(assets),
        adjustment=np.zeros(assets),
        before_suspect=np.full((assets, 2), np.nan),
        bars=np.zeros(1, np.int64),
    )


@kernel
def check_bars(state: PriceState, closes: Floats, follows: Mask, opens: Mask) -> CheckedBars:
    """Advance `state` through (bars, assets) closes.

    `follows` is False for a bar that comes after a gap. `opens` marks those that may bring a split.
    """
    bars, assets = closes.shape
    returns, moves = np.full((bars, assets), np.nan), np.full((bars, assets), np.nan)
    detail, adjustment = np.zeros((bars, assets), np.float32), np.zeros((bars, assets), np.float32)
    frozen, faults = np.zeros((bars, assets), np.bool_), np.zeros((bars, assets), np.int8)
    suspect = np.zeros(bars, np.bool_)
    for bar in range(bars):
        all_repeat = _nearly_all_repeat(state, closes[bar])
        suspect[bar] = _follow_suspects(state, closes[bar], faults[bar])
        for asset in range(assets):
            price, last, spell = closes[bar, asset], state.last_price[asset], state.spell[asset]
            missing = not 0 < price < np.inf
            if np.isnan(last):
                if not missing:
                    state.last_price[asset] = price
                    faults[bar, asset] = (
                        PriceFault.LISTED if state.bars[0] > _START_UP_BARS else PriceFault.NONE
                    )
                continue
            paused, ratio = state.hole[asset] > 0 or not follows[bar], price / last
            if price == last:
                unlikely = spell > 0 and state.repeat_share[asset] ** (spell + 1) < _UNLIKELY
                state.stuck[asset] |= unlikely or all_repeat
            stuck = state.stuck[asset] or state.reported[asset]
            frozen[bar, asset] = stuck and price == last
            may_split = opens[bar] and not (missing or state.reported[asset] or faults[bar, asset])
            shares = split_shares(ratio, state.size[asset]) if may_split else 1.0
            if missing or price == last:
                state.spell[asset] += 1
            elif shares != 1:
                faults[bar, asset], detail[bar, asset] = PriceFault.SPLIT, shares
                state.adjustment[asset] += np.log(shares)
            elif is_new_series(ratio, paused or stuck):
                faults[bar, asset], detail[bar, asset] = PriceFault.NEW_SERIES, ratio
            elif state.reported[asset]:
                faults[bar, asset], detail[bar, asset] = PriceFault.RESUMED, spell
            if not (missing or frozen[bar, asset] or faults[bar, asset] == PriceFault.NEW_SERIES.value):
                moves[bar, asset] = np.log(ratio * shares)
                returns[bar, asset] = np.nan if paused or stuck else moves[bar, asset]
            adjustment[bar, asset] = state.adjustment[asset]
            _remember(state, asset, price, missing, returns[bar, asset])
        _report_spells(state, faults[bar], detail[bar])
        state.bars[0] += 1
    return CheckedBars(returns, moves, frozen, faults, detail, adjustment, suspect)


@kernel
def _follow_suspects(state: PriceState, closes: Floats, faults: Ints) -> bool:
    """Turn the last bar's bad closes into holes. Returns whether this bar has a suspect one."""
    for asset in range(len(closes)):
        before = state.before_suspect[asset, _CLOSE]
        if before > 0 and came_back(before, state.last_price[asset], closes[asset], state.size[asset]):
            state.last_price[asset] = before
            state.adjustment[asset] = state.before_suspect[asset, _ADJUSTMENT]
            state.hole[asset], faults[asset] = 1, PriceFault.BAD_CLOSE
    found = False
    for asset in range(len(closes)):
        state.before_suspect[asset, _CLOSE] = np.nan
        if 0 < closes[asset] < np.inf and is_suspect(closes, state.last_price, asset, state.size[asset]):
            state.before_suspect[asset, _CLOSE], found = state.last_price[asset], True
            state.before_suspect[asset, _ADJUSTMENT] = state.adjustment[asset]
    return found


@kernel
def _nearly_all_repeat(state: PriceState, closes: Floats) -> bool:
    """Whether far more closes repeat than usual, as when a feed serves an old bar again."""
    priced, repeats, expected = 0, 0, 0.0
    for asset, price in enumerate(closes):
        if price > 0:
            priced, expected = priced + 1, expected + state.repeat_share[asset]
            repeats += price == state.last_price[asset]
    return repeats >= max(3, 0.8 * priced, 3 * expected)


@kernel
def _remember(state: PriceState, asset: int, price: float, missing: bool, log_return: float) -> None:
    """Add one close to what is remembered of its asset."""
    state.bars_known[asset] += 1
    state.hole[asset] = state.hole[asset] + 1 if missing else 0
    if missing:
        return
    if not np.isnan(log_return):
        # Clipped, so that a jump hardly raises the bar for the next.
        size = min(abs(log_return), 3 * state.size[asset] + 0.01)
        state.size[asset] += (size - state.size[asset]) / min(state.bars_known[asset], _SIZE_MEMORY)
    still = price == state.last_price[asset]
    if not state.reported[asset]:
        memory = min(state.bars_known[asset] + 20, _REPEAT_MEMORY)
        state.repeat_share[asset] += (still - state.repeat_share[asset]) / memory
    if not still:
        # A long halt counts only up to the limit, or the next one would go unreported.
        counted = min(state.spell[asset], _spell_limit(state, asset))
        state.longest_spell[asset] = max(state.longest_spell[asset] * (1 - 1 / _SPELL_MEMORY), counted)
        state.last_price[asset], state.spell[asset], state.reported[asset] = price, 0, False
        state.stuck[asset] = False


@kernel
def _spell_limit(state: PriceState, asset: int) -> float:
    """From how many bars a spell without a change of price is reported."""
    # A short record has not yet shown the asset's longest routine spell.
    margin = 2.5 + 200 / (state.bars_known[asset] + 1)
    return max(_SHORTEST_REPORTED, margin * state.longest_spell[asset])


@kernel
def _report_spells(state: PriceState, faults: Ints, detail: Floats) -> None:
    """Mark as halted or frozen the assets whose spells have reached their limits."""
    overdue, shortest = 0, np.inf
    for asset in range(len(faults)):
        if not state.reported[asset] and state.spell[asset] >= _spell_limit(state, asset):
            overdue, shortest = overdue + 1, min(shortest, state.spell[asset])
    if overdue == 0:
        return
    # Where several stop together the cause is shared, so thin assets need not wait for their own limit.
    together = overdue >= max(3, len(faults) // 10)
    for asset in range(len(faults)):
        limit = shortest if together else _spell_limit(state, asset)
        if not state.reported[asset] and state.spell[asset] >= limit:
            state.reported[asset], detail[asset] = True, state.spell[asset]
            faults[asset] = PriceFault.HALTED if state.hole[asset] > 0 else PriceFault.FROZE
