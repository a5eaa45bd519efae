"""The pair panel's Families, Margins and Spread pages. They only draw."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from models.arrays import Ints
from models.pairs.margins import MARGINS, Margin
from services.desk.defaults import RECENT_BARS, STRETCHED_Z
from services.wording.dependence import fit_caveat
from ui.base.plots import Plot, key, seconds, show_range, stacked_plots
from ui.base.tables import Column, Table
from ui.base.widgets import Choice, Label, Line, Segments, column, row
from ui.base.words import short
from ui.desk.cloud import PER_CENT

if TYPE_CHECKING:
    from models.pairs.copulas import Copula
    from services.desk.figures import SpreadPaths
    from services.desk.verdict import Spread
    from ui.desk.pictures import Pictures

_LOWEST_QQ_PLOT = 100
_SHORT = {"Student t": "t", "Johnson SU": "SU"}
_GREEK = {"rho": "ρ", "df": "ν", "theta": "θ", "delta": "δ"}


def _parameters(fit: "Copula") -> str:
    text = " ".join(f"{_GREEK[name]} {round(value, 2):z.3g}" for name, value in fit.parameters.items())
    return f"{text}*" if fit.at_bound else text


def _margin_parameters(margin: Margin) -> str:
    """The parameters under scipy's names, with those in units of a return as per cent."""
    return ", ".join(
        f"{name}\xa0{PER_CENT * value:z.3g}%" if name in ("loc", "scale") else f"{name}\xa0{value:z.3g}"
        for name, value in margin.parameters.items()
    )


_FAMILY_COLUMNS = (
    Column("Family", lambda fit: fit.name),
    Column("Fitted", _parameters, hint="The parameters by maximum likelihood. * marks one at its bound."),
    Column("AIC", lambda fit: fit.aic, "z.0f", "Lower is better."),
    Column("BIC", lambda fit: fit.bic, "z.0f", "Lower is better. Charges more for each parameter than AIC."),
    Column("Tau", lambda fit: fit.tau, ".2f", "Kendall's tau of the fitted copula."),
    Column("Low", lambda fit: fit.lower_tail, ".2f", "Lower tail dependence: how far crashes coincide."),
    Column("High", lambda fit: fit.upper_tail, ".2f", "Upper tail dependence: how far rallies coincide."),
    Column(
        "By tau", lambda fit: fit.from_tau, ".3g", "The parameter that inverts the sample's Kendall's tau."
    ),
)


class FamiliesPage(QWidget):
    HINT = "The best fit first. Low and High say how far extremes coincide."

    def __init__(self) -> None:
        super().__init__()
        self.criterion = Segments({"AIC": "aic", "BIC": "bic"})
        self.table = Table("Copula families", _FAMILY_COLUMNS, lambda fit: fit.name)
        self.note = Line(look="small", tone="muted")
        self.setLayout(
            column(row(Label("Rank by", tone="muted"), self.criterion, self.note, None), self.table)
        )

    def show_problem(self, problem: str) -> None:
        self.table.set_rows(())
        self.note.say(problem, "muted")

    def show_pictures(self, pictures: "Pictures") -> None:
        self.table.set_rows(pictures.fit.copulas)
        caveat = fit_caveat(pictures.fit)
        self.note.say(caveat or "Click a family to draw it.", "warning" if caveat else "muted")


class MarginsPage(QWidget):
    HINT = "Each leg alone. Points off the line are moves that its fit misjudges."

    def __init__(self) -> None:
        super().__init__()
        named = {name[0].upper() + name[1:]: name for name in MARGINS}
        self.margin = Choice({"Best by AIC": None, **named}, "The margin of both legs")
        self.legs = _MarginView("first leg"), _MarginView("second leg")
        self.note = Line(look="small", tone="muted")
        layout = column(row(self.margin, self.note, None), row(*self.legs))
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_problem(self, problem: str) -> None:
        self.note.setText(problem)
        for view in self.legs:
            view.hide()

    def show_pictures(self, pictures: "Pictures") -> None:
        self.note.setText("Returns in %. Below, actual against fitted quantiles.")
        for leg, view in enumerate(self.legs):
            view.show_leg(pictures, leg)
            view.show()


