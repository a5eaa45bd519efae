"""Small parts in the house style. Text is always plain, whatever a symbol or a file's name holds."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any, Literal

from PySide6.QtCore import QLocale, QSize, Qt, Signal
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ui.base.appearance import appearance
from ui.base.icons import icon
from ui.base.theme import Role

Look = Literal["body", "small", "strong", "title", "headline", "banner", "pill", "flag", "note", "story"]
"""A `pill` is a short badge and a `note` a tinted box, both in their tone. A `story` is a longer note."""
Part = QWidget | QLayout | None
NO_LIMIT = 16_777_215
"""Qt's largest size of a widget."""


def tip(text: str) -> str:
    """Plain text, made safe for a tooltip: Qt would take anything like a tag for HTML."""
    return f"<p style='white-space:pre-wrap'>{escape(text)}</p>" if text else ""


def literal(text: str) -> str:
    """Escape ``&``, which would mark a shortcut in a button, a tab or a menu."""
    return text.replace("&", "&&")


def set_tone(widget: QWidget, tone: Role) -> None:
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


class Label(QLabel):
    def __init__(self, text: str = "", look: Look = "body", tone: Role = "text", wrap: bool = False) -> None:
        appearance()
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("look", look)
        self.setProperty("tone", tone)
        self.setWordWrap(wrap)
        self.setText(text)

    def say(self, text: str, tone: Role) -> None:
        self.setText(text)
        set_tone(self, tone)


class Line(Label):
    """One line that never widens its window: cut short with an ellipsis, and whole in its tooltip."""

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(area, int(self.alignment() | Qt.TextFlag.TextSingleLine), shown)


class Remark(Label):
    """Wrapped text that takes no room while it is empty."""

    def __init__(self, look: Look = "body", tone: Role = "text") -> None:
        super().__init__(look=look, tone=tone, wrap=True)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setVisible(bool(text))


class Number(QDoubleSpinBox):
    """A field for a price of 0.00001234 as well as a size of 50,000. It shows no needless zeros."""

    def __init__(self, name: str, value: float = 0.0, low: float = 0.0, high: float = 1e15) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setDecimals(14)
        self.setRange(low, high)
        self.setValue(value)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setKeyboardTracking(False)
        self.setFixedWidth(124)
        self.typed = False
        self.lineEdit().textEdited.connect(lambda: setattr(self, "typed", True))

    def textFromValue(self, value: float) -> str:
        shortest = QLocale.FloatingPointPrecisionOption.FloatingPointShortest
        return self.locale().toString(float(f"{value:.9g}"), "f", shortest)


class Segments(QFrame):
    """A few exclusive choices side by side. `options` maps each label to its value."""

    changed = Signal()

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self._values = list(options.values())
        self.buttons = [toggle(name) for name in options]
        self._group = QButtonGroup(self)
        for place, choice in enumerate(self.buttons):
            self._group.addButton(choice, place)
        self.buttons[0].setChecked(True)
        self._group.idClicked.connect(self.changed)
        self.setLayout(row(*self.buttons, spacing=0))

    def value(self) -> Any:
        return self._values[self._group.checkedId()]

    def choose(self, value: Any) -> None:
        self.button_of(value).click()

    def button_of(self, value: Any) -> QToolButton:
        return self.buttons[self._values.index(value)]


class Choice(QComboBox):
    """A drop-down list with the interface of `Segments`."""

    changed = Signal()

    def __init__(self, options: Mapping[str, Any], hint: str = "") -> None:
        super().__init__()
        self._values = list(options.values())
        self.addItems(list(options))
        self.setToolTip(tip(hint))
        self.setAccessibleName(hint)
        self.currentIndexChanged.connect(self.changed)

    def value(self) -> Any:
        return self._values[self.currentIndex()]

    def choose(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value))


def button(text: str, clicked: Callable[[], object], primary: bool = False) -> QPushButton:
    made = QPushButton(literal(text), autoDefault=False)
    made.setProperty("look", "primary" if primary else "plain")
    made.clicked.connect(lambda: clicked())
    return made


def toggle(text: str) -> QToolButton:
    made = QToolButton()
    made.setText(literal(text))
    made.setCheckable(True)
    return made


def icon_button(name: str, hint: str, clicked: Callable[[], object] | None = None) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon(name))
    made.setToolTip(tip(hint))
    made.setAccessibleName(hint)
    if clicked:
        made.clicked.connect(lambda: clicked())
    return made


def action_button(action: QAction) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(action)
    return made


def row(*parts: Part, spacing: int = 6, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QBoxLayout:
    """Lay out left to right. None is a gap that stretches."""
    return _fill(QHBoxLayout(), parts, spacing, margins)


def column(*parts: Part, spacing: int = 6, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QBoxLayout:
    """Lay out top to bottom. None is a gap that stretches."""
    return _fill(QVBoxLayout(), parts, spacing, margins)


def fold(panel: QWidget, content: QWidget, folded: bool) -> None:
    """Shrink a dock's panel to nothing, which leaves its header, or bring it back."""
    content.setVisible(not folded)
    panel.setMaximumHeight(2 if folded else NO_LIMIT)


def scrolling(layout: QLayout) -> QScrollArea:
    """A page that scrolls where it is too small for `layout`."""
    page = QWidget()
    page.setObjectName("page")
    page.setLayout(layout)
    area = QScrollArea(widgetResizable=True)
    area.setWidget(page)
    return area


def _fill(box: QBoxLayout, parts: tuple[Part, ...], spacing: int, margins: tuple[int, ...]) -> QBoxLayout:
    box.setSpacing(spacing)
    box.setContentsMargins(*margins)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part)
    return box
