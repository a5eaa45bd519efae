"""What the user chose to watch. Imports nothing heavy, so that the window and `--help` start at once."""

from msgspec import Struct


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
