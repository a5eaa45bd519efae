"""Reading panels and timing calls, for all benchmarks."""

import time
from collections.abc import Callable

import numpy as np

from models.arrays import Ints
from services.core.prices import Prices
from services.sources.files.reader import read_files
from services.sources.spec import FileSource


def read_panel(path: str) -> Prices:
    return read_files(FileSource((path,)))


def complete_slice(prices: Prices, assets: int, bars: int, seed: int = 0) -> Prices:
    """The newest `bars` bars in which `assets` assets lack no price, and that many of them at random."""
    for end in range(len(prices), bars - 1, -24):
        window = prices[end - bars : end]
        complete = np.flatnonzero(np.ptp(window.closes, axis=0) > 0)
        if len(complete) >= assets:
            return _columns(window, np.random.default_rng(seed).permutation(complete)[:assets])
    raise SystemExit(f"The panel has no {bars} bars in which {assets} assets are complete.")


def best_seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """The fastest of several runs, which is the one least disturbed by other programs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


def busiest(prices: Prices, assets: int) -> Prices:
    """The assets whose prices change most often."""
    changes = (np.abs(np.diff(prices.closes, axis=0)) > 0).sum(axis=0)
    return _columns(prices, np.argsort(-changes, kind="stable")[:assets])


def _columns(prices: Prices, columns: Ints) -> Prices:
    chosen = np.sort(columns)
    return prices.select([prices.assets[n] for n in chosen])
