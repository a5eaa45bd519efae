"""What comes first in the banner, the list and the network."""

from dataclasses import replace

from services.book.changes import Add
from services.book.recording import open_position
from services.core.alerts import Alert, Severity
from services.core.events.book import TargetReached
from services.core.events.market import Break, MarketFall, Symptom
from services.core.incidents import IncidentMarks, incidents_of
from services.core.positions import Order
from ui.alerts.incidents import open_breaks
from ui.base.appearance import time_text
from ui.shell.headline import headline

BREAK = Break(1, (Symptom("level", -0.1, -0.3),), clear=True)


def show(app, *alerts):
    marks = IncidentMarks({alert.incident for alert in alerts})
    incidents = incidents_of(alerts, marks, app.prices.interval_ms)
    app.session.show_state(replace(app.session.state, alerts=alerts, incidents=incidents))
    return headline(app.session)


def exit_alert(app):
    position = open_position(app.prices[: app.bars], [Order("ETH", 10), Order("BTC", -10)])
    app.session.send(Add((position,)))
    app.wait(lambda: app.session.book.reviews and app.headline == "All quiet")
    event, bar_ms = (
        TargetReached(app.session.book.reviews[0].valuation, "exit", 0.5),
        int(app.prices.times[app.bars - 3]),
    )
    return Alert(bar_ms, event, None, Severity.MAJOR, None, f"{position.incident_prefix}exit", held=True)


def test_an_exit_is_dated_and_says_how_the_position_stands_now(quiet):
    said = show(quiet, alert := exit_alert(quiet))
    when = time_text(alert.time_ms, quiet.prices.interval_ms, year=False)
    assert (said.tone, said.title) == ("accent", "ETH/BTC needs a look")
    assert f"({when}). Now: hedged, z {alert.event.position.z:+z.1f}, profit +0.00" in said.detail


def test_trouble_comes_before_good_news_and_held_coins_before_others(quiet):
    good, now_ms = exit_alert(quiet), int(quiet.newest_ms)
    fall = Alert(now_ms, MarketFall(-0.154, 1), None, Severity.MAJOR, incident="market")
    said = show(quiet, good, fall)
    assert (said.tone, said.title) == ("danger", "The market is falling")
    held = Alert(now_ms, BREAK, "ETH", Severity.MAJOR, incident="ETH", held=True)
    other = Alert(now_ms, BREAK, "SOL", Severity.CRITICAL, incident="SOL")
    said = show(quiet, good, fall, held, other)
    assert said.title == "Hedges on ETH and SOL are at risk. The market is falling"
    assert [each.latest for each in quiet.session.state.calling] == [held, other, fall, good]
    assert list(open_breaks(quiet.session)) == ["ETH", "SOL"]
