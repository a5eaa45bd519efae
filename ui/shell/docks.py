"""The panels as docks: their usual arrangement, and the one that the user made."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

_LAYOUT_VERSION = 1
_BOOK_SHARE, _HEATMAP_SHARE = 0.245, 0.4
_BOOK_HEIGHTS = (194, 340)
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


class Docks:
    def __init__(self, window: QMainWindow, panels: dict[str, tuple[QWidget, QWidget]]) -> None:
        """`panels` holds each panel and its header, by which it is dragged."""
        self._window = window
        self.by_name: dict[str, QDockWidget] = {}
        self._book_height = 0
        """The height that the book is about to be given, or zero."""
        self._resizing_book = QTimer(window, singleShot=True)
        self._resizing_book.timeout.connect(self._resize_book)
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
        self.make_room_for_book()
        self.make_room_for_heatmap()

    def make_room_for_book(self) -> None:
        """Give the book its usual height, once Qt has laid the window out."""
        least, most = _BOOK_HEIGHTS
        self._book_height = min(max(round(_BOOK_SHARE * self._window.height()), least), most)
        self._resizing_book.start()

    def keep_book_height(self) -> None:
        """Undo the coming layout's change to the book's height, so that the panels above get or give it."""
        if not self._book_height:
            self._book_height = self.by_name["Book"].height()
            self._resizing_book.start()

    def make_room_for_heatmap(self) -> None:
        self._set_height("Heatmap", "Network", round(_HEATMAP_SHARE * self._height_of("Heatmap", "Network")))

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

    def _resize_book(self) -> None:
        self._set_height("Book", "Alerts" if self.are_docked("Alerts") else "Inspector", self._book_height)
        self._book_height = 0

    def _height_of(self, *names: str) -> int:
        self._lay_out()
        return sum(self.by_name[name].height() for name in names)

    def _lay_out(self) -> None:
        if layout := self._window.layout():
            layout.activate()

    def _set_height(self, name: str, above: str, height: int) -> None:
        """Without a central widget, Qt resizes a dock only if it is told which other one gives way."""
        if self.are_docked(name, above):
            dock, both = self.by_name[name], self._height_of(name, above)
            height = max(min(height, dock.maximumHeight()), 1)
            self._window.resizeDocks([self.by_name[above], dock], [max(both - height, 1), height], _DOWN)
            self._lay_out()
