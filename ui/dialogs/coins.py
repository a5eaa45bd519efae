"""The most traded coins, or a choice from a searchable list."""

import re
from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from services.core.limits import MAX_ASSETS
from services.sources.exchange.coins import means_perpetual, perpetual_base
from ui.base.widgets import Label, Segments, button, column, row
from ui.dialogs.parts import whole_number

_NAME = Qt.ItemDataRole.UserRole


class CoinPicker(QWidget):
    changed = Signal()
    perpetual_typed = Signal()
    """A name such as BTC/USDT:USDT was entered."""

    def __init__(self) -> None:
        super().__init__()
        self._listed: Sequence[str] = ()
        self._ordinary: Sequence[str] = ()
        self._picked: dict[str, None] = {}
        self.mode = Segments({"Most traded": False, "My choice": True})
        self.top = whole_number(2, MAX_ASSETS, "coins", step=5)
        self.top.setAccessibleName("Number of coins")
        self.search = QLineEdit(
            placeholderText="Search, or type BTC, ETH, SOL and Enter", clearButtonEnabled=True
        )
        self.search.setAccessibleName("Search coins")
        self.list = QListWidget()
        self.list.setUniformItemSizes(True)
        self.list.setSpacing(2)
        self.list.setAccessibleName("Coins, most traded first")
        self.count = Label(look="small", tone="muted")
        self.clear_button = button("Clear", lambda: self._pick(()))
        self.setLayout(
            column(
                row(self.mode, None, self.top),
                self.search,
                self.list,
                row(self.count, None, self.clear_button),
            )
        )
        self.mode.changed.connect(self._switch)
        self.top.valueChanged.connect(self._tick)
        self.search.textChanged.connect(self._filter)
        self.list.itemChanged.connect(self._toggle)

    def symbols(self) -> tuple[str, ...] | None:
        """The chosen coins, or None where the most traded are wanted."""
        return tuple(self._picked) if self.mode.value() else None

    def show_choice(self, top: int, symbols: Sequence[str]) -> None:
        self.top.setValue(top)
        self._picked = dict.fromkeys(symbols)
        self.mode.choose(bool(symbols))

    def offer(self, listed: Sequence[str], ordinary: Sequence[str]) -> None:
        """`ordinary` leaves out stablecoins and the like. Both have the most traded first."""
        self._listed, self._ordinary = listed, ordinary
        self._fill()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Add the typed coins on Enter, which would otherwise start the watch."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (typed := self._typed()):
            spelled = {name.upper(): name for name in self._listed}
            shown = [item.data(_NAME) for item in self._items() if not item.isHidden()]
            if len(typed) == len(shown) == 1:
                typed = shown
            self.search.clear()
            plain = map(perpetual_base, typed)
            self._pick([*(self.symbols() or ()), *(spelled.get(name, name) for name in plain)])
            if any(map(means_perpetual, typed)):
                self.perpetual_typed.emit()
        else:
            super().keyPressEvent(event)

    def _ticked(self) -> Sequence[str]:
        return list(self._picked) if self.mode.value() else self._ordinary[: self.top.value()]

    def _pick(self, names: Sequence[str]) -> None:
        self._picked = dict.fromkeys(names)
        self.mode.choose(True)

    def _switch(self) -> None:
        self.top.setEnabled(not self.mode.value())
        self._fill()

    def _toggle(self, item: QListWidgetItem) -> None:
        """Tick or untick a coin. A change among the most traded turns them into a choice."""
        ticked = set(self._ticked()) ^ {item.data(_NAME)}
        self._picked = {name: None for each in self._items() if (name := each.data(_NAME)) in ticked}
        self.mode.buttons[1].setChecked(True)
        self.top.setEnabled(False)
        self._tick()

    def _fill(self) -> None:
        """List the coins, with any saved one that is no longer listed, so that it can be unticked."""
        listed = set(self._listed)
        self.list.clear()
        for name in dict.fromkeys([*(self.symbols() or ()), *self._listed]):
            item = QListWidgetItem(name if name in listed or not listed else f"{name} (not listed)")
            item.setData(_NAME, name)
            item.setCheckState(Qt.CheckState.Unchecked)
            self.list.addItem(item)
        self._filter()
        self._tick()

    def _tick(self) -> None:
        ticked = set(self._ticked())
        self.list.blockSignals(True)
        for item in self._items():
            item.setCheckState(
                Qt.CheckState.Checked if item.data(_NAME) in ticked else Qt.CheckState.Unchecked
            )
        self.list.blockSignals(False)
        self.count.setText(f"{len(ticked):,} of {len(self._listed):,} chosen" if self._listed else "")
        self.changed.emit()

    def _filter(self) -> None:
        typed = self._typed()
        for item in self._items():
            item.setHidden(bool(typed) and not any(part in item.data(_NAME).upper() for part in typed))

    def _typed(self) -> list[str]:
        return re.findall(r"[^\s,;]+", self.search.text().upper())

    def _items(self) -> Iterator[QListWidgetItem]:
        return (self.list.item(place) for place in range(self.list.count()))
