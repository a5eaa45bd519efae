"""Time the exchange feed against a local server, at each venue's real pace.

python -m benchmarks.exchange [VENUE ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from threading import Event, Thread

import psutil

from services.core.paths import HOME_VARIABLE
from services.notify.channels import new_channel, save_channels
from services.sources.exchange.feed import ExchangeFeed
from services.sources.exchange.venues import VENUES
from services.sources.feed import Sealed, Update
from tests.local_chat import LocalChat
from tests.local_exchange import LocalExchange
from tests.local_exchange.limits import RateLimits
from tests.local_exchange.watching import random_prices, wait_for, with_funding

HISTORY_BARS = 1_500
IDLE_S = 10
LISTED_COINS = 400
STOPS = 3
_PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "main.py")]


def time_load_and_poll(coins: int) -> str:
    """A table row for loading the history and polling one bar. CPU time is the feed's thread's alone."""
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


def time_stops(venue: str) -> str:
    """A table row for `watch` guarding stops, on a server that refuses what passes the documented limit."""
    coins = [f"C{number}X" for number in range(LISTED_COINS)]
    prices = with_funding(
        random_prices(HISTORY_BARS + 1, coins), lambda *_: 1 if venue == "hyperliquid" else 8
    )
    with (
        tempfile.TemporaryDirectory() as home,
        LocalExchange(prices, HISTORY_BARS) as exchange,
        LocalChat() as hook,
    ):
        os.environ |= {HOME_VARIABLE: home, "no_proxy": "127.0.0.1"}
        Thread(target=hook.serve_forever, daemon=True).start()
        save_channels([new_channel(f"{hook.url}/hook", [])])
        exchange.limits, log = RateLimits(), Path(home, "log")
        name = exchange.source(venue).exchange
        market = ["--exchange", name, "--market", "perp", "--interval", "1h", "--url", exchange.url]

        def stops() -> list[float]:
            alerts = ((alert, each.at_s) for each in list(hook.requests) for alert in each.body["alerts"])
            return [at_s for alert, at_s in alerts if alert["event"]["type"] == "stop_crossed"]

        began = time.monotonic()
        with log.open("w") as output:
            watch = psutil.Popen([*_PROGRAM, "watch", *market], stdout=output, stderr=output)
        try:
            wait_for(lambda: "Watching" in log.read_text(), timeout_s=300, every_s=0.1)
            started_s = time.monotonic() - began
            for coin in coins[:STOPS]:
                terms = f"--leg {coin}:1 --leg {coins[-1]}:-1 --stop-z off --stop-loss 1".split()
                subprocess.run(
                    [*_PROGRAM, "positions", "add", *terms, *market], check=True, capture_output=True
                )
            # Hyperliquid's allowance may be used up, and the new coins must have loaded.
            time.sleep(70 if venue == "hyperliquid" else IDLE_S)
            busy_s = sum(watch.cpu_times()[:2])
            time.sleep(IDLE_S)
            idle_share, delays = (sum(watch.cpu_times()[:2]) - busy_s) / IDLE_S, []
            for count, coin in enumerate(coins[:STOPS]):
                exchange.book.closes[coin][-1] = exchange.book.quotes[coin] = exchange.book.price(coin) / 2
                crossed = time.monotonic()
                delays.append(wait_for(lambda count=count: stops()[count:])[0] - crossed)
                time.sleep(count + 0.7)
            exchange.advance()
            time.sleep(2 * IDLE_S)
        finally:
            watch.terminate()
            watch.wait()
            hook.shutdown()
        throttled = f"{len(exchange.limits.throttled)} of {len(exchange.requests)}"
        delay = f"{min(delays):.1f} to {max(delays):.1f} s"
        return f"| {venue} | {started_s:.0f} s | {throttled} | {delay} | {len(stops())} | {idle_share:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "venues", nargs="*", default=[name for name, venue in VENUES.items() if venue.perpetuals]
    )
    venues = parser.parse_args().venues
    print(f"| Venue | Start | Throttled | Stop to webhook | Alerts for {STOPS} stops | CPU between closes |")
    print("|---|---|---|---|---|---|")
    for venue in venues:
        print(time_stops(venue), flush=True)
    print(f"\n| Coins | Load {HISTORY_BARS:,} bars | CPU | Poll | CPU, with {IDLE_S} s of waiting |")
    print("|---|---|---|---|---|")
    for coins in (30, 300):
        print(time_load_and_poll(coins), flush=True)


if __name__ == "__main__":
    main()
