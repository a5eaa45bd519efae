"""The pages below a pair's verdict. Only the one on show is worked out."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtWidgets import QWidget

from ui.base.session import Session
from ui.base.widgets import Segments, column, tip
from ui.desk.assessment import PairAssessment
from ui.desk.base import BarTask
from ui.desk.cloud import Cloud
from ui.desk.copula_page import CopulaPage
from ui.desk.mispricing import MispricingPage
from ui.desk.pages import FamiliesPage, MarginsPage, SpreadPage
from ui.desk.trade import TradePage

if TYPE_CHECKING:
    from models.pairs.copulas import Copula
    from ui.desk.pictures import Pictures

_NO_POINTS = Cloud(np.empty((0, 2)), np.array([[-1.0, -1.0], [1.0, 1.0]]))


class PairTabs(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._assessment: PairAssessment | None = None
        self._family: str | None = None
        self.pictures: Pictures | None = None
        self._fit_task, self._spread_task = BarTask(self), BarTask(self)
        self.copula, self.trade, self.spread = CopulaPage(), TradePage(session), SpreadPage()
        self.mispricing, self.families, self.margins = MispricingPage(), FamiliesPage(), MarginsPage()
        self._fit_pages = (self.copula, self.mispricing, self.families, self.margins)
        self.pages: dict[str, Any] = {
            "Copula": self.copula,
            "Trade": self.trade,
            "Spread": self.spread,
            "Mispricing": self.mispricing,
            "Families": self.families,
            "Margins": self.margins,
        }
        self.choice = Segments(self.pages)
        layout = column(self.choice, *self.pages.values(), spacing=4)
        for tab, page in zip(self.choice.buttons, self.pages.values(), strict=True):
            tab.setToolTip(tip(page.HINT))
            layout.setStretchFactor(page, 1)
        self.setLayout(layout)
        for control in (
            self.choice,
            self.copula.scale,
            self.copula.comparison,
            self.mispricing.span,
            self.families.criterion,
            self.margins.margin,
        ):
            control.changed.connect(self._fill_page)
        self.families.table.chosen.connect(self._draw_family)
        self._fill_page()

    def show_pair(self, assessment: PairAssessment, was_on_show: bool) -> None:
        earlier, self._assessment = self._assessment, assessment
        if not (earlier and assessment.has_subject_of(earlier)):
            self._family = None
        if not (earlier and was_on_show and assessment.continues(earlier)):
            self._clear(assessment)
        self.trade.show_pair(assessment)
        # A pair that is held has no new trade to size.
        self.choice.button_of(self.trade).setEnabled(not assessment.frozen)
        if assessment.frozen and self.choice.value() is self.trade:
            self.open_spread()
        else:
            self._fill_page()

    def open_spread(self) -> None:
        self.choice.choose(self.spread)

    def _clear(self, assessment: PairAssessment) -> None:
        """Remove what is about another pair, or later bars, while the new fits are made."""
        self.pictures = None
        self._fit_task.cancel_all()
        self._spread_task.cancel_all()
        self.trade.clear()
        for page in (self.mispricing, self.families, self.margins, self.spread):
            page.show_problem("Fitting…")
        self.copula.show_unfitted(assessment.cloud or _NO_POINTS, assessment.legs)

    def _fill_page(self) -> None:
        chosen = self.choice.value()
        for page in self.pages.values():
            if page is not chosen:
                page.hide()
        chosen.show()
        if not self._assessment or not self._session.history:
            return
        if chosen is self.spread:
            self._fill_spread(self._assessment)
        elif chosen in self._fit_pages:
            self._fit(self._assessment)

    def _fit(self, assessment: PairAssessment) -> None:
        choices = (
            self.margins.margin.value(),
            self.families.criterion.value(),
            self._family,
            self.copula.scale.value(),
            self.copula.comparison.value() if self.choice.value() is self.copula else "fit",
        )
        work = partial(_pictures, assessment, *choices)
        self._fit_task.ask(self._session, choices, lambda job: work(), self._show_pictures, self._show_no_fit)

    def _fill_spread(self, assessment: PairAssessment) -> None:
        page = self.spread
        if assessment.judgement.spread is None:
            page.show_problem("There is no spread to draw.")
            return
        work = partial(_describe_spread, assessment, self._partial_correlation(assessment.legs))
        self._spread_task.ask(
            self._session, None, lambda job: work(), lambda it: page.show_spread(*it), page.show_problem
        )

    def _show_pictures(self, pictures: "Pictures") -> None:
        self.pictures = pictures
        if (page := self.choice.value()) in self._fit_pages:
            page.show_pictures(pictures)

    def _show_no_fit(self, problem: str) -> None:
        self.pictures = None
        for page in self._fit_pages:
            page.show_problem(problem)

    def _draw_family(self, copula: "Copula") -> None:
        self._family = copula.name
        self.choice.choose(self.copula)

    def _partial_correlation(self, legs: tuple[str, str]) -> float:
        history, view = self._session.history, self._session.view
        if not history or not view or not set(legs) <= set(history.assets):
            return np.nan
        return float(view.reference.partial[tuple(map(history.assets.index, legs))])


def _pictures(assessment: PairAssessment, *choices: Any) -> "Pictures":
    from ui.desk.pictures import pictures

    return pictures(assessment.window, *choices)


def _describe_spread(assessment: PairAssessment, partial_correlation: float) -> tuple[Any, ...]:
    from services.desk.figures import spread_paths
    from services.wording.spread import spread_facts

    window, spread = assessment.window, assessment.judgement.spread
    assert spread
    paths = spread_paths(window, spread)
    return window.times, spread, paths, spread_facts(spread, paths, partial_correlation)
