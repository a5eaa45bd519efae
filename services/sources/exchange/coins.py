"""Which coins are worth watching unasked, and what users mean by the names that they type."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from services.core.errors import UserError

# A name that a floating coin has too, such as RON, FRAX or U, is left to the test for a pegged price.
_FIAT = "USD EUR GBP JPY AUD CAD CHF NZD SGD HKD KRW CNH TRY BRL ARS MXN COP ZAR NGN RUB UAH PLN CZK AED IDR"
_PEGGED = (
    "DAI GHO MIM PAX UST FEI DOLA VAI AEUR EURC EURI EURT EURS EURR EURQ EUROP EUROC EURCV TGBP GYEN "
    "JPYC XSGD BIDR IDRT BKRW BVND BRZ MXNB QCAD AUDD AUDX PAXG XAUT XAU XAG XPT XPD"
)
_TWINS = (
    "WBTC CBBTC TBTC BTCB LBTC RENBTC WETH BETH WBETH STETH WSTETH CBETH RETH METH CMETH EETH WEETH EZETH "
    "LSETH OKSOL BNSOL BBSOL MSOL JITOSOL JUPSOL WSOL WBNB WTRX WAXL"
)
_LEFT_OUT = frozenset(f"{_FIAT} {_PEGGED} {_TWINS} BULL BEAR".split())
_DOLLAR = re.compile(r"USD[A-Z0-9]{1,2}|[A-Z]{1,4}USD[A-Z]?")
_LEVERAGED = re.compile(r"(.{2,}?)(UP|DOWN|BULL|BEAR|[2-5][LS])")
_PAIR = re.compile(r"([^/_:-]+)[/_-]([^/_:-]+)(?:[:-].+)?")
_PERPETUAL = re.compile(r"(.+?)(?:\.P|(?:[-_ ]|(?<=USD[TC]))PERP(?:ETUAL)?|-SWAP)|(.+/(.+)):\3")
_OTHER_CONTRACT = re.compile(r".+/.+:.+|.+-.+-\d+")
_COMMON_QUOTES = ("USDT", "USDC", "FDUSD", "USD", "EUR", "GBP", "JPY", "TRY", "BTC", "ETH", "BNB")
_NOT_CRYPTO = {
    "contractType": "TRADIFI",
    "underlyingType": "EQUITY|COMMODITY",
    "symbolType": "STOCK|COMMODITY|FOREX|ETF|METAL",
    "instCategory": "^[3-9]$",
    "isRwa": "YES",
    "hip3": "TRUE",
}
"""How Binance, Bybit, OKX, Bitget and Hyperliquid mark stocks, commodities and currencies in a listing."""
_ALIASES = {"XBT": "BTC", "XDG": "DOGE"}


@dataclass(frozen=True)
class Market:
    symbol: str
    """ccxt's name for it."""
    id: str
    base: str
    quote: str
    active: bool
    is_crypto: bool = True
    contract_size: float = 1.0
    """In coins."""
    lot: float | None = None
    """The step of an order's size, in coins."""


def market_from(listed: Mapping[str, Any], has_steps: bool) -> Market:
    """From ccxt's description. `has_steps` says that its precisions are steps, and not counts of digits."""
    info = listed["info"] if isinstance(listed["info"], dict) else {}
    marked = (re.search(words, str(info.get(field)).upper()) for field, words in _NOT_CRYPTO.items())
    size, step = listed["contractSize"] or 1.0, listed["precision"].get("amount")
    return Market(
        listed["symbol"],
        listed["id"],
        listed["base"],
        listed["quote"],
        active=listed["active"] is not False,
        is_crypto=not (listed.get("stock") or any(marked)),
        contract_size=size,
        lot=float(f"{step * size:.12g}") if has_steps and step else None,
    )


def means_perpetual(name: str) -> bool:
    """True for BTC/USDT:USDT, BTC-USDT-SWAP, BTCUSDT.P and BTC-PERP."""
    return plain_name(name) != name.strip().upper()


def perpetual_base(name: str) -> str:
    """BTC for a name that means its perpetual. Any other name stays as it is."""
    if not means_perpetual(name):
        return name
    base, quote = split_pair(plain_name(name))
    return base if quote else re.sub("(?<=.)USD[TC]$", "", base)


def plain_name(name: str) -> str:
    """In capitals, and without what marks it as a perpetual."""
    name = name.strip().upper()
    marked = _PERPETUAL.fullmatch(name)
    return marked[1] or marked[2] if marked else name


def typed_quote(symbols: Sequence[str]) -> str | None:
    """The quote that names such as ETH/BTC or ETHBTC carry, as far as it shows without the markets."""
    names = [plain_name(symbol) for symbol in symbols]
    if carried := next(filter(None, (split_pair(name)[1] for name in names)), None):
        return carried
    joined = (
        each for each in _COMMON_QUOTES if set(names) - {each} and all(name.endswith(each) for name in names)
    )
    return next(joined, None)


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
    for name in map(plain_name, symbols):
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
        name = plain_name(symbol)
        if _OTHER_CONTRACT.fullmatch(name):
            raise UserError(
                f"{symbol} is a dated or inverse contract. Only spot and linear perpetuals are watched."
            )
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
