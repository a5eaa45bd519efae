"""Writes to a stream from a thread of its own, so that a full disk or a stalled reader holds up no alert."""

import os
from collections import deque
from threading import Condition, Thread
from typing import TextIO

KEPT_LINES = 10_000
_RETRY_S = 1.0


class Printer:
    """Prints without ever blocking. Lines wait their turn, and the oldest are dropped past `KEPT_LINES`."""

    def __init__(self, stream: TextIO) -> None:
        self.problem = ""
        """Why the last write failed."""
        self.has_reader = True
        self._stream, self._changed = stream, Condition()
        self._lines: deque[bytes] = deque(maxlen=KEPT_LINES)
        self._unwritten = b""
        self._closed = False
        Thread(target=self._run, name="printer", daemon=True).start()

    def print(self, line: str) -> None:
        with self._changed:
            self._lines.append(f"{line}{os.linesep}".encode(self._stream.encoding, "backslashreplace"))
            self._changed.notify_all()

    def close(self, wait_s: float) -> None:
        """Give what is left that long to be written."""
        with self._changed:
            self._changed.wait_for(lambda: not (self.has_reader and (self._lines or self._unwritten)), wait_s)
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        while self._wait_for_text():
            try:
                # Not through the stream's buffer, whose lock would keep a stalled program from ending.
                written = os.write(self._stream.fileno(), self._unwritten)
                self._unwritten, self.problem = self._unwritten[written:], ""
            except BrokenPipeError:
                self.has_reader = False
            except OSError as error:
                self.problem = error.strerror or str(error)

    def _wait_for_text(self) -> bool:
        with self._changed:
            self._changed.notify_all()
            if self.problem:
                self._changed.wait_for(lambda: self._closed, _RETRY_S)
            self._changed.wait_for(lambda: self._lines or self._unwritten or self._closed)
            if not self._unwritten and self._lines:
                self._unwritten = self._lines.popleft()
            return self.has_reader and not self._closed
