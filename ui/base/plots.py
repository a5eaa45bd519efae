"""pyqtgraph in the house style: themed items, plain-text labels and a real time axis."""

from collections.abc import Callable
from html import escape

import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QGuiApplication, QPen, QWheelEvent
from PySide6.QtWidgets import QFrame

from models.arrays import Floats, Ints
from services.core.times import SECOND_MS
from ui.base.appearance import appearance, colour, font
from ui.base.theme import Role
from ui.base.ticks import time_ticks
from ui.base.widgets import Label


def seconds(times_ms: Ints) -> Floats:
    """Times as a time axis takes them."""
    return times_ms / SECOND_MS


def pen(role: Role, width: float = 1.0, dashed: bool = False, opacity: float = 1.0) -> QPen:
    """For plots, whose pens count device pixels. A width of 1 stays a hairline, which is far quicker."""
    if width > 1:
        width *= QGuiApplication.primaryScreen().devicePixelRatio()
    made = QPen(colour(role, opacity), width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    made.setCosmetic(True)
    return made


def key(text: str, role: Role, mark: str = "━") -> Label:
    """One entry of a legend, to put in a row above a plot."""
    return Label(f"{mark} {text}", "small", role)


class TimeAxis(pg.AxisItem):
    def __init__(self) -> None:
        super().__init__("bottom")
        self._texts: dict[float, str] = {}

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        ticks = time_ticks(low * SECOND_MS, high * SECOND_MS, size)
        self._texts = {time_ms / SECOND_MS: text for time_ms, text in ticks}
        return [(1.0, list(self._texts))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._texts[value] for value in values]


class Plot(pg.PlotWidget):
    """Make items once, with the methods below, and give them new data in `draw`. They follow the theme.

    `name` stands in the panel's export menu. With `time_axis`, x is `seconds(times_ms)`, shown in the
    chosen zone. The mouse neither zooms nor pans, unless you call `setMouseEnabled`.
    """

    def __init__(self, name: str, time_axis: bool = False) -> None:
        axes = {"bottom": TimeAxis()} if time_axis else {}
        super().__init__(axisItems=axes, enableMenu=False)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(60, 60)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self._stylers: list[Callable[[], object]] = []
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickFont=font(10), tickLength=3, maxTickLevel=1, maxTextLevel=1)
            axis.setStyle(hideOverlappingLabels=True)
            axis.label.setFont(font(10))
        self.themed(self._style_frame)
        appearance().changed.connect(self._restyle)

    def themed(self, style: Callable[[], object]) -> None:
        """Call `style` now, and after each change of theme."""
        self._stylers.append(style)
        style()

    def line(
        self, role: Role, width: float = 1.0, dashed: bool = False, fill: bool = False
    ) -> pg.PlotCurveItem:
        """Broken at NaN. `fill` shades down to zero. Antialiased widths above 1 are slow for long curves."""
        item = pg.PlotCurveItem(antialias=True, connect="finite", fillLevel=0 if fill else None)
        self.themed(lambda: item.setPen(pen(role, width, dashed)))
        if fill:
            self.themed(lambda: item.setBrush(colour(role, 0.18)))
        self.addItem(item)
        return item

    def points(
        self, role: Role, size: float = 4, opacity: float = 1.0, symbol: str = "o"
    ) -> pg.ScatterPlotItem:
        item = pg.ScatterPlotItem(size=size, symbol=symbol, pen=None, antialias=True)
        self.themed(lambda: item.setBrush(colour(role, opacity)))
        self.addItem(item)
        return item

    def bars(self, role: Role, opacity: float = 1.0) -> pg.BarGraphItem:
        """Give it data with ``setOpts(x=..., height=..., width=...)``."""
        item = pg.BarGraphItem(x=[0], height=[0], width=0, pen=pg.mkPen(None))
        self.themed(lambda: item.setOpts(brush=colour(role, opacity)))
        self.addItem(item)
        return item

    def rule(
        self, role: Role, at: float = 0.0, vertical: bool = False, dashed: bool = True
    ) -> pg.InfiniteLine:
        """A line across the plot, which the automatic range ignores. Move it with `setPos`."""
        item = pg.InfiniteLine(at, angle=90 if vertical else 0)
        self.themed(lambda: item.setPen(pen(role, dashed=dashed)))
        self.addItem(item, ignoreBounds=True)
        return item

    def name_axes(self, bottom: str = "", left: str = "") -> None:
        for side, text in (("bottom", bottom), ("left", left)):
            self.getAxis(side).setLabel(escape(text))

    def sizeHint(self) -> QSize:
        return QSize(240, 140)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if any(self.getViewBox().mouseEnabled()):
            super().wheelEvent(event)
        else:
            event.ignore()

    def _restyle(self) -> None:
        for style in self._stylers:
            style()

    def _style_frame(self) -> None:
        self.setBackground(colour("surface"))
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(pen("border"))
            self.getAxis(side).setTextPen(pen("muted"))
