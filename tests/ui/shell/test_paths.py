"""The paths that users walk, with real clicks and keys."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QCoreApplication, QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QKeySequence
from PySide6.QtWidgets import QApplication, QFileDialog

from services.core.alerts import Alert, Kind, Severity
from services.core.events.base import StoredSentence
from services.core.incidents import IncidentMarks, Subject, incidents_of
from services.engine.engine import Engine
from services.sources.feed import FeedState, FeedStatus, Sealed
from services.sources.spec import DemoSource
from services.wording.alerts import reason
from tests.local_exchange.faults import HANG, failing
from tests.services.monitor.helpers import SETTINGS, write_file
from tests.ui.driving import LEFT, count_pixels
from ui.base.appearance import appearance, colour, time_text, zoned
from ui.base.session import Session
from ui.base.tasks import Task
from ui.base.theme import LIGHT
from ui.dialogs.settings import SettingsDialog
from ui.dialogs.source import SourceDialog
from ui.shell.headline import Offer
from ui.shell.timebar import DateDialog


def click(app, widget, point=None, modifier=Qt.KeyboardModifier.NoModifier):
    assert widget.isVisible() and widget.isEnabled()
    app.qtbot.mouseClick(widget, LEFT, modifier, point or widget.rect().center())
    app.settle()


def press(app, keys):
    app.qtbot.keySequence(app.window, QKeySequence(keys))
    app.settle()


def click_node(app, name, modifier=Qt.KeyboardModifier.NoModifier):
    canvas = app.window.network.canvas
    click(app, canvas, QPoint(*map(round, canvas.centres()[canvas.scene.names.index(name)])), modifier)


def click_card(app, asset):
    panel = app.window.alerts
    row = [(each.latest.asset, each.subject) for each in panel.model.entries].index((asset, Subject.ASSET))
    click(app, panel.cards.viewport(), panel.cards.visualRect(panel.model.index(row)).center())
    return panel.model.entries[row].latest


def test_from_the_demo_to_live_prices(app):
    header, server = app.window.header, app.server
    app.window.watching.watch(DemoSource())
    app.wait(lambda: app.window.network.showing == "content")
    assert header.simulated.isVisible()
    app.qtbot.mouseClick(header.go_live, LEFT)
    dialog = app.window.findChild(SourceDialog)
    app.qtbot.keyClicks(dialog.exchange.mirror, server.url)
    assert dialog.exchange.mirror.text() == server.url and not server.requests
    app.qtbot.keyClick(dialog.exchange.exchange, Qt.Key.Key_Down)
    app.wait(lambda: dialog.exchange.interval.findText("1h") >= 0 and server.requests)
    app.wait(lambda: not dialog.findChild(Task).busy)
    dialog.exchange.interval.setCurrentText("1h")
    app.qtbot.mouseClick(dialog.watch_button, LEFT)
    app.wait(lambda: header.feed.text() == "LIVE" and app.newest_ms == app.prices.times[429])
    assert not header.simulated.isVisible() and not header.go_live.isVisible()
    assert Session().preferences.value.source.url == server.url
    server.advance(40)
    app.wait(lambda: "SOL" in app.headline)


def test_a_dropped_file_is_offered_and_played(app, tmp_path):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(write_file(tmp_path, app.prices[:400]).paths[0])])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(
            QPoint(600, 300), Qt.DropAction.CopyAction, dropped, LEFT, Qt.KeyboardModifier.NoModifier
        )
        QApplication.sendEvent(app.window, event)
    dialog = app.window.findChild(SourceDialog)
    app.wait(dialog.watch_button.isEnabled)
    app.qtbot.mouseClick(dialog.watch_button, LEFT)
    app.wait(lambda: app.session.view)
    assert app.window.header.source.text() == "prices.csv"


def test_settings_and_a_pinned_reference_apply_without_a_restart(quiet):
    session, monitor = quiet.session, quiet.session.monitor
    press(quiet, "Ctrl+,")
    dialog = quiet.window.findChild(SettingsDialog)
    dialog.penalty.setValue(0.95)
    quiet.qtbot.mouseClick(dialog.apply_button, LEFT)
    quiet.wait(lambda: not len(quiet.window.network.canvas.scene.ends))
    trusted = session.view.reference
    quiet.window.menus.actions["pin"].trigger()
    quiet.wait(lambda: session.snapshot.settings.pinned_ms == (trusted.first_ms, trusted.last_ms))
    assert session.monitor is monitor and Session().preferences.value.settings == session.snapshot.settings
    quiet.window.watching.watch(DemoSource())
    assert quiet.window.watching.settings.pinned_ms is None


def test_the_banner_and_the_network_turn_when_a_break_arrives(quiet):
    canvas = quiet.window.network.canvas
    assert quiet.headline == "All quiet"
    assert not canvas.scene.broken.any()
    places = canvas.centres()
    quiet.play_to(355)
    assert quiet.headline == "Hedges on DOT are at risk"
    assert np.array(canvas.scene.names)[canvas.scene.broken].tolist() == ["DOT"]
    np.testing.assert_allclose(canvas.centres(), places)
    click(quiet, quiet.window.banner.buttons[Offer.WHY])
    assert quiet.session.selection.asset == "DOT"


def test_from_an_alert_to_its_cause_to_the_pair(broken):
    alert, inspector = click_card(broken, "SOL"), broken.window.inspector
    page, pair = inspector.pages["asset"], inspector.pages["pair"]
    assert page.isVisible() and reason(alert) in page.story.text()
    assert time_text(alert.since_ms, year=False) in page.story.text()
    times, actual = page.chart.actual.getData()
    assert times[-1] * 1_000 == alert.time_ms and actual[-1] > page.chart.predicted.getData()[1][-1] + 2
    assert count_pixels(page.chart.plot.grab().toImage(), colour("second")) > 50
    score = broken.session.view.score[broken.session.history.assets.index("SOL")]
    assert sum(float(part.number.text()) for part in page.breakdown.parts) == pytest.approx(score, abs=2e-3)

    links = page.breakdown.links
    click(broken, links.viewport(), links.visualRect(links.model().index(2, 0)).center())
    broken.wait(lambda: pair.tabs.pictures)
    assert pair.isVisible() and pair.names.text() == f"SOL / {links.rows[2].neighbour}"
    click(broken, inspector.neighbours.chips[0])
    assert pair.names.text() == f"SOL / {inspector.neighbours.chips[0].text()}"


def test_one_click_on_a_node_shows_a_copula_and_a_second_picks_the_partner(quiet):
    pair = quiet.window.inspector.pages["pair"]
    click_node(quiet, "BTC")
    quiet.wait(lambda: pair.tabs.pictures)
    history = quiet.session.history
    strongest = np.abs(quiet.session.view.reference.partial[history.assets.index("BTC")]).argmax()
    assert pair.isVisible() and pair.names.text() == f"BTC / {history.assets[strongest]}"
    click_node(quiet, "LTC", Qt.KeyboardModifier.ShiftModifier)
    assert pair.names.text() == "BTC / LTC"
    press(quiet, "Esc")
    assert (
        quiet.session.selection.asset is None and quiet.window.inspector.pages["asset"].watchlist.isVisible()
    )


def test_rewind_shows_what_was_known_then_while_scoring_goes_on(broken):
    session, heatmap, prices = broken.session, broken.window.heatmap.canvas, broken.prices
    picture = heatmap.picture
    middle_ms = prices.times[320] + prices.interval_ms / 2
    click(broken, heatmap, QPoint(round(picture.x_of(middle_ms)), round(picture.y_of["ETH"])))
    assert (session.cursor_ms, session.selection.asset) == (prices.times[320], "ETH")
    assert broken.headline.startswith("Looking back") and broken.window.header.feed.text() == "PAST"
    engine = Engine(prices.assets, prices.interval_ms, SETTINGS)
    engine.advance(prices[:321])
    np.testing.assert_allclose(session.view.score, engine.snapshot().view.score, atol=2e-3)
    assert not broken.window.network.canvas.scene.broken.any()

    broken.play_to(580)
    assert session.history.times[-1] == prices.times[320]
    assert "XRP" in broken.window.banner.detail.text()
    press(broken, "Ctrl+Right")
    assert session.view.time_ms == prices.times[321]
    press(broken, "Ctrl+Shift+Right")
    assert session.selection.alert.time_ms == session.cursor_ms >= prices.times[340]
    click(broken, broken.window.banner.buttons[Offer.NOW])
    assert session.cursor_ms is None and session.view.time_ms == prices.times[579]


def test_pause_holds_the_bar_and_play_catches_up(quiet):
    bar = quiet.window.time_bar
    click(quiet, bar.buttons["play"])
    quiet.play_to(335)
    assert quiet.session.history.times[-1] == quiet.prices.times[329]
    bar.speed.choose(20)
    click(quiet, bar.buttons["play"])
    quiet.wait(lambda: quiet.session.cursor_ms is None)
    assert quiet.session.history.times[-1] == quiet.prices.times[334]


def test_going_to_a_date_or_to_the_start(quiet):
    press(quiet, "Ctrl+G")
    dialog = quiet.window.findChild(DateDialog)
    quiet.qtbot.keyClicks(dialog.date, "soon\r")
    assert dialog.isVisible() and "2022-11-08" in dialog.advice.text()
    dialog.reject()
    for bar, form in ((300, "%Y-%m-%d %H:%M"), (301, "%d %b %Y %H:%M"), (302, "%d %B %Y, %H:%M")):
        quiet.window.time_bar.moment.click()
        dialog = next(each for each in quiet.window.findChildren(DateDialog) if each.isVisible())
        quiet.qtbot.keyClicks(dialog.date, f"{zoned(quiet.prices.times[bar] + 60_000):{form}}\r")
        assert quiet.session.cursor_ms == quiet.prices.times[bar]
    click(quiet, quiet.window.time_bar.slider, QPoint(1, 5))
    assert quiet.window.network.notice.headline.text() == "No scores at this bar"


def test_acknowledging_and_muting_calm_the_banner_but_hide_nothing(quiet):
    quiet.play_to(355)
    panel = quiet.window.alerts
    click_card(quiet, "DOT")
    press(quiet, "Ctrl+N")
    click(quiet, panel.mute)
    quiet.wait(lambda: quiet.headline == "Nothing new")
    assert "DOT" in quiet.window.banner.detail.text()
    quiet.settle()
    click(quiet, panel.mute)
    quiet.wait(lambda: quiet.headline == "Hedges on DOT are at risk")
    click(quiet, quiet.window.banner.buttons[Offer.ACKNOWLEDGE])
    quiet.wait(lambda: quiet.headline == "Nothing new")
    assert quiet.window.network.canvas.scene.broken.any()


def test_find_and_the_alert_filter(broken):
    press(broken, "Ctrl+F")
    search = broken.window.header.search
    assert search.hasFocus()
    broken.qtbot.keyClicks(search, "ava\r")
    broken.wait(lambda: broken.session.selection.asset == "AVAX")
    broken.qtbot.keyClicks(search, "sol/avax\r")
    broken.wait(lambda: broken.session.selection.pair == ("SOL", "AVAX"))
    panel = broken.window.alerts
    broken.qtbot.keyClicks(panel.search, "dot jan 2024")
    broken.settle()
    assert {entry.latest.asset for entry in panel.model.entries} == {"DOT"}
    assert panel.hint.text().startswith("Filtered")
    broken.watch_by_hand()
    broken.settle()
    broken.play_to(470)
    assert "SOL" in {entry.latest.asset for entry in panel.model.entries}


@pytest.mark.parametrize(
    ("severity", "age", "solid"),
    [
        (Severity.MINOR, 0, False),
        (Severity.MAJOR, 2, True),
        (Severity.MAJOR, 3, False),
        (Severity.CRITICAL, 20, True),
    ],
)
def test_the_banner_is_solid_only_for_fresh_or_critical_trouble(quiet, severity, age, solid):
    alert = Alert(
        int(quiet.prices.times[329 - age]),
        StoredSentence(Kind.PAIR, "Gone"),
        None,
        severity,
        incident="gone",
        related=("SOL", "AVAX"),
    )
    show_alerts(quiet, (alert,))
    assert quiet.headline == "SOL/AVAX needs a look"
    assert (count_pixels(quiet.window.banner.grab().toImage(), LIGHT.colour("danger")) > 30_000) == solid


def show_alerts(app, alerts):
    incidents = incidents_of(
        alerts, IncidentMarks({alert.incident for alert in alerts}), app.prices.interval_ms
    )
    app.session.show_state(replace(app.session.state, alerts=alerts, incidents=incidents))
    QCoreApplication.processEvents()


def test_a_card_grows_to_hold_its_reason(quiet):
    alerts = tuple(
        Alert(int(quiet.newest_ms), StoredSentence(Kind.DATA, "word " * words), "SOL") for words in (60, 3)
    )
    show_alerts(quiet, alerts)
    quiet.settle()
    panel = quiet.window.alerts
    brief, long = (panel.cards.visualRect(panel.model.index(row)).height() for row in (0, 1))
    assert long > 3 * brief


def test_clearing_the_filter_keeps_the_list_at_the_cursor(quiet):
    times, panel = quiet.prices.times[:330].tolist(), quiet.window.alerts
    alerts = tuple(Alert(time_ms, StoredSentence(Kind.DATA, "Frozen"), "SOL") for time_ms in times)
    show_alerts(quiet, alerts)
    quiet.session.travel(times[200])
    for typed in ("eth", ""):
        panel.search.setText(typed)
        quiet.settle()
    assert panel.cards.viewport().rect().contains(panel.cards.visualRect(panel.model.index(129)))


def test_a_network_is_arranged_although_the_last_arrangement_was_cut_short(quiet):
    state = quiet.session.state
    for shown in (None, state, None, state):
        quiet.session.show_state(shown)
    quiet.settle()
    assert quiet.window.arranger.arrangement is not None


@pytest.mark.parametrize("state", [FeedState.STALE, FeedState.OFFLINE, FeedState.FAILED])
def test_a_dead_feed_never_looks_calm(quiet, state):
    quiet.put(FeedStatus(state, "The <b>cause</b>."))
    quiet.wait(lambda: quiet.session.state.status.state is state)
    assert quiet.window.banner.headline.loud
    assert quiet.window.banner.detail.text() == "The <b>cause</b>."
    assert quiet.window.header.feed.text() == state.upper()


def test_warming_up_says_how_long(app):
    app.watch_by_hand()
    app.play_to(30)
    assert app.headline == app.window.network.notice.headline.text() == "Warming up"
    assert str(app.session.snapshot.warm_up_left) in app.window.banner.detail.text()


def test_a_failed_fit_is_shown_and_monitoring_goes_on(quiet, monkeypatch):
    monkeypatch.setattr("services.engine.views.view_at", lambda *_: 1 / 0)
    with quiet.qtbot.captureExceptions() as caught:
        press(quiet, "Ctrl+Left")
    assert quiet.window.network.showing == "failed"
    quiet.window.show_error(caught[0][1])
    assert quiet.window.problems.isVisible() and "ZeroDivisionError" in quiet.window.problems.text.text()
    click(quiet, quiet.window.problems.dismiss)
    press(quiet, "Ctrl+N")
    quiet.play_to(335)
    assert quiet.window.network.showing == "content" and not quiet.window.problems.isVisible()


def test_a_change_of_watchlist_in_mid_load_leaves_no_trace_of_the_first(app):
    server, seen = app.server, set()
    server.hooks.append(failing(HANG, coin="XRP"))
    app.session.changed.connect(lambda: seen.add(app.session.history and app.session.history.assets))
    app.window.watching.watch(server.source(symbols=("XRP", "DOT", "LTC", "ADA"), history=400))
    app.wait(lambda: any(request.is_for("XRP") for request in server.requests))
    click(app, app.window.banner.buttons[Offer.CANCEL])
    assert app.headline == "Nothing is being watched"
    app.window.watching.watch(server.source(symbols=("XRP", "DOT", "LTC"), history=400))
    app.window.watching.watch(server.source(symbols=("BTC", "ETH", "SOL", "AVAX"), history=400))
    app.wait(lambda: app.session.state.status.state is FeedState.LIVE and app.session.view)
    assert seen == {None, ("AVAX", "BTC", "ETH", "SOL")}


def test_quitting_in_mid_request_ends_every_thread(app):
    app.server.hooks.append(failing(HANG))
    app.window.watching.watch(app.server.source())
    app.wait(lambda: app.server.requests)
    monitor = app.session.monitor
    with app.qtbot.waitSignal(app.window.closed):
        press(app, "Ctrl+Q")
    assert monitor.join(0) and not app.server.closing.is_set()


def test_panels_export_what_they_show(app, tmp_path):
    names = ("=SUM(A1)", "<b>B</b>", "C&D", "円", "E", "=DOT", "G", "H")
    app.watch_by_hand(Sealed(replace(app.prices[:360], assets=names), news=False))
    app.wait(lambda: app.session.state.news_from_ms)
    app.settle()
    for panel, choice, name in (("alerts", 0, "a.csv"), ("network", 0, "n.png"), ("heatmap", 1, "h.svg")):
        menu = getattr(app.window, panel).export_menu
        menu.aboutToShow.emit()
        menu.actions()[choice].trigger()
        dialog = next(each for each in app.window.findChildren(QFileDialog) if each.isVisible())
        dialog.fileSelected.emit(str(tmp_path / name))
        dialog.reject()
    app.settle()
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert "'=DOT" in [row["about"] for row in csv.DictReader(file)]
    assert count_pixels(QImage(tmp_path / "n.png"), colour("danger")) > 50
    assert "&lt;b&gt;B&lt;/b&gt;" in (tmp_path / "h.svg").read_text(encoding="utf-8")


def test_layout_theme_and_zone_are_remembered_and_the_layout_resets(app):
    actions = app.window.menus.actions
    app.window.docks.by_name["Heatmap"].toggleViewAction().trigger()
    actions["light"].trigger()
    press(app, "Ctrl+U")
    app.close()
    appearance().choose_theme("dark")
    appearance().choose_utc(False)
    app.open()
    assert appearance().theme is LIGHT and appearance().utc
    assert app.window.network.isVisible() and not app.window.heatmap.isVisible()
    press(app, "Ctrl+Shift+R")
    assert app.window.heatmap.isVisible()


def test_a_hidden_panel_draws_nothing_until_it_is_shown(quiet):
    dock, canvas = quiet.window.docks.by_name["Network"], quiet.window.network.canvas
    dock.hide()
    scene = canvas.scene
    quiet.play_to(355)
    assert canvas.scene is scene
    dock.show()
    assert canvas.scene.broken.any()


def test_everything_fits_a_small_laptop(broken):
    click_card(broken, "SOL")
    for page in broken.window.inspector.pages:
        broken.session.page_wanted.emit(page)
        broken.settle()
        least = broken.window.minimumSizeHint()
        assert least.width() <= 1280 and least.height() <= 680
