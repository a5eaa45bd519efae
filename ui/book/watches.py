"""The rules about things that are not held, and the dialog that adds one."""

from PySide6.QtWidgets import QLayout, QLineEdit, QWidget

from services.book.changes import Add, BookChange, Remove
from services.core.book import Measure, Watch
from services.core.errors import UserError
from services.core.prices import Prices
from services.wording.book import problem_text, watch_text
from services.wording.numbers import amount
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.widgets import Choice, Number, button, column, row
from ui.book.dialogs import BookDialog
from ui.book.page import BookPage
from ui.dialogs.parts import explained, form

_MEASURES = {
    "A price passes a level": Measure.PRICE,
    "A ratio passes a level": Measure.RATIO,
    "A pair becomes stretched": Measure.STRETCHED,
    "A pair becomes tradeable": Measure.TRADEABLE,
    "A KL score passes a level": Measure.KL_SCORE,
    "The book's risk passes a limit": Measure.RISK,
}
_COLUMNS = (
    Column("About", lambda it: it[0].name),
    Column("Alerts when", lambda it: watch_text(it[0])),
    Column(
        "Now", lambda it: it[1], amount, "The price, ratio, score or risk. For a pair's verdict, its z-score."
    ),
    Column(
        "Status",
        lambda it: f"Not checked: {problem_text(it[2])}" if it[2] else "Watched",
        tone=lambda it: "danger" if it[2] else "good",
    ),
)


class WatchDialog(BookDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__("Add a rule", session, parent)
        self.measure = Choice(_MEASURES)
        self.names = QLineEdit(session.selection.asset or "")
        self.side, self.level = Choice({"Above": True, "Below": False}), Number("Level")
        fields: dict[str, QWidget | QLayout] = {
            "Alert when": self.measure,
            "Of": explained(self.names, text="An asset such as SOL, or a pair such as SOL/AVAX."),
            "Level": row(self.side, self.level, None),
        }
        self.arrange(form(fields), width=470)
        self.measure.changed.connect(self._show_level)

    def save(self) -> None:
        measure, level, above = self.measure.value(), self.level.value(), self.side.value()
        if measure is Measure.RISK:
            from services.book.recording import risk_limit

            self.submit(Add(watches=(risk_limit(level, above),)))
            return
        typed = [name.strip() for name in self.names.text().split("/") if name.strip()]
        if measure.asset_count == 1:
            typed = [self.names.text().strip()]
        if not any(typed):
            raise UserError("Name an asset or a pair.")

        def change(assets: list[str], prices: Prices) -> BookChange:
            from services.book.recording import new_watch

            return Add(watches=(new_watch(prices, measure, assets, level, above),))

        self.save_with_prices(typed, change)

    def _show_level(self) -> None:
        self.names.setEnabled(self.measure.value().asset_count > 0)
        for control in (self.side, self.level):
            control.setEnabled(self.measure.value().has_level)


class WatchesPage(BookPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Rules", "Alerts on prices, ratios, pairs, scores and the book's risk.")
        self.table = Table("Rules", _COLUMNS, lambda it: it[0].id)
        self.remove = button("Remove", lambda: session.send(Remove(self._selected().id)))
        self.new = button("New rule…", lambda: WatchDialog(session, self).open(), primary=True)
        for each in (self.remove, self.new):
            self.tools.addWidget(each)
        self.body.setLayout(column(self.table))
        self.table.selectionModel().selectionChanged.connect(self._show_actions)

    def draw(self) -> None:
        view = self.view
        self.table.set_rows([(watch, *view.watch_readings[watch.id]) for watch in view.book.watches])
        self._show_actions()
        if view.book.watches:
            self.show_content()
        else:
            self.show_empty(
                "No rules", "Add one to be told when a price passes a level, or a pair is worth a look."
            )

    def _selected(self) -> Watch:
        watch: Watch = self.table.current_row()[0]
        return watch

    def _show_actions(self) -> None:
        self.remove.setVisible(self.table.current_row() is not None)
