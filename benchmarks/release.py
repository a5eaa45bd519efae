"""The longest waits, side by side with a checkout of an earlier release.

    xvfb-run -a python -m benchmarks.release EARLIER PANEL      (300 assets over 1,500 bars or more)

Each is timed from launch, through the real command. A first run begins with an empty kernel cache.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import CHECKOUT, best_seconds, busiest, read_panel, run_command, write_panel
from benchmarks.window import launch_seconds

ASSETS, BARS = 300, 1_500


def waits(checkout: Path, panel: Path) -> Iterator[tuple[str, float]]:
    """One at a time, so that two checkouts can take turns and meet the same load."""
    with tempfile.TemporaryDirectory() as cache:
        launch = partial(launch_seconds, repeats=1, checkout=checkout, NUMBA_CACHE_DIR=cache)
        yield "The first launch, to a live demo", launch("--demo")["launch to live"]
        yield "Later ones", launch("--demo", repeats=3)["launch to live"]
        yield f"Launch to live, {ASSETS} x {BARS:,}", launch("--file", panel, repeats=2)["launch to live"]
    with tempfile.TemporaryDirectory() as cache:
        scan = partial(run_command, "scan", checkout=checkout, NUMBA_CACHE_DIR=cache)
        yield "The first `scan --demo`", best_seconds(partial(scan, "--demo"), 1)
        yield "Later ones", best_seconds(partial(scan, "--demo"), 3)
        scores = "--scores", Path(cache, "scores.csv")
        # The first of these runs compiles what the KL score alone needs.
        yield "`scan --demo --scores`", best_seconds(partial(scan, "--demo", *scores), 3)
        for option, path in (("--alerts", Path(cache, "alerts.jsonl")), scores):
            seconds = best_seconds(partial(scan, "--file", panel, option, path), 2)
            yield f"`scan {option}`, {ASSETS} x {BARS:,}", seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("earlier", type=Path)
    parser.add_argument("panel")
    arguments = parser.parse_args()
    print("| Seconds | Earlier | Now | Times as fast |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        panel = Path(folder, "prices.csv")
        write_panel(busiest(read_panel(arguments.panel), ASSETS)[-BARS:], panel)
        turns = zip(waits(arguments.earlier.resolve(), panel), waits(CHECKOUT, panel), strict=True)
        for (name, earlier), (_, now) in turns:
            print(f"| {name} | {earlier:.3g} | {now:.3g} | {earlier / now:.1f} |", flush=True)


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    main()
