"""Options and output that the desk's commands share. Imports nothing heavy."""

import argparse
import json
from datetime import UTC, datetime

import msgspec

from services.commands.arguments import add_source, between, required_source
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.times import SECOND_MS, iso
from services.desk.defaults import FEWEST_BARS, MOST_BARS, WINDOW_BARS


def add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")
    parser.add_argument(
        "--until",
        type=parse_time,
        metavar="TIME",
        help="ignore bars after this one, such as 2022-11-08T06:00",
    )
    add_source(parser)
    add_costs(parser)


def add_costs(parser: argparse.ArgumentParser) -> None:
    group, usual = parser.add_argument_group("costs, in per cent of each leg's value"), Costs()
    for name, share, when in (
        ("fee", usual.fee, "on each fill"),
        ("slippage", usual.slippage, "on each fill"),
        ("carry", usual.daily_carry, "for each day held"),
    ):
        hint = f"{when} (default {100 * share:g})"
        group.add_argument(f"--{name}", type=_per_cent, default=share, metavar="PCT", help=hint)


def add_bars(parser: argparse.ArgumentParser) -> None:
    hint = "the most of the newest bars to use (default %(default)s)"
    parser.add_argument("--bars", type=between(FEWEST_BARS, MOST_BARS), default=WINDOW_BARS, help=hint)


def costs_from(arguments: argparse.Namespace) -> Costs:
    return Costs(arguments.fee, arguments.slippage, arguments.carry)


def prices_from(arguments: argparse.Namespace, needed: tuple[str, ...] = ()) -> Prices:
    from services.commands.output import progress_bar
    from services.sources.opening import load_prices

    source = required_source(arguments, needed)
    with progress_bar() as progress:
        prices = load_prices(source, progress, needed)
    if arguments.until is None:
        return prices
    if arguments.until < prices.times[0]:
        raise UserError(f"--until is before the first bar, {iso(prices.times[0])}.")
    return prices.until(arguments.until)


def label(arguments: argparse.Namespace) -> str:
    return " (simulated prices)" if arguments.demo else ""


def print_json(value: object) -> None:
    """numpy's scalars become plain ones, and NaN and infinity null."""
    text = msgspec.json.encode(value, enc_hook=lambda number: number.item()).decode()
    # Escapes survive a console of any encoding.
    print(text if text.isascii() else json.dumps(json.loads(text)))


def _per_cent(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / 100
    except ValueError:
        raise argparse.ArgumentTypeError(f"needs a percentage such as 0.04, not {text!r}") from None


def parse_time(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"needs a time such as 2022-11-08T06:00, not {text!r}") from None
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * SECOND_MS)
