from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QPointF

from services.core.settings import Settings
from services.core.times import DAY_MS, HOUR_MS
from services.engine.engine import Engine
from services.engine.history import blank_history
from tests.pair_markets import sector_market, with_closes
from tests.ui.driving import LEFT
from ui.base.scales import SCALES
from ui.heatmap.canvas import HeatmapCanvas
from ui.heatmap.painting import Content
from ui.heatmap.raster import rasterise
from ui.heatmap.timeline import Timeline

WEEKDAYS = pd.bdate_range("2024-01-02", periods=300).drop(pd.to_datetime(["2024-07-04", "2024-09-02"]))
DAILY = WEEKDAYS.as_unit("ms").asi8
HOURLY = (DAILY[:40, None] + np.arange(14, 21) * HOUR_MS).ravel()
ALL_WEEK = DAILY[0] + np.arange(300) * DAY_MS


@pytest.fixture
def draw(qtbot):
    canvas = HeatmapCanvas()
    qtbot.addWidget(canvas)
    canvas.resize(1_000, 200)
    canvas.show()

    def draw(times, interval_ms):
        history = blank_history(("A", "B"), interval_ms, len(times))
        history.times[:], history.alarm[:] = times, 0
        canvas.show_content(Content(history, SCALES["Evidence"], np.arange(2), (), None, {}, None))
        return canvas

    return draw


def hatched_bars(canvas):
    image, picture = canvas.picture.image, canvas.picture
    clear = sum(not image.pixelColor(x, 0).alpha() for x in range(image.width()))
    return clear / image.width() * picture.span / picture.content.history.interval_ms


@pytest.mark.parametrize(
    ("times", "interval_ms", "lost"),
    [
        (DAILY, DAY_MS, ()),
        (HOURLY, HOUR_MS, ()),
        (DAILY, DAY_MS, range(200, 205)),
        (HOURLY, HOUR_MS, range(212, 215)),
        (ALL_WEEK, DAY_MS, range(200, 202)),
    ],
)
def test_closures_take_no_room_but_an_outage_is_hatched(draw, times, interval_ms, lost):
    canvas = draw(np.delete(times, list(lost)), interval_ms)
    missed = (times[lost[-1] + 1] - times[lost[0] - 1]) / interval_ms - 1 if lost else 0
    assert hatched_bars(canvas) == pytest.approx(missed, abs=0.5)
    if lost:
        point = QPointF(canvas.picture.x_of(times[lost[0]], bars=0.5), canvas.picture.y_of["A"])
        assert "No bar at this time" in canvas.describe(canvas.spot_at(point))


def test_a_click_finds_the_bar_on_either_side_of_a_night(qtbot, draw):
    canvas = draw(HOURLY, HOUR_MS)
    for time_ms in HOURLY[[209, 210]]:
        point = QPoint(round(canvas.picture.x_of(time_ms, bars=0.5)), round(canvas.picture.y_of["B"]))
        with qtbot.waitSignal(canvas.clicked) as click:
            qtbot.mouseClick(canvas, LEFT, pos=point)
        assert 0 <= click.args[0].time_ms - time_ms < HOUR_MS


def test_a_panned_view_stays_put_as_bars_come_and_go(draw):
    canvas = draw(DAILY[:280], DAY_MS)
    canvas.viewport.time.move(canvas.viewport.time.start - 15 * DAY_MS)
    before = draw(DAILY[:280], DAY_MS).picture.x_of(DAILY[100])
    assert draw(DAILY[10:], DAY_MS).picture.x_of(DAILY[100]) == before


def test_each_date_on_the_axis_is_that_of_its_bar(qapp):
    timeline = Timeline(DAY_MS)
    timeline.extend(DAILY)
    positions = timeline.positions(DAILY)
    dates = dict(zip(positions, (f"{day.day} {day:%b}" for day in WEEKDAYS), strict=True))
    ticks = timeline.ticks(positions[0], positions[20], 900)
    assert len(ticks) > 8 and all(dates[position] == text for position, text in ticks)


def test_a_scored_stock_has_no_hatched_openings_unless_it_lacks_a_price():
    times = (DAILY[:130, None] + np.arange(14, 21) * HOUR_MS).ravel()
    prices = with_closes(replace(sector_market(0, len(times)), times=times), lambda c: c[-7, :1].fill(np.nan))
    engine = Engine(prices.assets, HOUR_MS, Settings(), kl_scores=False)
    engine.advance(prices)
    history, timeline = engine.snapshot().history, Timeline(HOUR_MS)
    timeline.extend(times)
    positions = timeline.positions(times)
    shares = rasterise(history, positions, SCALES["Evidence"], np.arange(12), positions[-100:], 12)
    assert np.isnan(shares[0, -6]) and np.isfinite(shares[1:]).all()
