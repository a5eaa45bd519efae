"""Holds a position's state against its rules, and raises its alerts."""

from collections.abc import Collection
from typing import Literal

import numpy as np

from models.pairs.levels import Level, overshoot
from models.pairs.relation import relation_change
from services.book.latches import is_newly_reached, release
from services.book.review import profit_of, valuation
from services.core.alerts import Alert, Severity
from services.core.book import HedgeTest, Latch, PositionState
from services.core.events.book import (
    BookEvent,
    HedgeBroken,
    LossGrew,
    StopCrossed,
    TargetReached,
    TroubleOver,
    Unwatched,
    Valuation,
)
from services.core.positions import FrozenSpread, Position

_Z_MARGIN = 1.0
"""How far the spread must move away from a level before that can alert again."""
_MONEY_MARGIN = 0.25
"""The same for an amount, as a share of it."""
_SMALLEST_LOSS = 0.005
"""As a share of the stake. The doubling of a smaller loss is noise."""
_STOPS = ("stop", "stop_loss")

_Target = Literal["entry", "exit", "take_profit", "time_limit"]


class RuleCheck:
    """Checks one position's state, and gathers its `alerts`. Checking it twice raises nothing new."""

    def __init__(self, position: Position, state: PositionState, acknowledged: Collection[str]) -> None:
        self._position, self._state, self._acknowledged = position, state, acknowledged
        self.alerts: list[Alert] = []

    def revise(self) -> None:
        """Take in a new or changed position. A rule that was changed starts afresh."""
        position, state, rules = self._position, self._state, self._position.rules
        levels = {
            "entry": rules.levels.entry,
            "exit": rules.levels.exit,
            "stop": rules.levels.stop,
            "stop_loss": rules.stop_loss,
            "take_profit": rules.take_profit,
            "time_limit": rules.time_limit_ms,
        }
        state.latches = {
            rule: latch
            for rule, latch in state.latches.items()
            if levels.get(rule, latch.level) == latch.level
        }
        state.name, state.revision, state.stop_incident = position.name, position.revision, self._open_stop()
        self.rules(newly_set=True)

    def rules(self, newly_set: bool = False) -> None:
        """Check the stops, levels, target and time limit.

        When `newly_set`, a stop that is already passed alerts, but an entry or an exit waits to be crossed.
        """
        position, state, rules = self._position, self._state, self._position.rules
        # Against a close from before the trade, a fill would show a profit or a loss that was never made.
        is_priced = self._is_after_trade() and not position.is_star
        profit = profit_of(position.legs_at(self._fills_until_ms()), state) if is_priced else None
        if not (newly_set or self._is_after_trade()):
            return
        self._check_stops(profit)
        if profit is not None:
            self._check_growing_loss(-profit)
        if state.z is not None:
            self._check_entry_and_exit(state.z, newly_set)
        if (target := rules.take_profit) and profit is not None:
            self._check_target("take_profit", target, profit - target, _MONEY_MARGIN * target)
        if limit_ms := rules.time_limit_ms:
            held_ms = state.closed_ms - position.opened_ms - position.interval_ms
            self._check_target("time_limit", limit_ms, held_ms - limit_ms, 0)

    def prices(self, time_ms: int) -> None:
        """Report that the position can no longer be watched, or can be again."""
        problem, latch = self._state.problem, self._state.latches.get("unwatched")
        if problem and not latch:
            incident = self._latch("unwatched", time_ms)
            self._raise(Unwatched(self._valuation(), problem), Severity.MAJOR, incident, time_ms)
        elif latch and not problem:
            self._resolve("unwatched", self._state.latches.pop("unwatched"), Severity.MAJOR)

    def hedge(self, spread: FrozenSpread, test: HedgeTest) -> None:
        """Report that the hedge has broken, or has recovered."""
        latch, relation = self._state.latches.get("hedge"), spread.reference.relation
        if test.broken and not latch:
            slope, noise = relation_change(np.array(test.returns), relation)
            event = HedgeBroken(
                self._valuation(), (spread.a.name, spread.b.name), relation.slope, slope, noise
            )
            severity = Severity.CRITICAL if event.position.profit < 0 else Severity.MAJOR
            self._raise(event, severity, self._latch("hedge", self._state.bar_ms))
        elif latch and not test.broken:
            self._resolve("hedge", self._state.latches.pop("hedge"), Severity.INFO)

    def withdraw(self, bar: int) -> None:
        """Unlatch the rules that the close of that bar met, and say that their alerts were false."""
        state = self._state
        false = {rule: latch for rule, latch in state.latches.items() if latch.bar == bar and latch.incident}
        for rule in ("unwatched", "time_limit"):
            false.pop(rule, None)
        state.latches = {rule: latch for rule, latch in state.latches.items() if rule not in false}
        for incident in {latch.incident for latch in false.values()} - {self._open_stop()}:
            state.stop_incident = None if incident == state.stop_incident else state.stop_incident
            self._raise(TroubleOver(self._valuation(), "bad_close"), Severity.MAJOR, incident)

    def _check_stops(self, profit: float | None) -> None:
        """Check both stops. The second to be crossed escalates the first's incident, if not acknowledged."""
        state, rules, spread = self._state, self._position.rules, self._position.spread
        stops: dict[str, tuple[float, float, float]] = {}
        if spread and state.z is not None and (level := rules.levels.stop) is not None:
            stops["stop"] = level, overshoot("stop", level, state.z, spread.losing_side), _Z_MARGIN
        if (limit := rules.stop_loss) and profit is not None:
            stops["stop_loss"] = limit, -profit - limit, _MONEY_MARGIN * limit
        self._end_acknowledged_stops()
        incident = self._open_stop()
        if incident is None or incident in self._acknowledged:
            incident = self._incident("stop", state.bar_ms)
            while incident in self._acknowledged:
                incident += "+"
        crossed = {
            rule: level
            for rule, (level, past, _) in stops.items()
            if self._reach(rule, level, past, incident)
        }
        if crossed:
            state.stop_incident = incident
            state.latches.pop("loss", None)
            event = StopCrossed(self._valuation(), crossed.get("stop"), crossed.get("stop_loss"))
            self._raise(event, Severity.CRITICAL, incident)
        for rule, (_, past, margin) in stops.items():
            if latch := self._release(rule, past, margin):
                self._end_stop(latch)

    def _check_growing_loss(self, loss: float) -> None:
        """While a stop is latched, alert each time that the loss doubles. The latch holds the last loss."""
        state = self._state
        if self._open_stop() is None:
            state.latches.pop("loss", None)
            return
        last = state.latches.setdefault("loss", Latch(None, loss, state.bars, reached=False))
        past = loss - 2 * max(last.level, _SMALLEST_LOSS * self._position.stake)
        if self._is_confirmed("loss", past) and past >= 0:
            incident = self._incident("loss", state.bar_ms)
            state.latches["loss"] = Latch(incident, loss, state.bars, reached=False)
            self._raise(LossGrew(self._valuation(), -last.level), Severity.CRITICAL, incident)

    def _end_acknowledged_stops(self) -> None:
        """Unlatch an acknowledged stop once the price is back inside, so that the next crossing alerts."""
        latches = self._state.latches
        for rule in _STOPS:
            if (latch := latches.get(rule)) and not latch.reached and latch.incident in self._acknowledged:
                self._end_stop(latches.pop(rule))

    def _end_stop(self, latch: Latch) -> None:
        if all(each.incident != latch.incident for each in self._state.latches.values()):
            self._resolve("stop", latch, Severity.INFO)

    def _is_after_trade(self) -> bool:
        return self._state.closed_ms > self._position.traded_ms

    def _check_entry_and_exit(self, z: float, newly_set: bool) -> None:
        position, levels = self._position, self._position.rules.levels
        side = position.spread.losing_side if position.spread else 0
        if levels.entry is not None:
            self._check_level("entry", levels.entry, z, side, newly_set)
        if levels.exit is None:
            return
        if not position.is_star or levels.entry is None:
            self._check_level("exit", levels.exit, z, side, newly_set)
            return
        self._follow_star(z, levels.entry, levels.exit)

    def _follow_star(self, z: float, entry: float, exit_: float) -> None:
        """Alert on a star's exit, but only after it has reached its entry."""
        state = self._state
        if state.side and overshoot("exit", exit_, z, state.side) >= 0:
            state.side = 0
            state.latches.pop("exit", None)
            self._check_target("exit", exit_, 0.0, _Z_MARGIN)
        if overshoot("entry", entry, z, 0) >= 0:
            state.side = 1 if z > 0 else -1

    def _check_level(self, rule: Level, level: float, z: float, side: int, newly_set: bool) -> None:
        assert rule != "stop"
        self._check_target(rule, level, overshoot(rule, level, z, side), _Z_MARGIN, silent=newly_set)

    def _check_target(
        self, rule: _Target, level: float, past: float, margin: float, silent: bool = False
    ) -> None:
        state = self._state
        incident = None if silent else self._incident(rule, state.bar_ms)
        if self._reach(rule, level, past, incident):
            self._raise(TargetReached(self._valuation(), rule, level), Severity.MAJOR, incident)
        self._release(rule, past, margin)

    def _reach(self, rule: str, level: float, past: float, incident: str | None) -> bool:
        return self._is_confirmed(rule, past) and is_newly_reached(self._state, rule, level, past, incident)

    def _is_confirmed(self, rule: str, past: float) -> bool:
        """A close needs no second reading."""
        return True

    def _release(self, rule: str, past: float, margin: float) -> Latch | None:
        return release(self._state, rule, past, margin)

    def _open_stop(self) -> str | None:
        latches = self._state.latches
        return next((latches[rule].incident for rule in _STOPS if rule in latches), None)

    def _valuation(self) -> Valuation:
        return valuation(self._position, self._state, self._fills_until_ms())

    def _fills_until_ms(self) -> int:
        return self._state.closed_ms - 1

    def _incident(self, rule: str, time_ms: int) -> str:
        """A new incident's id. It holds the revision, as a changed rule can be met again in one bar."""
        return f"{self._position.incident_prefix}{rule}:{time_ms}:{self._position.revision}"

    def _latch(self, rule: str, time_ms: int) -> str:
        incident = self._incident(rule, time_ms)
        self._state.latches[rule] = Latch(incident, 0.0, self._state.bars)
        return incident

    def _resolve(
        self, trouble: Literal["stop", "hedge", "unwatched"], latch: Latch, severity: Severity
    ) -> None:
        self._raise(TroubleOver(self._valuation(), trouble), severity, latch.incident)

    def _raise(
        self, event: BookEvent, severity: Severity, incident: str | None, time_ms: int | None = None
    ) -> None:
        position = self._position
        held = not position.is_star
        self.alerts.append(
            Alert(
                self._state.bar_ms if time_ms is None else time_ms,
                event,
                severity=severity if held else min(severity, Severity.MINOR),
                incident=incident,
                related=position.assets,
                held=held,
            )
        )
