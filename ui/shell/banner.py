"""The headline in its colour, and below it the problems that the user must read."""

from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from ui.base.appearance import colour
from ui.base.theme import LIGHT
from ui.base.widgets import Label, Line, button, column, icon_button, row
from ui.shell.headline import Headline, Offer

_WIDEST = 2_600
_LONGEST_PROBLEM = 1_000


class Banner(QWidget):
    accepted = Signal(Offer)

    def __init__(self) -> None:
        super().__init__()
        self.headline = Headline("muted", "")
        self.title = Line(look="banner")
        self.detail = Line()
        self.buttons: dict[Offer, QPushButton] = {
            offer: button(offer.value, partial(self.accepted.emit, offer)) for offer in Offer
        }
        layout = row(
            column(self.title, self.detail, spacing=0), *self.buttons.values(), margins=(18, 4, 10, 6)
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def show_headline(self, headline: Headline) -> None:
        if headline == self.headline:
            return
        self.headline = headline
        self.title.say(headline.title, "on_solid" if headline.loud else headline.tone)
        self.detail.say(headline.detail, "on_solid" if headline.loud else "text")
        for offer, each in self.buttons.items():
            each.setVisible(offer in headline.offers)
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Grow the text with the window, as a larger one is read from further away."""
        for label, least_px, share in ((self.title, 19, 1 / 80), (self.detail, 12, 1 / 165)):
            sheet = f"Line {{ font-size: {max(least_px, round(min(self.width(), _WIDEST) * share))}px; }}"
            if sheet != label.styleSheet():
                label.setStyleSheet(sheet)

    def paintEvent(self, event: QPaintEvent) -> None:
        headline, box = self.headline, QRectF(self.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            # The light theme's colours are dark enough to carry white text.
            fills = (
                [LIGHT.colour(headline.tone)]
                if headline.loud
                else [colour("surface"), colour(headline.tone, 0.14)]
            )
            for fill in fills:
                painter.setBrush(fill)
                painter.drawRoundedRect(box, 6, 6)
            painter.setBrush(colour("on_solid" if headline.loud else headline.tone))
            painter.drawRoundedRect(QRectF(7, 9, 4, box.height() - 18), 2, 2)
            if headline.progress is not None:
                painter.drawRoundedRect(QRectF(0, box.height() - 3, headline.progress * box.width(), 3), 1, 1)


class Problems(QFrame):
    """A strip of problems, hidden without any. A dismissed one returns only once it has gone away."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("look", "caution")
        self.text = Label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.dismiss = icon_button("close", "Dismiss", self._dismiss)
        layout = row(self.text, self.dismiss, margins=(18, 0, 6, 0))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._problems: dict[str, str] = {}
        self._dismissed: dict[str, str] = {}
        self.hide()

    def report(self, origin: str, problem: str) -> None:
        """Replace the problem of this origin. An empty one clears it."""
        self._problems[origin] = problem
        if not problem:
            self._dismissed.pop(origin, None)
        self._show()

    def _dismiss(self) -> None:
        self._dismissed = dict(self._problems)
        self._show()

    def _show(self) -> None:
        unread = [
            text for origin, text in self._problems.items() if text and text != self._dismissed.get(origin)
        ]
        self.text.setText("\n".join(text[:_LONGEST_PROBLEM] for text in dict.fromkeys(unread)))
        self.setVisible(bool(unread))
