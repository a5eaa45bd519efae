from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from models.graph.labels import place_labels
from models.graph.layout import ASPECT, arrange
from models.graph.links import distances_to_links, link_ends, main_links, neighbours, strongest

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


def members_of(labels):
    return sorted((np.flatnonzero(labels == label) for label in set(labels)), key=len, reverse=True)


def crossings(points, ends):
    starts, along = points[ends[:, 0]], points[ends[:, 1]] - points[ends[:, 0]]
    sides = [((points[ends[:, end]] - starts[:, None]) / along[:, None]).imag for end in (0, 1)]
    parted = sides[0] * sides[1] < -1e-12
    return np.count_nonzero(parted & parted.T) // 2


@given(st.integers(2, 40), st.sampled_from([0, 0.02, 0.3, 1]), st.integers(1, 40), seeds)
def test_regions_fill_the_picture_and_their_nodes_are_distinct(nodes, density, clusters, seed):
    labels = np.random.default_rng(seed).integers(clusters, size=nodes)
    layout = arrange(random_links(nodes, density, seed), members_of(labels))
    assert (np.abs(layout.places - 0.5) <= 0.5 + 1e-9).all()
    assert np.diff(layout.boxes, axis=1).prod(axis=2).sum() == pytest.approx(1)
    for first, second in combinations(layout.boxes, 2):
        assert (np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])).min() < 1e-9
    for region in range(len(layout.boxes)):
        inside = layout.region_of == region
        assert pdist(layout.places[inside]).min(initial=1) > 0.2 / np.sqrt(inside.sum())
        assert region == layout.clusters or inside.tolist() == (labels == labels[inside][0]).tolist()
    assert sorted(layout.order) == list(range(nodes))
    assert np.count_nonzero(np.diff(layout.region_of[layout.order])) == len(layout.boxes) - 1


def test_main_links_join_each_region_to_its_closest_and_seldom_cross():
    sector, links = sectors(6, 30)
    links += 0.1 * np.abs(random_links(180, 1, 2))
    layout = arrange(links, members_of(sector))
    ends = link_ends(main_links(links, layout.region_of))
    between = {tuple(each) for each in ends.tolist() if sector[each[0]] != sector[each[1]]}
    closest = (np.argmax(links * np.outer(sector == each, sector != each)) for each in range(6))
    assert between == {tuple(sorted(divmod(each, 180))) for each in closest}
    assert set(ends.ravel()) == set(range(180))
    points = layout.points @ [ASPECT, 1j]
    shuffled = points.copy()
    for members in members_of(sector):
        shuffled[members] = np.random.default_rng(0).permutation(points[members])
    assert crossings(points, ends) < crossings(shuffled, ends) / 5


def test_a_new_layout_keeps_near_the_last_one():
    sector, links = sectors(6, 20)
    earlier = arrange(links + 0.1 * np.abs(random_links(120, 1, 2)), members_of(sector))
    sector[0] = sector[0] - 1 if sector[0] else 1
    later = links + 0.1 * np.abs(random_links(120, 1, 3)), members_of(sector)
    kept, afresh = (np.hypot(*(arrange(*later, each).points - earlier.points).T) for each in (earlier, None))
    assert np.median(kept) < 0.1 < np.median(afresh)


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


def test_the_first_node_gets_its_label_although_other_vital_ones_hem_it_in():
    centres = np.array([[100.0 + x, 100 + y] for x in (0, -14, 14) for y in (0, -14, 14)])
    sizes = np.tile([30.0, 12], (9, 1))
    assert 0 in place_labels(centres, np.full(9, 4.0), sizes, np.arange(9), (200, 200), vital=9)
