"""A book's risk in words."""

from typing import TYPE_CHECKING

from models.portfolio.risk_rule import RISK_BARS
from services.core.names import listed
from services.wording.numbers import rough_money

if TYPE_CHECKING:
    from services.desk.risk import BookRisk

_NEGLIGIBLE = 1e-6


def risk_headline(risk: "BookRisk") -> str:
    return (
        f"One time in twenty, the next {RISK_BARS} bars should lose more than "
        f"{rough_money(risk.value_at_risk)}. Such losses average {rough_money(risk.track.shortfall)}."
    )


def risk_record(risk: "BookRisk") -> str:
    """Say how often past estimates for the same values were passed."""
    passed, estimates = risk.record
    if not estimates:
        return "The history is too short to check past estimates."
    return (
        f"{passed:,} of {estimates:,} past estimates for these values were passed ({passed / estimates:.1%})."
    )


def exposure_text(risk: "BookRisk") -> str:
    side = "long" if risk.market_exposure > 0 else "short"
    offset = (sum(position.gross for position in risk.positions) - risk.gross) / 2
    opening = "It"
    if offset > _NEGLIGIBLE * risk.gross:
        opening = f"With {rough_money(offset)} of longs offset by shorts in the same assets, it"
    return (
        f"{opening} holds {rough_money(risk.gross)} gross and {rough_money(risk.net, True)} net, "
        f"and moves with the market like a {side} of {rough_money(abs(risk.market_exposure))}."
    )


def what_if_text(risk: "BookRisk", asset: str, move: float) -> str:
    gain = risk.sensitivities[asset] * move
    return (
        f"If {asset} {'rises' if move > 0 else 'falls'} {100 * abs(move):g}% "
        f"and the rest move with it as usual, "
        f"the book {'gains' if gain > 0 else 'loses'} about {rough_money(abs(gain))}."
    )


def not_counted_text(risk: "BookRisk") -> str:
    """Empty where every holding is counted."""
    names = listed(risk.not_counted, 8)
    return names and f"Not counted, for want of prices: {names}. The real risk may be higher."
