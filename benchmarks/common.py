"""Reading panels and timing calls, for all benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from models.arrays import Ints
from services.commands import wide_csv
from services.core.prices import Prices
from services.sources.files.reader import read_files
from services.sources.spec import FileSource

CHECKOUT = Path(__file__).parents[1]


def read_panel(path: str) -> Prices:
    return read_files(FileSource((path,)))


def write_panel(prices: Prices, path: Path) -> None:
    with path.open("wb") as file:
        wide_csv.write_header(file, prices.assets)
        wide_csv.write_rows(file, prices.times, prices.closes)


def run_command(*arguments: str | Path, checkout: Path = CHECKOUT, **variables: str) -> None:
    """In a process of its own, with these environment variables."""
    command = [sys.executable, checkout / "main.py", *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)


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
