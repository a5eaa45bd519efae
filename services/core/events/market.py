"""What the engine finds in the prices: breaks, moves of the whole market, and faults in the data."""

from typing import ClassVar, Literal

from msgspec import Struct

from services.core.events.base import Event, Kind


class Symptom(Struct, frozen=True):
    """One way in which an asset's log returns differ from its past. `docs/alerts.md` defines the figures."""

    change: Literal["level", "slope", "lag", "link", "spread"]
    before: float
    """For a level, the neighbours' log return over the changed bars."""
    after: float
    """For a level, the asset's."""
    partner: str | None = None
    """The other end of a link."""


class Outlook(Struct, frozen=True):
    """The forecast of an asset's own moves over the next bars."""

    times_usual: float
    usual: float
    """Their usual standard deviation in one bar."""
    range: float
    """Their sum is expected within this much either way, 80% of the time."""
    bars: int
    horizon_ms: int | None
    """The same in time, where the market trades without a pause."""


class AssetTrouble(Event, frozen=True):
    """How an asset has moved against its neighbours, which are the alert's `related`, and what to expect."""

    bars: int
    """Returns since the onset."""
    symptoms: tuple[Symptom, ...]
    """The one to tell first comes first."""
    clear: bool
    """False where no single symptom is strong."""
    earlier_bars: int = 0
    """Returns before the onset that they are compared with."""
    outlook: Outlook | None = None


class Break(AssetTrouble, frozen=True):
    """An asset has changed how it behaves given its neighbours."""

    kind: ClassVar[Kind] = Kind.BREAK


class RiskRaised(AssetTrouble, frozen=True):
    """Hedges on an asset are expected to fail, or their cost has grown, without a fresh break."""

    kind: ClassVar[Kind] = Kind.RISK


class BreakEnded(Event, frozen=True):
    """An asset's incident is over. A loud one has "calmed" when no more cost is expected."""

    kind: ClassVar[Kind] = Kind.RESOLVED
    resolves: ClassVar[bool] = True
    outcome: Literal["recovered", "calmed", "new_normal", "no_prices", "withdrawn"]
    lasted_ms: int


class MarketShock(Event, frozen=True):
    """The whole market moved far in one bar."""

    kind: ClassVar[Kind] = Kind.MARKET
    lapses_after_bars: ClassVar[int | None] = 6
    log_return: float
    """The median across assets, in one bar."""
    times_usual: float
    """Its size over the root mean square of the same median in the 168 bars before."""


class MarketFall(Event, frozen=True):
    """The whole market fell far within a day."""

    kind: ClassVar[Kind] = Kind.MARKET
    lapses_after_bars: ClassVar[int | None] = 6
    log_return: float
    """The median across assets, since the onset."""
    bars: int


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


class BadClose(Event, frozen=True):
    """The close at the alert's onset jumped and came straight back, so it is left out."""

    ratio: float
    """To the close after it."""
    withdraws_alert: bool = False


class Split(Event, frozen=True):
    """A price jumped overnight by a usual ratio of a split, so earlier prices are adjusted."""

    shares: float
    """New shares for one old."""


class Outage(Event, frozen=True):
    """No asset had a price."""

    lasted_ms: int


class PinTooShort(Event, frozen=True):
    """The pinned period cannot serve as the reference."""

    fewest_bars: int


MarketEvent = (
    Break
    | RiskRaised
    | BreakEnded
    | MarketShock
    | MarketFall
    | ManyBreaks
    | PricePause
    | Listed
    | ScaleChanged
    | BadClose
    | Split
    | Outage
    | PinTooShort
)
