"""Line icons that take the theme's colours."""

from PySide6.QtCore import QByteArray, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from ui.base.appearance import ART, colour
from ui.base.theme import Role

_PATHS = {
    "back": "M10 3.5L5.5 8l4.5 4.5",
    "forward": "M6 3.5L10.5 8L6 12.5",
    "down": "M4 6.5l4 4 4-4",
    "up": "M4 9.5l4-4 4 4",
    "earlier": "M3.5 3.5v9M12 3.5L7.5 8l4.5 4.5",
    "later": "M12.5 3.5v9M4 3.5L8.5 8L4 12.5",
    "play": "M5 3v10l8-5z",
    "pause": "M5.5 3.5v9M10.5 3.5v9",
    "close": "M4 4l8 8M12 4l-8 8",
    "export": "M8 2.5v8M5 7.5l3 3 3-3M3 13.5h10",
    "find": "M7 2.5a4.5 4.5 0 1 0 .01 0zM10.5 10.5l3 3",
    "fit": "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
    "settings": "M2 5h6M12 5h2M10 3a2 2 0 1 0 .01 0zM2 11h2M8 11h6M6 9a2 2 0 1 0 .01 0z",
    "bell": "M3 11.5h10l-1.3-2V6.2a3.7 3.7 0 0 0-7.4 0v3.3zM7 14h2",
    "star": "M8 2l1.8 3.9 4.2.5-3.1 2.9.8 4.2L8 11.4l-3.7 2.1.8-4.2L2 6.4l4.2-.5z",
    "swap": "M3 5.5h10L10.5 3M13 10.5H3L5.5 13",
}


class _LineIcon(QIconEngine):
    """Takes its colour when painted, so a change of theme needs no new icons."""

    def __init__(self, path: str, role: Role) -> None:
        super().__init__()
        self._path = path
        self._role = role

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        ink = colour("border" if mode == QIcon.Mode.Disabled else self._role).name()
        drawing = (
            f'<svg viewBox="0 0 16 16"><path d="{self._path}" fill="none" stroke="{ink}" '
            'stroke-width="1.5" stroke-linecap="round" stroke-linejoin="round"/></svg>'
        )
        QSvgRenderer(QByteArray(drawing.encode())).render(painter, QRectF(rect))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _LineIcon(self._path, self._role)


def icon(name: str, role: Role = "muted") -> QIcon:
    """`name` is a key of `_PATHS`."""
    return QIcon(_LineIcon(_PATHS[name], role))


def logo() -> QIcon:
    return QIcon(str(ART / "logo.svg"))
