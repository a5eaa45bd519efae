"""The bars of the coins that the user's book needs, whatever the watchlist."""

from collections.abc import Mapping
from threading import Event

from services.core.progress import Progress
from services.sources.exchange.candles import CandleReader, Span
from services.sources.exchange.client import connect, start
from services.sources.exchange.coins import resolve
from services.sources.exchange.download import tabulate
from services.sources.exchange.session import Session, run_until
from services.sources.exchange.timing import Timing
from services.sources.feed import HeldBars, with_typed
from services.sources.spec import ExchangeSource

MAX_CATCH_UP_BARS = 20_000


def load_held_coins(
    source: ExchangeSource,
    typed: Mapping[str, int],
    held: Mapping[str, int],
    progress: Progress,
    timing: Timing | None = None,
) -> tuple[dict[str, str], HeldBars]:
    """The coin that each typed name means, and the bars of those and of the held ones."""

    async def visit() -> tuple[dict[str, str], HeldBars]:
        async with connect(source, timing or Timing()) as client:
            reader = CandleReader(client, source.interval)
            progress(f"Reading the markets of {client.venue.name}", 0)
            await start(client)
            session = Session(source, reader)
            markets = client.markets.values()
            coins = {name: resolve((name,), session.quote, markets, client.venue.name)[0] for name in typed}
            await session.clock.read()
            reach, interval_ms = session.newest(MAX_CATCH_UP_BARS), reader.interval_ms
            first_ms = with_typed(held, typed, coins, reach.last_ms, interval_ms)
            spans = {
                coin: Span(min(max(ms - ms % interval_ms, reach.first_ms), reach.last_ms), reach.last_ms)
                for coin, ms in first_ms.items()
            }
            found = await session.downloader.fetch(spans)
            gone = frozenset(spans) - (found.keys() & {market.base for market in session.trading()})
            prices = tabulate(found, tuple(sorted(spans)), interval_ms)
            return coins, HeldBars(prices, first_ms, reach.last_ms, gone)

    result = run_until(visit(), Event())
    assert result is not None
    return result
