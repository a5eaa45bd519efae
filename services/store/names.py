"""Which sources share what is stored."""

import hashlib
import re

from services.core.times import interval_name
from services.sources.exchange.coins import split_pair
from services.sources.exchange.venues import venue_for
from services.sources.spec import DemoSource, ExchangeSource, FileSource, Source, length_ms

_COMMON_QUOTES = ("USDT", "USDC", "FDUSD", "USD", "EUR", "GBP", "JPY", "TRY", "BTC", "ETH", "BNB")


def owner_name(source: Source) -> str:
    """Whose positions and mutes these are: the same whatever the coins and the interval."""
    match source:
        case DemoSource():
            return "demo"
        case FileSource():
            return f"files-{_digest(*sorted(source.absolute().paths))}"
        case ExchangeSource():
            # Another server's prices never mix with the exchange's own.
            return f"{source.exchange}-{_quote(source)}-{_digest((source.url or '').rstrip('/'))}"


def market_name(source: ExchangeSource) -> str:
    """The name of the store. Watchlists of one market share it, and its record of alerts."""
    interval = interval_name(length_ms(source.interval))
    readable = re.sub(r"[^A-Za-z0-9]+", "-", f"{source.exchange} {interval}")[:40]
    return f"{readable}-{_digest(owner_name(source), interval)}"


def watchlist_name(source: ExchangeSource) -> str:
    if source.symbols:
        return f"coins-{_digest(*sorted({split_pair(symbol)[0] for symbol in source.symbols}))}"
    return f"top{source.top}"


def _quote(source: ExchangeSource) -> str:
    """As far as it shows before the markets are read: names such as ETH/BTC and ETHBTC carry one."""
    if quote := (source.quote or "").strip():
        return quote.upper()
    symbols = [symbol.upper() for symbol in source.symbols]
    if carried := next(filter(None, (split_pair(symbol)[1] for symbol in symbols)), None):
        return carried
    joined = (each for each in _COMMON_QUOTES if symbols and all(name.endswith(each) for name in symbols))
    return next(joined, venue_for(source.exchange).quote)


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:10]
