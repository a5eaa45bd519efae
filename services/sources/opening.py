"""From what the user chose to its prices. Each source's heavy imports wait until it is used."""

from services.core.prices import Prices
from services.core.progress import Progress
from services.sources import demo
from services.sources.feed import Feed
from services.sources.replay import BARS_PER_SECOND, FileFeed, ReplayFeed, demo_recording
from services.sources.spec import SIMULATED, DemoSource, ExchangeSource, FileSource, Source


def load_prices(source: Source, progress: Progress, needed: tuple[str, ...] = ()) -> Prices:
    """All of a source's bars, for a one-shot command. An exchange adds the `needed` coins to its list."""
    match source:
        case DemoSource():
            return demo.demo_prices()
        case FileSource():
            from services.sources.files.reader import read_files

            return read_files(source, progress)
        case ExchangeSource():
            from services.sources.exchange.history import load_exchange

            return load_exchange(source, progress, needed=needed)


def open_feed(source: Source, stored: Prices | None = None, bars_per_second: float = BARS_PER_SECOND) -> Feed:
    """`stored` holds an exchange's bars that need no fetching. `bars_per_second` paces files and the demo."""
    match source:
        case DemoSource():
            return ReplayFeed(demo_recording, SIMULATED, bars_per_second)
        case FileSource():
            return FileFeed(source, bars_per_second)
        case ExchangeSource():
            from services.sources.exchange.feed import ExchangeFeed

            return ExchangeFeed(source, stored)


def open_unpaced(source: Source, stored: Prices | None = None) -> Feed:
    """As `open_feed`, but all of a file's bars are news, and come at once."""
    return FileFeed(source, None) if isinstance(source, FileSource) else open_feed(source, stored)
