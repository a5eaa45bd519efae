"""What the network shows at one bar, apart from where it is on the screen."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.graph.links import link_ends, main_links, neighbours, strongest
from ui.base.legend import ALARM_WORDS
from ui.base.theme import heat_levels

STRENGTH_STEPS = (0.025, 0.05, 0.1, 0.2)
"""Partial correlations at which a link is drawn one step bolder."""
MAIN_LINKS = 0
"""As a number of links for each node: only those that show the clusters."""
STRONG_LINKS = 5
"""So many of a node's links are drawn when it is selected, and checked when it is in trouble."""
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
    changed: Mask
    """The links that are drawn because an asset in trouble has lost or gained them."""
    lost: dict[int, list[int]]
    """For each of those assets, the other ends of its lost links, the strongest first."""
    vital: Mask
    """The nodes that get a label even in a crowd."""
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
    troubled: Sequence[int] = (),
    region_of: Ints | None = None,
) -> Scene:
    """`networks` are the reference and the recent partial correlations.

    `alarm` colours the nodes, from 0 to 2 on the scale of `scale_words`. The `broken` ones get a red ring,
    and the `troubled` ones show the links that they have lost.
    """
    before, after = networks
    is_broken = np.array([name in broken for name in names])
    is_held = np.array([name in held for name in names])
    regions = np.zeros(len(names), int) if region_of is None else region_of
    weights = {Mode.REFERENCE: before, Mode.RECENT: after}[mode] if mode != Mode.CHANGE else after - before
    kept = _cut(weights, before if mode == Mode.CHANGE else None, per_node, regions)
    picked = _selected_links(weights, chosen, max(per_node, STRONG_LINKS))
    marked, lost = np.zeros_like(kept), {}
    for node in troubled:
        if not np.isnan(alarm[node]):
            lost[node], gained = _changed_links(before[node], after[node], ~np.isnan(alarm))
            marked[node, lost[node] + gained] = marked[lost[node] + gained, node] = True
    ends = link_ends(kept | picked | marked)
    at = tuple(ends.T)
    changes = marked[at] | (mode == Mode.CHANGE)
    sizes = np.abs(np.where(changes, after[at] - before[at], weights[at]))
    weaker = (after[at] - before[at]) * before[at] < 0

    bright = (picked | marked)[at] if chosen else np.ones(len(ends), bool)
    is_chosen = np.isin(np.arange(len(names)), chosen)
    involved = (picked | marked).any(axis=1)
    vital = is_chosen | is_broken | is_held | involved
    urgency = (
        8 * is_chosen + 4 * is_broken + 3 * is_held + 2 * involved + (alarm >= 1) - 0.5 * np.isnan(alarm)
    )
    return Scene(
        names=names,
        mode=mode,
        heat=heat_levels(alarm / 2),
        broken=is_broken,
        chosen=tuple(chosen),
        lit=vital if chosen else np.ones(len(names), bool),
        ends=ends,
        strokes=np.where(changes, np.where(weaker, Stroke.LOST, Stroke.GAINED), weights[at] < 0),
        strengths=np.searchsorted(STRENGTH_STEPS, sizes),
        bright=bright,
        changed=marked[at],
        lost=lost,
        vital=vital,
        label_order=np.argsort(-urgency, kind="stable"),
        held=is_held,
        scale_words=scale_words,
    )


def _cut(weights: Floats, changed_from: Floats | None, per_node: int, region_of: Ints) -> Mask:
    if per_node == MAIN_LINKS:
        return main_links(weights, region_of)
    if changed_from is None:
        return strongest(weights, per_node)
    # Few bars give larger links, so new ones would crowd out the lost ones in a common ranking.
    fell, half = weights * changed_from < 0, (per_node + 1) // 2
    return strongest(weights * fell, half) | strongest(weights * ~fell, max(per_node - half, 1))


def _selected_links(weights: Floats, chosen: Sequence[int], most: int) -> Mask:
    """All links among the chosen nodes. More than a pair is a basket or a hedge, which gets no others."""
    picked = np.zeros(weights.shape, bool)
    picked[np.ix_(chosen, chosen)] = True
    if 0 < len(chosen) <= 2:
        others = neighbours(weights[chosen[0]])[:most]
        picked[chosen[0], others] = picked[others, chosen[0]] = True
    return picked & (weights != 0)


def _changed_links(before: Floats, after: Floats, scored: Mask) -> tuple[list[int], list[int]]:
    """Of one node's main links, those lost and those gained. A link to a node without a score is neither."""
    usual, recent = neighbours(before * scored)[:STRONG_LINKS], neighbours(after * scored)[:1]
    lost = usual[after[usual] / before[usual] <= _KEPT_SHARE]
    return lost.tolist(), recent[before[recent] == 0].tolist()
