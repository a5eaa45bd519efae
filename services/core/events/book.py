"""What happens to the user's positions and watches."""

from typing import ClassVar, Literal

from msgspec import Struct

from services.core.book import Measure, PriceProblem
from services.core.events.base import Event, Kind


class PricedLeg(Struct, frozen=True):
    asset: str
    quantity: float
    entry_price: float
    price: float

    @property
    def value(self) -> float:
        """Negative for a short."""
        return self.quantity * self.price


class Valuation(Struct, frozen=True):
    """A position at one bar's closes, or at quotes."""

    id: str
    name: str
    legs: tuple[PricedLeg, ...]
    """Those that are held; none for a star."""
    profit: float
    """Open and realised, with funding, before costs."""
    z: float | None
    funding: float = 0.0
    """Received; negative if paid."""
    quoted_ms: int | None = None
    """When its quotes were read. None at a close."""


class _AboutPosition(Event, frozen=True):
    kind: ClassVar[Kind] = Kind.PAIR
    position: Valuation


class StopCrossed(_AboutPosition, frozen=True):
    """With the level of each stop that this bar crossed."""

    z_level: float | None = None
    loss_limit: float | None = None


class LossGrew(_AboutPosition, frozen=True):
    """Past its stop, the position's loss has doubled."""

    earlier_profit: float


class HedgeBroken(_AboutPosition, frozen=True):
    sides: tuple[str, str]
    usual_slope: float
    slope: float
    times_usual_noise: float


class Unwatched(_AboutPosition, frozen=True):
    problem: PriceProblem


class TroubleOver(_AboutPosition, frozen=True):
    resolves: ClassVar[bool] = True
    trouble: Literal["stop", "hedge", "unwatched", "bad_close"]


class TargetReached(_AboutPosition, frozen=True):
    lapses_after_bars: ClassVar[int | None] = 24
    rule: Literal["entry", "exit", "take_profit", "time_limit"]
    level: float
    """A z-score, an amount, or milliseconds."""


class WatchMet(Event, frozen=True):
    kind: ClassVar[Kind] = Kind.PAIR
    lapses_after_bars: ClassVar[int | None] = 24
    measure: Measure
    level: float
    above: bool
    value: float
    """For a pair that has become stretched or tradeable, its z-score."""
    quoted_ms: int | None = None
    """When the quotes that met it were read. None at a close."""


class WatchIdle(Event, frozen=True):
    """A watch lacks the prices or scores that it needs."""

    kind: ClassVar[Kind] = Kind.PAIR
    measure: Measure
    problem: PriceProblem


class BookRestored(Event, frozen=True):
    """The book's file was damaged. Positions are given by their names."""

    lapses_after_bars: ClassVar[int | None] = 24
    cause: str
    kept: tuple[str, ...]
    lost: tuple[str, ...]


class BookUnreadable(Event, frozen=True):
    lapses_after_bars: ClassVar[int | None] = 24
    cause: str


PositionEvent = StopCrossed | LossGrew | HedgeBroken | Unwatched | TroubleOver | TargetReached
BookEvent = PositionEvent | WatchMet | WatchIdle | BookRestored | BookUnreadable
