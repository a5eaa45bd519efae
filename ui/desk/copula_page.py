"""The pair panel's Copula page: the scatter with a fit's contours, and the fit in words."""

from itertools import zip_longest
from typing import TYPE_CHECKING

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from services.desk.defaults import RECENT_BARS
from services.wording.dependence import fit_caveat
from ui.base.plots import key
from ui.base.widgets import NO_LIMIT, Choice, Remark, column, row, scrolling
from ui.base.words import short
from ui.desk.cloud import Cloud, CloudView

if TYPE_CHECKING:
    from services.desk.dependence import Dependence
    from ui.desk.pictures import Pictures

_SMALLEST_SIDE = (176, 140)
_WIDE_SIDE = 262
"""From this width, the two choices fit in one line."""
_ACROSS, _DOWN = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom


class CopulaPage(QWidget):
    HINT = "Points outside the contours are bars in which the legs parted."

    def __init__(self) -> None:
        super().__init__()
        self.scale = Choice({"Normal scores": "normal", "Uniform": "uniform", "Returns": "returns"}, "Scale")
        self.comparison = Choice(
            {"Fit": "fit", "Then and now": "windows", "Simulated": "simulated"}, "What to show beside the fit"
        )
        self.clouds = CloudView("Copula"), CloudView("Copula comparison")
        self.family, self.caption = Remark("strong"), Remark("small", "muted")
        self.recent_family, self.recent_caption = Remark("strong", "second"), Remark("small", "muted")
        self.caveat = Remark("small", "warning")
        self._choices = row(self.scale, self.comparison, spacing=4)
        legend = key(f"last {RECENT_BARS}", "second", "●"), key("newest", "text", "◆"), key("fit", "muted")
        texts = self.caveat, self.family, self.caption, self.recent_family, self.recent_caption
        self._side = scrolling(column(row(self._choices, None), row(*legend, None), *texts, None, spacing=3))
        self._side.setMinimumSize(*_SMALLEST_SIDE)
        self._side.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._parts = row(*self.clouds, self._side, spacing=8)
        for place, stretch in enumerate((1_000, 1_000, 1)):
            self._parts.setStretch(place, stretch)
        self.setLayout(self._parts)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def show_unfitted(self, cloud: Cloud, names: tuple[str, str]) -> None:
        self._show_clouds((cloud,), names)
        self._describe("Fitting copulas…")
        self.caveat.setText("")

    def show_problem(self, problem: str) -> None:
        self._describe("No copula fit")
        self.clouds[0].contours.clear()
        self.clouds[0].recent_contours.clear()
        self.clouds[1].hide()
        self.caveat.setText(problem)

    def show_pictures(self, pictures: "Pictures") -> None:
        fit, copula, (a, b) = pictures.fit, pictures.copula, (pictures.window.a, pictures.window.b)
        self._show_clouds(pictures.clouds, (a, b))
        self.caveat.setText(fit_caveat(fit))
        if pictures.parts:
            then, now = pictures.parts
            self._describe(
                f"Then: {len(then.returns):,} bars",
                _summary(then),
                f"Now: {len(now.returns)} bars",
                _summary(now),
            )
            return
        place = fit.copulas.index(copula)
        rank = f"{f'Number {place + 1}' if place else 'Best'} of {len(fit.copulas)} fits"
        lower_a, lower_b = pictures.probabilities[-1]
        self._describe(
            f"{copula.name} copula",
            f"{copula.parameter_text}\n{rank}\n"
            f"Kendall's\xa0tau\xa0{fit.tau:.2f}, Spearman's\xa0rho\xa0{fit.spearman:.2f}, "
            f"Pearson's\xa0r\xa0{fit.pearson:.2f}\n"
            f"Given the other leg, the chance of a lower return than the newest: "
            f"{short(a)}\xa0{lower_a:.1%}, {short(b)}\xa0{lower_b:.1%}".lstrip(),
        )

    def _arrange(self) -> None:
        """Give each scatter the largest square, and the words the room beside it, or below it."""
        tall, short_side = self.height() > self.width(), min(self.width(), self.height())
        self._parts.setDirection(_DOWN if tall else _ACROSS)
        for view in self.clouds:
            view.setMaximumSize(*((NO_LIMIT, short_side) if tall else (short_side, NO_LIMIT)))
        rest = self.width() - short_side * sum(not view.isHidden() for view in self.clouds)
        self._choices.setDirection(_ACROSS if tall or rest >= _WIDE_SIDE else _DOWN)

    def _describe(self, *texts: str) -> None:
        """Show a heading and its caption, and then those of the newest bars."""
        labels = self.family, self.caption, self.recent_family, self.recent_caption
        for label, text in zip_longest(labels, texts):
            label.setText(text or "")

    def _show_clouds(self, clouds: tuple[Cloud, ...], names: tuple[str, str]) -> None:
        compared = len(clouds) > 1
        self.clouds[1].setVisible(compared)
        self._arrange()
        for view, cloud in zip(self.clouds, clouds, strict=False):
            view.show_cloud(cloud, names, self.scale.value(), titled=compared)


def _summary(fit: "Dependence") -> str:
    lines = f"{fit.best.name} copula", fit.best.parameter_text, f"Kendall's tau {fit.tau:.2f}"
    return "\n".join(filter(None, lines))
