"""The scanner panel: all pairs, ranked, sortable and filtered."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QSpinBox

from models.arrays import Mask
from services.core.costs import Costs
from services.core.settings import Settings
from services.desk.defaults import FEWEST_BARS, MOST_BARS, STRETCHED_Z
from services.desk.statuses import Obstacle
from services.wording.obstacles import OBSTACLE_WORDS
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.theme import Role
from ui.base.widgets import Choice, Line, column, toggle
from ui.desk.base import DeskBars, DeskPanel
from ui.desk.saved import save_look_back, saved_look_back, saved_plan

if TYPE_CHECKING:
    from services.desk.scanner import PairScan

_STATUSES = (*OBSTACLE_WORDS, "in your book")
_IN_BOOK = len(OBSTACLE_WORDS)
_Filter = Callable[[dict[str, NDArray[Any]]], Mask]
_FILTERS: dict[str, _Filter] = {
    "All pairs": lambda it: it["a"] >= 0,
    "Tradeable": lambda it: it["obstacle"] == Obstacle.NONE,
    "Tradeable, held earlier": lambda it: (it["obstacle"] == Obstacle.NONE) & (it["held_earlier"] == 1),
    "Stretched": lambda it: np.abs(it["z"]) >= STRETCHED_Z,
    "Tradeable, stretched": lambda it: (it["obstacle"] == Obstacle.NONE) & (np.abs(it["z"]) >= STRETCHED_Z),
}
_HINTS = {
    "obstacle": "Tradeable: passes Engle-Granger at a false discovery rate of 5%, and is a real hedge.",
    "held_earlier": "Whether it also passed a plain 5% test in the window before this one.",
    "z": "The spread, from its mean. Positive: the first leg is dear. A held pair has its position's.",
    "own_correlation": "Of the legs' moves, apart from the whole market's.",
    "p_target": "For a stretched pair, the chance that it first comes back to 0.5, within 168 bars.",
    "p_stop": "For a stretched pair, the chance that it first goes 2 further out, within 168 bars.",
    "hedge_ratio": "The value of the second leg per unit of the first.",
    "coint_stat": "The Engle-Granger statistic. Lower is stronger.",
    "q_value": "The lowest false discovery rate at which the pair passes.",
    "correlation": "Of the legs' returns.",
    "bars": "The newest bars without a hole in either leg.",
}


class ScannerPanel(DeskPanel):
    """The table of pairs. A row is its pair's key, ``a * assets + b``, the same from scan to scan."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Scanner", "The likeliest to hold first. Click one to open it.")
        self.scan: PairScan | None = None
        self._keys = self._row_of_key = np.empty(0, int)
        self._near = np.empty(0, bool)
        self._shown_columns: dict[str, NDArray[Any]] = {}
        self.notes = Line("", "small", "muted")
        self._build_controls()
        self.table = Table("Pairs", self._columns())
        self.table.chosen.connect(lambda key: session.select_pair(*self._names(key)))
        self.body.setLayout(column(self.table, self.notes, spacing=2))

    def inputs(self) -> tuple[object, ...]:
        return self.session.history, self._question(), self.session.book.book

    def draw(self) -> None:
        bars, question = DeskBars.of(self.session), self._question()
        self.ask(question, "Testing all pairs", lambda job: _scan(bars, *question), self._show)

    def _question(self) -> tuple[int, Costs, str | None, Settings]:
        session = self.session
        assert session.snapshot
        return (
            saved_look_back(session),
            saved_plan(session).costs,
            self.nearness.value(),
            session.snapshot.settings,
        )

    def _build_controls(self) -> None:
        self.search = QLineEdit(placeholderText="Filter by asset", clearButtonEnabled=True)
        self.search.setAccessibleName("Filter by asset")
        self.search.setFixedWidth(130)
        self.filter = Choice(_FILTERS, "Which pairs to list")
        self.nearness = Choice(
            {"Any legs": None, "Same cluster": "cluster", "Linked in the network": "linked"},
            "Which legs to pair",
        )
        self.held = toggle("Held coins")
        self.correlation = QDoubleSpinBox(minimum=0, maximum=0.95, singleStep=0.1, prefix="Correlation ≥ ")
        self.correlation.setSpecialValueText("Any correlation")
        self.correlation.setAccessibleName("Smallest correlation")
        self.look_back = QSpinBox(
            minimum=FEWEST_BARS, maximum=MOST_BARS, singleStep=FEWEST_BARS, suffix=" bars"
        )
        self.look_back.setValue(saved_look_back(self.session))
        self.look_back.setKeyboardTracking(False)
        self.look_back.setAccessibleName("Look-back")
        self.look_back.setToolTip("The look-back, here and on the Pair page")
        for control in (self.search, self.filter, self.nearness, self.correlation, self.held, self.look_back):
            self.tools.addWidget(control)
        for signal in (
            self.search.textChanged,
            self.filter.changed,
            self.correlation.valueChanged,
            self.held.toggled,
        ):
            signal.connect(self._show_rows)
        self.nearness.changed.connect(self.redraw)
        self.look_back.valueChanged.connect(lambda bars: save_look_back(self.session, bars))

    def show_failed(self, detail: str, headline: str = "No pairs to test") -> None:
        super().show_failed(detail, headline)

    def _columns(self) -> list[Column]:
        def of(title: str, name: str, text: str | Callable[[Any], str], tone: Any = None) -> Column:
            return Column(title, lambda key: self._value(name, key), text, _HINTS[name], tone)

        def status_tone(key: int) -> Role:
            tones: dict[int, Role] = {Obstacle.NONE: "good", Obstacle.BROKEN: "danger", _IN_BOOK: "accent"}
            return tones.get(self._value("obstacle", key), "muted")

        def z_tone(key: int) -> Role:
            return "second" if abs(self._value("z", key)) >= STRETCHED_Z else "text"

        return [
            Column("Pair", lambda key: key, lambda key: "/".join(self._names(key))),
            of("Status", "obstacle", _STATUSES.__getitem__, status_tone),
            of("Held earlier", "held_earlier", lambda held: "yes" if held else "no"),
            of("Z", "z", "+z.1f", z_tone),
            of("Target first", "p_target", ".0%"),
            of("Stop first", "p_stop", ".0%"),
            of("Hedge", "hedge_ratio", ".2f"),
            of("Stat", "coint_stat", ".2f"),
            of("q", "q_value", ".3f"),
            of("Corr.", "correlation", ".2f"),
            of("Own corr.", "own_correlation", "z.2f"),
            of("Bars", "bars", "d"),
        ]

    def _value(self, name: str, key: Any) -> Any:
        assert self.scan is not None
        return self._shown_columns[name][self._row_of_key[key]]

    def _names(self, key: int) -> tuple[str, str]:
        assert self.scan is not None
        a, b = divmod(int(key), len(self.scan.assets))
        return self.scan.assets[a], self.scan.assets[b]

    def _show(self, found: tuple["PairScan", Mask]) -> None:
        from services.wording.scanner import scan_summary

        scan, self._near = found
        if self.scan is not None and self.scan.assets != scan.assets:
            self.table.clearSelection()
        self.scan, self._keys = scan, scan.columns["a"] * len(scan.assets) + scan.columns["b"]
        self._row_of_key = np.zeros(len(scan.assets) ** 2, int)
        self._row_of_key[self._keys] = np.arange(len(scan))
        self._shown_columns = self._with_positions(scan)
        self.summarise(scan_summary(scan))
        self._show_rows()
        self.show_content()

    def _with_positions(self, scan: "PairScan") -> dict[str, NDArray[Any]]:
        """The scan's columns, with a held pair at its position's z-score, as in the book."""
        columns = scan.columns | {
            name: scan.columns[name].copy() for name in ("obstacle", "z", "p_target", "p_stop")
        }
        for review in self.session.book.reviews if self.session.cursor_ms is None else ():
            spread, z = review.position.spread, review.valuation.z
            if (
                spread
                and z is not None
                and review.values
                and len(spread.assets) == 2
                and set(spread.assets) <= set(scan.assets)
            ):
                a, b = map(scan.assets.index, spread.assets)
                row = self._keys == min(a, b) * len(scan.assets) + max(a, b)
                columns["obstacle"][row], columns["z"][row] = _IN_BOOK, z if a < b else -z
                columns["p_target"][row] = columns["p_stop"][row] = np.nan
        return columns

    def _show_rows(self) -> None:
        from services.desk.filters import with_any_of
        from services.wording.scanner import scan_notes

        if (scan := self.scan) is None:
            return
        shown = self._near & self.filter.value()(self._shown_columns)
        if self.correlation.value():
            shown &= scan.columns["correlation"] >= self.correlation.value()
        if self.held.isChecked():
            shown &= with_any_of(scan, self.session.book.held_assets)
        for word in self.search.text().casefold().replace("/", " ").replace(",", " ").split():
            shown &= with_any_of(scan, [name for name in scan.assets if word in name.casefold()])
        self.table.set_rows(self._keys[shown])
        count = f"{shown.sum():,} shown." if shown.any() else "No pair fits the filter."
        self.notes.setText(" ".join([count, *scan_notes(scan)]))


def _scan(
    bars: DeskBars, look_back: int, costs: Costs, nearness: str | None, settings: Settings
) -> tuple["PairScan", Mask]:
    """The scan, and which of its pairs have legs that are as near as was asked."""
    from services.desk.filters import in_one_cluster, linked
    from ui.desk.markets import pair_screen

    scan = pair_screen(bars, look_back).scan(costs)
    if nearness == "cluster":
        return scan, in_one_cluster(scan, bars.prices)
    return scan, linked(scan, bars.prices, settings) if nearness else np.ones(len(scan), bool)
