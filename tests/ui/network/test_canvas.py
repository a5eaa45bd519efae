import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from models.graph.layout import Layout, arrange
from services.desk.clusters import Cluster
from tests.ui.driving import LEFT, count_pixels, turn_wheel
from ui.base.appearance import appearance, colour
from ui.network.arranger import Arrangement
from ui.network.canvas import NetworkCanvas
from ui.network.scene import Mode, Stroke, make_scene

NAMES = ("A", "B", "C", "D")
USUAL = np.array([[0, 0.4, -0.2, 0.1], [0.4, 0, 0, 0], [-0.2, 0, 0, 0.3], [0.1, 0, 0.3, 0]])
RECENT = np.array([[0, 0, -0.3, 0.1], [0, 0, 0.2, 0], [-0.3, 0.2, 0, 0.1], [0.1, 0, 0.1, 0]])
CORNERS = Arrangement(
    Layout(
        np.array([[[0.0, 0], [1, 1]]]),
        0,
        np.zeros(4, int),
        np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]]),
        np.arange(4),
        np.ones(4, bool),
    ),
    (),
)


def links(**options):
    scene = make_scene(NAMES, (USUAL, RECENT), np.zeros(4), **options)
    return {
        NAMES[a] + NAMES[b]: Stroke(each).name for (a, b), each in zip(scene.ends, scene.strokes, strict=True)
    }


@pytest.fixture
def canvas(qtbot):
    canvas = NetworkCanvas(str)
    qtbot.addWidget(canvas)
    canvas.resize(600, 400)
    canvas.show_scene(make_scene(NAMES, (USUAL, RECENT), np.array([0, 1, 2, np.nan])), CORNERS)
    canvas.show()
    return canvas


def at(point):
    return QPoint(*map(round, point))


def test_the_cut_keeps_the_strong_links_of_the_selected_node():
    assert links(per_node=1) == {"AB": "TOGETHER", "CD": "TOGETHER"}
    assert links(per_node=1, chosen=[0]) == {
        "AB": "TOGETHER",
        "AC": "OPPOSITE",
        "AD": "TOGETHER",
        "CD": "TOGETHER",
    }


def test_the_change_view_tells_weaker_from_stronger_whatever_the_sign():
    assert links(mode=Mode.CHANGE) == {"AB": "LOST", "AC": "GAINED", "BC": "GAINED", "CD": "LOST"}


def test_a_broken_asset_shows_its_lost_and_new_links_in_every_view():
    for mode in Mode:
        assert links(mode=mode, per_node=1, troubled=[1]).items() >= {"AB": "LOST", "BC": "GAINED"}.items()


def test_a_hub_shows_its_five_strongest_links_and_the_rest_stay():
    partial = np.zeros((30, 30))
    partial[0, 1:], partial[28, 29] = np.linspace(0.3, 0.1, 29), 0.4
    partial += partial.T
    scene = make_scene(tuple(map(str, range(30))), (partial, partial), np.zeros(30), chosen=[0, 1])
    assert scene.ends[scene.bright].tolist() == [[0, other] for other in range(1, 6)]
    assert [28, 29] in scene.ends.tolist()


def test_a_link_to_an_asset_without_prices_is_not_called_lost():
    def lost(alarm):
        return make_scene(NAMES, (USUAL, RECENT), np.array(alarm), troubled=[0]).lost

    assert (lost([1.0, 0, 0, 0]), lost([1, np.nan, 0, 0]), lost([np.nan, 0, 0, 0])) == ({0: [1]}, {0: []}, {})


def test_the_selection_hides_neither_an_incident_nor_a_holding(canvas):
    canvas.show_scene(
        make_scene(NAMES, (0 * USUAL,) * 2, np.zeros(4), chosen=[0], broken="A", held="A"), CORNERS
    )
    around = canvas.grab().toImage().copy(*(canvas.centres()[0] - 25).astype(int).tolist(), 50, 50)
    assert all(count_pixels(around, colour(role)) > 10 for role in ("danger", "good", "text"))


