import pytest
from PySide6.QtCore import Qt

from ui.base.tasks import finish_tasks


@pytest.fixture
def wait(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


@pytest.fixture
def show(qtbot):
    def show(dialog):
        qtbot.addWidget(dialog)
        dialog.show()
        return dialog

    yield show
    finish_tasks()


@pytest.fixture
def click(qtbot):
    def click(widget):
        assert widget.isVisible() and widget.isEnabled()
        qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, pos=widget.rect().adjusted(8, 8, 0, 0).topLeft())

    return click


@pytest.fixture
def enter(qtbot):
    def enter(widget, text):
        """Replaces its text by typing, then moves on."""
        qtbot.keyClick(widget, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        qtbot.keyClicks(widget, text)
        widget.editingFinished.emit()

    return enter
