"""Options that several commands share."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from services.core.errors import UserError
from services.core.settings import Settings
from services.sources.exchange.choosing import settled
from services.sources.exchange.venues import venue_for
from services.sources.spec import DemoSource, ExchangeSource, FileSource, Source

_EXCHANGE_OPTIONS = ("market", "interval", "quote", "top", "symbols", "history", "url")
_FILE_OPTIONS = ("day_first", "price_column", "decimal", "timezone", "encoding")
_SETTINGS_OPTIONS = ("alerts_per_day", "reference_bars", "recent_bars", "penalty", "correlation")


def add_source(parser: argparse.ArgumentParser, required: bool = True) -> None:
    choice = parser.add_argument_group("source of prices").add_mutually_exclusive_group(required=required)
    choice.add_argument("--demo", action="store_true", help="a simulated market; needs no network")
    choice.add_argument("--file", nargs="+", action="extend", metavar="PATH", help="price files or folders")
    choice.add_argument(
        "--exchange", metavar="ID", help="a ccxt exchange: binance, bybit, okx, hyperliquid, ..."
    )

    usual = ExchangeSource("")
    exchange = parser.add_argument_group("with --exchange")
    exchange.add_argument(
        "--market",
        type=_market,
        metavar="spot|perp",
        help="spot, or perpetuals (default: spot if there is any)",
    )
    exchange.add_argument("--interval", help=f"length of a bar: 1m, 1h, 1d, ... (default {usual.interval})")
    exchange.add_argument("--quote", help="currency that prices are in (default: the exchange's usual one)")
    coins = exchange.add_mutually_exclusive_group()
    coins.add_argument(
        "--top",
        type=positive_int,
        metavar="N",
        help=f"the N most traded coins, less stablecoins, stocks and the like (default {usual.top})",
    )
    coins.add_argument("--symbols", type=_symbols, metavar="BTC,ETH,...", help="exactly these coins")
    exchange.add_argument(
        "--history", type=positive_int, metavar="BARS", help=f"past bars to load (default {usual.history})"
    )
    exchange.add_argument("--url", metavar="BASE", help="a mirror or local server in place of the exchange")

    files = parser.add_argument_group("with --file, where a file is ambiguous")
    order = files.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_const", const=True, help="01/02/2024 is 1 February")
    order.add_argument(
        "--month-first", dest="day_first", action="store_const", const=False, help="01/02/2024 is 2 January"
    )
    files.add_argument("--price-column", metavar="NAME", help="the column that holds the close")
    files.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    files.add_argument("--timezone", metavar="ZONE", help="zone of times written without one (default UTC)")
    files.add_argument(
        "--encoding", metavar="NAME", help="of text that is not UTF-8: cp1252, gbk, cp949, ..."
    )


def source_from(arguments: argparse.Namespace, names: Sequence[str] = ()) -> Source | None:
    """The source that the options name, if any. `names`, typed elsewhere, may mean perpetuals."""
    for_exchange, for_files = _given(arguments, _EXCHANGE_OPTIONS), _given(arguments, _FILE_OPTIONS)
    for given, owner in ((for_exchange, "exchange"), (for_files, "file")):
        if given and getattr(arguments, owner) is None:
            raise UserError(f"--{next(iter(given)).replace('_', '-')} only works with --{owner}.")
    if arguments.exchange is not None:
        source = settled(ExchangeSource(arguments.exchange.lower(), **for_exchange), names)
        return structs.replace(source, history=arguments.history or venue_for(source).history)
    if arguments.file:
        return FileSource(tuple(arguments.file), **for_files)
    return DemoSource() if arguments.demo else None


def take_spelling(arguments: argparse.Namespace) -> FileSource:
    """The options for ambiguous files, for a command that reads a table of its own beside any source."""
    given = _given(arguments, _FILE_OPTIONS)
    if not arguments.file:
        vars(arguments).update(dict.fromkeys(given))
    return FileSource((), **given)


def required_source(arguments: argparse.Namespace, names: Sequence[str] = ()) -> Source:
    source = source_from(arguments, names)
    if source is None:
        raise UserError("Name a source of prices: --demo, --file or --exchange.")
    return source


def add_settings(parser: argparse.ArgumentParser) -> None:
    usual = Settings()
    group = parser.add_argument_group("scores and alerts")
    group.add_argument(
        "--alerts-per-day",
        type=float,
        metavar="N",
        help="alerts to aim for per 24 hours, over all assets (default: one per 24 bars)",
    )
    group.add_argument(
        "--reference-bars",
        type=int,
        metavar="BARS",
        help=f"how much of the past counts as normal (default {usual.reference_bars})",
    )
    group.add_argument(
        "--recent-bars",
        type=int,
        metavar="BARS",
        help=f"the newest bars, which the KL score compares with it (default {usual.recent_bars})",
    )
    group.add_argument(
        "--penalty", type=float, metavar="ALPHA", help=f"higher keeps fewer links (default {usual.penalty})"
    )
    group.add_argument(
        "--correlation",
        choices=["normal-scores", "pearson"],
        help="normal-scores (the default) goes by ranks, so one wild bar cannot dominate",
    )


def settings_from(arguments: argparse.Namespace, base: Settings | None = None) -> Settings:
    """The options given, on top of `base` or the defaults."""
    return replace(base or Settings(), **_given(arguments, _SETTINGS_OPTIONS))


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"needs a whole number above zero, not {text!r}")
    return int(text)


def between(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"needs a whole number from {low:,} to {high:,}, not {text!r}")
        return int(text)

    return whole_number


def _market(text: str) -> str:
    if text.lower() in ("perp", "perps", "perpetual", "perpetuals", "swap"):
        return "perp"
    if text.lower() != "spot":
        raise argparse.ArgumentTypeError(f"needs spot or perp, not {text!r}")
    return "spot"


def _symbols(text: str) -> tuple[str, ...]:
    symbols = tuple(dict.fromkeys(text.replace(",", " ").split()))
    if not symbols:
        raise argparse.ArgumentTypeError("needs names such as BTC,ETH,SOL")
    return symbols


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}
