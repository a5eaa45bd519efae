"""The pair panel: a verdict, the trade, and the evidence behind them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QStackedWidget

from services.book.changes import Remove
from services.book.review import Review
from services.core.costs import Costs
from services.core.positions import FrozenSpread, Position
from services.desk.defaults import SIZINGS
from services.wording.book import status
from ui.base.appearance import font
from ui.base.icons import icon
from ui.base.session import Session
from ui.base.tasks import Task
from ui.base.theme import Role
from ui.base.widgets import Label, Line, Segments, button, column, icon_button, row, scrolling
from ui.base.words import short
from ui.book.dialogs import PositionDialog, star_pair
from ui.book.page import condition_tone
from ui.desk.base import (
    NOTIONAL_SECTION,
    Asker,
    DeskBars,
    DeskPanel,
    saved_look_back,
    saved_notional,
    saved_plan,
)
from ui.desk.cloud import Cloud, Scale, plain_cloud
from ui.desk.mispricing import MispricingPage
from ui.desk.pages import CopulaPage, FamiliesPage, MarginsPage, SpreadPage
from ui.desk.trade import TradePage, order_of

if TYPE_CHECKING:
    from services.desk.tickets import Ticket
    from services.desk.verdict import Judgement
    from services.desk.windows import PairWindow
    from ui.desk.pictures import Pictures

_SMALLEST_PAGE = QSize(400, 235)
_TONES: dict[str, Role] = {
    "IN_LINE": "good",
    "STRETCHED": "accent",
    "BROKEN": "danger",
    "NOT_TRADEABLE": "warning",
    "UNSTABLE": "warning",
    "TOO_LITTLE": "muted",
}


@dataclass(frozen=True, eq=False)
class _Glance:
    """What can be shown before any copula is fitted."""

    window: "PairWindow"
    judgement: "Judgement"
    cloud: Cloud | None
    frozen: FrozenSpread | None
    """Of the position, where the pair is held."""


class _Pages(QStackedWidget):
    """Asks for the least room that a page needs, or the panel would scroll to give plots their wish."""

    def sizeHint(self) -> QSize:
        return _SMALLEST_PAGE

    def minimumSizeHint(self) -> QSize:
        return _SMALLEST_PAGE

    def hasHeightForWidth(self) -> bool:
        return False


class PairPanel(DeskPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Pair", CopulaPage.HINT)
        self.glance: _Glance | None = None
        self.pictures: Pictures | None = None
        self._family: str | None = None
        self._fit_task, self._spread_task = Asker(self), Asker(self)
        self._star_task = Task(self)
        self._ticket_task = Asker(self)
        self._sizing = SIZINGS[0]
        self._build_summary()
        self._build_pages()
        top = row(self.names, self._swap, None, self.star, self.position, self.record, spacing=2)
        layout = column(top, self.verdict, self.reason, self.odds, self.tabs, self._stack, spacing=4)
        layout.setStretch(layout.indexOf(self._stack), 1)
        self.body.setLayout(column(scrolling(layout)))
        session.changed.connect(self._show_star)
        session.changed.connect(self._show_verdict)

    def inputs(self) -> tuple[object, ...]:
        session, held = self.session, self._held()
        terms = saved_plan(session).costs, saved_look_back(session)
        return DeskBars.of(session), session.selection.pair, terms, held and held.position.spread

    def draw(self) -> None:
        session, history, pair = self.session, self.session.history, self.session.selection.pair
        if not history or not pair:
            self.drop_question()
            self.show_empty(
                "No pair selected", "Click a node or a link in the network, or a row of the scanner."
            )
            return
        held, scale = self._held(), self.copula_page.scale.value()
        frozen = held.position.spread if held else None
        question = pair, frozen, saved_look_back(session), saved_plan(session).costs
        work = partial(_glance, DeskBars.of(session), *question, scale)
        self.ask(question, f"Reading {pair[0]} / {pair[1]}", lambda job: work(), self._show_glance)

    def _held(self) -> Review | None:
        """The open position in the selected pair, if it had been entered by the bar on show."""
        history, legs = self.session.history, _assets_of(self.session.selection.pair or ())
        for review in self.session.book.reviews:
            position = review.position
            entered = history and position.opened_ms <= history.times[-1] and not position.is_star
            if entered and position.spread and _assets_of(position.spread.assets) == legs:
                return review
        return None

    def _build_summary(self) -> None:
        self.names = Line(look="headline")
        self._swap = icon_button("swap", "Swap the legs", self._swap_legs)
        self.star = icon_button("star", "Star this pair, to be alerted at its levels", self._toggle_star)
        self.star.setCheckable(True)
        self.record = button("Record position…", self._record)
        self.verdict = Label(look="note")
        self.verdict.setIndent(0)
        self.verdict.setFont(font(12, strong=True))
        self.reason, self.odds = Label(wrap=True), Label(tone="muted", wrap=True)
        self.position = button("Show position", self._show_position)

    def _build_pages(self) -> None:
        self.copula_page, self.spread_page = CopulaPage(), SpreadPage()
        self.families_page, self.margins_page = FamiliesPage(), MarginsPage()
        self.mispricing_page = MispricingPage()
        self._fit_pages = (self.copula_page, self.mispricing_page, self.families_page, self.margins_page)
        self.trade_page = TradePage(saved_notional(self.session))
        self.trade_page.notional.valueChanged.connect(self._change_notional)
        self.trade_page.table.selectionModel().selectionChanged.connect(self._show_ticket)
        pages = {
            "Copula": self.copula_page,
            "Trade": self.trade_page,
            "Spread": self.spread_page,
            "Mispricing": self.mispricing_page,
            "Families": self.families_page,
            "Margins": self.margins_page,
        }
        self.tabs, self._stack = Segments(pages), _Pages()
        for page in pages.values():
            self._stack.addWidget(page)
        for control in (
            self.tabs,
            self.copula_page.scale,
            self.copula_page.comparison,
            self.mispricing_page.span,
            self.families_page.criterion,
            self.margins_page.margin,
        ):
            control.changed.connect(self._fill_page)
        self.families_page.table.chosen.connect(self._draw_family)

    def _show_glance(self, glance: _Glance) -> None:
        earlier, window = self.glance, glance.window
        self.glance = glance
        same_pair = earlier is not None and (_legs(earlier.window), earlier.frozen) == (
            _legs(window),
            glance.frozen,
        )
        if not same_pair:
            self._family = None
        if not (earlier and same_pair and self.showing == "content" and _goes_on(earlier.window, window)):
            self._clear_pages(glance)
        self.names.setText(" / ".join(map(short, _legs(window))))
        self._swap.setVisible(not glance.frozen and len(window.prices.assets) == 2)
        self._show_verdict()
        self._size_trade()
        self._show_star()
        self._fill_page()
        self.show_content()

    def _clear_pages(self, glance: _Glance) -> None:
        """Nothing of another pair, or of later bars, may stay on show while the fits are made."""
        self.pictures = None
        self._fit_task.cancel_all()
        self._spread_task.cancel_all()
        self._ticket_task.cancel_all()
        self.trade_page.show_tickets({}, self._sizing)
        self._show_ticket()
        for page in (self.mispricing_page, self.families_page, self.margins_page, self.spread_page):
            page.show_problem("Fitting…")
        nothing = Cloud(np.empty((0, 2)), np.array([[-1.0, -1.0], [1.0, 1.0]]))
        self.copula_page.show_unfitted(glance.cloud or nothing, _legs(glance.window))

    def _fill_page(self) -> None:
        page = self.tabs.value()
        self._stack.setCurrentWidget(page)
        self.hint.setText(page.HINT)
        if not self.glance or not self.session.history or page is self.trade_page:
            return
        window, spread = self.glance.window, self.glance.judgement.spread
        if page is not self.spread_page:
            choices = (
                self.margins_page.margin.value(),
                self.families_page.criterion.value(),
                self._family,
                self.copula_page.scale.value(),
                self.copula_page.comparison.value() if page is self.copula_page else "fit",
            )
            work = partial(_pictures, window, *choices)
            self._fit_task.ask(
                self.session, choices, lambda job: work(), self._show_pictures, self._show_no_fit
            )
        elif spread is None:
            page.show_problem("There is no spread to draw.")
        else:
            describe = partial(_describe_spread, self.glance, self._partial_correlation(window))
            self._spread_task.ask(
                self.session,
                None,
                lambda job: describe(),
                lambda it: page.show_spread(*it),
                page.show_problem,
            )

    def _show_pictures(self, pictures: "Pictures") -> None:
        self.pictures = pictures
        if (page := self.tabs.value()) in self._fit_pages:
            page.show_pictures(pictures)

    def _show_no_fit(self, problem: str) -> None:
        self.pictures = None
        for page in self._fit_pages:
            page.show_problem(problem)

    def _draw_family(self, copula: Any) -> None:
        self._family = copula.name
        self.tabs.choose(self.copula_page)

    def _partial_correlation(self, window: "PairWindow") -> float:
        history, view = self.session.history, self.session.view
        if not history or not view or not {window.a, window.b} <= set(history.assets):
            return np.nan
        return float(view.reference.partial[history.assets.index(window.a), history.assets.index(window.b)])

    def _show_verdict(self) -> None:
        """A held pair is described by its position, so that the book and this page give one z-score."""
        if not (glance := self.glance):
            return
        from services.wording.verdicts import headline, held_reason, reason

        judgement, held, is_now = glance.judgement, self._held(), self.session.cursor_ms is None
        if held and held.position.spread == glance.frozen:
            title, tone = (
                (f"Held: {status(held)}", condition_tone(held.condition)) if is_now else ("Held", "muted")
            )
            self.verdict.say(title, tone)
            self.reason.setText(held_reason(judgement, held, is_now))
        elif not glance.frozen:
            self.verdict.say(headline(judgement), _TONES[judgement.verdict.name])
            self.reason.setText(reason(judgement))
        self.position.setVisible(glance.frozen is not None)
        self.record.setVisible(glance.frozen is None)

    def _show_position(self) -> None:
        if held := self._held():
            self.session.show_position(held.position.id)

    def _size_trade(self) -> None:
        if (glance := self.glance) and self.session.history:
            terms = self.trade_page.notional.value(), saved_plan(self.session).costs
            self._ticket_task.ask(
                self.session,
                terms,
                lambda job: _tickets(glance, *terms),
                lambda tickets: self.trade_page.show_tickets(tickets, self._sizing),
                self.odds.setText,
            )

    def _show_ticket(self) -> None:
        from services.wording.spread import odds_summary

        ticket, chosen = self.trade_page.ticket, self.trade_page.table.current_row()
        self._sizing = chosen[0] if chosen else self._sizing
        self.trade_page.show_chosen(
            self.glance is not None and self.glance.judgement.verdict.name == "STRETCHED"
        )
        self.odds.setText(odds_summary(ticket.odds) if ticket and ticket.odds else "")
        self.odds.setVisible(bool(self.odds.text()))
        self.record.setEnabled(ticket is not None)

    def _change_notional(self, notional: float) -> None:
        self.session.preferences.save_section(NOTIONAL_SECTION, notional)
        self._size_trade()

    def _stars(self) -> list[Position]:
        legs = _assets_of(self.session.selection.pair or ())
        return [
            each
            for each in self.session.book.book.positions
            if each.is_star and _assets_of(each.assets) == legs
        ]

    def _show_star(self) -> None:
        starred = bool(self._stars())
        if starred != self.star.property("starred"):
            self.star.setProperty("starred", starred)
            self.star.setIcon(icon("star", "warning" if starred else "muted"))
        self.star.setChecked(starred)

    def _toggle_star(self) -> None:
        stars, history = self._stars(), self.session.history
        for star in stars:
            self.session.send(Remove(star.id))
        if not stars and self.glance and history:
            star_pair(self.session, self._star_task, self, _legs(self.glance.window), int(history.times[-1]))
        self._show_star()

    def _record(self) -> None:
        if self.glance and (ticket := self.trade_page.ticket):
            orders = list(map(order_of, ticket.legs))
            PositionDialog(self.session, self, orders, int(self.glance.window.times[-1])).open()

    def _swap_legs(self) -> None:
        if pair := self.session.selection.pair:
            self.session.select_pair(*pair[::-1])


def _legs(window: "PairWindow") -> tuple[str, str]:
    return window.a, window.b


def _goes_on(earlier: "PairWindow", later: "PairWindow") -> bool:
    return bool(len(earlier) and len(later) and earlier.times[-1] <= later.times[-1])


def _assets_of(legs: Iterable[str]) -> set[str]:
    return set("+".join(legs).split("+"))


def _glance(
    bars: DeskBars,
    pair: tuple[str, str],
    frozen: FrozenSpread | None,
    look_back: int,
    costs: Costs,
    scale: Scale,
) -> _Glance:
    from services.desk.verdict import as_frozen, judge_in_market
    from ui.desk.markets import pair_screen

    screen = pair_screen(bars, look_back)
    if frozen:
        judgement = as_frozen(
            judge_in_market(screen, frozen.a.name, frozen.b.name, costs), screen.market, frozen
        )
    else:
        judgement = judge_in_market(screen, *pair, costs)
    window = judgement.window
    returns = window.returns[window.complete]
    return _Glance(window, judgement, plain_cloud(returns, scale) if len(returns) else None, frozen)


def _tickets(glance: _Glance, notional: float, costs: Costs) -> dict[str, "Ticket"]:
    from services.desk.tickets import tickets

    return {} if glance.frozen else tickets(glance.judgement, notional, costs)


def _pictures(window: "PairWindow", *choices: Any) -> "Pictures":
    from ui.desk.pictures import pictures

    return pictures(window, *choices)


def _describe_spread(glance: _Glance, partial_correlation: float) -> tuple[Any, ...]:
    from services.desk.figures import spread_paths
    from services.wording.spread import spread_facts

    spread = glance.judgement.spread
    assert spread
    paths = spread_paths(glance.window, spread)
    return glance.window.times, spread, paths, spread_facts(spread, paths, partial_correlation)
