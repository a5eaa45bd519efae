"""Times all that users call, and prints one table.

    xvfb-run -a python -m benchmarks.everything PANEL      (470 assets over 8,600 bars or more)

Commands are timed from launch to exit, on a CSV file, with five pairs in the book.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import best_seconds, busiest, read_panel, run_command, write_panel
from benchmarks.engine import monitor_seconds
from benchmarks.window import MEMORY, STALL, backfill_stall_seconds, interaction_seconds, launch_seconds
from services.core.paths import HOME_VARIABLE
from services.core.prices import Prices

SIZES = ("30x860", "30x8600", "470x860", "470x8600")
HELD_ASSETS = 10


def command_seconds(prices: Prices) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        path, held = Path(home, "prices.csv"), prices.assets[:HELD_ASSETS]
        write_panel(prices, path)

        def run(*arguments: str | Path) -> None:
            run_command(*arguments, "--file", path, **{HOME_VARIABLE: home})

        for long, short in zip(held[::2], held[1::2], strict=True):
            run("positions", "add", "--leg", f"{long}:1", "--leg", f"{short}:-1")
        commands: dict[str, tuple[str | Path, ...]] = {
            "`prices`": ("prices",),
            "`scan`": ("scan",),
            "`scan --scores`": ("scan", "--scores", Path(home, "scores.csv")),
            "`pair`": ("pair", *held[:2]),
            "`pairs`": ("pairs",),
            "`backtest`": ("backtest",),
            "`hedge` of one asset": ("hedge", held[0]),
            "`hedge` of each": ("hedge",),
            "`positions list`": ("positions", "list"),
            "`risk`": ("risk",),
        }
        repeats = 1 if prices.closes.size > 100_000 else 2
        return {"reading the file": best_seconds(partial(read_panel, str(path)), 2)} | {
            name: best_seconds(partial(run, *arguments), repeats) for name, arguments in commands.items()
        }


def window_figures(prices: Prices) -> dict[str, float]:
    figures = interaction_seconds(prices) | backfill_stall_seconds(prices)
    watching = max(figures[f"{MEMORY}: {during}"] for during in ("scoring history", "live bars"))
    stalls, sizes = (
        [figures.pop(name) for name in list(figures) if kind in name] for kind in (STALL, MEMORY)
    )
    return figures | {STALL: max(stalls), f"{MEMORY}, watching": watching, f"{MEMORY}, any page": max(sizes)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("panel")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="ASSETSxBARS")
    arguments = parser.parse_args()
    panel = read_panel(arguments.panel)
    columns = {"demo": launch_seconds("--demo")}
    for assets, bars in (map(int, size.split("x")) for size in arguments.sizes):
        print(f"Timing {assets} assets over {bars:,} bars", file=sys.stderr)
        prices = busiest(panel, assets)[-bars:]
        columns[f"{assets} x {bars:,}"] = (
            command_seconds(prices) | monitor_seconds(prices) | window_figures(prices)
        )
    print("| Seconds, at assets x bars | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    for row in dict.fromkeys(name for figures in columns.values() for name in figures):
        cells = (f"{figures[row]:.3g}" if row in figures else "" for figures in columns.values())
        print(f"| {row} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    # Child processes inherit this, as they would get it from the command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    main()
