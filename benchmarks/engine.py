"""The engine against its peers, on one thread, and the monitor's restart and live bar.

python -m benchmarks.engine SMALL LARGE      (Rscript, with glassoFast, on the PATH)
"""

import argparse
import io
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Event

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import best_seconds, busiest, complete_slice, read_panel
from benchmarks.peers import glassofast_seconds, usual_recipe
from models.alarm.detector import REFIT_BARS
from services.commands.scanning import scan
from services.core.paths import HOME_VARIABLE
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.warm_up import WARM_UP_BARS
from services.engine.engine import Engine
from services.engine.kl_scores import window_correlation
from services.monitor.monitor import Monitor
from services.monitor.state import MonitorState
from services.sources.feed import FeedState, Held, Sealed, Update
from services.sources.spec import ExchangeSource

LIVE_BARS = 2 * REFIT_BARS


def scan_against_recipe(prices: Prices) -> tuple[float, float]:
    """Seconds per scored bar of `scan --scores`, and of two scikit-learn fits at 30 evenly spaced bars."""
    ours = best_seconds(lambda: scan(prices, Settings(), lambda *_: None, io.BytesIO(), threads=1), 3)
    returns, theirs = np.diff(np.log(prices.closes), axis=0), []
    for end in np.linspace(800, len(returns), 30).astype(int):
        began = time.perf_counter()
        if usual_recipe(returns[:end]) is not None:
            theirs.append(time.perf_counter() - began)
    return ours / (len(prices) - WARM_UP_BARS), float(np.mean(theirs))


def live_bar_against_glassofast(prices: Prices) -> tuple[float, float]:
    """Mean seconds of a bar with its snapshot, refits included, and of glassoFast on the reference window."""
    settings = Settings()
    engine = Engine(prices.assets, prices.interval_ms, settings, threads=1)
    engine.advance(prices[:-LIVE_BARS])
    began = time.perf_counter()
    for bar in range(len(prices) - LIVE_BARS, len(prices)):
        engine.advance(prices[bar : bar + 1])
        history = engine.snapshot().history
    ours = (time.perf_counter() - began) / LIVE_BARS
    reference = history.returns[-settings.recent_bars - settings.reference_bars : -settings.recent_bars]
    return ours, glassofast_seconds(window_correlation(reference, settings), settings.penalty)


@dataclass
class _HandFeed:
    """Lets the benchmark speak for an exchange."""

    emitters: SimpleQueue[Callable[[Update], None]]

    def run(self, emit: Callable[[Update], None], stop: Event, held: Held = dict) -> None:
        self.emitters.put(emit)
        stop.wait()


def monitor_seconds(prices: Prices) -> dict[str, float]:
    """Through the monitor and its store, without the network."""
    source = ExchangeSource("binance", symbols=prices.assets, history=len(prices))
    states: SimpleQueue[MonitorState] = SimpleQueue()
    feed, past = _HandFeed(SimpleQueue()), len(prices) - LIVE_BARS

    def start() -> Monitor:
        monitor = Monitor(source, Settings(), states.put, open_feed=lambda *_: feed)
        monitor.start()
        return monitor

    def until_scored(bars: int) -> None:
        while True:
            state = states.get()
            if state.status.state is FeedState.FAILED:
                raise RuntimeError(state.status.message)
            if (
                state.snapshot
                and state.scoring is None
                and state.snapshot.history.times[-1] == prices.times[bars - 1]
            ):
                return

    def stop(monitor: Monitor) -> None:
        monitor.stop()
        monitor.join()
        while not states.empty():
            states.get()

    with tempfile.TemporaryDirectory() as home:
        os.environ[HOME_VARIABLE] = home
        monitor, emit = start(), feed.emitters.get()
        emit(Sealed(prices[:past], news=False))
        until_scored(past)
        began = time.perf_counter()
        for bar in range(past, len(prices)):
            emit(Sealed(prices[bar : bar + 1], news=True))
            until_scored(bar + 1)
        live = (time.perf_counter() - began) / LIVE_BARS
        stop(monitor)
        began, monitor = time.perf_counter(), start()
        until_scored(len(prices))
        restart = time.perf_counter() - began
        stop(monitor)
    return {"restart from the store": restart, "one live bar, stored": live}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("small", help="a panel for the 30 assets")
    parser.add_argument("large", help="a panel for the 470")
    arguments = parser.parse_args()
    ours, theirs = scan_against_recipe(complete_slice(read_panel(arguments.small), 30, 4_000))
    print(f"30 assets: scan {ours * 1e3:.3f} ms a bar, recipe {theirs * 1e3:.0f} ms: {theirs / ours:.0f}x")
    ours, theirs = live_bar_against_glassofast(busiest(read_panel(arguments.large)[-900:], 470))
    print(f"470 assets: live bar {ours * 1e3:.1f} ms, glassoFast {theirs * 1e3:.0f} ms: {theirs / ours:.1f}x")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
