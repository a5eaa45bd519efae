"""How exchanges differ, as rows of one table. Does not import ccxt."""

from dataclasses import dataclass

from services.core.times import SECOND_MS, interval_name


@dataclass(frozen=True)
class Venue:
    """The defaults are the cautious ones, for an exchange that is not in the table."""

    name: str
    quote: str = "USDT"
    page_bars: int = 200
    """The most candles to ask for at once."""
    kept_bars: int | None = None
    """How many closed candles it keeps, if not all."""
    request_s: float | None = None
    """The pause between polls of two coins. None means twice ccxt's own."""
    poll_cost: float = 1
    """What ccxt charges for a poll. Dearer requests pause longer in proportion."""
    takes_until: bool = False
    """Whether ccxt passes on the end of a range."""
    takes_any_range: bool = False
    """Whether a range longer than a page brings some of its candles, if it has any."""
    needs_since: bool = True
    """Whether it cannot simply be asked for its newest candles."""
    files_by_date: bool = False
    """Serves one calendar day at a time, or one year for bars of four hours and longer."""
    perpetuals: bool = False
    ban_403_s: float = 0
    """How long the ban lasts that it means by status 403."""

    def cautions(self, request_s: float, coins: int, interval_ms: int, history: int) -> list[str]:
        """What a user should know before watching `coins` coins here."""
        found = []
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
VENUES = {
    "binance": Venue(
        "Binance",
        page_bars=1000,
        request_s=0.025,
        poll_cost=0.4,
        takes_until=True,
        takes_any_range=True,
        needs_since=False,
    ),
    # Pages of 500 and more cost two and a half times as much.
    "binanceusdm": Venue(
        "Binance USD-M",
        page_bars=499,
        request_s=0.06,
        takes_until=True,
        takes_any_range=True,
        needs_since=False,
        perpetuals=True,
    ),
    "bybit": Venue(
        "Bybit",
        page_bars=1000,
        request_s=0.11,
        poll_cost=5,
        takes_until=True,
        takes_any_range=True,
        needs_since=False,
        ban_403_s=600,
    ),
    "okx": Venue("OKX", page_bars=300, request_s=0.065, poll_cost=0.5, takes_until=True, needs_since=False),
    "kraken": Venue(
        "Kraken", "USD", page_bars=720, kept_bars=719, request_s=1.3, poll_cost=1.2, needs_since=False
    ),
    "coinbase": Venue("Coinbase", "USD", page_bars=300, request_s=0.12, poll_cost=3, takes_until=True),
    "bitbank": Venue("bitbank", "JPY", request_s=0.12, files_by_date=True),
}

# ccxt's pace is about five times what this exchange is reported to allow.
_UNTESTED = {
    "hyperliquid": Venue("hyperliquid", "USDC", page_bars=1000, request_s=1.5, poll_cost=4, perpetuals=True)
}


def venue_for(exchange: str) -> Venue:
    return VENUES.get(exchange) or _UNTESTED.get(exchange) or Venue(exchange)
