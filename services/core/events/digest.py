"""A summary of a stretch of time, for a user who was away."""

from typing import ClassVar

from msgspec import Struct

from services.core.events.base import Event, Kind


class Move(Struct, frozen=True):
    asset: str
    log_return: float


class Digest(Event, frozen=True):
    """From the close of the bar at the alert's `since_ms` to the close of the alert's own."""

    kind: ClassVar[Kind] = Kind.MARKET
    typical_move: float | None
    """The median log return of the watchlist."""
    best: Move | None
    worst: Move | None
    profit_change: float | None
    """Of the whole book, after costs. None without trades, or where a price is lacking."""
    open_positions: int
    book_news: tuple[tuple[str, tuple[str, ...]], ...]
    """Each thing that happened, with the positions that it happened to."""
    loud_alerts: int
    gravest: tuple[str, ...]
    """What the loud alerts were about, the gravest first."""
    past_stop: tuple[str, ...] = ()
    """The positions that are past their stop now, however long ago they crossed it."""
