from dataclasses import replace

import numpy as np

from services.core.alerts import Severity
from services.core.incidents import Subject
from services.engine.track_record import track_record
from tests.markets import sector_returns
from ui.base.scales import RISK
from ui.base.theme import heat_levels


def test_a_minor_break_is_listed_but_neither_red_nor_on_the_banner(app):
    returns = sector_returns(len(app.prices), len(app.prices.assets), seed=1) / 2
    returns[300:, 4] = returns[300:, -1] + 0.1 * returns[300:, 4]
    app.prices = replace(app.prices, closes=100 * np.exp(np.cumsum(returns, axis=0)))
    app.watch_by_hand()
    app.play_to(330)
    cards = app.window.alerts.model
    minor = [each for each in cards.entries if each.subject is Subject.ASSET and each.ends_ms is None]
    assert {each.severity for each in minor} == {Severity.MINOR}
    assert {(cards.card(each).tone, cards.card(each).calls) for each in minor} == {("accent", False)}
    assert (app.headline, minor[0].latest.asset in app.window.banner.detail.text()) == ("All quiet", True)
    assert not app.window.network.canvas.scene.broken.any()


def test_the_network_can_be_coloured_by_the_forecast(broken):
    network, history = broken.window.network, broken.session.history
    broken.qtbot.keyClicks(network.colouring, "R")
    broken.settle()
    assert network.canvas.scene.scale_words == RISK.words
    expected = heat_levels(np.log(np.maximum(history.risk[-1], 1)) / np.log(4))
    assert np.abs(network.canvas.scene.heat.astype(int) - expected).max() <= 1
    assert history.assets[network.canvas.scene.heat.argmax()] == "SOL"


def test_the_track_record_knows_nothing_later_than_the_bar_on_show(broken):
    label, session = broken.window.alerts.record, broken.session
    record = track_record(session.history, session.state.alerts)
    assert record.alerts and f"{record.alerts_followed} of {record.alerts} loud" in label.text()
    session.travel(int(session.history.times[200]))
    broken.wait(lambda: label.text().startswith("No loud alert"))
