import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from models.graph.layout import arrange
from tests.ui.driving import LEFT, count_pixels, turn_wheel
from ui.base.appearance import appearance
from ui.network.canvas import NetworkCanvas
from ui.network.scene import Mode, Stroke, make_scene

NAMES = ("A", "B", "C", "D")
USUAL = np.array([[0, 0.4, -0.2, 0.1], [0.4, 0, 0, 0], [-0.2, 0, 0, 0.3], [0.1, 0, 0.3, 0]])
RECENT = np.array([[0, 0, -0.3, 0.1], [0, 0, 0.2, 0], [-0.3, 0.2, 0, 0.1], [0.1, 0, 0.1, 0]])
CORNERS = np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]])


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


def test_the_cut_keeps_all_links_of_the_selected_node():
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
        assert links(mode=mode, per_node=1, broken=["B"]).items() >= {"AB": "LOST", "BC": "GAINED"}.items()


def test_nodes_are_painted_on_the_fixed_scale_and_missing_is_hollow(canvas):
    image, theme = canvas.grab().toImage(), appearance().theme
    painted = [image.pixelColor(at(centre)) for centre in canvas.centres()]
    assert painted == [theme.heat[0], theme.heat[32], theme.heat[-1], theme.colour("surface")]


def test_nodes_without_links_are_drawn(canvas):
    canvas.show_scene(make_scene(NAMES, (0 * USUAL, 0 * USUAL), np.full(4, 2.0)))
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
    canvas.show_scene(make_scene(NAMES, (RECENT, RECENT), np.zeros(4)))
    np.testing.assert_allclose(canvas.centres()[0], [250, 120], atol=1)


def test_zooming_in_labels_more_of_the_nodes_in_sight(canvas):
    upper = np.triu(np.random.default_rng(0).random((470, 470)) > 0.97, 1) * 0.1
    partial, names = upper + upper.T, tuple(f"COIN{number}" for number in range(470))
    canvas.show_scene(
        make_scene(names, (partial, partial), np.zeros(470), chosen=[7]), arrange(partial).places
    )
    assert 7 in canvas.labels() and len(canvas.labels()) < 235
    turn_wheel(canvas, QPoint(300, 200), 8)
    in_sight = ((canvas.centres() > 0) & (canvas.centres() < (600, 380))).all(axis=1)
    assert len(canvas.labels()) > 0.9 * in_sight.sum() > 0
