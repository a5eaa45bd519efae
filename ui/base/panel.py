"""The frame of every panel: title, hint, named states, export, and drawing only when needed."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QMenu, QProgressBar, QStackedWidget, QToolButton, QWidget

from services.sources.feed import FeedState
from ui.base.appearance import appearance
from ui.base.export import Cells, ask_and_save, save_png, save_svg, save_table
from ui.base.plots import Plot
from ui.base.session import Session
from ui.base.tables import Table
from ui.base.tasks import Task
from ui.base.widgets import Label, Line, button, column, icon_button, row

Showing = Literal["content", "empty", "loading", "failed"]
_PROGRESS_STEPS = 1_000


def once_per_frame(owner: QObject, refresh: Callable[[], object]) -> Callable[[], None]:
    """A slot that has `refresh` called soon, once for any number of calls.

    All that is due is refreshed before anything is painted, so the window's parts never show different bars.
    """
    timer = QTimer(owner, singleShot=True)
    timer.timeout.connect(refresh)
    return lambda: None if timer.isActive() else timer.start(0)


class Placeholder(QWidget):
    """What stands in a panel's place when it has nothing to draw."""

    def __init__(self) -> None:
        super().__init__()
        self.headline = Label(look="strong", wrap=True)
        self.detail = Label(tone="muted", wrap=True)
        self.detail.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.progress = QProgressBar(textVisible=False, maximum=_PROGRESS_STEPS)
        self.progress.setFixedWidth(160)
        self.action: Callable[[], object] | None = None
        self.button = button("", lambda: self.action and self.action())
        for label in (self.headline, self.detail):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts = (self.headline, self.detail, row(None, self.progress, None), row(None, self.button, None))
        self.setLayout(column(None, *parts, None, spacing=8, margins=(20, 0, 20, 8)))


