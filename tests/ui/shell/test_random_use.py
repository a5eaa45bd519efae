"""A seeded user who clicks on everything, while bars arrive and sources change."""

import logging
import re
import threading
from dataclasses import replace
from random import Random

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QTabBar,
)
from shiboken6 import isValid

from services.sources.feed import FeedState, FeedStatus, Sealed
from services.sources.spec import DemoSource, FileSource
from tests.services.monitor.helpers import SETTINGS, only
from tests.ui.conftest import BY_HAND
from tests.ui.driving import LEFT, turn_wheel
from ui.base.panel import Panel
from ui.base.plots import Plot
from ui.book.dialogs import BookDialog, PositionDialog
from ui.dialogs import exchange_page
from ui.dialogs.exchange_page import ExchangePage
from ui.dialogs.parts import Dialog

ACTIONS = 2_000
# The first two leave the program. The user does the rest too, but seldom, as they are slow.
LEFT_OUT = ("quit", "logs", "demo", "system", "light", "dark")
KEYS = [
    Qt.Key[f"Key_{name}"] for name in ("Left", "Right", "Up", "Down", "Plus", "Minus", "PageUp", "Return")
]
REFUSED_CHANGE = r"There is no position|.* is closed\. Record a new position"
TYPED = ["", "0", "1", "3", "50", "-2", "0.001", "1e9", "1,5", "<b>", "=1+1"]


@pytest.fixture(autouse=True)
def own_exchange_only(app, monkeypatch):
    """Whichever exchange and address the user picks, the test's server is the one that is asked."""
    own, ask, chosen = app.server.source(history=400), exchange_page._list_markets, ExchangePage.source
    monkeypatch.setattr(exchange_page, "_list_markets", lambda _, job: ask(own, job))
    monkeypatch.setattr(ExchangePage, "source", lambda page: chosen(page) and own)


