"""Says in words, with numbers, why an alert was raised."""

from collections.abc import Sequence

import numpy as np

from models.alarm.diagnosis import Change, Finding
from services.engine.words import listed

CLEAR_STRENGTH = 3.5
# Fewer bars than this give no slope or spread worth quoting.
_SHORTEST_SPAN = 4


def break_reason(
    asset: str, neighbours: Sequence[str], span: int, findings: list[Finding], assets: Sequence[str]
) -> str:
    """The most specific clear finding, and the strongest other one."""
    by_strength = sorted(findings, key=lambda finding: -finding.strength)
    told = [finding for finding in findings if finding.strength >= CLEAR_STRENGTH][:1] or by_strength[:1]
    told += [
        finding for finding in by_strength if finding not in told and finding.strength >= CLEAR_STRENGTH
    ][:1]
    if span < _SHORTEST_SPAN:
        told = [finding for finding in findings if finding.change is Change.LEVEL]
    first = _clause(told[0], listed(neighbours[:2]) or "the market", span, assets)
    rest = [_clause(finding, "them" if len(neighbours) > 1 else "it", span, assets) for finding in told[1:]]
    if by_strength[0].strength < CLEAR_STRENGTH:
        return f"{asset} shows several small signs of change. Above all, it {first}"
    return f"{asset} " + "; it also ".join([first, *rest])


def _clause(finding: Finding, others: str, span: int, assets: Sequence[str]) -> str:
    before, after = finding.before, finding.after
    change = f"{before:z.1f} to {after:z.1f}"
    match finding.change:
        case Change.SLOPE:
            return f"{_slope_verb(before, after).format(others)}: slope {change}"
        case Change.LAG:
            return f"reacts to {others} a bar late: slope on the bar before {change}"
        case Change.LINK:
            verb = "began moving with" if after > before else "began moving against"
            verb = "stopped moving with" if before > abs(after) else verb
            return f"{verb} {assets[finding.partner]}: correlation of their own moves {change}"
        case Change.LEVEL:
            verb = "ran ahead of" if after > before else "fell behind"
            bars = "one bar" if span == 1 else f"{span} bars"
            return f"{verb} {others}: {percent(after)} in {bars}, against {percent(before)} expected"
        case Change.SPREAD:
            verb = "strays further from" if after > before else "keeps closer to"
            return f"{verb} {others}: own moves of {after:.2%} a bar, against {before:.2%} expected"


def _slope_verb(before: float, after: float) -> str:
    if after > before:
        return "amplifies the moves of {}"
    if after < -0.3:
        return "turned against {}"
    return "stopped following {}" if after < before / 2 else "follows {} less"


def percent(log_return: float) -> str:
    change = np.expm1(log_return)
    return f"{change:+.1%}" if abs(change) >= 0.01 else f"{change:+z.2%}"
