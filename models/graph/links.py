"""Which of a dense network's links to draw."""

import numpy as np

from models.arrays import Floats, Ints, Mask


def strongest(weights: Floats, per_node: int) -> Mask:
    """(nodes, nodes), symmetric: the links that are among the `per_node` largest in size of either end."""
    sizes = np.abs(weights)
    linked = sizes > 0
    if per_node >= linked.sum(axis=1).max(initial=0):
        return linked
    # Sorting beats partitioning on rows that are mostly zero.
    cut = np.sort(sizes, axis=1)[:, -per_node]
    kept = linked & (sizes >= cut[:, None])
    return kept | kept.T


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
