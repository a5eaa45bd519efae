"""The one crossing from a monitor's thread to the GUI thread."""

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from services.monitor.state import MonitorState

FRAME_MS = 100


class Bridge(QObject):
    """Delivers the newest state at once, then no other for `FRAME_MS`. States in between are dropped."""

    arrived = Signal(object)
    _published = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._newest: MonitorState | None = None
        self._delivered: MonitorState | None = None
        self._awake = False
        self._rest = QTimer(self, singleShot=True, interval=FRAME_MS)
        self._rest.timeout.connect(self._deliver)
        self._published.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def publish(self, state: MonitorState) -> None:
        """Any thread."""
        self._newest = state
        if not self._awake:
            self._awake = True
            self._published.emit()

    def _deliver(self) -> None:
        if self._rest.isActive():
            return
        # Cleared before reading, so that a state published meanwhile sends a signal of its own.
        self._awake = False
        state = self._newest
        if state is not self._delivered:
            self._delivered = state
            self._rest.start()
            self.arrived.emit(state)
