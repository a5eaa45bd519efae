"""The heatmap on the screen: zoom, pan, hover and click."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, Qt, Signal
from PySide6.QtGui import (
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from services.core.alerts import Alert, Severity
from services.engine.history import History
from services.wording.alerts import reason
from ui.base.appearance import font, time_text
from ui.base.legend import LEGEND_HEIGHT
from ui.base.widgets import tip
from ui.base.words import TERM_NAMES, condition, readout
from ui.heatmap import painting
from ui.heatmap.painting import Content, Picture
from ui.heatmap.timeline import Timeline
from ui.heatmap.viewport import Viewport

_NOTICE_STRIP = 10
_WIDEST_NAME = 90
_ZOOM_STEP = 1.3
_REACH = 6
_PAN_KEYS = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
_ZOOM_KEYS = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}
_ROW_ZOOM_KEYS = {Qt.Key.Key_PageUp: 1, Qt.Key.Key_PageDown: -1}


@dataclass(frozen=True)
class Spot:
    """What lies under the pointer."""

    time_ms: int | None
    asset: str | None
    alert: Alert | None


class HeatmapCanvas(QWidget):
    clicked = Signal(Spot)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Heatmap")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(200, 100)
        self.viewport = Viewport()
        self.picture: Picture | None = None
        self._content: Content | None = None
        self._timeline = Timeline(1)
        self._font = font(10)
        self._names_width = 0
        self._pressed: QPointF | None = None
        self._dragging = False

    def show_content(self, content: Content) -> None:
        earlier, history = self._content, content.history
        self._content = content
        goes_on = earlier is not None and _goes_on(earlier.history, history)
        if not goes_on:
            self._timeline = Timeline(history.interval_ms)
        self._timeline.extend(history.times)
        positions = self._timeline.positions(history.times)
        if goes_on:
            self.viewport.extend(positions, history.interval_ms, follow=content.cursor_ms is None)
        else:
            self.viewport.reset(positions, history.interval_ms, len(history.assets))
            widths = map(QFontMetrics(self._font).horizontalAdvance, [*history.assets, "UTC+00"])
            self._names_width = min(max(widths), _WIDEST_NAME) + 8
        if not earlier or content.cursor_ms != earlier.cursor_ms:
            shown = positions[-1 if content.cursor_ms is None else history.bar_at(content.cursor_ms)]
            self.viewport.time.reveal(shown, shown + history.interval_ms)
        if content.selected and (not earlier or content.selected != earlier.selected):
            row = content.order.tolist().index(history.assets.index(content.selected))
            self.viewport.rows.reveal(row, row + 1)
        self._lay_out()

    def clear(self) -> None:
        self._content = self.picture = None

    def toggle_all(self) -> None:
        if self._content:
            self.viewport.toggle_all(self._content.history.interval_ms)
            self._lay_out()

    def spot_at(self, point: QPointF) -> Spot:
        assert self.picture
        picture, (across, down) = self.picture, self._shares(point)
        time_ms = (
            self._timeline.time_at(self.viewport.time.at(across)) if 0 <= across <= 1 and down < 1.1 else None
        )
        names = picture.content.history.assets
        asset = names[picture.rows[int(down * len(picture.rows))]] if 0 <= down < 1 else None
        gaps = [((mark - point).manhattanLength(), alert) for mark, alert in picture.marks]
        gap, alert = min(gaps, key=lambda each: each[0], default=(0, None))
        return Spot(time_ms, asset, alert if gap <= _REACH else None)

    def describe(self, spot: Spot) -> str:
        assert self._content
        history, term = self._content.history, self._content.measure.term
        if spot.alert:
            return f"{time_text(spot.alert.time_ms, history.interval_ms)}\n{reason(spot.alert)}"
        if spot.time_ms is None or spot.asset is None:
            return spot.asset or ""
        bar, asset = history.bar_at(spot.time_ms), history.assets.index(spot.asset)
        if not 0 <= spot.time_ms - history.times[bar] < history.interval_ms:
            return f"{time_text(spot.time_ms, history.interval_ms)}\nNo bar at this time"
        state, figures = condition(history, bar, asset)[0].lower(), readout(history, bar, asset)
        if history.incident[bar, asset]:
            state = f"{Severity(history.incident[bar, asset]).name.lower()} incident open"
        if figures and term is not None:
            figures.append(f"{TERM_NAMES[term]}: {history.terms[bar, term, asset]:+.3f}")
        return "\n".join(
            [f"{spot.asset}: {state}", time_text(history.times[bar], history.interval_ms), *figures]
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (picture := self.picture):
            return
        with QPainter(self) as painter:
            painter.setFont(self._font)
            painting.paint_cells(painter, picture)
            painting.paint_names(painter, picture)
            painting.paint_axis(painter, picture)
            painting.paint_cursor(painter, picture)
            painting.paint_marks(painter, picture)
            legend = QRect(0, self.height() - LEGEND_HEIGHT, self.width(), LEGEND_HEIGHT)
            painting.paint_legend(painter, picture, legend)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed, self._dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self.picture:
            return
        if self._pressed is None:
            text = self.describe(self.spot_at(event.position()))
            QToolTip.showText(event.globalPosition().toPoint(), tip(text), self)
            return
        shift, area = event.position() - self._pressed, self.picture.area
        self._dragging |= shift.manhattanLength() >= QApplication.startDragDistance()
        if self._dragging:
            self._pressed = event.position()
            self._pan(shift.x() / area.width(), shift.y() / area.height())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed is not None and not self._dragging and self.picture:
            self.clicked.emit(self.spot_at(event.position()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zooms time; over the names, or with a modifier key, the rows."""
        if not self.picture:
            return
        across, down = self._shares(event.position())
        factor = _ZOOM_STEP ** (event.angleDelta().y() / 120)
        if across < 0 or event.modifiers() != Qt.KeyboardModifier.NoModifier:
            self.viewport.rows.zoom(factor, down)
        else:
            self._zoom_time(factor, across)
        self._pan(event.angleDelta().x() / 1_200, 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _PAN_KEYS:
            self._pan(*(0.2 * step for step in _PAN_KEYS[key]))
        elif key in _ZOOM_KEYS:
            self._zoom_time(_ZOOM_STEP ** _ZOOM_KEYS[key], 0.5)
        elif key in _ROW_ZOOM_KEYS:
            self.viewport.rows.zoom(_ZOOM_STEP ** _ROW_ZOOM_KEYS[key], 0.5)
        else:
            super().keyPressEvent(event)
        self._lay_out()

    def _zoom_time(self, factor: float, about: float) -> None:
        """Zooming near the newest bar keeps that bar in sight."""
        time = self.viewport.time
        time.zoom(factor, 1.0 if time.end >= time.high - 1 and about > 0.85 else about)

    def _pan(self, across: float, down: float) -> None:
        for axis, share in ((self.viewport.time, across), (self.viewport.rows, down)):
            axis.move(axis.at(-share))
        self._lay_out()

    def _shares(self, point: QPointF) -> tuple[float, float]:
        assert self.picture
        area = self.picture.area
        return (point.x() - area.left()) / area.width(), (point.y() - area.top()) / area.height()

    def _lay_out(self) -> None:
        if content := self._content:
            below = painting.AXIS_HEIGHT + LEGEND_HEIGHT
            area = self.rect().adjusted(self._names_width, _NOTICE_STRIP, -1, -below)
            time, rows = self.viewport.time, content.order[self.viewport.row_range()]
            self.picture = Picture(content, area, self._timeline, time.start, time.length, rows)
            self.update()


def _goes_on(earlier: History, later: History) -> bool:
    same_market = (earlier.assets, earlier.interval_ms) == (later.assets, later.interval_ms)
    return same_market and later.times[0] >= earlier.times[0]
