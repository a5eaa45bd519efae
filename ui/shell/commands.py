"""What the menus, buttons and banner can ask for, where that is more than one call."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import metadata

from PySide6.QtCore import QObject, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from services.core.paths import log_dir
from services.notify.notifier import Notifier
from services.sources.spec import ExchangeSource, FileSource, Source
from ui.alerts.incidents import acknowledge, open_breaks
from ui.base.appearance import ThemeChoice, appearance
from ui.base.export import tell
from ui.base.session import Session
from ui.dialogs.notifications import NotificationsDialog
from ui.dialogs.settings import SettingsDialog
from ui.dialogs.source import SourceDialog
from ui.shell.timebar import DateDialog
from ui.shell.watching import Watching


class Commands(QObject):
    def __init__(self, session: Session, watching: Watching, notifier: Notifier, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._watching, self._notifier, self._window = session, watching, notifier, window

    def choose_source(self) -> None:
        self._pick(self._watching.source)

    def go_live(self) -> None:
        source = self._watching.source
        self._pick(source if isinstance(source, ExchangeSource) else None).show_exchange()

    def choose_files(self) -> None:
        dialog = QFileDialog(self._window, "Open price files")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self.open_files)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def open_files(self, paths: Sequence[str]) -> None:
        self._pick(FileSource(tuple(paths)))

    def retry(self) -> None:
        if source := self._watching.source:
            self._watching.watch(source)

    def refresh_top(self) -> None:
        if source := self._watching.source:
            self._watching.watch(source, refresh_top=True)

    def edit_settings(self) -> None:
        dialog = SettingsDialog(self._watching.settings, self._session.snapshot, self._window)
        dialog.applied.connect(self._watching.apply)
        dialog.open()

    def edit_notifications(self) -> None:
        NotificationsDialog(self._notifier, self._window).open()

    def choose_date(self) -> None:
        if self._session.history:
            DateDialog(self._session, self._window).open()

    def pin_reference(self, pinned: bool) -> None:
        """Pin the reference window of the bar on show, or unpin it."""
        view = self._session.view
        period = (view.reference.first_ms, view.reference.last_ms) if view and pinned else None
        self._watching.apply(replace(self._watching.settings, pinned_ms=period))

    def acknowledge_selected(self) -> None:
        selection = self._session.selection
        if alert := selection.alert or open_breaks(self._session).get(selection.asset or ""):
            acknowledge(self._session, alert)

    def acknowledge_all(self) -> None:
        for incident in self._session.state.calling if self._session.state else ():
            acknowledge(self._session, incident.latest)

    def escape(self) -> None:
        selection = self._session.selection
        if selection.asset or selection.alert:
            self._session.select_asset(None)
        else:
            self._session.travel(None)

    def choose_theme(self, choice: ThemeChoice) -> None:
        self._session.preferences.update(theme=choice)
        appearance().choose_theme(choice)

    def choose_utc(self, utc: bool) -> None:
        self._session.preferences.update(local_time=not utc)
        appearance().choose_utc(utc)

    def quit(self) -> None:
        if not self.ask_before_quitting():
            self._window.close()

    def ask_before_quitting(self) -> bool:
        """Ask whether to quit, if that would leave live positions unwatched. Returns whether it asked."""
        state = self._session.state
        if not (state and isinstance(state.source, ExchangeSource) and (held := state.book.held_count)):
            return False
        positions = "your open position" if held == 1 else f"your {held:,} open positions"
        box = tell(self._window, "Quit lassowatch?", _QUIT_WARNING.format(positions))
        box.setStandardButtons(QMessageBox.StandardButton.NoButton)
        box.addButton("Quit", QMessageBox.ButtonRole.AcceptRole)
        box.setDefaultButton(box.addButton("Keep watching", QMessageBox.ButtonRole.RejectRole))
        box.accepted.connect(self._window.close, Qt.ConnectionType.QueuedConnection)
        return True

    def show_logs(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(log_dir()))

    def show_guide(self) -> None:
        tell(self._window, "Reading the window", _GUIDE)

    def show_about(self) -> None:
        tell(self._window, "About lassowatch", f"lassowatch {metadata.version('lassowatch')}\n\n{_ABOUT}")

    def _pick(self, current: Source | None) -> SourceDialog:
        dialog = SourceDialog(current, self._session.preferences, self._window)
        dialog.chosen.connect(self._watching.watch)
        dialog.open()
        return dialog


_QUIT_WARNING = (
    "Once you quit, nothing watches {}, and no stop will alert you, "
    "unless “lassowatch watch” is running for this market too."
)
_ABOUT = (
    "Tells pair traders when the relations between assets break. It reads public prices, holds no "
    "exchange keys and places no orders."
)
_GUIDE = """\
The banner says whether anything is wrong. "Show why", or a click on an alert, goes back to that bar and \
shows the cause.

Network: click a node for its strongest pair, or a link for that pair. Shift-click a second node to pair \
the two. Drag nodes or the background, and zoom with the wheel. Keys: arrows, + and -.

Heatmap: click to go back to that bar. Drag to pan, and zoom with the wheel; over the names, the wheel \
zooms the rows. Keys: arrows, + and -, Page Up and Page Down.

A violet banner means that you are looking at the past. Monitoring and notifications go on meanwhile."""
