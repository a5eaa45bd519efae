"""Serve simulated prices, or a file's, as an exchange on this computer.

python -m tests.local_exchange --speed 1800
lassowatch --exchange binance --interval 1h --url http://127.0.0.1:8400
"""

import argparse
from contextlib import suppress
from dataclasses import replace

import numpy as np

from services.core.errors import UserError
from services.core.times import DAY_MS, interval_name
from services.sources.demo import demo_prices
from services.sources.files.reader import read_files
from services.sources.spec import FileSource
from tests.local_exchange import LocalExchange
from tests.local_exchange.watching import with_funding


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.local_exchange", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--file", nargs="+", metavar="PATH", help="prices to serve (default: simulated ones)")
    parser.add_argument("--port", type=int, default=8400, help="0 picks a free one (default 8400)")
    parser.add_argument("--speed", type=float, help="of the clock, times real time (default: a bar in 3 s)")
    parser.add_argument("--closed", type=int, metavar="BARS", help="bars closed at the start (default: half)")
    arguments = parser.parse_args()
    try:
        prices = (
            read_files(FileSource(tuple(arguments.file))) if arguments.file else with_funding(demo_prices())
        )
        prices = replace(prices, assets=tuple(asset.upper() for asset in prices.assets))
        speed = prices.interval_ms / 3000 if arguments.speed is None else arguments.speed
        closed = min(arguments.closed or len(prices) // 2, len(prices))
        exchange = LocalExchange(prices, closed, speed, arguments.port)
    except (UserError, OSError) as error:
        raise SystemExit(str(error)) from None
    if prices.volumes is not None:
        daily = np.nanmean(prices.volumes * prices.closes, axis=0) * DAY_MS / prices.interval_ms
        exchange.book.turnover = dict(zip(prices.assets, np.nan_to_num(daily).tolist(), strict=True))
    # A server that runs for hours keeps no log of requests.
    exchange.hooks.append(lambda request: exchange.requests.clear())
    with exchange, suppress(KeyboardInterrupt):
        print(f"Serving {'the file' if arguments.file else 'simulated prices'}. Watch with:")
        options = f"--interval {interval_name(prices.interval_ms)} --url {exchange.url}"
        print(f"  lassowatch --exchange binance {options}")
        print(f"or as perpetuals, {'with' if prices.funding else 'without'} funding:")
        print(f"  lassowatch --exchange binance --market perp {options}", flush=True)
        exchange.closing.wait()


if __name__ == "__main__":
    main()
