"""The wide panel at the bottom: the book's totals, above its pages. It folds away."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu, QStackedWidget, QTabBar, QToolButton

from services.wording.book import totals_text
from ui.base.icons import icon
from ui.base.panel import Panel, once_per_frame
from ui.base.session import Page, Session
from ui.base.widgets import Line, column, fold, icon_button, row, tip, toggle
from ui.book.csv_files import ask_and_export, ask_and_import
from ui.book.journal import JournalPage
from ui.book.positions import PositionsPage
from ui.book.profit import ProfitPage
from ui.book.watches import WatchesPage
from ui.desk.backtest import BacktestPanel
from ui.desk.risk import RiskPanel
from ui.desk.scanner import ScannerPanel
from ui.prices.board import MarketBoard


class BookDock(QFrame):
    """The book's pages. It starts folded, and unfolds when one is wanted or the book holds something."""

    fold_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("look", "panel")
        self.setAccessibleName("Book")
        self._session = session
        self.pages: dict[Page, Panel] = {
            "positions": PositionsPage(session),
            "risk": RiskPanel(session),
            "journal": JournalPage(session),
            "profit": ProfitPage(session),
            "rules": WatchesPage(session),
            "market": MarketBoard(session),
            "scanner": ScannerPanel(session),
            "backtest": BacktestPanel(session),
        }
        self.tabs, self._stack = QTabBar(expanding=False), QStackedWidget()
        for page in self.pages.values():
            page.drop_title()
            self.tabs.setTabToolTip(self.tabs.addTab(page.title.text()), tip(page.hint.text()))
            self._stack.addWidget(page)
        self.totals = Line(tone="muted")
        self.fold = icon_button("down", "Fold or unfold the book", lambda: self.set_folded(not self.folded))
        self.header = QFrame()
        self.header.setProperty("look", "panel")
        top = row(self.tabs, self.totals, self._file_button(), self.fold, spacing=8, margins=(4, 0, 6, 0))
        top.setStretch(1, 1)
        self.header.setLayout(top)
        self.setLayout(column(self.header, self._stack, spacing=0))
        self.folded = self._was_empty = True
        self.set_folded(True)
        self.tabs.currentChanged.connect(self._stack.setCurrentIndex)
        self.tabs.tabBarClicked.connect(lambda _: self.set_folded(False))
        session.changed.connect(once_per_frame(self, self._show_totals))
        session.page_wanted.connect(self.show_page)

    def show_page(self, page: Page) -> None:
        if page in self.pages:
            self.tabs.setCurrentIndex(list(self.pages).index(page))
            self.set_folded(False)

    def set_folded(self, folded: bool) -> None:
        was_folded, self.folded = self.folded, folded
        fold(self, self._stack, folded)
        self.fold.setIcon(icon("up" if folded else "down"))
        if folded != was_folded:
            self.fold_changed.emit()

    def _file_button(self) -> QToolButton:
        files = toggle("CSV")
        files.setCheckable(False)
        self.file_menu = QMenu(files)
        self.file_menu.addAction("Import positions…", lambda: ask_and_import(self, self._session))
        self.file_menu.addAction("Export the whole book…", lambda: ask_and_export(self, self._session))
        files.setMenu(self.file_menu)
        files.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        return files

    def _show_totals(self) -> None:
        view = self._session.quoted_book
        self.totals.setText(totals_text(view))
        if self._was_empty and view.reviews:
            self.set_folded(False)
        self._was_empty = not view.reviews
