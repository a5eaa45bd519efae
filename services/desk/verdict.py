"""A pair's verdict: in line, stretched or broken, with the finding and the figures behind it."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

import numpy as np

from models.arrays import Floats
from models.pairs.cointegration import Cointegration, engle_granger, p_values
from models.pairs.relation import RelationTest, follow_relation
from models.pairs.spread import Reference
from services.core.costs import Costs
from services.core.positions import FrozenSpread
from services.desk.defaults import FEWEST_BARS, LAGS, MOST_BARS_BEHIND, RECENT_BARS, RUNAWAY_Z, STRETCHED_Z
from services.desk.fitting import fit_spreads, fit_usual_relation
from services.desk.obstacles import LegTable, is_stuck, move_together, obstacles
from services.desk.odds import pair_odds
from services.desk.scanner import PairScreen
from services.desk.statuses import Obstacle
from services.desk.windows import PairWindow, RecentMarket

_STABLE_P = 0.05
_CLOSE_CORRELATION = 0.5
_A, _B = np.array([0]), np.array([1])


class Verdict(StrEnum):
    IN_LINE = "in line"
    STRETCHED = "stretched, relation intact"
    BROKEN = "stretched, but the relation has broken"
    UNSTABLE = "no stable relation"
    NOT_TRADEABLE = "not tradeable"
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
    OBSTACLE = auto()
    """The pair passes by itself, but the scanner finds it no trade."""
    STRETCHED = auto()
    IN_LINE = auto()


_VERDICTS = {
    Finding.ONE_SERIES: Verdict.IN_LINE,
    Finding.BREAK: Verdict.BROKEN,
    Finding.NO_REVERSION: Verdict.UNSTABLE,
    Finding.NO_HEDGE: Verdict.UNSTABLE,
    Finding.RUNAWAY: Verdict.BROKEN,
    Finding.OBSTACLE: Verdict.NOT_TRADEABLE,
    Finding.STRETCHED: Verdict.STRETCHED,
    Finding.IN_LINE: Verdict.IN_LINE,
}


@dataclass(frozen=True, eq=False)
class Spread:
    """A pair's spread, fitted on the window less its recent bars. `coint_stat` covers the whole window."""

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
    p_target: float
    """NaN unless the spread is stretched."""
    p_stop: float

    @property
    def z(self) -> float:
        return float(self.z_scores[-1])


@dataclass(frozen=True, eq=False)
class Judgement:
    window: PairWindow
    finding: Finding
    spread: Spread | None = None
    obstacle: Obstacle | None = None
    """The scanner's status. None without a spread, or where the pair was judged apart from its market."""
    pairs_tried: int = 0
    """Known where it is their number that makes the pair's test too weak."""

    @property
    def verdict(self) -> Verdict:
        if self.obstacle is Obstacle.BROKEN:
            return Verdict.BROKEN
        return _VERDICTS.get(self.finding, Verdict.TOO_LITTLE)


def judge(window: PairWindow, lags: int = LAGS) -> Judgement:
    """Judge a pair by itself: fit its spread, and test its newest bars for a break."""
    if lack := _lack_of_data(window):
        return Judgement(window, lack)
    whole, before = _tests(window, lags)
    relation = fit_usual_relation(window.returns)
    if relation is None:
        return Judgement(window, Finding.FEW_MOVES)
    if np.isnan(before.stat[0]):
        return Judgement(window, Finding.ONE_SERIES)
    reference = Reference(
        float(before.hedge_ratio[0]), float(before.intercept[0]), float(before.spread_sd[0]), relation
    )
    p_target, p_stop = pair_odds(np.log(window.closes), _A, _B, before)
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
        p_target=float(p_target[0]),
        p_stop=float(p_stop[0]),
    )
    return Judgement(window, _finding_alone(spread), spread)


def judge_in_market(screen: PairScreen, a: str, b: str, costs: Costs) -> Judgement:
    """Judge a pair as the scanner does: it is in line or stretched if, and only if, it is tradeable.

    The spread is that of `a` against `b`. The status is the same whichever of them is named first.
    """
    window = screen.market.window(a, b)
    alone = judge(window, screen.lags)
    if alone.spread is None:
        return alone
    # The scanner puts names in order. A basket is always the leg that explains.
    scanned = min(window, window.swapped(), key=lambda each: (len(each.baskets[0].assets), each.a))
    test, fit = _tests(scanned, screen.lags)
    p = p_values(np.nan_to_num(test.stat))
    # A pair that fails by itself saves testing all the others.
    chance = bool(p[0] > _STABLE_P or p[0] > screen.chance_line)
    market = screen.market
    columns = [list(map(market.prices.column, basket.assets)) for basket in scanned.baskets]
    pegged, coarse = (
        np.array([flags[leg].any() for leg in columns]) for flags in (market.pegged, market.coarse)
    )
    legs = LegTable(np.log(scanned.closes), scanned.returns, pegged, coarse)
    obstacle = Obstacle(obstacles(legs, _A, _B, test, fit, np.array([chance]), costs)[0])
    if obstacle is Obstacle.NONE:
        finding = _finding_by_z(alone.spread)
    elif alone.finding in (Finding.IN_LINE, Finding.STRETCHED):
        finding = Finding.OBSTACLE
    else:
        finding = alone.finding
    tried = screen.pairs if chance and p[0] <= _STABLE_P else 0
    return replace(alone, finding=finding, obstacle=obstacle, pairs_tried=tried)


def as_frozen(judgement: Judgement, market: RecentMarket, frozen: FrozenSpread) -> Judgement:
    """Put a position's spread, as it was frozen at entry, in place of the one fitted now."""
    window = market.basket_window(frozen.a, frozen.b)
    if judgement.spread is None:
        return judgement
    reference, z_scores = frozen.reference, frozen.reference.z_scores(window.closes)
    spread = replace(judgement.spread, reference=reference, z_scores=z_scores, p_target=np.nan, p_stop=np.nan)
    return replace(judgement, window=window, spread=spread)


def _tests(window: PairWindow, lags: int) -> tuple[Cointegration, Cointegration]:
    """The test of the whole window, and the fit of the spread."""
    logs = np.log(window.closes)
    return engle_granger(logs, _A, _B, lags), fit_spreads(logs, _A, _B, lags)


def _lack_of_data(window: PairWindow) -> Finding | None:
    if window.bars_behind > MOST_BARS_BEHIND:
        return Finding.NO_RECENT_PRICE
    if len(window) < FEWEST_BARS:
        return Finding.FEW_BARS
    a_stuck, b_stuck = is_stuck(np.log(window.closes), window.returns)
    return Finding.A_STUCK if a_stuck else Finding.B_STUCK if b_stuck else None


def _finding_alone(spread: Spread) -> Finding:
    """The first finding that applies to the pair, apart from its market."""
    reverts = np.fmin(spread.coint_p, spread.reference_p) <= _STABLE_P
    related = (reverts and spread.moves_together) or abs(spread.reference_correlation) >= _CLOSE_CORRELATION
    if related and spread.test.broken_bars[-1]:
        return Finding.BREAK
    if not reverts:
        return Finding.NO_REVERSION
    if not spread.moves_together:
        return Finding.NO_HEDGE
    if abs(spread.z) >= RUNAWAY_Z:
        return Finding.RUNAWAY
    return _finding_by_z(spread)


def _finding_by_z(spread: Spread) -> Finding:
    return Finding.STRETCHED if abs(spread.z) >= STRETCHED_Z else Finding.IN_LINE
