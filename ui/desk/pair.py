"""The pair panel: a verdict, the trade, and the evidence behind them."""

from collections.abc import Iterable
from functools import partial

from services.book.changes import Add, Remove
from services.book.review import Review
from services.core.alerts import Alert, Kind
from services.core.positions import Position
from services.wording import alerts
from services.wording.book import status
from ui.alerts.incidents import graded_tone
from ui.base.appearance import time_text
from ui.base.export import tell
from ui.base.icons import icon
from ui.base.panel import once_per_frame
from ui.base.session import Session
from ui.base.tasks import Job, Task
from ui.base.theme import Role
from ui.base.widgets import Label, Line, Remark, button, column, icon_button, row, scrolling
from ui.base.words import short
from ui.book.dialogs import PositionDialog
from ui.book.page import condition_tone
from ui.desk.assessment import PairAssessment, assess_pair
from ui.desk.base import DeskBars, DeskPanel
from ui.desk.copula_page import CopulaPage
from ui.desk.pair_tabs import PairTabs
from ui.desk.saved import saved_look_back, saved_plan
from ui.desk.trade import order_of

_TONES: dict[str, Role] = {
    "IN_LINE": "good",
    "STRETCHED": "accent",
    "BROKEN": "danger",
    "NOT_TRADEABLE": "warning",
    "UNSTABLE": "warning",
    "TOO_LITTLE": "muted",
}


