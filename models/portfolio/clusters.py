"""Groups of assets whose own moves go together."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from models.arrays import Floats, Ints

_LEAST_MEAN_CORRELATION = 0.06
_SECTOR_SIZE = 12
"""Two groups of this size stay apart. Or utilities, property and food would be one, as all follow bonds."""


def cluster_members(own_correlation: Floats) -> list[Ints]:
    """Cluster by average linkage. The largest cluster comes first, and in each its most central member.

    An asset that goes with no other is a cluster of one.
    """
    if len(own_correlation) < 2:
        return [np.arange(len(own_correlation))]
    # scikit-learn's clustering calls this too, but takes a second and 60 MB more to import.
    tree = linkage(1 - own_correlation[np.triu_indices(len(own_correlation), 1)], "average")
    # Each branch holds one group of any size, or several that are all of sector size.
    branches = {asset: [[asset]] for asset in range(len(own_correlation))}
    pairs, distances = tree[:, :2].astype(int), tree[:, 2]
    joins = pairs[distances < 1 - _LEAST_MEAN_CORRELATION]
    for branch, children in enumerate(joins.tolist(), len(own_correlation)):
        small, large = sorted(map(branches.pop, children), key=lambda groups: sum(map(len, groups)))
        if len(small[0]) < _SECTOR_SIZE:
            closeness = [own_correlation[np.ix_(small[0], group)].mean() for group in large]
            large[np.argmax(closeness)].extend(small.pop())
        branches[branch] = large + small
    clusters = []
    for members in (np.sort(group) for groups in branches.values() for group in groups):
        # Rounded, so that the two members of a pair keep their order.
        centrality = own_correlation[np.ix_(members, members)].sum(axis=1).round(9)
        clusters.append(members[np.argsort(-centrality, kind="stable")])
    return sorted(clusters, key=lambda members: (-len(members), members.min()))