class User:
    def __init__(self, app, seed):
        self.app, self.window, self.qtbot, self.random = app, app.window, app.qtbot, Random(seed)
        actions = app.window.menus.actions
        self.menu = [action for name, action in actions.items() if name not in LEFT_OUT]
        self.canvases = [app.window.network.canvas, app.window.heatmap.canvas, app.window.time_bar.slider]
        self.prices, self.bars = app.prices, 0
        self.within, self.met = app.window, set()
        self.weights = {
            self.click_canvas: 20, self.click_button: 20, self.click_row: 12, self.use_menu: 12,
            self.choose: 6, self.click_tab: 5, self.drag: 5, self.zoom: 5, self.press_key: 5, self.type: 2,
            self.feed: 6, self.resize: 0.5, self.change_settings: 0.5, self.change_source: 0.6,
            self.change_theme: 0.1,
        }  # fmt: skip

    def act(self):
        self.random.choices(list(self.weights), list(self.weights.values()))[0]()
        QApplication.processEvents()
        for dialog in self.window.findChildren(QDialog):
            if isValid(dialog) and dialog.isVisible():
                self.answer(dialog)
        self.met |= {
            type(panel)
            for panel in self.window.findChildren(Panel)
            if panel.isVisible() and panel.showing in ("content", "failed")
        }
        if (tabs := self.window.inspector.pages["pair"].tabs).isVisible():
            self.met.add(type(tabs.choice.value()))
        if self.random.random() < 0.03 or not self.app.session.history:
            self.let_work_finish()

    def answer(self, dialog):
        self.met.add(type(dialog))
        if isinstance(dialog, Dialog):
            outside, self.within = self.within, dialog
            steps = [self.type_number, self.choose, self.click_button]
            steps += [] if isinstance(dialog, BookDialog) else [self.click_tab, self.click_row, self.type]
            for step in self.random.choices(steps, k=len(steps)):
                step()
            self.within = outside
            if dialog.isVisible():
                self.qtbot.keyClick(dialog, Qt.Key.Key_Return)
                self.let_work_finish()
        elif not isinstance(dialog, QFileDialog):
            self.random.choice([dialog.accept, dialog.reject])()
        if isValid(dialog):
            dialog.reject()

    def let_work_finish(self):
        """Only what is running now: while the demo or the past plays, the window is never idle."""
        self.qtbot.wait(10)
        workers = [thread for thread in threading.enumerate() if thread.name == "window task"]
        self.app.wait(lambda: not any(worker.is_alive() for worker in workers))

    def visible(self, kind):
        found = [each for each in self.within.findChildren(kind) if each.isVisible() and each.isEnabled()]
        # Qt's file dialog answers an unknown name with a box that blocks until somebody closes it.
        found = [each for each in found if not isinstance(each.window(), QFileDialog)]
        return self.random.sample(found, min(len(found), 1))

    def canvas(self):
        plots = [plot.viewport() for plot in self.visible(Plot)]
        return [each for each in self.random.sample(self.canvases + plots, 1) if each.isVisible()]

    def point(self, widget):
        return QPoint(self.random.randrange(widget.width() + 1), self.random.randrange(widget.height() + 1))

    def modifier(self):
        return self.random.choice([Qt.KeyboardModifier.NoModifier] * 3 + [Qt.KeyboardModifier.ShiftModifier])

    def click_canvas(self):
        for canvas in self.canvas():
            point = self.point(canvas)
            if hasattr(canvas, "centres") and self.random.random() < 0.8:
                point = QPoint(*map(round, self.random.choice(canvas.centres().tolist())))
            self.qtbot.mouseMove(canvas, point)
            self.qtbot.mouseClick(canvas, LEFT, self.modifier(), point)

    def click_button(self):
        for button in self.visible(QAbstractButton):
            if not (hasattr(button, "menu") and button.menu()):
                self.qtbot.mouseClick(button, LEFT)

    def click_row(self):
        for view in self.visible(QAbstractItemView):
            self.qtbot.mouseClick(view.viewport(), LEFT, pos=self.point(view.viewport()))

    def click_tab(self):
        for tabs in self.visible(QTabBar):
            self.qtbot.mouseClick(tabs, LEFT, pos=tabs.tabRect(self.random.randrange(tabs.count())).center())

    def use_menu(self):
        self.random.choice(self.menu).trigger()

    def choose(self):
        for box in self.visible(QComboBox):
            self.qtbot.keyClick(box, self.random.choice([Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Home]))

    def drag(self):
        for canvas in self.canvas():
            self.qtbot.mousePress(canvas, LEFT, pos=self.point(canvas))
            self.qtbot.mouseMove(canvas, end := self.point(canvas))
            self.qtbot.mouseRelease(canvas, LEFT, pos=end)

    def zoom(self):
        for canvas in self.canvas():
            turn_wheel(canvas, self.point(canvas), self.random.randint(-12, 12), self.modifier())

    def press_key(self):
        for widget in self.canvas() + self.visible(QAbstractItemView):
            self.qtbot.keyClick(widget, self.random.choice(KEYS))

    def type(self):
        for field in self.visible(QLineEdit):
            field.clear()
            self.qtbot.keyClicks(field, self.random.choice(["", "", "", "sol", "<b>", "0", "jan 2024", "(["]))
            self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def type_number(self):
        for field in self.visible(QAbstractSpinBox):
            field.selectAll()
            self.qtbot.keyClicks(field, self.random.choice(TYPED))
            self.qtbot.keyClick(field, Qt.Key.Key_Tab)

    def feed(self):
        bars, self.bars = self.bars, self.bars + self.random.choice([1, 1, 5, 30])
        self.app.put(Sealed(self.prices[bars : self.bars], news=True))
        self.app.put(
            FeedStatus(self.random.choice([FeedState.LIVE] * 5 + [FeedState.OFFLINE, FeedState.STALE]))
        )
        self.app.server.advance()

    def resize(self):
        self.window.resize(self.random.randrange(600, 1_700), self.random.randrange(400, 1_000))

    def change_theme(self):
        self.window.menus.actions[self.random.choice(["light", "dark"])].trigger()

    def change_settings(self):
        self.window.watching.apply(replace(SETTINGS, penalty=self.random.choice([0.1, 0.3, 0.95])))

    def change_source(self):
        others = [DemoSource(), FileSource(("no such file",)), self.app.server.source(history=400)]
        if self.random.random() < 0.4:
            self.window.watching.watch(self.random.choice(others))
        else:
            self.replay(self.random.choice([3, 8, 8]), self.random.choice([1, 100, 470, 470]))

    def replay(self, assets, bars):
        self.prices, self.bars = only(self.app.prices, self.app.prices.assets[:assets]), bars
        self.app.watch_by_hand(Sealed(self.prices[:bars], news=False), FeedStatus(FeedState.LIVE))


