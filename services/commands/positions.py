"""Record your positions, and see how they stand. No order is ever placed.

Positions belong to a market, not to a watchlist. Every running monitor of that market takes up a change
within seconds, and watches each position until you close it.

  lassowatch positions add --exchange binance --leg ETH:2.5 --leg BTC:-0.08@61000 --stop-loss 400
  lassowatch positions list --exchange binance
  lassowatch positions close ETH/BTC --exchange binance --price ETH@2510 --note "Back at the mean"
  lassowatch positions export book.csv --exchange binance

Each action explains itself: lassowatch positions add --help
"""

import argparse
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from services.commands.arguments import add_source
from services.commands.desk_options import add_costs, parse_time
from services.core.positions import Order
from services.sources.spec import length_ms

_LEG_HELP = "such as ETH:2.5, or BTC:-0.08@61000 for a short at a given price; otherwise at the newest close"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, text: str, about_one: bool = False) -> argparse.ArgumentParser:
        made = actions.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        if about_one:
            made.add_argument("position", metavar="POSITION", help="its id, or its name such as ETH/BTC")
        return made

    add = action("add", "record a position of one to ten legs, or add to one")
    add.add_argument(
        "--leg", type=_leg, action="append", required=True, metavar="ASSET:QUANTITY[@PRICE]", help=_LEG_HELP
    )
    add.add_argument("--to", metavar="POSITION", help="add these trades to an open position")
    listing = action("list", "show the open positions, the totals and the exposure")
    listing.add_argument("--closed", action="store_true", help="show the journal of closed trades instead")
    close = action("close", "close a position, or a part of it", about_one=True)
    part = close.add_mutually_exclusive_group()
    part.add_argument("--share", type=_share, default=1.0, metavar="PCT", help="close this much of every leg")
    part.add_argument(
        "--leg",
        type=_leg,
        action="append",
        metavar="ASSET:QUANTITY[@PRICE]",
        help="close this much of one leg",
    )
    close.add_argument(
        "--price",
        type=_price,
        action="append",
        default=[],
        metavar="ASSET@PRICE",
        help="in place of the newest close",
    )
    amend = action("set", "change a position's rules or its note", about_one=True)
    action("acknowledge", "end the reminders of a position's alerts", about_one=True)
    action("remove", "forget a position, without a trace in the journal", about_one=True)
    importing = action("import", "add the positions of a CSV file")
    importing.add_argument("sheet", type=Path, metavar="FILE.csv")
    export = action("export", "write the whole book as CSV, one row for each fill")
    export.add_argument(
        "sheet", type=Path, nargs="?", metavar="FILE.csv", help="otherwise to standard output"
    )
    for each in (add, close):
        each.add_argument(
            "--at", type=parse_time, metavar="TIME", help="when you traded, in UTC (default: now)"
        )
    for each in (add, close, amend):
        each.add_argument("--note", metavar="TEXT")
    for each in (add, listing):
        each.add_argument("--json", action="store_true", help="print JSON in place of text")
    for each in (add, amend):
        _add_rules(each)
    for each in (add, importing):
        add_costs(each)
    for each in actions.choices.values():
        add_source(each)


def run(arguments: argparse.Namespace) -> None:
    import_module("services.commands.position_actions").ACTIONS[arguments.action](arguments)


def _add_rules(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "rules, each of which takes `off` too", argument_default=argparse.SUPPRESS
    )
    number = _or_off(_number)
    group.add_argument(
        "--stop-loss", type=number, metavar="AMOUNT", help="a stop at this loss, in the quote currency"
    )
    group.add_argument("--take-profit", type=number, metavar="AMOUNT", help="alert at this profit")
    group.add_argument(
        "--stop-z",
        type=number,
        metavar="Z",
        help="a stop at this z-score (default: 4, or 2 beyond the entry; off with --stop-loss)",
    )
    group.add_argument(
        "--exit-z", type=number, metavar="Z", help="alert when the z-score is back here (default 0.5)"
    )
    group.add_argument("--entry-z", type=number, metavar="Z", help="alert when the z-score is this far out")
    group.add_argument(
        "--time-limit", type=_or_off(_length), metavar="LENGTH", help="alert after 36h, 7d, ..."
    )


def _or_off(read: Callable[[str], float]) -> Callable[[str], float | None]:
    return lambda text: None if text.lower() == "off" else read(text)


def _number(text: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"needs a plain number such as 1250.5, not {text!r}") from None


def _length(text: str) -> int:
    if not (span_ms := length_ms(text)):
        raise argparse.ArgumentTypeError(f"needs a length such as 90m, 36h or 7d, not {text!r}")
    return span_ms


def _share(text: str) -> float:
    if not 0 < (share := _number(text.removesuffix("%")) / 100) <= 1:
        raise argparse.ArgumentTypeError(f"needs a percentage above 0 and up to 100, not {text!r}")
    return share


def _leg(text: str) -> Order:
    asset, _, size = text.rpartition(":")
    quantity, has_price, price = size.partition("@")
    if not asset.strip():
        raise argparse.ArgumentTypeError(f"needs a leg such as ETH:2.5 or BTC:-0.08@61000, not {text!r}")
    return Order(asset.strip(), _number(quantity), _number(price) if has_price else None)


def _price(text: str) -> tuple[str, float]:
    asset, _, price = text.rpartition("@")
    if not asset.strip():
        raise argparse.ArgumentTypeError(f"needs a price such as ETH@2510, not {text!r}")
    return asset.strip(), _number(price)
