"""One judgement of a pair, in words."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from models.arrays import Floats
from models.pairs.cointegration import engle_granger, p_values
from models.pairs.relation import RelationTest, fit_relation, follow_relation, relation_change
from models.pairs.spread import Reference
from services.core.times import duration
from services.desk.defaults import FEWEST_BARS, LAGS, MOST_BARS_BEHIND, RECENT_BARS, STRETCHED_Z
from services.desk.obstacles import move_together
from services.desk.windows import PairWindow

_RUNAWAY_Z = 7.0
_STABLE_P = 0.05
_CLOSE_CORRELATION = 0.5
_A, _B = np.array([0]), np.array([1])


class Verdict(StrEnum):
    IN_LINE = "in line"
    STRETCHED = "stretched, relation intact"
    BROKEN = "stretched, but the relation has broken"
    UNSTABLE = "no stable relation"
    TOO_LITTLE = "too little data"


@dataclass(frozen=True, eq=False)
class Spread:
    """The hedge is fitted on the window less its recent bars; the test covers the whole window."""

    reference: Reference
    z_scores: Floats
    half_life: float
    coint_stat: float
    coint_p: float
    reference_p: float
    """The same test, before the recent bars."""
    reference_correlation: float
    moves_together: bool
    test: RelationTest
    """Of the recent bars."""

    @property
    def z(self) -> float:
        return float(self.z_scores[-1])


@dataclass(frozen=True, eq=False)
class Judgement:
    verdict: Verdict
    reason: str
    spread: Spread | None = None

    @property
    def headline(self) -> str:
        if self.verdict is Verdict.BROKEN and self.spread and abs(self.spread.z) < STRETCHED_Z:
            return "The relation has broken"
        return self.verdict.capitalize()


def judge(window: PairWindow) -> Judgement:
    if lack := _lack_of_data(window):
        return Judgement(Verdict.TOO_LITTLE, lack)
    logs = np.log(window.closes)
    whole, before = (engle_granger(rows, _A, _B, LAGS) for rows in (logs, logs[:-RECENT_BARS]))
    relation = fit_relation(window.returns[:-RECENT_BARS])
    if relation is None:
        return Judgement(Verdict.TOO_LITTLE, f"{window.a} and {window.b} seldom move in the same bar.")
    if np.isnan(before.stat[0]):
        return Judgement(Verdict.IN_LINE, f"{window.a} and {window.b} are one series: there is no spread.")
    reference = Reference(
        float(before.hedge_ratio[0]), float(before.intercept[0]), float(before.spread_sd[0]), relation
    )
    spread = Spread(
        reference=reference,
        z_scores=reference.z_scores(window.closes),
        half_life=float(before.half_life[0]),
        coint_stat=float(whole.stat[0]),
        coint_p=float(p_values(whole.stat)[0]),
        reference_p=float(p_values(before.stat)[0]),
        reference_correlation=float(before.correlation[0]),
        moves_together=bool(move_together(before)[0]),
        test=follow_relation(window.returns[-RECENT_BARS:], relation),
    )
    verdict, reason = _weigh(window, spread)
    if window.bars_behind:
        reason += f" A leg has had no price for the last {duration(window.bars_behind * window.interval_ms)}."
    return Judgement(verdict, reason, spread)


def describe_break(a: str, b: str, returns: Floats, reference: Reference) -> str:
    """What changed in the newest rows of (bars, 2) returns."""
    usual = reference.relation
    slope, noise = relation_change(returns, usual)
    return (
        f"{a} no longer follows {b} as it did: slope {usual.slope:.2f} to {slope:.2f}, "
        f"unhedged moves {noise:.1f} times their usual size"
    )


def _lack_of_data(window: PairWindow) -> str:
    both = f"{window.a} and {window.b}"
    if window.bars_behind > MOST_BARS_BEHIND:
        return f"{both} have not both had a price in the last {window.bars_behind:,} bars."
    if len(window) < FEWEST_BARS:
        return f"{both} share {len(window)} bars, and a verdict needs {FEWEST_BARS}."
    still = (window.closes[-1] == window.closes[-2]) & np.isnan(window.returns[-1])
    for name, stuck, closes in zip((window.a, window.b), still, window.closes.T, strict=True):
        if stuck or not np.ptp(closes[-MOST_BARS_BEHIND:]):
            return f"The price of {name} has stopped changing."
    return ""


def _weigh(window: PairWindow, spread: Spread) -> tuple[Verdict, str]:
    a, b, z = window.a, window.b, spread.z
    reverts = np.fmin(spread.coint_p, spread.reference_p) <= _STABLE_P
    related = (reverts and spread.moves_together) or abs(spread.reference_correlation) >= _CLOSE_CORRELATION
    place = f"{a} is {abs(z):.1f} standard deviations {'dear' if z > 0 else 'cheap'} against {b}"
    if related and (broken_bars := spread.test.broken_bars[-1]):
        since = window.returns[-broken_bars:]
        change = describe_break(a, b, since, spread.reference)
        return Verdict.BROKEN, f"{change}, over the last {len(since)} bars. {place}."
    if not reverts:
        return Verdict.UNSTABLE, (
            f"The spread of {a} against {b} has not kept returning to a mean (p = {spread.coint_p:.2f}), "
            "so its z-score promises nothing."
        )
    if not spread.moves_together:
        return Verdict.UNSTABLE, f"The spread keeps to a range, but {b} hedges little of what {a} does."
    if abs(z) >= _RUNAWAY_Z:
        return Verdict.BROKEN, f"{place}, much further than a spread that still reverts would go."
    if abs(z) >= STRETCHED_Z:
        return Verdict.STRETCHED, f"{place}, and still follows it from bar to bar."
    return Verdict.IN_LINE, f"{place}, within the usual range, and follows it from bar to bar."