def test_nodes_are_painted_on_the_fixed_scale_and_missing_is_hollow(canvas):
    image, theme = canvas.grab().toImage(), appearance().theme
    painted = [image.pixelColor(at(centre)) for centre in canvas.centres()]
    assert painted == [theme.heat[0], theme.heat[32], theme.heat[-1], theme.colour("surface")]


def test_nodes_without_links_are_drawn(canvas):
    canvas.show_scene(make_scene(NAMES, (0 * USUAL, 0 * USUAL), np.full(4, 2.0)), CORNERS)
    assert count_pixels(canvas.grab().toImage(), appearance().theme.heat[-1]) > 4 * 100
    assert canvas.target_at(np.array([300, 200])) == ()


def test_clicks_find_nodes_links_and_the_background(qtbot, canvas):
    clicks, (a, b, c, _) = [], canvas.centres()
    canvas.clicked.connect(lambda *click: clicks.append(click))
    qtbot.mouseClick(canvas, LEFT, pos=at(b))
    qtbot.mouseClick(canvas, LEFT, Qt.KeyboardModifier.ShiftModifier, at(c))
    qtbot.mouseClick(canvas, LEFT, pos=at((a + b) / 2))
    qtbot.mouseClick(canvas, LEFT, pos=at((a + b) / 2 + [0, 40]))
    assert clicks == [((1,), False), ((2,), True), ((0, 1), False), ((), False)]


def test_a_dragged_node_stays_where_it_was_put(qtbot, canvas):
    with qtbot.assertNotEmitted(canvas.clicked):
        qtbot.mousePress(canvas, LEFT, pos=at(canvas.centres()[0]))
        qtbot.mouseMove(canvas, QPoint(250, 120))
        qtbot.mouseRelease(canvas, LEFT, pos=QPoint(250, 120))
    canvas.show_scene(make_scene(NAMES, (RECENT, RECENT), np.zeros(4)), CORNERS)
    np.testing.assert_allclose(canvas.centres()[0], [250, 120], atol=1)


@pytest.fixture
def crowd(canvas):
    """470 nodes in ten clusters, with the eighth selected."""
    upper = np.triu(np.random.default_rng(0).random((470, 470)) > 0.97, 1) * 0.1
    partial, names = upper + upper.T, np.array([f"COIN{number}" for number in range(470)])
    members = np.split(np.arange(470), 10)
    clusters = tuple(Cluster(tuple(names[each].tolist())) for each in members)
    scene = make_scene(tuple(names.tolist()), (partial, partial), np.zeros(470), chosen=[7])
    canvas.show_scene(scene, Arrangement(arrange(partial, members), clusters))
    return canvas


def test_in_a_crowd_the_clusters_are_named_and_zooming_in_labels_the_nodes(crowd):
    assert [name.split()[0].rstrip(",") for name in crowd.regions().names] == [
        f"COIN{47 * n}" for n in range(10)
    ]
    assert 7 in crowd.labels() and len(crowd.labels()) <= 6
    turn_wheel(crowd, QPoint(300, 200), 8)
    in_sight = ((crowd.centres() > 0) & (crowd.centres() < (600, 380))).all(axis=1)
    assert len(crowd.labels()) > 0.9 * in_sight.sum() > 0


def test_a_click_on_a_name_zooms_to_its_cluster_and_back(qtbot, crowd):
    def click_name():
        with qtbot.assertNotEmitted(crowd.clicked):
            qtbot.mouseClick(crowd, LEFT, pos=at(crowd.regions().titles[3, :2] + 3))

    before = crowd.centres()
    click_name()
    assert set(range(3 * 47, 4 * 47)) <= set(crowd.labels())
    click_name()
    np.testing.assert_allclose(crowd.centres(), before)
