"""Holds the book against quotes, so that its stops and levels need not wait for a close.

A rule must be met in two readings in a row, so one stray quote fires nothing. It is then latched as at a
close, so the close does not repeat it. Only closes release a latch, and only closes test a hedge.
"""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from models.quality import is_new_series
from services.book.bars import BookBars
from services.book.follower import mark_spread
from services.book.position_rules import RuleCheck
from services.book.review import BookView, valuation
from services.book.watches import level_alerts
from services.core.alerts import Alert
from services.core.book import Latch, Measure, PositionState, Watch, WatchState
from services.core.events.book import Valuation
from services.core.positions import Position
from services.core.quotes import LiveQuotes

_State = TypeVar("_State", bound=WatchState)
Met = dict[str, bool]
"""For each rule that a reading was held against, whether it met it."""


def at_quotes(
    position: Position, state: PositionState, bars: BookBars, quotes: LiveQuotes
) -> PositionState | None:
    """Copy the state to the quotes' prices; the copy shares its latches. None unless the quotes price it.

    All legs must come from one reading, or a move of the whole market would look like one of the spread. A
    leg that is gone keeps its last price, as at a close.
    """
    assets = [leg.asset for leg in position.held] or position.assets
    trading = [asset for asset in assets if asset not in bars.gone]
    if not (reading := quotes.reading(trading, after_ms=state.closed_ms)):
        return None
    time_ms, prices = reading
    if any(
        _is_faulty(quotes, [asset], price / state.prices.get(asset, price)) for asset, price in prices.items()
    ):
        return None
    live = _moved_to(state, time_ms, bars.prices.interval_ms)
    live.prices = state.prices | prices
    mark_spread(position, live)
    return live


def quoted_valuation(position: Position, live: PositionState) -> Valuation:
    return replace(valuation(position, live), quoted_ms=live.closed_ms)


def view_at_quotes(
    view: BookView, states: Mapping[str, PositionState], bars: BookBars, quotes: LiveQuotes
) -> BookView | None:
    """`view` with each position valued at the quotes since its newest close. None if no position has any."""
    reviews = tuple(
        dataclasses.replace(each, valuation=quoted_valuation(each.position, live))
        if (live := at_quotes(each.position, states[each.position.id], bars, quotes))
        else each
        for each in view.reviews
    )
    is_quoted = any(each.valuation.quoted_ms for each in reviews)
    return dataclasses.replace(view, reviews=reviews) if is_quoted else None


class QuoteWatcher:
    """Checks rules against readings of the quotes. Call `begin` before each reading, and give it once."""

    def __init__(self) -> None:
        self._before: dict[object, Met] = {}
        self._now: dict[object, Met] = {}

    def begin(self) -> None:
        self._before, self._now = self._now, {}

    def position(
        self,
        position: Position,
        state: PositionState,
        live: PositionState,
        acknowledged: Collection[str] = (),
    ) -> list[Alert]:
        """Check a position's rules on `live`, its state `at_quotes`, and latch in `state` what they raise."""
        check = _QuoteCheck(
            position, live, acknowledged, self._confirmation((position.id, position.revision))
        )
        check.rules()
        state.stop_incident = live.stop_incident
        return check.alerts

    def watch(self, watch: Watch, state: WatchState, interval_ms: int, quotes: LiveQuotes) -> list[Alert]:
        """Check a price or a ratio rule. Other measures wait for the close."""
        reading = quotes.reading(watch.assets, after_ms=state.closed_ms)
        if watch.measure not in (Measure.PRICE, Measure.RATIO) or not reading:
            return []
        time_ms, prices = reading
        value = watch.value_at(prices)
        if _is_faulty(quotes, watch.assets, value / (state.value or value)):
            return []
        if not self._confirmation(watch.id).agrees("level", past := watch.overshoot(value)):
            return []
        return level_alerts(watch, _moved_to(state, time_ms, interval_ms), value, past, time_ms)

    def _confirmation(self, key: object) -> "_Confirmation":
        return _Confirmation(self._before.get(key, {}), self._now.setdefault(key, {}))


class _Confirmation:
    def __init__(self, before: Met, now: Met) -> None:
        self._before, self._now = before, now

    def agrees(self, rule: str, overshoot: float) -> bool:
        """Whether the last reading was on the same side of the rule's level as this one."""
        self._now[rule] = overshoot >= 0
        return self._before.get(rule) == self._now[rule]


class _QuoteCheck(RuleCheck):
    """A `RuleCheck` that needs two readings to agree, and releases no latch."""

    def __init__(
        self,
        position: Position,
        live: PositionState,
        acknowledged: Collection[str],
        confirmation: _Confirmation,
    ) -> None:
        super().__init__(position, live, acknowledged)
        self._confirmation = confirmation

    def _is_confirmed(self, rule: str, past: float) -> bool:
        return self._confirmation.agrees(rule, past)

    def _release(self, rule: str, past: float, margin: float) -> Latch | None:
        return None

    def _is_after_trade(self) -> bool:
        return True

    def _follow_star(self, z: float, entry: float, exit_: float) -> None:
        """Do nothing: only closes move a star between its entry and its exit."""

    def _valuation(self) -> Valuation:
        return quoted_valuation(self._position, self._state)


def _is_faulty(quotes: LiveQuotes, assets: Sequence[str], over_close: float) -> bool:
    return is_new_series(over_close, paused=False) or quotes.is_stuck(assets, over_close)


def _moved_to(state: _State, time_ms: int, interval_ms: int) -> _State:
    """A copy that stands in the open bar, as though that had closed at `time_ms`."""
    bars_ahead = (time_ms - state.closed_ms) // interval_ms + 1
    return replace(
        state, bar_ms=time_ms - time_ms % interval_ms, closed_ms=time_ms, bars=state.bars + bars_ahead
    )
