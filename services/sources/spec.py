"""What the user chose to watch. Imports nothing heavy, so that the window and `--help` start at once."""

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from services.core.times import UNITS_MS

SIMULATED = "These prices are simulated: no real market is behind them."
USUAL_HISTORY = 1_500
PERPETUALS_SUFFIX = "-perp"

PERPETUALS_TWINS = {"binance": "binanceusdm"}
"""Exchanges whose perpetuals have a ccxt id of their own."""
_ONLY = (
    "apex binancecoinm binanceusdm blofin dydx extended grvt hibachi hyperliquid krakenfutures kucoinfutures "
    "modetrade mudrex woofipro"
)
PERPETUALS_ONLY = frozenset(_ONLY.split())
"""Exchanges on which nothing else is watched."""


class DemoSource(Struct, frozen=True, tag="demo"):
    """The simulated market."""


class FileSource(Struct, frozen=True, tag="files"):
    """Files or folders. The options settle what a file leaves ambiguous."""

    paths: tuple[str, ...]
    day_first: bool | None = None
    price_column: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    """For times written without a zone; None means UTC."""
    encoding: str | None = None
    """Of text files, such as ``gbk``."""

    def absolute(self) -> "FileSource":
        """The same files, from whichever folder the program is started in."""
        return replace(self, paths=tuple(str(Path(path).expanduser().resolve()) for path in self.paths))


class ExchangeSource(Struct, frozen=True, tag="exchange"):
    exchange: str
    """A ccxt id, such as ``binance``."""
    interval: str = "5m"
    quote: str | None = None
    """None means the venue's usual one."""
    top: int = 30
    symbols: tuple[str, ...] = ()
    """Bases, such as ``BTC``. Where given, `top` is ignored."""
    history: int = USUAL_HISTORY
    url: str | None = None
    market: Literal["spot", "perp"] | None = None
    """None means spot, unless the exchange has only perpetuals."""


Source = DemoSource | FileSource | ExchangeSource


def market_id(source: ExchangeSource) -> str:
    """One name for each market: the ccxt id, such as bybit or binanceusdm, or else such as bybit-perp."""
    if source.market != "perp" or source.exchange in PERPETUALS_ONLY:
        return source.exchange
    return PERPETUALS_TWINS.get(source.exchange, source.exchange + PERPETUALS_SUFFIX)


def ccxt_id(source: ExchangeSource) -> str:
    return market_id(source).removesuffix(PERPETUALS_SUFFIX)


def is_perpetual(source: Source) -> bool:
    return isinstance(source, ExchangeSource) and (
        source.market == "perp" or source.exchange in PERPETUALS_ONLY
    )


def spot_id(market: str) -> str:
    """The exchange of a `market_id`, as users know it: binance for binanceusdm."""
    twins = (spot for spot, twin in PERPETUALS_TWINS.items() if twin == market)
    return next(twins, market.removesuffix(PERPETUALS_SUFFIX))


def title(source: Source) -> str:
    """A few words for a title bar or a message. Plain text: it holds names that the user chose."""
    match source:
        case DemoSource():
            return "Demo: simulated prices"
        case FileSource(paths=paths):
            first = Path(paths[0]).name or paths[0]
            return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"
        case ExchangeSource():
            coins = f"{len(source.symbols)} coins" if source.symbols else f"top {source.top}"
            return market_title(source, coins)


def market_title(source: ExchangeSource, coins: str = "") -> str:
    """Such as ``bybit perp 5m``, with `coins` and any quote or mirror."""
    words = f"{spot_id(source.exchange)} {'perp' if is_perpetual(source) else 'spot'} {source.interval}"
    words += f", {coins}" if coins else ""
    words += f" in {source.quote}" if source.quote else ""
    return words + (f", through {host_of(source.url) or 'a mirror'}" if source.url else "")


def length_ms(interval: str) -> int:
    """Of an interval as it is typed, such as 5m or 1H. Zero for anything else, weeks and months included."""
    match = re.fullmatch(r"(\d{1,6})\s*(m|min|[hH]|[dD])", interval.strip())
    return int(match[1]) * UNITS_MS[match[2][0].lower()] if match else 0


def host_of(address: str) -> str:
    """The host and port alone, as an address can hold a password or a key. Takes malformed ones too."""
    return re.split("[/?#]", re.sub("^.*(@|://)", "", address, flags=re.DOTALL))[0]
