"""Which sources share what is stored."""

import hashlib
import re

from services.sources.exchange.venues import venue_for
from services.sources.spec import DemoSource, ExchangeSource, FileSource, Source


def owner_name(source: Source) -> str:
    """Whose positions and mutes these are: the same whatever the coins and the interval."""
    match source:
        case DemoSource():
            return "demo"
        case FileSource():
            return f"files-{_digest(*sorted(source.absolute().paths))}"
        case ExchangeSource():
            quote = (source.quote or venue_for(source.exchange).quote).upper()
            # Another server's prices never mix with the exchange's own.
            return f"{source.exchange}-{quote}-{_digest((source.url or '').rstrip('/'))}"


def market_name(source: ExchangeSource) -> str:
    """The name of the store. Watchlists of one market share it, and its record of alerts."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", f"{source.exchange} {source.interval}")[:40]
    return f"{readable}-{_digest(owner_name(source), source.interval)}"


def watchlist_name(source: ExchangeSource) -> str:
    if source.symbols:
        return f"coins-{_digest(*sorted({symbol.upper() for symbol in source.symbols}))}"
    return f"top{source.top}"


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:10]
