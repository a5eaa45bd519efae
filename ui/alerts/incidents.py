"""The monitor's incidents, as the panels ask for them."""

from services.core.alerts import Alert, Kind, Severity
from services.core.incidents import Incident, Subject
from services.monitor.commands import Acknowledge, Mute
from services.wording.alerts import subject
from ui.base.appearance import zoned
from ui.base.session import Session
from ui.base.theme import SEVERITY_ROLES, Role


def matches(alert: Alert, typed: str, interval_ms: int) -> bool:
    """Whether each typed word begins a name, kind, severity or date. ``SOL/AVAX`` finds either."""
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
    """By asset, most urgent first: the latest alert of each incident open at the bar on show, or now."""
    state, history = session.state, session.history
    if not state or not history:
        return {}
    time_ms = state.newest_ms if newest else int(history.times[-1])
    still_open = (each for each in state.incidents if each.subject is Subject.ASSET and each.is_open(time_ms))
    known = sorted(filter(None, (each.as_of(time_ms) for each in still_open)), key=lambda each: each.rank)
    latest = {each.latest.asset: each.latest for each in known if each.latest.asset in history.assets}
    return {asset: alert for asset, alert in reversed(latest.items()) if asset}


def is_minor_change(incident: Incident) -> bool:
    """Whether it is a change in an asset or the market with no cost in sight, which is only listed."""
    return incident.subject <= Subject.ASSET and incident.severity < Severity.MAJOR


def graded_tone(alert: Alert) -> Role:
    """The colour of its severity. A target or a rule that is met asks for action, but is no trouble."""
    return SEVERITY_ROLES[alert.severity] if alert.is_trouble else "accent"


def incident_of(session: Session, alert: Alert | None) -> Incident | None:
    incidents = session.state.incidents if session.state and alert else ()
    return next((each for each in reversed(incidents) if alert in (*each.alerts, each.resolution)), None)


def resolution(session: Session, alert: Alert) -> Alert | None:
    """What had closed the alert's incident by the bar on show."""
    incident = incident_of(session, alert)
    then = incident.as_of(int(session.history.times[-1])) if incident and session.history else None
    return then.resolution if then else None


def acknowledge(session: Session, alert: Alert) -> None:
    if alert.incident:
        session.send(Acknowledge(alert.incident))


def toggle_mute(session: Session, asset: str | None) -> None:
    if asset and session.state:
        session.send(Mute(asset, asset not in session.state.muted))
