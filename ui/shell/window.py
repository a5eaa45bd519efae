"""The main window: puts the parts together, and takes them apart in order."""

from collections.abc import Callable

from PySide6.QtCore import QMargins, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QDialog, QMainWindow, QToolBar, QWidget

from services.core.logs import explain
from services.core.settings import Settings
from services.notify.notifier import Notifier
from services.sources import opening
from services.sources.feed import FeedState
from services.sources.spec import title
from ui.alerts.incidents import acknowledge
from ui.alerts.panel import AlertsPanel
from ui.base.appearance import appearance
from ui.base.icons import logo
from ui.base.overrides import guard_overrides
from ui.base.panel import once_per_frame
from ui.base.session import Session
from ui.base.tasks import Task, finish_tasks
from ui.base.widgets import column
from ui.book.dock import BookDock
from ui.heatmap.panel import HeatmapPanel
from ui.inspector.inspector import Inspector
from ui.network.arranger import Arranger
from ui.network.panel import NetworkPanel
from ui.shell.away import AwayStrip
from ui.shell.banner import Banner, Problems
from ui.shell.commands import Commands
from ui.shell.docks import Docks
from ui.shell.header import Header
from ui.shell.headline import Offer, headline
from ui.shell.menus import Menus, ViewActions
from ui.shell.timebar import TimeBar
from ui.shell.travel import Traveller
from ui.shell.watching import OpenFeed, Watching
from ui.tray import Tray

_CLOCK_MS = 500
_FRAME = QMargins(8, 40, 8, 8)
_FIRST_SIZE = (1_680, 1_000)
_LEAST_ROOM_FOR_BOTH = 660
"""The height, without the banner and its strips, that the heatmap and the book need to be open together."""


class _Top(QWidget):
    """Holds the header, the banner, and the strips that come and go."""

    height_changed = Signal()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().height() != event.oldSize().height():
            self.height_changed.emit()


