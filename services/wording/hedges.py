"""A hedge in words."""

import math
from collections.abc import Collection

from models.portfolio.risk_rule import RISK_BARS
from services.core.names import listed
from services.desk.hedges import Hedge, Unfit

_WORTHLESS = 0.97
_CAUSES = {
    Unfit.NO_PRICES: "with too few prices",
    Unfit.PEGGED: "as pegged",
    Unfit.THIN: "as thin",
    Unfit.BROKEN: "as broken from the rest",
}


def hedge_headline(hedge: Hedge) -> str:
    """Say how much of the risk such a hedge removed on later bars."""
    if not hedge.orders:
        return "No asset that may be used moves with it closely enough to hedge it."
    if hedge.risk is None or not hedge.risk.unhedged:
        return "The history is too short to try this hedge on later bars."
    left = hedge.risk.hedged / hedge.risk.unhedged
    if left > _WORTHLESS:
        return f"Not worth its cost: on later bars, a hedge like this left {left:.0%} of the risk."
    return f"On later bars, a hedge like this removed {1 - left:.0%} of the risk."


def risks_compared(hedge: Hedge) -> dict[str, float]:
    """The risk left by each alternative, under its title."""
    if (risk := hedge.risk) is None:
        return {}
    risks = {
        "No hedge": risk.unhedged,
        f"{hedge.benchmark} alone": risk.benchmark,
        f"Best leg of the time (now {hedge.single or 'none'})": risk.single,
        "This hedge": risk.hedged,
    }
    return {title: size for title, size in risks.items() if math.isfinite(size)}


def trial_text(bars: int) -> str:
    return (
        f"Risk is the standard deviation of {RISK_BARS} bars' result over the last {bars:,} bars, "
        "with each hedge chosen on earlier bars alone."
    )


def left_out_notes(left_out: dict[Unfit, list[str]]) -> list[str]:
    return [f"Left out {_CAUSES[why]}: {listed(names, 8)}." for why, names in left_out.items()]


def trouble_warnings(names: Collection[str]) -> list[str]:
    """For hedged assets with an open loud incident."""
    said = f"Hedges on {listed(sorted(names), 8)} are at risk now, so expect more risk left than this."
    return [said] if names else []


def excluded_note(names: Collection[str]) -> str:
    return f"Left out by you, or for an open alert: {listed(sorted(names), 8)}." if names else ""
