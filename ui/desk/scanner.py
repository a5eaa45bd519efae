"""The scanner panel: all pairs, ranked, sortable and filtered."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QLineEdit

from models.arrays import Mask
from services.core.costs import Costs
from services.core.prices import Prices
from services.desk.defaults import STRETCHED_Z
from services.desk.obstacles import Obstacle
from services.wording.obstacles import OBSTACLE_WORDS
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.theme import Role
from ui.base.widgets import Choice, Label, column, row
from ui.desk.base import DeskPanel, saved_plan

if TYPE_CHECKING:
    from services.desk.scanner import PairScan

_Filter = Callable[[dict[str, NDArray[Any]]], Mask]
_FILTERS: dict[str, _Filter] = {
    "All pairs": lambda it: it["a"] >= 0,
    "Tradeable": lambda it: it["obstacle"] == Obstacle.NONE,
    "Tradeable, held earlier": lambda it: (it["obstacle"] == Obstacle.NONE) & (it["held_earlier"] == 1),
    "Tradeable, stretched": lambda it: (it["obstacle"] == Obstacle.NONE) & (np.abs(it["z"]) >= STRETCHED_Z),
}
_HINTS = {
    "obstacle": "Tradeable: passes Engle-Granger at a false discovery rate of 5%, and is a real hedge.",
    "held_earlier": "Whether it also passed a plain 5% test in the window before this one.",
    "z": "How far the spread is from its mean. Positive: the first leg is dear.",
    "half_life": "Bars in which a gap halves.",
    "hedge_ratio": "The value of the second leg per unit of the first.",
    "coint_stat": "The Engle-Granger statistic. Lower is stronger.",
    "q_value": "The lowest false discovery rate at which the pair passes.",
    "correlation": "Of the legs' returns.",
    "bars": "The newest bars without a hole in either leg.",
}


class ScannerPanel(DeskPanel):
    """A row of the table is its pair's key, ``a * assets + b``, which stays the same from scan to scan."""

    def __init__(self, session: Session) -> None:
        super().__init__(
            session, "Scanner", "Pairs whose spread kept returning to a mean. Click one to open it."
        )
        self.scan: PairScan | None = None
        self._keys = self._row_of_key = np.empty(0, int)
        self.summary, self.notes = Label(look="strong", wrap=True), Label("", "small", "muted", True)
        self.search = QLineEdit(placeholderText="Filter by asset", clearButtonEnabled=True)
        self.search.setAccessibleName("Filter by asset")
        self.filter = Choice(_FILTERS, "Which pairs to list")
        self.search.textChanged.connect(self._show_rows)
        self.filter.changed.connect(self._show_rows)
        self.table = Table("Pairs", self._columns())
        self.table.chosen.connect(lambda key: session.select_pair(*self._names(key)))
        self.body.setLayout(column(self.summary, row(self.search, self.filter), self.table, self.notes))

    def inputs(self) -> tuple[object, ...]:
        return self.session.history, saved_plan(self.session).costs

    def draw(self) -> None:
        assert self.session.history
        prices, costs = self.session.history.prices, saved_plan(self.session).costs
        self.ask(costs, "Testing all pairs", lambda job: _scan(prices, costs), self._show)

    def show_failed(self, detail: str, headline: str = "No pairs to test") -> None:
        super().show_failed(detail, headline)

    def _columns(self) -> list[Column]:
        def of(title: str, name: str, text: str | Callable[[Any], str], tone: Any = None) -> Column:
            return Column(title, lambda key: self._value(name, key), text, _HINTS[name], tone)

        def status_tone(key: int) -> Role:
            return "good" if self._value("obstacle", key) == Obstacle.NONE else "muted"

        def z_tone(key: int) -> Role:
            return "second" if abs(self._value("z", key)) >= STRETCHED_Z else "text"

        return [
            Column("Pair", lambda key: key, lambda key: "/".join(self._names(key))),
            of("Status", "obstacle", OBSTACLE_WORDS.__getitem__, status_tone),
            of("Held", "held_earlier", lambda held: "yes" if held else "no"),
            of("Z", "z", "+z.1f", z_tone),
            of("Half-life", "half_life", ",.1f"),
            of("Hedge", "hedge_ratio", ".2f"),
            of("Stat", "coint_stat", ".2f"),
            of("q", "q_value", ".3f"),
            of("Corr.", "correlation", ".2f"),
            of("Bars", "bars", "d"),
        ]

    def _value(self, name: str, key: Any) -> Any:
        assert self.scan is not None
        return self.scan.columns[name][self._row_of_key[key]]

    def _names(self, key: int) -> tuple[str, str]:
        assert self.scan is not None
        a, b = divmod(int(key), len(self.scan.assets))
        return self.scan.assets[a], self.scan.assets[b]

    def _show(self, scan: "PairScan") -> None:
        from services.wording.scanner import scan_summary

        if self.scan is not None and self.scan.assets != scan.assets:
            self.table.clearSelection()
        self.scan, self._keys = scan, scan.columns["a"] * len(scan.assets) + scan.columns["b"]
        self._row_of_key = np.zeros(len(scan.assets) ** 2, int)
        self._row_of_key[self._keys] = np.arange(len(scan))
        self.summary.setText(scan_summary(scan))
        self._show_rows()
        self.show_content()

    def _show_rows(self) -> None:
        from services.wording.scanner import scan_notes

        if (scan := self.scan) is None:
            return
        shown = self.filter.value()(scan.columns)
        for word in self.search.text().casefold().replace("/", " ").replace(",", " ").split():
            found = np.array([word in name.casefold() for name in scan.assets])
            shown &= found[scan.columns["a"]] | found[scan.columns["b"]]
        self.table.set_rows(self._keys[shown])
        count = f"{shown.sum():,} shown." if shown.any() else "No pair fits the filter."
        self.notes.setText(" ".join([count, *scan_notes(scan)]))


def _scan(prices: Prices, costs: Costs) -> "PairScan":
    from services.desk.scanner import scan_pairs

    return scan_pairs(prices, costs)
