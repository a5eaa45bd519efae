"""The one rule for when a level alerts, and when it may alert again."""

from services.core.book import Latch, WatchState

REST_BARS = 12
"""How long after its alert a level stays latched, at the least."""


def is_newly_reached(
    state: WatchState, rule: str, level: float, overshoot: float, incident: str | None
) -> bool:
    """Latch `rule` if it is met and was not latched. It is met where `overshoot` is zero or more."""
    if latch := state.latches.get(rule):
        latch.reached = overshoot >= 0
    elif overshoot >= 0:
        state.latches[rule] = Latch(incident, level, state.bars)
        return incident is not None
    return False


def release(state: WatchState, rule: str, overshoot: float, margin: float) -> Latch | None:
    """Unlatch `rule` once it has rested and is `margin` away. One that never alerted only has to be left."""
    latch = state.latches.get(rule)
    if latch is None or overshoot >= 0:
        return None
    if latch.incident is None or (overshoot <= -margin and state.bars - latch.bar > REST_BARS):
        return state.latches.pop(rule)
    return None
