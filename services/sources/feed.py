"""What a live source tells the monitor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from threading import Event
from typing import Protocol

from services.core.alerts import Alert
from services.core.funding import Funding
from services.core.prices import Prices, columns_of
from services.core.quotes import Quote


class FeedState(StrEnum):
    LOADING = "loading"
    LIVE = "live"
    REPLAY = "replay"
    """A file or the demo is playing."""
    ENDED = "ended"
    STALE = "stale"
    """The source answers, but its newest bars are missing."""
    OFFLINE = "offline"
    """The source does not answer, and will be tried again."""
    FAILED = "failed"
    """Trying again cannot help."""


@dataclass(frozen=True)
class FeedStatus:
    state: FeedState
    message: str = ""
    progress: float | None = None
    fresh: int = 0
    """How many assets have a price in the newest bar."""
    next_at_ms: int | None = None
    """When the next bar or the next try is due, on this computer's clock."""


@dataclass(frozen=True)
class Sealed:
    """Closed bars, later than all sent before. Every batch of one run has the same assets."""

    prices: Prices
    news: bool
    """False for the history of a first start, which is one batch. True for live and missed bars."""


@dataclass(frozen=True)
class Corrected:
    """Late or revised closes of bars already sealed; NaN where nothing changed."""

    prices: Prices


@dataclass(frozen=True)
class Caution:
    """What the user must know about the prices for as long as they are watched."""

    text: str


@dataclass(frozen=True)
class HeldBars:
    """All closed bars of the coins that the book needs: a whole table, which replaces the one before."""

    prices: Prices
    """A column for each held coin, gone or not. Corrections are applied, and a hole is NaN or no row."""
    first_ms: Mapping[str, int]
    """For each coin, the first bar asked for that this table answers, even if no candle is that old.

    A coin is left out while its request for `through_ms` is unanswered, unless it is `gone`.
    """
    through_ms: int
    """The newest closed bar that was asked for, whether or not any candle came."""
    gone: frozenset[str] = frozenset()
    """Coins that the source does not know, has delisted or halted, or keeps failing to serve."""


@dataclass(frozen=True)
class Quoted:
    """One reading of the tickers. A coin that has no usable quote in it is left out."""

    quotes: Mapping[str, Quote]


@dataclass(frozen=True)
class MarketTerms:
    """The watchlist's funding and lots as a whole, which replace those sent before."""

    assets: tuple[str, ...]
    funding: Funding | None
    lots: Mapping[str, float]

    def added_to(self, prices: Prices) -> Prices:
        """With no payment after their last close."""
        funding = self.funding and self.funding.select(columns_of(prices.assets, self.assets))
        return replace(prices, funding=funding, lots=self.lots)[:]


Held = Callable[[], Mapping[str, int]]
"""Gives each coin that the book needs, with the opening time of the first bar needed. Cheap and thread-safe.

A negative number counts bars instead: -1 is the newest closed bar alone, and -500 the newest 500.
"""

Update = Sealed | Corrected | HeldBars | Quoted | MarketTerms | FeedStatus | Caution | Alert
"""An `Alert` is a `data` notice that only the feed can give, such as a dead connection."""


class Feed(Protocol):
    def run(self, emit: Callable[[Update], None], stop: Event, held: Held = dict) -> None:
        """Block in a worker thread until `stop` is set, then return, or raise `Stopped`, within a second.

        Temporary faults are retried and shown as a status. A permanent one raises `UserError`.
        An exchange answers `held` with `HeldBars`. A replay ignores it, as it sends all the bars it has.
        """


def first_needed(wanted: int, newest_ms: int, interval_ms: int) -> int:
    """The opening time of the bar that a value of `Held` means."""
    return newest_ms + (wanted + 1) * interval_ms if wanted < 0 else wanted


def with_typed(
    held: Mapping[str, int],
    typed: Mapping[str, int],
    assets: Mapping[str, str],
    newest_ms: int,
    interval_ms: int,
) -> dict[str, int]:
    """The first bar needed of each coin that is held, or that `assets` gives for a typed name."""
    first_ms: dict[str, int] = {}
    for coin, wanted in (*held.items(), *((assets[name], wanted) for name, wanted in typed.items())):
        time_ms = first_needed(wanted, newest_ms, interval_ms)
        first_ms[coin] = min(time_ms, first_ms.get(coin, time_ms))
    return first_ms
