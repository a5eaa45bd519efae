"""The network on the screen: zoom, pan, drag, hover and click."""

from collections.abc import Callable
from textwrap import fill

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from models.arrays import Floats
from models.graph.links import distances_to_links
from services.core.names import listed
from ui.base.legend import LEGEND_HEIGHT
from ui.base.widgets import tip
from ui.network import painting
from ui.network.arranger import Arrangement
from ui.network.regions import Regions
from ui.network.scene import Scene

MOST_ZOOM = 12.0
_ZOOM_STEP = 1.25
_REACH = 4
"""Pixels by which the pointer may miss."""
_MOST_MEMBERS = 40
_OTHERS_HINT = "In no cluster, or in one too small to draw"
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_ZOOM_KEYS = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}

Target = tuple[int, ...]
"""Nothing, a node, or the two ends of a link."""


class NetworkCanvas(QWidget):
    clicked = Signal(object, bool)
    """A `Target`, and whether a modifier key was held."""

    def __init__(self, describe: Callable[[Target], str]) -> None:
        super().__init__()
        self.setAccessibleName("Network")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(200, 120)
        self.scene: Scene | None = None
        self.zoom = 1.0
        self._describe = describe
        self.arrangement: Arrangement | None = None
        self._regions: tuple[object, Regions] | None = None
        self._places: Floats = np.empty((0, 2))
        self._middle = np.array([0.5, 0.5])
        self._hovered: Target = ()
        self._pressed: tuple[Floats, Target] | None = None
        self._dragging = False

    def show_scene(self, scene: Scene, arrangement: Arrangement) -> None:
        """Show a scene. Under the same arrangement the nodes stay put, even those that were dragged."""
        self.scene = scene
        if arrangement is not self.arrangement:
            self.arrangement, self._places = arrangement, arrangement.layout.places.copy()
            self._hovered, self._pressed = (), None
        self.update()

    def fit(self) -> None:
        self.zoom, self._middle = 1.0, np.array([0.5, 0.5])
        self.update()

    def reveal(self, node: int) -> None:
        centres = self.centres()
        if not painting.in_sight(centres, self._area())[node]:
            self._look_at(self._middle + (centres[node] - np.array(self._area()) / 2) / self._scale())
            self.update()

    def regions(self) -> Regions:
        assert self.arrangement
        boxes = (self.arrangement.layout.boxes - self._middle) * self._scale() + np.array(self._area()) / 2
        inputs = boxes.tobytes(), self.arrangement.clusters, self._spacing(), self._font_px()
        if self._regions is None or self._regions[0] != inputs:
            self._regions = inputs, Regions(boxes, *inputs[1:])
        return self._regions[1]

    def centres(self) -> Floats:
        """The (nodes, 2) centres, in pixels."""
        assert self.arrangement
        regions, region_of = self.regions(), self.arrangement.layout.region_of
        return np.asarray(regions.corners[region_of] + self._places * regions.sizes[region_of])

    def labels(self) -> dict[int, tuple[float, float]]:
        assert self.scene
        sizes = self._radius(), self._font_px(), self._area()
        regions = self.regions()
        return painting.fit_labels(self.scene, self.centres(), *sizes, regions.titles, regions.crowded)

    def target_at(self, point: Floats) -> Target:
        if not self.scene:
            return ()
        centres = self.centres()
        gaps = np.hypot(*(centres - point).T) - painting.node_radii(self.scene, self._radius())
        if gaps.min() <= _REACH:
            return (int(gaps.argmin()),)
        if self._title_at(point) is not None:
            return ()
        ends = self.scene.ends[self.scene.bright]
        gaps = distances_to_links(point, centres[ends[:, 0]], centres[ends[:, 1]])
        return tuple(ends[gaps.argmin()].tolist()) if len(ends) and gaps.min() <= _REACH else ()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (scene := self.scene):
            return
        centres, regions = self.centres(), self.regions()
        with QPainter(self) as painter:
            painter.setClipRect(0, 0, *self._area())
            regions.paint_frames(painter)
            painting.paint_links(painter, scene, centres, self._radius(), self._area())
            for pair in {scene.chosen, self._hovered}:
                if len(pair) == 2:
                    painting.paint_pair(painter, centres[list(pair)])
            labels = self.labels()
            regions.paint_names(painter, painting.label_boxes(scene, labels, self._font_px()))
            hovered = self._hovered[0] if len(self._hovered) == 1 else None
            painting.paint_nodes(painter, scene, centres, self._radius(), hovered)
            painting.paint_labels(painter, scene, labels, self._font_px())
            painter.setClipping(False)
            painting.paint_legend(painter, scene, QRect(0, self._area()[1], self.width(), LEGEND_HEIGHT))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            point = _point(event.position())
            self._pressed, self._dragging = (point, self.target_at(point)), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = _point(event.position())
        if not self._pressed:
            self._hover(self.target_at(point), event)
            return
        start, target = self._pressed
        self._dragging |= bool(np.abs(point - start).sum() >= QApplication.startDragDistance())
        if self._dragging:
            if len(target) == 1 and self.arrangement:
                room = self.regions().sizes[self.arrangement.layout.region_of[target]]
                self._places[target] = np.clip(self._places[target] + (point - start) / room, 0, 1)
            else:
                self._look_at(self._middle - (point - start) / self._scale())
            self._pressed = (point, target)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if not pressed or self._dragging:
            return
        if not pressed[1] and (region := self._title_at(pressed[0])) is not None:
            self._zoom_to(region)
        else:
            self.clicked.emit(pressed[1], event.modifiers() != Qt.KeyboardModifier.NoModifier)

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = ()
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom_by(event.angleDelta().y() / 120, _point(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if self.scene and key in _ARROWS:
            self.clicked.emit(self._node_towards(np.array(_ARROWS[key])), False)
        elif self.scene and key in _ZOOM_KEYS:
            chosen = self.scene.chosen
            self._zoom_by(
                _ZOOM_KEYS[key], self.centres()[chosen[0]] if chosen else np.array(self._area()) / 2
            )
        else:
            super().keyPressEvent(event)

    def _node_towards(self, direction: Floats) -> Target:
        assert self.scene
        centres = self.centres()
        if not self.scene.chosen:
            return (int(self.scene.label_order[0]),)
        offsets = centres - centres[self.scene.chosen[0]]
        ahead = offsets @ direction
        costs = np.where(ahead > 0, 3 * np.abs(offsets).sum(axis=1) - 2 * ahead, np.inf)
        return (int(costs.argmin()),) if (ahead > 0).any() else self.scene.chosen[:1]

    def _hover(self, target: Target, event: QMouseEvent) -> None:
        if target != self._hovered:
            self._hovered = target
            self.setCursor(Qt.CursorShape.PointingHandCursor if target else Qt.CursorShape.ArrowCursor)
            self.update()
        text = self._describe(target) if target else self._members_at(_point(event.position()))
        QToolTip.showText(event.globalPosition().toPoint(), tip(text), self)

    def _members_at(self, point: Floats) -> str:
        if not self.scene or not self.arrangement or (region := self._title_at(point)) is None:
            return ""
        layout = self.arrangement.layout
        names = [self.scene.names[node] for node in layout.order[layout.region_of[layout.order] == region]]
        lead = "These move together, beyond the whole market" if region < layout.clusters else _OTHERS_HINT
        return f"{lead}:\n{fill(listed(names, _MOST_MEMBERS))}"

    def _title_at(self, point: Floats) -> int | None:
        return self.regions().title_at(point) if self.scene else None

    def _zoom_to(self, region: int) -> None:
        """Zoom in on a region, or back out if it fills the picture already."""
        assert self.arrangement
        low, high = self.arrangement.layout.boxes[region]
        zoom = float(np.clip(1 / (high - low).max(), 1, MOST_ZOOM))
        self.zoom = 1.0 if zoom == self.zoom else zoom
        self._look_at((low + high) / 2)
        self.update()

    def _zoom_by(self, steps: float, about: Floats) -> None:
        offset = about - np.array(self._area()) / 2
        fixed = self._middle + offset / self._scale()
        self.zoom = float(np.clip(self.zoom * _ZOOM_STEP**steps, 1, MOST_ZOOM))
        self._look_at(fixed - offset / self._scale())
        self.update()

    def _look_at(self, middle: Floats) -> None:
        """Centre the view there, as far as that keeps the picture in sight."""
        slack = 0.5 - 0.5 / self.zoom
        self._middle = np.clip(middle, 0.5 - slack, 0.5 + slack)

    def _area(self) -> tuple[int, int]:
        return self.width(), self.height() - LEGEND_HEIGHT

    def _scale(self) -> Floats:
        return np.array(self._area()) * self.zoom

    def _spacing(self) -> float:
        return float(np.sqrt(self._scale().prod() / len(self._places)))

    def _radius(self) -> float:
        return float(np.clip(0.1 * self._spacing(), 2.2, 12))

    def _font_px(self) -> int:
        return int(np.clip(8 + self._spacing() / 25, 10, 14))


def _point(position: QPointF) -> Floats:
    return np.array([position.x(), position.y()])
