"""Turns evidence into alerts at a wanted rate.

Each line rises a step when it is passed and eases a little every bar, so it settles where it is passed at
its own rate. It never blocks an alert, and a floor keeps a calm market quiet.
"""

from typing import NamedTuple

import numpy as np

from models.alarm.attribution import LARGEST_FITTED
from models.arrays import Floats, Ints, Mask
from models.compiled import kernel

LEVELS = 3
"""Lines of rising evidence and falling rate. An alert's level is how many it passed."""
# A line's start and floor for one alert per 1,000 asset-bars, and its rise for a rate e times lower.
_START, _FLOOR, _PER_LOG_RATE = 1.8, 1.1, 1.3
# A smaller watchlist gets this one's lines, rather than filling its budget with chance.
_SMALLEST_WATCHLIST = 28
_SMALLEST_STEP = 0.05
# An asset can alert anew once its evidence has stayed this far below the line for this many bars.
_CLEARANCE, _CALM_BARS = 1.5, 12
# Until then it escalates only after some bars, or at once on a leap.
_ESCALATION_BARS, _LEAP = 18, 4.0
# The evidence from calm to the alert line on the display's scale.
_DISPLAY_SPAN = 5.0
_MARKET_SHOCK, _MARKET_BARS = 9.0, 24
_CROWD_BARS = 12
# An asset this close to the line counts towards a crowd.
_RESTLESS = 2.0


class Trigger(NamedTuple):
    lines: Floats
    """(LEVELS,) above their starting places."""
    bars: Ints
    """(1,) judged so far."""
    held: Ints
    """(assets,) the level of the asset's last alert; 0 once it has calmed."""
    peak: Floats
    calm: Ints
    since_alert: Ints
    notice_size: Floats
    """(1,) the market's move at the last market notice."""
    since_notice: Ints
    """(1,)"""


class Raised(NamedTuple):
    levels: Ints
    """(bars, assets): the level of the asset's alert, or 0."""
    market: Ints
    """(bars,) the level of a market notice, or 0."""
    crowd: Mask
    """(bars, assets): broke together with many others, so that only the market notice is raised."""
    calmed: Mask
    alarm: Floats
    """(bars, assets) the evidence from 0 to 2, with the alert line at 1."""


def new_trigger(assets: int) -> Trigger:
    held, calm = np.zeros((2, assets), np.int64)
    return Trigger(
        lines=np.zeros(LEVELS),
        bars=np.zeros(1, np.int64),
        held=held,
        peak=np.zeros(assets),
        calm=calm,
        since_alert=np.full(assets, _CROWD_BARS, np.int64),
        notice_size=np.zeros(1),
        since_notice=np.full(1, _MARKET_BARS, np.int64),
    )


@kernel
def raise_alerts(trigger: Trigger, rates: Floats, evidence: Floats, market: Floats) -> Raised:
    """Advance through (bars, assets) evidence. `rates` are each line's wanted alerts per bar, falling."""
    bars, assets = evidence.shape
    levels, notices = np.zeros((bars, assets), np.int8), np.zeros(bars, np.int8)
    crowd, calmed = np.zeros((bars, assets), np.bool_), np.zeros((bars, assets), np.bool_)
    alarm, lines = np.full((bars, assets), np.nan, np.float32), np.empty(LEVELS)
    for bar in range(bars):
        judged = 0
        for asset in range(assets):
            judged += not np.isnan(evidence[bar, asset])
        for line in range(LEVELS):
            rarity = np.log(max(assets, _SMALLEST_WATCHLIST) / rates[line] / 1000)
            lines[line] = _START + _PER_LOG_RATE * rarity + trigger.lines[line]
            lines[line] = max(lines[line], lines[max(line - 1, 0)])
        held = trigger.held.copy()
        for asset in range(assets):
            levels[bar, asset] = _follow_asset(trigger, asset, evidence[bar, asset], lines)
            calmed[bar, asset] = trigger.held[asset] == 0
            if not np.isnan(evidence[bar, asset]):
                alarm[bar, asset] = min(max(1 + (evidence[bar, asset] - lines[0]) / _DISPLAY_SPAN, 0.0), 2.0)
        if judged > 0:
            crowd_level = 0
            if _is_crowded(trigger, evidence[bar], lines[0], rates[0], judged):
                crowd_level = _merge_breaks(evidence[bar], levels[bar], crowd[bar])
            notices[bar] = _follow_market(
                trigger, abs(market[bar]) if judged > 2 else 0.0, rates, crowd_level
            )
            _adjust_lines(trigger, rates, held, levels[bar], notices[bar])
    return Raised(levels, notices, crowd, calmed, alarm)


