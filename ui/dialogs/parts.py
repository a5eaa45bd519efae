"""What the dialogs share."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLayout, QSpinBox, QWidget

from ui.base.tasks import Task
from ui.base.theme import Role
from ui.base.widgets import Label, Part, Remark, column, row

_MARGINS = (18, 14, 18, 14)
_LABEL_WIDTH = 104


class Dialog(QDialog):
    """A dialog whose background work ends when it closes."""

    def __init__(self, title: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)

    def fill(self, *parts: Part, width: int = 0) -> None:
        self.setLayout(column(*parts, spacing=10, margins=_MARGINS))
        if width:
            self.setMinimumWidth(width)

    def open(self) -> None:
        """Show it without blocking. It deletes itself once it is closed."""
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        super().open()

    def event(self, event: QEvent) -> bool:
        """Grow for a message that wraps, for which Qt would squeeze the fields."""
        if event.type() == QEvent.Type.LayoutRequest and self.isVisible():
            layout = self.layout()
            if layout and (needed := layout.totalMinimumHeightForWidth(self.width())) > self.height():
                self.resize(self.width(), needed)
        return super().event(event)

    def done(self, result: int) -> None:
        for task in self.findChildren(Task):
            task.cancel()
        super().done(result)


class Notice(Remark):
    """A tinted box that takes no room while it has nothing to say."""

    def __init__(self) -> None:
        super().__init__(look="story")
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def say(self, text: str, tone: Role = "muted") -> None:
        super().say(text, tone)


def hint(text: str = "") -> Label:
    return Label(text, look="small", tone="muted", wrap=True)


def whole_number(low: int, high: int, unit: str, step: int = 1) -> QSpinBox:
    box = QSpinBox(minimum=low, maximum=high, suffix=f" {unit}", singleStep=step)
    box.setFixedWidth(112)
    return box


def form(rows: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    """Lay out named rows. Each name also names its first control, for screen readers."""
    layout = QFormLayout(horizontalSpacing=10, verticalSpacing=8)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in rows.items():
        label = Label(name)
        label.setMinimumSize(_LABEL_WIDTH, 24)
        label.setFixedHeight(24)
        layout.addRow(label, field)
        if name:
            _first_control(field).setAccessibleName(name)
    return layout


def explained(*controls: QWidget, text: str) -> QLayout:
    """Controls in a row, with a line of help under them."""
    return column(row(*controls, None), hint(text), spacing=2)


def _first_control(field: QWidget | QLayout) -> QWidget:
    if isinstance(field, QWidget):
        return field
    first = field.itemAt(0)
    inner = first and (first.widget() or first.layout())
    assert isinstance(inner, QWidget | QLayout)
    return _first_control(inner)
