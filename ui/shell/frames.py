"""Lets a frame go ahead of the libraries that other threads are importing."""

import sys
import threading
import time

from PySide6.QtCore import QObject, QTimer

_LONGEST_PAUSE_S = 0.1
_AFTER_FRAME_MS = 10


class ImportPause(QObject):
    """An import holds the interpreter for most of a second, which makes each frame take twice as long.

    So another thread waits before it runs a module's code, until the frame is on the screen.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._drawn, self._until = threading.Event(), 0.0
        # A timer cannot fire before the GUI thread is free again.
        self._after_frame = QTimer(self, singleShot=True, interval=_AFTER_FRAME_MS)
        self._after_frame.timeout.connect(self._drawn.set)
        gui_thread = threading.get_ident()

        def audit(event: str, _arguments: object) -> None:
            if event == "exec" and threading.get_ident() != gui_thread:
                self._drawn.wait(self._until - time.monotonic())

        sys.addaudithook(audit)

    def begin_frame(self) -> None:
        self._until = time.monotonic() + _LONGEST_PAUSE_S
        self._drawn.clear()
        self._after_frame.start()
