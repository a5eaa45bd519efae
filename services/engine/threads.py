"""Shares fits among cores. Each starts cold, so the result is the same to the last bit."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

# Below this, a bar's time goes to Python, which threads cannot share.
_ASSETS_PER_THREAD = 25
_MOST_THREADS = 8
_NICENESS = 10

Mapper = Callable[..., Iterator[Any]]


def useful_threads(assets: int) -> int:
    return max(min(os.cpu_count() or 1, assets // _ASSETS_PER_THREAD, _MOST_THREADS), 1)


def give_way() -> None:
    """Let the window and live bars go ahead of this thread. Other systems favour a window by themselves."""
    if sys.platform == "linux":  # Where niceness belongs to one thread.
        os.nice(_NICENESS)


@contextmanager
def mapping_ahead(threads: int) -> Iterator[Mapper]:
    """A `map` that works ahead on this many other threads; or with none, the usual lazy `map`."""
    if threads == 0:
        yield map
        return
    pool = ThreadPoolExecutor(threads, "fits")
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
