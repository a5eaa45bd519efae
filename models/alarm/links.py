"""New links between two assets' own moves, and the clues to which end has changed."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from models.alarm.spans import PER_SPAN, SPAN_INPUT_NAMES, SPAN_INPUTS, SpanInput
from models.arrays import Floats, Ints
from models.compiled import kernel

_SPANS = np.array([10, 16, 23])
_DEPTH = int(_SPANS.max()) + 1
# The statistics of the other end that tell whether it, rather than this asset, has changed.
_CLUES = np.array(
    [span * PER_SPAN + SpanInput.OWN_MEAN_LOG_SQUARE for span in (1, 3, 4, 5)]
    + [span * PER_SPAN + place for span in (1, 3) for place in (SpanInput.SLOPE_T, SpanInput.OLD_LINKS_T)]
)
_CLEAR_LINK = 3.5  # Standard errors.
# Gains lie within -1 and 1, and are held as whole numbers, whose minima and maxima vectorise.
_WHOLE = 2**30


class LinkInput(IntEnum):
    """The statistics of one span: changes in the correlations of an asset's own moves with the others'."""

    LARGEST_GAIN = 0
    SECOND_GAIN = 1
    LARGEST_LOSS = 2
    USUAL_CORRELATION = 3
    """With the asset of the largest gain."""


_PER_SPAN = len(LinkInput)
LINK_INPUT_NAMES = (
    *(f"link_{each.name.lower()}_{bars}" for bars in _SPANS for each in LinkInput),
    "strongest_link",
    "partner_link_lead",
    *(f"partner_{SPAN_INPUT_NAMES[clue]}" for clue in _CLUES),
)
SHORTEST_SPAN_GAIN = SPAN_INPUTS + LinkInput.LARGEST_GAIN
STRONGEST_LINK = SPAN_INPUTS + LINK_INPUT_NAMES.index("strongest_link")
_PARTNER_LEAD, _FIRST_CLUE = STRONGEST_LINK + 1, STRONGEST_LINK + 2


class LinkSums(NamedTuple):
    moves: Floats
    """(depth, assets): a ring of the last own moves, damped."""
    products: Floats
    """(spans, assets, assets): their sums of products."""


def new_link_sums(assets: int) -> LinkSums:
    return LinkSums(np.zeros((_DEPTH, assets)), np.zeros((len(_SPANS), assets, assets)))


@kernel
def add_to_links(sums: LinkSums, bar: int, own: Floats, usual_links: Floats, out: Floats) -> Ints:
    """Add one bar, and write the `LINK_INPUT_NAMES` columns that follow the first `SPAN_INPUTS` of `out`.

    Returns the other end of each asset's strongest new link, or -1 where chance would explain it.
    """
    assets, newest = len(own), sums.moves[bar % _DEPTH]
    for asset in range(assets):
        newest[asset] = 0.0 if np.isnan(own[asset]) else own[asset] / np.sqrt(1 + (own[asset] / 4) ** 2)
    scales, coverage, gains = np.empty(assets), np.empty(assets), np.empty(assets, np.int32)
    partners, strongest = np.zeros(assets, np.intp), np.full(assets, -np.inf)
    for span in range(len(_SPANS)):
        products, oldest = sums.products[span], sums.moves[(bar - _SPANS[span]) % _DEPTH]
        for asset in range(assets):
            square = products[asset, asset] + newest[asset] ** 2 - oldest[asset] ** 2
            scales[asset] = 1 / np.sqrt(square + 0.2)
            present = 0
            for back in range(_SPANS[span]):
                present += sums.moves[(bar - back) % _DEPTH, asset] != 0
            coverage[asset] = np.sqrt(present / _SPANS[span])
        for asset in range(assets):
            entering, leaving, scale, covered = newest[asset], oldest[asset], scales[asset], coverage[asset]
            for other in range(assets):
                products[asset, other] += entering * newest[other] - leaving * oldest[other]
            for other in range(assets):
                usual = 0.98 * usual_links[asset, other]
                seen = products[asset, other] * scale * scales[other]
                # Holes count as no change: over a bar or two, any two assets correlate perfectly.
                now = usual + (seen - usual) * covered * coverage[other]
                # The tanh of the difference between the two Fisher transforms.
                gains[other] = (now - usual) / (1 - now * usual) * _WHOLE
            gains[asset] = 0
            partner, largest, second, lowest = _extremes(gains)
            row = out[asset, SPAN_INPUTS + span * _PER_SPAN :]
            row[LinkInput.LARGEST_GAIN], row[LinkInput.SECOND_GAIN] = np.arctanh(largest), second
            row[LinkInput.LARGEST_LOSS] = np.arctanh(lowest)
            row[LinkInput.USUAL_CORRELATION] = usual_links[asset, partner]
            strength = row[LinkInput.LARGEST_GAIN] * np.sqrt(_SPANS[span] - 3)
            if strength > strongest[asset]:
                partners[asset], strongest[asset] = partner, strength
    for asset in range(assets):
        out[asset, STRONGEST_LINK] = strongest[asset]
        out[asset, _PARTNER_LEAD] = strongest[partners[asset]] - strongest[asset]
        for clue in range(len(_CLUES)):
            out[asset, _FIRST_CLUE + clue] = out[partners[asset], _CLUES[clue]]
        if strongest[asset] < _CLEAR_LINK:
            partners[asset] = -1
    return partners


@kernel
def _extremes(gains: Ints) -> tuple[int, float, float, float]:
    """The place of the largest gain; the largest, the second largest and the smallest. Overwrites `gains`."""
    largest, smallest, second, place = gains[0], gains[0], np.int32(-_WHOLE), np.int32(len(gains))
    for other in range(len(gains)):
        largest, smallest = max(largest, gains[other]), min(smallest, gains[other])
    for other in range(len(gains)):
        place = min(place, np.int32(other if gains[other] == largest else _WHOLE))
    gains[place] = second
    for other in range(len(gains)):
        second = max(second, gains[other])
    return int(place), float(largest / _WHOLE), float(second / _WHOLE), float(smallest / _WHOLE)
