"""Starred pairs and recorded positions, as they are stored."""

import math
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace

from models.arrays import Floats
from models.pairs.spread import Reference
from services.core.errors import UserError


def new_id() -> str:
    return uuid4().hex[:12]


class Levels(Struct, frozen=True):
    """Z-scores of the spread that raise an alert when crossed; None turns one off."""

    entry: float | None = 2.0
    exit: float | None = 0.5
    stop: float | None = 4.0

    def __post_init__(self) -> None:
        given = [level for level in (self.exit, self.entry, self.stop) if level is not None]
        if not all(map(math.isfinite, given)) or given != sorted(set(given)):
            raise UserError("The exit level must lie below the entry level, and both below the stop.")


class Leg(Struct, frozen=True):
    quantity: float
    """In units of the asset; negative for a short."""
    price: float
    """At entry."""

    def __post_init__(self) -> None:
        if not (0 < abs(self.quantity) < math.inf and 0 < self.price < math.inf):
            raise UserError("Each leg needs a size and an entry price above zero.")


class Position(Struct, frozen=True):
    """A watched pair. Without `legs` it is only starred."""

    id: str
    a: str
    b: str
    opened_ms: int
    """The bar at whose close it was entered."""
    recorded_ms: int
    """The newest bar when the user recorded it. Only later bars raise alerts."""
    interval_ms: int
    """Of the bars that the reference was fitted on."""
    reference: Reference
    """Frozen at entry, so that a drifting model cannot hide a loss."""
    opened_z: float
    levels: Levels = Levels()
    legs: tuple[Leg, Leg] | None = None
    version: int = 1

    @property
    def name(self) -> str:
        return f"{self.a}/{self.b}"

    @property
    def adverse_side(self) -> float:
        """The sign of the z-scores at which the position loses; for a star, the side that it began on."""
        return math.copysign(1, -self.legs[0].quantity if self.legs else self.opened_z)

    @property
    def notional(self) -> float:
        """Both legs' value at entry."""
        return sum(abs(leg.quantity) * leg.price for leg in self.legs or ())

    def revised(self, levels: Levels, legs: tuple[Leg, Leg] | None, newest_ms: int) -> "Position":
        """The same entry and reference under a new id, so that the watcher follows it afresh."""
        return replace(self, id=new_id(), levels=levels, legs=legs, recorded_ms=newest_ms)

    def profit(self, closes: Floats) -> Floats:
        """Before costs, in the quote currency, at each row of (bars, 2)."""
        assert self.legs
        first, second = self.legs
        return first.quantity * (closes[:, 0] - first.price) + second.quantity * (closes[:, 1] - second.price)
