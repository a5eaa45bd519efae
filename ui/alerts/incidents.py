"""Alerts as users meet them: one entry for each incident, however often it escalated."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from services.core.alerts import Alert, Kind
from services.wording.alerts import subject
from ui.base.appearance import zoned
from ui.base.session import Session


@dataclass(frozen=True)
class Entry:
    alert: Alert
    """The newest that is no resolution."""
    opened_ms: int
    resolution: Alert | None = None


def entries(alerts: Sequence[Alert]) -> list[Entry]:
    """Newest first, from alerts that are oldest first."""
    found: dict[object, Entry] = {}
    for alert in alerts:
        key = alert.incident or alert
        earlier = found.get(key)
        if earlier and alert.kind == Kind.RESOLVED:
            found[key] = replace(earlier, resolution=alert)
        else:
            found.pop(key, None)
            found[key] = Entry(alert, earlier.opened_ms if earlier else alert.time_ms)
    return list(reversed(found.values()))


def until(alerts: Sequence[Alert], time_ms: int) -> Sequence[Alert]:
    return alerts[: bisect_right(alerts, time_ms, key=lambda alert: alert.time_ms)]


def matches(alert: Alert, typed: str, interval_ms: int) -> bool:
    """Each word must begin a name, kind, severity or date. ``SOL/AVAX`` finds either leg."""
    moment = zoned(alert.time_ms, interval_ms)
    names = [alert.asset] if alert.asset and alert.kind != Kind.PAIR else alert.related
    grade = f"{subject(alert)} {alert.kind.value} {alert.severity.name}"
    words = f"{' '.join(names)} {grade} {moment:%B %Y-%m-%d %H:%M}".casefold().split()

    def is_found(word: str) -> bool:
        if word.isdecimal() and word not in words:
            return word.lstrip("0") in (str(moment.day), str(moment.year))
        return any(each.startswith(word) for each in words)

    wanted = typed.casefold().replace(",", " ").split()
    return all(any(map(is_found, filter(None, word.split("/")))) for word in wanted)


def open_breaks(session: Session, newest: bool = False) -> dict[str, Alert]:
    """By asset, gravest first: the incidents open at the bar on show, or else at the newest bar."""
    state, snapshot, history = session.state, session.snapshot, session.history
    if not state or not snapshot or not history:
        return {}
    live = newest or session.cursor_ms is None
    still_open = {incident.id for incident in snapshot.open_incidents}
    if live:
        alerts = [alert for alert in state.alerts if alert.incident in still_open]
    else:
        time_ms = int(history.times[-1])
        # An incident raised under other settings stays on record, but nothing will ever resolve it.
        followed = still_open | {alert.incident for alert in state.alerts if alert.kind == Kind.RESOLVED}
        followed -= {alert.incident for alert in until(state.alerts, time_ms) if alert.kind == Kind.RESOLVED}
        alerts = [a for a in until(state.alerts, time_ms) if a.incident in followed or a.time_ms == time_ms]
    latest = {alert.asset: alert for alert in alerts if alert.kind == Kind.BREAK and alert.asset}
    ranked = sorted(latest.items(), key=lambda item: (item[1].severity, item[1].time_ms), reverse=True)
    return {asset: alert for asset, alert in ranked if asset in history.assets}


def resolution(session: Session, alert: Alert) -> Alert | None:
    """What had closed the alert's incident by the bar on show."""
    if not session.state or not session.history or not alert.incident:
        return None
    known = until(session.state.alerts, int(session.history.times[-1]))
    return next(
        (a for a in reversed(known) if a.kind == Kind.RESOLVED and a.incident == alert.incident), None
    )


def is_silenced(session: Session, alert: Alert) -> bool:
    state = session.state
    return state is not None and (alert.incident in state.acknowledged or alert.asset in state.muted)


def acknowledge(session: Session, alert: Alert) -> None:
    if incident := alert.incident:
        session.send(lambda monitor: monitor.acknowledge(incident))


def toggle_mute(session: Session, asset: str | None) -> None:
    if asset and session.state:
        muted = asset in session.state.muted
        session.send(lambda monitor: monitor.mute(asset, not muted))
