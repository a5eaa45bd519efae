"""The one crossing from a monitor's thread to the GUI thread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from services.monitor.state import MonitorState

FRAME_MS = 100


@dataclass
class _Mailbox:
    newest: MonitorState | None = None
    delivered: MonitorState | None = None
    rung: bool = False


class Bridge(QObject):
    """Delivers the newest state at once, then no other for `FRAME_MS`. States in between are dropped."""

    arrived = Signal(object)
    _rung = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._mailbox = _Mailbox()
        self._rest = QTimer(self, singleShot=True, interval=FRAME_MS)
        self._rest.timeout.connect(self._deliver)
        self._rung.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def open(self) -> Callable[[MonitorState], None]:
        """A new monitor's `publish`, for any thread. Earlier ones are no longer heard."""
        self.close()
        return partial(self._publish, self._mailbox)

    def close(self) -> None:
        self._mailbox.newest = self._mailbox.delivered = None
        self._mailbox = _Mailbox()

    def _publish(self, mailbox: _Mailbox, state: MonitorState) -> None:
        if mailbox is self._mailbox:
            mailbox.newest = state
            if not mailbox.rung:
                mailbox.rung = True
                self._rung.emit()

    def _deliver(self) -> None:
        if self._rest.isActive():
            return
        mailbox = self._mailbox
        # Cleared before reading, so that a state published meanwhile rings again.
        mailbox.rung = False
        state = mailbox.newest
        if state is not mailbox.delivered:
            mailbox.delivered = state
            self.arrived.emit(state)
            self._rest.start()