class Panel(QFrame):
    """Lay widgets out with ``self.body.setLayout(...)``, put small controls in `tools`, and write `draw`.

    `draw` runs only while the panel is visible and the session has a history, and only after `inputs`,
    the theme or the time zone changed, or `redraw` was called. It ends in one of the `show_...` methods.
    Every visible `Plot` and `Table` in the body is offered for export.
    """

    def __init__(self, session: Session, title: str, hint: str) -> None:
        super().__init__()
        self.setProperty("look", "panel")
        self.setAccessibleName(title)
        self.session = session
        self.title = Label(title, "title")
        self.hint = Line(hint, "small", "muted")
        self.summary = Line(look="strong")
        self.summary.hide()
        self._actions = QWidget()
        self._actions.hide()
        self.tools = row(self._actions)
        self.body = QWidget()
        self.notice = Placeholder()
        self.showing: Showing = "content"
        self.header = QFrame()
        self.header.setProperty("look", "panel")
        self._heading = row(self.title, None, self.tools, self._export_button(), margins=(10, 4, 6, 2))
        self._heading.insertWidget(1, self.summary, stretch=100)
        self.header.setLayout(self._heading)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.body)
        self._pages.addWidget(self.notice)
        below = self._below = column(self.hint, self._pages, spacing=4, margins=(10, 0, 10, 6))
        below.setStretchFactor(self._pages, 1)
        layout = column(self.header, below, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._drawn: tuple[object, ...] | None = None
        self._draw_soon = once_per_frame(self, self._draw_if_changed)
        session.changed.connect(self._schedule)
        appearance().changed.connect(self.redraw)

    def inputs(self) -> tuple[object, ...]:
        """All that `draw` depends on, compared with ``==``."""
        return self.session.history, self.session.view, self.session.selection

    def draw(self) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        """Draw again soon, such as after a change of one of the panel's own controls."""
        self._drawn = None
        self._schedule()

    def add_controls(self, *controls: QWidget) -> None:
        """Put a row above the body, where it stays in reach while a notice is shown."""
        self._below.insertLayout(1, row(*controls))

    def add_actions(self, *buttons: QWidget) -> None:
        """Put buttons that act on the content among the tools. They are hidden while there is none."""
        self._actions.setLayout(row(*buttons))

    def show_content(self) -> None:
        self.showing = "content"
        self._actions.setVisible(self._actions.layout() is not None)
        self._pages.setCurrentWidget(self.body)

    def summarise(self, text: str) -> None:
        """Put what the content amounts to in place of the hint, until a notice is shown."""
        self.summary.setText(text)
        self.summary.setVisible(bool(text))
        self.hint.setVisible(not text)

    def show_empty(self, headline: str, detail: str = "") -> None:
        self._show_notice("empty", headline, detail)

    def show_loading(self, headline: str, share: float | None = None) -> None:
        """Show work in progress. It can be connected to `Task.progressed`."""
        self._show_notice("loading", headline, "", share)

    def show_failed(self, detail: str, headline: str = "This could not be worked out") -> None:
        """Show why there is no content. It can be the `failed` of `Task.start`."""
        self._show_notice("failed", headline, detail)

    def offer(self, text: str, action: Callable[[], object]) -> None:
        """Add a button, such as Cancel, to the notice that was just shown."""
        self.notice.action = action
        self.notice.button.setText(text)
        self.notice.button.show()

    def show_no_view(self) -> None:
        """Say why `session.view` is None."""
        session = self.session
        left = session.snapshot.warm_up_left if session.snapshot and session.cursor_ms is None else 0
        if session.view_problem:
            self.show_failed(session.view_problem, "The network could not be fitted")
        elif session.state and session.state.scoring is not None and session.cursor_ms is None:
            self.show_loading("Scoring history", session.state.scoring)
        elif left:
            self.show_empty("Warming up", f"Scores begin in {left:,} more bars.")
        else:
            self.show_empty("No scores at this bar", "Too few assets had enough good prices by then.")

    def drop_title(self, keep: bool = False) -> None:
        """Save a line: the hint moves up, in place of a title that a tab shows, or beside a kept one."""
        self.title.setVisible(keep)
        self._heading.insertWidget(1, self.hint, stretch=100)

    def add_exports(self, menu: QMenu) -> None:
        for plot in self.body.findChildren(Plot):
            if plot.isVisible():
                self.add_picture_exports(menu, plot)
        for table in self.body.findChildren(Table):
            if table.isVisible():
                self.add_table_export(menu, table.accessibleName(), table.cells)

    def add_picture_exports(self, menu: QMenu, plot: QWidget) -> None:
        name = plot.accessibleName()
        for suffix, save in (("png", save_png), ("svg", save_svg)):
            ask = partial(ask_and_save, self, name, suffix, partial(save, plot))
            menu.addAction(f"{name} as {suffix.upper()}…", ask)

    def add_table_export(self, menu: QMenu, name: str, cells: Callable[[], Cells]) -> None:
        ask = partial(ask_and_save, self, name, "csv", partial(save_table, self, cells))
        menu.addAction(f"{name} as CSV…", ask)

    def showEvent(self, event: QShowEvent) -> None:
        self._draw_if_changed()

    def _export_button(self) -> QToolButton:
        export = icon_button("export", "Export")
        # It would take the focus at each change of page. The keyboard has File > Export.
        export.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.export_menu = QMenu(export)
        self.export_menu.aboutToShow.connect(lambda: fill_exports(self.export_menu, [self]))
        export.setMenu(self.export_menu)
        export.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        return export

    def _schedule(self) -> None:
        if self.isVisible():
            self._draw_soon()

    def _draw_if_changed(self) -> None:
        if not self.isVisible():
            return
        if self.session.history is None:
            self._drawn = None
            self.show_no_prices()
        elif (inputs := self.inputs()) != self._drawn:
            self._drawn = inputs
            self.draw()

    def show_no_prices(self) -> None:
        """Stands in for `draw` while there is no history. Work that is still running is out of date."""
        for task in self.findChildren(Task):
            task.cancel()
        state = self.session.state
        if not state or state.status.state == FeedState.FAILED:
            self.show_empty("No prices")
        else:
            self.show_empty("Waiting for prices")

    def _show_notice(self, showing: Showing, headline: str, detail: str, share: float | None = None) -> None:
        self.showing = showing
        if self.summary.text():
            self.summarise("")
        self._actions.hide()
        notice = self.notice
        notice.headline.say(headline, "danger" if showing == "failed" else "text" if detail else "muted")
        notice.detail.setText(detail)
        notice.detail.setVisible(bool(detail))
        notice.progress.setVisible(share is not None)
        notice.progress.setValue(round((share or 0) * _PROGRESS_STEPS))
        notice.button.hide()
        self._pages.setCurrentWidget(notice)


def fill_exports(menu: QMenu, panels: Iterable[Panel]) -> None:
    menu.clear()
    for panel in panels:
        if panel.isVisible() and panel.showing == "content":
            panel.add_exports(menu)
    if menu.isEmpty():
        menu.addAction("Nothing to export yet").setEnabled(False)
