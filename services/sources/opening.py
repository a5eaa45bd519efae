"""From what the user chose to its prices. Each source's heavy imports wait until it is used."""

from collections.abc import Mapping

import numpy as np

from services.core.prices import Prices
from services.core.progress import Progress
from services.sources import demo
from services.sources.feed import Feed, HeldBars, with_typed
from services.sources.replay import BARS_PER_SECOND, FileFeed, ReplayFeed, demo_recording
from services.sources.spec import SIMULATED, DemoSource, ExchangeSource, FileSource, Source


def load_prices(
    source: Source, progress: Progress, needed: tuple[str, ...] = (), with_funding: bool = True
) -> Prices:
    """All of a source's bars, for a one-shot command. An exchange adds the `needed` coins to its list.

    Funding costs an exchange a request for each coin, which a command that has no use for it can spare.
    """
    match source:
        case DemoSource():
            return demo.demo_prices()
        case FileSource():
            from services.sources.files.reader import read_files

            return read_files(source, progress)
        case ExchangeSource():
            from services.sources.exchange.history import load_exchange

            return load_exchange(source, progress, needed=needed, with_funding=with_funding)


def load_held(source: Source, held: Mapping[str, int], progress: Progress) -> HeldBars:
    """The bars of the book's coins alone, for a one-shot command. `held` is as `Held` gives it."""
    return load_named(source, {}, progress, held)[1]


def load_named(
    source: Source, typed: Mapping[str, int], progress: Progress, held: Mapping[str, int] | None = None
) -> tuple[dict[str, str], HeldBars]:
    """The asset that each typed name means, such as ETH for eth/usdt, and the bars of those and of `held`.

    An unknown typed name is a `UserError`, whereas an unknown held coin is only `gone`.
    """
    if isinstance(source, ExchangeSource):
        from services.sources.exchange.held import load_held_coins

        return load_held_coins(source, typed, held or {}, progress)
    prices = load_prices(source, progress)
    assets = {name: prices.assets[prices.column(name)] for name in typed}
    return assets, _held_bars(
        prices, with_typed(held or {}, typed, assets, int(prices.times[-1]), prices.interval_ms)
    )


def _held_bars(prices: Prices, first_ms: dict[str, int]) -> HeldBars:
    through_ms = int(prices.times[-1])
    gone = frozenset(first_ms).difference(prices.assets)
    start = max(
        int(np.searchsorted(prices.times, min(first_ms.values(), default=through_ms), "right")) - 1, 0
    )
    return HeldBars(prices[start:].select(sorted(first_ms)), first_ms, through_ms, gone)


def open_feed(source: Source, stored: Prices | None = None, bars_per_second: float = BARS_PER_SECOND) -> Feed:
    """`stored` holds an exchange's bars that need no fetching. `bars_per_second` paces the demo."""
    match source:
        case DemoSource():
            return ReplayFeed(demo_recording, SIMULATED, bars_per_second)
        case FileSource():
            return FileFeed(source, is_news=False)
        case ExchangeSource():
            from services.sources.exchange.feed import ExchangeFeed

            return ExchangeFeed(source, stored)


def open_unpaced(source: Source, stored: Prices | None = None) -> Feed:
    """As `open_feed`, but all of a file's bars are news."""
    return FileFeed(source, is_news=True) if isinstance(source, FileSource) else open_feed(source, stored)
