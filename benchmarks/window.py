"""The window as users meet it: launch, clicks, jumps in time, stalls of the GUI thread, and memory.

    python -m benchmarks.window PANEL [--assets 30 470] [--bars 1000] [--memory]

Needs a display, such as Xvfb. Each function measures in a fresh process, and returns figures by name.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.common import CHECKOUT, busiest, read_panel
from benchmarks.driving import click_node, is_scored, pause, replay, running_window, settle, wait
from main import set_up_process
from services.book.changes import Add
from services.book.recording import open_position
from services.core.paths import HOME_VARIABLE
from services.core.positions import Order
from services.core.prices import Prices
from services.sources import opening
from services.sources.spec import DemoSource, ExchangeSource, FileSource
from ui.base.export import save_table
from ui.base.session import WHOLE_BOOK
from ui.base.tasks import Task
from ui.shell.window import Window

Figures = dict[str, float]
LIVE_BARS = 60
STALL, MEMORY = "longest stall", "most memory, GB"
_POSITIONS = 10
_REPEATS = 7
_HEARTBEAT_MS = 4
# It runs in earlier releases too. A line is printed when the window shows, and when it is live.
_LAUNCH = """
import sys, main, ui.shell.process as process

def reporting(*arguments, open_window=process.open_window):
    window = open_window(*arguments)
    print(flush=True)

    def look():
        if (state := window.session.state) and state.news_from_ms and window.network.showing == "content":
            timer.stop(), window.repaint(), print(flush=True), window.close()

    timer = process.QTimer(window, interval=10, timeout=look)
    timer.start()
    return window

process.open_window = reporting
sys.exit(main.main(sys.argv[1:]))
"""


def launch_seconds(
    *source: str | Path, repeats: int = 3, checkout: Path = CHECKOUT, **variables: str
) -> Figures:
    """From the start of the process, the best of several runs. Live is with all alerts and the network."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as home:
            environment, began = os.environ | variables | {HOME_VARIABLE: home}, time.perf_counter()
            command = [sys.executable, "-c", _LAUNCH, *source]
            with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, cwd=checkout) as child:
                runs.append([time.perf_counter() - began for _ in child.stdout or ()][:2])
    return dict(zip(("launch to window", "launch to live"), np.min(runs, axis=0).tolist(), strict=True))


def interaction_seconds(prices: Prices) -> Figures:
    """The last `LIVE_BARS` bars play at three a second. Clicks and jumps are medians."""
    return _apart(_interact, prices)


def backfill_stall_seconds(prices: Prices) -> Figures:
    """Through ccxt, from a server on loopback, without the pauses that a real exchange needs."""
    from tests.local_exchange import LocalExchange

    with LocalExchange(prices) as exchange:
        return _apart(_backfill, exchange.source("binance", history=len(prices) - 1))


def memory_megabytes(bars: int = 20_000, bars_per_second: float = 100) -> Figures:
    """Resident memory as the demo plays, with an asset selected."""
    return _apart(_play_long, bars, bars_per_second)


def _apart(measure: Callable[..., Figures], *arguments: Any) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up_process) as pool:
        return pool.submit(measure, *arguments).result()


