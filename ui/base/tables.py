"""A sortable, read-only table over any sequence of rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from ui.base.appearance import colour
from ui.base.theme import Role
from ui.base.widgets import tip

_Index = QModelIndex | QPersistentModelIndex
Rows = Sequence[Any] | np.ndarray[Any, Any]
_Data = Qt.ItemDataRole
# Looked up once, since Qt's enums are slow in Python.
_SELECTED, _ELIDED = QStyle.StateFlag.State_Selected.value, Qt.TextElideMode.ElideMiddle
ROW_HEIGHT = 22
_ROWS_MEASURED = 25
_FEWEST_ROWS = 3
_CELL_PADDING = 11
_NARROWEST_TEXT, _SCROLLED_TEXT = 85, 150


@dataclass(frozen=True)
class Column:
    title: str
    value: Callable[[Any], Any]
    """From a row to what is sorted and exported. None and NaN show as a dash, and sort last."""
    text: str | Callable[[Any], str] = ""
    """A format such as ``+.2f``, which also aligns right, or a function of the value."""
    hint: str = ""
    tone: Callable[[Any], Role] | None = None
    """From a row to the colour of its text."""
    figure: Callable[[Any], str] | None = None
    """Shows a number in place of the format, while it is still aligned, sorted and exported as one."""

    def shown(self, row: Any) -> str:
        value = self.value(row)
        if _is_missing(value):
            return "–"
        if self.figure:
            return self.figure(value)
        return self.text(value) if callable(self.text) else format(value, self.text)

    @cached_property
    def alignment(self) -> Qt.AlignmentFlag:
        numeric = isinstance(self.text, str) and self.text
        side = Qt.AlignmentFlag.AlignRight if numeric else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    @cached_property
    def text_flags(self) -> int:
        return int(self.alignment | Qt.TextFlag.TextSingleLine)


class _Model(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column], parent: QTableView) -> None:
        super().__init__(parent)
        self.columns = columns
        self.rows: Rows = ()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self.columns)

    def data(self, index: _Index, role: int = _Data.DisplayRole) -> Any:
        column = self.columns[index.column()]
        if role == _Data.DisplayRole:
            return column.shown(self.rows[index.row()])
        if role == _Data.ToolTipRole and column.alignment & Qt.AlignmentFlag.AlignLeft:
            return tip(column.shown(self.rows[index.row()]))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Data.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        column = self.columns[section]
        if role == _Data.ToolTipRole:
            return tip(column.hint)
        if role == _Data.TextAlignmentRole:
            return column.alignment
        return column.title if role == _Data.DisplayRole else None


class _CellPainter(QStyledItemDelegate):
    """Writes a cell in its own colour, even in the selected row.

    Several times as fast as Qt's painter, which asks the model seven questions about each cell.
    """

    def __init__(self, model: _Model) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        column, row, box = (
            self._model.columns[index.column()],
            self._model.rows[index.row()],
            QRect(option.rect),
        )
        if option.state.value & _SELECTED:
            painter.fillRect(box, option.palette.highlight())
        box.adjust(_CELL_PADDING // 2, 0, -(_CELL_PADDING // 2), 0)
        painter.setPen(colour(column.tone(row) if column.tone else "text"))
        text = option.fontMetrics.elidedText(column.shown(row), _ELIDED, box.width())
        painter.drawText(box, column.text_flags, text)


class Table(QTableView):
    """`name` stands in the panel's export menu. `identity` keeps a row selected when rows are replaced."""

    chosen = Signal(object)
    """The row that was clicked, or on which Enter was pressed."""

    def __init__(
        self, name: str, columns: Sequence[Column], identity: Callable[[Any], Any] = lambda row: row
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._identity = identity
        self._given: Rows = ()
        self._needed = np.zeros(len(columns), int)
        self._model = _Model(columns, self)
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setItemDelegate(_CellPainter(self._model))
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)
        self.clicked.connect(self._choose)

    @property
    def rows(self) -> Rows:
        """In the order shown."""
        return self._model.rows

    def current_row(self) -> Any:
        """None where no row is selected."""
        selected = self.selectionModel().selectedIndexes()
        return self.rows[selected[0].row()] if selected else None

    def set_rows(self, rows: Rows) -> None:
        """Show these rows, in the given order until the user sorts.

        For a long table, pass a numpy array, such as a record array or row numbers. Each column's `value`,
        and `identity`, must then also take the whole array: ``lambda row: row["half_life"]`` does.
        """
        self._given = rows
        self._sort()
        self._measure_columns()
        self._fit_columns()

    def show_all_rows(self) -> None:
        """Take exactly the height of the rows, so that the page scrolls and not the table."""
        self.setFixedHeight(self._height_of(len(self.rows)))

    @property
    def needed_width(self) -> int:
        """The least width at which no cell is cut short."""
        return int(self._needed.sum())

    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), self._height_of(_FEWEST_ROWS))

    def cells(self) -> Iterator[Sequence[Any]]:
        """Titles, then full-precision values, or the text where a column has a function for it.

        The values are taken now. The slow rest is done on iterating, in any thread.
        """
        columns, rows = self._model.columns, self.rows
        values = [c.value(rows) if isinstance(rows, np.ndarray) else [*map(c.value, rows)] for c in columns]
        return chain(
            [[column.title for column in columns]], zip(*map(_exported, columns, values), strict=True)
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self._choose(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _height_of(self, rows: int) -> int:
        return self.horizontalHeader().sizeHint().height() + rows * ROW_HEIGHT

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(self.rows[index.row()])

    def _sort(self) -> None:
        selected, scrolled = self.current_row(), self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.rows = self._sorted()
        self._model.endResetModel()
        if selected is not None:
            self.selectRow(self._place_of(self._identity(selected)))
        self.verticalScrollBar().setValue(scrolled)

    def _sorted(self) -> Rows:
        header = self.horizontalHeader()
        if not 0 <= header.sortIndicatorSection() < len(self._model.columns):
            return self._given
        value = self._model.columns[header.sortIndicatorSection()].value
        numbered = isinstance(self._given, np.ndarray)
        values = value(self._given) if numbered else np.array([_or_nan(value(row)) for row in self._given])
        order = np.argsort(values, kind="stable")
        if header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder:
            known = np.count_nonzero(values == values)
            order[:known] = order[:known][::-1]
        return self._given[order] if isinstance(self._given, np.ndarray) else [self._given[n] for n in order]

    def _place_of(self, wanted: Any) -> int:
        if isinstance(self.rows, np.ndarray):
            return int(next(iter(np.flatnonzero(self._identity(self.rows) == wanted)), -1))
        return next((place for place, row in enumerate(self.rows) if self._identity(row) == wanted), -1)

    def _measure_columns(self) -> None:
        """Measure a sample, ten times as fast as Qt. Widths only grow, so that columns stand still."""
        measure = self.fontMetrics().horizontalAdvance
        sample = [
            *self.rows[:_ROWS_MEASURED],
            *self.rows[_ROWS_MEASURED :: len(self.rows) // _ROWS_MEASURED + 1],
        ]
        for place, column in enumerate(self._model.columns):
            texts = {column.title, *map(column.shown, sample)}
            self._needed[place] = max(self._needed[place], max(map(measure, texts)) + _CELL_PADDING)

    def _fit_columns(self) -> None:
        """Share out the width. Where it is short, long names give way before figures do."""
        room = self.viewport().width()
        caps = np.arange(_NARROWEST_TEXT, self._needed.max() + 1)
        fitting = caps[np.minimum(self._needed, caps[:, None]).sum(axis=1) <= room]
        widths = np.minimum(self._needed, fitting[-1] if len(fitting) else _SCROLLED_TEXT)
        spare = max(room - widths.sum(), 0) // len(widths)
        for place, width in enumerate((widths + spare).tolist()):
            self.setColumnWidth(place, width)


def _is_missing(value: Any) -> bool:
    return value is None or (not isinstance(value, str | tuple) and math.isnan(value))


def _or_nan(value: Any) -> Any:
    return np.nan if value is None else value


def _exported(column: Column, values: Rows) -> Iterator[Any]:
    for value in values.tolist() if isinstance(values, np.ndarray) else values:
        yield "" if _is_missing(value) else column.text(value) if callable(column.text) else value