class PairPanel(DeskPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Pair", CopulaPage.HINT)
        self.assessment: PairAssessment | None = None
        self._star_task = Task(self)
        self._opened_for: Alert | None = None
        self.star = icon_button("star", "Star this pair, to be alerted at its levels", self._toggle_star)
        self.star.setCheckable(True)
        self.position = button("Show position", self._show_position)
        self.record = button("Record position…", self._record)
        self.add_actions(self.star, self.position, self.record)
        self.names, self.verdict = Line(look="headline"), Label(look="note", wrap=True)
        self.verdict.setIndent(0)
        self._swap = icon_button("swap", "Swap the legs", self._swap_legs)
        self.reason, self.odds = Label(wrap=True), Remark(tone="muted")
        self.tabs = PairTabs(session)
        top = row(self.names, self._swap, self.verdict, spacing=4)
        top.setStretch(2, 1)
        layout = column(top, self.reason, self.odds, self.tabs, spacing=4)
        layout.setStretchFactor(self.tabs, 1)
        self.body.setLayout(column(scrolling(layout)))
        self.tabs.choice.changed.connect(lambda: self.hint.setText(self.tabs.choice.value().HINT))
        self.tabs.trade.ticket_changed.connect(self._show_odds)
        session.changed.connect(self._show_star)
        session.changed.connect(self._open_spread_for_alert)
        session.changed.connect(once_per_frame(self, self._show_verdict))

    def inputs(self) -> tuple[object, ...]:
        session, held = self.session, self._held()
        terms = saved_plan(session).costs, saved_look_back(session)
        return DeskBars.of(session), session.selection.pair, terms, held and held.position.spread

    def draw(self) -> None:
        session, pair = self.session, self.session.selection.pair
        if not pair:
            self.drop_question()
            self.show_empty(
                "No pair selected", "Click a node or a link in the network, or a row of the scanner."
            )
            return
        held, scale = self._held(), self.tabs.copula.scale.value()
        frozen = held.position.spread if held else None
        question = pair, frozen, saved_look_back(session), saved_plan(session).costs
        work = partial(assess_pair, DeskBars.of(session), *question, scale)
        self.ask(question, f"Reading {pair[0]} / {pair[1]}", lambda job: work(), self._show)

    def _held(self) -> Review | None:
        """The open position in the selected pair, if it had been entered by the bar on show."""
        history, legs = self.session.history, _assets_of(self.session.selection.pair or ())
        for review in self.session.quoted_book.reviews:
            position = review.position
            entered = history and position.opened_ms <= history.times[-1] and not position.is_star
            if entered and position.spread and _assets_of(position.spread.assets) == legs:
                return review
        return None

    def _alert(self) -> Alert | None:
        """The selected alert, if it is about this pair at the bar on show."""
        selection, history = self.session.selection, self.session.history
        if not ((alert := selection.alert) and history and alert.kind == Kind.PAIR):
            return None
        is_about = _assets_of(alert.related) == _assets_of(selection.pair or ())
        return alert if is_about and alert.time_ms >= history.times[-1] else None

    def _show(self, assessment: PairAssessment) -> None:
        self.assessment = assessment
        self.names.setText(" / ".join(map(short, assessment.legs)))
        self._swap.setVisible(not assessment.frozen and len(assessment.window.prices.assets) == 2)
        self._show_verdict()
        self._show_star()
        self.tabs.show_pair(assessment, was_on_show=self.showing == "content")
        self.show_content()

    def _show_verdict(self) -> None:
        """Show the selected alert, or else the position in this pair, or else the pair's own verdict."""
        if not (assessment := self.assessment):
            return
        from services.wording.verdicts import headline, held_reason, reason

        judgement, held, is_now = assessment.judgement, self._held(), self.session.cursor_ms is None
        if (alert := self._alert()) and self.session.history:
            when = time_text(alert.time_ms, self.session.history.interval_ms, year=False)
            self.verdict.say(f"Alert of {when}", graded_tone(alert))
            self.reason.setText(alerts.reason(alert))
        elif held and held.position.spread == assessment.frozen:
            title, tone = (
                (f"Held: {status(held)}", condition_tone(held.condition)) if is_now else ("Held", "muted")
            )
            self.verdict.say(title, tone)
            self.reason.setText(held_reason(judgement, held, is_now))
        elif not assessment.frozen:
            self.verdict.say(headline(judgement), _TONES[judgement.verdict.name])
            self.reason.setText(reason(judgement))
        self.position.setVisible(assessment.frozen is not None)
        self.record.setVisible(assessment.frozen is None)

    def _open_spread_for_alert(self) -> None:
        alert = self.session.selection.alert
        if alert and alert != self._opened_for and alert.kind == Kind.PAIR:
            self.tabs.open_spread()
        self._opened_for = alert

    def _show_odds(self) -> None:
        from services.wording.spread import odds_summary

        ticket = self.tabs.trade.ticket
        self.odds.setText(odds_summary(ticket.odds) if ticket and ticket.odds else "")
        self.record.setEnabled(ticket is not None)

    def _show_position(self) -> None:
        if held := self._held():
            self.session.show_position(held.position.id)

    def _stars(self) -> list[Position]:
        legs, positions = _assets_of(self.session.selection.pair or ()), self.session.book.book.positions
        return [each for each in positions if each.is_star and _assets_of(each.assets) == legs]

    def _show_star(self) -> None:
        starred = bool(self._stars())
        if starred != self.star.property("starred"):
            self.star.setProperty("starred", starred)
            self.star.setIcon(icon("star", "warning" if starred else "muted"))
        self.star.setChecked(starred)

    def _toggle_star(self) -> None:
        if stars := self._stars():
            for star in stars:
                self.session.send(Remove(star.id))
        else:
            self._add_star()
        self._show_star()

    def _add_star(self) -> None:
        session = self.session
        if not (self.assessment and session.snapshot and session.history):
            return
        prices, legs = session.snapshot.history.prices, self.assessment.legs
        opened_ms = int(session.history.times[-1])

        def work(_: Job) -> Position:
            from services.book.recording import star

            return star(prices, *legs, opened_ms)

        self._star_task.start(
            work, lambda made: session.send(Add((made,))), partial(tell, self, "Not starred")
        )

    def _record(self) -> None:
        if self.assessment and (ticket := self.tabs.trade.ticket):
            orders = list(map(order_of, ticket.legs))
            PositionDialog(self.session, self, orders, int(self.assessment.window.times[-1])).open()

    def _swap_legs(self) -> None:
        if pair := self.session.selection.pair:
            self.session.select_pair(*pair[::-1])


def _assets_of(legs: Iterable[str]) -> set[str]:
    return set("+".join(legs).split("+"))
