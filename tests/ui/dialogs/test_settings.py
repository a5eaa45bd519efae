from dataclasses import replace

import pytest
from PySide6.QtCore import Qt

from services.core.settings import Settings
from services.engine.engine import Engine
from services.engine.views import preview_alerts
from services.sources.demo import demo_prices
from ui.dialogs.settings import SettingsDialog


@pytest.fixture(scope="module")
def snapshot():
    prices = demo_prices()
    engine = Engine(prices.assets, prices.interval_ms, Settings())
    engine.advance(prices)
    return engine.snapshot()


@pytest.fixture
def edit(show):
    def edit(snapshot, settings=None):
        dialog = show(SettingsDialog(settings or Settings(), snapshot))
        dialog.results = []
        dialog.applied.connect(dialog.results.append)
        return dialog

    return edit


def test_the_slider_previews_its_budget(qtbot, edit, snapshot, click, wait):
    dialog, history = edit(snapshot), snapshot.history
    usual = Settings().daily_budget(history.interval_ms)
    budget = dialog.budget
    wait(budget.preview.text)
    many = budget.timeline.alerts
    assert many == preview_alerts(history, usual)
    qtbot.keyClick(budget.slider, Qt.Key.Key_Home)
    assert budget.value == pytest.approx(usual / 16, rel=0.05) and not budget.is_usual.isChecked()
    few = preview_alerts(history, budget.value)
    assert few != many
    wait(lambda: budget.timeline.alerts == few)
    assert f"raised {len(few)} alert" in budget.preview.text()
    click(dialog.apply_button)
    assert dialog.results == [Settings(alerts_per_day=budget.value)]


def test_typed_values_apply_without_prices(edit, enter, click):
    dialog = edit(None)
    for box, text in ((dialog.budget.number, "3"), (dialog.reference, "500"), (dialog.recent, "24")):
        enter(box, text)
    click(dialog.correlation.buttons[1])
    click(dialog.apply_button)
    assert dialog.results == [Settings(500, 24, correlation="pearson", alerts_per_day=3)]


def test_untouched_values_stay_exactly_as_they_were(edit, snapshot, enter, click):
    before = Settings(penalty=0.125, alerts_per_day=0.0001, pinned_ms=(1_000_123, 900_000_456))
    dialog = edit(snapshot, before)
    enter(dialog.recent, "30")
    click(dialog.apply_button)
    assert dialog.results == [replace(before, recent_bars=30)]


def test_restoring_defaults(edit, click):
    dialog = edit(None, Settings(200, 20, 0.5, "pearson", 7, (0, 10**9)))
    click(dialog.reset_button)
    click(dialog.apply_button)
    assert dialog.results == [Settings()]


def test_pinning_offers_the_reference_and_refuses_too_short_a_period(edit, snapshot, click):
    dialog, reference = edit(snapshot), snapshot.view.reference
    click(dialog.pinned)
    offered = dialog.first.dateTime()
    dialog.first.setDateTime(dialog.last.dateTime().addMSecs(-10 * snapshot.history.interval_ms))
    click(dialog.apply_button)
    assert "holds 11 of the loaded bars" in dialog.notice.text() and dialog.isVisible()
    dialog.first.setDateTime(offered)
    click(dialog.apply_button)
    assert dialog.results == [Settings(pinned_ms=(reference.first_ms, reference.last_ms))]
