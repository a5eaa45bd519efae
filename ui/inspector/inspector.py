"""The selected asset and its neighbours, above the pages that look into them."""

from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QStackedWidget, QTabBar, QWidget

from models.graph.links import neighbours
from services.core.alerts import Kind
from ui.alerts.incidents import open_breaks
from ui.base.panel import Panel, once_per_frame
from ui.base.session import Page, Selection, Session
from ui.base.widgets import Label, Line, column, icon_button, literal, row, tip, toggle
from ui.base.words import condition, short
from ui.desk.hedge import HedgePanel
from ui.desk.pair import PairPanel
from ui.desk.preloading import Preloader
from ui.inspector.asset import AssetPanel
from ui.prices.chart import ChartPanel

_MOST_CHIPS = 10
_CHIP_GAP = 4
_LEAST_HEIGHT_FOR_HINTS = 420


class Neighbours(QWidget):
    """Buttons for as many of the strongest neighbours as fit. A click picks that pair."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._names: list[str] = []
        self.chips = [toggle("") for _ in range(_MOST_CHIPS)]
        for place, chip in enumerate(self.chips):
            chip.setParent(self)
            chip.setProperty("look", "chip")
            chip.clicked.connect(partial(self._pick, place))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_links(self, links: dict[str, float]) -> None:
        self._names = list(links)
        for chip, (name, partial_correlation) in zip(self.chips, links.items(), strict=False):
            chip.setText(literal(short(name)))
            chip.setToolTip(tip(f"Pair it with {name}. Partial correlation: {partial_correlation:+.2f}"))
            chip.setChecked(name == self._session.selection.partner)
        self._place_chips()

    def sizeHint(self) -> QSize:
        return QSize(0, self.chips[0].sizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_chips()

    def _place_chips(self) -> None:
        left = 0
        for place, chip in enumerate(self.chips):
            width = chip.sizeHint().width()
            chip.setGeometry(left, 0, width, self.height())
            chip.setVisible(place < len(self._names) and left + width <= self.width())
            left += width + _CHIP_GAP

    def _pick(self, place: int, _checked: bool = False) -> None:
        if asset := self._session.selection.asset:
            self.chips[place].setChecked(True)
            self._session.select_pair(asset, self._names[place])


class Inspector(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("look", "panel")
        self.setAccessibleName("Inspector")
        self._session = session
        self.name = Line(look="headline")
        self.state = Label(look="pill")
        self.neighbours = Neighbours(session)
        self.clear = icon_button("close", "Clear the selection (Esc)", lambda: session.select_asset(None))
        self.header = QFrame()
        self.header.setProperty("look", "panel")
        self.header.setFixedHeight(32)
        self.header.setLayout(row(self.name, self.state, self.neighbours, self.clear, margins=(10, 5, 6, 3)))
        self.tabs, self._stack, self._tools = QTabBar(expanding=False), QStackedWidget(), QStackedWidget()
        self.pages: dict[Page, Panel] = {
            "asset": AssetPanel(session),
            "chart": ChartPanel(session),
            "pair": PairPanel(session),
            "hedge": HedgePanel(session),
        }
        for page in self.pages.values():
            page.title.hide()
            self.tabs.addTab(page.title.text())
            self._tools.addWidget(page.header)
            self._stack.addWidget(page)
        for stack in (self._stack, self._tools):
            self.tabs.currentChanged.connect(stack.setCurrentIndex)
        layout = column(
            self.header, row(self.tabs, self._tools, margins=(0, 0, 0, 4)), self._stack, spacing=0
        )
        layout.setStretch(2, 1)
        self.setLayout(layout)
        Preloader(session, self)
        self._shown: tuple[object, Selection] = (object(), Selection())
        session.changed.connect(once_per_frame(self, self._show_selection))
        session.page_wanted.connect(self.show_page)
        self._show_selection()

    def show_page(self, page: Page) -> None:
        if page in self.pages:
            self.tabs.setCurrentIndex(list(self.pages).index(page))

    def resizeEvent(self, event: QResizeEvent) -> None:
        for page in self.pages.values():
            page.hint.setVisible(self.height() >= _LEAST_HEIGHT_FOR_HINTS)

    def _show_selection(self) -> None:
        session = self._session
        history, view, name = session.history, session.view, session.selection.asset
        if (shown := (history, session.selection)) == self._shown:
            return
        was_selected, self._shown = self._shown[1].asset is not None, shown
        if name is None and was_selected and self._stack.currentWidget() is self.pages["pair"]:
            self.show_page("asset")
        self.name.setText(short(name or "Inspector"))
        # "Calm" describes the asset alone, and must not stand above an alert about a position in it.
        alert = session.selection.alert
        self.state.setVisible(name is not None and not (alert and alert.kind == Kind.PAIR))
        self.clear.setVisible(bool(name or session.selection.alert))
        links = {}
        if history and name:
            asset = history.assets.index(name)
            self.state.say(*condition(history, -1, asset, open_breaks(session).get(name)))
            if view:
                partials = view.reference.partial[asset]
                links = {history.assets[n]: partials[n] for n in neighbours(partials)[:_MOST_CHIPS]}
        self.neighbours.show_links(links)
