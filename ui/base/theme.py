"""The two sets of colours. For colour-blind users, blue against orange carries sign, and lightness size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from PySide6.QtGui import QColor

from models.arrays import Floats, Ints
from services.core.alerts import Severity

Role = Literal[
    "window", "surface", "raised", "border", "grid", "text", "muted", "faint",
    "accent", "second", "good", "warning", "danger", "past", "on_solid",
]  # fmt: skip
"""`accent` is the first series or a positive sign, `second` the other; `past` marks time travel alone."""

SEVERITY_ROLES: dict[Severity, Role] = {
    Severity.INFO: "muted",
    Severity.MINOR: "warning",
    Severity.MAJOR: "danger",
    Severity.CRITICAL: "danger",
}
HEAT_LEVELS = 64
_HEAT_STOPS = (0.0, 0.25, 0.4, 0.5, 0.75, 1.0)


@dataclass(frozen=True, eq=False)
class Theme:
    roles: dict[Role, str]
    heat_stops: tuple[str, ...]

    def colour(self, role: Role, opacity: float = 1.0) -> QColor:
        colour = QColor(self.roles[role])
        colour.setAlphaF(opacity)
        return colour

    @cached_property
    def heat(self) -> tuple[QColor, ...]:
        """The scale of "how unusual", from calm to extreme. The alert line is in its middle."""
        stops = np.array([[c.red(), c.green(), c.blue()] for c in map(QColor, self.heat_stops)])
        shares = np.linspace(0, 1, HEAT_LEVELS)
        channels = [np.interp(shares, _HEAT_STOPS, channel).round() for channel in stops.T]
        return tuple(QColor(int(r), int(g), int(b)) for r, g, b in zip(*channels, strict=True))


def heat_levels(shares: Floats) -> Ints:
    """Places in `Theme.heat` for shares from 0 to 1. NaN gives `HEAT_LEVELS`, off the scale."""
    levels = np.clip(shares * HEAT_LEVELS, 0, HEAT_LEVELS - 1)
    return np.where(np.isnan(levels), HEAT_LEVELS, levels).astype(np.uint8)


DARK = Theme(
    {
        "window": "#0b0f15",
        "surface": "#141a23",
        "raised": "#1e2632",
        "border": "#2b3544",
        "grid": "#212a37",
        "text": "#e4e9f0",
        "muted": "#97a3b5",
        "faint": "#6b788d",
        "accent": "#5aa2ff",
        "second": "#ff9d4d",
        "good": "#35c9ab",
        "warning": "#f2bd45",
        "danger": "#ff6f61",
        "past": "#b79bff",
        "on_solid": "#ffffff",
    },
    ("#202b3c", "#46397a", "#9c3f80", "#f0604d", "#fca53f", "#fdf2a6"),
)
LIGHT = Theme(
    {
        "window": "#e8ecf2",
        "surface": "#ffffff",
        "raised": "#f1f4f8",
        "border": "#d0d7e2",
        "grid": "#e9edf3",
        "text": "#18212e",
        "muted": "#566377",
        "faint": "#8490a4",
        "accent": "#1766d4",
        "second": "#cf6200",
        "good": "#087f6b",
        "warning": "#9a6700",
        "danger": "#cf3527",
        "past": "#6d42d6",
        "on_solid": "#ffffff",
    },
    ("#e9eff6", "#f6d691", "#f59d4e", "#dc4532", "#96175a", "#3d0a55"),
)