@kernel
def _follow_asset(trigger: Trigger, asset: int, evidence: float, lines: Floats) -> int:
    trigger.since_alert[asset] += 1
    trigger.calm[asset] = 0 if evidence > lines[0] - _CLEARANCE else trigger.calm[asset] + 1
    if trigger.calm[asset] >= _CALM_BARS:
        trigger.held[asset] = 0
    level, held = 0, trigger.held[asset]
    for line in lines:
        level += evidence >= line
    if level == 0:
        return 0
    leaps = evidence >= trigger.peak[asset] + _LEAP and (level > held or level == LEVELS)
    escalates = level > held and trigger.since_alert[asset] >= _ESCALATION_BARS
    trigger.peak[asset] = evidence if held == 0 else max(evidence, trigger.peak[asset] - 0.2)
    if not (held == 0 or leaps or escalates):
        return 0
    trigger.held[asset], trigger.since_alert[asset] = level, 0
    return level


@kernel
def _is_crowded(trigger: Trigger, evidence: Floats, line: float, rate: float, judged: int) -> bool:
    lately, restless = 0, 0
    for asset in range(len(evidence)):
        lately += trigger.since_alert[asset] < _CROWD_BARS
        restless += evidence[asset] > min(line, _START) - _RESTLESS
    return lately >= max(4, judged / 8, 4 * rate * _CROWD_BARS) or restless >= max(5, judged / 3)


@kernel
def _merge_breaks(evidence: Floats, levels: Ints, crowd: Mask) -> int:
    """Move a bar's breaks to `crowd`, bar one or two extreme moves. Returns their highest level."""
    extreme, highest = 0, 0
    for asset in range(len(levels)):
        extreme += levels[asset] > 0 and evidence[asset] > LARGEST_FITTED
    for asset in range(len(levels)):
        if levels[asset] > 0 and (evidence[asset] <= LARGEST_FITTED or extreme > 2):
            highest = max(highest, levels[asset])
            crowd[asset], levels[asset] = True, 0
    return highest


@kernel
def _follow_market(trigger: Trigger, move: float, rates: Floats, crowd_level: int) -> int:
    """A shock to all, or breaks in many assets, is one notice. Returns its level, or 0."""
    trigger.since_notice[0] += 1
    level = crowd_level
    for line in range(LEVELS):
        # Shocks thin out about as the cube of their size, and may use a twentieth of each line's alerts.
        if move >= _MARKET_SHOCK * max(1.0, 1 / (120 * rates[line])) ** (1 / 3):
            level = max(level, line + 1)
    if level == 0 or (trigger.since_notice[0] < _MARKET_BARS and move < 2 * trigger.notice_size[0]):
        return 0
    trigger.notice_size[0], trigger.since_notice[0] = max(move, _MARKET_SHOCK), 0
    return level


@kernel
def _adjust_lines(trigger: Trigger, rates: Floats, held: Ints, levels: Ints, notice: int) -> None:
    """An escalation counts only for the lines that it newly passes."""
    trigger.bars[0] += 1
    for line in range(LEVELS):
        passed = int(notice > line)
        for asset, level in enumerate(levels):
            passed += held[asset] <= line < level
        # Long strides at first, to find the level of this market.
        step = max(_PER_LOG_RATE / (3 + rates[line] * trigger.bars[0] / 3), _SMALLEST_STEP)
        trigger.lines[line] = max(trigger.lines[line] + step * (passed - rates[line]), _FLOOR - _START)
