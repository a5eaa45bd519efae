"""What the network shows at one bar, apart from where it is on the screen."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.graph.links import link_ends, neighbours, strongest
from ui.base.legend import ALARM_WORDS
from ui.base.theme import heat_levels

STRENGTH_STEPS = (0.025, 0.05, 0.1, 0.2)
"""Partial correlations at which a link is drawn one step bolder."""
_MAIN_USUAL, _MAIN_RECENT = 4, 1
_KEPT_SHARE = 0.5
"""A link that keeps less of its strength counts as lost."""


class Mode(Enum):
    REFERENCE = "Reference"
    RECENT = "Recent"
    CHANGE = "Change"


class Stroke(IntEnum):
    TOGETHER = 0
    OPPOSITE = 1
    LOST = 2
    GAINED = 3


@dataclass(frozen=True, eq=False)
class Scene:
    names: tuple[str, ...]
    mode: Mode
    heat: Ints
    """(nodes,) from `heat_levels`."""
    broken: Mask
    chosen: tuple[int, ...]
    """The selected node, then its partner."""
    lit: Mask
    """The nodes that the selection does not dim."""
    ends: Ints
    """(links, 2)"""
    strokes: Ints
    strengths: Ints
    """(links,) from 0 to `len(STRENGTH_STEPS)`."""
    bright: Mask
    """The links that the selection does not dim."""
    label_order: Ints
    held: Mask
    scale_words: tuple[str, str, str]


def make_scene(
    names: tuple[str, ...],
    networks: tuple[Floats, Floats],
    alarm: Floats,
    mode: Mode = Mode.REFERENCE,
    per_node: int = 3,
    chosen: Sequence[int] = (),
    broken: Collection[str] = (),
    held: Collection[str] = (),
    scale_words: tuple[str, str, str] = ALARM_WORDS,
) -> Scene:
    """`networks` are the reference and the recent partial correlations.

    `alarm` colours the nodes, from 0 to 2 on the scale of `scale_words`. The `broken` ones get a red ring.
    """
    before, after = networks
    is_broken = np.array([name in broken for name in names])
    is_held = np.array([name in held for name in names])
    weights: Floats
    if mode == Mode.CHANGE:
        # Few bars give larger links, so new ones would crowd out the lost ones in a common ranking.
        weights, half = after - before, (per_node + 1) // 2
        fell = weights * before < 0
        kept = strongest(weights * fell, half) | strongest(weights * ~fell, max(per_node - half, 1))
    else:
        weights = before if mode == Mode.REFERENCE else after
        kept = strongest(weights, per_node)
    for node in chosen[:1]:
        kept[node] = kept[:, node] = weights[node] != 0
    # More than a pair is a basket or a hedge, which is lit up by itself.
    group = list(chosen) if len(chosen) > 2 else []
    kept[np.ix_(group, group)] = weights[np.ix_(group, group)] != 0
    marked = _mark_changes(before, after, is_broken)
    ends = link_ends(kept | marked)
    at = tuple(ends.T)
    changes = marked[at] | (mode == Mode.CHANGE)
    sizes = np.abs(np.where(changes, after[at] - before[at], weights[at]))
    weaker = (after[at] - before[at]) * before[at] < 0
    strokes = np.where(changes, np.where(weaker, Stroke.LOST, Stroke.GAINED), weights[at] < 0)

    bright, lit = np.ones(len(ends), bool), np.ones(len(names), bool)
    urgency = np.where(np.nan_to_num(alarm) >= 1, 1, 0) + 2.0 * is_broken + 1.5 * is_held - np.isnan(alarm)
    if chosen:
        bright = np.asarray(np.isin(ends, group).all(axis=1) if group else (ends == chosen[0]).any(axis=1))
        lit = np.isin(np.arange(len(names)), [*ends[bright].ravel(), *chosen]) | is_broken
        urgency += np.abs(weights[chosen[0]])
        urgency[list(chosen)] += 4
    strengths = np.searchsorted(STRENGTH_STEPS, sizes)
    order = np.argsort(-urgency, kind="stable")
    heat = heat_levels(alarm / 2)
    return Scene(
        names,
        mode,
        heat,
        is_broken,
        tuple(chosen),
        lit,
        ends,
        strokes,
        strengths,
        bright,
        order,
        is_held,
        scale_words,
    )


def _mark_changes(before: Floats, after: Floats, broken: Mask) -> Mask:
    """The main links that assets with an open break have lost or gained. Every view shows them."""
    marked = np.zeros(before.shape, bool)
    for node in np.flatnonzero(broken):
        usual, recent = neighbours(before[node])[:_MAIN_USUAL], neighbours(after[node])[:_MAIN_RECENT]
        main = np.concatenate([usual, recent])
        others = main[after[node, main] * before[node, main] <= _KEPT_SHARE * before[node, main] ** 2]
        marked[node, others] = marked[others, node] = True
    return marked
