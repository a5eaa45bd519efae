"""What the user chose to watch. Imports nothing heavy, so that the window and `--help` start at once."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from services.core.times import UNITS_MS

SIMULATED = "These prices are simulated: no real market is behind them."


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
    history: int = 1_500
    url: str | None = None


Source = DemoSource | FileSource | ExchangeSource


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
            words = f"{source.exchange} {source.interval}, {coins}"
            words += f" in {source.quote}" if source.quote else ""
            return words + (f", through {host_of(source.url) or 'a mirror'}" if source.url else "")


def length_ms(interval: str) -> int:
    """Of an interval as it is typed, such as 5m or 1H. Zero for anything else, weeks and months included."""
    match = re.fullmatch(r"(\d{1,6})\s*(m|min|[hH]|[dD])", interval.strip())
    return int(match[1]) * UNITS_MS[match[2][0].lower()] if match else 0


def host_of(address: str) -> str:
    """The host and port alone, as an address can hold a password or a key. Takes malformed ones too."""
    return re.split("[/?#]", re.sub("^.*(@|://)", "", address, flags=re.DOTALL))[0]
