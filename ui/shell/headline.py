"""The one thing that the window says from across the room."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from services.book.review import Condition, Review
from services.core.alerts import Alert, Severity
from services.core.events.market import MarketFall
from services.core.incidents import Incident, Subject
from services.core.names import listed
from services.core.times import HOUR_MS
from services.monitor.state import MonitorState
from services.sources.feed import FeedState
from services.sources.spec import title
from services.wording.alerts import subject, words
from services.wording.book import money, present_text, status, totals_text
from ui.alerts.incidents import is_minor_change, open_breaks
from ui.base.appearance import time_text
from ui.base.session import Session
from ui.base.theme import SEVERITY_ROLES, Role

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
    BOOK = "Show the book"
    NOW = "Back to now"
    CANCEL = "Cancel"
    RETRY = "Try again"
    SOURCE = "Choose a source…"


_ON_INCIDENT = (Offer.WHY, Offer.ACKNOWLEDGE)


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
    now = _stop(state) or _feed_trouble(state) or _book_trouble(state)
    now = now or _preparing(session, state) or _market(session, state)
    if session.cursor_ms is None or not session.history:
        return now
    then = list(open_breaks(session))
    detail = f"Open then: {listed(then)}." if then else "Nothing was open then."
    moment = time_text(int(session.history.times[-1]), session.history.interval_ms)
    return Headline(
        "past", f"Looking back at {moment}", f"{detail}   Now: {now.title}.", (Offer.NOW,), loud=True
    )


def _stop(state: MonitorState) -> Headline | None:
    """Name the crossed stops. They come before all else, even a dead feed, until the user acts."""
    if not (stops := [each for each in state.calling if each.is_stop and each.latest.held]):
        return None
    names = list(dict.fromkeys(subject(each.latest) for each in stops))
    crossed = f"{listed(names, 3)} crossed {'its stop' if len(names) == 1 else 'their stops'}"
    if feed := _feed_trouble(state):
        crossed += f". {feed.title}"
    else:
        crossed += _market_news(state)
    view, alert = state.quoted_book or state.book, stops[0].latest
    reviews = [review for stop in stops for review in _reviews_of(stop, state)]
    profits = [f"{each.position.name} {money(each.valuation.profit, signed=True)}" for each in reviews[:3]]
    if view.held_count > 1:
        profits.append(f"the whole book {money(view.totals.net_profit, signed=True)} net")
    detail = f"Profit now: {', '.join(profits)}."
    # With several stops there is no room for their causes, and Show why has them.
    if len(reviews) == 1:
        said, when = words(alert), time_text(alert.time_ms, reviews[0].position.interval_ms, year=False)
        detail += f" On {when}, {said.subject}{said.lead.rstrip('.')}."
    return Headline("danger", crossed, detail, _ON_INCIDENT, True, alert)


def _book_trouble(state: MonitorState) -> Headline | None:
    mine = [each for each in state.calling if each.latest.held and each.subject >= Subject.FEED]
    return _foremost([each for each in mine if each.latest.is_trouble], state)


def _good_news(state: MonitorState) -> Headline | None:
    """Name the targets and rules that are met. They wait behind all trouble, even an acknowledged stop."""
    return _foremost([each for each in state.calling if not each.latest.is_trouble], state)


def _book_caution(state: MonitorState) -> Headline | None:
    """Name the positions in the worst condition, which must not look safe once they are acknowledged."""
    view = state.quoted_book or state.book
    held = [review for review in view.reviews if not review.position.is_star]
    worst = max(held, key=lambda review: review.condition, default=None)
    if worst is None or not (
        worst.condition >= Condition.HEDGE_BROKEN or worst.condition is Condition.WAITING
    ):
        return None
    names = [review.position.name for review in held if review.condition is worst.condition]
    return Headline("warning", f"{listed(names, 3)}: {status(worst)}", totals_text(view), (Offer.BOOK,))


def _feed_trouble(state: MonitorState) -> Headline | None:
    status = state.status
    if status.state not in _FEED_TROUBLE:
        return None
    trouble, tone = _FEED_TROUBLE[status.state]
    offers = (Offer.RETRY, Offer.SOURCE) if status.state == FeedState.FAILED else ()
    return Headline(tone, trouble, status.message, offers, loud=True)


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
        return _book_caution(state) or _good_news(state) or Headline("accent", "Warming up", detail)
    return None


def _market(session: Session, state: MonitorState) -> Headline:
    assert session.snapshot
    history = session.snapshot.history
    breaks = open_breaks(session, newest=True)
    calling = [each for each in state.calling if each.severity > Severity.INFO and not is_minor_change(each)]
    trouble = _foremost([each for each in calling if each.latest.is_trouble], state)
    if news := trouble or _book_caution(state) or _good_news(state):
        return news
    if state.status.state == FeedState.ENDED:
        return Headline(
            "muted",
            "At the last bar",
            "Nothing is open here. Click an alert or the heatmap, or press Play.",
        )
    scored = int(np.isfinite(history.alarm[-1]).sum())
    if not scored:
        return Headline(
            "warning", "Nothing can be scored", "Too few assets have good prices in the newest bar."
        )
    if loud := [asset for asset, alert in breaks.items() if alert.severity >= Severity.MAJOR]:
        return Headline("good", "Nothing new", f"Still open, but acknowledged or muted: {listed(loud)}.")
    idle = len(history.assets) - scored
    detail = f"{scored:,} assets are being watched, and none has an open break."
    if breaks:
        detail = f"{scored:,} assets are being watched. Minor breaks, no cost in sight: {listed([*breaks])}."
    if held := state.book.held_count:
        profit = money((state.quoted_book or state.book).totals.open_profit, signed=True)
        detail = f"{held:,} position{'s' * (held > 1)} watched, open profit {profit}. {detail}"
    return Headline("good", "All quiet", detail + (f" {idle:,} more cannot be scored now." if idle else ""))


def _foremost(calling: list[Incident], state: MonitorState) -> Headline | None:
    def is_loud(incident: Incident) -> bool:
        fresh = state.newest_ms - incident.latest.time_ms < _FRESH_MS
        return incident.severity >= (Severity.MAJOR if fresh else Severity.CRITICAL)

    if not calling:
        return None
    ranked = sorted(calling, key=lambda each: (is_loud(each), each.latest.held, each.rank))[::-1]
    gravest = ranked[0].latest
    # A break's further symptoms would not fit the line, and are one click away.
    said = words(gravest)
    detail = said.subject + said.lead.rstrip(".")
    interval_ms = state.snapshot.history.interval_ms if state.snapshot else 0
    if gravest.since_ms is not None:
        detail += f", since about {time_text(gravest.since_ms, interval_ms, year=False)}"
    else:
        detail += f" ({time_text(gravest.time_ms, interval_ms, year=False)})"
    if gravest.asset in state.book.held_assets:
        detail += f". You hold {gravest.asset}"
    detail += "".join(f". Now: {present_text(review)}" for review in _reviews_of(ranked[0], state))
    tone = SEVERITY_ROLES[max(gravest.severity, Severity.MINOR)] if gravest.is_trouble else "accent"
    name = _name(ranked) + ("" if ranked[0].subject is Subject.MARKET else _market_news(state))
    return Headline(tone, name, detail, _ON_INCIDENT, is_loud(ranked[0]), gravest)


def _reviews_of(incident: Incident, state: MonitorState) -> list[Review]:
    """The open position that the incident is about, if any, at its newest prices."""
    reviews = (state.quoted_book or state.book).reviews
    return [each for each in reviews if (incident.id or "").startswith(each.position.incident_prefix)]


def _market_news(state: MonitorState) -> str:
    """The sentence that ends a title while the whole market is in trouble."""
    market = [each for each in state.calling if each.subject is Subject.MARKET and not is_minor_change(each)]
    return f". {_name(market)}" if market else ""


def _name(ranked: list[Incident]) -> str:
    first = ranked[0].subject
    if first is Subject.MARKET:
        return (
            "The market is falling" if isinstance(ranked[0].latest.event, MarketFall) else "Market-wide shock"
        )
    names = list(dict.fromkeys(subject(each.latest) for each in ranked if each.subject is first))
    if first is Subject.ASSET:
        return f"Hedges on {listed(names, 3)} are at risk"
    return f"{listed(names, 3)} {'needs' if len(names) == 1 else 'need'} a look"
