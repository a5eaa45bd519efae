"""The menu bar. Every action of the window is in it, and so within reach of the keyboard."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from services.sources.spec import DemoSource, ExchangeSource
from ui.alerts.incidents import toggle_mute
from ui.base.appearance import ThemeChoice, appearance
from ui.base.icons import icon
from ui.base.panel import Panel, fill_exports

if TYPE_CHECKING:
    from ui.shell.window import Window

_THEMES: dict[ThemeChoice, str] = {"system": "As the &system", "light": "&Light", "dark": "&Dark"}


class Menus:
    """`actions` holds, by name, those that buttons share."""

    def __init__(self, window: "Window") -> None:
        self._window = window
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
        session, actions = self._window.session, self.actions
        source, asset = session.state.source if session.state else None, session.selection.asset
        pinned = self._window.watching.settings.pinned_ms is not None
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
        window, commands, add = self._window, self._window.commands, self._add
        add("source", "Choose what to &watch…", "Ctrl+Shift+O", commands.choose_source)
        add("live", "Go &live…", "Ctrl+L", commands.go_live)
        add("files", "&Open price files…", "Ctrl+O", commands.choose_files)
        add("demo", "Play the &demo", "", lambda: window.watching.watch(DemoSource()))
        add("top", "&Refresh the most traded coins", "", commands.refresh_top)
        self._menu.addSeparator()
        self._exports = self._menu.addMenu("&Export")
        self._exports.aboutToShow.connect(self._list_exports)
        self._menu.addSeparator()
        settings = add("settings", "&Settings…", "Ctrl+,", commands.edit_settings, "settings")
        settings.setMenuRole(QAction.MenuRole.PreferencesRole)
        add("quit", "&Quit", "Ctrl+Q", window.close).setMenuRole(QAction.MenuRole.QuitRole)

    def _fill_view(self) -> None:
        window, add = self._window, self._add
        add("find", "&Find a symbol or a pair", "Ctrl+F", lambda: window.header.search.setFocus())
        add("escape", "&Clear the selection", "Esc", window.commands.escape)
        self._menu.addSeparator()
        for number, (page, panel) in enumerate(window.inspector.pages.items(), 1):
            add(page, panel.title.text(), f"Ctrl+{number}", partial(window.session.page_wanted.emit, page))
        self._menu.addSeparator()
        add("arrange", "Rearrange the &network", "Ctrl+R", window.arranger.rearrange)
        add("history", "Whole &history in the heatmap", "Ctrl+0", window.heatmap.canvas.toggle_all)
        self._add_switch("utc", "Times in &UTC", "Ctrl+U", window.commands.choose_utc).setChecked(
            appearance().utc
        )
        view = self._menu
        panels = view.addMenu("&Panels")
        panels.addActions([dock.toggleViewAction() for dock in window.docks.by_name.values()])
        add("reset", "&Reset the layout", "Ctrl+Shift+R", window.docks.reset)
        self._menu = view.addMenu("&Theme")
        group = QActionGroup(self._menu)
        for choice, text in _THEMES.items():
            group.addAction(
                add(choice, text, "", partial(window.commands.choose_theme, choice))
            ).setCheckable(True)
        self.actions[appearance().choice].setChecked(True)

    def _fill_time(self) -> None:
        window, traveller, add = self._window, self._window.traveller, self._add
        add("play", "&Play or pause", "Ctrl+P", traveller.play_or_pause, "pause")
        add("back", "One bar &back", "Ctrl+Left", partial(traveller.step, -1), "back")
        add("forward", "One bar &forward", "Ctrl+Right", partial(traveller.step, 1), "forward")
        add("earlier", "&Earlier alert", "Ctrl+Shift+Left", partial(traveller.to_alert, False), "earlier")
        add("later", "&Later alert", "Ctrl+Shift+Right", partial(traveller.to_alert, True), "later")
        add("date", "&Go to a date…", "Ctrl+G", window.commands.choose_date)
        add("now", "Back to &now", "Ctrl+N", partial(window.session.travel, None))
        self._menu.addSeparator()
        self._add_switch("pin", "Pin this &reference window", "", window.commands.pin_reference)

    def _fill_alerts(self) -> None:
        commands, session, add = self._window.commands, self._window.session, self._add
        add("acknowledge", "&Acknowledge the selected break", "Ctrl+K", commands.acknowledge_selected)
        add("acknowledge all", "Acknowledge all &open breaks", "Ctrl+Shift+K", commands.acknowledge_all)
        self._add_switch(
            "mute",
            "&Mute the selected asset",
            "Ctrl+Shift+M",
            lambda _: toggle_mute(session, session.selection.asset),
        )
        self._menu.addSeparator()
        add("notifications", "&Notifications…", "Ctrl+Shift+N", commands.edit_notifications, "bell")

    def _fill_help(self) -> None:
        commands = self._window.commands
        self._add("guide", "&Reading the window", "F1", commands.show_guide)
        self._add("logs", "Open the &log folder", "", commands.show_logs)
        self._add("about", "&About lassowatch", "", commands.show_about).setMenuRole(
            QAction.MenuRole.AboutRole
        )

    def _list_exports(self) -> None:
        fill_exports(self._exports, self._window.findChildren(Panel))
