"""The panels as docks: their usual arrangement, and the one that the user made."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from ui.base.widgets import NO_LIMIT

_LAYOUT_VERSION = 1
_BOOK_SHARE, _HEATMAP_SHARE = 0.36, 0.4
_TALLEST_BOOK = 340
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

    def share_out(self) -> None:
        """Give each dock its usual size."""
        docks, width = self.by_name, self._window.width()
        alerts, inspector = int(150 + 0.09 * width), int(170 + 0.235 * width)
        columns = [docks["Alerts"], docks["Network"], docks["Inspector"]]
        self._window.resizeDocks(columns, [alerts, width - alerts - inspector - 12, inspector], _ACROSS)
        self.make_room_for_heatmap()
        self.make_room_for_book()

    def make_room_for_book(self) -> None:
        self._divide("Alerts", "Book", _BOOK_SHARE, _TALLEST_BOOK)

    def make_room_for_heatmap(self) -> None:
        self._divide("Network", "Heatmap", _HEATMAP_SHARE)

    def are_docked(self, *names: str) -> bool:
        docks = [self.by_name[name] for name in names]
        return not any(dock.isFloating() or dock.isHidden() for dock in docks)

    def bring_up(self, name: str) -> None:
        self.by_name[name].show()
        self.by_name[name].raise_()

    def save(self) -> bytes:
        return bytes(self._window.saveState(_LAYOUT_VERSION).data())

    def restore(self, saved: bytes) -> bool:
        return self._window.restoreState(saved, _LAYOUT_VERSION)

    def _divide(self, upper: str, lower: str, share: float, most: int = NO_LIMIT) -> None:
        """Give `lower` this share of the height of both. Qt must be told which dock gives up the room."""
        docks = [self.by_name[upper], self.by_name[lower]]
        if layout := self._window.layout():
            layout.activate()
        both = sum(dock.height() for dock in docks)
        height = max(min(round(share * both), most, docks[1].maximumHeight()), 1)
        self._window.resizeDocks(docks, [max(both - height, 1), height], _DOWN)
