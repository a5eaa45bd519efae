"""Compares an asset with its neighbours, on the closes alone, and chooses the symptoms for its alert."""

from typing import Any, NamedTuple, cast

import numpy as np

from models.alarm.diagnosis import SHORTEST_SPAN, Change, Comparison, compare, likeliest_span, new_link
from models.arrays import Floats, Ints
from models.median import row_medians
from models.outlook.outcomes import TROUBLE
from services.core.events.market import Symptom
from services.engine.history import History, Standing

EARLIER_BARS, LONGEST_SPAN = 168, 36
CLEAR_STRENGTH = 3.5
_REVIEW_BARS = 24
# Changes weaker than this are within what calm assets show.
_IN_LINE_STRENGTH = 4.5
_MARKET_ADVANTAGE = 3.0
_NAMED_NEIGHBOURS, _FEWEST_SHARED = 2, 0.75


class Diagnosis(NamedTuple):
    """What changed in the last `bars`, compared with the `earlier_bars`."""

    since_ms: int
    """The opening of the first changed bar."""
    bars: int
    earlier_bars: int
    symptoms: tuple[Symptom, ...]
    strength: float
    """Of the strongest symptom."""
    neighbours: tuple[str, ...]
    """Empty where the asset is compared with the market."""


class _Returns(NamedTuple):
    """Log returns between the bars in which an asset and its neighbours all have a close."""

    rows: Ints
    """Those bars: one more than there are returns."""
    asset: Floats
    neighbours: Floats
    """Their mean; or without neighbours, the median of all other assets."""
    table: Floats
    """(returns, assets), with NaN for holes."""


def diagnose(history: History, row: int, asset: int, weights: Floats, loud: bool) -> Diagnosis:
    """What has changed, as of `row`. `weights` are those of the other assets in predicting this one."""
    # A neighbour that is in worse trouble would make this asset look as if it had moved.
    weights = np.where(history.risk[row] > np.fmax(history.risk[row, asset], TROUBLE), 0.0, weights)
    history = history[max(row - EARLIER_BARS - LONGEST_SPAN, 0) : row + 1].repaired()
    rows = _series_rows(history, len(history) - 1, asset, len(history))
    found = _against(history, rows, asset, _neighbours(history, rows, weights), loud)
    if not (loud and found.neighbours):
        return found
    # Where a whole sector takes off, the cost shows against the market and not against the neighbours.
    wider = _against(history, rows, asset, [], loud, links=False)
    return wider if wider.strength > _MARKET_ADVANTAGE * found.strength else found


