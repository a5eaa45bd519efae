"""The pair panel: a verdict, the trade, and the evidence behind them."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QStackedWidget

from services.book.changes import Remove
from services.core.positions import Order, Position
from services.core.prices import Prices
from services.desk.defaults import NOTIONAL
from ui.base.appearance import font
from ui.base.icons import icon
from ui.base.session import Session
from ui.base.tasks import Job, Task
from ui.base.theme import Role
from ui.base.widgets import Label, Line, Segments, button, column, icon_button, row, scrolling
from ui.base.words import short
from ui.book.dialogs import PositionDialog, star_pair
from ui.desk.base import Asker, DeskPanel, Number, saved_plan
from ui.desk.cloud import Cloud, Scale, plain_cloud
from ui.desk.pages import CopulaPage, FamiliesPage, MarginsPage, SpreadPage

if TYPE_CHECKING:
    from services.desk.figures import Ticket
    from services.desk.verdict import Judgement
    from services.desk.windows import PairWindow
    from ui.desk.pictures import Pictures

_SMALLEST_PAGE = QSize(400, 235)
_NOTIONAL_SECTION = "notional"
_TONES: dict[str, Role] = {
    "IN_LINE": "good",
    "STRETCHED": "accent",
    "BROKEN": "danger",
    "UNSTABLE": "warning",
    "TOO_LITTLE": "muted",
}


@dataclass(frozen=True, eq=False)
class _Glance:
    """What can be shown before any copula is fitted."""

    window: "PairWindow"
    judgement: "Judgement"
    cloud: Cloud | None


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
        self._build_summary()
        self._build_pages()
        top = row(self.names, self._swap, None, self.star, self.record, spacing=2)
        trade = row(Label("Sized for", tone="muted"), self.notional, self.orders, None)
        layout = column(top, self.verdict, self.reason, self.odds, trade, self.tabs, self._stack, spacing=4)
        layout.setStretch(layout.indexOf(self._stack), 1)
        self.body.setLayout(column(scrolling(layout)))
        self._preloading: Task | None = None
        session.changed.connect(self._show_star)
        session.changed.connect(self._preload)

    def inputs(self) -> tuple[object, ...]:
        return self.session.history, self.session.selection.pair, saved_plan(self.session).costs

    def draw(self) -> None:
        history, pair = self.session.history, self.session.selection.pair
        if not history or not pair:
            self.drop_question()
            self.show_empty(
                "No pair selected", "Click a node or a link in the network, or a row of the scanner."
            )
            return
        scale = self.copula_page.scale.value()
        work = partial(_glance, history.prices, pair, scale)
        self.ask(pair, f"Reading {pair[0]} / {pair[1]}", lambda job: work(), self._show_glance)

    def _preload(self) -> None:
        """The copula libraries take a second or two to load: after the scoring, not on the first click."""
        state = self.session.state
        if self._preloading is None and state and state.news_from_ms and state.scoring is None:
            self._preloading = Task(self.session)
            self._preloading.start(_load_libraries, lambda _: None, lambda _: None)

    def _build_summary(self) -> None:
        self.names = Line(look="headline")
        self._swap = icon_button("swap", "Swap the legs", self._swap_legs)
        self.star = icon_button("star", "Star this pair, to be alerted at its levels", self._toggle_star)
        self.star.setCheckable(True)
        self.record = button("Record position…", self._record)
        self.verdict = Label(look="note")
        self.verdict.setIndent(0)
        self.verdict.setFont(font(12, strong=True))
        self.reason, self.odds, self.orders = Label(wrap=True), Line(tone="muted"), Line()
        self.notional = Number("Notional", self.session.preferences.section(_NOTIONAL_SECTION, NOTIONAL), 1)
        self.notional.setFixedWidth(88)
        self.notional.setToolTip("The value of both legs together")
        self.notional.valueChanged.connect(self._change_notional)

    def _build_pages(self) -> None:
        self.copula_page, self.spread_page = CopulaPage(), SpreadPage()
        self.families_page, self.margins_page = FamiliesPage(), MarginsPage()
        self._fit_pages = (self.copula_page, self.families_page, self.margins_page)
        pages = dict(
            zip(
                ("Copula", "Families", "Margins", "Spread"), (*self._fit_pages, self.spread_page), strict=True
            )
        )
        self.tabs, self._stack = Segments(pages), _Pages()
        for page in pages.values():
            self._stack.addWidget(page)
        for control in (
            self.tabs,
            self.copula_page.scale,
            self.copula_page.comparison,
            self.families_page.criterion,
            self.margins_page.margin,
        ):
            control.changed.connect(self._fill_page)
        self.families_page.table.chosen.connect(self._draw_family)

    def _show_glance(self, glance: _Glance) -> None:
        from services.wording.verdicts import headline, reason

        earlier, window, judgement = self.glance, glance.window, glance.judgement
        self.glance = glance
        same_pair = earlier is not None and _legs(earlier.window) == _legs(window)
        if not same_pair:
            self._family = None
        if not (earlier and same_pair and self.showing == "content" and _goes_on(earlier.window, window)):
            self._clear_pages(glance)
        self.names.setText(" / ".join(map(short, _legs(window))))
        self.verdict.say(headline(judgement), _TONES[judgement.verdict.name])
        self.reason.setText(reason(judgement))
        self._show_ticket()
        self._show_star()
        self._fill_page()
        self.show_content()

    def _clear_pages(self, glance: _Glance) -> None:
        """Nothing of another pair, or of later bars, may stay on show while the fits are made."""
        self.pictures = None
        self._fit_task.cancel_all()
        self._spread_task.cancel_all()
        for page in (self.families_page, self.margins_page, self.spread_page):
            page.show_problem("Fitting…")
        nothing = Cloud(np.empty((0, 2)), np.array([[-1.0, -1.0], [1.0, 1.0]]))
        self.copula_page.show_unfitted(glance.cloud or nothing, _legs(glance.window))

    def _fill_page(self) -> None:
        page = self.tabs.value()
        self._stack.setCurrentWidget(page)
        self.hint.setText(page.HINT)
        if not self.glance or not self.session.history:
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

    def _ticket(self) -> "Ticket | None":
        from services.desk.figures import ticket

        if not self.glance:
            return None
        return ticket(
            self.glance.window, self.glance.judgement, self.notional.value(), saved_plan(self.session).costs
        )

    def _show_ticket(self) -> None:
        from services.wording.spread import ticket_odds, ticket_orders

        ticket = self._ticket()
        self.odds.setText(ticket_odds(ticket) if ticket else "")
        # Orders for a pair that offers no trade must not read as advice.
        worthwhile = self.glance is not None and self.glance.judgement.verdict.name == "STRETCHED"
        self.orders.say(
            ticket_orders(ticket) if ticket else "no trade can be sized", "text" if worthwhile else "muted"
        )
        for control in (self.record, self.notional):
            control.setEnabled(ticket is not None)

    def _change_notional(self, notional: float) -> None:
        self.session.preferences.save_section(_NOTIONAL_SECTION, notional)
        self._show_ticket()

    def _stars(self) -> list[Position]:
        legs = set(self.session.selection.pair or ())
        return [
            each for each in self.session.book.book.positions if each.is_star and set(each.assets) == legs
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
        if self.glance and (ticket := self._ticket()):
            legs = zip((ticket.a, ticket.b), ticket.quantities, ticket.prices, strict=True)
            orders = [Order(asset, float(f"{size:.4g}"), price) for asset, size, price in legs]
            PositionDialog(self.session, self, orders, int(self.glance.window.times[-1])).open()

    def _swap_legs(self) -> None:
        if pair := self.session.selection.pair:
            self.session.select_pair(*pair[::-1])


def _legs(window: "PairWindow") -> tuple[str, str]:
    return window.a, window.b


def _goes_on(earlier: "PairWindow", later: "PairWindow") -> bool:
    return bool(len(earlier) and len(later) and earlier.times[-1] <= later.times[-1])


def _glance(prices: Prices, pair: tuple[str, str], scale: Scale) -> _Glance:
    from services.desk.verdict import judge
    from services.desk.windows import pair_window

    window = pair_window(prices, *pair)
    returns = window.returns[window.complete]
    return _Glance(window, judge(window), plain_cloud(returns, scale) if len(returns) else None)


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


def _load_libraries(job: Job) -> None:
    for name in ("services.wording.spread", "ui.desk.pictures", "statsmodels.distributions.copula.api"):
        if not job.stop.is_set():
            import_module(name)
