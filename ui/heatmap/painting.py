"""Paints the heatmap: cells, names, time axis, alert marks, cursor and legend."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from models.arrays import Ints
from services.core.alerts import Alert, Kind, Severity
from services.engine.history import History
from ui.base.appearance import appearance, colour, zone_name
from ui.base.legend import LegendPainter, hatching
from ui.base.plots import pen
from ui.base.scales import HeatScale
from ui.base.theme import Role, heat_levels
from ui.base.ticks import time_ticks
from ui.heatmap.raster import rasterise

NAME_HEIGHT = 11
AXIS_HEIGHT = 18
_PIXELS_PER_MARK = 4
_THINNEST_ROW = 2
_LEAST_RULED_ROW = 7
_ON_ROWS = (Kind.BREAK, Kind.RISK)


@dataclass(frozen=True, eq=False)
class Content:
    history: History
    measure: HeatScale
    order: Ints
    """Assets from top to bottom."""
    alerts: Sequence[Alert]
    cursor_ms: int | None
    named_first: dict[str, Role]
    """The assets that get a name even where rows are too thin for all, and its colour."""
    selected: str | None


@dataclass(frozen=True, eq=False)
class Picture:
    """Content, as it lies on the screen."""

    content: Content
    area: QRect
    start_ms: float
    span_ms: float
    rows: Ints
    """The assets in sight, from top to bottom."""

    def x_of(self, time_ms: float) -> float:
        return self.area.left() + (time_ms - self.start_ms) / self.span_ms * self.area.width()

    @property
    def row_height(self) -> float:
        return self.area.height() / len(self.rows)

    @cached_property
    def y_of(self) -> dict[str, float]:
        """The middle of each row in sight, by asset."""
        names, top = self.content.history.assets, self.area.top()
        return {
            names[asset]: top + (row + 0.5) * self.row_height for row, asset in enumerate(self.rows.tolist())
        }

    @cached_property
    def marks(self) -> list[tuple[QPointF, Alert]]:
        """A break or a risk stands on its asset's row; all else in the strip above the rows."""
        alerts, half_bar = self.content.alerts, self.content.history.interval_ms / 2
        first = bisect_left(alerts, self.start_ms - half_bar, key=lambda alert: alert.time_ms)
        last = bisect_right(alerts, self.start_ms + self.span_ms - half_bar, key=lambda alert: alert.time_ms)
        marks = []
        for alert in alerts[first:last]:
            y = self.y_of.get(alert.asset or "") if alert.kind in _ON_ROWS else self.area.top() - 5
            if y is not None and alert.kind != Kind.RESOLVED:
                marks.append((QPointF(self.x_of(alert.time_ms + half_bar), y), alert))
        if len(marks) > self.area.width() / _PIXELS_PER_MARK:
            # The cells show every break anyway, and too many marks would hide them.
            marks = [
                mark
                for mark in marks
                if mark[1].kind not in _ON_ROWS or mark[1].severity == Severity.CRITICAL
            ]
        return marks

    @cached_property
    def streaked(self) -> list[str]:
        """The assets that have an incident somewhere in sight, the longest first."""
        history = self.content.history
        first, last = np.searchsorted(history.times, [self.start_ms, self.start_ms + self.span_ms])
        bars = np.count_nonzero(history.incident[first:last], axis=0)
        return [history.assets[asset] for asset in np.argsort(-bars, kind="stable") if bars[asset]]

    @cached_property
    def image(self) -> QImage:
        content = self.content
        edges_ms = self.start_ms + np.linspace(0, self.span_ms, self.area.width() + 1)
        shares = rasterise(
            content.history, content.measure, self.rows, edges_ms, self.area.height() // _THINNEST_ROW
        )
        palette = np.array([*(shade.rgba() for shade in appearance().theme.heat), 0], np.uint32)
        pixels = np.ascontiguousarray(palette[heat_levels(shares)])
        height, width = pixels.shape
        return QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied).copy()


def paint_cells(painter: QPainter, picture: Picture) -> None:
    area = picture.area
    painter.fillRect(area, hatching())
    painter.drawImage(area, picture.image)
    if picture.row_height >= _LEAST_RULED_ROW:
        painter.setPen(pen("surface", opacity=0.7))
        tops = (round(y - picture.row_height / 2) for y in picture.y_of.values())
        painter.drawLines([QLineF(area.left(), top, area.right(), top) for top in tops])
    if (y := picture.y_of.get(picture.content.selected or "")) is not None:
        half = max(picture.row_height / 2, 3)
        painter.setPen(pen("text", opacity=0.7))
        painter.drawRect(QRectF(area.left(), round(y - half), area.width() - 1, round(2 * half)))


