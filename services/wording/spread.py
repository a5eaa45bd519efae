"""A pair's spread and trade as text, for the Pair page and the `pair` command alike."""

import numpy as np

from services.desk.figures import SpreadPaths, Ticket
from services.desk.verdict import Spread
from services.wording.numbers import amount, figure


def ticket_odds(ticket: Ticket) -> str:
    gain = "A move back to the mean earns" if ticket.trusted else "Do not count on a move back, worth"
    return f"{gain} {ticket.move_back:.2%}; a round trip costs {ticket.round_trip:.2%}."


def ticket_orders(ticket: Ticket) -> str:
    legs = zip(ticket.quantities, (ticket.a, ticket.b), strict=True)
    return ", ".join(f"{'buy' if size > 0 else 'sell'} {amount(abs(size))} {name}" for size, name in legs)


def spread_facts(spread: Spread, paths: SpreadPaths, partial: float) -> dict[str, str]:
    """Figures as text, by label. `partial` is NaN where the network does not hold both legs."""
    return {
        "Z-score": f"{spread.z:+.2f}",
        "Spread": f"{spread.z * spread.reference.spread_sd:+.2%}",
        "Hedge ratio": f"{spread.reference.hedge_ratio:.3f}",
        "Kalman ratio": figure(paths.kalman_hedge_ratio[-1], ".3f"),
        "Half-life": f"{spread.half_life:,.1f} bars" if np.isfinite(spread.half_life) else "none",
        "Hurst": figure(paths.hurst, ".2f"),
        "Engle-Granger": figure(spread.coint_stat, ".2f"),
        "p-value": "< 0.001" if spread.coint_p < 0.001 else figure(spread.coint_p, ".3f"),
        "Recent corr.": figure(paths.rolling_correlation[-1], "+.2f"),
        "Partial corr.": "no link" if partial == 0 else figure(partial, "+.2f"),
    }
