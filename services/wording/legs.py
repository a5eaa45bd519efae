"""A trade's legs and costs in words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from services.core.names import listed
from services.wording.numbers import amount, rough_money

if TYPE_CHECKING:
    from services.desk.sizing import SizedLeg


def order_text(leg: "SizedLeg") -> str:
    return f"{'buy' if leg.value > 0 else 'sell'} {amount(abs(leg.quantity))} {leg.asset}"


def orders_text(legs: Sequence["SizedLeg"]) -> str:
    return ", ".join(map(order_text, legs))


def costs_text(legs: Sequence["SizedLeg"]) -> str:
    """Say what the legs cost to trade and to hold, and where the rate for holding comes from."""
    carry, flat = sum(leg.daily_carry for leg in legs), [leg.asset for leg in legs if not leg.real_funding]
    rate = "recent funding"
    if flat:
        rate = "a flat rate" if len(flat) == len(legs) else f"{rate}, and a flat rate for {listed(flat)}"
    return (
        f"Opening and closing cost {rough_money(sum(leg.fees for leg in legs))}. "
        f"Holding {'costs' if carry >= 0 else 'earns'} {rough_money(abs(carry))} a day, at {rate}."
    )


def size_warnings(legs: Sequence["SizedLeg"]) -> list[str]:
    """Name the legs that are too large for their market, or smaller than its lot."""
    large = [f"{leg.asset} ({leg.turnover_share:.0%})" for leg in legs if leg.is_large]
    small = [leg.asset for leg in legs if not leg.quantity]
    warnings = (
        large and f"A large share of a day's turnover, so expect more slippage: {listed(large)}.",
        small and f"Less than one lot: {listed(small)}.",
    )
    return [warning for warning in warnings if warning]