def paint_names(painter: QPainter, picture: Picture) -> None:
    """As many as fit, each with a tick at its own row."""
    content, left = picture.content, picture.area.left()
    taken = [np.inf]
    thin = picture.row_height < NAME_HEIGHT
    for name in dict.fromkeys([*content.named_first, *picture.streaked, *picture.y_of]):
        y = picture.y_of.get(name)
        if y is None or taken[bisect_right(taken, y - NAME_HEIGHT + 0.01)] < y + NAME_HEIGHT - 0.01:
            continue
        insort(taken, y)
        painter.setPen(colour(content.named_first.get(name, "muted")))
        shown = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, left - 6)
        flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
        painter.drawText(QRectF(0, y - NAME_HEIGHT, left - 6, 2 * NAME_HEIGHT), int(flags), shown)
        if thin:
            painter.drawLine(left - 4, int(y), left - 1, int(y))


def paint_axis(painter: QPainter, picture: Picture) -> None:
    area, interval_ms = picture.area, picture.content.history.interval_ms
    painter.setPen(colour("muted"))
    below = QRect(0, area.bottom() + 4, area.left() - 6, AXIS_HEIGHT - 4)
    painter.drawText(below, int(Qt.AlignmentFlag.AlignRight), zone_name(int(picture.start_ms), interval_ms))
    for time_ms, text in time_ticks(
        picture.start_ms, picture.start_ms + picture.span_ms, area.width(), interval_ms
    ):
        x, half = round(picture.x_of(time_ms)), painter.fontMetrics().horizontalAdvance(text) // 2 + 1
        painter.drawLine(x, area.bottom() + 1, x, area.bottom() + 3)
        if area.left() - 2 <= x - half and x + half <= area.right():
            label = QRect(x - half, below.top(), 2 * half, below.height())
            painter.drawText(label, int(Qt.AlignmentFlag.AlignHCenter), text)


def paint_marks(painter: QPainter, picture: Picture) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    crowded = len(picture.marks) > picture.area.width() / _PIXELS_PER_MARK
    radius = 1.8 if crowded else float(np.clip(picture.row_height / 3, 3, 4.5))
    for point, alert in picture.marks:
        _paint_mark(painter, point, alert.kind, alert.severity, radius)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def paint_cursor(painter: QPainter, picture: Picture) -> None:
    """Later bars stay in sight, to travel to, but behind a veil."""
    content, area = picture.content, picture.area
    if content.cursor_ms is None:
        return
    x = round(picture.x_of(content.cursor_ms + content.history.interval_ms))
    painter.fillRect(area.adjusted(max(x - area.left(), 0), 0, 0, 0) & area, colour("surface", 0.5))
    if area.left() <= x <= area.right() + 1:
        painter.fillRect(x - 1, area.top() - 8, 2, area.height() + 12, colour("past"))


def paint_legend(painter: QPainter, picture: Picture, area: QRect) -> None:
    legend = LegendPainter(painter, area)
    legend.scale(picture.content.measure.words)
    if swatch := legend.entry("no score"):
        painter.fillRect(swatch, hatching())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for kind, severity, word in (
        (Kind.BREAK, Severity.MAJOR, "loud alert"),
        (Kind.BREAK, Severity.MINOR, "minor break"),
        (Kind.DATA, Severity.MINOR, "notice"),
        (Kind.PAIR, Severity.MAJOR, "pair alert"),
    ):
        if swatch := legend.entry(word, 8):
            _paint_mark(painter, swatch.center(), kind, severity, 3)


def _paint_mark(painter: QPainter, point: QPointF, kind: Kind, severity: Severity, radius: float) -> None:
    painter.setPen(pen("surface"))
    if kind in _ON_ROWS:
        loud = severity >= Severity.MAJOR
        painter.setPen(pen("surface" if loud else "text"))
        painter.setBrush(colour("text" if loud else "surface"))
        radius *= 1 if loud else 0.75
        painter.drawEllipse(point, radius, radius)
    else:
        painter.setBrush(colour("danger" if kind == Kind.PAIR else "accent"))
        painter.drawPolygon([point + QPointF(x, y) for x, y in ((-4.5, -4), (4.5, -4), (0, 4))])
