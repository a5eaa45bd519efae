"""Try an exchange, and print which of lassowatch's assumptions hold there.

It reads the markets, the clock, the tickers, candles, volume, quotes and funding, with a few dozen requests
at most. If anything fails, paste all of the output into a bug report: it holds no password.

  lassowatch check --exchange bybit --market perp
"""

import argparse
import platform

from services.commands.arguments import add_source, required_source
from services.core.errors import UserError
from services.sources.spec import ExchangeSource, market_title


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)


def run(arguments: argparse.Namespace) -> None:
    source = required_source(arguments)
    if not isinstance(source, ExchangeSource):
        raise UserError("Only an exchange can be checked. To see how files are read, use lassowatch prices.")
    from importlib.metadata import version

    from services.sources.exchange.assumptions import CCXT_VERSION, CheckResult, check_venue

    def show(result: CheckResult) -> None:
        print(f"{result.subject:<8} {result.outcome:<7} {result.seconds:5.1f} s  {result.detail}", flush=True)

    python = f"Python {platform.python_version()}, {platform.system()}"
    print(f"lassowatch {version('lassowatch')}, ccxt {CCXT_VERSION}, {python}")
    print(market_title(source), flush=True)
    if not check_venue(source, show):
        raise UserError(
            "Not all assumptions held, so do not rely on this market yet. Please report the lines above."
        )
    print("All that was tried held.")
