"""A position as the user recorded it: its fills, its rules, and the spread that was frozen at entry."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from secrets import token_hex
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from models.pairs.spread import Reference
from services.core.baskets import Basket
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.funding import LONGEST_PERIOD_MS
from services.core.times import DAY_MS, MINUTE_MS, clock_ms, iso

MAX_LEGS = 10
MAX_FILLS = 1_000
MAX_NOTE_CHARACTERS = 2_000

_LARGEST_NUMBER = 1e18
_CLOCK_ERROR_MS = 10 * MINUTE_MS
_USUAL_LOSS = 0.1
_ROUNDING = 1e-9  # 0.1 + 0.2 - 0.3 of a coin is none.


def new_id() -> str:
    """A random id. It begins with a letter, so that no spreadsheet takes it for a number."""
    return f"p{token_hex(4)}"


def trade_time(bar_ms: int, interval_ms: int, typed_ms: int | None = None) -> int:
    """When a trade was made that is booked in this bar: at the time typed, or now.

    Now lies within the bar that is open, even where prices are replayed or this computer's clock is wrong.
    """
    now_ms = clock_ms()
    if typed_ms is not None and typed_ms > max(now_ms, bar_ms) + _CLOCK_ERROR_MS:
        raise UserError(f"{iso(typed_ms)} is in the future.")
    closed_ms = bar_ms + interval_ms
    return min(max(now_ms if typed_ms is None else typed_ms, closed_ms), closed_ms + interval_ms - 1)


class Levels(Struct, frozen=True):
    """Z-scores of the spread that raise an alert when crossed; None turns one off."""

    entry: float | None = 2.0
    exit: float | None = 0.5
    stop: float | None = 4.0

    def __post_init__(self) -> None:
        given = [level for level in (self.exit, self.entry, self.stop) if level is not None]
        if not all(map(math.isfinite, given)) or given != sorted(set(given)):
            raise UserError("The exit level must lie below the entry level, and both below the stop.")


class Rules(Struct, frozen=True):
    """When a position alerts. Amounts are in the quote currency; None turns a rule off."""

    levels: Levels = Levels(entry=None)
    stop_loss: float | None = None
    take_profit: float | None = None
    time_limit_ms: int | None = None

    def __post_init__(self) -> None:
        limits = {
            "stop loss": self.stop_loss,
            "profit target": self.take_profit,
            "time limit": self.time_limit_ms,
        }
        for name, limit in limits.items():
            if limit is not None and not 0 < limit < _LARGEST_NUMBER:
                raise UserError(f"The {name} must be a number above zero, not {limit:g}.")

    def with_options(self, options: Mapping[str, Any]) -> "Rules":
        """With the rules that `options` names set, as the command line and a CSV file name them."""
        levels = {name: options[f"{name}_z"] for name in ("entry", "exit", "stop") if f"{name}_z" in options}
        limits = {name: options[name] for name in ("stop_loss", "take_profit") if name in options}
        limits["time_limit_ms"] = options.get("time_limit", self.time_limit_ms)
        return replace(self, levels=replace(self.levels, **levels), **limits)


class Order(NamedTuple):
    """A trade as the user gives it."""

    asset: str
    quantity: float
    """In units of the asset; negative for a sale."""
    price: float | None = None
    """None means the close of its bar."""


class Fill(Struct, frozen=True):
    """A purchase or a sale."""

    time_ms: int
    """The bar in which it was made."""
    asset: str
    quantity: float
    """In units of the asset; negative for a sale."""
    price: float

    def __post_init__(self) -> None:
        if not (0 < abs(self.quantity) < _LARGEST_NUMBER and 0 < self.price < _LARGEST_NUMBER):
            raise UserError(f"{self.asset} needs a quantity other than zero, and a price above zero.")


class Leg(NamedTuple):
    """What the fills of one asset add up to."""

    asset: str
    quantity: float = 0.0
    """Negative for a short, and zero once it is closed."""
    entry_price: float = 0.0
    """The average price of what is held."""
    realised: float = 0.0

    def after(self, fill: Fill) -> "Leg":
        quantity = self.quantity + fill.quantity
        if self.quantity * fill.quantity >= 0:
            cost = self.quantity * self.entry_price + fill.quantity * fill.price
            return self._replace(
                quantity=quantity, entry_price=cost / quantity if self.quantity else fill.price
            )
        if abs(quantity) <= _ROUNDING * abs(self.quantity):
            quantity = 0.0
        if quantity * self.quantity < 0:
            raise UserError(
                f"The position holds {self.quantity:g} {self.asset}, so it cannot be reduced by "
                f"{abs(fill.quantity):g}. To change sides, close it and record another."
            )
        gain = (self.quantity - quantity) * (fill.price - self.entry_price)
        return self._replace(quantity=quantity, realised=self.realised + gain)

    def profit(self, prices: Mapping[str, float]) -> float:
        """The realised and open profit before costs. Without a price, the entry price stands in."""
        return self.realised + self.quantity * (prices.get(self.asset, self.entry_price) - self.entry_price)


class LegFunding(Struct, frozen=True):
    received: float
    """Negative if it was paid."""
    after_ms: int
    through_ms: int
    """The payments between these two times are counted."""
    fills: int
    """So are that many of the leg's fills."""


