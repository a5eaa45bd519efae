"""What the engine finds in the prices: breaks, moves of the whole market, and faults in the data."""

from typing import ClassVar, Literal

from msgspec import Struct

from services.core.events.base import Event, Kind


class Symptom(Struct, frozen=True):
    """One way in which an asset's behaviour differs from its past."""

    change: Literal["slope", "lag", "link", "level", "spread"]
    before: float
    after: float
    partner: str | None = None
    """The other end of a link."""


class Break(Event, frozen=True):
    """An asset has changed how it behaves given its neighbours, which are the alert's `related`."""

    kind: ClassVar[Kind] = Kind.BREAK
    bars: int
    symptoms: tuple[Symptom, ...]
    """The one to tell first comes first."""
    clear: bool
    """False where no single symptom is strong."""


class BreakEnded(Event, frozen=True):
    kind: ClassVar[Kind] = Kind.RESOLVED
    resolves: ClassVar[bool] = True
    outcome: Literal["recovered", "new_normal", "no_prices"]
    lasted_ms: int


class MarketShock(Event, frozen=True):
    kind: ClassVar[Kind] = Kind.MARKET
    lapses_after_bars: ClassVar[int | None] = 6
    log_return: float
    """The median across assets, in one bar."""
    times_usual: float


class ManyBreaks(Event, frozen=True):
    """Many assets broke together. The latest are the alert's `related`."""

    kind: ClassVar[Kind] = Kind.MARKET
    lapses_after_bars: ClassVar[int | None] = 6


class PricePause(Event, frozen=True):
    """The prices of the alert's assets stopped, or went on."""

    change: Literal["froze", "halted", "resumed"]
    bars: int


class Listed(Event, frozen=True):
    """The alert's assets have their first price."""


class ScaleChanged(Event, frozen=True):
    """A price jumped too far to be a return, so its series begins anew."""

    ratio: float


class Outage(Event, frozen=True):
    """No asset had a price."""

    lasted_ms: int


class PinTooShort(Event, frozen=True):
    """The pinned period cannot serve as the reference."""

    fewest_bars: int


MarketEvent = (
    Break | BreakEnded | MarketShock | ManyBreaks | PricePause | Listed | ScaleChanged | Outage | PinTooShort
)
