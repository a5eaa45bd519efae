"""Places for a network's nodes: a region for each cluster, and in it an even spread with short links.

Points are complex numbers while they are worked out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.graph.links import main_links, strongest
from models.graph.tiles import arrange_tiles

ASPECT = 2.1
"""The usual width of the picture over its height."""
_MOST_REGIONS = 22
_LEAST_SHARE = 0.01
"""A cluster with fewer of the nodes would leave no room for its name."""
_LINKS_PER_NODE = 5
_UNDRAWN_PULL = 0.15
_STAYING_PULL = 0.3
_MOST_ON_A_RING = 7
_SPREADING_STEPS = 12


@dataclass(frozen=True, eq=False)
class Layout:
    boxes: Floats
    """(regions, 2, 2): the top left and bottom right corner of each, from 0 to 1."""
    clusters: int
    """So many regions are the first clusters. One more may hold all other nodes."""
    region_of: Ints
    """(nodes,)"""
    places: Floats
    """(nodes, 2) within the node's region, from 0 to 1."""
    order: Ints
    """The nodes in a line: region by region, the others last."""
    linked: Mask

    @property
    def points(self) -> Floats:
        """(nodes, 2) within the whole picture, from 0 to 1."""
        low, high = self.boxes[self.region_of].transpose(1, 0, 2)
        return np.asarray(low + self.places * (high - low))


def arrange(partial: Floats, clusters: Sequence[Ints], earlier: Layout | None = None) -> Layout:
    """Lay out a matrix of partial correlations. `clusters` hold each node once, and the largest is first.

    Regions and nodes stay as near as they can to their places in `earlier`.
    """
    least = max(2, _LEAST_SHARE * len(partial))
    regions = [members for members in clusters[:_MOST_REGIONS] if len(members) >= least]
    named = len(regions)
    if others := clusters[named:]:
        regions.append(np.concatenate(others))
    region_of = np.empty(len(partial), int)
    for region, members in enumerate(regions):
        region_of[members] = region
    pulls = np.abs(partial) * (
        main_links(partial, region_of) + _UNDRAWN_PULL * strongest(partial, _LINKS_PER_NODE)
    )
    homes = None if earlier is None else earlier.points @ np.array([ASPECT, 1j])

    membership = np.eye(len(regions))[region_of]
    sizes = membership.sum(axis=0)
    tiles, tile_order = arrange_tiles(
        # The root pays for a region's name and margins.
        sizes + 2 * np.sqrt(sizes),
        membership.T @ pulls @ membership * (1 - np.eye(len(regions))),
        ASPECT,
        None if homes is None else homes @ membership / sizes,
    )
    points, places = tiles.mean(axis=1)[region_of], np.empty((len(partial), 2))
    for members, (low, high) in zip(regions, tiles, strict=True):
        sides = np.array([(high - low).real, 1j * (high - low).imag])
        seats = _seats(len(members), abs(sides[0] / sides[1]))
        spots, outside = low + seats @ sides, region_of != region_of[members[0]]
        costs = pulls[members][:, outside] @ np.abs(points[outside, None] - spots)
        if homes is not None:
            costs += _STAYING_PULL * np.abs(homes[members, None] - spots) ** 2 / abs(high - low) * 4
        taken = _take_seats(pulls[np.ix_(members, members)], spots, costs)
        points[members], places[members] = spots[taken], seats[taken]
    return Layout(
        boxes=np.stack([tiles.real / ASPECT, tiles.imag], axis=-1),
        clusters=named,
        region_of=region_of,
        places=places,
        order=np.concatenate([regions[each] for each in sorted(tile_order, key=lambda each: each == named)]),
        linked=np.asarray(partial.any(axis=1)),
    )


def _seats(count: int, shape: float) -> Floats:
    """(count, 2) from 0 to 1, spread evenly over a rectangle that is `shape` times as wide as high."""
    steps = np.arange(count)
    if count <= _MOST_ON_A_RING:
        # No link between two seats of a ring runs through a third.
        turns = 2 * np.pi * (steps / count + count % 2 / 4)
        seats = np.column_stack([np.cos(turns), np.sin(turns)])
    else:
        # Lloyd's relaxation of a golden lattice.
        seats = np.column_stack([(steps + 0.5) / count * shape, (steps + 0.5) * (np.sqrt(5) - 1) / 2 % 1])
        side = np.linspace(0, 1, round(5 * np.sqrt(count)))
        ground = np.stack(np.meshgrid(side * shape, side), axis=-1).reshape(-1, 2)
        for _ in range(_SPREADING_STEPS):
            nearest = ((seats**2).sum(axis=1) - 2 * ground @ seats.T).argmin(axis=1)
            np.add.at(seats, nearest, ground)
            seats /= 1 + np.bincount(nearest, minlength=count)[:, None]
    return np.asarray(
        0.5 + (seats - (seats.max(axis=0) + seats.min(axis=0)) / 2) / np.maximum(np.ptp(seats, axis=0), 1e-9)
    )


def _take_seats(pulls: Floats, spots: np.ndarray, costs: Floats) -> Ints:
    """Each node's seat. Nodes swap while that lowers the links' length plus the (nodes, seats) `costs`."""
    gaps, taken = np.abs(spots[:, None] - spots), np.arange(len(spots))
    # Squared lengths untangle the whole; plain ones then tidy up.
    for lengths in (gaps**2 / max(gaps.mean(), 1e-9), gaps):
        totals = costs + pulls @ lengths[taken]
        for _ in range(4 * len(spots)):
            moves = totals[:, taken] - totals[np.arange(len(spots)), taken][:, None]
            swaps = moves + moves.T + 2 * pulls * lengths[np.ix_(taken, taken)]
            first, second = divmod(int(swaps.argmin()), len(spots))
            if swaps[first, second] > -1e-9:
                break
            totals += np.outer(pulls[first] - pulls[second], lengths[taken[second]] - lengths[taken[first]])
            taken[[first, second]] = taken[[second, first]]
    return taken
