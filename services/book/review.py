"""How each position stands, and the book as a whole. Imports nothing heavy."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from services.book.bars import BookBars
from services.core.book import Book, PositionState, PriceProblem
from services.core.events.book import PricedLeg, Valuation
from services.core.positions import NO_FUNDING, FundingAccount, Leg, Position
from services.core.prices import Prices

WIDEST_HEDGE = 2.0
"""A position is hedged while neither side usually moves this many times as much money as the other."""


class Condition(IntEnum):
    """What can be said of a position, mildest first. The gravest that applies is its status."""

    CLOSED = -1
    STARRED = 0
    HEDGED = 1
    OUTRIGHT = 2
    """All of its legs are on one side."""
    AT_ENTRY = 3
    AT_EXIT = 4
    AT_TARGET = 5
    WAITING = 6
    """Its bar of entry has not come, or its prices are still loading."""
    UNBALANCED = 7
    OVERDUE = 8
    PRICE_LATE = 9
    HEDGE_BROKEN = 10
    BACK_FROM_STOP = 11
    """Until the user has acknowledged the stop, or changed the position."""
    UNWATCHED = 12
    PAST_STOP = 13


_REACHED = {
    "entry": Condition.AT_ENTRY,
    "exit": Condition.AT_EXIT,
    "take_profit": Condition.AT_TARGET,
    "time_limit": Condition.OVERDUE,
    "hedge": Condition.HEDGE_BROKEN,
    "unwatched": Condition.UNWATCHED,
    "stop": Condition.PAST_STOP,
    "stop_loss": Condition.PAST_STOP,
}


@dataclass(frozen=True)
class Review:
    """An open position at the newest bar that it has been followed through, or at quotes since."""

    position: Position
    valuation: Valuation
    condition: Condition
    bar_ms: int
    problem: PriceProblem | None = None
    hedge_tested: bool = True
    """False while the bars on show are longer than those that the position was recorded on."""
    funding: FundingAccount = NO_FUNDING

    @property
    def costs(self) -> float:
        """Paid so far."""
        return self.position.costs_until(self._until_ms, self.funding)

    @property
    def has_flat_carry(self) -> bool:
        """Whether the flat rate stands in for some of its funding."""
        unfunded = any(leg.asset not in self.funding.legs for leg in self.position.held)
        return unfunded or self.position.flat_carry_until(self._until_ms, self.funding) > 0

    @property
    def _until_ms(self) -> int:
        return max(self.bar_ms, self.position.fills[-1].time_ms) if self.position.fills else self.bar_ms

    @property
    def urgency(self) -> tuple[int, float]:
        """Sorts the position in most trouble first."""
        return -self.condition, self.valuation.profit

    @property
    def realised(self) -> float:
        """With funding."""
        return sum(leg.realised for leg in self.position.legs) + self.funding.received

    @property
    def values(self) -> dict[str, float]:
        """What each leg is worth; negative for a short."""
        return {leg.asset: leg.value for leg in self.valuation.legs}


@dataclass(frozen=True)
class Totals:
    """The whole book's sums, in the quote currency. Profits are before costs."""

    open_profit: float
    realised: float
    """By closed positions, by the reductions of open ones, and in funding."""
    costs: float
    long: float
    short: float
    """As a positive amount."""

    @property
    def net_profit(self) -> float:
        return self.open_profit + self.realised - self.costs


@dataclass(frozen=True, eq=False)
class BookView:
    """All that is shown of the book, as one frozen value."""

    book: Book = field(default_factory=Book)
    reviews: tuple[Review, ...] = ()
    """Of the open positions and the stars."""
    watch_readings: Mapping[str, tuple[float | None, PriceProblem | None]] = field(default_factory=dict)
    """By id: each watch's newest value, and why it cannot be checked."""
    prices: Prices | None = None
    """Of the book's assets, as far back as they are loaded."""

    @property
    def open_funding(self) -> dict[str, FundingAccount]:
        """By id."""
        return {review.position.id: review.funding for review in self.reviews}

    @property
    def held_count(self) -> int:
        """How many positions are open, without the stars."""
        return sum(not review.position.is_star for review in self.reviews)

    @property
    def lots(self) -> Mapping[str, float]:
        return self.prices.lots if self.prices is not None else {}

    @cached_property
    def held_assets(self) -> frozenset[str]:
        return self.book.held_assets

    @cached_property
    def journal(self) -> list[Position]:
        """The closed positions, in the order in which they were closed."""
        closed = [position for position in self.book.positions if position.closed_ms is not None]
        return sorted(closed, key=lambda position: position.closed_ms or 0)

    @cached_property
    def exposure(self) -> dict[str, float]:
        return net_exposure(review.valuation for review in self.reviews)

    @cached_property
    def totals(self) -> Totals:
        values = [value for review in self.reviews for value in review.values.values()]
        results = [result(position) for position in self.journal]
        return Totals(
            open_profit=sum(review.valuation.profit - review.realised for review in self.reviews),
            realised=sum(review.realised for review in self.reviews) + sum(profit for profit, _ in results),
            costs=sum(review.costs for review in self.reviews) + sum(costs for _, costs in results),
            long=sum(value for value in values if value > 0),
            short=-sum(value for value in values if value < 0),
        )


