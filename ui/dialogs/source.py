"""Choosing what to watch."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from services.sources.spec import DemoSource, ExchangeSource, FileSource, Source
from services.store.preferences import PreferenceFile
from ui.base.widgets import Label, button, column, row
from ui.dialogs.exchange_page import ExchangePage
from ui.dialogs.files_page import FilesPage
from ui.dialogs.parts import Dialog


class DemoPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        about = (
            "Its prices are made up, with sectors, a few pairs that belong together, and a break every so "
            "often. It needs no network and sends no notifications."
        )
        title = Label("A simulated market", look="headline")
        self.setLayout(column(title, Label(about, tone="muted", wrap=True), None, margins=(0, 14, 0, 0)))

    def source(self) -> DemoSource:
        return DemoSource()


class SourceDialog(Dialog):
    chosen = Signal(object)

    def __init__(
        self, current: Source | None, preferences: PreferenceFile, parent: QWidget | None = None
    ) -> None:
        super().__init__("Choose what to watch", parent)
        self.exchange = ExchangePage(preferences)
        self.files = FilesPage(preferences.value.recent_files)
        self._pages = (self.exchange, self.files, DemoPage())
        self.tabs = QTabWidget()
        for page, name in zip(self._pages, ("&Exchange", "&Files", "&Demo"), strict=True):
            self.tabs.addTab(page, name)
        self.watch_button = button("Watch", self._watch, primary=True)
        self.watch_button.setDefault(True)
        self.fill(self.tabs, row(None, button("Cancel", self.reject), self.watch_button), width=720)
        self.resize(720, 560)
        for changed in (self.tabs.currentChanged, self.exchange.changed, self.files.changed):
            changed.connect(self._refresh)
        if isinstance(current, FileSource):
            self.show_files(current)
        elif isinstance(current, ExchangeSource):
            self.exchange.show_source(current)
        self._refresh()

    def show_exchange(self) -> None:
        self.tabs.setCurrentWidget(self.exchange)

    def show_files(self, source: FileSource) -> None:
        self.tabs.setCurrentWidget(self.files)
        self.files.show_source(source)

    def _source(self) -> Source | None:
        return self._pages[self.tabs.currentIndex()].source()

    def _refresh(self) -> None:
        self.watch_button.setEnabled(self._source() is not None)

    def _watch(self) -> None:
        if (source := self._source()) is not None:
            self.chosen.emit(source)
            self.accept()