def _against(
    history: History, rows: Ints, asset: int, neighbours: list[int], loud: bool, links: bool = True
) -> Diagnosis:
    """Compare with these neighbours, or without any, with the market. `links` also seeks a new link."""
    returns = _returns(history, rows, asset, neighbours)
    longest = max(min(LONGEST_SPAN, len(returns.asset) // 2), 1)
    span = likeliest_span(returns.asset, returns.neighbours, longest)
    found = compare(returns.asset, returns.neighbours, span)
    # A new link is hard to see against the old neighbours, so where it is the main change it sets the onset.
    link = _new_link(returns.table, asset, longest) if links else None
    if link and link[1].strength > max(each.strength for each in found):
        span = link[0]
        found = [*compare(returns.asset, returns.neighbours, span), link[1]]
    # Keeping closer to the neighbours is no reason to expect a cost.
    found = [
        each for each in found if not (loud and each.change is Change.SPREAD and each.after < each.before)
    ]
    told = _choose(found)
    symptoms = tuple(
        Symptom(
            cast(Any, each.change.name.lower()),
            each.before,
            each.after,
            history.assets[each.partner] if each.change is Change.LINK else None,
        )
        for each in told
    )
    return Diagnosis(
        since_ms=int(history.times[returns.rows[-span - 1] + 1]),
        bars=span,
        earlier_bars=len(returns.asset) - span,
        symptoms=symptoms,
        strength=max(each.strength for each in told),
        neighbours=tuple(history.assets[other] for other in neighbours),
    )


def has_recovered(history: History, row: int, asset: int, weights: Floats, onset: int) -> bool | None:
    """The one rule for recovery: the last bars agree with those before the onset. None without prices."""
    first = max(onset - EARLIER_BARS - 1, 0)
    history, row, onset = history[first : row + 1].repaired(), row - first, onset - first
    lately = _series_rows(history, row, asset, _REVIEW_BARS)
    neighbours = _neighbours(history, lately, weights)
    before = _returns(
        history, _series_rows(history, max(onset - 1, 0), asset, EARLIER_BARS), asset, neighbours
    )
    now = _returns(history, lately, asset, neighbours)
    if min(len(now.asset), len(before.asset)) < _REVIEW_BARS / 3:
        return None
    span, returns = len(now.asset), np.append(before.asset, now.asset)
    found = compare(returns, np.append(before.neighbours, now.neighbours), span)
    if max(each.strength for each in found) >= _IN_LINE_STRENGTH:
        return False
    link = _new_link(np.vstack([before.table, now.table]), asset, span, shortest=span)
    return link is None or link[1].strength < _IN_LINE_STRENGTH


def _choose(found: list[Comparison]) -> list[Comparison]:
    """The plainest clear change and the strongest other; or without a clear one, the strongest."""
    by_strength = sorted(found, key=lambda each: -each.strength)
    clear = [each for each in by_strength if each.strength >= CLEAR_STRENGTH]
    if not clear:
        return by_strength[:1]
    first = min(clear, key=lambda each: each.change.value)
    # A gap that has just opened is a wider spread as well, which adds nothing.
    implied = {first.change, Change.SPREAD} if first.change is Change.LEVEL else {first.change}
    return [first, *(each for each in clear if each.change not in implied)][:2]


def _series_rows(history: History, last: int, asset: int, bars: int) -> Ints:
    """The rows, from `bars` before `last` up to it, in which the asset's present series has a live close."""
    first = max(last - bars, 0)
    standing = history.standing[first : last + 1, asset]
    live = (history.closes[first : last + 1, asset] > 0) & (standing != Standing.FROZEN.value)
    live[: np.flatnonzero(standing == Standing.NEW_SERIES.value).max(initial=0)] = False
    return first + np.flatnonzero(live)


def _neighbours(history: History, rows: Ints, weights: Floats) -> list[int]:
    """The assets of most weight that have a live close in the last of these rows, and in most others."""
    if not len(rows):
        return []
    live = (history.closes[rows] > 0) & (history.standing[rows] != Standing.FROZEN.value)
    restarted = (history.standing[rows[0] : rows[-1] + 1] == Standing.NEW_SERIES.value).any(axis=0)
    usable = live[-1] & (live.mean(axis=0) >= _FEWEST_SHARED) & ~restarted & (weights > 0)
    strongest = np.argsort(-weights, kind="stable")
    return strongest[usable[strongest]][:_NAMED_NEIGHBOURS].tolist()


def _returns(history: History, rows: Ints, asset: int, neighbours: list[int]) -> _Returns:
    rows = rows[(history.closes[rows][:, neighbours] > 0).all(axis=1)]
    table = np.diff(np.log(history.closes[rows]), axis=0)
    others = table[:, neighbours] if neighbours else np.delete(table, asset, axis=1)
    return _Returns(rows, table[:, asset], row_medians(others), table)


def _new_link(
    table: Floats, asset: int, longest: int, shortest: int = SHORTEST_SPAN
) -> tuple[int, Comparison] | None:
    """`new_link` among the columns of these returns that have no holes."""
    columns = np.flatnonzero(~np.isnan(table).any(axis=0)).tolist()
    own = table[:, columns] - row_medians(table)[:, None]
    if not (found := new_link(own, columns.index(asset), longest, shortest)):
        return None
    span, link = found
    return span, link._replace(partner=columns[link.partner])
