"""Choosing a source's coins and loading their past."""

import logging
from dataclasses import replace
from statistics import median

import numpy as np

from services.core.errors import UserError
from services.core.limits import check_size
from services.core.names import listed
from services.core.prices import Prices
from services.core.progress import Note, Progress
from services.core.times import DAY_MS, interval_name, iso
from services.sources.exchange.candles import Candles
from services.sources.exchange.catalog import catalog_of
from services.sources.exchange.client import connect
from services.sources.exchange.download import tabulate
from services.sources.exchange.funding import FundingReader
from services.sources.exchange.loops import run_to_end
from services.sources.exchange.session import MarketSession, start_session
from services.sources.exchange.timing import Timing
from services.sources.spec import ExchangeSource

_SILENT_BARS = 48
_FEWEST_PEG_BARS = 100
_PEG_BAND = 0.02
_PEG_SHARE = 1 / 20
"""Of the median coin's pace."""
_log = logging.getLogger(__name__)


def load_exchange(
    source: ExchangeSource,
    progress: Progress | None = None,
    timing: Timing | None = None,
    needed: tuple[str, ...] = (),
    with_funding: bool = True,
) -> Prices:
    """The newest closed bars. Retries a temporary fault for about a minute. Logs cautions as warnings.

    The `needed` coins join the source's own.
    """
    timing = timing or Timing()

    async def load() -> Prices:
        async with connect(source, replace(timing, coin_patience_s=timing.give_up_s)) as client:
            client.expect(needed)
            session = await start_session(source, client, report)
            prices = await load_history(session, report, _log.warning, needed)
            if with_funding and client.venue.perpetuals:
                prices = await _with_funding(session, prices, report)
            return prices

    report = progress or (lambda doing, share: None)
    return run_to_end(load())


async def load_history(
    session: MarketSession, progress: Progress, warn: Note, needed: tuple[str, ...] = ()
) -> Prices:
    """Choose the coins and fetch their bars. A ranked coin that is silent or pegged gives way to the next."""
    source, client, interval_ms = session.source, session.client, session.reader.interval_ms
    named = session.resolve((*source.symbols, *needed))
    ranked = [] if source.symbols else await _most_traded(session, warn)
    coins = list(dict.fromkeys([*ranked[: source.top], *named]))
    reserves = [coin for coin in ranked[source.top :] if coin not in named]
    check_size(len(coins), source.history)
    for caution in client.venue.cautions(client.request_s, len(coins), interval_ms, source.history):
        warn(caution)
    await session.clock.read()
    span = session.newest(source.history)
    doing = f"Loading {len(coins):,} coins from {client.venue.name}"
    progress(doing, 0)
    found: dict[str, Candles] = {}
    wanted = coins
    while wanted:
        found |= await session.downloader.fetch(
            dict.fromkeys(wanted, span), lambda share: progress(doing, share)
        )
        unfit = {*_silent(found, interval_ms), *_pegged(found)} - set(named)
        wanted, reserves = reserves[: len(unfit)], reserves[len(unfit) :]
        coins = [coin for coin in coins if coin not in unfit] + wanted
        found = {coin: found[coin] for coin in coins if coin in found}
    prices = tabulate(found, tuple(coins), interval_ms)
    _warn_of_gaps(session, prices, found, warn)
    return replace(prices, lots=session.lots(coins))


async def _with_funding(session: MarketSession, prices: Prices, progress: Progress) -> Prices:
    reader = FundingReader(session)
    funding = await reader.load(prices.assets, int(prices.times[0]), progress)
    if reader.failures:
        _log.warning(
            "The funding of %s could not be loaded, so a flat rate stands in: %s %s.",
            listed(list(reader.failures)) if funding else "these coins",
            session.client.venue.name,
            next(iter(reader.failures.values())),
        )
    return replace(prices, funding=funding)[:]  # Indexing drops the payments outside the bars.


def off_grid_times(found: dict[str, Candles], after_ms: int) -> list[int]:
    return [time_ms for each in found.values() for time_ms in each.off_grid.tolist() if time_ms > after_ms]


def _off_grid_caution(venue: str, found: dict[str, Candles]) -> str | None:
    if not (times := off_grid_times(found, 0)):
        return None
    return (
        f"{venue} sent {len(times):,} candles that do not begin on the UTC grid, the first at "
        f"{iso(min(times))}. They were set aside."
    )


async def _most_traded(session: MarketSession, warn: Note) -> list[str]:
    client, catalog = session.client, catalog_of(session, await session.turnover())
    ranked = list(catalog.top(session.quote, len(client.markets)))
    widest = max(catalog.quotes, key=lambda quote: len(catalog.bases[quote]), default=session.quote)
    if 0 < len(ranked) < len(offered := catalog.top(widest, session.source.top)):
        warn(
            f"{client.venue.name} has only {len(ranked):,} coins in {session.quote}. "
            f"With the quote {widest} there would be {len(offered):,}."
        )
    if not ranked:
        raise UserError(f"{client.venue.name} has no coins that are trading in {session.quote}.")
    return ranked


def _silent(found: dict[str, Candles], interval_ms: int) -> list[str]:
    """Coins whose newest candle is far older than the others'. They can keep their last day's volume."""
    newest = {coin: candles.times[-1] if len(candles.times) else 0 for coin, candles in found.items()}
    limit_ms = max(newest.values(), default=0) - min(_SILENT_BARS * interval_ms, 2 * DAY_MS)
    return [coin for coin, time_ms in newest.items() if time_ms < limit_ms]


def _pegged(found: dict[str, Candles]) -> list[str]:
    """Stablecoins of any name: they keep to a narrow band while the others move."""
    bands = {
        coin: np.ptp(np.log(np.quantile(candles.closes, [0.05, 0.95])))
        for coin, candles in found.items()
        if len(candles.closes) >= _FEWEST_PEG_BARS
    }
    # A band widens with time, and a new listing has had less of it.
    paces = {coin: band / np.sqrt(len(found[coin].closes)) for coin, band in bands.items()}
    slow = _PEG_SHARE * median(paces.values()) if paces else 0
    return [coin for coin, band in bands.items() if band < _PEG_BAND and paces[coin] < slow]


def _warn_of_gaps(session: MarketSession, prices: Prices, found: dict[str, Candles], warn: Note) -> None:
    """Say where the exchange gave less than was asked for."""
    name, bar = session.client.venue.name, interval_name(prices.interval_ms)
    span = session.newest(session.source.history)
    off_grid = _off_grid_caution(name, found)
    if not len(prices):
        raise UserError(
            f"{off_grid} None is left: use a shorter interval."
            if off_grid
            else f"{name} has no {bar} candles for these coins between {iso(span.first_ms)} and "
            f"{iso(span.last_ms)}."
        )
    if off_grid:
        warn(off_grid)
    if prices.times[0] > span.first_ms + 2 * prices.interval_ms:
        warn(f"{name} has only {len(prices):,} {bar} bars of these coins, from {iso(prices.times[0])}.")
    if prices.times[-1] < span.last_ms - 2 * prices.interval_ms:
        warn(f"The newest candle on {name} is from {iso(prices.times[-1])}.")
    for coin in prices.assets:
        if coin not in found:
            # The book's own requests may have brought the coin back meanwhile.
            warn(f"{coin} has no prices: {name} {session.downloader.absence(coin) or 'did not serve it'}.")
        elif not len(found[coin].times):
            warn(f"{coin} has no prices: {name} has no recent candles for it.")
