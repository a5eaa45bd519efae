"""All that the window draws, as one frozen value."""

from dataclasses import dataclass, field
from functools import cached_property

from services.book.review import BookView
from services.core.alerts import Alert
from services.core.incidents import Incident
from services.core.quotes import LiveQuotes
from services.engine.snapshot import Snapshot
from services.sources.feed import FeedStatus, MarketTerms
from services.sources.spec import Source


@dataclass(frozen=True, eq=False)
class MonitorState:
    source: Source
    status: FeedStatus
    snapshot: Snapshot | None = None
    scoring: float | None = None
    """The share done while history is being scored or rescored. A rescoring shows when it is done."""
    alerts: tuple[Alert, ...] = ()
    """Oldest first. Those raised under earlier watchlists stay, so an asset may not be in the snapshot."""
    incidents: tuple[Incident, ...] = ()
    """The same alerts by incident, in the order of each one's latest."""
    news_from_ms: int | None = None
    """The watchlist's alerts of earlier bars were found in history, and were never news."""
    muted: frozenset[str] = frozenset()
    """Assets whose alerts stay on record but notify nobody."""
    book: BookView = field(default_factory=BookView)
    problem: str = ""
    """Something that the user must read, such as a full disk. Monitoring goes on."""
    quotes: LiveQuotes = field(default_factory=LiveQuotes)
    quoted_book: BookView | None = None
    """`book` at the quotes since its newest close, if there are any. It changes every few seconds."""
    terms: MarketTerms | None = None

    @property
    def newest_ms(self) -> int:
        """The bar by which to judge which incidents are open now."""
        return newest_bar_ms(self.snapshot, self.book)

    @cached_property
    def calling(self) -> list[Incident]:
        """The incidents that ask for attention now, the most urgent first."""
        now_ms = self.newest_ms
        calling = [each for each in self.incidents if each.calls(now_ms)]
        return sorted(calling, key=lambda each: each.rank)[::-1]


def newest_bar_ms(snapshot: Snapshot | None, book: BookView) -> int:
    """The watchlist's newest bar, or else the book's, or else 0."""
    if snapshot and len(snapshot.history):
        return int(snapshot.history.times[-1])
    return max((review.bar_ms for review in book.reviews), default=0)
