"""Time the exchange feed against a local server, at Binance's real pace: python -m benchmarks.exchange"""

import time
from threading import Event, Thread

from services.sources.exchange.feed import ExchangeFeed
from services.sources.feed import Sealed, Update
from tests.local_exchange import LocalExchange
from tests.local_exchange.watching import random_prices, wait_for

HISTORY_BARS = 1_500
IDLE_S = 10


def measure(coins: int) -> str:
    """CPU time is that of the feed's thread alone."""
    prices = random_prices(HISTORY_BARS + 1, [f"C{number}X" for number in range(coins)])
    marks: list[tuple[float, float]] = []
    stop = Event()

    def mark(event: Update | None = None) -> None:
        if event is None or isinstance(event, Sealed):
            marks.append((time.monotonic(), time.thread_time()))

    def run(feed: ExchangeFeed) -> None:
        mark()
        feed.run(mark, stop)

    with LocalExchange(prices, HISTORY_BARS) as exchange:
        thread = Thread(target=run, args=(ExchangeFeed(exchange.source(history=HISTORY_BARS)),))
        thread.start()
        try:
            wait_for(lambda: len(marks) == 2, timeout_s=600)
            time.sleep(IDLE_S)
            waited = len(exchange.requests)
            exchange.advance()
            wait_for(lambda: len(marks) == 3)
        finally:
            stop.set()
            thread.join()
        poll_began = next(request.at for request in exchange.requests[waited:] if request.kind == "candles")
    (began, began_cpu), (loaded, loaded_cpu), (polled, polled_cpu) = marks
    return (
        f"| {coins} | {loaded - began:.1f} s | {loaded_cpu - began_cpu:.2f} s "
        f"| {polled - poll_began:.1f} s | {polled_cpu - loaded_cpu:.2f} s |"
    )


def main() -> None:
    print(f"| Coins | Load {HISTORY_BARS:,} bars | CPU | Poll | CPU, with {IDLE_S} s of waiting |")
    print("|---|---|---|---|---|")
    for coins in (30, 300):
        print(measure(coins), flush=True)


if __name__ == "__main__":
    main()
