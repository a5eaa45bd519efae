"""Follows each position bar by bar, and raises its `pair` alerts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from models.arrays import Floats, Ints, Mask
from models.pairs.relation import BREAK_EVIDENCE, follow_relation, fresh_state
from models.pairs.spread import complete_rows
from services.core.alerts import Alert, Kind, Severity
from services.core.errors import UserError
from services.core.events.base import StoredSentence
from services.core.positions import Leg, Levels, Position, new_id
from services.core.prices import Prices
from services.core.times import interval_name
from services.desk.verdict import judge
from services.desk.windows import pair_window
from services.engine.history import History, Standing
from services.wording.verdicts import describe_break, reason

_QUIET_BARS_TO_MEND = 48
_REARM_Z = 1.0
"""How far the spread must move away from a level before it can alert again..."""
_REARM_BARS = 12
"""...and how long after its last alert."""
_DESCRIBED_BARS = 24
_OTHER_SCALE = np.log(9)


class _Watch(msgspec.Struct):
    """All that is remembered of one position."""

    last_ms: int
    test: list[float]
    side: float
    """The sign that turns a z-score into a distance on the losing, or stretched, side."""
    resting: dict[str, int]
    """Levels that may not alert, with the bars left until they may be armed again."""
    broken_ms: int | None = None
    quiet_bars: int = 0
    ended: bool = False
    """A leg has become another series, to which the reference does not apply."""


class _Saved(msgspec.Struct):
    watches: dict[str, _Watch]
    version: int = 1


@dataclass(frozen=True, eq=False)
class Review:
    """A position from its entry to the newest bar, or from the oldest bar still loaded."""

    position: Position
    times: Ints
    z_scores: Floats
    profit: Floats | None
    """Before costs; None for a star."""
    status: str
    severity: Severity


def new_position(
    prices: Prices, a: str, b: str, opened_ms: int, levels: Levels, legs: tuple[Leg, Leg] | None = None
) -> Position:
    """Freeze the reference that the pair's report showed at `opened_ms`. `prices` end at the newest bar."""
    window = pair_window(prices.until(opened_ms), a, b)
    judgement = judge(window)
    if judgement.spread is None:
        raise UserError(f"{window.a}/{window.b} cannot be watched from that bar. {reason(judgement)}")
    return Position(
        id=new_id(),
        a=window.a,
        b=window.b,
        opened_ms=int(window.times[-1]),
        recorded_ms=int(prices.times[-1]),
        interval_ms=prices.interval_ms,
        reference=judgement.spread.reference,
        opened_z=judgement.spread.z,
        levels=levels,
        legs=legs,
    )


class PositionWatcher:
    """Call from one thread. The alerts do not depend on how the bars are batched."""

    def __init__(self, saved: bytes | None = None) -> None:
        """Without usable `saved` bytes, each position is replayed from its entry and alerts as before."""
        try:
            watches = msgspec.json.decode(saved or b"", type=_Saved).watches
        except msgspec.DecodeError:
            watches = {}
        self._watches = {key: w for key, w in watches.items() if len(w.test) == len(fresh_state())}

    def advance(self, positions: Sequence[Position], history: History) -> list[Alert]:
        """The alerts of the bars that each position has not seen, oldest first. Forgets all others."""
        self._watches = {p.id: self._watches.get(p.id) or _begin(p) for p in positions}
        alerts = [
            alert
            for position in positions
            for alert in _follow(position, self._watches[position.id], history)
            if alert.time_ms > position.recorded_ms
        ]
        return sorted(alerts, key=lambda alert: alert.time_ms)

    def save(self) -> bytes:
        return msgspec.json.encode(_Saved(self._watches))


def review(position: Position, history: History) -> Review:
    """Replays the position, so call it off the GUI thread."""
    nothing = np.empty(0)
    if not {position.a, position.b} <= set(history.assets):
        absent = "Not watched: a leg is not in the watchlist"
        return Review(position, history.times[:0], nothing, None, absent, Severity.MINOR)
    if not len(history) or history.times[-1] < position.opened_ms:
        return Review(
            position, history.times[:0], nothing, None, "Waiting for the bar of entry", Severity.INFO
        )
    watch = _begin(position)
    list(_follow(position, watch, history))
    since = history[history.bar_at(position.opened_ms) :]
    closes, _ = _closes(position, since)
    # A redenomination may lie among bars that are no longer loaded.
    if since.times[0] > position.opened_ms and abs(position.reference.spread(closes[:1])[0]) > _OTHER_SCALE:
        watch.ended, closes = True, closes * np.nan
    priced = complete_rows(closes)
    z_scores = position.reference.z_scores(closes[priced])
    profit = position.profit(closes[priced]) if position.legs else None
    status = _status(position, watch, z_scores[-1] if priced[-1] else None, history.interval_ms)
    return Review(position, since.times[priced], z_scores, profit, *status)


def _columns(position: Position, history: History) -> list[int]:
    return [history.assets.index(position.a), history.assets.index(position.b)]


def _closes(position: Position, history: History) -> tuple[Floats, Mask]:
    """The legs' closes, and the bars from which a leg is another series: those closes are NaN."""
    columns = _columns(position, history)
    closes, starts = history.closes[:, columns], history.standing[:, columns] == Standing.NEW_SERIES.value
    ended = np.logical_or.accumulate(starts[:, 0] | starts[:, 1])
    return np.where(ended[:, None], np.nan, closes), ended


