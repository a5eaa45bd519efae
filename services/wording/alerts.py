"""The one place where an alert becomes text: for the window, the terminal and notifiers."""

import json
from typing import Any

import msgspec

from services.core.alerts import Alert, Kind
from services.core.events.base import StoredSentence
from services.core.events.book import BookEvent, BookRestored, BookUnreadable, PositionEvent
from services.core.events.digest import Digest
from services.core.events.feed import FeedEvent
from services.core.times import iso, to_datetime
from services.wording.book import book_words
from services.wording.digest import digest_lines
from services.wording.feed import feed_words
from services.wording.market import market_words
from services.wording.words import Words


def words(alert: Alert) -> Words:
    event = alert.event
    if isinstance(event, StoredSentence):
        return Words("", event.text)
    if isinstance(event, Digest):
        return Words("", "Summary", ". " + " ".join(digest_lines(event)))
    if isinstance(event, FeedEvent):
        return feed_words(alert, event)
    if isinstance(event, BookEvent):
        return book_words(alert, event)
    return market_words(alert, event)


def reason(alert: Alert) -> str:
    return _with_holding(alert, "".join(words(alert)))


def sentence(alert: Alert) -> str:
    """The reason with its onset, for where no time is shown beside it."""
    if alert.since_ms is None:
        return reason(alert)
    onset = to_datetime(alert.since_ms)
    day = "" if onset.date() == to_datetime(alert.time_ms).date() else f"{onset:%Y-%m-%d} "
    about, lead, rest = words(alert)
    return _with_holding(alert, f"{about}{lead.rstrip('.')}, since about {day}{onset:%H:%M} UTC{rest}")


def subject(alert: Alert) -> str:
    """What an alert is about, in a word or two."""
    if isinstance(alert.event, PositionEvent):
        return alert.event.position.name
    if isinstance(alert.event, BookRestored | BookUnreadable):
        return "Your book"
    if alert.kind == Kind.PAIR and alert.related:
        return "/".join(alert.related)
    if alert.asset:
        return alert.asset
    if alert.kind == Kind.MARKET:
        return "Whole market"
    return f"{len(alert.related)} assets" if len(alert.related) > 1 else "Feed"


def plain_data(alert: Alert) -> dict[str, Any]:
    """The fields of an alert's JSON line."""
    return {
        "time": iso(alert.time_ms),
        "kind": alert.kind.value,
        "asset": alert.asset,
        "reason": sentence(alert),
        "severity": alert.severity.name.lower(),
        "since": None if alert.since_ms is None else iso(alert.since_ms),
        "incident": alert.incident,
        "related": alert.related,
        "held": alert.held,
        "event": msgspec.to_builtins(alert.event),
    }


def json_line(alert: Alert) -> str:
    return json.dumps(plain_data(alert))


def _with_holding(alert: Alert, text: str) -> str:
    if not (alert.held and alert.assets) or alert.kind is Kind.PAIR:
        return text
    return f"{text.rstrip('.')}. You hold {alert.asset or 'one or more of these'}."
