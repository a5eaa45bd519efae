"""Walk forward through the history, and report what two pair-trading rules made after costs.

Each period forms pairs on the bars before it, fills every signal on the next bar, and closes at its end.
The z-score rule trades the strongest tradeable pairs by the levels of live positions. The copula rule trades
two assets' spreads against a reference asset. Each rule is also run standing aside from a broken pair.
The capital is split between staggered starts. A result is a gain only if it stands clear of their noise.

examples:
  lassowatch backtest --demo
  lassowatch backtest --file prices.parquet --fee 0.1 --reference ETH --trades trades.csv
  lassowatch backtest --exchange binance --interval 1h --history 5000 --pair ETH BTC --stop-z 3
"""

import argparse
import csv
import io
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from services.commands import desk_options as options
from services.commands.arguments import positive_int
from services.core.positions import Levels
from services.core.spreadsheets import spreadsheet_text
from services.core.times import iso
from services.desk.plan import Plan
from services.wording.backtest import FIGURES, conclusion, plan_terms, result_word, variant_name
from services.wording.numbers import figure, table
from services.wording.repairs import repair_notes

if TYPE_CHECKING:
    from services.desk.results import Variant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    usual = Plan()
    for name, bars, hint in (
        ("formation", usual.formation_bars, "the past that pairs are formed on"),
        ("trading", usual.trading_bars, "how long they are then traded"),
    ):
        hint = f"{hint} (default {bars})"
        parser.add_argument(f"--{name}-bars", type=positive_int, default=bars, metavar="BARS", help=hint)
    for name, when in (("entry", "open"), ("exit", "close"), ("stop", "give up")):
        hint, level = f"{when} at this z-score, or off (default %(default)g)", getattr(usual.levels, name)
        parser.add_argument(f"--{name}-z", type=_level, default=level, metavar="Z", help=hint)
    parser.add_argument(
        "--time-limit-bars", type=positive_int, metavar="BARS", help="give up a trade this old"
    )
    for name, count, hint in (
        ("pairs", usual.pairs, "pairs traded at once"),
        ("starts", usual.starts, "staggered starts"),
    ):
        parser.add_argument(
            f"--{name}", type=positive_int, default=count, metavar="N", help=f"{hint} (default {count})"
        )
    parser.add_argument("--pair", nargs=2, metavar=("A", "B"), help="trade this pair alone, in every period")
    parser.add_argument(
        "--reference", metavar="ASSET", help="for the copula rule (default: BTC, or the most central asset)"
    )
    parser.add_argument("--trades", type=Path, metavar="FILE.csv", help="also write every trade")
    options.add_shared(parser)
    options.add_costs(parser)


def run(arguments: argparse.Namespace) -> None:
    from services.commands.output import progress_bar, refuse_overwriting, result_file
    from services.desk.backtest import run_backtest

    reference, pair = arguments.reference, arguments.pair or ()
    plan = Plan(
        formation_bars=arguments.formation_bars,
        trading_bars=arguments.trading_bars,
        reference=reference and options.typed_name(arguments, reference),
        levels=Levels(arguments.entry_z, arguments.exit_z, arguments.stop_z),
        time_limit_bars=arguments.time_limit_bars,
        pairs=arguments.pairs,
        starts=arguments.starts,
        pair=(options.typed_name(arguments, pair[0]), options.typed_name(arguments, pair[1]))
        if pair
        else None,
    )
    refuse_overwriting(arguments.file, arguments.trades)
    with result_file(arguments.trades) as trades:
        prices, costs = options.prices_and_costs(arguments, tuple(pair or filter(None, [reference])))
        plan = replace(plan, costs=costs)
        with progress_bar() as progress:
            variants = run_backtest(prices, plan, progress)
        if trades:
            trades.write(_trades_csv(variants))
    first, last = iso(variants[0].times[1]), iso(variants[0].times[-1])
    if arguments.json:
        rows = [
            {"rule": v.rule, "stands_aside": v.stands_aside, "result": result_word(v), **v.figures}
            for v in variants
        ]
        options.print_json(
            {"from": first, "to": last, "simulated": arguments.demo, "plan": plan, "variants": rows}
        )
    else:
        print(f"{conclusion(variants)}\n\n{_table(variants)}\n")
        count = len(plan.pair or prices.assets)
        print(f"{count:,} assets, traded from {first} to {last}{options.label(arguments)}.")
        print(plan_terms(plan, prices.funding is not None))
    for note in repair_notes(variants[0].repairs):
        print(note, file=sys.stderr)


def _level(text: str) -> float | None:
    return None if text == "off" else options.number_within(-100, 100)(text)


def _table(variants: list["Variant"]) -> str:
    rows = [
        (
            variant_name(variant),
            result_word(variant),
            *(figure(value, FIGURES[name][1]) for name, value in variant.figures.items()),
        )
        for variant in variants
    ]
    return table([("Rule", "Result", *(title for title, _ in FIGURES.values())), *rows], text_columns=2)


def _trades_csv(variants: list["Variant"]) -> bytes:
    titles = "variant a b weight_a weight_b opened closed reason stake net costs start"
    rows: list[list[object]] = [[*titles.split()]]
    for variant in variants:
        for trade in variant.trades:
            legs = [*map(spreadsheet_text, (trade.a, trade.b)), *trade.weights]
            times = map(iso, (trade.opened_ms, trade.closed_ms))
            result = trade.reason, trade.stake, trade.net, trade.costs, trade.start
            rows.append([variant_name(variant), *legs, *times, *result])
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