@contextmanager
def _longest_stall(figures: Figures, during: str) -> Iterator[None]:
    """Also notes the most memory that the process had in that time."""
    process, beats, sizes = psutil.Process(), [time.perf_counter()], [0]

    def beat() -> None:
        beats.append(time.perf_counter())
        sizes.append(process.memory_info().rss)

    timer = QTimer(interval=_HEARTBEAT_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    yield
    timer.stop()
    beat()
    figures[f"{STALL}: {during}"] = float(np.diff(beats).max())
    figures[f"{MEMORY}: {during}"] = max(sizes) / 1e9


def _backfill(source: ExchangeSource) -> Figures:
    def open_feed(source: Any, stored: Prices | None) -> Any:
        from services.sources.exchange.feed import ExchangeFeed
        from tests.local_exchange import QUICK

        return ExchangeFeed(source, stored, QUICK)

    figures: Figures = {}
    with running_window(open_feed) as window, _longest_stall(figures, "start and backfill"):
        window.watching.watch(source)
        wait(window, lambda: window.session.snapshot)
    return figures


def _interact(prices: Prices) -> Figures:
    figures: Figures = {}
    with running_window(lambda *_: replay(prices, len(prices) - LIVE_BARS, 3)) as window:
        session = window.session
        window.watching.watch(FileSource(("panel",)))
        wait(window, lambda: session.snapshot)
        with _longest_stall(figures, "scoring history"):
            wait(window, lambda: is_scored(window))
        with _longest_stall(figures, "live bars"):
            wait(window, lambda: session.history and session.history.times[-1] == prices.times[-1])
        with _longest_stall(figures, "first fit"):
            figures["first click on a node, to its copula"] = _click(window, 0)[1]
        with _longest_stall(figures, "later fits"):
            drawn, fitted = zip(*(_click(window, turn + 1) for turn in range(_REPEATS)), strict=True)
        figures["click on a node, to its scatter"] = statistics.median(drawn)
        figures["click on a node, to its copula"] = statistics.median(fitted)
        with _longest_stall(figures, "jumps in time"):
            past = np.random.default_rng(0).choice(
                prices.times[len(prices) // 2 : -1], _REPEATS, replace=False
            )
            figures["jump in time"] = statistics.median(_jump(window, int(time_ms)) for time_ms in past)
        session.travel(None)
        with _longest_stall(figures, "scan"):
            session.page_wanted.emit("scanner")
            settle(window)
        with tempfile.TemporaryDirectory() as folder, _longest_stall(figures, "export of the scan"):
            scanner = window.book.pages["scanner"]
            save_table(scanner, scanner.table.cells, Path(folder) / "pairs.csv")
            settle(window)
        with _longest_stall(figures, "board, hedges and risk"):
            figures |= _desk_seconds(window, prices)
    return figures


def _desk_seconds(window: Window, prices: Prices) -> Figures:
    """With ten pairs in the book."""
    session, names, closes = window.session, prices.assets, prices.closes[-1].tolist()
    board, hedge, risk = (
        window.book.pages["market"],
        window.inspector.pages["hedge"],
        window.book.pages["risk"],
    )
    orders = [Order(names[n], (-1) ** n * 5_000 / closes[n]) for n in range(2 * _POSITIONS)]
    pairs = [orders[n : n + 2] for n in range(0, len(orders), 2)]
    recording = Task(window)
    recording.start(
        lambda _: Add(tuple(open_position(prices, each) for each in pairs)), session.send, sys.exit
    )
    wait(window, lambda: session.book.reviews)

    def seconds(click: Callable[[], object], shown: Callable[[], object]) -> float:
        settle(window)
        began = time.perf_counter()
        click()
        wait(window, shown)
        QApplication.processEvents()
        return time.perf_counter() - began

    def hedged(subject: str) -> Callable[[], object]:
        return lambda: hedge.answer and hedge.answer.subject.casefold() == subject.casefold()

    return {
        "the market board": seconds(lambda: session.page_wanted.emit("market"), lambda: board.table.rows),
        "a bar's first hedge": seconds(lambda: session.select_asset(names[0], "hedge"), hedged(names[0])),
        "its next hedge": seconds(lambda: session.select_asset(names[1], "hedge"), hedged(names[1])),
        "the book's hedge": seconds(lambda: session.want_hedge(WHOLE_BOOK), hedged(WHOLE_BOOK)),
        "the book's risk": seconds(lambda: session.page_wanted.emit("risk"), lambda: risk.risk),
    }


def _click(window: Window, turn: int) -> tuple[float, float]:
    view, panel = window.session.view, window.inspector.pages["pair"]
    assert view
    linked = np.flatnonzero(view.reference.partial.any(axis=1))
    earlier, began = panel.assessment, time.perf_counter()
    click_node(window, linked[turn % len(linked)])
    wait(window, lambda: panel.assessment is not earlier)
    QApplication.processEvents()
    drawn = time.perf_counter() - began
    wait(window, lambda: panel.tabs.pictures)
    QApplication.processEvents()
    fitted = time.perf_counter() - began
    settle(window)
    return drawn, fitted


def _jump(window: Window, time_ms: int) -> float:
    """Until the network of that bar is on the screen."""
    session, began = window.session, time.perf_counter()
    session.travel(time_ms)
    wait(window, lambda: session.history and session.history.times[-1] == time_ms)
    scene = window.network.canvas.scene
    window.network.redraw()
    wait(window, lambda: window.network.canvas.scene is not scene)
    QApplication.processEvents()
    seconds = time.perf_counter() - began
    settle(window)
    return seconds


def _play_long(bars: int, bars_per_second: float) -> Figures:
    figures: Figures = {}
    with running_window(partial(opening.open_feed, bars_per_second=bars_per_second)) as window:
        session = window.session
        window.watching.watch(DemoSource())
        wait(window, lambda: is_scored(window))
        click_node(window, 0)
        assert session.history
        first = session.history.number[-1]
        for played in range(0, bars + 1, bars // 8):
            while session.history.number[-1] - first < played:
                pause(0.1)
            figures[f"MB after {played:,} bars"] = psutil.Process().memory_info().rss / 1e6
    return figures


def _show(heading: str, figures: Figures) -> None:
    print(heading)
    for name, value in figures.items():
        print(f"  {name:<40}{value:9.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel")
    parser.add_argument("--assets", type=int, nargs="*", default=[30, 470])
    parser.add_argument("--bars", type=int, default=1_000)
    parser.add_argument("--memory", action="store_true", help="also play 20,000 bars of the demo")
    arguments = parser.parse_args()
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    _show("Seconds on the demo", launch_seconds("--demo"))
    panel = read_panel(arguments.panel)
    for assets in arguments.assets:
        prices = busiest(panel[-arguments.bars :], assets)
        _show(f"Seconds at {assets} assets", backfill_stall_seconds(prices) | interaction_seconds(prices))
    if arguments.memory:
        _show("Memory", memory_megabytes())


if __name__ == "__main__":
    main()
