"""Sums up what the market, the book and the alerts have done since a given bar."""

from collections import defaultdict

import numpy as np

from services.book.paths import profit_path
from services.book.review import BookView, Condition
from services.core.alerts import Alert, Severity
from services.core.events.book import HedgeBroken, LossGrew, StopCrossed, TargetReached, Unwatched
from services.core.events.digest import Digest, Move
from services.core.incidents import Subject
from services.engine.changes import log_changes
from services.engine.history import History
from services.monitor.state import MonitorState
from services.wording.alerts import subject

_NEWS = {
    StopCrossed: "stop",
    LossGrew: "loss",
    Unwatched: "unwatched",
    HedgeBroken: "hedge",
    TargetReached: "target",
}
_MOST_NAMED = 5


def digest(state: MonitorState, since_ms: int) -> Alert | None:
    """Sum up the bars after `since_ms`, as far back as the history goes. None if there are none."""
    if state.snapshot is None or state.newest_ms <= since_ms:
        return None
    history = state.snapshot.history
    since_ms = int(history.times[history.bar_at(since_ms)])
    changes = log_changes(history, since_ms)
    moves = [
        Move(history.assets[n], float(changes[n])) for n in np.argsort(changes) if np.isfinite(changes[n])
    ]
    lately = [each for each in state.incidents if each.latest.time_ms > since_ms]
    news: dict[str, dict[str, None]] = defaultdict(dict)
    for alert in (each.latest for each in lately if each.latest.held and type(each.latest.event) in _NEWS):
        news[_NEWS[type(alert.event)]][subject(alert)] = None
    loud = [
        each for each in lately if each.severity >= Severity.MAJOR and each.subject is not Subject.POSITION
    ]
    loud.sort(key=lambda each: (each.severity, each.latest.held, each.latest.time_ms), reverse=True)
    event = Digest(
        float(np.median([move.log_return for move in moves])) if moves else None,
        moves[-1] if moves else None,
        moves[0] if moves else None,
        _profit_change(state.book, history, since_ms),
        state.book.held_count,
        tuple((what, tuple(news[what])) for what in _NEWS.values() if what in news),
        len(loud),
        tuple(dict.fromkeys(subject(each.latest) for each in loud))[:_MOST_NAMED],
        tuple(
            each.position.name
            for each in state.book.reviews
            if each.values and each.condition is Condition.PAST_STOP
        ),
    )
    return Alert(state.newest_ms, event, since_ms=since_ms)


def _profit_change(view: BookView, history: History, since_ms: int) -> float | None:
    trades = [
        each for each in view.book.positions if each.fills and (each.closed_ms or since_ms + 1) > since_ms
    ]
    if not trades:
        return None
    path = profit_path(trades, [each for each in (view.prices, history.prices) if each], view.open_funding)
    before = path.total[path.times <= since_ms]
    change = float(path.total[-1] - (before[-1] if len(before) else 0))
    return change if np.isfinite(change) else None
