"""A backtest's settings and results in words."""

from typing import TYPE_CHECKING

from services.core.costs import Costs
from services.core.names import listed
from services.desk.plan import Plan

if TYPE_CHECKING:
    from services.desk.results import Variant

FIGURES = {
    "net_return": ("Net", "+.1%"),
    "lowest_net_return": ("Worst start", "+.1%"),
    "highest_net_return": ("Best start", "+.1%"),
    "sharpe": ("Sharpe", ".2f"),
    "lowest_sharpe": ("Worst", ".2f"),
    "highest_sharpe": ("Best", ".2f"),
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


def result_word(variant: "Variant") -> str:
    return ("unclear", "gain", "loss")[variant.clear_sign] if variant.trades else "no trades"


def plan_terms(plan: Plan, real_funding: bool) -> str:
    """State the settings. `real_funding` says that the prices come with some."""
    levels = {"in": plan.levels.entry, "out": plan.levels.exit, "stop": plan.levels.stop}
    rule = [f"{name} at z {level:g}" for name, level in levels.items() if level is not None]
    rule += [f"at most {plan.time_limit_bars:,} bars"] if plan.time_limit_bars else []
    traded = "/".join(plan.pair) if plan.pair else f"Up to {plan.pairs} pairs"
    return (
        f"{traded}: {', '.join(rule)}. "
        f"Formed on {plan.formation_bars:,} bars and traded for {plan.trading_bars:,}; "
        f"{cost_terms(plan.costs)}"
        f"{' where no real funding is on record' if real_funding else ' as a flat rate'}."
    )


def conclusion(variants: list["Variant"]) -> str:
    """Say which variants gained or lost by more than noise."""
    if not any(variant.trades for variant in variants):
        return "No trade was found."
    starts = len(variants[0].equities)
    gains, losses = ([f'"{variant_name(v)}"' for v in variants if v.clear_sign == sign] for sign in (1, -1))
    over = f"over {starts} staggered starts" if starts > 1 else "from one start"
    words = f"After costs and {over}, " + (
        f"{listed(gains)} gained by more than noise." if gains else "no gain stands clear of the noise."
    )
    return f"{words} There is a clear loss in {listed(losses)}." if losses else words
