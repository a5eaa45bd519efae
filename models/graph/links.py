"""Which of a dense network's links to draw."""

import numpy as np

from models.arrays import Floats, Ints, Mask

_STRONG, _MUTUAL = 5, 3


def strongest(weights: Floats, per_node: int) -> Mask:
    """(nodes, nodes), symmetric: the links that are among the `per_node` largest in size of either end."""
    if per_node >= len(weights):
        return weights != 0
    (kept,) = _largest_of_rows(np.abs(weights), per_node)
    return kept | kept.T


def main_links(weights: Floats, region_of: Ints) -> Mask:
    """(nodes, nodes), symmetric: about one link for each node, and few between regions.

    Within a region: each node's largest, if that is among its five largest of all, and those that both ends
    count among their three largest. And each region's largest link to another.
    """
    sizes, inside = np.abs(weights), region_of[:, None] == region_of
    strong, close = _largest_of_rows(sizes, _STRONG, _MUTUAL)
    kept = inside & close & close.T
    nodes, within, across = np.arange(len(sizes)), sizes * (inside & strong), sizes * ~inside
    kept[nodes, within.argmax(axis=1)] |= within.any(axis=1)
    partners, bridges = across.argmax(axis=1), across.max(axis=1)
    for region in np.unique(region_of[bridges > 0]):
        node = (bridges * (region_of == region)).argmax()
        kept[node, partners[node]] = True
    return np.asarray(kept | kept.T)


def _largest_of_rows(sizes: Floats, *counts: int) -> list[Mask]:
    # Sorting beats partitioning on rows that are mostly zero.
    ranked = np.sort(sizes, axis=1)
    return [(sizes > 0) & (sizes >= ranked[:, [-min(count, len(sizes))]]) for count in counts]


def link_ends(kept: Mask) -> Ints:
    """(links, 2): each link of a symmetric mask once."""
    first, second = np.divmod(np.flatnonzero(kept), len(kept))
    return np.column_stack([first, second])[first < second]


def neighbours(links: Floats) -> Ints:
    """The places of the non-zero entries of one node's row, largest in size first."""
    return np.argsort(-np.abs(links), kind="stable")[: np.count_nonzero(links)]


def distances_to_links(point: Floats, starts: Floats, ends: Floats) -> Floats:
    """(links,) from a point to each line segment."""
    along = ends - starts
    shares = ((point - starts) * along).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-12)
    nearest = starts + np.clip(shares, 0, 1)[:, None] * along
    return np.hypot(*(point - nearest).T)
