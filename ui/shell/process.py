"""What a process with a window needs: error hooks, signals, and garbage collection that Qt survives."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable

from PySide6.QtCore import QMessageLogContext, QObject, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from services.core.settings import Settings
from services.sources import opening
from ui.base.session import Session
from ui.libraries import WITHOUT_WINDOW
from ui.shell.frames import ImportPause
from ui.shell.watching import OpenFeed
from ui.shell.window import Window

_SWITCH_INTERVAL_S = 0.00002
_COLLECT_MS = 500
_ROUNDS_BETWEEN_FULL_COLLECTIONS = 10
_log = logging.getLogger(__name__)


def start_application() -> QApplication:
    qInstallMessageHandler(_log_qt_message)
    # The GUI thread lets go of the interpreter at most calls into Qt, and waits this long to get it back.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    application = QApplication(["lassowatch"])
    application.setQuitOnLastWindowClosed(False)
    Collector(application)
    return application


def open_window(adjust: Callable[[Settings], Settings], open_feed: OpenFeed = opening.open_feed) -> Window:
    """Painted before it returns, and so before a monitor begins its heavy imports."""
    session = Session()
    window = Window(session, adjust(session.preferences.value.settings), open_feed)
    session.changed.connect(ImportPause(window).begin_frame)
    window.closed.connect(lambda: QApplication.exit(0))
    sys.excepthook = lambda kind, error, trace: window.show_error(error)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    QApplication.processEvents()
    return window


class Collector(QObject):
    """Collects garbage in the GUI thread alone: a widget that is freed in another one crashes Qt."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._rounds = 0
        self._modules = 0
        gc.disable()
        timer = QTimer(self, interval=_COLLECT_MS)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        self._rounds += 1
        if len(sys.modules) != self._modules:
            # Libraries bring so many lasting objects that a pass over them is a visible stall.
            self._modules = len(sys.modules)
            gc.freeze()
        gc.collect(1 if self._rounds % _ROUNDS_BETWEEN_FULL_COLLECTIONS else 2)


def _log_qt_message(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    _log.warning("Qt: %s", message)
    if kind == QtMsgType.QtFatalMsg and "platform plugin" in message:
        print(
            f"lassowatch: The window cannot reach the display. {WITHOUT_WINDOW}", file=sys.stderr, flush=True
        )
        os._exit(1)
