"""The sequential test for a break in how one leg's returns follow the other's.

The residual of a regression through the origin is standardised and fed to the CUSUMs of `models.alarm.cusum`.
The largest of them is the evidence.
"""

from typing import NamedTuple

import numpy as np

from models.alarm.cusum import CUSUMS, advance_cusums
from models.arrays import Floats, Ints, Mask
from models.compiled import kernel
from models.pairs.spread import Relation, complete_rows

BREAK_EVIDENCE = 8.0
"""The log-likelihood ratio at which a relation counts as broken."""
RECOVERY_BARS = 48
"""A break is over once the evidence has stayed under half of that for this many bars."""

# A cap lets the evidence fall again soon after the relation returns.
_MOST_EVIDENCE = 2 * BREAK_EVIDENCE
# A leg's volatility is a moving average of its absolute returns, as a multiple of their usual size.
_VOLATILITY_GAIN = 0.15
_ORDINARY_VOLATILITY = 1.25
_LARGEST_RETURN = 4.0
"""In mean absolute returns. Larger bars are scaled down to it when a relation is fitted."""
_SD_PER_MEAN_SIZE = np.sqrt(np.pi / 2)
_FEWEST_RETURNS = 20
# Places in the test's state. The CUSUMs fill the rest of it.
_VOLATILITY_A, _VOLATILITY_B, _WAS_STALE, _CLIMBING_BARS, _QUIET_BARS, _BROKEN_BARS, _SUMS = range(7)


class RelationTest(NamedTuple):
    """The test's result after each bar."""

    evidence: Floats
    broken_bars: Ints
    """How many bars the break has lasted, from its estimated onset; 0 while the relation holds."""


def fit_relation(returns: Floats) -> Relation | None:
    """From (bars, 2) log returns with NaN for faults; None where too few bars moved both legs."""
    fitted = _fit(*np.array(returns.T, dtype=np.float64, order="C"))
    return None if np.isnan(fitted[0]) else Relation(*fitted)


@kernel
def _fit(a: Floats, b: Floats) -> tuple[float, float, float, float]:
    """The fields of a `Relation`, or NaN."""
    moves_a, moves_b, count, was_stale = np.empty(len(a)), np.empty(len(a)), 0, False
    for bar in range(len(a)):
        stale = a[bar] == 0 or b[bar] == 0
        moves_a[count], moves_b[count] = a[bar], b[bar]
        count += not (np.isnan(a[bar]) or np.isnan(b[bar]) or stale or was_stale)
        was_stale = stale
    if count < _FEWEST_RETURNS:
        return np.nan, np.nan, np.nan, np.nan
    a, b = moves_a[:count], moves_b[:count]
    size_a, size_b = np.abs(a).mean(), np.abs(b).mean()
    clipping = np.maximum(np.maximum(np.abs(a) / size_a, np.abs(b) / size_b) / _LARGEST_RETURN, 1)
    a /= clipping
    b /= clipping
    slope = float((a @ b) / (b @ b))
    return slope, max(_SD_PER_MEAN_SIZE * np.abs(a - slope * b).mean(), size_a * 1e-6), size_a, size_b


def broken_pairs(returns: Floats, a: Ints, b: Ints, bars: Ints, tested_bars: int) -> Mask:
    """Which pairs of columns of (bars, assets) log returns are broken at the last row.

    Each is fitted on its newest `bars` rows, less the `tested_bars` that it is then tested on.
    """
    rows = np.array(returns.T, dtype=np.float64, order="C")
    a, b, bars = np.array([a, b, bars], np.int64)
    return _broken(rows, a, b, bars, tested_bars, fresh_state())


