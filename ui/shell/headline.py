"""The one thing that the window says from across the room."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from services.core.alerts import Alert, Kind, Severity
from services.core.names import listed
from services.core.times import HOUR_MS
from services.engine.history import History
from services.monitor.state import MonitorState
from services.sources.feed import FeedState
from services.sources.spec import title
from services.wording.alerts import subject, words
from ui.alerts.incidents import is_silenced, open_breaks, until
from ui.base.appearance import time_text
from ui.base.session import Session
from ui.base.theme import SEVERITY_ROLES, Role

_NEWS_BARS = {Kind.PAIR: 24, Kind.MARKET: 6}
"""How long an alert that never resolves holds the headline, unless it is acknowledged."""
_FRESH_MS = 3 * HOUR_MS
"""How long a major alert is shown at its loudest. A banner that is always red says nothing."""
_FEED_TROUBLE: dict[FeedState, tuple[str, Role]] = {
    FeedState.FAILED: ("Not monitoring", "danger"),
    FeedState.OFFLINE: ("Offline: no prices are arriving", "warning"),
    FeedState.STALE: ("Prices are stale", "warning"),
}


class Offer(Enum):
    WHY = "Show why"
    ACKNOWLEDGE = "Acknowledge"
    NOW = "Back to now"
    CANCEL = "Cancel"
    RETRY = "Try again"
    SOURCE = "Choose a source…"


@dataclass(frozen=True)
class Headline:
    tone: Role
    title: str
    detail: str = ""
    offers: tuple[Offer, ...] = ()
    loud: bool = False
    alert: Alert | None = None
    """What `Offer.WHY` and `Offer.ACKNOWLEDGE` act on."""
    progress: float | None = None


def headline(session: Session) -> Headline:
    state = session.state
    if state is None:
        return Headline(
            "muted", "Nothing is being watched", "Loading was cancelled.", (Offer.RETRY, Offer.SOURCE)
        )
    now = _feed_trouble(state) or _preparing(session, state) or _market(session, state)
    if session.cursor_ms is None or not session.history:
        return now
    then = list(open_breaks(session))
    detail = f"Open then: {listed(then)}." if then else "No break was open then."
    moment = time_text(int(session.history.times[-1]), session.history.interval_ms)
    return Headline(
        "past", f"Looking back at {moment}", f"{detail}   Now: {now.title}.", (Offer.NOW,), loud=True
    )


def _feed_trouble(state: MonitorState) -> Headline | None:
    status = state.status
    if status.state not in _FEED_TROUBLE:
        return None
    words, tone = _FEED_TROUBLE[status.state]
    offers = (Offer.RETRY, Offer.SOURCE) if status.state == FeedState.FAILED else ()
    return Headline(tone, words, status.message, offers, loud=True)


def _preparing(session: Session, state: MonitorState) -> Headline | None:
    status, snapshot = state.status, session.snapshot
    first_scoring = state.scoring is not None and state.news_from_ms is None
    if first_scoring or status.state == FeedState.LOADING or not snapshot:
        doing, _, caution = status.message.partition(". ")
        share = status.progress
        if status.state != FeedState.LOADING:
            doing, caution, share = "Scoring history", "", state.scoring
        return Headline(
            "accent", doing or "Loading", caution or title(state.source), (Offer.CANCEL,), progress=share
        )
    if snapshot.warm_up_left:
        detail = f"Scores and alerts begin in {snapshot.warm_up_left:,} more bars."
        return Headline("accent", "Warming up", detail)
    return None


def _market(session: Session, state: MonitorState) -> Headline:
    assert session.snapshot
    history = session.snapshot.history
    breaks = open_breaks(session, newest=True)
    calling = [
        alert
        for alert in [*_recent_news(session, state), *breaks.values()]
        if not is_silenced(session, alert)
    ]
    if calling:
        return _trouble(calling, history)
    if state.status.state == FeedState.ENDED:
        return Headline("muted", "Played to the last bar", "No more prices will come. Rewind to look back.")
    scored = int(np.isfinite(history.alarm[-1]).sum())
    if not scored:
        return Headline(
            "warning", "Nothing can be scored", "Too few assets have good prices in the newest bar."
        )
    if breaks:
        return Headline(
            "good", "Nothing new", f"Still open, but acknowledged or muted: {listed(list(breaks))}."
        )
    idle = len(history.assets) - scored
    detail = f"{scored:,} assets are being watched, and none has an open break."
    return Headline("good", "All quiet", detail + (f" {idle:,} more cannot be scored now." if idle else ""))


def _trouble(calling: list[Alert], history: History) -> Headline:
    def is_loud(alert: Alert) -> bool:
        fresh = history.times[-1] - alert.time_ms < _FRESH_MS
        return bool(alert.severity >= (Severity.MAJOR if fresh else Severity.CRITICAL))

    ranked = sorted(calling, key=lambda a: (is_loud(a), a.severity, a.kind == Kind.PAIR, a.time_ms))[::-1]
    gravest = ranked[0]
    # A break's further symptoms would not fit the line, and are one click away.
    said = words(gravest)
    detail = said.subject + said.lead.rstrip(".")
    if gravest.since_ms is not None:
        detail += f", since about {time_text(gravest.since_ms, history.interval_ms, year=False)}"
    offers = (Offer.WHY, Offer.ACKNOWLEDGE) if gravest.incident else (Offer.WHY,)
    tone = SEVERITY_ROLES[max(gravest.severity, Severity.MINOR)]
    return Headline(tone, _name(ranked), detail, offers, is_loud(gravest), gravest)


def _recent_news(session: Session, state: MonitorState) -> list[Alert]:
    assert session.snapshot
    times = session.snapshot.history.times
    before = until(state.alerts, int(times[-max(_NEWS_BARS.values()) :][0]) - 1)
    return [
        alert
        for alert in state.alerts[len(before) :]
        if alert.kind in _NEWS_BARS
        and alert.severity > Severity.INFO
        and alert.time_ms >= times[-_NEWS_BARS[alert.kind] :][0]
    ]


def _name(ranked: list[Alert]) -> str:
    gravest = ranked[0]
    if gravest.kind == Kind.MARKET:
        return "Market-wide shock"
    if gravest.kind == Kind.PAIR:
        return f"{subject(gravest)} needs a look"
    return f"{listed([subject(alert) for alert in ranked if alert.kind == Kind.BREAK], 3)} broke away"
