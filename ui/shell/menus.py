"""The menu bar. Every action of the window is in it, and so within reach of the keyboard."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from services.sources.spec import DemoSource, ExchangeSource
from ui.alerts.incidents import toggle_mute
from ui.base.appearance import ThemeChoice, appearance
from ui.base.icons import icon
from ui.base.panel import Panel, fill_exports
from ui.base.session import Page, Session
from ui.shell.commands import Commands
from ui.shell.docks import Docks
from ui.shell.travel import Traveller
from ui.shell.watching import Watching

_THEMES: dict[ThemeChoice, str] = {"system": "As the &system", "light": "&Light", "dark": "&Dark"}


class ViewActions(NamedTuple):
    """What the View menu asks of single panels."""

    find: Callable[[], object]
    rearrange: Callable[[], object]
    toggle_history: Callable[[], object]


class Menus:
    """Builds the menus. `actions` holds each action by name, for the buttons that share it."""

    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        commands: Commands,
        watching: Watching,
        traveller: Traveller,
        docks: Docks,
        pages: Mapping[Page, Panel],
        view: ViewActions,
    ) -> None:
        self._window, self._session, self._commands, self._watching = window, session, commands, watching
        self._traveller, self._docks, self._pages, self._view = traveller, docks, pages, view
        self.actions: dict[str, QAction] = {}
        for title, fill in (
            ("&File", self._fill_file),
            ("&View", self._fill_view),
            ("&Time", self._fill_time),
            ("&Alerts", self._fill_alerts),
            ("&Help", self._fill_help),
        ):
            self._menu = QMenu(title, window)
            window.menuBar().addMenu(self._menu)
            fill()

    def refresh(self) -> None:
        session, actions = self._session, self.actions
        source, asset = session.state.source if session.state else None, session.selection.asset
        pinned = self._watching.settings.pinned_ms is not None
        actions["top"].setEnabled(isinstance(source, ExchangeSource) and not source.symbols)
        actions["pin"].setEnabled(pinned or session.view is not None)
        actions["pin"].setChecked(pinned)
        actions["mute"].setEnabled(asset is not None)
        actions["mute"].setChecked(session.state is not None and asset in session.state.muted)

    def _add(self, name: str, text: str, keys: str, run: Callable[[], object], picture: str = "") -> QAction:
        action = self.actions[name] = self._menu.addAction(text)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: run())
        if picture:
            action.setIcon(icon(picture))
            action.setIconVisibleInMenu(False)
            action.setToolTip(
                f"{action.iconText()} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
            )
        return action

    def _add_switch(self, name: str, text: str, keys: str, run: Callable[[bool], object]) -> QAction:
        action = self._add(name, text, keys, lambda: run(action.isChecked()))
        action.setCheckable(True)
        return action

    def _fill_file(self) -> None:
        commands, add = self._commands, self._add
        add("source", "Choose what to &watch…", "Ctrl+Shift+O", commands.choose_source)
        add("live", "Go &live…", "Ctrl+L", commands.go_live)
        add("files", "&Open price files…", "Ctrl+O", commands.choose_files)
        add("demo", "Play the &demo", "", lambda: self._watching.watch(DemoSource()))
        add("top", "&Refresh the most traded coins", "", commands.refresh_top)
        self._menu.addSeparator()
        self._exports = self._menu.addMenu("&Export")
        self._exports.aboutToShow.connect(self._list_exports)
        self._menu.addSeparator()
        settings = add("settings", "&Settings…", "Ctrl+,", commands.edit_settings, "settings")
        settings.setMenuRole(QAction.MenuRole.PreferencesRole)
        add("quit", "&Quit", "Ctrl+Q", commands.quit).setMenuRole(QAction.MenuRole.QuitRole)

    def _fill_view(self) -> None:
        add = self._add
        add("find", "&Find a symbol or a pair", "Ctrl+F", self._view.find)
        add("escape", "&Clear the selection", "Esc", self._commands.escape)
        self._menu.addSeparator()
        for number, (page, panel) in enumerate(self._pages.items(), 1):
            add(
                page,
                panel.title.text(),
                f"Ctrl+{number}" if number < 10 else "",
                partial(self._session.page_wanted.emit, page),
            )
        self._menu.addSeparator()
        add("arrange", "Rearrange the &network", "Ctrl+R", self._view.rearrange)
        add("history", "Whole &history in the heatmap", "Ctrl+0", self._view.toggle_history)
        self._add_switch("utc", "Times in &UTC", "Ctrl+U", self._commands.choose_utc).setChecked(
            appearance().utc
        )
        view = self._menu
        panels = view.addMenu("&Panels")
        panels.addActions([dock.toggleViewAction() for dock in self._docks.by_name.values()])
        add("reset", "&Reset the layout", "Ctrl+Shift+R", self._docks.reset)
        self._menu = view.addMenu("&Theme")
        group = QActionGroup(self._menu)
        for choice, text in _THEMES.items():
            group.addAction(add(choice, text, "", partial(self._commands.choose_theme, choice))).setCheckable(
                True
            )
        self.actions[appearance().choice].setChecked(True)

    def _fill_time(self) -> None:
        traveller, add = self._traveller, self._add
        add("play", "&Play or pause", "Ctrl+P", traveller.play_or_pause, "pause")
        add("back", "One bar &back", "Ctrl+Left", partial(traveller.step, -1), "back")
        add("forward", "One bar &forward", "Ctrl+Right", partial(traveller.step, 1), "forward")
        add("earlier", "&Earlier alert", "Ctrl+Shift+Left", partial(traveller.to_alert, False), "earlier")
        add("later", "&Later alert", "Ctrl+Shift+Right", partial(traveller.to_alert, True), "later")
        add("date", "&Go to a date…", "Ctrl+G", self._commands.choose_date)
        add("now", "Back to &now", "Ctrl+N", partial(self._session.travel, None))
        self._menu.addSeparator()
        self._add_switch("pin", "Pin this &reference window", "", self._commands.pin_reference)

    def _fill_alerts(self) -> None:
        commands, session, add = self._commands, self._session, self._add
        add("acknowledge", "&Acknowledge the selected alert", "Ctrl+K", commands.acknowledge_selected)
        add("acknowledge all", "Acknowledge &all that are open", "Ctrl+Shift+K", commands.acknowledge_all)
        self._add_switch(
            "mute",
            "&Mute the selected asset",
            "Ctrl+Shift+M",
            lambda _: toggle_mute(session, session.selection.asset),
        )
        self._menu.addSeparator()
        add("notifications", "&Notifications…", "Ctrl+Shift+N", commands.edit_notifications, "bell")

    def _fill_help(self) -> None:
        commands = self._commands
        self._add("guide", "&Reading the window", "F1", commands.show_guide)
        self._add("logs", "Open the &log folder", "", commands.show_logs)
        self._add("about", "&About lassowatch", "", commands.show_about).setMenuRole(
            QAction.MenuRole.AboutRole
        )

    def _list_exports(self) -> None:
        fill_exports(self._exports, self._window.findChildren(Panel))
