"""Takes a position through the bars that it has not seen. Its state and its alerts both come from here."""

import math
from collections.abc import Collection
from copy import copy

import numpy as np
from msgspec.structs import replace

from models.pairs.relation import follow_relation, fresh_state
from models.quality import is_new_series
from services.book.bars import BookBars
from services.book.funding import accrued
from services.book.position_rules import RuleCheck
from services.core.alerts import Alert
from services.core.book import HedgeTest, PositionState, PriceProblem
from services.core.events.market import BadClose, Split
from services.core.positions import FrozenSpread, Position
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS

PATIENT_BARS = 3
"""A leg's late candle is awaited for this long. From then on its last price stands in."""

_SHORTEST_SILENCE_MS = 15 * MINUTE_MS
_LONGEST_SILENCE_BARS = 24
_FROZEN_BARS, _FROZEN_MS = 24, 6 * HOUR_MS
_DESCRIBED_BARS = 24
_JUMP = 0.08
"""No smaller move is a split, or the way into or out of a bad close."""


def first_state(position: Position) -> PositionState:
    """A position's state at the close of its bar of entry."""
    closed_ms, spread = position.opened_ms + position.interval_ms, position.spread
    state = PositionState(position.name, position.opened_ms, closed_ms)
    if spread:
        state.z, state.hedge = spread.opened_z, HedgeTest(closed_ms)
    return state


def follow(
    position: Position, state: PositionState, bars: BookBars, acknowledged: Collection[str] = ()
) -> list[Alert]:
    """Advance `state` to the newest bar, and return the alerts on the way."""
    return _Follower(position, state, bars, acknowledged).run()


def mark_spread(position: Position, state: PositionState) -> tuple[float, float] | None:
    """Set the z-score from the state's prices, and return the prices of the spread's two sides."""
    spread = position.spread
    if spread is None or not all(asset in state.prices for asset in spread.assets):
        return None
    sides = spread.a.price(state.prices), spread.b.price(state.prices)
    state.z = float(spread.reference.z_scores(np.array([sides]))[0])
    return sides


