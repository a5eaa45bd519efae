"""The tray icon, which shows desktop notices."""

import sys

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon, QWidget

from services.core.alerts import Severity
from services.notify import desktop
from services.notify.message import Message

_SHOWN_MS = 10_000
# Linux desktops read tags in notices and tooltips, while the others would show an escape as written.
_NO_TAGS = str.maketrans("<>", "‹›")


class Tray(QSystemTrayIcon):
    open_requested = Signal()
    quit_requested = Signal()
    _noticed = Signal(object, bool)

    def __init__(self, icon: QIcon, window: QWidget) -> None:
        super().__init__(icon, window)
        self._window = window
        menu = QMenu(window)
        menu.addAction("Open lassowatch", self.open_requested.emit)
        menu.addAction("Quit", self.quit_requested.emit)
        self.setContextMenu(menu)
        self.activated.connect(self._activate)
        self.messageClicked.connect(self.open_requested)
        self._noticed.connect(self._show, Qt.ConnectionType.QueuedConnection)
        self.setVisible(self.isSystemTrayAvailable())
        # On macOS, Qt's notices need an app bundle, and without one they vanish.
        self._shows_notices = self.isSystemTrayAvailable() and sys.platform != "darwin"

    def set_status(self, text: str) -> None:
        self.setToolTip(text.translate(_NO_TAGS))

    def show_notice(self, message: Message, sound: bool) -> None:
        """From a worker thread. Where the tray cannot show it, the system's own command does."""
        self._noticed.emit(message, sound)
        if not self._shows_notices and desktop.has_desktop():
            desktop.show_notice(message, sound=False)

    def _show(self, message: Message, sound: bool) -> None:
        if self._shows_notices:
            icons = self.MessageIcon
            icon = icons.Warning if message.severity >= Severity.MAJOR else icons.Information
            title, body = (text.translate(_NO_TAGS) for text in (message.title, message.body))
            self.showMessage(title, body, icon, _SHOWN_MS)
        QApplication.alert(self._window)
        if sound:
            QApplication.beep()

    def _activate(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason != self.ActivationReason.Context:
            self.open_requested.emit()
