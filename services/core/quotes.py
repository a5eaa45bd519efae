"""Prices between closes. They never enter a score."""

from dataclasses import dataclass

from services.core.times import SECOND_MS

STALE_MS = 30 * SECOND_MS


@dataclass(frozen=True)
class Quote:
    price: float
    """Of the latest trade, held within the best bid and ask where the venue gives them."""
    time_ms: int
    """When it was read, on the exchange's clock. This, like a bar's time, says which bar it falls in."""
    received_ms: int
    """The same on this computer's clock."""

    def is_stale(self, now_ms: int) -> bool:
        """`now_ms` is on this computer's clock."""
        return now_ms - self.received_ms > STALE_MS
