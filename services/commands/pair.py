"""Report on one pair: a verdict in words, the spread, the trade's sizes and odds, and the copula.

The spread is log A - hedge ratio * log B. A positive z-score means that A is dear against B.

examples:
  lassowatch pair simOak simElm --demo
  lassowatch pair SOL AVAX --exchange binance --interval 1h --notional 5000
  lassowatch pair ARB OP+LDO --exchange binance --size-by least-risk
  lassowatch pair SOL AVAX --file prices.csv --until 2022-11-08T06:00 --json
"""

import argparse
import math

from models.pairs.margins import MARGINS
from services.commands import desk_options as options
from services.core.errors import UserError
from services.desk.defaults import NOTIONAL, SIZINGS

_MARGINS = {name.lower().replace(" ", "-"): name for name in MARGINS}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the leg that is explained")
    parser.add_argument("b", metavar="B", help="the leg that hedges it: an asset, or a basket such as OP+LDO")
    options.add_window(parser)
    parser.add_argument(
        "--notional", type=float, default=NOTIONAL, metavar="N", help="both legs' value (default %(default)g)"
    )
    parser.add_argument(
        "--size-by",
        choices=SIZINGS,
        default=SIZINGS[0],
        help="what sets the legs' sizes (default %(default)s)",
    )
    parser.add_argument("--margin", choices=_MARGINS, help="both legs' margin (default: the best by AIC)")
    parser.add_argument("--rank-by", choices=["aic", "bic"], default="aic", help="how copulas are ranked")
    options.add_shared(parser)
    options.add_costs(parser)


def run(arguments: argparse.Namespace) -> None:
    from services.desk.pair_report import pair_report
    from services.wording.pair_report import report_data, report_paragraphs, report_title

    if not 0 < arguments.notional < math.inf:
        raise UserError(f"The notional must be a number above zero, not {arguments.notional:g}.")
    legs = arguments.a, arguments.b
    prices, costs = options.prices_and_costs(arguments, tuple("+".join(legs).split("+")))
    report = pair_report(
        prices,
        (options.typed_name(arguments, legs[0]), options.typed_name(arguments, legs[1])),
        bars=arguments.bars,
        lags=arguments.lags,
        sizing=arguments.size_by,
        notional=arguments.notional,
        costs=costs,
        margin=_MARGINS.get(arguments.margin),
        criterion=arguments.rank_by,
    )
    if arguments.json:
        options.print_json({**report_data(report), "simulated": arguments.demo})
    else:
        print(report_title(report) + options.label(arguments), *report_paragraphs(report), sep="\n\n")
