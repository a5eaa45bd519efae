"""The heatmap panel: every asset at every bar, and the way into the past."""

from typing import Literal

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from models.arrays import Ints
from services.engine.history import History
from ui.alerts.incidents import open_breaks
from ui.base.panel import Panel
from ui.base.scales import SCALES
from ui.base.session import Session
from ui.base.theme import Role
from ui.base.widgets import Choice, column, fold, icon_button
from ui.base.words import asset_tone
from ui.heatmap.canvas import HeatmapCanvas, Spot
from ui.heatmap.painting import Content
from ui.network.arranger import Arranger

_ORDERS: dict[str, Literal["cluster", "score", "name"]] = {
    "By cluster": "cluster",
    "By score": "score",
    "By name": "name",
}
_RANKED_BARS = 24
_FOLDED_HINT = "Folded to make room for the book."


class HeatmapPanel(Panel):
    unfolded = Signal()

    def __init__(self, session: Session, arranger: Arranger) -> None:
        super().__init__(session, "Heatmap", "")
        self.canvas = HeatmapCanvas()
        self.measure = Choice(SCALES, "What the colour shows")
        self.order = Choice(_ORDERS, "The order of the rows")
        whole = icon_button("fit", "Show the whole history, or the newest bars", self.canvas.toggle_all)
        self.unfold = icon_button("up", "Unfold the heatmap, and fold the book")
        self._controls = self.measure, self.order, whole
        for tool in (*self._controls, self.unfold):
            self.tools.addWidget(tool)
        self.unfold.hide()
        self.folded = False
        self._show_hint()
        self.drop_title(keep=True)
        self.body.setLayout(column(self.canvas))
        self._arranger = arranger
        for changed in (self.measure.changed, self.order.changed, arranger.changed):
            changed.connect(self.redraw)
        self.canvas.clicked.connect(self._select)

    def set_folded(self, folded: bool) -> None:
        if folded == self.folded:
            return
        self.folded = folded
        fold(self, self._pages, folded)
        self.unfold.setVisible(folded)
        for control in self._controls:
            control.setVisible(not folded)
        self._show_hint()
        if not folded:
            self.unfolded.emit()

    def inputs(self) -> tuple[object, ...]:
        session = self.session
        assert session.snapshot and session.state
        newest_ms = session.snapshot.history.times[-1]
        return session.history, newest_ms, session.cursor_ms, session.selection, session.state.alerts

    def draw(self) -> None:
        session = self.session
        assert session.snapshot and session.state and session.history
        history, selection = session.snapshot.history, session.selection
        named: dict[str, Role] = dict.fromkeys(session.lit_assets, "text")
        named |= {name: asset_tone(alert) for name, alert in open_breaks(session).items()}
        measure = self.measure.value()
        arrangement = self._arranger.arrangement if self.order.value() == "cluster" else None
        order = arrangement.layout.order if arrangement else self._row_order(session.history)
        region_of = arrangement.layout.region_of if arrangement else None
        self._show_hint()
        self.canvas.show_content(
            Content(
                history,
                measure,
                order,
                session.state.alerts,
                session.cursor_ms,
                named,
                selection.asset,
                region_of,
            )
        )
        self.show_content()

    def show_no_prices(self) -> None:
        self.canvas.clear()
        super().show_no_prices()

    def add_exports(self, menu: QMenu) -> None:
        self.add_picture_exports(menu, self.canvas)

    def _show_hint(self) -> None:
        self.hint.setText(_FOLDED_HINT if self.folded else self.measure.value().hint)

    def _row_order(self, history: History) -> Ints:
        if self.order.value() != "score":
            return np.arange(len(history.assets))
        peaks = np.fmax.reduce(self.measure.value().sizes(history[-_RANKED_BARS:]))
        return np.argsort(-peaks, kind="stable")

    def _select(self, spot: Spot) -> None:
        if spot.alert:
            self.session.select_alert(spot.alert)
            return
        if spot.time_ms is not None:
            self.session.travel(spot.time_ms)
        if spot.asset:
            self.session.select_asset(spot.asset)