class _Follower:
    def __init__(
        self, position: Position, state: PositionState, bars: BookBars, acknowledged: Collection[str]
    ) -> None:
        self._position, self._state, self._bars = position, state, bars
        self._interval_ms = bars.prices.interval_ms
        self._check = RuleCheck(position, state, acknowledged)

    def run(self) -> list[Alert]:
        state, bars = self._state, self._bars
        self._take_funding()
        if state.revision != self._position.revision:
            self._begin_revision()
        latest: dict[str, float] = {}
        waited, time_ms = 0, state.bar_ms
        lacking: tuple[str, ...] = ()
        for time_ms, closes in bars.after(state.closed_ms, self._position.assets):
            latest |= closes
            lacking = tuple(asset for asset in self._needed(time_ms) if asset not in closes)
            waited += 1
            # A bar that is passed over is looked at again next time, when its candles may have come.
            if not lacking or (closes and state.silent_bars + waited >= PATIENT_BARS):
                self._take_bar(time_ms, latest, lacking, waited)
                latest, waited = {}, 0
        if gone := self._gone(time_ms):
            state.problem = PriceProblem("gone", gone)
        elif waited:
            state.problem = self._silence(lacking, state.silent_bars + waited) or state.problem
        self._check.prices(time_ms)
        return self._check.alerts

    def _begin_revision(self) -> None:
        """Check a new or changed position at once, without waiting for a bar."""
        position, state = self._position, self._state
        if not state.prices:
            entry = next(self._bars.after(state.closed_ms - 1, position.assets), None)
            state.prices = entry[1] if entry and entry[0] < state.closed_ms else {}
        if (sides := mark_spread(self._position, state)) and state.hedge and not state.bars:
            state.hedge.prices = sides
        self._check.revise()

    def _needed(self, time_ms: int) -> list[str]:
        """The assets that must have a price in that bar."""
        legs = self._position.legs_at(time_ms + self._interval_ms - 1)
        return [leg.asset for leg in legs if leg.quantity] if legs else list(self._position.assets)

    def _gone(self, time_ms: int) -> tuple[str, ...]:
        return self._bars.gone_among(self._needed(time_ms))

    def _take_bar(self, time_ms: int, closes: dict[str, float], lacking: tuple[str, ...], bars: int) -> None:
        """Advance to this bar. `closes` are the newest of the last `bars`, and `lacking` has none in it."""
        state, spread = self._state, self._position.spread
        paused = state.silent_bars + bars > PATIENT_BARS
        jumped = [
            each for each, price in closes.items() if abs(price / state.prices.get(each, price) - 1) > _JUMP
        ]
        was_bad = any(isinstance(self._bars.repairs.get((state.bar_ms, each)), BadClose) for each in jumped)
        doubted = self._split(time_ms, jumped) or self._take_prices(closes, paused)
        silence = state.silent_bars + bars - (not lacking)
        state.bar_ms, state.closed_ms, state.bars = time_ms, time_ms + self._interval_ms, state.bars + 1
        state.silent_bars = silence if lacking else 0
        if not lacking:
            state.longest_silence = max(state.longest_silence, silence)
        problem = doubted or self._silence(lacking, state.silent_bars) or self._frozen(time_ms)
        if problem or not (lacking or (state.problem and self._gone(time_ms))):
            state.problem = problem
        self._take_funding()
        if was_bad:
            self._undo_bad_close()
        state.before_last_jump = copy(state.hedge) if jumped else None
        self._check.prices(time_ms)
        if spread and (sides := mark_spread(self._position, state)):
            fresh = not doubted and all(asset in closes for asset in spread.assets)
            self._test_hedge(spread, sides if fresh else None)
        # A doubted price must not fire a rule, and nor must the other legs' moves against its last one.
        if not doubted:
            self._check.rules()

    def _undo_bad_close(self) -> None:
        """Take the last bar out of the hedge's test, and withdraw what it raised."""
        state = self._state
        if earlier := state.before_last_jump:
            state.hedge = replace(earlier, prices=None)
        self._check.withdraw(state.bars - 1)

    def _split(self, time_ms: int, jumped: list[str]) -> PriceProblem | None:
        """Report a stock split. It is never cleared, as the quantities recorded are no longer those held."""
        if (problem := self._state.problem) and problem.cause == "split":
            return problem
        split = tuple(each for each in jumped if isinstance(self._bars.repairs.get((time_ms, each)), Split))
        return PriceProblem("split", split) if split else None

    def _take_prices(self, closes: dict[str, float], paused: bool) -> PriceProblem | None:
        """Take the closes, unless one is on another scale, as after a redenomination or in a bad candle."""
        state = self._state
        paused |= state.problem is not None and state.problem.cause == "other_scale"
        for asset, price in closes.items():
            ratio, earlier = price / state.prices.get(asset, price), state.before_jump.get(asset)
            if is_new_series(ratio, paused) and (
                earlier is None or is_new_series(price / earlier, paused=True)
            ):
                return PriceProblem("other_scale", (asset,), ratio=ratio)
        for asset, price in closes.items():
            last = state.prices.get(asset)
            if last and is_new_series(price / last, paused=True):
                state.before_jump[asset] = last
            state.unchanged_bars[asset] = state.unchanged_bars.get(asset, 0) + 1 if price == last else 0
            state.prices[asset] = price
        return None

    def _silence(self, lacking: tuple[str, ...], bars: int) -> PriceProblem | None:
        """Report prices that have been missing for long: for a thin coin, far longer than its usual pause."""
        usual = min(2 * self._state.longest_silence, _LONGEST_SILENCE_BARS)
        limit = max(PATIENT_BARS, _SHORTEST_SILENCE_MS / self._interval_ms, usual)
        return PriceProblem("no_prices", lacking, bars) if bars >= limit else None

    def _frozen(self, time_ms: int) -> PriceProblem | None:
        limit, unchanged = max(_FROZEN_BARS, _FROZEN_MS / self._interval_ms), self._state.unchanged_bars
        if max(unchanged.values(), default=0) < limit:
            return None
        frozen = tuple(asset for asset in self._needed(time_ms) if unchanged.get(asset, 0) >= limit)
        return PriceProblem("frozen", frozen, unchanged[frozen[0]]) if frozen else None

    def _take_funding(self) -> None:
        """Count new payments, unless a price is on another scale: each is counted only once."""
        state = self._state
        if self._bars.prices.funding and not (state.problem and state.problem.cause == "other_scale"):
            state.funding = accrued(self._position, state.funding, self._bars, state.closed_ms)

    def _test_hedge(self, spread: FrozenSpread, prices: tuple[float, float] | None) -> None:
        """Advance the break test on the position's own interval. Shorter bars are joined, longer skipped."""
        test, own_ms = self._state.hedge, self._position.interval_ms
        if test is None or (elapsed_ms := self._state.closed_ms - test.closed_ms) < 0.9 * own_ms:
            return
        follows = elapsed_ms <= 1.5 * own_ms or DAY_MS <= own_ms == self._interval_ms
        before, test.prices, test.closed_ms = test.prices, prices, self._state.closed_ms
        if not (follows and before and prices):
            return
        moves = math.log(prices[0] / before[0]), math.log(prices[1] / before[1])
        memory = np.array(test.memory) if test.memory else fresh_state()
        result = follow_relation(np.array([moves]), spread.reference.relation, memory)
        test.memory, test.returns = memory.tolist(), [*test.returns[1 - _DESCRIBED_BARS :], moves]
        test.broken = bool(result.broken_bars[0])
        self._check.hedge(spread, test)
