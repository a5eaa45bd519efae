import csv
import time
from datetime import UTC, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import QMessageBox, QWidget

from services.core.times import DAY_MS, HOUR_MS
from tests.ui.driving import count_pixels
from ui.base.appearance import appearance, colour, time_text
from ui.base.export import save_csv, save_png, save_svg, save_table
from ui.base.plots import Plot
from ui.base.tables import Column, Table
from ui.base.theme import DARK, HEAT_LEVELS, LIGHT, heat_levels
from ui.base.ticks import time_ticks
from ui.base.widgets import tip


def ms(*moment):
    return int(datetime(*moment, tzinfo=UTC).timestamp() * 1_000)


@pytest.fixture
def new_york(qapp, monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set here")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        appearance().choose_utc(False)
        yield
    time.tzset()


def luminance(shade):
    channels = np.array(shade.getRgbF()[:3])
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize(("theme", "direction"), [(DARK, 1), (LIGHT, -1)])
def test_the_scale_can_be_read_by_lightness_alone(theme, direction):
    assert (direction * np.diff([luminance(shade) for shade in theme.heat]) > 0).all()


@pytest.mark.parametrize("theme", [DARK, LIGHT])
@pytest.mark.parametrize("role", ["text", "muted", "accent", "good", "warning", "danger", "past"])
def test_text_has_enough_contrast(theme, role):
    darker, lighter = sorted(luminance(theme.colour(each)) + 0.05 for each in (role, "surface"))
    assert lighter / darker >= 4.5


def test_missing_is_no_colour_of_the_scale():
    assert heat_levels(np.array([-1, 0, 0.5, 9, np.nan])).tolist() == [0, 0, 32, 63, HEAT_LEVELS]


def test_times_follow_the_chosen_zone_but_days_do_not(new_york):
    assert time_text(ms(2022, 11, 8), HOUR_MS) == "7 Nov 2022 19:00"
    assert time_text(ms(2022, 11, 8), DAY_MS) == "8 Nov 2022"
    appearance().choose_utc(True)
    assert time_text(ms(2022, 11, 8), HOUR_MS) == "8 Nov 2022 00:00"


def test_ticks_stay_at_local_midnight_when_summer_time_ends(new_york):
    ticks = time_ticks(ms(2022, 11, 5), ms(2022, 11, 8), 250)
    assert ticks == [
        (ms(2022, 11, 5, 4), "5 Nov"),
        (ms(2022, 11, 6, 4), "6 Nov"),
        (ms(2022, 11, 7, 5), "7 Nov"),
    ]


@given(start=st.integers(-(10**12), 2 * 10**12), power=st.floats(4, 12))
def test_ticks_are_in_sight_and_apart(qapp, start, power):
    span = 10**power
    times = np.array([time_ms for time_ms, _ in time_ticks(start, start + span, 800)])
    assert len(times) >= 2 and times[0] >= start and times[-1] <= start + span
    assert np.diff(times).min() / span * 800 > 55


def test_a_tooltip_shows_markup_as_text():
    document = QTextDocument()
    document.setHtml(tip("<b>A&B</b><img src=x>"))
    assert document.toPlainText() == "<b>A&B</b><img src=x>"


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], np.arange(4)])
def test_a_table_sorts_missing_last_and_keeps_its_selection(qtbot, rows):
    values = np.array([2.0, np.nan, 3.0, 1.0])
    table = Table("Values", [Column("Value", values.__getitem__, ".1f")])
    qtbot.addWidget(table)
    table.set_rows(rows)
    table.selectRow(2)
    for order, expected in (
        (Qt.SortOrder.AscendingOrder, [3, 0, 2, 1]),
        (Qt.SortOrder.DescendingOrder, [2, 0, 3, 1]),
    ):
        table.horizontalHeader().setSortIndicator(0, order)
        assert list(table.rows) == expected
        assert table.current_row() == 2
    assert [cell for (cell,) in table.cells()] == ["Value", 3.0, 2.0, 1.0, ""]


def test_a_long_name_gives_way_to_the_figures(qtbot):
    table = Table("Funds", [Column("Name", str), Column("Letters", len, "d")])
    qtbot.addWidget(table)
    table.set_rows(["iShares Core MSCI Emerging Markets IMI UCITS ETF USD (Acc)"])
    table.resize(250, 100)
    table.show()
    assert table.columnWidth(0) > table.columnWidth(1) > table.fontMetrics().horizontalAdvance("Letters")
    assert table.horizontalHeader().length() <= table.viewport().width()
    assert "UCITS ETF USD (Acc)" in table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)


def test_a_table_that_cannot_be_written_says_why(qtbot, tmp_path):
    panel = QWidget()
    qtbot.addWidget(panel)
    save_table(panel, lambda: [["SOL"]], tmp_path / "absent" / "table.csv")
    qtbot.waitUntil(lambda: panel.findChild(QMessageBox) is not None, timeout=20_000)
    assert "table.csv: No such file" in panel.findChild(QMessageBox).text()


def test_csv_keeps_formulas_as_text(tmp_path):
    save_csv([["=1+1", "@円", "SOL", -1.5]], tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["'=1+1", "'@円", "SOL", "-1.5"]]


def test_a_plot_draws_in_the_theme_in_force_and_exports(qtbot, tmp_path):
    plot = Plot("Line", time_axis=True)
    qtbot.addWidget(plot)
    plot.line("second", 3).setData([1.7e9, 1.8e9], [0, 1])
    plot.show()
    for choice in ("light", "dark"):
        appearance().choose_theme(choice)
        save_png(plot, tmp_path / "line.png")
        assert count_pixels(QImage(tmp_path / "line.png"), colour("second")) > 100
    save_svg(plot, tmp_path / "line.svg")
    strokes = {element.get("stroke") for element in ElementTree.parse(tmp_path / "line.svg").iter()}
    assert colour("second").name() in strokes
