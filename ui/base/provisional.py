"""The newest point of a chart while its bar is still open."""

import numpy as np

from ui.base.plots import Plot, pen
from ui.base.theme import Role

LEGEND = "○ live, until the bar closes"
STALE_LEGEND = "○ the last quote, which is stale"


class ProvisionalPoint:
    """A hollow point, joined to the last close by a dashed line. Grey once its quote is stale."""

    def __init__(self, plot: Plot, role: Role) -> None:
        self._role = role
        self._link, self.point = plot.line(role, dashed=True), plot.points(role, 8, opacity=0)

    def show(self, x: tuple[float, float], y: tuple[float, float], stale: bool) -> None:
        """From the last close to the quote."""
        role: Role = "muted" if stale else self._role
        self._link.setData(np.array(x), np.array(y), pen=pen(role, dashed=True))
        self.point.setData(x[1:], y[1:], pen=pen(role, 1.5))

    def clear(self) -> None:
        for item in (self._link, self.point):
            item.setData([], [])
