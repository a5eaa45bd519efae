"""Places for a network's nodes, so that clusters sit together and no two nodes crowd each other."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.graph.links import strongest

ASPECT = 1.7
"""The width of the picture over its height."""
_LINKS_PER_NODE = 5
_PULL_WITHIN_CLUSTER = 3.0
_CROWD = 200
"""With this many nodes, room matters more than true distances."""
_STEPS = 120
_SPACING_STEPS = 30
_SPACING = 0.72
"""The least distance sought between nodes, as a share of their distance on an even grid."""


@dataclass(frozen=True, eq=False)
class Layout:
    places: Floats
    """(nodes, 2), from 0 to 1."""
    order: Ints
    """The nodes in a line, similar ones next to each other and those without links last."""
    linked: Mask


def arrange(partial: Floats) -> Layout:
    """Lay out a matrix of partial correlations. The same matrix always gives the same layout."""
    linked = np.asarray(partial.any(axis=1))
    members = np.flatnonzero(linked)
    weights = np.abs(partial) * strongest(partial, _LINKS_PER_NODE)
    points = _spiral(len(partial))
    cluster = np.full(len(partial), -1)
    order = np.concatenate([members, np.flatnonzero(~linked)])
    points[order] = points.copy()
    if len(members) > 3:
        embedding = _embed(weights[np.ix_(members, members)])
        cluster[members], line = _cluster(embedding)
        order[: len(members)] = members[line]
        points[members] = 0.1 * points[members] + 0.7 * (embedding[:, 1] + 1j * embedding[:, 2])
    weights *= np.where(cluster[:, None] == cluster, _PULL_WITHIN_CLUSTER, 1.0)
    points = _space_out(_fill_picture(_settle(points, weights)))
    return Layout(np.column_stack([points.real / ASPECT, points.imag]), order, linked)


def _spiral(count: int) -> np.ndarray:
    """Distinct points that fill the unit disc evenly. Points are complex numbers throughout."""
    steps = np.arange(count)
    golden_angle = np.pi * (3 - np.sqrt(5))
    return (np.sqrt((steps + 0.5) / count) * np.exp(1j * golden_angle * steps)).astype(np.complex64)


def _embed(weights: Floats) -> Floats:
    """A unit vector for each node, from regularised spectral clustering (Qin and Rohe, 2013)."""
    degree = weights.sum(axis=1)
    scale = 1 / np.sqrt(degree + degree.mean())
    values, vectors = np.linalg.eigh(weights * scale * scale[:, None])
    dimensions = int(np.clip(np.sqrt(len(weights)), 3, 14))
    embedding = (vectors * np.abs(values))[:, : -dimensions - 1 : -1]
    return embedding / np.maximum(np.linalg.norm(embedding, axis=1, keepdims=True), 1e-12)


def _cluster(embedding: Floats) -> tuple[Ints, Ints]:
    from scipy.cluster.hierarchy import fcluster, leaves_list, linkage

    tree = linkage(embedding, "ward")
    return fcluster(tree, embedding.shape[1], "maxclust") - 1, leaves_list(tree)


def _settle(points: np.ndarray, weights: Floats) -> np.ndarray:
    """Links pull, all nodes push each other, and a weak pull to the middle holds loose nodes."""
    count = len(points)
    degree = weights.sum(axis=1)
    springs = (weights / max(np.sqrt(degree.max() * degree.mean()), 1e-12)).astype(np.float32)
    springs *= np.sqrt(count)
    for step in np.geomspace(0.2, 0.004, _STEPS):
        pull = springs - np.float32(1 / count) / (_squared_distances(points) + np.float32(0.02 / count))
        force = _towards(points, pull) - points
        points = points + force * np.float32(step) / np.maximum(np.abs(force), 0.5)
    return points


def _fill_picture(points: np.ndarray) -> np.ndarray:
    """Turn the longest side across, and pull outliers in by mixing each coordinate with its rank."""
    points = points - points.mean()
    points = points * np.exp(-0.5j * np.angle((points**2).sum()))
    evenness = np.clip(len(points) / _CROWD, 0.5, 0.9)

    def spread(values: Floats) -> Floats:
        ranks = values.argsort().argsort() / max(len(values) - 1, 1)
        return evenness * ranks + (1 - evenness) * (values - values.min()) / max(np.ptp(values), 1e-12)

    return (ASPECT * spread(points.real) + 1j * spread(points.imag)).astype(np.complex64)


def _space_out(points: np.ndarray) -> np.ndarray:
    least = np.float32(_SPACING * np.sqrt(ASPECT / len(points)))
    for _ in range(_SPACING_STEPS):
        overlap = np.maximum(least / np.sqrt(_squared_distances(points) + np.float32(1e-8)) - 1, 0)
        np.fill_diagonal(overlap, 0)
        points = points - 0.4 * _towards(points, overlap)
        points = np.clip(points.real, 0, ASPECT) + 1j * np.clip(points.imag, 0, 1)
    return points


def _squared_distances(points: np.ndarray) -> Floats:
    return (points.real[:, None] - points.real) ** 2 + (points.imag[:, None] - points.imag) ** 2


def _towards(points: np.ndarray, pull: Floats) -> np.ndarray:
    """For each point, the sum of its vectors to all others, weighted by `pull`."""
    return pull @ points.real + 1j * (pull @ points.imag) - pull.sum(axis=1) * points
