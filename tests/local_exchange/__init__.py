"""An exchange on loopback for the real ccxt client, in the wire shapes of each venue in the table.

    with LocalExchange(prices, closed_bars=400) as exchange:
        source = exchange.source("binance", history=300)   # an ExchangeSource that points here
        ...
        exchange.advance(3)                                # three more bars close

`QUICK` is a `Timing` without the pauses that a real exchange needs: pass it to `ExchangeFeed` or
`load_exchange`. Faults go in `exchange.hooks` (see `faults`), and bad candles in `exchange.book`.
"""

from services.sources.exchange.timing import Timing
from tests.local_exchange.server import LocalExchange

QUICK = Timing(
    pace=0,
    retry_s=0.002,
    longest_retry_s=0.05,
    clock_s=0.02,
    late_s=0.01,
    longest_late_s=0.2,
    offline_s=0,
    quote_s=float("inf"),
)

__all__ = ["QUICK", "LocalExchange"]
