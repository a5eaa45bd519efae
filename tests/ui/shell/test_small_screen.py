"""The window on a laptop's screen of 1366 x 768."""

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QObject, QSize
from PySide6.QtWidgets import QAbstractScrollArea, QDialog, QScrollArea

from services.book.changes import Add
from services.book.recording import open_position
from services.core.positions import MAX_LEGS, Order
from services.wording.book import money
from tests.ui.driving import LEFT
from tests.ui.shell.test_random_use import leaves
from ui.dialogs.parts import Dialog

ROOM = QSize(1_350, 688)
"""The screen, less a task bar and the window's frame."""


@pytest.fixture
def holding(broken):
    broken.window.resize(ROOM)
    broken.window.docks.share_out()
    position = open_position(broken.session.prices, [Order("ETH", 10), Order("BTC", -10)])
    broken.session.send(Add((position,)))
    broken.wait(lambda: not broken.window.book.folded)
    broken.settle()
    return broken


def scrolling_sideways(root):
    areas = root.findChildren(QAbstractScrollArea)
    return [area.accessibleName() or area for area in areas if area.horizontalScrollBar().isVisible()]


def test_no_page_scrolls_sideways_or_widens_the_window(holding):
    window = holding.window
    holding.session.select_pair("SOL", "AVAX")
    for name, page in (window.book.pages | window.inspector.pages).items():
        window.menus.actions[name].trigger()
        for tab in page.tabs.choice.buttons if name == "pair" else [None]:
            if tab:
                holding.qtbot.mouseClick(tab, LEFT)
            holding.settle()
            assert (name, scrolling_sideways(window), window.size()) == (name, [], ROOM)
    assert not window.inspector.pages["hedge"].findChild(QScrollArea).verticalScrollBar().isVisible()


def test_every_dialog_fits(holding):
    window, pages, met = holding.window, holding.window.book.pages, set()
    buttons = [getattr(pages["positions"], name) for name in ("new", "trade", "edit")]
    actions = [
        window.menus.actions[name] for name in ("source", "settings", "notifications", "date", "guide")
    ]
    openers = [each.click for each in (*buttons, pages["rules"].new, pages["backtest"].settings)]
    for open_dialog in openers + [each.trigger for each in actions]:
        open_dialog()
        (dialog,) = [each for each in window.findChildren(QDialog) if each.isVisible()]
        while hasattr(dialog, "more") and len(dialog.legs) < MAX_LEGS:
            dialog.more.click()
        holding.settle()
        assert (dialog, scrolling_sideways(dialog), dialog.size().expandedTo(ROOM)) == (dialog, [], ROOM)
        met.add(type(dialog))
        dialog.reject()
    assert met >= set(leaves(Dialog))


def test_the_heatmap_and_the_book_take_turns_only_in_a_low_window(holding):
    window, heatmap = holding.window, holding.window.heatmap.canvas
    assert not heatmap.isVisible() and window.network.canvas.height() > 200
    holding.qtbot.mouseClick(window.heatmap.unfold, LEFT)
    holding.wait(lambda: window.book.folded and heatmap.isVisible() and heatmap.height() > 140)
    holding.session.page_wanted.emit("positions")
    window.resize(1_400, 900)
    holding.wait(lambda: heatmap.isVisible() and heatmap.height() > 140 and 150 < window.book.height() < 200)
    window.resize(2_560, 1_400)
    holding.wait(lambda: window.book.height() < heatmap.height() < window.network.height())


def test_no_frame_shows_the_totals_at_one_bar_and_the_positions_at_another(holding):
    book, frames = holding.window.book, set()

    class Frames(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.UpdateRequest:
                (review,) = book.pages["positions"].table.rows
                frames.add((book.totals.text().split()[1], money(review.valuation.profit, signed=True)))
            return False

    holding.window.installEventFilter(spy := Frames())
    for bars in range(471, 476):
        holding.play_to(bars)
        QCoreApplication.processEvents()
    holding.window.removeEventFilter(spy)
    assert len(frames) >= 5 and all(total == row for total, row in frames)


def test_a_strip_takes_its_room_from_the_panels_above_the_book_and_gives_it_back(holding):
    window = holding.window
    window.resize(1_584, 900)
    holding.wait(lambda: window.book.height() < 200 < window.network.height())
    book, alerts = window.book.height(), window.alerts.height()
    window.problems.report("test", "One\nTwo\nThree")
    holding.wait(lambda: window.alerts.height() < alerts - 30 and window.book.height() == book)
    holding.qtbot.mouseClick(window.problems.dismiss, LEFT)
    holding.wait(lambda: (window.book.height(), window.alerts.height()) == (book, alerts))
