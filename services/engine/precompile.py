"""Shortens the first run: other cores compile the engine's later kernels while it compiles the first.

They meet in the cache on disk. Nothing waits for a helper, so one that fails or lags costs only time.
"""

import atexit
import gc
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache

import numpy as np

from models.alarm.detector import read_bars
from models.compiled import KernelCall, is_cached, rehearsal
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import HOUR_MS
from services.core.warm_up import WARM_UP_BARS
from services.engine.engine import Engine

# With more, all would wait for the one that compiles `read_bars`.
_MOST_HELPERS = 3


@cache
def compile_on_other_cores() -> None:
    """Start the helper processes, unless the kernels are cached. They end with this process."""
    if is_cached(read_bars):
        return
    helpers = min((os.cpu_count() or 1) - 1, _MOST_HELPERS)
    environment, quiet = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, subprocess.DEVNULL
    for helper in range(helpers):
        command = [sys.executable, "-P", "-m", __name__, str(helper), str(helpers)]
        with suppress(OSError):
            process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment)
            atexit.register(process.wait)
            atexit.register(process.kill)


def engine_kernels() -> list[KernelCall]:
    """The slowest to compile, then the others that alerts need from the last back, then the KL score's."""
    bars = WARM_UP_BARS + 3
    closes = np.exp(np.random.default_rng(0).normal(0, 0.01, (bars, 2)).cumsum(axis=0))
    prices = Prices(times=np.arange(bars) * HOUR_MS, assets=("A", "B"), closes=closes, interval_ms=HOUR_MS)
    engine = Engine(prices.assets, prices.interval_ms, Settings(), kl_scores=False)
    with rehearsal() as calls:
        engine.advance(prices[:-2])
        for_alerts, engine.kl_scores = len(calls), True
        engine.advance(prices[-2:])
    ordered = calls[:for_alerts][::-1] + calls[for_alerts:]
    return sorted(ordered, key=lambda call: call.function.__name__ != read_bars.__name__)


if __name__ == "__main__":
    gc.disable()
    first, step = map(int, sys.argv[1:])
    for each in engine_kernels()[first::step]:
        each.compile()
