"""The copula's conditional probabilities over time, and their running sum."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QWidget

from services.desk.defaults import MOST_BARS, RECENT_BARS
from ui.base.plots import Plot, key, seconds, show_range, stacked_plots
from ui.base.theme import Role
from ui.base.widgets import Choice, Line, column, row
from ui.base.words import short
from ui.desk.cloud import PER_CENT

if TYPE_CHECKING:
    from ui.desk.pictures import Pictures

_SPANS = {f"Last {RECENT_BARS} bars": RECENT_BARS, "Last 168 bars": 168, "All bars": MOST_BARS}
_ROLES: tuple[Role, Role] = ("accent", "second")
_MARKED_SHARES = (5, 50, 95)


class MispricingPage(QWidget):
    HINT = "High: the leg did better than the other implied. Sums drift by chance too."

    def __init__(self) -> None:
        super().__init__()
        self.span = Choice(_SPANS, "The bars to draw. The sums start at the first of them")
        self.note = Line(look="small", tone="muted")
        self._upper = Plot("Conditional probabilities", time_axis=True)
        self._lower = Plot("Running sum", time_axis=True)
        for share in _MARKED_SHARES:
            self._upper.rule("faint" if share != 50 else "border", share, dashed=share != 50)
        self._upper.getAxis("left").setTicks([[(share, f"{share}%") for share in _MARKED_SHARES]])
        self._lower.rule("border", dashed=False)
        self.chances = [self._upper.points(role, 4, 0.85) for role in _ROLES]
        self.band = [self._lower.line("faint", dashed=True) for _ in range(2)]
        self.sums = [self._lower.line(role) for role in _ROLES]
        self.chance_keys, self.sum_keys = ([key("", role) for role in _ROLES] for _ in range(2))
        above = key("Chance of a lower return", "muted", ""), *self.chance_keys
        below = key("Running sum", "muted", ""), *self.sum_keys, key("chance, 95%", "muted", "┅")
        self._plots = stacked_plots((above, self._upper), (below, self._lower))
        layout = column(row(self.span, self.note, None), self._plots, None, spacing=2)
        layout.setStretch(1, 1_000)
        self.setLayout(layout)

    def show_problem(self, problem: str) -> None:
        self.note.setText(problem)
        self._plots.hide()

    def show_pictures(self, pictures: "Pictures") -> None:
        from services.desk.dependence import chance_reach, running_sums

        window, span = pictures.window, slice(-self.span.value(), None)
        chances = pictures.probabilities[span]
        x, sums = seconds(window.times[window.complete][span]), running_sums(chances)
        reach = chance_reach(len(chances))
        for leg, name in enumerate((short(window.a), short(window.b))):
            self.chances[leg].setData(x, PER_CENT * chances[:, leg])
            self.sums[leg].setData(x, sums[:, leg])
            self.chance_keys[leg].setText(f"● {name} {chances[-1, leg]:.1%}")
            self.sum_keys[leg].setText(f"━ {name} {sums[-1, leg]:+z.2f}")
        for edge, sign in zip(self.band, (-1, 1), strict=True):
            edge.setData(x, sign * reach)
        show_range(self._upper, x, np.array([0.0, PER_CENT]))
        show_range(self._lower, x, sums.ravel(), -reach[-1], reach[-1])
        self.note.setText(f"By the {pictures.copula.name} copula")
        self._plots.show()
