"""Print the closes as they were read, as a wide CSV.

Use it to check that a file is understood, or to save an exchange's history. The first column is each bar's
opening time in UTC; a missing price is empty.

  lassowatch prices --file downloads/
  lassowatch prices --exchange binance --interval 1h --history 5000 > prices.csv
"""

import argparse
import sys

from services.commands.arguments import add_source, required_source
from services.sources.spec import SIMULATED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)


def run(arguments: argparse.Namespace) -> None:
    from services.commands import wide_csv
    from services.commands.output import progress_bar
    from services.sources.opening import load_prices

    with progress_bar() as progress:
        prices = load_prices(required_source(arguments), progress, with_funding=False)
    if arguments.demo:
        print(SIMULATED, file=sys.stderr)
    wide_csv.write_header(sys.stdout.buffer, prices.assets)
    wide_csv.write_rows(sys.stdout.buffer, prices.times, prices.closes)
    sys.stdout.flush()