def test_random_actions_raise_nothing_and_leak_no_thread(app):
    """pytest-qt fails the test on an exception in any slot, and the fixture on a thread left over."""
    user, with_network = User(app, seed=0), 0
    user.replay(8, 470)
    for _ in range(ACTIONS):
        user.act()
        if not (state := app.session.state) or state.status.state is FeedState.FAILED:
            user.change_source()
        # This user is quick enough to change a position that has just been closed or removed.
        assert not (state and state.problem) or re.match(REFUSED_CHANGE, state.problem)
        with_network += app.session.view is not None
    assert with_network > ACTIONS / 4


class Trader(User):
    """Stays on one market, and turns from page to page to work on each."""

    def __init__(self, app, seed):
        super().__init__(app, seed)
        self.canvases = [app.window.network.canvas]
        self.weights = {
            self.turn_page: 12, self.click_button: 30, self.click_row: 12, self.click_canvas: 10,
            self.choose: 5, self.type_number: 5, self.drag: 3, self.zoom: 3, self.press_key: 3, self.type: 2,
            self.feed: 3, self.open_position: 2, self.trade: 4, self.open_dialog: 2,
        }  # fmt: skip

    def turn_page(self):
        name, self.within = self.random.choice(
            list((self.window.inspector.pages | self.window.book.pages).items())
        )
        self.window.menus.actions[name].trigger()
        self.let_work_finish()

    def open_dialog(self):
        self.window.menus.actions[
            self.random.choice(["source", "settings", "notifications", "date"])
        ].trigger()

    def open_position(self):
        self.app.session.select_asset(self.random.choice(self.prices.assets), "hedge")
        self.app.settle()
        self.qtbot.mouseClick(self.window.inspector.pages["hedge"].record, LEFT)
        self.let_work_finish()
        for dialog in self.window.inspector.pages["hedge"].findChildren(PositionDialog):
            self.qtbot.mouseClick(dialog.save_button, LEFT)
        self.let_work_finish()

    def trade(self):
        self.window.menus.actions["positions"].trigger()
        self.let_work_finish()
        self.within = page = self.window.book.pages["positions"]
        if (button := self.random.choice([page.trade, page.edit])).isVisible():
            self.qtbot.mouseClick(button, LEFT)


def leaves(kind):
    below = [leaf for each in kind.__subclasses__() for leaf in leaves(each)]
    return below or ([kind] if kind.__module__.startswith("ui.") else [])


def test_random_trading_meets_every_page_and_every_dialog(app, caplog):
    """The monitor may refuse a change, such as to a position that was just closed, but must not fail."""
    trader, wanted = Trader(app, seed=0), {*leaves(Panel), *leaves(Dialog)}
    wanted |= {type(page) for page in app.window.inspector.pages["pair"].tabs.pages.values()}
    trader.replay(8, 470)
    app.wait(lambda: app.session.history)
    for action in range(10 * ACTIONS):
        trader.act()
        if not app.session.state or app.session.state.source != BY_HAND:
            trader.replay(8, 470)
        if action >= ACTIONS / 4 and wanted <= trader.met:
            break
    assert not wanted - trader.met
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