class FundingAccount(Struct, frozen=True):
    """A position's real funding, by asset. For any other asset and time, the flat carry stands in."""

    legs: dict[str, LegFunding] = {}

    @property
    def received(self) -> float:
        return sum((leg.received for leg in self.legs.values()), 0.0)

    def unknown_ms(self, asset: str, start_ms: int, end_ms: int) -> int:
        """How much of a stretch of time has no real funding."""
        leg = self.legs.get(asset)
        known_ms = min(end_ms, leg.through_ms + LONGEST_PERIOD_MS) - max(start_ms, leg.after_ms) if leg else 0
        return max(end_ms - start_ms, 0) - max(known_ms, 0)


NO_FUNDING = FundingAccount()


class FrozenSpread(Struct, frozen=True):
    """A position's spread as fitted at entry. It never changes, so a drifting model cannot hide a loss."""

    a: Basket
    b: Basket
    reference: Reference
    opened_z: float
    losing_side: int
    """The sign of the z-scores at which the position loses; 0 for a star."""

    @property
    def assets(self) -> tuple[str, ...]:
        return self.a.assets + self.b.assets


class Position(Struct, frozen=True, dict=True):
    """A trade of one to ten legs. Without fills, it is a starred pair."""

    id: str
    fills: tuple[Fill, ...]
    """Oldest first."""
    opened_ms: int
    """The bar at whose close it was entered."""
    recorded_ms: int
    """The newest bar when the user recorded it. What happened up to then is shown, but is not news."""
    interval_ms: int
    """Of the bars that it was recorded on."""
    spread: FrozenSpread | None = None
    """None where the legs make no spread, or had too little history for one."""
    rules: Rules = Rules()
    costs: Costs = Costs()
    note: str = ""
    revision: int = 0
    """Counts the changes of its fills and rules."""
    funding: FundingAccount = NO_FUNDING
    """As it stood when the last leg was closed. Until then it is in the position's state."""
    traded_ms: int = 0
    """When its last fill was made, as nearly as is known. Closes up to then are older than its prices."""

    def __post_init__(self) -> None:
        if not (self.fills or self.spread):
            raise UserError("A position needs at least one leg.")
        if len(self.fills) > MAX_FILLS or len(self.note) > MAX_NOTE_CHARACTERS:
            raise UserError(
                f"A position takes at most {MAX_FILLS:,} fills, and a note {MAX_NOTE_CHARACTERS:,} letters."
            )
        if any(earlier.time_ms > later.time_ms for earlier, later in pairwise(self.fills)):
            raise UserError("A fill cannot be earlier than the position's last one.")
        if len(self.legs) > MAX_LEGS:
            raise UserError(f"A position takes at most {MAX_LEGS} legs, not {len(self.legs)}.")

    @cached_property
    def holdings(self) -> tuple[tuple[int, tuple[Leg, ...]], ...]:
        """Each bar that has a fill, with the legs after it."""
        return tuple(dict(self._legs_after_each_fill()).items())

    @property
    def legs(self) -> tuple[Leg, ...]:
        """The legs after the last fill, with those that have been closed."""
        return self.holdings[-1][1] if self.fills else ()

    def legs_at(self, time_ms: int) -> tuple[Leg, ...]:
        """The legs after the fills up to that time, and at least those of the entry."""
        step = bisect_right(self.holdings, time_ms, key=lambda each: each[0]) - 1
        return self.holdings[max(step, 0)][1] if self.fills else ()

    @cached_property
    def held(self) -> tuple[Leg, ...]:
        return tuple(leg for leg in self.legs if leg.quantity)

    @property
    def is_star(self) -> bool:
        return not self.fills

    @property
    def closed_ms(self) -> int | None:
        """The bar of the fill that closed it, or None while it is open."""
        return None if self.held or self.is_star else self.fills[-1].time_ms

    @cached_property
    def assets(self) -> tuple[str, ...]:
        """Every asset that it has, or has had, a leg in."""
        return tuple(leg.asset for leg in self.legs) or (self.spread.assets if self.spread else ())

    @property
    def name(self) -> str:
        """Such as ``ETH/BTC``, or ``ARB/OP+LDO``."""
        if self.spread and set(self.spread.assets) == set(self.assets):
            return f"{self.spread.a.name}/{self.spread.b.name}"
        buys = {fill.asset: fill.quantity > 0 for fill in reversed(self.fills)}
        first = buys[self.assets[0]]
        sides = ([asset for asset in self.assets if buys[asset] is side] for side in (first, not first))
        return "/".join("+".join(side) for side in sides if side)

    @property
    def incident_prefix(self) -> str:
        """How the ids of its incidents begin."""
        return f"pair:{self.id}:"

    @cached_property
    def stake(self) -> float:
        """The most that its legs have cost together, long and short alike, even within one bar."""
        return max((_cost(legs) for _, legs in self._legs_after_each_fill()), default=0.0)

    @property
    def usual_stop_loss(self) -> float | None:
        """The default stop where no z-score can guard it: a tenth of what its legs have cost."""
        return float(f"{_USUAL_LOSS * (_cost(self.legs) or self.stake):.2g}") or None

    def costs_until(self, time_ms: int, funding: FundingAccount) -> float:
        """Fees and slippage on the fills up to that bar, and the flat carry."""
        traded = sum(abs(fill.quantity) * fill.price for fill in self.fills if fill.time_ms <= time_ms)
        return traded * self.costs.per_fill + self.flat_carry_until(time_ms, funding)

    def flat_carry_until(self, time_ms: int, funding: FundingAccount) -> float:
        """The flat carry on the entry value held up to that bar, wherever `funding` has no record."""
        ends, bar_ms = [*(start for start, _ in self.holdings[1:]), time_ms], self.interval_ms
        carried = sum(
            _cost([leg]) * funding.unknown_ms(leg.asset, start + bar_ms, min(end, time_ms) + bar_ms) / DAY_MS
            for (start, legs), end in zip(self.holdings, ends, strict=False)
            for leg in legs
        )
        return carried * self.costs.daily_carry

    def _legs_after_each_fill(self) -> Iterator[tuple[int, tuple[Leg, ...]]]:
        legs: dict[str, Leg] = {}
        for fill in self.fills:
            legs[fill.asset] = legs.get(fill.asset, Leg(fill.asset)).after(fill)
            yield fill.time_ms, tuple(legs.values())


def _cost(legs: Iterable[Leg]) -> float:
    return sum(abs(leg.quantity) * leg.entry_price for leg in legs)
