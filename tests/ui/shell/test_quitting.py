import subprocess
import sys

from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QLabel, QMessageBox

from services.book.changes import Add
from services.book.recording import open_position
from services.core.positions import Order

OPEN_A_COPULA_AND_QUIT = """
import sys
import ui.shell.process as process
from main import main
from ui.desk.copula_page import CopulaPage

def open_and_close(*arguments, open_window=process.open_window, show=CopulaPage.show_pictures):
    window = open_window(*arguments)
    CopulaPage.show_pictures = lambda *shown: (show(*shown), process.QTimer.singleShot(1_500, window.close))
    timer = process.QTimer(window, interval=50)
    select = window.session.select_pair
    timer.timeout.connect(lambda: window.session.view and (select("simOak", "simElm"), timer.stop()))
    timer.start()
    return window

process.open_window = open_and_close
sys.exit(main(["--demo"]))
"""


def test_quitting_after_a_copula_prints_nothing():
    command = [sys.executable, "-c", OPEN_A_COPULA_AND_QUIT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=500, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_quitting_asks_first_while_live_positions_are_watched(app):
    def answer(text):
        (box,) = [each for each in app.window.findChildren(QMessageBox) if each.isVisible()]
        assert "nothing watches your open position" in box.text()
        next(each for each in box.buttons() if each.text() == text).click()
        QCoreApplication.processEvents()

    app.window.watching.watch(app.server.source(history=200))
    app.wait(lambda: app.session.history and app.session.state.scoring is None)
    app.session.send(Add((open_position(app.session.prices, [Order("ETH", 1)]),)))
    app.wait(lambda: app.session.book.reviews)
    QCoreApplication.sendEvent(app.window.windowHandle(), QCloseEvent())  # As the frame's close button does.
    answer("Keep watching")
    assert app.window.isVisible() and app.session.monitor
    app.window.menus.actions["quit"].trigger()
    with app.qtbot.waitSignal(app.window.closed, timeout=60_000):
        answer("Quit")


def test_leaving_a_market_with_open_positions_warns_until_it_is_watched_again(app):
    def warnings():
        return [each.text() for each in app.window.problems.findChildren(QLabel) if each.isVisible()]

    source = app.server.source(history=200)
    app.window.watching.watch(source)
    app.wait(lambda: app.session.history and app.session.state.scoring is None)
    app.session.send(Add((open_position(app.session.prices, [Order("ETH", 1)]),)))
    app.wait(lambda: app.session.book.reviews)
    app.window.menus.actions["demo"].trigger()
    app.wait(lambda: any("no longer watches your open positions" in each for each in warnings()))
    app.window.watching.watch(source)
    app.wait(lambda: not any("no longer watches" in each for each in warnings()))
