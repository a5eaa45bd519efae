"""The theme and time zone in force, for the whole application. GUI thread only."""

from datetime import datetime
from functools import cache
from pathlib import Path
from string import Template
from typing import Literal, cast

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from services.core.times import DAY_MS, MINUTE_MS, to_datetime
from ui.base.theme import DARK, LIGHT, Role, Theme

ART = Path(__file__).parent / "art"
ThemeChoice = Literal["system", "light", "dark"]

_PALETTE_ROLES: dict[Role, tuple[str, ...]] = {
    "surface": ("Window", "Base", "HighlightedText"),
    "raised": ("AlternateBase", "Button", "ToolTipBase"),
    "border": ("Mid", "Midlight", "Dark", "Light"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText"),
    "faint": ("PlaceholderText",),
    "accent": ("Highlight", "Link", "Accent"),
}


class Appearance(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.choice: ThemeChoice = "system"
        self.theme = DARK
        self.utc = False
        app = cast(QApplication, QApplication.instance())
        app.setStyle("Fusion")
        app.setFont(font(12))
        app.styleHints().colorSchemeChanged.connect(self._follow_choice)
        self._apply_theme(self._chosen_theme())

    def choose_theme(self, choice: ThemeChoice) -> None:
        self.choice = choice
        self._follow_choice()

    def choose_utc(self, utc: bool) -> None:
        self.utc = utc
        self.changed.emit()

    def _chosen_theme(self) -> Theme:
        if self.choice == "system":
            return LIGHT if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Light else DARK
        return LIGHT if self.choice == "light" else DARK

    def _follow_choice(self) -> None:
        if (chosen := self._chosen_theme()) is not self.theme:
            self._apply_theme(chosen)
            self.changed.emit()

    def _apply_theme(self, chosen: Theme) -> None:
        self.theme = chosen
        app = cast(QApplication, QApplication.instance())
        app.setPalette(_palette(chosen))
        app.setStyleSheet(_style_sheet(chosen))


@cache
def appearance() -> Appearance:
    """The application's one `Appearance`. The first call applies the theme."""
    return Appearance()


def colour(role: Role, opacity: float = 1.0) -> QColor:
    return appearance().theme.colour(role, opacity)


def font(pixels: int, strong: bool = False) -> QFont:
    made = QFont()
    made.setPixelSize(pixels)
    made.setWeight(QFont.Weight.DemiBold if strong else QFont.Weight.Normal)
    return made


def shows_utc(time_ms: float, interval_ms: int) -> bool:
    """Whether a time is shown in UTC: by choice, for daily bars, and before 1970, as Windows needs."""
    return appearance().utc or interval_ms >= DAY_MS or time_ms < DAY_MS


def zoned(time_ms: int, interval_ms: int = MINUTE_MS) -> datetime:
    """The time in the zone that the user chose."""
    moment = to_datetime(time_ms)
    return moment if shows_utc(time_ms, interval_ms) else moment.astimezone()


def zone_name(time_ms: int, interval_ms: int) -> str:
    return "local" if zoned(time_ms, interval_ms).utcoffset() else "UTC"


def time_text(time_ms: int, interval_ms: int = MINUTE_MS, year: bool = True) -> str:
    """A time in the chosen zone, such as ``8 Nov 2022 06:00``, or the date alone for daily bars."""
    daily = interval_ms >= DAY_MS
    moment = zoned(time_ms, interval_ms)
    date = f"{moment.day} {moment:%b %Y}" if year or daily else f"{moment.day} {moment:%b}"
    if daily:
        return date
    return f"{date} {moment:%H:%M:%S}" if interval_ms < MINUTE_MS else f"{date} {moment:%H:%M}"


def _palette(theme: Theme) -> QPalette:
    palette = QPalette()
    for role, names in _PALETTE_ROLES.items():
        for name in names:
            palette.setColor(QPalette.ColorRole[name], theme.colour(role))
    for name in _PALETTE_ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[name], theme.colour("faint"))
    return palette


def _style_sheet(theme: Theme) -> str:
    def wash(role: Role, opacity: float) -> str:
        """A tint of the surface. It is opaque, as Qt paints a selected row several times over."""
        ink, paper = (np.array(theme.colour(each).getRgb()) for each in (role, "surface"))
        return QColor(*np.rint(paper + opacity * (ink - paper)).astype(int).tolist()).name()

    sheet = Template((ART / "style.qss").read_text(encoding="utf-8")).substitute(
        {str(role): value for role, value in theme.roles.items()},
        art=ART.as_posix(),
        accent_wash=wash("accent", 0.2),
        stripe=wash("raised", 0.5),
        solid=LIGHT.roles["accent"],
    )
    for tone in theme.roles:
        sheet += f'QLabel[tone="{tone}"] {{ color: {theme.roles[tone]}; }}\n'
        washed = ", ".join(f'*[look="{look}"][tone="{tone}"]' for look in ("pill", "note", "story"))
        sheet += f"{washed} {{ background: {wash(tone, 0.15)}; }}\n"
    return sheet
