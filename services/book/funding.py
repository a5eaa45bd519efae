"""What a position's legs have received in funding, or paid."""

import numpy as np

from models.arrays import Floats, Ints
from services.book.bars import BookBars
from services.core.positions import Fill, FundingAccount, LegFunding, Position


def accrued(position: Position, account: FundingAccount, bars: BookBars, closed_ms: int) -> FundingAccount:
    """`account` with the payments up to `closed_ms`, and the fills, that it has not counted yet.

    A fill receives every later payment on its quantity, so a sale cancels what its purchase would go on
    receiving. That makes late payments and backdated fills a matter of adding what is missing.
    """
    legs = dict(account.legs)
    for asset in position.assets:
        if (paid := bars.funding_per_coin(asset)) is None:
            continue
        starts = [(fill.quantity, _made_ms(position, fill)) for fill in position.fills if fill.asset == asset]
        old = legs.get(asset)
        if old is None or (starts and paid.covers(max(old.after_ms, starts[0][1]), old.through_ms)):
            # Counted afresh while that is possible, which also takes in corrected closes.
            old = LegFunding(0.0, paid.known_after_ms, old.through_ms if old else paid.known_after_ms, 0)
        after_ms = min(old.after_ms, paid.known_after_ms)
        through_ms = max(old.through_ms, paid.newest(closed_ms))
        due = sum(size * paid.between(max(start, after_ms), through_ms) for size, start in starts)
        counted = sum(
            size * paid.between(max(start, old.after_ms), old.through_ms)
            for size, start in starts[: old.fills]
        )
        legs[asset] = LegFunding(old.received - (due - counted), after_ms, through_ms, len(starts))
    return FundingAccount(legs)


def funding_path(
    position: Position, account: FundingAccount, bars: BookBars | None, closes_ms: Ints
) -> Floats:
    """The funding received up to each of these times. What lies before the bars counts from the start."""
    path = np.zeros(len(closes_ms))
    for fill in position.fills:
        if bars and fill.asset in account.legs and (paid := bars.funding_per_coin(fill.asset)):
            start_ms, end_ms = _made_ms(position, fill), account.legs[fill.asset].through_ms
            sums = np.array(paid.sums)[
                np.searchsorted(paid.times, np.minimum(closes_ms, end_ms), side="right")
            ]
            path -= fill.quantity * (sums - paid.until(start_ms)) * (np.minimum(closes_ms, end_ms) > start_ms)
    return path + (account.received - path[-1:].sum())


def _made_ms(position: Position, fill: Fill) -> int:
    """When a fill counts as made: at its bar's close, just after any payment at that time."""
    return fill.time_ms + position.interval_ms
