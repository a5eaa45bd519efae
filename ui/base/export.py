"""Saving plots as pictures and tables as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QPoint, QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QFileDialog, QGraphicsView, QMessageBox, QWidget

from services.core.errors import UserError
from services.core.paths import user_file
from services.core.spreadsheets import spreadsheet_text
from ui.base.appearance import colour
from ui.base.tasks import Task

Cells = Iterable[Iterable[Any]]
PNG_SCALE = 2
_NOT_EXPORTED = "Not exported"


def save_png(plot: QWidget, path: Path) -> None:
    image = QImage(plot.size() * PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PNG_SCALE)
    with QPainter(image) as painter:
        _paint(plot, painter)
    encoded = QBuffer()
    image.save(encoded, "PNG")  # type: ignore[call-overload]
    _write(bytes(encoded.data().data()), path)


def save_svg(plot: QWidget, path: Path) -> None:
    encoded = QBuffer()
    drawing = QSvgGenerator()
    drawing.setOutputDevice(encoded)
    drawing.setResolution(plot.logicalDpiX())
    drawing.setSize(plot.size())
    drawing.setViewBox(plot.rect())
    drawing.setTitle(plot.accessibleName())
    with QPainter(drawing) as painter:
        _paint(plot, painter)
    _write(bytes(encoded.data().data()), path)


def save_csv(cells: Cells, path: Path) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in cells
    )
    _write(text.getvalue().encode("utf-8-sig"), path)  # The byte order mark makes Excel read UTF-8.


def save_table(parent: QWidget, cells: Callable[[], Cells], path: Path) -> None:
    """Save a CSV in the background, as a scan has some 100,000 rows. Quitting waits for the file."""
    task, rows = Task(parent.window()), cells()

    def fail(problem: str) -> None:
        task.deleteLater()
        tell(parent, _NOT_EXPORTED, problem)

    task.start(lambda job: save_csv(rows, path), lambda _: task.deleteLater(), fail)


def ask_and_save(parent: QWidget, name: str, suffix: str, save: Callable[[Path], None]) -> None:
    dialog = QFileDialog(parent, f"Export {name}", filter=f"{suffix.upper()} files (*.{suffix})")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(re.sub(r"\W+", "-", name.lower()) + f".{suffix}")
    dialog.fileSelected.connect(lambda chosen: _save_or_explain(parent, save, Path(chosen)))
    dialog.open()


def tell(parent: QWidget, title: str, text: str) -> QMessageBox:
    """A message that does not block the caller."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box


def _save_or_explain(parent: QWidget, save: Callable[[Path], None], path: Path) -> None:
    try:
        save(path)
    except UserError as error:
        tell(parent, _NOT_EXPORTED, str(error))


def _write(content: bytes, path: Path) -> None:
    with user_file(path) as file:
        file.write(content)


def _paint(plot: QWidget, painter: QPainter) -> None:
    painter.fillRect(plot.rect(), colour("surface"))
    if isinstance(plot, QGraphicsView):
        plot.render(painter, QRectF(plot.rect()), plot.rect())
    else:
        plot.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