class _MarginView(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.title, self._scores = Line(look="strong"), Line(look="small", tone="muted")
        self.parameters = Label(look="small", wrap=True)
        self._histogram, self._quantiles = Plot(f"Histogram, {name}"), Plot(f"Q-Q plot, {name}")
        self._histogram.hideAxis("left")
        self._quantiles.setMinimumHeight(_LOWEST_QQ_PLOT)
        self._bars, self._curve = self._histogram.bars("accent", 0.45), self._histogram.line("text")
        self._diagonal, self._points = (
            self._quantiles.line("muted", dashed=True),
            self._quantiles.points("accent"),
        )
        self.setLayout(
            column(self.title, self.parameters, self._scores, self._histogram, self._quantiles, spacing=1)
        )
        for line in (self.title, self._scores):
            line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_leg(self, pictures: "Pictures", leg: int) -> None:
        picture, margin = pictures.margins[leg], pictures.fit.margins[leg]
        self.title.setText(f"{short((pictures.window.a, pictures.window.b)[leg])}: {margin.name}")
        self.parameters.setText(_margin_parameters(margin) or "No parameters")
        fits = [fit for fit in pictures.fit.candidates[leg] if fit.aic is not None]
        self._scores.setText(
            "AIC " + ", ".join(f"{_SHORT.get(fit.name, fit.name)} {fit.aic:.0f}" for fit in fits)
        )
        width = np.diff(picture.edges)
        self._bars.setOpts(x=picture.edges[:-1] + width / 2, height=picture.heights, width=0.9 * width)
        self._curve.setData(*picture.curve.T)
        self._points.setData(*picture.quantiles.T)
        self._diagonal.setData(picture.quantiles[[0, -1], 0], picture.quantiles[[0, -1], 0])


class _Facts(QWidget):
    """Labelled figures in a grid."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self._columns = columns
        self._cells: list[tuple[Line, Line]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(10)
        self._grid.setVerticalSpacing(1)

    def show_facts(self, facts: Mapping[str, str]) -> None:
        """Show each figure under its title. There must be no fewer than last time."""
        while len(self._cells) < len(facts):
            line, place = divmod(len(self._cells), self._columns)
            name, value = Line(look="small", tone="muted"), Line(look="strong")
            name.setContentsMargins(0, 4 if line else 0, 0, 0)
            self._grid.addWidget(name, 2 * line, place)
            self._grid.addWidget(value, 2 * line + 1, place)
            self._grid.setColumnStretch(place, 1)
            self._cells.append((name, value))
        for (name, value), (title, text) in zip(self._cells, facts.items(), strict=True):
            name.setText(title)
            value.setText(text)


class SpreadPage(QWidget):
    HINT = "A tradeable spread keeps crossing zero, and its hedge ratio stays level."

    def __init__(self) -> None:
        super().__init__()
        self.facts = _Facts(columns=5)
        self._z, self._below = (
            Plot("Z-score", time_axis=True),
            Plot("Hedge ratio and correlation", time_axis=True),
        )
        for level in (-STRETCHED_Z, 0.0, STRETCHED_Z):
            self._z.rule("faint" if level else "border", level, dashed=bool(level))
        self.z_line, self._recent = self._z.line("accent"), self._z.line("second")
        self._fixed = self._below.rule("muted")
        self._kalman, self._correlation = self._below.line("accent"), self._below.line("good")
        above = key("z-score", "accent"), key(f"last {RECENT_BARS} bars", "second")
        below = (
            key("Kalman hedge ratio", "accent"),
            key("least squares", "muted", "┅"),
            key("correlation", "good"),
        )
        self._plots = stacked_plots((above, self._z), (below, self._below))
        self._note = Label(tone="muted", wrap=True)
        layout = column(self._note, self.facts, self._plots)
        layout.setStretch(2, 1)
        self.setLayout(layout)

    def show_problem(self, problem: str) -> None:
        self._note.setText(problem)
        self._show(False)

    def show_spread(self, times: Ints, spread: "Spread", paths: "SpreadPaths", facts: dict[str, str]) -> None:
        x = seconds(times)
        self.facts.show_facts(facts)
        self.z_line.setData(x[:-RECENT_BARS], spread.z_scores[:-RECENT_BARS])
        self._recent.setData(x[-RECENT_BARS - 1 :], spread.z_scores[-RECENT_BARS - 1 :])
        self._kalman.setData(x, paths.kalman_hedge_ratio)
        self._correlation.setData(x, paths.rolling_correlation)
        self._fixed.setPos(spread.reference.hedge_ratio)
        show_range(self._z, x, spread.z_scores, -STRETCHED_Z, STRETCHED_Z)
        lines = np.r_[paths.kalman_hedge_ratio, paths.rolling_correlation]
        show_range(self._below, x, lines, spread.reference.hedge_ratio)
        self._show(True)

    def _show(self, has_spread: bool) -> None:
        self._note.setVisible(not has_spread)
        self.facts.setVisible(has_spread)
        self._plots.setVisible(has_spread)