class Window(QMainWindow):
    """The main window. It watches nothing until `watching.watch` is called."""

    closed = Signal()

    def __init__(self, session: Session, settings: Settings, open_feed: OpenFeed = opening.open_feed) -> None:
        guard_overrides()
        saved = session.preferences.value
        appearance().choose_theme(saved.theme)
        appearance().choose_utc(not saved.local_time)
        super().__init__()
        self.setWindowIcon(logo())
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.session = session
        session.setParent(self)
        self.tray = Tray(logo(), self)
        self.notifier = Notifier(desktop=self.tray.show_notice)
        self.watching = Watching(session, settings, self.notifier, open_feed, self)
        self.commands = Commands(session, self.watching, self.notifier, self)
        self._build_panels()
        self._build_frame()
        self._connect()
        self.problems.report("launch", session.preferences.problem)
        self._restore(saved.geometry, saved.layout)
        self._refresh()
        self.setFocus()

    def show_error(self, error: BaseException) -> None:
        self.problems.report("error", f"{explain(error)} Monitoring goes on.")

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Share out the new height, all of which Qt would give to the book."""
        if event.size().height() != event.oldSize().height():
            self._fold_heatmap()
            self.docks.make_room_for_book()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _dropped_paths(event):
            self.commands.open_files(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Stop, vanish, and only then wait for the threads. The window's own close button asks first."""
        if event.spontaneous() and not _is_logging_out() and self.commands.ask_before_quitting():
            event.ignore()
            return
        self._clock.stop()
        self.away.save()
        self.session.preferences.update(geometry=bytes(self.saveGeometry().data()), layout=self.docks.save())
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.watching.stop()
        self.tray.hide()
        for part in (self, *self.docks.by_name.values()):
            part.hide()
        for task in self.findChildren(Task):
            task.cancel()
        finish_tasks()
        self.watching.finish()
        self.closed.emit()

    def _build_panels(self) -> None:
        session = self.session
        self.arranger = Arranger(session, self)
        self.network = NetworkPanel(session, self.arranger)
        self.heatmap = HeatmapPanel(session, self.arranger)
        self.alerts = AlertsPanel(session)
        self.inspector = Inspector(session)
        self.book = BookDock(session)
        panels = (self.alerts, self.network, self.heatmap, self.inspector, self.book)
        self.docks = Docks(self, {panel.accessibleName(): (panel, panel.header) for panel in panels})

    def _build_frame(self) -> None:
        self.traveller = Traveller(self.session, self.alerts.listed_alerts, self)
        self.menus = Menus(
            self,
            self.session,
            self.commands,
            self.watching,
            self.traveller,
            self.docks,
            self.inspector.pages | self.book.pages,
            ViewActions(
                lambda: self.header.search.setFocus(), self.arranger.rearrange, self.heatmap.canvas.toggle_all
            ),
        )
        self.header = Header(self.session, self.menus.actions)
        self.banner = Banner()
        self.problems, self.away = Problems(), AwayStrip(self.session)
        self.time_bar = TimeBar(self.session, self.traveller, self.menus.actions)
        top = self._top = _Top()
        stack = column(self.header, self.banner, self.away, self.problems, margins=(6, 2, 6, 6))
        stack.setStretchFactor(self.problems, 1)
        top.setLayout(stack)
        areas = Qt.ToolBarArea
        for name, area, content in (
            ("Top", areas.TopToolBarArea, top),
            ("Time", areas.BottomToolBarArea, self.time_bar),
        ):
            bar = QToolBar(name, self, movable=False)
            bar.setObjectName(name)
            bar.addWidget(content)
            self.addToolBar(area, bar)

    def _connect(self) -> None:
        self._clock = QTimer(self, interval=_CLOCK_MS)
        self._refresh_soon = once_per_frame(self, self._refresh)
        for changed in (self._clock.timeout, self.session.changed, appearance().changed):
            changed.connect(self._schedule)
        self._clock.start()
        self.session.page_wanted.connect(
            lambda page: self.docks.bring_up("Book" if page in self.book.pages else "Inspector")
        )
        self._top.height_changed.connect(self.docks.keep_book_height)
        self._top.height_changed.connect(self._fold_heatmap, Qt.ConnectionType.QueuedConnection)
        self.book.fold_changed.connect(self._fold_heatmap)
        for name in ("Book", "Heatmap"):
            self.docks.by_name[name].topLevelChanged.connect(self._fold_heatmap)
            self.docks.by_name[name].toggleViewAction().toggled.connect(self._fold_heatmap)
        self.heatmap.unfold.clicked.connect(lambda: self.book.set_folded(True))
        self.book.fold_changed.connect(self.docks.make_room_for_book)
        self.heatmap.unfolded.connect(self.docks.make_room_for_heatmap, Qt.ConnectionType.QueuedConnection)
        self.banner.accepted.connect(self._take_offer)
        self.tray.open_requested.connect(self._come_forward)
        self.tray.quit_requested.connect(self._come_forward)
        self.tray.quit_requested.connect(self.commands.quit)

    def _restore(self, geometry: bytes, layout: bytes) -> None:
        if not self.restoreGeometry(geometry):
            # The frame is not known until the window shows, so room is left for a generous one.
            screen = QGuiApplication.primaryScreen().availableSize().shrunkBy(_FRAME)
            self.resize(min(screen.width(), _FIRST_SIZE[0]), min(screen.height(), _FIRST_SIZE[1]))
        if not self.docks.restore(layout):
            self.docks.share_out()

    def _schedule(self) -> None:
        self._refresh_soon()

    def _refresh(self) -> None:
        state, said = self.session.state, headline(self.session)
        self.banner.show_headline(said)
        for part in (self.header, self.time_bar, self.menus):
            part.refresh()
        self._report_problems()
        self.away.refresh(self.isActiveWindow())
        name = " – ".join([said.title, *([title(state.source)] if state else []), "lassowatch"])
        if name != self.windowTitle():
            self.setWindowTitle(name)
            self.tray.set_status(name)

    def _fold_heatmap(self) -> None:
        """In a low window the heatmap and the book take turns, which leaves the network its room."""
        both = not self.book.folded and self.docks.are_docked("Book", "Heatmap")
        self.heatmap.set_folded(both and self.height() - self._top.height() < _LEAST_ROOM_FOR_BOTH)

    def _report_problems(self) -> None:
        state, report = self.session.state, self.problems.report
        report("monitor", state.problem if state else "")
        # In every other state, the banner has the feed's message.
        if not state or state.status.state == FeedState.LIVE:
            report("feed", state.status.message if state else "")
        report("unwatched", self.watching.unwatched)
        report("preferences", self.session.preferences.problem)
        trouble = self.notifier.problem()
        report("notifier", trouble and f"{trouble} See Alerts > Notifications.")

    def _take_offer(self, offer: Offer) -> None:
        alert, session = self.banner.headline.alert, self.session
        offers: dict[Offer, Callable[[], object]] = {
            Offer.WHY: lambda: session.select_alert(alert) if alert else None,
            Offer.ACKNOWLEDGE: lambda: acknowledge(session, alert) if alert else None,
            Offer.BOOK: lambda: session.page_wanted.emit("positions"),
            Offer.NOW: lambda: session.travel(None),
            Offer.CANCEL: self.watching.stop,
            Offer.RETRY: self.commands.retry,
            Offer.SOURCE: self.commands.choose_source,
        }
        offers[offer]()

    def _come_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()


def _is_logging_out() -> bool:
    application = QGuiApplication.instance()
    return isinstance(application, QGuiApplication) and application.isSavingSession()


def _dropped_paths(event: QDropEvent) -> list[str]:
    return [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
