"""Paints a scene, in pixels: Qt's fast paths for lines need an unscaled painter."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QStaticText

from models.arrays import Floats, Ints, Mask
from models.graph.labels import place_labels
from services.core.limits import MAX_ASSETS
from ui.base.appearance import appearance, colour, font
from ui.base.legend import LegendPainter
from ui.base.theme import HEAT_LEVELS, Role
from ui.base.words import short
from ui.network.scene import Mode, Scene, Stroke

_ROLES: dict[Stroke, Role] = {
    Stroke.TOGETHER: "accent",
    Stroke.OPPOSITE: "second",
    Stroke.LOST: "danger",
    Stroke.GAINED: "good",
}
_WORDS = {
    Stroke.TOGETHER: "together",
    Stroke.OPPOSITE: "opposite",
    Stroke.LOST: "lost or halved",
    Stroke.GAINED: "new",
}
_CHANGE_WORDS = {Stroke.LOST: "weaker or lost", Stroke.GAINED: "stronger or new"}
_OPACITIES = (0.16, 0.4, 0.58, 0.78, 0.95)
_WIDTHS = (1.0, 1.0, 1.2, 1.8, 2.6)
_CHANGE_WIDTHS = {Stroke.LOST: 2.0, Stroke.GAINED: 1.4}
_PLAIN_RADIUS = 9
"""Links grow and shrink with the nodes, from this size."""
_DIMMED = 0.55
_INK_SHARE = 0.06
_MOST_WIDE_LINES = 400
_MOST_SMOOTH_LINES = 1_500
"""Wide lines take ten times as long as thin ones, and smooth ones twice as long as plain ones."""
_RING = 4


def paint_links(
    painter: QPainter, scene: Scene, centres: Floats, radius: float, area: tuple[int, int]
) -> None:
    """Draw the links with an end in sight. The more ink they need, the paler and thinner they get."""
    shown = in_sight(centres, area)[scene.ends].any(axis=1) & ~scene.changed
    segments, lit = centres[scene.ends[shown]].reshape(-1, 4), scene.bright[shown]
    strengths, shape = scene.strengths[shown], (2, len(_OPACITIES), len(Stroke))
    buckets = np.ravel_multi_index((lit.astype(int), strengths, scene.strokes[shown]), shape)
    lengths = np.minimum(np.hypot(*(segments[:, :2] - segments[:, 2:]).T), max(area))
    ink = lengths @ np.take(_OPACITIES, strengths) / (area[0] * area[1])
    fading = float(np.clip(_INK_SHARE / max(ink, 1e-9), 0.2, 1))
    wide = lit.sum() <= _MOST_WIDE_LINES and (fading == 1 or bool(scene.chosen))
    growth = float(np.clip(radius / _PLAIN_RADIUS, 0.7, None))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(segments) <= _MOST_SMOOTH_LINES)
    for bucket in np.unique(buckets):
        bright, strength, stroke = map(int, np.unravel_index(bucket, shape))
        opacity = _OPACITIES[strength] * fading * (1 if bright else _DIMMED * fading**0.5)
        if bright and scene.chosen:
            opacity = _OPACITIES[strength] ** 0.7
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if stroke == Stroke.LOST:
            # Dashes have half the ink.
            opacity = min(2 * opacity, 1)
        width = max(_WIDTHS[strength] * growth, 1) if bright and wide else 0
        painter.setPen(_link_pen(Stroke(stroke), width, opacity))
        painter.drawLines([QLineF(*ends) for ends in segments[buckets == bucket].tolist()])
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    _paint_changes(painter, scene, centres, radius, growth)


def _paint_changes(painter: QPainter, scene: Scene, centres: Floats, radius: float, growth: float) -> None:
    for ends, change in zip(centres[scene.ends[scene.changed]], scene.strokes[scene.changed], strict=True):
        painter.setPen(_link_pen(Stroke(change), _CHANGE_WIDTHS[change] * growth, 1))
        painter.drawLine(QLineF(*ends.ravel().tolist()))
    painter.setPen(QPen(colour("danger"), 1.8 * growth))
    radii, arm = node_radii(scene, radius), 4 * growth
    for node, others in scene.lost.items():
        for other in others:
            # A cross says at which node a lost link ends, where it runs through others too.
            back = centres[node] - centres[other]
            x, y = centres[other] + back * min((radii[other] + 3 * arm) / max(np.hypot(*back), 1), 0.5)
            painter.drawLines([QLineF(x - arm, y - side, x + arm, y + side) for side in (arm, -arm)])


def in_sight(centres: Floats, area: tuple[int, int]) -> Mask:
    return np.asarray(((centres >= 0) & (centres <= area)).all(axis=1))


def paint_pair(painter: QPainter, ends: Floats) -> None:
    painter.setPen(QPen(colour("text", 0.16), 7))
    painter.drawLine(QLineF(*ends.ravel().tolist()))


def paint_nodes(painter: QPainter, scene: Scene, centres: Floats, radius: float, hovered: int | None) -> None:
    points = [QPointF(x, y) for x, y in centres.tolist()]
    radii = node_radii(scene, radius).tolist()
    heat = appearance().theme.heat
    for lit, edge in ((False, colour("faint")), (True, colour("muted"))):
        outline, dotted = QPen(edge, 1), QPen(edge, 1, Qt.PenStyle.DotLine)
        for node in np.flatnonzero(scene.lit == lit).tolist():
            missing = scene.heat[node] == HEAT_LEVELS
            painter.setPen(dotted if missing else outline)
            painter.setBrush(colour("surface") if missing else heat[scene.heat[node]])
            painter.drawEllipse(points[node], radii[node], radii[node])

    def ring(node: int, outline: QPen, fill: float = 0, beyond: float = 0) -> None:
        reach = radii[node] + _RING - 1 + beyond
        painter.setPen(outline)
        painter.setBrush(colour("danger", fill))
        painter.drawEllipse(points[node], reach, reach)

    for node in np.flatnonzero(scene.held).tolist():
        _paint_held_mark(painter, points[node], radii[node] + _RING - 1)
    for node in np.flatnonzero(scene.broken).tolist():
        ring(node, QPen(colour("danger"), 2.2), 0.15)
    for place, node in enumerate(scene.chosen):
        ring(
            node,
            QPen(colour("text"), 1.2 if place else 2),
            beyond=(_RING - 1) * (scene.broken | scene.held)[node],
        )
    if hovered is not None and hovered not in scene.chosen:
        ring(hovered, QPen(colour("muted"), 1.2))


def node_radii(scene: Scene, radius: float) -> Floats:
    """Each node's radius. It grows with the heat, for those who see colours badly."""
    grown = 1 + 0.35 * np.clip(scene.heat / HEAT_LEVELS * 4 - 1, 0, 1)
    radii = radius * np.where(scene.heat == HEAT_LEVELS, 1, grown)
    return np.where(scene.broken, np.maximum(radii, max(1.25 * radius, 5)), radii)


