"""A pair's returns as a scatter, with each margin along its edge and a fit's contours."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from models.arrays import Floats
from models.pairs.margins import rank_uniforms
from services.desk.defaults import RECENT_BARS
from ui.base.plots import Plot
from ui.base.widgets import Line
from ui.base.words import short

Scale = Literal["normal", "uniform", "returns"]
Comparison = Literal["fit", "windows", "simulated"]
PER_CENT = 100

_UNITS: dict[Scale, str] = {"normal": "normal score", "uniform": "uniform", "returns": "return, %"}
_NORMAL_REACH = 3.6
_AXIS_ROOM = 36
_SMALLEST_SIDE = 120
_LEAST_SIDE_FOR_UNITS = 200
_EDGE_BINS = 36
_EDGE_DEPTH = 0.09


@dataclass(frozen=True, eq=False)
class Cloud:
    """A scatter. Its columns are the legs a and b; b is drawn across, as a is regressed on it."""

    points: Floats
    bounds: Floats
    """(2, 2): the lowest and the highest corner."""
    contours: Floats = field(default_factory=lambda: np.empty((0, 2)))
    title: str = ""
    recent: int = RECENT_BARS
    """How many of the last points are the newest bars."""
    recent_contours: Floats = field(default_factory=lambda: np.empty((0, 2)))


def place(returns: Floats, uniforms: Floats, scale: Scale) -> Floats:
    from scipy.special import ndtri

    if scale == "normal":
        return np.clip(ndtri(uniforms), -_NORMAL_REACH, _NORMAL_REACH)
    return uniforms if scale == "uniform" else PER_CENT * returns


def plain_cloud(returns: Floats, scale: Scale, uniforms: Floats | None = None) -> Cloud:
    """The scatter without contours. Without `uniforms` it goes by ranks, and so needs no fit."""
    points = place(returns, rank_uniforms(returns) if uniforms is None else uniforms, scale)
    if scale == "uniform":
        return Cloud(points, np.array([[0.0, 0.0], [1.0, 1.0]]))
    reach = np.full(2, _NORMAL_REACH)
    if scale == "returns":
        # One wild bar must not shrink all the others to a dot, but the newest is always in view.
        reach[:] = np.max([1.2 * np.quantile(np.abs(points), 0.995, axis=0), np.abs(points[-1]), reach / 1e4])
    return Cloud(points, np.array([-reach, reach]))


class CloudView(QWidget):
    """Draws a `Cloud` in the largest square that fits, with the same scale on both axes."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.title = Line(look="small", tone="muted")
        self.plot = Plot(name)
        self._names: tuple[str, ...] = ()
        self._unit = ""
        self._edges = [self.plot.bars("muted", 0.22) for _ in range(2)]
        self.older = self.plot.points("accent", 4, 0.45)
        self.contours = self.plot.line("text")
        self.contours.setOpacity(0.6)
        self.recent_contours = self.plot.line("second", 1.6)
        self.recent = self.plot.points("second", 5, 0.9)
        self._ring = self.plot.points("surface", 15, symbol="d")
        self.latest = self.plot.points("text", 11, symbol="d")
        self.title.setParent(self)
        self.plot.setParent(self)
        self.plot.setAspectLocked(True)
        self.plot.getAxis("left").setWidth(_AXIS_ROOM)
        self.plot.getAxis("bottom").setHeight(_AXIS_ROOM)
        self.setMinimumSize(_SMALLEST_SIDE, _SMALLEST_SIDE)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._keep_square()

    def _keep_square(self) -> None:
        top = 0 if self.title.isHidden() else self.title.sizeHint().height()
        side = min(self.width(), self.height() - top)
        left = (self.width() - side) // 2
        self.title.setGeometry(left + _AXIS_ROOM, 0, side - _AXIS_ROOM, top)
        self.plot.setGeometry(left, top, side, side)
        unit = f" ({self._unit})" if side >= _LEAST_SIDE_FOR_UNITS else ""
        self.plot.name_axes(*(short(name) + unit for name in self._names[::-1]))

    def show_cloud(self, cloud: Cloud, names: tuple[str, str], scale: Scale, titled: bool) -> None:
        self._names, self._unit = names, _UNITS[scale]
        self.title.setVisible(titled)
        self._keep_square()
        points, (low, high) = cloud.points[:, ::-1], cloud.bounds[:, ::-1]
        recent = max(len(points) - cloud.recent, 0)
        self.title.setText(cloud.title)
        self.older.setData(*points[:recent].T)
        self.recent.setData(*points[recent:].T)
        for mark in (self._ring, self.latest):
            mark.setData(*points[recent:][-1:].T)
        self.contours.setData(*cloud.contours[:, ::-1].T)
        self.recent_contours.setData(*cloud.recent_contours[:, ::-1].T)
        corner = low - (high - low) * _EDGE_DEPTH
        for along, bars in enumerate(self._edges):
            counts, edges = np.histogram(points[:, along], _EDGE_BINS, (low[along], high[along]))
            base, depth = corner[1 - along], (low - corner)[1 - along] * counts / max(counts.max(), 1)
            wide, deep = (edges[:-1], edges[1:]), (np.full(_EDGE_BINS, base), base + depth)
            (x0, x1), (y0, y1) = (deep, wide) if along else (wide, deep)
            bars.setOpts(x=None, height=None, width=None, x0=x0, x1=x1, y0=y0, y1=y1)
        far = high + (high - low) * 0.02
        self.plot.setRange(xRange=(corner[0], far[0]), yRange=(corner[1], far[1]), padding=0)
