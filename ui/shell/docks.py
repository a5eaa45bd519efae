"""The panels as docks: their usual arrangement, and the one that the user made."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

_LAYOUT_VERSION = 1
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


class Docks:
    def __init__(self, window: QMainWindow, panels: dict[str, tuple[QWidget, QWidget]]) -> None:
        """`panels` holds each panel and its header, by which it is dragged."""
        self._window = window
        self.by_name: dict[str, QDockWidget] = {}
        window.setDockNestingEnabled(True)
        for name, (panel, header) in panels.items():
            dock = self.by_name[name] = QDockWidget(name, window)
            dock.setObjectName(name)
            dock.setWidget(panel)
            dock.setTitleBarWidget(header)
        self.reset()

    def reset(self) -> None:
        window = self._window
        network, heatmap, alerts, inspector = map(
            self.by_name.__getitem__, ("Network", "Heatmap", "Alerts", "Inspector")
        )
        for dock in self.by_name.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, alerts)
        window.splitDockWidget(alerts, network, _ACROSS)
        window.splitDockWidget(network, inspector, _ACROSS)
        window.splitDockWidget(network, heatmap, _DOWN)
        window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self.by_name["Book"])
        for dock in self.by_name.values():
            dock.show()
        self.share_out()

    def make_room_for_book(self) -> None:
        """Without a central widget, Qt gives a dock room only if it is told whom to take it from."""
        docks, height = [self.by_name["Alerts"], self.by_name["Book"]], int(40 + 0.25 * self._window.height())
        self._window.resizeDocks(
            docks, [max(sum(dock.height() for dock in docks) - height, 1), height], _DOWN
        )

    def share_out(self) -> None:
        self.make_room_for_book()
        docks, width, height = self.by_name, self._window.width(), self._window.height()
        alerts, inspector = int(150 + 0.09 * width), int(170 + 0.235 * width)
        columns = [docks["Alerts"], docks["Network"], docks["Inspector"]]
        self._window.resizeDocks(columns, [alerts, width - alerts - inspector - 12, inspector], _ACROSS)
        self._window.resizeDocks(
            [docks["Network"], docks["Heatmap"]], [height * 3 // 5, height * 2 // 5], _DOWN
        )

    def bring_up(self, name: str) -> None:
        self.by_name[name].show()
        self.by_name[name].raise_()

    def save(self) -> bytes:
        return bytes(self._window.saveState(_LAYOUT_VERSION).data())

    def restore(self, saved: bytes) -> bool:
        return self._window.restoreState(saved, _LAYOUT_VERSION)
