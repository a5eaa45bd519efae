"""One update of the network with its repaint, against pyqtgraph's GraphItem with TextItem labels.

    python -m benchmarks.network

Both draw the same 300 nodes and 3,000 links in the same 1600x1000 pixels. In every frame the nodes move, and
the colours and links change. Needs a display, such as Xvfb.
"""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from models.arrays import Floats
from models.graph.layout import Layout
from models.graph.links import link_ends
from ui.base.appearance import appearance
from ui.base.theme import heat_levels
from ui.network.arranger import Arrangement
from ui.network.canvas import NetworkCanvas
from ui.network.scene import make_scene

NODES, LINKS, FRAMES = 300, 3_000, 30
SIZE = (1_600, 1_000)
NAMES = tuple(f"C{number:03}" for number in range(NODES))
_PEN = np.dtype([*((channel, np.ubyte) for channel in ("red", "green", "blue", "alpha")), ("width", float)])


@dataclass(frozen=True)
class Frame:
    places: Floats
    partial: Floats
    alarm: Floats


class PaintCounter(QObject):
    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self.count = 0
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self.count += event.type() == QEvent.Type.Paint
        return False


def random_frame(random: np.random.Generator) -> Frame:
    """Links join random places, so they are long: the hard case."""
    first, second = np.triu_indices(NODES, 1)
    chosen = random.choice(len(first), LINKS, replace=False)
    partial = np.zeros((NODES, NODES))
    partial[first[chosen], second[chosen]] = random.normal(0.04, 0.06, LINKS)
    return Frame(random.random((NODES, 2)), partial + partial.T, random.exponential(0.2, NODES))


def ours() -> tuple[QWidget, Callable[[Frame], None]]:
    canvas = NetworkCanvas(lambda target: "")

    def update(frame: Frame) -> None:
        scene = make_scene(NAMES, (frame.partial, frame.partial), frame.alarm, per_node=NODES)
        assert len(scene.ends) == LINKS
        one_region = np.array([[[0.0, 0.0], [1.0, 1.0]]]), 0, np.zeros(NODES, int)
        layout = Layout(*one_region, frame.places, np.arange(NODES), np.ones(NODES, bool))
        canvas.show_scene(scene, Arrangement(layout, ()))

    return canvas, update


def plain() -> tuple[QWidget, Callable[[Frame], None]]:
    """With pyqtgraph's defaults, so without antialiasing, and with brushes made once."""
    view, graph, labels = pg.PlotWidget(), pg.GraphItem(), [pg.TextItem(name) for name in NAMES]
    for item in (graph, *labels):
        view.addItem(item)
    view.setRange(xRange=(0, 1), yRange=(0, 1))
    for side in ("left", "bottom"):
        view.hideAxis(side)
    brushes = np.array([pg.mkBrush(shade) for shade in appearance().theme.heat])

    def update(frame: Frame) -> None:
        ends = link_ends(frame.partial != 0)
        weights = frame.partial[tuple(ends.T)]
        pens = np.zeros(LINKS, _PEN)
        pens["red"], pens["blue"], pens["width"] = 255 * (weights < 0), 255 * (weights > 0), 1
        pens["alpha"] = 50 + 50 * np.searchsorted((0.05, 0.1, 0.2), np.abs(weights))
        graph.setData(
            pos=frame.places, adj=ends, pen=pens, brush=brushes[heat_levels(frame.alarm / 2)], size=14
        )
        for label, place in zip(labels, frame.places.tolist(), strict=True):
            label.setPos(*place)

    return view, update


def frame_ms(widget: QWidget, update: Callable[[Frame], None]) -> float:
    """The median, in this thread's processor time, which other programs do not disturb."""
    widget.resize(*SIZE)
    widget.show()
    assert QTest.qWaitForWindowExposed(widget)
    QApplication.processEvents()
    paints = PaintCounter(widget.viewport() if isinstance(widget, pg.PlotWidget) else widget)
    random, times = np.random.default_rng(0), []
    for _ in range(FRAMES):
        frame = random_frame(random)
        began = time.thread_time()
        update(frame)
        QApplication.processEvents()
        times.append(1_000 * (time.thread_time() - began))
    assert paints.count == FRAMES, "each frame must be painted once"
    widget.close()
    return statistics.median(times)


def main() -> None:
    QApplication([])
    appearance()
    ours_ms, plain_ms = frame_ms(*ours()), frame_ms(*plain())
    print(f"{NODES} nodes, {LINKS:,} links, median of {FRAMES} frames")
    print(f"lassowatch {ours_ms:.1f} ms, GraphItem {plain_ms:.1f} ms: {plain_ms / ours_ms:.1f} times")


if __name__ == "__main__":
    main()
