"""The clusters' regions on the screen: their frames, their names, and the room that these leave for nodes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPen

from models.arrays import Floats
from ui.base.appearance import colour, font

if TYPE_CHECKING:
    from services.desk.clusters import Cluster

OTHERS = "Others"
_GAP = 2
_INDENT = 5
_BACKING = 0.85
"""The opacity with which a name covers the links that run under it."""
_LARGE_CLUSTER = 9
_LINES_FOR_A_NAME, _LINES_FOR_A_PAIR = 5, 7
"""The least height of a region that carries its name."""
_LABEL_SPACING = 38


class Regions:
    """The regions, in pixels. `boxes` is (regions, 2, 2). One beyond the `clusters` holds the other nodes."""

    def __init__(self, boxes: Floats, clusters: Sequence["Cluster"], spacing: float, font_px: int) -> None:
        self.crowded = spacing < _LABEL_SPACING
        """Whether nodes lie too close for labels, so that the clusters' names stand for them."""
        self._font, self._clusters = font(font_px, strong=True), len(clusters)
        self._metrics = metrics = QFontMetrics(self._font)
        self._frames = boxes + np.array([[_GAP], [-_GAP]])
        low, sizes = self._frames[:, 0], self._frames[:, 1] - self._frames[:, 0]
        self.names = [self._name(*each) for each in zip(clusters, sizes.tolist(), strict=False)]
        self.names += [OTHERS if clusters else ""] * (len(boxes) - len(clusters))
        names = np.array(
            [(metrics.horizontalAdvance(name), metrics.height() * bool(name)) for name in self.names]
        )
        corners = low + np.array([_INDENT, 1])
        self.titles = np.hstack([corners, corners + names])
        """(regions, 4): left, top, right and bottom."""
        title = np.minimum(names * [0, 1], sizes / 2)
        margins = np.minimum(spacing * np.array([0.45, 0.3]), (sizes - title) * [0.25, 0.3])
        self.corners = low + title + margins * [1, 0.9]
        self.sizes = np.maximum(sizes - title - margins * 2, 1)
        """With `corners`, (regions, 2): where the nodes' centres may lie."""

    def _name(self, cluster: "Cluster", size: list[float]) -> str:
        """The longest name that fits. A small region has none, as its nodes' labels say the same."""
        width, members = int(size[0]) - _INDENT - _GAP, len(cluster.assets)
        lines = _LINES_FOR_A_PAIR if members == 2 else _LINES_FOR_A_NAME
        if not self.crowded and size[1] < lines * self._metrics.height():
            return ""
        names = [
            *map(cluster.named_by, (3, 2, 1) if members >= _LARGE_CLUSTER else (2, 1)),
            cluster.assets[0],
        ]
        fitting = next((name for name in names if self._metrics.horizontalAdvance(name) <= width), None)
        return fitting or self._metrics.elidedText(names[-1], Qt.TextElideMode.ElideRight, width)

    def title_at(self, point: Floats) -> int | None:
        inside = ((self.titles[:, :2] <= point) & (point <= self.titles[:, 2:])).all(axis=1)
        return int(inside.argmax()) if inside.any() else None

    def paint_frames(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for region, (low, high) in enumerate(self._frames.round().tolist() if self._clusters else ()):
            is_cluster = region < self._clusters
            painter.setPen(QPen(colour("border", 0.7) if is_cluster else colour("grid"), 1))
            painter.setBrush(colour("raised") if is_cluster else Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(QPointF(*low), QPointF(*high)), 6, 6)

    def paint_names(self, painter: QPainter, labels: Floats) -> None:
        """Write the names that none of the nodes' `labels` covers. Those are boxes like `titles`."""
        covered = (
            (self.titles[:, None, :2] < labels[:, 2:]) & (labels[:, :2] < self.titles[:, None, 2:])
        ).all(axis=2)
        painter.setFont(self._font)
        painter.setPen(colour("text" if self.crowded else "muted"))
        for region in np.flatnonzero(~np.any(covered, axis=1)).tolist():
            name, (left, top, right, bottom) = self.names[region], self.titles[region].tolist()
            flags = Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip
            box = QRectF(left, top, right - left, bottom - top)
            painter.fillRect(box, colour("raised" if region < self._clusters else "surface", _BACKING))
            painter.drawText(box, int(flags), name)
