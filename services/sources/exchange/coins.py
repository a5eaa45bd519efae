"""Which coins are worth watching unasked, and what users mean by the names that they type."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from services.core.errors import UserError

_FIAT = (
    "USD EUR GBP JPY AUD CAD CHF NZD SGD HKD KRW CNH TRY BRL ARS MXN COP ZAR NGN RUB UAH PLN RON CZK AED IDR"
)
_PEGGED = (
    "DAI FRAX GHO MIM PAX UST FEI DOLA VAI AEUR EURC EURI EURT EURS EURR EURQ EUROP EUROC EURCV TGBP GYEN "
    "JPYC XSGD BIDR IDRT BKRW BVND BRZ MXNB QCAD AUDD AUDX PAXG XAUT U"
)
_TWINS = (
    "WBTC CBBTC TBTC BTCB LBTC RENBTC WETH BETH WBETH STETH WSTETH CBETH RETH METH CMETH EETH WEETH EZETH "
    "LSETH OKSOL BNSOL BBSOL MSOL JITOSOL JUPSOL WSOL WBNB WTRX WAXL"
)
_LEFT_OUT = frozenset(f"{_FIAT} {_PEGGED} {_TWINS} BULL BEAR".split())
_DOLLAR = re.compile(r"USD[A-Z0-9]{1,2}|[A-Z]{1,4}USD[A-Z]?")
_LEVERAGED = re.compile(r"(.{2,}?)(UP|DOWN|BULL|BEAR|[2-5][LS])")
_PAIR = re.compile(r"([^/_:-]+)[/_-]([^/_:-]+)(?:[:-].+)?")
_ALIASES = {"XBT": "BTC", "XDG": "DOGE"}


@dataclass(frozen=True)
class Market:
    symbol: str
    """ccxt's name for it."""
    id: str
    base: str
    quote: str
    active: bool


def split_pair(name: str) -> tuple[str, str | None]:
    """Base and quote of a name such as eth/btc or ETH-USDT-SWAP, in capitals. A plain name has no quote."""
    name = name.strip().upper()
    pair = _PAIR.fullmatch(name)
    return (pair[1], pair[2]) if pair else (name, None)


def is_ordinary(base: str, listed: Collection[str]) -> bool:
    """False for fiat, stablecoins, wrapped twins and leveraged tokens. `listed` holds the venue's bases."""
    name = base.upper()
    if name in _LEFT_OUT or _DOLLAR.fullmatch(name):
        return False
    # JUP and SYRUP end like BTCUP, but no J or SYR is listed beside them.
    leveraged = _LEVERAGED.fullmatch(name)
    return not (leveraged and (leveraged[1] in listed or leveraged[2][0].isdigit()))


def quote_in(symbols: tuple[str, ...], markets: Collection[Market]) -> str | None:
    """The quote that names such as ETH/BTC or ETHBTC carry."""
    bases = {market.base.upper() for market in markets}
    quotes = {market.id.upper(): market.quote for market in markets}
    quotes |= {f"{market.base}{market.quote}".upper(): market.quote for market in markets}
    for name in (symbol.strip().upper() for symbol in symbols):
        if name not in bases and (quote := split_pair(name)[1] or quotes.get(name)):
            return quote
    return None


def resolve(symbols: tuple[str, ...], quote: str, markets: Collection[Market], venue: str) -> tuple[str, ...]:
    """The bases meant by btc, BTC/USDT, BTC-USDT or BTCUSDT, each once."""
    quoted = [market for market in markets if market.quote == quote]
    names = {name.upper(): each for each in quoted for name in (each.id, each.symbol, each.base + quote)}
    names |= {market.base.upper(): market for market in quoted}
    bases = []
    for symbol in symbols:
        name = symbol.strip().upper()
        base, its_quote = split_pair(name)
        base = base if its_quote == quote.upper() else name
        market = names.get(name) or names.get(base) or names.get(_ALIASES.get(base, ""))
        if market is None:
            raise UserError(f"{venue} has no market for {symbol!r} in {quote}.{_hint(name, quote, markets)}")
        if not market.active:
            raise UserError(f"{market.base}/{quote} is not trading on {venue}: it is delisted or halted.")
        bases.append(market.base)
    return tuple(dict.fromkeys(bases))


def _hint(name: str, quote: str, markets: Collection[Market]) -> str:
    if quote_in((name,), markets) not in (None, quote):
        return " All coins of a watchlist must have the same quote."
    trading = [market for market in markets if market.active]
    if elsewhere := sorted({market.quote for market in trading if market.base.upper() == name}):
        return f" It trades in {', '.join(elsewhere)}."
    similar = get_close_matches(name, [market.base for market in trading if market.quote == quote], n=3)
    return f" Did you mean {' or '.join(similar)}?" if similar else ""
