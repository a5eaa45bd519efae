"""One judgement of a pair."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

import numpy as np

from models.arrays import Floats
from models.pairs.cointegration import engle_granger, p_values
from models.pairs.relation import RelationTest, follow_relation
from models.pairs.spread import Reference
from services.desk.defaults import FEWEST_BARS, LAGS, MOST_BARS_BEHIND, RECENT_BARS, STRETCHED_Z
from services.desk.fitting import fit_spreads, fit_usual_relation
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


class Finding(Enum):
    """The ground for a verdict."""

    NO_RECENT_PRICE = auto()
    FEW_BARS = auto()
    A_STUCK = auto()
    B_STUCK = auto()
    FEW_MOVES = auto()
    ONE_SERIES = auto()
    BREAK = auto()
    NO_REVERSION = auto()
    NO_HEDGE = auto()
    RUNAWAY = auto()
    STRETCHED = auto()
    IN_LINE = auto()


_VERDICTS = {
    Finding.ONE_SERIES: Verdict.IN_LINE,
    Finding.BREAK: Verdict.BROKEN,
    Finding.NO_REVERSION: Verdict.UNSTABLE,
    Finding.NO_HEDGE: Verdict.UNSTABLE,
    Finding.RUNAWAY: Verdict.BROKEN,
    Finding.STRETCHED: Verdict.STRETCHED,
    Finding.IN_LINE: Verdict.IN_LINE,
}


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
    window: PairWindow
    finding: Finding
    spread: Spread | None = None

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS.get(self.finding, Verdict.TOO_LITTLE)


def judge(window: PairWindow) -> Judgement:
    """Fit the pair's spread, test its newest bars for a break, and give the verdict."""
    if lack := _lack_of_data(window):
        return Judgement(window, lack)
    logs = np.log(window.closes)
    whole, before = engle_granger(logs, _A, _B, LAGS), fit_spreads(logs, _A, _B)
    relation = fit_usual_relation(window.returns)
    if relation is None:
        return Judgement(window, Finding.FEW_MOVES)
    if np.isnan(before.stat[0]):
        return Judgement(window, Finding.ONE_SERIES)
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
    return Judgement(window, _weigh(spread), spread)


def _lack_of_data(window: PairWindow) -> Finding | None:
    if window.bars_behind > MOST_BARS_BEHIND:
        return Finding.NO_RECENT_PRICE
    if len(window) < FEWEST_BARS:
        return Finding.FEW_BARS
    still = (window.closes[-1] == window.closes[-2]) & np.isnan(window.returns[-1])
    for finding, stuck, closes in zip(
        (Finding.A_STUCK, Finding.B_STUCK), still, window.closes.T, strict=True
    ):
        if stuck or not np.ptp(closes[-MOST_BARS_BEHIND:]):
            return finding
    return None


def _weigh(spread: Spread) -> Finding:
    reverts = np.fmin(spread.coint_p, spread.reference_p) <= _STABLE_P
    related = (reverts and spread.moves_together) or abs(spread.reference_correlation) >= _CLOSE_CORRELATION
    if related and spread.test.broken_bars[-1]:
        return Finding.BREAK
    if not reverts:
        return Finding.NO_REVERSION
    if not spread.moves_together:
        return Finding.NO_HEDGE
    if abs(spread.z) >= _RUNAWAY_Z:
        return Finding.RUNAWAY
    return Finding.STRETCHED if abs(spread.z) >= STRETCHED_Z else Finding.IN_LINE
