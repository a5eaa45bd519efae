"""A backtest's settings and results in words."""

from typing import TYPE_CHECKING

import numpy as np

from services.core.costs import Costs
from services.desk.plan import Plan

if TYPE_CHECKING:
    from services.desk.backtest import Variant

FIGURES = {
    "net_return": ("Net", "+.1%"),
    "sharpe": ("Sharpe", ".2f"),
    "max_drawdown": ("Drawdown", "z.1%"),
    "trades": ("Trades", ",d"),
    "win_rate": ("Won", ".0%"),
    "costs_paid": ("Costs", ".1%"),
}
"""Each figure's title and format."""


def variant_name(variant: "Variant") -> str:
    return f"{variant.rule}, standing aside" if variant.stands_aside else variant.rule


def cost_terms(costs: Costs) -> str:
    return (
        f"fee {100 * costs.fee:g}% and slippage {100 * costs.slippage:g}% a fill, "
        f"carry {100 * costs.daily_carry:g}% a day"
    )


def plan_terms(plan: Plan) -> str:
    periods = f"Formed on {plan.formation_bars:,} bars and traded for {plan.trading_bars:,}"
    return f"{periods}; {cost_terms(plan.costs)}."


def conclusion(variants: list["Variant"]) -> str:
    """Say how many variants made money, and what standing aside did."""
    if not any(variant.trades for variant in variants):
        return "Neither rule found a trade."
    winners = sum(variant.equity[-1] > 1 for variant in variants)
    made = (
        "None of the four variants",
        "One of four variants",
        "Two of four variants",
        "Three of four variants",
    )
    words = [f"{(*made, 'All four variants')[winners]} made money after costs."]
    effects = []
    for plain, aside in zip(variants[::2], variants[1::2], strict=True):
        gain = np.sign(round(aside.equity[-1] - plain.equity[-1], 4))
        effects.append(f"{('did not change', 'helped', 'hurt')[int(gain)]} the {plain.rule} rule")
    return " ".join([*words, f"Standing aside {' and '.join(effects)}."])
