"""How an asset's name and state are put into words, the same in every panel."""

import math

import numpy as np

from models.arrays import Floats
from services.engine.history import History, Standing
from ui.base.theme import Role

STANDING_WORDS = {
    Standing.WARMING_UP: "Warming up",
    Standing.NEW_SERIES: "New series",
    Standing.MISSING: "No price",
    Standing.FROZEN: "Price frozen",
}
TERM_NAMES = ("Links gained or lost", "Neighbours' tightness", "Its own precision")
_UNUSUAL_ALARM = 0.7
_LONGEST_NAME = 16


def short(name: str) -> str:
    """For tight places. Long names often differ only at their ends, so the middle goes."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 6]}…{name[-5:]}"


def shown_alarm(history: History) -> Floats:
    """(bars, assets) the evidence as a colour: at least at the line while the asset's incident is open.

    The evidence fades once a change is no longer new, but the asset must not look calm.
    """
    return np.maximum(history.alarm, history.incident > 0)


def condition(history: History, bar: int, asset: int, broken: bool = False) -> tuple[str, Role]:
    """`broken` says that the asset has an open incident."""
    alarm = history.alarm[bar, asset]
    if broken:
        return "Break open", "danger"
    if history.standing[bar, asset] != Standing.SCORED or math.isnan(alarm):
        return STANDING_WORDS.get(Standing(history.standing[bar, asset]), "Warming up"), "muted"
    if alarm >= 1:
        return "Past the alert line", "danger"
    return ("Unusual", "warning") if alarm >= _UNUSUAL_ALARM else ("Calm", "good")


def readout(history: History, bar: int, asset: int) -> list[str]:
    """The asset's figures at one bar, a line each."""
    alarm, score, usual = (table[bar, asset] for table in (history.alarm, history.score, history.usual_score))
    lines = [] if math.isnan(alarm) else [f"Evidence: {alarm:.0%} of the alert line"]
    if not math.isnan(score):
        lines.append(f"KL score: {score:.3f}" + (f", {score / usual:.1f}× its usual" if usual > 0 else ""))
    return lines
