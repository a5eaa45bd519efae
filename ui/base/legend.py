"""The key to the scale of "how unusual"."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QLinearGradient, QPainter

from ui.base.appearance import appearance, colour, font

LEGEND_HEIGHT = 16
ALARM_WORDS = ("calm", "alert line", "extreme")
_BAR_WIDTH = 30
_GAP = 5


def hatching() -> QBrush:
    """The look of missing data, which no value of the scale has."""
    return QBrush(colour("faint"), Qt.BrushStyle.BDiagPattern)


class LegendPainter:
    """Writes entries from left to right, and leaves out those that do not fit."""

    def __init__(self, painter: QPainter, area: QRect) -> None:
        self._painter = painter
        self._area = QRect(area)
        painter.setFont(font(10))

    def scale(self, words: Sequence[str]) -> None:
        """The scale in two halves, between the words for its bottom, middle and top."""
        heat = appearance().theme.heat
        middle = len(heat) // 2
        self._write(words[0], _GAP)
        for half, word in zip((heat[:middle], heat[middle:]), words[1:], strict=True):
            if swatch := self.entry(word, _BAR_WIDTH, _GAP):
                gradient = QLinearGradient(swatch.topLeft(), swatch.topRight())
                gradient.setStops([(place / (len(half) - 1), shade) for place, shade in enumerate(half)])
                self._painter.fillRect(swatch, gradient)
        self._area.adjust(2 * _GAP, 0, 0, 0)

    def entry(self, word: str, width: int = 14, after: int = 2 * _GAP) -> QRectF | None:
        """Writes the word, and returns the place for its swatch."""
        if width + _GAP + self._painter.fontMetrics().horizontalAdvance(word) > self._area.width():
            return None
        swatch = QRectF(self._area.left(), self._area.center().y() - 3, width, 8)
        self._area.adjust(width + _GAP, 0, 0, 0)
        self._write(word, after)
        return swatch

    def _write(self, word: str, after: int) -> None:
        self._painter.setPen(colour("muted"))
        self._painter.drawText(self._area, int(Qt.AlignmentFlag.AlignVCenter), word)
        self._area.adjust(self._painter.fontMetrics().horizontalAdvance(word) + after, 0, 0, 0)