@kernel
def _broken(returns: Floats, a: Ints, b: Ints, bars: Ints, tested_bars: int, fresh: Floats) -> Mask:
    broken, tested = np.zeros(len(a), np.bool_), np.empty((tested_bars, 2))
    for pair in range(len(a)):
        first, second = returns[a[pair], -bars[pair] :], returns[b[pair], -bars[pair] :]
        slope, noise, size_a, size_b = _fit(first[:-tested_bars], second[:-tested_bars])
        if not np.isnan(slope):
            tested[:, 0], tested[:, 1] = first[-tested_bars:], second[-tested_bars:]
            broken[pair] = _advance(fresh.copy(), tested, slope, noise, size_a, size_b).broken_bars[-1] > 0
    return broken


def fresh_state() -> Floats:
    """The state of a test that has seen no bar."""
    state = np.zeros(_SUMS + len(CUSUMS))
    state[[_VOLATILITY_A, _VOLATILITY_B]] = 1
    return state


def follow_relation(returns: Floats, relation: Relation, state: Floats | None = None) -> RelationTest:
    """Test each row of (bars, 2) log returns. `state` carries the test from call to call."""
    return _advance(
        fresh_state() if state is None else state,
        np.array(returns, dtype=np.float64, order="C"),
        relation.slope,
        relation.noise,
        relation.size_a,
        relation.size_b,
    )


@kernel
def _advance(
    state: Floats, returns: Floats, slope: float, noise: float, size_a: float, size_b: float
) -> RelationTest:
    evidence, broken_bars = np.empty(len(returns)), np.empty(len(returns), np.int64)
    sums = state[_SUMS:]
    for bar in range(len(returns)):
        a, b = returns[bar, 0], returns[bar, 1]
        # A price that stands still and then catches up says nothing about the relation.
        stale = a == 0 or b == 0
        # Each leg is tested alone: reordered sums would make `isfinite(a + b)` always true.
        if not (np.isnan(a) or np.isnan(b)) and not stale and not state[_WAS_STALE]:
            state[_VOLATILITY_A] += _VOLATILITY_GAIN * (abs(a) / size_a - state[_VOLATILITY_A])
            state[_VOLATILITY_B] += _VOLATILITY_GAIN * (abs(b) / size_b - state[_VOLATILITY_B])
            # Only where both legs are more volatile than usual is it the market, and more noise is expected.
            shared_volatility = min(state[_VOLATILITY_A], state[_VOLATILITY_B])
            unit = noise * max(1.0, shared_volatility / _ORDINARY_VOLATILITY)
            advance_cusums(sums, (a - slope * b) / unit, slope * b / unit)
            sums[:] = np.minimum(sums, _MOST_EVIDENCE)
        state[_WAS_STALE] = stale
        evidence[bar] = sums.max()
        broken_bars[bar] = _follow_break(state, evidence[bar])
    return RelationTest(evidence, broken_bars)


@kernel
def _follow_break(state: Floats, evidence: float) -> int:
    """Update and return the length of the break, from where the evidence last began to climb."""
    state[_CLIMBING_BARS] = state[_CLIMBING_BARS] + 1 if evidence >= BREAK_EVIDENCE / 4 else 0
    state[_QUIET_BARS] = state[_QUIET_BARS] + 1 if evidence < BREAK_EVIDENCE / 2 else 0
    if evidence >= BREAK_EVIDENCE:
        state[_BROKEN_BARS] = state[_CLIMBING_BARS]
    elif state[_BROKEN_BARS] > 0:
        state[_BROKEN_BARS] = state[_BROKEN_BARS] + 1 if state[_QUIET_BARS] < RECOVERY_BARS else 0
    return int(state[_BROKEN_BARS])


def relation_change(returns: Floats, relation: Relation) -> tuple[float, float]:
    """The slope of (bars, 2) log returns, and the size of their unhedged moves as a multiple of usual."""
    a, b = returns[complete_rows(returns)].T
    slope = a @ b / (b @ b) if b.any() else relation.slope
    noise = np.sqrt(np.sum((a - relation.slope * b) ** 2) / max(len(a), 1))
    return float(slope), float(noise / relation.noise)
