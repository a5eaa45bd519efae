"""Groups of assets whose own moves go together."""

import numpy as np

from models.arrays import Floats, Ints

_LEAST_MEAN_CORRELATION = 0.12


def cluster_members(own_correlation: Floats) -> list[Ints]:
    """Cluster by average linkage. The largest cluster comes first, and in each its most central member.

    An asset that goes with no other is a cluster of one.
    """
    from sklearn.cluster import AgglomerativeClustering

    if len(own_correlation) < 2:
        return [np.arange(len(own_correlation))]
    labels = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - _LEAST_MEAN_CORRELATION
    ).fit_predict(1 - own_correlation)
    clusters = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        # Rounded, so that the two members of a pair keep their order.
        centrality = own_correlation[np.ix_(members, members)].sum(axis=1).round(9)
        clusters.append(members[np.argsort(-centrality, kind="stable")])
    return sorted(clusters, key=lambda members: (-len(members), members.min()))
