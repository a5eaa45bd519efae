"""The Risk page: what the book may lose, which positions bring that, and what it is really a bet on."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QComboBox, QSpinBox

from services.book.risk import holdings_of
from services.core.book import Measure
from services.core.names import listed
from services.wording import risk as words
from services.wording.numbers import rough_money
from services.wording.repairs import repair_notes
from ui.base.session import WHOLE_BOOK, Session
from ui.base.tables import Column, Table
from ui.base.widgets import Label, Remark, button, column, row, scrolling
from ui.book.watches import WatchDialog
from ui.desk.base import DeskBars, DeskPanel

if TYPE_CHECKING:
    from services.desk.risk import BookRisk, Holdings

_POSITION_COLUMNS = (
    Column("Position", lambda it: it.name),
    Column("Share of risk", lambda it: it.share, "z.0%", "Negative where it hedges the rest of the book."),
)
_CLUSTER_COLUMNS = (
    Column("Cluster", lambda it: it.cluster.name, hint="Assets that move together, beyond the whole market."),
    Column("From", lambda it: listed(it.positions)),
    Column("Net", lambda it: it.net, "g", "Longs less shorts.", figure=partial(rough_money, signed=True)),
)


class RiskPanel(DeskPanel):
    """The risk of the book as it is now, wherever the time cursor is."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Risk", "What the open positions may lose together.")
        self.risk: BookRisk | None = None
        self.hedge = button("Hedge the book", lambda: session.want_hedge(WHOLE_BOOK))
        self.limit = button("Alert at a limit…", self._add_limit)
        self.tools.addWidget(self.hedge)
        self.tools.addWidget(self.limit)
        self.detail = Label(tone="muted", wrap=True)
        self.warning, self.what_if = Remark(tone="danger"), Label(wrap=True)
        self.repairs = Remark("small", "warning")
        self.asset = QComboBox()
        self.asset.setAccessibleName("The asset that moves")
        self.move_by = QSpinBox(minimum=-100, maximum=100, value=-10, suffix="%")
        self.move_by.setAccessibleName("Its move")
        self.asset.activated.connect(self._show_what_if)
        self.move_by.valueChanged.connect(self._show_what_if)
        question = row(Label("What if"), self.asset, Label("moves"), self.move_by, None)
        text = column(self.warning, self.detail, self.repairs, question, self.what_if, None, spacing=4)
        self.positions = Table("Shares of risk", _POSITION_COLUMNS, lambda it: it.name)
        self.clusters = Table("Exposure to clusters", _CLUSTER_COLUMNS, lambda it: it.cluster)
        layout = row(scrolling(text), self.positions, self.clusters, spacing=16)
        for place, stretch in enumerate((5, 3, 5)):
            layout.setStretch(place, stretch)
        self.body.setLayout(layout)

    def inputs(self) -> tuple[object, ...]:
        snapshot = self.session.snapshot
        return (
            snapshot and int(snapshot.history.times[-1]),
            self.session.book.prices,
            holdings_of(self.session.book.reviews),
        )

    def draw(self) -> None:
        snapshot, view = self.session.snapshot, self.session.book
        holdings = holdings_of(view.reviews)
        self.hedge.setVisible(bool(holdings))
        if not snapshot or not holdings:
            self.drop_question()
            self.show_empty("No open positions", "Once you record one, its risk is shown here.")
            return
        bars = DeskBars.of(self.session, snapshot.history, with_book=True)
        self.ask(list(holdings), "Weighing the book", lambda job: _assess(bars, holdings), self._show)

    def show_failed(self, detail: str, headline: str = "The book's risk is unknown") -> None:
        super().show_failed(detail, headline)

    def _show(self, assessed: tuple["BookRisk", list[str]]) -> None:
        risk, repairs = assessed
        self.risk = risk
        self.summarise(words.risk_headline(risk))
        self.detail.setText(f"{words.risk_record(risk)} {words.exposure_text(risk)}")
        self.warning.setText(words.not_counted_text(risk))
        self.repairs.setText(" ".join(repairs))
        self.positions.set_rows(risk.positions)
        self.clusters.set_rows(risk.clusters)
        if (names := sorted(risk.sensitivities)) != [
            self.asset.itemText(n) for n in range(self.asset.count())
        ]:
            chosen = self.asset.currentText() or next(iter(self.session.book.exposure), "")
            self.asset.clear()
            self.asset.addItems(names)
            self.asset.setCurrentText(chosen)
        self._show_what_if()
        self.show_content()

    def _show_what_if(self) -> None:
        if self.risk:
            self.what_if.setText(
                words.what_if_text(self.risk, self.asset.currentText(), self.move_by.value() / 100)
            )

    def _add_limit(self) -> None:
        dialog = WatchDialog(self.session, self)
        dialog.measure.choose(Measure.RISK)
        dialog.open()


def _assess(bars: DeskBars, holdings: "Holdings") -> tuple["BookRisk", list[str]]:
    """The risk, and notes on the held assets' prices that were repaired for it."""
    from services.desk.risk import net_values
    from ui.desk.markets import risk_model

    model, held = risk_model(bars), net_values(holdings)
    return model.assess(holdings), repair_notes([each for each in model.repairs if each.asset in held])
