"""The words for what was left out of prices, or adjusted."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from services.core.events import market
from services.core.names import listed
from services.core.times import to_datetime

if TYPE_CHECKING:
    from services.engine.quality import Repair

_MOST_TOLD = 3


def repair_notes(repairs: Sequence["Repair"]) -> list[str]:
    """For a report: the latest repairs in full, and the assets of the rest."""
    notes = [_repair_words(*repair) for repair in repairs[-_MOST_TOLD:]]
    if earlier := repairs[:-_MOST_TOLD]:
        names = listed(sorted({repair.asset for repair in earlier}), 12)
        notes.append(f"Earlier bad closes, splits and new series: {len(earlier):,}, in {names}.")
    return notes


def _repair_words(
    time_ms: int, asset: str, event: market.BadClose | market.Split | market.ScaleChanged
) -> str:
    when = f"{to_datetime(time_ms):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    match event:
        case market.BadClose():
            return f"{asset}'s close on {when} is left out as a bad one: {bad_close_words(event)}."
        case market.Split():
            return f"On {when}, {asset} {split_words(event)}. Its earlier prices are adjusted."
        case market.ScaleChanged():
            return (
                f"On {when}, {asset} jumped to {ratio_text(event.ratio)} times its price, and starts afresh."
            )


def bad_close_words(event: market.BadClose) -> str:
    return f"it jumped and came straight back, at {ratio_text(event.ratio)} times the next close"


def split_words(event: market.Split) -> str:
    new, old = Fraction(event.shares).limit_denominator(100).as_integer_ratio()
    move = f"fell to about {old}/{new} of" if new > old else f"rose to about {old / new:g} times"
    return f"{move} its price in one bar, as in a {new}-for-{old} split"


def ratio_text(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
