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
from ui.heatmap.raster import rasterise
from ui.heatmap.timeline import Timeline

NAME_HEIGHT = 11
AXIS_HEIGHT = 18
_PIXELS_PER_MARK = 4
_TICK_GAP = 8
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
    region_of: Ints | None = None
    """Each asset's region of the network, where the rows go by cluster."""


@dataclass(frozen=True, eq=False)
class Picture:
    """Content, as it lies on the screen."""

    content: Content
    area: QRect
    timeline: Timeline
    start: float
    span: float
    """With `start`, the positions in sight."""
    rows: Ints
    """The assets in sight, from top to bottom."""

    def x_of(self, time_ms: int, bars: float = 0) -> float:
        """Of the point so many `bars` after a time."""
        return self.x_at(float(self.timeline.positions(time_ms)) + bars * self.content.history.interval_ms)

    def x_at(self, position: float) -> float:
        return self.area.left() + (position - self.start) / self.span * self.area.width()

    def times_in_sight(self, shift: float = 0) -> tuple[int, int]:
        return self.timeline.time_at(self.start + shift), self.timeline.time_at(
            self.start + self.span + shift
        )

    @cached_property
    def cluster_starts(self) -> Ints:
        """The rows in sight at which another cluster begins."""
        region_of = self.content.region_of
        return np.flatnonzero(np.diff(region_of[self.rows]) if region_of is not None else []) + 1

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
        first_ms, last_ms = self.times_in_sight(-half_bar)
        first = bisect_left(alerts, first_ms, key=lambda alert: alert.time_ms)
        shown = alerts[first : bisect_right(alerts, last_ms, key=lambda alert: alert.time_ms)]
        middles = self.timeline.positions(np.array([alert.time_ms for alert in shown], int)) + half_bar
        marks = []
        for alert, middle in zip(shown, middles.tolist(), strict=True):
            y = self.y_of.get(alert.asset or "") if alert.kind in _ON_ROWS else self.area.top() - 5
            if y is not None and alert.kind != Kind.RESOLVED:
                marks.append((QPointF(self.x_at(middle), y), alert))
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
        first, last = np.searchsorted(history.times, self.times_in_sight())
        bars = np.count_nonzero(history.incident[first:last], axis=0)
        return [history.assets[asset] for asset in np.argsort(-bars, kind="stable") if bars[asset]]

    @cached_property
    def image(self) -> QImage:
        content = self.content
        edges = self.start + np.linspace(0, self.span, self.area.width() + 1)
        positions = self.timeline.positions(content.history.times)
        shares = rasterise(
            content.history, positions, content.measure, self.rows, edges, self.area.height() // _THINNEST_ROW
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
    gap = 3 if picture.row_height >= _LEAST_RULED_ROW else 1
    for top in (area.top() + picture.cluster_starts * picture.row_height).round().tolist():
        painter.fillRect(area.left(), int(top) - gap // 2, area.width(), gap, colour("surface"))
    if (y := picture.y_of.get(picture.content.selected or "")) is not None:
        half = max(picture.row_height / 2, 3)
        painter.setPen(pen("text", opacity=0.7))
        painter.drawRect(QRectF(area.left(), round(y - half), area.width() - 1, round(2 * half)))


def paint_names(painter: QPainter, picture: Picture) -> None:
    """As many as fit, each with a tick at its own row."""
    content, left = picture.content, picture.area.left()
    taken = [np.inf]
    thin = picture.row_height < NAME_HEIGHT
    leaders = [content.history.assets[asset] for asset in picture.rows[[0, *picture.cluster_starts]]]
    for name in dict.fromkeys([*content.named_first, *leaders, *picture.streaked, *picture.y_of]):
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
    painter.drawText(
        below, int(Qt.AlignmentFlag.AlignRight), zone_name(picture.times_in_sight()[0], interval_ms)
    )
    labels: list[QRect] = []
    for position, text in picture.timeline.ticks(picture.start, picture.start + picture.span, area.width()):
        x, half = round(picture.x_at(position)), painter.fontMetrics().horizontalAdvance(text) // 2 + 1
        label = QRect(x - half, below.top(), 2 * half, below.height())
        if any(map(label.adjusted(-_TICK_GAP, 0, _TICK_GAP, 0).intersects, labels)):
            continue
        painter.drawLine(x, area.bottom() + 1, x, area.bottom() + 3)
        if area.left() - 2 <= x - half and x + half <= area.right():
            labels.append(label)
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
    x = round(picture.x_of(content.cursor_ms, bars=1))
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
