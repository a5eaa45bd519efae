"""Turns evidence into breaks at a wanted rate, and moves of the whole market into notices.

The line rises a step when it is passed and eases a little every bar, so it settles where it is passed at the
wanted rate. It never blocks a break, and a floor keeps a calm market quiet.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from models.alarm.attribution import LARGEST_FITTED
from models.arrays import Floats, Ints, Mask
from models.compiled import kernel

# The line's start and floor for one break per 1,000 asset-bars, and its rise for a rate e times lower.
_START, _FLOOR, _PER_LOG_RATE = 1.8, 1.1, 1.3
# A smaller watchlist gets this one's line, rather than filling its budget with chance.
_SMALLEST_WATCHLIST = 28
_SMALLEST_STEP = 0.05
# An asset can break anew once its evidence has stayed this far below the line for this many bars.
_CLEARANCE, _CALM_BARS = 1.5, 12
_LEAP, _PEAK_FADING = 4.0, 0.2
# The evidence from calm to the alert line on the display's scale.
_DISPLAY_SPAN = 5.0
_MARKET_SHOCK, _MARKET_BARS = 9.0, 24
_CROWD_BARS = 12
# An asset this close to the line counts towards a crowd.
_NEAR_LINE = 2.0


class MarketNotice(IntEnum):
    NONE = 0
    SHOCK = 1
    CROWD = 2


class Trigger(NamedTuple):
    """What is remembered between bars."""

    offset: Floats
    """(1,) the line above its starting place."""
    bars: Ints
    """(1,) judged so far."""
    broken: Mask
    """(assets,) has passed the line, and not calmed since."""
    peak: Floats
    """(assets,) the fading maximum of the evidence in the present break."""
    calm: Ints
    """(assets,) bars in a row well below the line."""
    since_break: Ints
    notice_size: Floats
    """(1,) the market's move at the last market notice."""
    since_notice: Ints
    """(1,)"""


class Raised(NamedTuple):
    """Tables are (bars, assets)."""

    fresh: Mask
    """A new break."""
    leaps: Mask
    """The evidence of an earlier break has leapt."""
    crowd: Mask
    """Broke together with many others, so that only the market notice is raised."""
    calmed: Mask
    alarm: Floats
    """The evidence from 0 to 2, with the alert line at 1."""
    notices: Ints
    """(bars,) a `MarketNotice`."""


def new_trigger(assets: int) -> Trigger:
    return Trigger(
        offset=np.zeros(1),
        bars=np.zeros(1, np.int64),
        broken=np.zeros(assets, np.bool_),
        peak=np.zeros(assets),
        calm=np.zeros(assets, np.int64),
        since_break=np.full(assets, _CROWD_BARS, np.int64),
        notice_size=np.zeros(1),
        since_notice=np.full(1, _MARKET_BARS, np.int64),
    )


@kernel
def raise_breaks(trigger: Trigger, rate: float, evidence: Floats, market: Floats) -> Raised:
    """Advance through (bars, assets) evidence. `rate` is the wanted number of breaks and notices per bar."""
    bars, assets = evidence.shape
    fresh, leaps = np.zeros((bars, assets), np.bool_), np.zeros((bars, assets), np.bool_)
    crowd, calmed = np.zeros((bars, assets), np.bool_), np.zeros((bars, assets), np.bool_)
    passed, is_fresh = np.zeros(assets, np.bool_), np.zeros(assets, np.bool_)
    alarm, notices = np.full((bars, assets), np.nan, np.float32), np.zeros(bars, np.int8)
    start = _START + _PER_LOG_RATE * np.log(max(assets, _SMALLEST_WATCHLIST) / rate / 1000)
    for bar in range(bars):
        line, judged = start + trigger.offset[0], 0
        for asset, value in enumerate(evidence[bar]):
            passed[asset], is_fresh[asset] = _follow_asset(trigger, asset, value, line)
            calmed[bar, asset] = not trigger.broken[asset]
            if not np.isnan(value):
                judged += 1
                alarm[bar, asset] = min(max(1 + (value - line) / _DISPLAY_SPAN, 0.0), 2.0)
        if judged == 0:
            continue
        if _is_crowded(trigger, evidence[bar], line, rate, judged):
            _merge_breaks(evidence[bar], passed, crowd[bar])
        raised, crowded = 0, False
        for asset in range(assets):
            fresh[bar, asset] = passed[asset] and is_fresh[asset]
            leaps[bar, asset] = passed[asset] and not is_fresh[asset]
            raised, crowded = raised + fresh[bar, asset], crowded or crowd[bar, asset]
        notices[bar] = _follow_market(trigger, abs(market[bar]) if judged > 2 else 0.0, rate, crowded)
        _adjust_line(trigger, rate, raised + (notices[bar] > 0))
    return Raised(fresh, leaps, crowd, calmed, alarm, notices)


