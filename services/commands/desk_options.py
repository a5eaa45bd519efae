"""Options and output that the desk's commands share. Imports nothing heavy."""

import argparse
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from services.commands.arguments import add_source, between, required_source
from services.core.costs import WEEKDAY_COSTS, Costs, usual_costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.times import SECOND_MS, iso
from services.desk.defaults import FEWEST_BARS, LAGS, MOST_BARS, MOST_LAGS, WINDOW_BARS
from services.sources.exchange.coins import perpetual_base

LARGEST_VALUE = 1e15
_COSTS = {
    "fee": ("fee", "on each fill"),
    "slippage": ("slippage", "on each fill"),
    "carry": ("daily_carry", "for each day held, where no funding is on record"),
}


def add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")
    parser.add_argument(
        "--until",
        type=parse_time,
        metavar="TIME",
        help="ignore bars after this one, such as 2022-11-08T06:00",
    )
    add_source(parser)


def add_costs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("costs, in per cent of each leg's value")
    for option, (name, when) in _COSTS.items():
        usual, weekday = (f"{100 * getattr(costs, name):g}" for costs in (Costs(), WEEKDAY_COSTS))
        hint = f"{when} (default {usual}, or {weekday} for stocks and currencies)"
        group.add_argument(f"--{option}", dest=name, type=per_cent, metavar="PCT", help=hint)


def add_window(parser: argparse.ArgumentParser) -> None:
    hint = "the most of the newest bars to use (default %(default)s)"
    parser.add_argument("--bars", type=between(FEWEST_BARS, MOST_BARS), default=WINDOW_BARS, help=hint)
    hint = "lagged changes in the test (default %(default)s)"
    parser.add_argument("--lags", type=between(0, MOST_LAGS), default=LAGS, help=hint)


def costs_from(arguments: argparse.Namespace, prices: Prices | None = None) -> Costs:
    """The costs given, and the usual ones of these prices for the rest. Without prices, it only checks."""
    given = {name: share for name, _ in _COSTS.values() if (share := getattr(arguments, name)) is not None}
    return replace(Costs() if prices is None else usual_costs(prices), **given)


def prices_and_costs(arguments: argparse.Namespace, needed: tuple[str, ...] = ()) -> tuple[Prices, Costs]:
    """Load the prices and work out their costs. Bad costs are refused before the wait."""
    costs_from(arguments)
    prices = prices_from(arguments, needed)
    return prices, costs_from(arguments, prices)


def names(text: str) -> tuple[str, ...]:
    """An argument such as ``BTC,ETH``."""
    return tuple(filter(None, map(str.strip, text.split(","))))


def number_within(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        with suppress(ValueError):
            if low <= float(text) <= high:
                return float(text)
        raise argparse.ArgumentTypeError(f"needs a number from {low:g} to {high:g}, not {text!r}")

    return number


def prices_from(arguments: argparse.Namespace, needed: tuple[str, ...] = ()) -> Prices:
    """The source's bars up to `--until`. An exchange adds the `needed` coins to its list."""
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


def typed_name(arguments: argparse.Namespace, name: str) -> str:
    """A name or a basket as the prices have it: on an exchange, BTC/USDT:USDT is BTC."""
    return "+".join(map(perpetual_base, name.split("+"))) if arguments.exchange else name


def asset_named(arguments: argparse.Namespace, prices: Prices, name: str) -> str:
    return prices.assets[prices.column(typed_name(arguments, name))]


def label(arguments: argparse.Namespace) -> str:
    """What a title must add about the source."""
    return " (simulated prices)" if arguments.demo else ""


def print_json(value: object) -> None:
    """Print one line of JSON, in which NaN and infinity are null."""
    text = msgspec.json.encode(value, enc_hook=lambda number: number.item()).decode()
    # Escapes survive a console of any encoding.
    print(text if text.isascii() else json.dumps(json.loads(text)))


def per_cent(text: str) -> float:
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
