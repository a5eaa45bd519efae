"""Test all pairs for cointegration, say which are tradeable, and rank them.

Among thousands of pairs many pass a 5% test by chance, so a tradeable pair must pass at a false discovery
rate of 5%. It must also be a real hedge, between prices that move, with a spread wider than the costs.
"Held" says whether it passed a plain 5% test in the window before this one as well. Pairs are ranked by
how likely they are to pass in the next. "Target" and "Stop" are a stretched pair's odds.

examples:
  lassowatch pairs --demo
  lassowatch pairs --exchange binance --interval 1h --top 100 --rows 50
  lassowatch pairs --file prices.parquet --json
"""

import argparse
import sys
from typing import TYPE_CHECKING, Any

import msgspec

from services.commands import desk_options as options
from services.commands.arguments import positive_int
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import iso
from services.sources.spec import SIMULATED
from services.wording.numbers import figure, table
from services.wording.obstacles import OBSTACLE_WORDS

if TYPE_CHECKING:
    from services.desk.scanner import PairScan

_TEXT_ROWS = 25
_FORMATS = {
    "coint_stat": ("Stat", ".2f"),
    "q_value": ("q", ".2g"),
    "z": ("Z-score", "+.2f"),
    "hedge_ratio": ("Hedge", ".2f"),
    "p_target": ("Target", ".0%"),
    "p_stop": ("Stop", ".0%"),
    "correlation": ("Corr.", ".2f"),
    "bars": ("Bars", "d"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_window(parser)
    parser.add_argument(
        "--rows",
        type=positive_int,
        metavar="N",
        help=f"pairs to print (default {_TEXT_ROWS}; all with --json)",
    )
    group = parser.add_argument_group("list only the pairs")
    group.add_argument(
        "--min-correlation",
        type=options.number_within(-1, 1),
        metavar="R",
        help="whose returns correlate this much",
    )
    group.add_argument("--same-cluster", action="store_true", help="whose legs are in one cluster")
    group.add_argument("--linked", action="store_true", help="that are linked in the network")
    group.add_argument(
        "--with",
        dest="held",
        type=options.names,
        default=(),
        metavar="A,B",
        help="that have one of these legs",
    )
    options.add_shared(parser)
    options.add_costs(parser)


def run(arguments: argparse.Namespace) -> None:
    from services.desk.scanner import scan_pairs
    from services.wording.scanner import scan_notes, scan_summary

    prices, costs = options.prices_and_costs(arguments, arguments.held)
    scan = _filtered(scan_pairs(prices, costs, arguments.bars, arguments.lags), prices, arguments)
    if arguments.json:
        options.print_json(_rows(scan, arguments.rows, arguments.lags))
        if arguments.demo:
            print(SIMULATED, file=sys.stderr)
    else:
        print(f"To {iso(scan.time_ms)}{options.label(arguments)}: {scan_summary(scan)}\n")
        print(_table(_rows(scan, arguments.rows or _TEXT_ROWS, arguments.lags)))
    for note in scan_notes(scan):
        print(note, file=sys.stderr)


def _filtered(scan: "PairScan", prices: Prices, arguments: argparse.Namespace) -> "PairScan":
    from services.desk import filters

    if arguments.min_correlation is not None:
        scan = scan[scan.columns["correlation"] >= arguments.min_correlation]
    if arguments.held:
        held = [options.asset_named(arguments, prices, name) for name in arguments.held]
        scan = scan[filters.with_any_of(scan, held)]
    if arguments.same_cluster:
        scan = scan[filters.in_one_cluster(scan, prices)]
    return scan[filters.linked(scan, prices, Settings())] if arguments.linked else scan


def _rows(scan: "PairScan", most: int | None, lags: int) -> list[Any]:
    """The first rows as structs with the JSON's fields, which encode far faster than dictionaries."""
    cells = {name: column[:most].tolist() for name, column in scan.columns.items()}
    obstacles = cells.pop("obstacle")
    times = {time_ms: iso(time_ms) for time_ms in set(cells["time"])}
    cells |= {
        "a": [scan.assets[leg] for leg in cells["a"]],
        "b": [scan.assets[leg] for leg in cells["b"]],
        "time": [times[time_ms] for time_ms in cells["time"]],
        "held_earlier": [{0: False, 1: True}.get(held) for held in cells["held_earlier"]],
        "lags": [lags] * len(obstacles),
        "tradeable": [not obstacle for obstacle in obstacles],
        "status": [OBSTACLE_WORDS[obstacle] for obstacle in obstacles],
    }
    return list(map(msgspec.defstruct("Row", list(cells), gc=False), *cells.values()))


def _table(rows: list[Any]) -> str:
    titles = ("A", "B", "Status", "Held", *(title for title, _ in _FORMATS.values()))
    body = [
        (
            row.a,
            row.b,
            row.status,
            {True: "yes", False: "no", None: "-"}[row.held_earlier],
            *(figure(getattr(row, name), spec) for name, (_, spec) in _FORMATS.items()),
        )
        for row in rows
    ]
    return table([titles, *body], text_columns=4)
