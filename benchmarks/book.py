"""Following a large book through one bar, beside scoring one bar of a large watchlist.

python -m benchmarks.book PANEL
"""

import argparse
import os
import tempfile
import time

import numpy as np

from benchmarks.common import busiest, read_panel
from services.book.changes import Add
from services.book.recording import open_position
from services.core.paths import HOME_VARIABLE
from services.core.positions import Order, Rules
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import interval_name
from services.engine.engine import Engine
from services.monitor.bookkeeper import Bookkeeper
from services.sources.feed import HeldBars
from services.sources.spec import ExchangeSource

_PAST_BARS, _TIMED_BARS = 800, 96


def random_book(past: Prices, count: int) -> Add:
    """Of two to four legs, each position with a z-score stop, an exit, a stop loss and a target."""
    random, priced = np.random.default_rng(0), np.flatnonzero(np.isfinite(past.closes[-1]))
    positions = []
    for _ in range(count):
        columns = random.choice(priced, random.integers(2, 5), replace=False)
        orders = [
            Order(past.assets[column], float((-1) ** place * 1_000 / past.closes[-1, column]))
            for place, column in enumerate(columns)
        ]
        positions.append(open_position(past, orders, rules=Rules(stop_loss=50, take_profit=50)))
    return Add(tuple(positions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel")
    parser.add_argument("--assets", type=int, default=470)
    parser.add_argument("--positions", type=int, default=200)
    arguments = parser.parse_args()
    prices = busiest(read_panel(arguments.panel), arguments.assets)[-_PAST_BARS - _TIMED_BARS :]
    engine = Engine(prices.assets, prices.interval_ms, Settings())
    engine.advance(prices[:_PAST_BARS])
    with tempfile.TemporaryDirectory() as home:
        os.environ[HOME_VARIABLE] = home
        keeper = Bookkeeper(ExchangeSource("binance", interval_name(prices.interval_ms)))
        keeper.step(random_book(prices[:_PAST_BARS], arguments.positions))
        seconds = []
        for end in range(_PAST_BARS + 1, len(prices) + 1):
            held = HeldBars(prices[:end], dict.fromkeys(prices.assets, 0), int(prices.times[end - 1]))
            began = time.perf_counter()
            engine.advance(prices[end - 1 : end])
            scored = time.perf_counter()
            keeper.take_held(held)
            keeper.step()
            seconds.append((scored - began, time.perf_counter() - scored))
    scoring, following = 1_000 * np.median(seconds, axis=0)
    print(f"Scoring a bar of {len(prices.assets)} assets: {scoring:.1f} ms (median of {_TIMED_BARS})")
    print(f"Following {arguments.positions} positions, and saving: {following:.1f} ms")


if __name__ == "__main__":
    main()
