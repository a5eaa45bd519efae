"""The open positions, the one in most trouble first, with the selected one's chart."""

from services.book.figures import profit_at_z
from services.book.review import BookView, Review
from services.core.incidents import Incident
from services.core.positions import Position
from services.wording.book import leg_profits_text, legs_text, money, status, to_cents
from services.wording.numbers import rough_money
from ui.alerts.incidents import acknowledge
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.widgets import button, column
from ui.book.dialogs import FillsDialog, PositionDialog, RulesDialog
from ui.book.page import BookPage, condition_tone, confirm_removal, profit_column, time_column
from ui.book.position_chart import PositionChart, beside


def _profit(review: Review) -> float | None:
    return None if review.position.is_star else to_cents(review.valuation.profit, review.position.stake)


def _funding(review: Review) -> float | None:
    return to_cents(review.valuation.funding, review.position.stake) if review.funding.legs else None


def _return(review: Review) -> float | None:
    return None if review.position.is_star else review.valuation.profit / review.position.stake


def _summary(review: Review) -> str:
    by_leg = leg_profits_text(review)
    return f"{by_leg[0].upper()}{by_leg[1:]}" if by_leg else legs_text(review.position)


def _stop(review: Review) -> str:
    """The profit at which the nearer stop alerts, which for a z-score is an estimate."""
    rules, spread = review.position.rules, review.position.spread
    level = rules.levels.stop if spread else None
    at_z = None if level is None else profit_at_z(review, level)
    if rules.stop_loss and (at_z is None or at_z < -rules.stop_loss):
        return money(-rules.stop_loss)
    if level is None:
        return "None"
    if at_z is None:
        return f"z {level:g}"
    return f"z {level:g}, in profit" if at_z > 0 else f"z {level:g} ≈ {rough_money(at_z)}"


_COLUMNS = (
    Column("Position", lambda it: f"{'★ ' * it.position.is_star}{it.position.name}"),
    Column("Status", status, tone=lambda it: condition_tone(it.condition)),
    time_column("Opened", lambda it: (it.position.opened_ms, it.position.interval_ms)),
    profit_column("Profit", _profit, "Open and realised, with funding and before costs."),
    profit_column(
        "Funding", _funding, "Received so far; negative if paid. Without any, a flat carry is a cost."
    ),
    Column("Return", _return, "+z.2%", "On the value of all legs together."),
    Column("Z", lambda it: it.valuation.z, "+z.1f", "The z-score of the spread that was frozen at entry."),
    Column(
        "Stop",
        _stop,
        "s",
        "The profit at which the nearer stop alerts. For a z-score it is an estimate, which moves with the "
        "prices. It can be a profit, since the z-score measures the spread and not your money.",
    ),
)


class PositionsPage(BookPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Positions", "As they stand now, the one in most trouble first.")
        self.table = Table("Positions", _COLUMNS, lambda review: review.position.id)
        self.chart = PositionChart(session)
        self.acknowledge = button("Acknowledge", self._acknowledge)
        self.inspect = button("Open pair", self._inspect)
        self.hedge = button("Hedge", lambda: session.want_hedge(self._selected().position.id))
        self.trade = button("Close or change…", lambda: FillsDialog(session, self._selected(), self).open())
        self.edit = button("Rules…", lambda: RulesDialog(session, self._selected().position, self).open())
        self.remove = button("Remove", self._confirm_removal)
        self.new = button("New position…", lambda: PositionDialog(session, self).open(), primary=True)
        for each in (
            self.acknowledge,
            self.inspect,
            self.hedge,
            self.trade,
            self.edit,
            self.remove,
            self.new,
        ):
            self.tools.addWidget(each)
        self.body.setLayout(column(beside(self.table, self.chart)))
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.table.doubleClicked.connect(self._inspect)

    @property
    def view(self) -> BookView:
        return self.session.quoted_book

    def inputs(self) -> tuple[object, ...]:
        state = self.session.state
        return self.view, state and (state.incidents, state.quotes.stale), self.session.wanted_position

    def draw(self) -> None:
        ranked = sorted(self.view.reviews, key=lambda each: each.urgency)
        self.table.set_rows(ranked)
        ids = [each.position.id for each in self.table.rows]
        if self.session.wanted_position in ids:
            self.table.selectRow(ids.index(self.session.wanted_position))
            self.session.wanted_position = None
        elif self.table.current_row() is None:
            self.table.selectRow(0)
        self._show_selected()
        if ranked:
            self.show_content()
        else:
            self.show_empty(
                "No open positions", "Record one here, or from a pair, and it is watched until you close it."
            )

    def _selected(self) -> Review:
        review: Review = self.table.current_row()
        return review

    def _show_selected(self) -> None:
        review = self.table.current_row()
        for action in (self.inspect, self.hedge, self.trade, self.edit, self.remove):
            action.setVisible(review is not None)
        self.acknowledge.setVisible(bool(review and self._calling(review.position)))
        if review:
            self.hedge.setEnabled(not review.position.is_star)
            self.trade.setEnabled(not review.position.is_star)
            self.inspect.setEnabled(self.session.pair_of(review.position) is not None)
        self.summarise(_summary(review) if review else "")
        self.chart.show_review(review)

    def _calling(self, position: Position) -> list[Incident]:
        state = self.session.state
        return [
            each
            for each in (state.incidents if state else ())
            if state and (each.id or "").startswith(position.incident_prefix) and each.calls(state.newest_ms)
        ]

    def _acknowledge(self) -> None:
        for incident in self._calling(self._selected().position):
            acknowledge(self.session, incident.latest)

    def _inspect(self) -> None:
        if pair := self.session.pair_of(self._selected().position):
            self.session.select_pair(*pair)

    def _confirm_removal(self) -> None:
        position = self._selected().position
        advice = "" if position.is_star else " To keep it in the journal, close it instead."
        confirm_removal(
            self, self.session, position.id, f"Stop watching {position.name}, and forget it?{advice}"
        )
