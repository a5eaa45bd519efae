"""What colour can stand for, in the network and the heatmap. Every scale is fixed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.arrays import Floats
from services.engine.history import History
from ui.base.legend import ALARM_WORDS
from ui.base.words import TERM_NAMES

_TOP_SCORE, _TOP_RISK = 16, 4
_INCIDENT_FLOORS = np.array([0.0, 0.7, 1.0, 1.0], np.float32)
"""By severity."""


@dataclass(frozen=True)
class HeatScale:
    hint: str
    words: tuple[str, str, str]
    """For the bottom, middle and top of the scale."""
    sizes: Callable[[History], Floats]
    """(bars, assets); the larger, the more unusual."""
    shares: Callable[[Floats], Floats]
    """From sizes to the scale from 0 to 1."""
    term: int | None = None


def shown_alarm(history: History) -> Floats:
    """(bars, assets) the evidence, but at least at the line while a loud incident is open.

    The evidence fades once a change is no longer new, but the asset must not look calm. A minor
    incident is held lower, so that it does not look red.
    """
    return np.maximum(history.alarm, _INCIDENT_FLOORS[history.incident])


def _times_usual(
    hint: str, top: int, sizes: Callable[[History], Floats], term: int | None = None
) -> HeatScale:
    def shares(ratios: Floats) -> Floats:
        return np.log(np.maximum(ratios, 1)) / np.log(top)

    return HeatScale(hint, ("usual", f"{top**0.5:g}×", f"{top}×"), sizes, shares, term)


def _kl_scale(hint: str, term: int | None = None) -> HeatScale:
    return _times_usual(hint, _TOP_SCORE, partial(_score_over_usual, term=term), term)


def _score_over_usual(history: History, term: int | None) -> Floats:
    values = history.score if term is None else np.abs(history.terms[:, term])
    return values / np.maximum(history.usual_score, 1e-9)


EVIDENCE = HeatScale(
    "A streak is a break. Click to rewind.", ALARM_WORDS, shown_alarm, lambda alarm: alarm / 2
)
RISK = _times_usual("Own moves expected over the next 24 bars.", _TOP_RISK, lambda history: history.risk)
SCALES = {
    "Evidence": EVIDENCE,
    "Risk": RISK,
    "KL score": _kl_scale("How far its relations have moved."),
    **{f"KL term {term + 1}": _kl_scale(f"{name}, by size.", term) for term, name in enumerate(TERM_NAMES)},
}
