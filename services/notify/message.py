"""The words of a notification."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from services.core.alerts import Alert, Kind, Severity
from services.core.events.digest import Digest
from services.core.times import to_datetime
from services.wording.alerts import sentence, subject
from services.wording.digest import digest_lines

# Escaping may double the text, and Discord takes 2,000 characters.
_BODY_CHARACTERS = 850
_LINE_CHARACTERS = 300
_ORIGIN_CHARACTERS = 60


@dataclass(frozen=True)
class Message:
    """A notification, in plain text."""

    title: str
    body: str
    severity: Severity
    alerts: tuple[Alert, ...] = ()


TEST_MESSAGE = Message("lassowatch: test", "Alerts will arrive here.", Severity.INFO)


def compose(alerts: Sequence[Alert], origin: str, reminder: bool = False, preface: str = "") -> Message:
    """One message for any number of alerts: the whole market's, those on what is held, then the gravest."""
    ranked = sorted(alerts, key=_place)
    lines = [_shorten(preface, _LINE_CHARACTERS)] if preface else []
    longest = max((_BODY_CHARACTERS - sum(map(len, lines))) // len(ranked), _LINE_CHARACTERS)
    for place, alert in enumerate(ranked):
        line = _line(alert, longest)
        if lines and sum(map(len, lines)) + len(line) > _BODY_CHARACTERS:
            lines.append(_rest(ranked[place:]))
            break
        lines.append(line)
    first = ranked[0]
    topic = f"{len(ranked)} alerts" if len(ranked) > 1 else _topic(first)
    title = f"{_shorten(origin, _ORIGIN_CHARACTERS)}: {'still open, ' * reminder}{_shorten(topic, 40)}"
    return Message(title, "\n".join(lines), max(alert.severity for alert in alerts), tuple(alerts))


def _place(alert: Alert) -> tuple[int, ...]:
    # The market's alert explains the others, so it must not be among those that do not fit.
    return alert.kind is not Kind.MARKET, not alert.held, -alert.severity, -alert.time_ms


def _line(alert: Alert, longest: int) -> str:
    if isinstance(alert.event, Digest):
        return "\n".join(_shorten(line, _BODY_CHARACTERS // 3 - 1) for line in digest_lines(alert.event))
    when = f"{to_datetime(alert.time_ms):%d %b %H:%M} UTC"
    return _shorten(f"{alert.severity.name.title()}, {when}: {sentence(alert)}", longest)


def _topic(alert: Alert) -> str:
    if isinstance(alert.event, Digest):
        return "the last 24 hours"
    return subject(alert) if alert.kind is Kind.PAIR else f"{alert.asset or ''} {alert.kind}"


def _rest(alerts: Sequence[Alert]) -> str:
    names = ", ".join(dict.fromkeys(subject(alert) for alert in alerts if alert.assets))
    return _shorten(f"and {len(alerts)} more{': ' if names else ''}{names}", 100)


def _shorten(text: str, most: int) -> str:
    """Cut between words, since half a number would read as another."""
    text = " ".join(text.split())
    return text if len(text) <= most else re.sub(r" \S{,20}$", "", text[:most])[: most - 1] + "…"
