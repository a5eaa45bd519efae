"""Find the least-risk hedge of one asset, or of each, and show the risk that it leaves.

The lasso names the assets that explain it, and the best few become the legs. Thin, pegged and broken assets
are left out. Risk is measured on later bars than a hedge was chosen on.

examples:
  lassowatch hedge simOak --demo
  lassowatch hedge ARB --exchange binance --interval 1h --value 25000 --legs 2 --exclude OP,LDO
  lassowatch hedge --file prices.csv --json
"""

import argparse
import math
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from services.commands import desk_options as options
from services.commands.arguments import between
from services.core.errors import UserError
from services.core.times import iso
from services.desk.defaults import LEGS, MOST_LEGS, NOTIONAL
from services.sources.spec import SIMULATED
from services.wording.legs import costs_text, order_text, size_warnings
from services.wording.numbers import amount, figure, rough_money, table

if TYPE_CHECKING:
    from services.desk.hedges import Hedge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("asset", nargs="?", metavar="ASSET", help="the asset that you hold (default: each)")
    parser.add_argument(
        "--legs",
        type=between(1, MOST_LEGS),
        default=LEGS,
        help="the most legs to hedge with (default %(default)s)",
    )
    parser.add_argument(
        "--value",
        type=options.number_within(-options.LARGEST_VALUE, options.LARGEST_VALUE),
        default=NOTIONAL,
        metavar="N",
        help="the value held, negative for a short (default %(default)g)",
    )
    parser.add_argument(
        "--exclude", type=options.names, default=(), metavar="A,B", help="never use these as legs"
    )
    options.add_shared(parser)
    options.add_costs(parser)


def run(arguments: argparse.Namespace) -> None:
    from services.desk.hedges import HedgeFinder
    from services.wording.hedges import left_out_notes
    from services.wording.repairs import repair_notes

    if not arguments.value:
        raise UserError("The value held must not be zero.")
    asked = () if arguments.asset is None else (arguments.asset,)
    prices, costs = options.prices_and_costs(arguments, asked + arguments.exclude)
    held, excluded = (
        [options.asset_named(arguments, prices, name) for name in names]
        for names in (asked, arguments.exclude)
    )
    finder = HedgeFinder(prices)
    if held:
        hedges = [finder.hedge({held[0]: arguments.value}, arguments.legs, costs, excluded)]
    else:
        hedges = finder.hedge_each(arguments.value, arguments.legs, costs, excluded)
    if arguments.json:
        options.print_json(list(map(_plain_data, hedges)))
        if arguments.demo:
            print(SIMULATED, file=sys.stderr)
    else:
        title = f"Hedge of {amount(arguments.value)} in {held[0] if held else 'each asset'}"
        print(f"{title}, at {iso(prices.times[-1])}{options.label(arguments)}\n")
        print(_report(hedges[0]) if held else _overview(hedges))
    for note in left_out_notes(finder.left_out) + repair_notes(finder.repairs):
        print(note, file=sys.stderr)


def _plain_data(hedge: "Hedge") -> dict[str, Any]:
    ((asset, value),) = hedge.held.items()
    return {
        "asset": asset,
        "value": value,
        "legs": [{**asdict(leg), "weight": -leg.value / value} for leg in hedge.orders],
        "benchmark": hedge.benchmark,
        "single": hedge.single,
        "risk": hedge.risk,
    }


def _report(hedge: "Hedge") -> str:
    from services.wording.hedges import hedge_headline, risks_compared, trial_text

    parts = [hedge_headline(hedge)]
    if legs := hedge.orders:
        parts.append(
            table([("Order", "Value"), *((order_text(leg), rough_money(leg.value, True)) for leg in legs)])
        )
        parts.append("\n".join([costs_text(legs), *size_warnings(legs)]))
    if hedge.risk:
        rows = ((title, rough_money(risk)) for title, risk in risks_compared(hedge).items())
        parts += [table([("Hedge", "Risk left"), *rows]), trial_text(hedge.risk.bars)]
    return "\n\n".join(parts)


def _overview(hedges: list["Hedge"]) -> str:
    from services.wording.hedges import trial_text

    benchmark, *its_own = sorted({hedge.benchmark for hedge in hedges if hedge.benchmark}) or ["BTC"]
    rows: list[tuple[str, ...]] = [
        ("Asset", "Sell, for each unit of value held", "No hedge", benchmark, "One leg", "This hedge")
    ]
    for hedge in hedges:
        ((asset, value),) = hedge.held.items()
        legs = ", ".join(f"{-leg.value / value:.2f} {leg.asset}" for leg in hedge.orders)
        risks = [
            getattr(hedge.risk, kind, math.nan) for kind in ("unhedged", "benchmark", "single", "hedged")
        ]
        rows.append((asset, legs or "nothing", *(figure(risk / abs(value), ".2%") for risk in risks)))
    bars = max((hedge.risk.bars for hedge in hedges if hedge.risk), default=0)
    notes = [trial_text(bars), *(f"{benchmark} itself is compared with {other}." for other in its_own)]
    return table(rows, text_columns=2) + (f"\n\n{' '.join(notes)}" if bars else "")
