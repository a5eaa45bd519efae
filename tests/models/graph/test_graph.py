from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from models.graph.labels import place_labels
from models.graph.layout import ASPECT, arrange
from models.graph.links import distances_to_links, link_ends, neighbours, strongest

seeds = st.integers(0, 10_000)


def random_links(nodes, density, seed):
    random = np.random.default_rng(seed)
    upper = np.triu(random.normal(0, 0.1, (nodes, nodes)) * (random.random((nodes, nodes)) < density), 1)
    return upper + upper.T


def sectors(count, size):
    sector = np.random.default_rng(0).permutation(np.arange(count * size) % count)
    links = 0.1 * np.abs(random_links(len(sector), 0.3, 1)) + 0.15 * (sector[:, None] == sector)
    np.fill_diagonal(links, 0)
    return sector, links


@given(st.integers(2, 20), st.floats(0, 1), st.integers(1, 25), seeds)
def test_strongest_agrees_with_sorting_each_row(nodes, density, per_node, seed):
    links = random_links(nodes, density, seed)
    expected = set()
    for node, row in enumerate(links):
        ranked = sorted(np.flatnonzero(row), key=lambda other: -abs(row[other]))
        assert neighbours(row).tolist() == ranked
        expected |= {tuple(sorted((node, other))) for other in ranked[:per_node]}
    assert sorted(map(tuple, link_ends(strongest(links, per_node)).tolist())) == sorted(expected)


def test_distance_to_a_link_stops_at_its_ends():
    starts, ends = np.array([[0.0, 0], [6, 8], [3, 3]]), np.array([[10.0, 0], [9, 8], [3, 3]])
    np.testing.assert_allclose(distances_to_links(np.array([3.0, 4]), starts, ends), [4, 5, 1])


@given(st.integers(2, 40), st.sampled_from([0, 0.02, 0.3, 1]), seeds)
def test_nodes_are_distinct_and_inside_the_picture(nodes, density, seed):
    layout = arrange(random_links(nodes, density, seed))
    assert ((layout.places >= 0) & (layout.places <= 1 + 1e-6)).all()
    assert pdist(layout.places * [ASPECT, 1]).min() > 0.5 * np.sqrt(ASPECT / nodes)
    assert sorted(layout.order) == list(range(nodes))


@pytest.mark.parametrize(("count", "size"), [(2, 5), (5, 6), (10, 47)])
def test_sectors_sit_together(count, size):
    sector, links = sectors(count, size)
    layout = arrange(links)
    gaps = squareform(pdist(layout.places * [ASPECT, 1])) + 9 * np.eye(len(sector))
    assert (sector[gaps.argmin(axis=1)] == sector).mean() > 0.9
    assert np.count_nonzero(np.diff(sector[layout.order])) == count - 1
    assert gaps.min() > 0.5 * np.sqrt(ASPECT / len(sector))


@given(st.integers(1, 80), st.integers(0, 5), seeds)
def test_labels_stay_inside_and_cover_nothing(nodes, vital, seed):
    random, area = np.random.default_rng(seed), (400, 300)
    centres, radii = random.uniform(-30, 430, (nodes, 2)), random.uniform(2, 9, nodes)
    sizes = np.column_stack([random.uniform(15, 60, nodes), np.full(nodes, 12)])
    placed = place_labels(centres, radii, sizes, np.arange(nodes), area, vital)
    boxes = {node: (np.array(corner), corner + sizes[node]) for node, corner in placed.items()}
    for (low, high), (other_low, other_high) in combinations(boxes.values(), 2):
        assert (high <= other_low).any() or (other_high <= low).any()
    for node, (low, high) in boxes.items():
        assert (low >= 0).all() and (high <= area).all()
        assert node < vital or (np.hypot(*(np.clip(centres, low, high) - centres).T) >= radii).all()


def test_every_label_is_placed_where_there_is_room():
    centres = np.array([[x, y] for x in (50.0, 150, 250) for y in (20.0, 100, 195)])
    placed = place_labels(centres, np.full(9, 5.0), np.tile([40.0, 12], (9, 1)), np.arange(9), (300, 200))
    assert len(placed) == 9
