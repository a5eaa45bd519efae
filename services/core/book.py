"""A market's book, and what following it has found so far."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from services.core.errors import UserError
from services.core.positions import NO_FUNDING, FundingAccount, Position

MAX_OPEN = 1_000
"""Open positions, stars and watches together."""
MAX_POSITIONS = 20_000
"""With the closed ones."""


class Measure(StrEnum):
    """What a watch looks at."""

    PRICE = "price"
    RATIO = "ratio"
    KL_SCORE = "kl"
    STRETCHED = "stretched"
    TRADEABLE = "tradeable"
    RISK = "risk"
    """The whole book's value at risk."""

    @property
    def asset_count(self) -> int:
        return {Measure.RISK: 0, Measure.PRICE: 1, Measure.KL_SCORE: 1}.get(self, 2)

    @property
    def has_level(self) -> bool:
        return self not in (Measure.STRETCHED, Measure.TRADEABLE)

    @property
    def needs_watchlist(self) -> bool:
        """Whether it is worked out over all of the watchlist, which must then have its assets."""
        return self in (Measure.KL_SCORE, Measure.TRADEABLE)


class Watch(Struct, frozen=True):
    """A rule that belongs to no one position: it alerts when its measure passes its level."""

    id: str
    measure: Measure
    assets: tuple[str, ...]
    since_ms: int
    """Bars that close after this time count."""
    level: float = 1.0
    above: bool = True

    def __post_init__(self) -> None:
        if len(set(self.assets)) != self.measure.asset_count or len(self.assets) != len(set(self.assets)):
            wanted = ("no asset", "one asset", "two different assets")[self.measure.asset_count]
            raise UserError(f"A {self.measure} rule needs {wanted}.")
        if not 0 < self.level < math.inf:
            raise UserError(f"The level must be a number above zero, not {self.level:g}.")

    def value_at(self, prices: Mapping[str, float]) -> float:
        """The price of its one asset, or the ratio of its two."""
        first, *others = (prices[asset] for asset in self.assets)
        return first / math.prod(others)

    def overshoot(self, value: float) -> float:
        """How far a value is past the level."""
        return (value - self.level) * (1 if self.above else -1)

    @property
    def name(self) -> str:
        return "/".join(self.assets) or "The book"


class Book(Struct, frozen=True):
    """All that the user has recorded for one market, oldest first."""

    positions: tuple[Position, ...] = ()
    watches: tuple[Watch, ...] = ()

    @property
    def open_positions(self) -> list[Position]:
        """With the stars."""
        return [position for position in self.positions if position.closed_ms is None]

    @property
    def held_assets(self) -> frozenset[str]:
        return frozenset(leg.asset for position in self.positions for leg in position.held)

    def find(self, position_id: str) -> Position:
        if found := next((each for each in self.positions if each.id == position_id), None):
            return found
        raise UserError(f"There is no position {position_id!r} in this market's book.")


class PriceProblem(Struct, frozen=True):
    """Why a position cannot be watched."""

    cause: Literal["no_prices", "gone", "frozen", "other_scale", "split", "not_listed", "too_few"]
    assets: tuple[str, ...]
    bars: int = 0
    """For how long the prices have been missing or frozen."""
    ratio: float | None = None
    """The doubted price over the last one that was believed."""


class Latch(Struct):
    """A rule that has been reached, and may not alert again yet."""

    incident: str | None
    """None if the rule was met from the start, and so never alerted."""
    level: float
    bar: int
    reached: bool = True
    """Whether the newest bar still meets the rule."""


class HedgeTest(Struct):
    """The running test of a position's relation, on bars of the interval that it was recorded on."""

    closed_ms: int
    prices: tuple[float, float] | None = None
    """Of the spread's two sides at that close; None after a hole."""
    memory: list[float] = []
    returns: list[tuple[float, float]] = []
    """The newest ones, to describe a break with."""
    broken: bool = False


class WatchState(Struct):
    """How far a watch or a position has been followed, and which of its rules have alerted."""

    name: str
    """So that it can be named, should the book lose it."""
    bar_ms: int
    """The newest bar that has been taken in."""
    closed_ms: int
    """That bar's closing time, which means the same at every interval."""
    bars: int = 0
    latches: dict[str, Latch] = {}
    problem: PriceProblem | None = None
    value: float | None = None
    """A watch's measure at that bar."""


class PositionState(WatchState):
    """The one source of both a position's status and its alerts."""

    revision: int = -1
    """Of the position, when its rules were last checked."""
    prices: dict[str, float] = {}
    """Each asset's last close that was believed."""
    before_jump: dict[str, float] = {}
    """The price before an asset's last large jump: a way back there is no change of scale."""
    unchanged_bars: dict[str, int] = {}
    silent_bars: int = 0
    """For how many bars up to `bar_ms` a leg has lacked a price."""
    longest_silence: int = 0
    z: float | None = None
    side: int = 0
    """For a star, the side on which it reached its entry; 0 once it has reached its exit."""
    hedge: HedgeTest | None = None
    before_last_jump: HedgeTest | None = None
    """The test as it stood, if the newest close jumped and so may yet prove bad."""
    funding: FundingAccount = NO_FUNDING
    stop_incident: str | None = None
    """The last stop that was crossed, until the user changes the position."""