@kernel
def _follow_asset(trigger: Trigger, asset: int, evidence: float, line: float) -> tuple[bool, bool]:
    """Whether the asset breaks or leaps in this bar, and whether it is the former."""
    trigger.since_break[asset] += 1
    trigger.calm[asset] = 0 if evidence > line - _CLEARANCE else trigger.calm[asset] + 1
    if trigger.calm[asset] >= _CALM_BARS:
        trigger.broken[asset] = False
    if not evidence >= line:
        return False, False
    fresh, leaps = not trigger.broken[asset], evidence >= trigger.peak[asset] + _LEAP
    trigger.peak[asset] = evidence if fresh else max(evidence, trigger.peak[asset] - _PEAK_FADING)
    if fresh or leaps:
        trigger.broken[asset], trigger.since_break[asset] = True, 0
    return fresh or leaps, fresh


@kernel
def _is_crowded(trigger: Trigger, evidence: Floats, line: float, rate: float, judged: int) -> bool:
    """Whether so many assets have lately broken, or are near the line, that the cause is the market."""
    lately, near = 0, 0
    for asset in range(len(evidence)):
        lately += trigger.since_break[asset] < _CROWD_BARS
        near += evidence[asset] > min(line, _START) - _NEAR_LINE
    return lately >= max(4, judged / 8, 4 * rate * _CROWD_BARS) or near >= max(5, judged / 3)


@kernel
def _merge_breaks(evidence: Floats, passed: Mask, crowd: Mask) -> None:
    """Move a bar's breaks to `crowd`, except for one or two extreme moves."""
    extreme = 0
    for asset in range(len(passed)):
        extreme += passed[asset] and evidence[asset] > LARGEST_FITTED
    for asset in range(len(passed)):
        if passed[asset] and (evidence[asset] <= LARGEST_FITTED or extreme > 2):
            crowd[asset], passed[asset] = True, False


@kernel
def _follow_market(trigger: Trigger, move: float, rate: float, crowded: bool) -> int:
    """The bar's `MarketNotice`: one for a shock to all assets, or for breaks in many."""
    trigger.since_notice[0] += 1
    # Shocks thin out about as the cube of their size, and may use a twentieth of the budget.
    shock = move >= _MARKET_SHOCK * max(1.0, 1 / (120 * rate)) ** (1 / 3)
    if not (shock or crowded) or (
        trigger.since_notice[0] < _MARKET_BARS and move < 2 * trigger.notice_size[0]
    ):
        return MarketNotice.NONE.value
    trigger.notice_size[0], trigger.since_notice[0] = max(move, _MARKET_SHOCK), 0
    return MarketNotice.SHOCK.value if shock else MarketNotice.CROWD.value


@kernel
def _adjust_line(trigger: Trigger, rate: float, raised: int) -> None:
    trigger.bars[0] += 1
    # Long strides at first, to find the level of this market.
    step = max(_PER_LOG_RATE / (3 + rate * trigger.bars[0] / 3), _SMALLEST_STEP)
    trigger.offset[0] = max(trigger.offset[0] + step * (raised - rate), _FLOOR - _START)
