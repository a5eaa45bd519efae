"""From what the user chose to its prices. Each source's heavy imports wait until it is used."""

import sys

from services.prices import Prices
from services.sources import demo
from services.sources.feed import Feed, Progress
from services.sources.replay import (
    BARS_PER_SECOND,
    Recording,
    ReplayFeed,
    UnpacedFeed,
    demo_recording,
    file_recording,
)
from services.sources.spec import DemoSource, ExchangeSource, FileSource, Source

SIMULATED = "These prices are simulated: no real market is behind them."


def load_prices(source: Source, progress: Progress) -> Prices:
    """All of a source's bars, for a one-shot command. The demo says on stderr that it is simulated."""
    match source:
        case DemoSource():
            print(SIMULATED, file=sys.stderr)
            return demo.demo_prices()
        case FileSource():
            from services.sources.files.reader import read_files

            return read_files(source, progress)
        case ExchangeSource():
            from services.sources.exchange.history import load_exchange

            return load_exchange(source, progress)


def load_scorable(source: Source, progress: Progress) -> Prices:
    """As `load_prices`, but refuses too few assets or bars."""
    from services.engine.engine import require_scorable

    prices = load_prices(source, progress)
    require_scorable(prices)
    return prices


def open_feed(source: Source, stored: Prices | None = None, bars_per_second: float = BARS_PER_SECOND) -> Feed:
    """`stored` holds an exchange's bars that need no fetching. `bars_per_second` paces files and the demo."""

    def read(progress: Progress) -> Recording:
        from services.engine.engine import WARM_UP_BARS

        return file_recording(load_scorable(source, progress), WARM_UP_BARS)

    match source:
        case DemoSource():
            return ReplayFeed(demo_recording, SIMULATED, bars_per_second)
        case FileSource():
            return ReplayFeed(read, "Replaying past prices.", bars_per_second)
        case ExchangeSource():
            from services.sources.exchange.feed import ExchangeFeed

            return ExchangeFeed(source, stored)


def open_unpaced(source: Source, _stored: Prices | None = None) -> Feed:
    """Every bar is news, and all come at once."""
    return UnpacedFeed(lambda progress: load_scorable(source, progress))
