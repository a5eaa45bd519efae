"""A pair's spread and trade as text, for the Pair page and the `pair` command alike."""

from models.pairs.odds import HORIZON_BARS, TARGET_Z
from services.desk.figures import SpreadPaths
from services.desk.tickets import Odds
from services.desk.verdict import Spread
from services.wording.numbers import figure, rough_money


def chances_text(odds: Odds) -> str:
    return (
        f"Within {HORIZON_BARS} bars, the target (z {TARGET_Z:g}) "
        f"comes first {odds.p_target:.0%} of the time, for {rough_money(odds.at_target, True)} after costs. "
        f"The stop (z {odds.stop_z:.1f}) comes first {odds.p_stop:.0%} of the time, "
        f"for {rough_money(odds.at_stop, True)}."
    )


def odds_summary(odds: Odds) -> str:
    """The chances and the record in brief."""
    record = "A clear gain" if odds.clear_gain else "A clear loss" if odds.clear_loss else "No clear gain"
    return (
        f"Target first {odds.p_target:.0%} ({rough_money(odds.at_target, True)}), "
        f"stop first {odds.p_stop:.0%} ({rough_money(odds.at_stop, True)}). "
        f"{record} on record."
    )


def record_text(odds: Odds) -> str:
    """Say what similar trades really earned, and whether that is clearly a gain or a loss."""
    caution = ": clearly a loss" if odds.clear_loss else "" if odds.clear_gain else ": not clearly above zero"
    return (
        f"At this size, {odds.similar_trades:,} similar trades on hourly coins made "
        f"{rough_money(odds.similar_result, True)} ± {rough_money(odds.similar_margin)} "
        f"on average after costs{caution}."
    )


def spread_facts(spread: Spread, paths: SpreadPaths, partial: float) -> dict[str, str]:
    """Figures as text, by label. `partial` is NaN where the network does not hold both legs."""
    return {
        "Z-score": f"{spread.z:+.2f}",
        "Spread": f"{spread.z * spread.reference.spread_sd:+.2%}",
        "Hedge ratio": f"{spread.reference.hedge_ratio:.3f}",
        "Kalman ratio": figure(paths.kalman_hedge_ratio[-1], ".3f"),
        "Return slope": f"{spread.reference.relation.slope:.3f}",
        "Hurst": figure(paths.hurst, ".2f"),
        "Engle-Granger": figure(spread.coint_stat, ".2f"),
        "p-value": "< 0.001" if spread.coint_p < 0.001 else figure(spread.coint_p, ".3f"),
        "Recent corr.": figure(paths.rolling_correlation[-1], "+.2f"),
        "Partial corr.": "no link" if partial == 0 else figure(partial, "+.2f"),
    }
