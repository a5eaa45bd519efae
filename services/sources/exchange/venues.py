"""How exchanges differ, as rows of one table. Does not import ccxt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from services.core.times import DAY_MS, SECOND_MS, interval_name
from services.sources.exchange import hyperliquid
from services.sources.spec import (
    USUAL_HISTORY,
    ExchangeSource,
    ccxt_id,
    is_perpetual,
    market_id,
)


@dataclass(frozen=True)
class Allowance:
    """A limit on the weight of the requests in any stretch of time, beyond the pauses between them."""

    weight: float
    window_s: float
    weigh: Callable[[str, Mapping[str, Any]], float]
    """Takes a request's path and parameters."""


@dataclass(frozen=True)
class Venue:
    """One market of an exchange. The defaults are the cautious ones, for one that is not in the table."""

    name: str
    quote: str = "USDT"
    history: int = USUAL_HISTORY
    """The bars to load where the user names no number."""
    page_bars: int = 200
    """The most candles to ask for at once."""
    page_ms: int | None = None
    """The longest range to ask for at once."""
    margin_bars: int = 0
    """Asked for beyond each end of a range, where it is not certain that the ends are included."""
    kept_bars: int | None = None
    """How many closed candles it keeps, if not all."""
    lacks_intervals: tuple[str, ...] = ()
    """Those that ccxt lists for the exchange, but this market does not have."""
    request_s: float | None = None
    """The pause between polls of two coins. None means twice ccxt's own."""
    poll_cost: float = 1
    """What ccxt charges for a poll. Dearer requests pause longer in proportion."""
    allowance: Allowance | None = None
    sustained_s: float | None = None
    """What a poll of one coin takes in the long run, where the allowance is the tighter limit."""
    takes_until: bool = False
    """Whether ccxt passes on the end of a range."""
    takes_any_range: bool = False
    """Whether a range longer than a page brings some of its candles, if it has any."""
    needs_since: bool = True
    """Whether it cannot simply be asked for its newest candles."""
    files_by_date: bool = False
    """Serves one calendar day at a time, or one year for bars of four hours and longer."""
    perpetuals: bool = False
    funding_end: str = "until"
    """The parameter that ends a page of funding. The ccxt of Intel Macs does not translate OKX's."""
    builder_markets: bool = False
    """Whether others run markets on it, as on Hyperliquid. Those are read only when they are named."""
    has_book_tickers: bool = False
    """Whether all best bids and asks come in a request that is far cheaper than the tickers."""
    funding_rows: int = 100
    """The most payments to ask for at once."""
    funding_by_page: bool = False
    """Whether payments are asked for by page number, newest first, and not by time."""
    ban_403_s: float = 0
    """How long the ban lasts that it means by status 403."""

    def cautions(self, request_s: float, coins: int, interval_ms: int, history: int) -> list[str]:
        """What a user should know before watching `coins` coins here."""
        found, request_s = [], self.sustained_s or request_s
        bar, poll_s = interval_name(interval_ms), coins * request_s
        if poll_s * SECOND_MS > interval_ms:
            found.append(
                f"{self.name} needs about {poll_s:,.0f} s to answer for {coins:,} coins, which is longer "
                f"than one {bar} bar, so alerts will come late. Watch at most "
                f"{int(interval_ms / SECOND_MS / request_s):,} coins, or use a longer interval."
            )
        if self.kept_bars is not None and history > self.kept_bars:
            found.append(
                f"{self.name} keeps only its newest {self.kept_bars:,} closed {bar} bars, "
                f"not the {history:,} asked for."
            )
        return found


# Each pause is a little longer than ccxt's, which would use up the whole allowance of this address.
_BINANCE = Venue(
    "Binance",
    page_bars=1000,
    request_s=0.025,
    poll_cost=0.4,
    takes_until=True,
    takes_any_range=True,
    needs_since=False,
    has_book_tickers=True,
)
_BYBIT = Venue(
    "Bybit",
    page_bars=1000,
    request_s=0.11,
    poll_cost=5,
    takes_until=True,
    takes_any_range=True,
    needs_since=False,
    ban_403_s=600,
)
_OKX = Venue("OKX", page_bars=300, request_s=0.065, poll_cost=0.5, takes_until=True, needs_since=False)
_BITGET = Venue("Bitget", margin_bars=1, request_s=0.06, takes_until=True, needs_since=False)

VENUES = {
    "binance": _BINANCE,
    # Pages of 500 candles and more cost two and a half times as much. Funding has a limit of its own.
    "binanceusdm": replace(
        _BINANCE,
        name="Binance USD-M",
        perpetuals=True,
        page_bars=499,
        request_s=0.06,
        poll_cost=1,
        allowance=Allowance(490, 301, lambda path, params: path == "fundingRate"),
        funding_rows=200,
    ),
    "bybit": _BYBIT,
    "bybit-perp": replace(_BYBIT, perpetuals=True, funding_rows=200),
    "okx": _OKX,
    "okx-perp": replace(_OKX, perpetuals=True, funding_rows=400, funding_end="after"),
    "bitget": replace(_BITGET, lacks_intervals=("2h",)),
    "bitget-perp": replace(_BITGET, perpetuals=True, page_ms=90 * DAY_MS, funding_by_page=True),
    # Thirty coins of 1,500 bars would weigh more than a minute's allowance.
    "hyperliquid": Venue(
        "Hyperliquid",
        "USDC",
        history=840,
        page_bars=5000,
        kept_bars=4999,
        request_s=0.22,
        poll_cost=4,
        allowance=Allowance(1200, 61, hyperliquid.weight),
        sustained_s=1.3,
        takes_until=True,
        perpetuals=True,
        builder_markets=True,
        funding_rows=500,
    ),
    "kraken": Venue(
        "Kraken", "USD", page_bars=720, kept_bars=719, request_s=1.3, poll_cost=1.2, needs_since=False
    ),
    "coinbase": Venue("Coinbase", "USD", page_bars=300, request_s=0.12, poll_cost=3, takes_until=True),
    "bitbank": Venue("bitbank", "JPY", request_s=0.12, files_by_date=True),
}
"""By `market_id`."""

HOME_QUOTES = {
    "upbit": "KRW",
    "bitstamp": "USD",
    "gemini": "USD",
    "coinbaseexchange": "USD",
    "bitso": "MXN",
    "btcturk": "TRY",
    "indodax": "IDR",
}
"""Exchanges outside the table that have markets in USDT, but trade mostly in something else."""


def venue_for(source: ExchangeSource) -> Venue:
    return VENUES.get(market_id(source)) or Venue(ccxt_id(source), perpetuals=is_perpetual(source))
