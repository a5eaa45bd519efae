"""pyqtgraph in the house style: themed items, plain-text labels and a real time axis."""

from collections.abc import Callable, Sequence
from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QGuiApplication, QPen, QWheelEvent
from PySide6.QtWidgets import QFrame, QWidget

from models.arrays import Floats, Ints
from services.core.times import SECOND_MS
from ui.base.appearance import appearance, colour, font
from ui.base.theme import Role
from ui.base.ticks import time_ticks
from ui.base.widgets import Label, column, row

_AXIS_WIDTH = 40
_LABEL_GAPS = (13, 36)
"""The least pixels between a value axis's labels, in a low plot and in a tall one."""


def seconds(times_ms: Ints) -> Floats:
    """Times as a time axis takes them."""
    return times_ms / SECOND_MS


def pen(role: Role, width: float = 1.0, dashed: bool = False, opacity: float = 1.0) -> QPen:
    """A pen for plots, which count device pixels. A width of 1 stays a hairline, which is far quicker."""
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


class ValueAxis(pg.AxisItem):
    """A left axis whose labels never touch. pyqtgraph's own draws at least three, however low the plot."""

    def __init__(self) -> None:
        super().__init__("left")

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        if not (high > low and size):
            return []
        least = (high - low) * np.clip(size / 6, *_LABEL_GAPS) / size
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
        return [(float(steps[steps >= least][0]), 0)]


class Plot(pg.PlotWidget):
    """A plot that follows the theme. Make its items once, with the methods below, and then give them data.

    `name` stands in the panel's export menu. With `time_axis`, x is `seconds(times_ms)`, shown in the
    chosen zone. The mouse neither zooms nor pans, unless you call `setMouseEnabled`.
    """

    def __init__(self, name: str, time_axis: bool = False) -> None:
        axes = {"bottom": TimeAxis()} if time_axis else {}
        super().__init__(axisItems=axes | {"left": ValueAxis()}, enableMenu=False)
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
        """Add a curve, broken at NaN. `fill` shades down to zero. Widths above 1 are slow for long curves."""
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
        """Add a bar chart. Give it data with ``setOpts(x=..., height=..., width=...)``."""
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
            axis = self.getAxis(side)
            axis.setLabel(escape(text))
            axis.resizeEvent()  # Nothing else centres a label whose length has changed.

    def sizeHint(self) -> QSize:
        """No more height than it needs, or a page would scroll to give it more."""
        return QSize(240, self.minimumHeight())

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


def stacked_plots(upper: tuple[Sequence[Label], Plot], lower: tuple[Sequence[Label], Plot]) -> QWidget:
    """Two plots on one time axis, each below its legend."""
    layout = column(spacing=0)
    for (keys, plot), stretch in ((upper, 5), (lower, 4)):
        plot.getAxis("left").setWidth(_AXIS_WIDTH)
        layout.addLayout(row(*keys, None, spacing=12, margins=(_AXIS_WIDTH, 0, 0, 0)))
        layout.addWidget(plot, stretch)
    upper[1].hideAxis("bottom")
    both = QWidget()
    both.setLayout(layout)
    return both


def show_range(plot: Plot, x: Floats, y: Floats, *levels: float) -> None:
    """Fit the view to a line and to levels that must be seen with it."""
    y = np.r_[y, levels]
    plot.setXRange(x[0], x[-1], padding=0.01)
    plot.setYRange(np.nanmin(y), np.nanmax(y), padding=0.08)