def _begin(position: Position) -> _Watch:
    watch = _Watch(position.opened_ms, fresh_state().tolist(), position.adverse_side, {})
    distance = watch.side * position.opened_z
    watch.resting = {name: 0 for name, past in _past_levels(position, distance).items() if past >= 0}
    if not position.legs and position.levels.entry is not None and "entry" not in watch.resting:
        watch.resting["exit"] = 0
    return watch


def _follow(position: Position, watch: _Watch, history: History) -> Iterator[Alert]:
    first = int(np.searchsorted(history.times, watch.last_ms, side="right"))
    if watch.ended or first == len(history) or not {position.a, position.b} <= set(history.assets):
        return
    returns = history.returns[:, _columns(position, history)].astype(np.float64)
    closes, ended = _closes(position, history[first:])
    state = np.array(watch.test)
    evidence = follow_relation(returns[first:], position.reference.relation, state).evidence
    watch.last_ms = int(history.times[-1])
    if history.interval_ms == position.interval_ms:
        watch.test = state.tolist()
    # A hole, a frozen price or a bar without trades is no quote to act on.
    quoted = (np.abs(returns[first:]) > 0).all(axis=1)
    z_scores = position.reference.z_scores(closes)
    for row in np.flatnonzero(quoted | ended):
        bar, z = first + row, float(z_scores[row])
        time_ms = int(history.times[bar])
        if ended[row]:
            watch.ended = True
            reason = "is no longer watched: a leg was redenominated or relisted. Record it again."
            yield _alert(position, time_ms, "ended", f"{position.name} {reason}", Severity.MAJOR)
            return
        # The spread's levels hold at any interval, but the slope and noise of its returns do not.
        if history.interval_ms == position.interval_ms:
            recent = returns[max(bar + 1 - _DESCRIBED_BARS, 0) : bar + 1]
            yield from _test_relation(position, watch, time_ms, evidence[row], recent)
        yield from _cross_levels(position, watch, time_ms, z)


def _test_relation(
    position: Position, watch: _Watch, time_ms: int, evidence: float, recent: Floats
) -> Iterator[Alert]:
    watch.quiet_bars = watch.quiet_bars + 1 if evidence < BREAK_EVIDENCE / 2 else 0
    if watch.broken_ms is None and evidence >= BREAK_EVIDENCE:
        watch.broken_ms = time_ms
        change = describe_break(position.a, position.b, recent, position.reference)
        severity = Severity.CRITICAL if position.legs else Severity.MINOR
        yield _alert(
            position, time_ms, "break", f"{position.name}: the hedge has broken. {change}.", severity
        )
    elif watch.broken_ms is not None and watch.quiet_bars >= _QUIET_BARS_TO_MEND:
        reason = f"{position.name}: the legs have moved together again for {_QUIET_BARS_TO_MEND} bars."
        watch.broken_ms = None
        yield _alert(position, time_ms, "mended", reason, Severity.INFO)


def _cross_levels(position: Position, watch: _Watch, time_ms: int, z: float) -> Iterator[Alert]:
    # A star takes whichever side the spread is on, except while it waits for an exit.
    if not position.legs and (position.levels.exit is None or "exit" in watch.resting):
        watch.side = float(np.sign(z)) or watch.side
    distances = _past_levels(position, watch.side * z)
    for name, past in distances.items():
        if name not in watch.resting and past >= 0:
            watch.resting[name] = _REARM_BARS
            level = getattr(position.levels, name)
            reason = f"{position.name} crossed its {name} level of {level:g}: the z-score is {z:+.1f}."
            warning = " The relation has broken." if watch.broken_ms is not None else ""
            severity = Severity.MAJOR if position.legs else Severity.MINOR
            yield _alert(position, time_ms, name, reason + warning, severity)
        elif name in watch.resting:
            watch.resting[name] = max(watch.resting[name] - 1, 0)
            # A star has nothing to exit until it has reached its entry.
            waits_for_entry = name == "exit" and not position.legs and "entry" in distances
            away = distances["entry"] >= 0 if waits_for_entry else past <= -_REARM_Z
            if away and (waits_for_entry or not watch.resting[name]):
                del watch.resting[name]


def _past_levels(position: Position, distance: float) -> dict[str, float]:
    """By how much the spread has passed each level; negative where it has not reached it."""
    levels = msgspec.structs.asdict(position.levels)
    return {
        name: level - distance if name == "exit" else distance - level
        for name, level in levels.items()
        if level is not None
    }


def _status(position: Position, watch: _Watch, z: float | None, interval_ms: int) -> tuple[str, Severity]:
    if watch.ended:
        return "Not watched: a leg was redenominated", Severity.MINOR
    if watch.broken_ms is not None:
        return "Hedge broken", Severity.CRITICAL
    if z is None:
        return "No price for a leg", Severity.MINOR
    past = _past_levels(position, watch.side * z if position.legs else abs(z))
    hedge, severity = "Hedged", Severity.INFO
    if interval_ms != position.interval_ms:
        hedge, severity = f"Hedge tested on {interval_name(position.interval_ms)} bars only", Severity.MINOR
    if past.get("stop", -1) >= 0:
        return f"{hedge}, past the stop", Severity.MAJOR
    name = "exit" if position.legs else "entry"
    return f"{hedge}, at the {name}" if past.get(name, -1) >= 0 else hedge, severity


def _alert(position: Position, time_ms: int, what: str, reason: str, severity: Severity) -> Alert:
    incident = f"pair:{position.id}:{what}:{time_ms}"
    return Alert(
        time_ms, StoredSentence(Kind.PAIR, reason), None, severity, None, incident, (position.a, position.b)
    )
