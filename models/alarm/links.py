"""New links between two assets' own moves, and the clues to which end has changed."""

from typing import NamedTuple

import numpy as np

from models.alarm.statistics import OLD_LINKS_T, OWN_SIZE, PER_SPAN, SLOPE_T, STATISTICS
from models.arrays import Floats, Ints
from models.compiled import kernel

_SPANS = np.array([10, 16, 23])
_DEPTH = int(_SPANS.max()) + 1
# The statistics of the other end that tell whether it, rather than this asset, has changed.
_CLUES = np.array(
    [span * PER_SPAN + OWN_SIZE for span in (1, 3, 4, 5)]
    + [span * PER_SPAN + place for span in (1, 3) for place in (SLOPE_T, OLD_LINKS_T)]
)
_PER_LINK_SPAN = 4
_CLEAR_LINK = 3.5  # Standard errors.
STRONGEST_LINK = STATISTICS + len(_SPANS) * _PER_LINK_SPAN
LINK_STATISTICS = len(_SPANS) * _PER_LINK_SPAN + len(_CLUES) + 2


class LinkTally(NamedTuple):
    moves: Floats
    """(depth, assets): a ring of the last own moves, tamed."""
    products: Floats
    """(spans, assets, assets): their sums of products."""


def new_link_tally(assets: int) -> LinkTally:
    return LinkTally(np.zeros((_DEPTH, assets)), np.zeros((len(_SPANS), assets, assets)))


@kernel
def tally_links(tally: LinkTally, bar: int, own: Floats, usual_links: Floats, out: Floats) -> Ints:
    """Add one bar, and write the `LINK_STATISTICS` columns that follow the first `STATISTICS` of `out`.

    Returns the other end of each asset's strongest new link, or -1 where chance would explain it.
    """
    assets, newest = len(own), tally.moves[bar % _DEPTH]
    for asset in range(assets):
        newest[asset] = 0.0 if np.isnan(own[asset]) else own[asset] / np.sqrt(1 + (own[asset] / 4) ** 2)
    scales, coverage, gains = np.empty(assets), np.empty(assets), np.empty(assets)
    partners, strongest = np.zeros(assets, np.intp), np.full(assets, -np.inf)
    for span in range(len(_SPANS)):
        products, oldest = tally.products[span], tally.moves[(bar - _SPANS[span]) % _DEPTH]
        for asset in range(assets):
            for other in range(assets):
                products[asset, other] += newest[asset] * newest[other] - oldest[asset] * oldest[other]
            scales[asset] = 1 / np.sqrt(products[asset, asset] + 0.2)
            present = 0
            for back in range(_SPANS[span]):
                present += tally.moves[(bar - back) % _DEPTH, asset] != 0
            coverage[asset] = np.sqrt(present / _SPANS[span])
        for asset in range(assets):
            for other in range(assets):
                usual = 0.98 * usual_links[asset, other]
                seen = products[asset, other] * scales[asset] * scales[other]
                # Holes count as no change: over a bar or two, any two assets correlate perfectly.
                now = usual + (seen - usual) * coverage[asset] * coverage[other]
                # The tanh of the difference between the two Fisher transforms.
                gains[other] = (now - usual) / (1 - now * usual)
            gains[asset] = 0.0
            partner, second, lowest = _extremes(gains)
            first = STATISTICS + span * _PER_LINK_SPAN
            out[asset, first], out[asset, first + 1] = np.arctanh(gains[partner]), second
            out[asset, first + 2], out[asset, first + 3] = np.arctanh(lowest), usual_links[asset, partner]
            strength = out[asset, first] * np.sqrt(_SPANS[span] - 3)
            if strength > strongest[asset]:
                partners[asset], strongest[asset] = partner, strength
    first = STRONGEST_LINK
    for asset in range(assets):
        out[asset, first], out[asset, first + 1] = (
            strongest[asset],
            strongest[partners[asset]] - strongest[asset],
        )
        for clue in range(len(_CLUES)):
            out[asset, first + 2 + clue] = out[partners[asset], _CLUES[clue]]
        if strongest[asset] < _CLEAR_LINK:
            partners[asset] = -1
    return partners


@kernel
def _extremes(values: Floats) -> tuple[int, float, float]:
    """The place of the largest, the second largest, and the smallest."""
    place, largest, second, smallest = 0, -1.0, -1.0, 1.0
    for other in range(len(values)):
        second = max(second, min(values[other], largest))
        smallest = min(smallest, values[other])
        if values[other] > largest:
            place, largest = other, values[other]
    return place, second, smallest