def net_exposure(valuations: Iterable[Valuation]) -> dict[str, float]:
    """The net value held of each asset, the largest first."""
    net: dict[str, float] = defaultdict(float)
    for valued in valuations:
        for leg in valued.legs:
            net[leg.asset] += leg.value
    return dict(sorted(net.items(), key=lambda item: -abs(item[1])))


def result(closed: Position) -> tuple[float, float]:
    """A closed position's profit with funding and before costs, and its costs."""
    profit = sum(leg.realised for leg in closed.legs) + closed.funding.received
    return profit, closed.costs_until(closed.fills[-1].time_ms, closed.funding)


def closed_review(closed: Position) -> Review:
    """A trade of the journal as it stood at its last fill, so that it can be shown as an open one is."""
    valued = Valuation(closed.id, closed.name, (), result(closed)[0], None, closed.funding.received)
    return Review(closed, valued, Condition.CLOSED, closed.fills[-1].time_ms, funding=closed.funding)


def valuation(position: Position, state: PositionState, until_ms: int | None = None) -> Valuation:
    """Value a position at the state's prices, after all its fills or those up to `until_ms`."""
    legs = position.legs if until_ms is None else position.legs_at(until_ms)
    priced = tuple(
        PricedLeg(leg.asset, leg.quantity, leg.entry_price, state.prices.get(leg.asset, leg.entry_price))
        for leg in legs
        if leg.quantity
    )
    return Valuation(
        position.id, position.name, priced, profit_of(legs, state), state.z, state.funding.received
    )


def profit_of(legs: Iterable[Leg], state: PositionState) -> float:
    """Open and realised at the state's prices, with funding and before costs."""
    return sum(leg.profit(state.prices) for leg in legs) + state.funding.received


def review(
    position: Position, state: PositionState, bars: BookBars | None, acknowledged: Collection[str] = ()
) -> Review:
    """Work out a position's status from its state. `bars` is None until any have loaded."""
    bars = bars if bars and bars.covers(position.assets, state) else None
    valued = valuation(position, state)
    conditions = [_REACHED[rule] for rule, latch in state.latches.items() if latch.reached and latch.incident]
    conditions.append(Condition.STARRED if position.is_star else _balance(position, valued))
    if state.stop_incident and state.stop_incident not in acknowledged:
        conditions.append(Condition.BACK_FROM_STOP)
    if bars is None or bars.through_ms + bars.prices.interval_ms <= position.opened_ms:
        conditions.append(Condition.WAITING)
    elif state.silent_bars or bars.through_ms + bars.prices.interval_ms > state.closed_ms:
        conditions.append(Condition.PRICE_LATE)
    tested = bars is None or bars.prices.interval_ms <= position.interval_ms or position.spread is None
    return Review(position, valued, max(conditions), state.bar_ms, state.problem, tested, state.funding)


def _balance(position: Position, valued: Valuation) -> Condition:
    """Whether the sizes really held offset each other."""
    values = {leg.asset: leg.value for leg in valued.legs}
    spread = position.spread
    if spread and set(values) == set(spread.assets):
        relation = spread.reference.relation
        a = relation.size_a * sum(values[asset] for asset in spread.a.assets)
        b = relation.size_b * sum(values[asset] for asset in spread.b.assets)
        b = b if relation.slope > 0 else -b
    else:
        a = sum(max(value, 0) for value in values.values())
        b = sum(min(value, 0) for value in values.values())
    if a * b >= 0:
        return Condition.OUTRIGHT
    return Condition.HEDGED if 1 / WIDEST_HEDGE <= -a / b <= WIDEST_HEDGE else Condition.UNBALANCED
