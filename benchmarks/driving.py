"""Drives the real window from a script, with a home folder of its own."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest

from services.core.paths import HOME_VARIABLE
from services.core.prices import Prices
from services.sources.feed import FeedState
from services.sources.replay import ReplayFeed
from ui.base.tasks import Task
from ui.shell.process import open_window, start_application
from ui.shell.watching import OpenFeed
from ui.shell.window import Window

_PATIENCE_S = 1_800


@contextmanager
def running_window(open_feed: OpenFeed, size: tuple[int, int] = (1_600, 1_000)) -> Iterator[Window]:
    """Once in a process. Any unexpected error in the window fails the script."""
    with tempfile.TemporaryDirectory() as home:
        os.environ[HOME_VARIABLE] = home
        start_application()
        window = open_window(lambda settings: settings, open_feed)
        errors: list[BaseException] = []
        sys.excepthook = lambda kind, error, trace: errors.append(error)
        window.resize(*size)
        pause(0.1)
        window.docks.reset()
        try:
            yield window
        finally:
            window.close()
            sys.excepthook = sys.__excepthook__
        if errors:
            raise errors[0]


def replay(prices: Prices, past_bars: int, bars_per_second: float) -> ReplayFeed:
    return ReplayFeed(lambda _: (prices[:past_bars], [prices[past_bars:]]), "", bars_per_second)


def pause(seconds: float) -> None:
    """Runs the event loop. `QTest.qWait` would hold the interpreter, and starve the workers."""
    loop = QEventLoop()
    QTimer.singleShot(round(1_000 * seconds), loop.quit)
    loop.exec()


def wait(window: Window, condition: Callable[[], object]) -> float:
    """Returns the seconds waited."""
    began = time.perf_counter()
    while not condition():
        if (state := window.session.state) and state.status.state is FeedState.FAILED:
            raise RuntimeError(state.status.message)
        if time.perf_counter() - began > _PATIENCE_S:
            raise TimeoutError(window.banner.headline.title)
        pause(0.002)
    return time.perf_counter() - began


def is_scored(window: Window) -> bool:
    state = window.session.state
    return bool(
        state and state.news_from_ms and state.scoring is None and window.network.showing == "content"
    )


def settle(window: Window) -> None:
    """Until all panels are drawn. Only for a feed that stands still."""
    for _ in range(2):
        pause(0.15)
        wait(window, lambda: not any(task.busy for task in window.findChildren(Task)))


def click_node(window: Window, node: int) -> None:
    canvas = window.network.canvas
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=QPoint(*map(round, canvas.centres()[node])))
