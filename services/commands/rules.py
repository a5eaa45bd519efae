"""Be alerted on a price, a ratio, a pair or a score that you do not hold, or on the book's risk.

Like positions, rules belong to a market, and every running monitor of it takes them up within seconds.

  lassowatch rules add price SOL --below 120 --exchange binance
  lassowatch rules add ratio ETH BTC --above 0.06 --exchange binance
  lassowatch rules add stretched SOL AVAX --exchange binance
  lassowatch rules add kl SOL --above 0.5 --exchange binance
  lassowatch rules add risk --above 500 --exchange binance
  lassowatch rules list --exchange binance
"""

import argparse

from services.commands.arguments import add_source, required_source
from services.core.book import Measure, Watch
from services.core.errors import UserError
from services.sources.spec import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    add = actions.add_parser("add", help="add a rule")
    add.add_argument("measure", choices=[measure.value for measure in Measure])
    add.add_argument(
        "assets", nargs="*", metavar="ASSET", help="none for risk, one for a price or a score, else two"
    )
    level = add.add_mutually_exclusive_group()
    for side in ("above", "below"):
        level.add_argument(f"--{side}", type=float, metavar="LEVEL", help=f"alert at or {side} this level")
    actions.add_parser("list", help="show the rules")
    actions.add_parser("remove", help="remove a rule").add_argument("id", metavar="ID")
    for each in actions.choices.values():
        add_source(each)


def run(arguments: argparse.Namespace) -> None:
    from services.book.changes import Add, Remove
    from services.commands.book_access import change_book, open_book
    from services.wording.book_report import watches_text

    source = required_source(arguments, getattr(arguments, "assets", ()))
    keeper = open_book(source)
    if arguments.action == "add":
        change_book(keeper, Add(watches=(_typed_watch(arguments, source),)))
    elif arguments.action == "remove":
        if arguments.id not in {watch.id for watch in keeper.view.book.watches}:
            raise UserError(f"There is no rule {arguments.id!r} in this market's book.")
        change_book(keeper, Remove(arguments.id))
    print(watches_text(keeper.view))


def _typed_watch(arguments: argparse.Namespace, source: Source) -> Watch:
    from services.book.recording import new_watch, risk_limit
    from services.commands.output import progress_bar
    from services.sources.opening import load_named

    measure, above = Measure(arguments.measure), arguments.below is None
    level = arguments.above if above else arguments.below
    if measure.has_level == (level is None):
        raise UserError(
            f"A {measure} rule {'needs' if measure.has_level else 'takes no'} --above or --below."
        )
    if measure is Measure.RISK and not arguments.assets:
        return risk_limit(level, above)
    with progress_bar() as progress:
        assets, held = load_named(source, dict.fromkeys(arguments.assets, -3), progress)
    return new_watch(held.prices, measure, [assets[name] for name in arguments.assets], level, above)