def fit_labels(
    scene: Scene,
    centres: Floats,
    radius: float,
    font_px: int,
    area: tuple[int, int],
    titles: Floats,
    crowded: bool,
) -> dict[int, tuple[float, float]]:
    rings = (scene.broken | scene.held).astype(int)
    rings[list(scene.chosen)] += 1
    radii = node_radii(scene, radius) + (_RING - 1) * rings + (rings > 0)
    wanted = in_sight(centres, area) & (scene.vital if crowded else True)
    order: Ints = scene.label_order[wanted[scene.label_order]]
    sizes = _label_sizes(scene.names, font_px)
    return place_labels(centres, radii, sizes, order, area, int((scene.vital & wanted).sum()), titles)


def label_boxes(scene: Scene, corners: dict[int, tuple[float, float]], font_px: int) -> Floats:
    """(labels, 4): left, top, right and bottom."""
    low = np.reshape(list(corners.values()), (-1, 2))
    return np.hstack([low, low + _label_sizes(scene.names, font_px)[list(corners)]])


def paint_labels(
    painter: QPainter, scene: Scene, corners: dict[int, tuple[float, float]], font_px: int
) -> None:
    painter.setFont(font(font_px))
    sizes = _label_sizes(scene.names, font_px).tolist()
    backing = colour("raised", 0.8)
    inks = {role: colour(role) for role in ("danger", "text", "muted")}
    for node, (left, top) in corners.items():
        painter.fillRect(int(left), int(top), int(sizes[node][0]), int(sizes[node][1]), backing)
        plain = "text" if scene.lit[node] and scene.heat[node] != HEAT_LEVELS else "muted"
        painter.setPen(inks["danger" if scene.broken[node] else plain])
        painter.drawStaticText(int(left) + 1, int(top), _label(scene.names[node], font_px))


def paint_legend(painter: QPainter, scene: Scene, area: QRect) -> None:
    legend = LegendPainter(painter, area)
    legend.scale(scene.scale_words)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    rings = (
        ("hedges at risk", QPen(colour("danger"), 2), scene.broken.any()),
        ("not scored", QPen(colour("muted"), 1, Qt.PenStyle.DotLine), (scene.heat == HEAT_LEVELS).any()),
    )
    for stroke, word in (_CHANGE_WORDS if scene.mode == Mode.CHANGE else _WORDS).items():
        if (scene.strokes == stroke).any() and (swatch := legend.entry(word)):
            painter.setPen(_link_pen(stroke, 1.6, 1))
            painter.drawLine(QLineF(swatch.left(), swatch.center().y(), swatch.right(), swatch.center().y()))
    for word, outline, present in rings:
        if present and (swatch := legend.entry(word, 10)):
            painter.setPen(outline)
            painter.drawEllipse(swatch.center(), 4, 4)
    if scene.held.any() and (swatch := legend.entry("held", 10)):
        _paint_held_mark(painter, swatch.center(), 4)


def _paint_held_mark(painter: QPainter, centre: QPointF, reach: float) -> None:
    """Mark a held asset with a square, which still shows around a ring."""
    painter.setPen(QPen(colour("good"), 1.6))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(QRectF(centre.x() - reach, centre.y() - reach, 2 * reach, 2 * reach), 2, 2)


def _link_pen(stroke: Stroke, width: float, opacity: float) -> QPen:
    """The pen of a link. A width of 0 is a hairline."""
    style = Qt.PenStyle.DashLine if stroke == Stroke.LOST else Qt.PenStyle.SolidLine
    return QPen(colour(_ROLES[stroke], opacity), width, style, Qt.PenCapStyle.FlatCap)


@lru_cache(maxsize=2 * MAX_ASSETS)
def _label(name: str, font_px: int) -> QStaticText:
    text = QStaticText(short(name))
    text.setTextFormat(Qt.TextFormat.PlainText)
    text.prepare(font=font(font_px))
    return text


@lru_cache(maxsize=4)
def _label_sizes(names: tuple[str, ...], font_px: int) -> Floats:
    sizes = (_label(name, font_px).size() for name in names)
    return np.array([(size.width() + 2, size.height()) for size in sizes])
