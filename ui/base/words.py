"""How an asset's name and state are put into words, the same in every panel."""

import math

from models.outlook.outcomes import HORIZON_BARS, TROUBLE
from services.core.alerts import Alert, Severity
from services.engine.history import History, Standing
from services.wording.numbers import percent_size
from ui.base.theme import Role

STANDING_WORDS = {
    Standing.WARMING_UP: "Warming up",
    Standing.NEW_SERIES: "New series",
    Standing.AFTER_BAD_CLOSE: "Back from a bad close",
    Standing.MISSING: "No price",
    Standing.FROZEN: "Price frozen",
}
TERM_NAMES = ("Links gained or lost", "Neighbours' tightness", "Its own precision")
_UNUSUAL_ALARM = 0.7
_LONGEST_NAME = 16


def short(name: str) -> str:
    """For tight places. Long names often differ only at their ends, so the middle goes."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 6]}…{name[-5:]}"


def asset_tone(alert: Alert) -> Role:
    """The colour of an asset's alert. One with no cost in sight must not look like trouble."""
    return "danger" if alert.severity >= Severity.MAJOR else "accent"


def condition(history: History, bar: int, asset: int, alert: Alert | None = None) -> tuple[str, Role]:
    """The asset's state in a few words. `alert` is the latest of its open incident."""
    alarm, standing = history.alarm.item(bar, asset), history.standing.item(bar, asset)
    if alert:
        return "Hedges at risk" if alert.severity >= Severity.MAJOR else "Minor break", asset_tone(alert)
    if standing == Standing.MISSING and history.closes[bar, asset] > 0:
        return "First price after a gap", "muted"
    if standing != Standing.SCORED or math.isnan(alarm):
        return STANDING_WORDS.get(Standing(standing), "Warming up"), "muted"
    if history.risk.item(bar, asset) >= TROUBLE:
        return "Risk raised", "warning"
    if alarm >= 1:
        return "Past the alert line", "warning"
    return ("Unusual", "warning") if alarm >= _UNUSUAL_ALARM else ("Calm", "good")


def outlook_line(history: History, bar: int, asset: int) -> str:
    """The asset's forecast at one bar; empty without one."""
    risk, either_way = history.risk[bar, asset], percent_size(history.risk_range[bar, asset])
    if math.isnan(risk):
        return ""
    return f"Next {HORIZON_BARS} bars: own moves of {risk:.1f}× usual, about {either_way} either way"


def readout(history: History, bar: int, asset: int) -> list[str]:
    """The asset's figures at one bar, a line each."""
    alarm, score, usual = (table[bar, asset] for table in (history.alarm, history.score, history.usual_score))
    lines = list(filter(None, [outlook_line(history, bar, asset)]))
    if not math.isnan(alarm):
        lines.append(f"Evidence: {alarm:.0%} of the alert line")
    if not math.isnan(score):
        lines.append(f"KL score: {score:.3f}" + (f", {score / usual:.1f}× its usual" if usual > 0 else ""))
    return lines
