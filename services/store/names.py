"""Which sources share what is stored."""

import hashlib
import re
from collections.abc import Sequence

from services.core.paths import data_dir
from services.core.times import interval_name
from services.sources.exchange.coins import plain_name, split_pair, typed_quote
from services.sources.exchange.hyperliquid import builder_coin
from services.sources.exchange.venues import venue_for
from services.sources.spec import DemoSource, ExchangeSource, FileSource, Source, length_ms, market_id


def owner_name(source: Source) -> str:
    """Whose positions and mutes these are: the same whatever the coins and the interval."""
    match source:
        case DemoSource():
            return "demo"
        case FileSource():
            return f"files-{_digest(*sorted(source.absolute().paths))}"
        case ExchangeSource():
            return _owner(source, [name for name in source.symbols if not _builder_coin(source, name)])


def market_name(source: ExchangeSource) -> str:
    """The name of the store. Watchlists of one market share it, and its record of alerts."""
    interval = interval_name(length_ms(source.interval))
    readable = re.sub(r"[^A-Za-z0-9]+", "-", f"{market_id(source)} {interval}")[:40]
    # Format 1 took the TSLA of XYZ-TSLA for a quote. A store that it named so stays in use.
    owners = _owner(source, source.symbols), owner_name(source)
    former, name = (f"{readable}-{_digest(owner, interval)}" for owner in owners)
    return former if former != name and (data_dir() / f"{former}.sqlite").exists() else name


def watchlist_name(source: ExchangeSource) -> str:
    return _coins_name(watchlist_coins(source)) if source.symbols else f"top{source.top}"


def watchlist_coins(source: ExchangeSource) -> set[str]:
    return {_builder_coin(source, name) or split_pair(plain_name(name))[0] for name in source.symbols}


def former_watchlist_name(source: ExchangeSource) -> str:
    """Its name in format 1, which all lists shared that differ only in the coins of one builder."""
    return _coins_name({split_pair(name)[0] for name in source.symbols})


def _owner(source: ExchangeSource, symbols: Sequence[str]) -> str:
    quote = (source.quote or "").strip().upper() or typed_quote(symbols) or venue_for(source).quote
    # Another server's prices never mix with the exchange's own.
    return f"{market_id(source)}-{quote}-{_digest((source.url or '').rstrip('/'))}"


def _builder_coin(source: ExchangeSource, name: str) -> str | None:
    parts = builder_coin(name) if venue_for(source).builder_markets else None
    return parts[0] if parts else None


def _coins_name(coins: set[str]) -> str:
    return f"coins-{_digest(*sorted(coins))}"


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:10]
