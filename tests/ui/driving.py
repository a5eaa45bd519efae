"""Mouse and pixels, for the window's tests."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtWidgets import QApplication

LEFT = Qt.MouseButton.LeftButton


def turn_wheel(widget, point, steps, modifier=Qt.KeyboardModifier.NoModifier):
    still, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(
        QPointF(point),
        widget.mapToGlobal(QPointF(point)),
        QPoint(),
        QPoint(0, 120 * steps),
        still,
        modifier,
        phase,
        False,
    )
    QApplication.sendEvent(widget, event)


def count_pixels(image, colour):
    image = image.convertToFormat(QImage.Format.Format_ARGB32)
    return np.count_nonzero(np.frombuffer(image.constBits(), np.uint32) == colour.rgba())
