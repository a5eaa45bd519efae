"""The network panel: which assets explain each other, and which have stopped."""

from PySide6.QtWidgets import QMenu

from models.graph.links import neighbours
from services.core.alerts import Severity
from services.core.limits import MAX_ASSETS
from services.core.names import listed
from services.sources.feed import FeedState
from ui.alerts.incidents import open_breaks
from ui.base.panel import Panel
from ui.base.scales import EVIDENCE, RISK
from ui.base.session import Session
from ui.base.widgets import Choice, Segments, column, icon_button
from ui.base.words import condition, readout
from ui.network.arranger import Arranger
from ui.network.canvas import NetworkCanvas, Target
from ui.network.scene import MAIN_LINKS, STRONG_LINKS, Mode, Scene, make_scene

_HINTS = {
    Mode.REFERENCE: "Boxes are clusters. Lines join assets that usually explain each other.",
    Mode.RECENT: "The links of the last few bars alone, so expect some noise.",
    Mode.CHANGE: "How the recent links differ from the usual ones.",
}
_NO_LINKS = "No links in this view. A lower link strictness, in Settings, keeps more."
_FIRST_LAUNCH = "The first launch compiles the numerics, which takes a while. Later ones are quick."
_CUTS = {
    "Main links": MAIN_LINKS,
    "1 link": 1,
    "2 links": 2,
    "3 links": 3,
    "5 links": 5,
    "10 links": 10,
    "All links": MAX_ASSETS,
}
_COLOUR_HINT = (
    "What the colour shows: the evidence of a break, or the own moves expected over the next 24 bars"
)
_NAMED_NEIGHBOURS = 3
_MOST_TROUBLED = 3
"""In a crash, the lost links of all would be one tangle, so one asset at most shows its own."""


class NetworkPanel(Panel):
    def __init__(self, session: Session, arranger: Arranger) -> None:
        super().__init__(session, "Network", _HINTS[Mode.REFERENCE])
        self.canvas = NetworkCanvas(self._describe)
        self.modes = Segments({mode.value: mode for mode in Mode})
        self.cut = Choice(_CUTS, "How many of each asset's strongest links to draw")
        self.colouring = Choice({"Evidence": EVIDENCE, "Risk": RISK}, _COLOUR_HINT)
        whole = icon_button("fit", "Show the whole network", self.canvas.fit)
        for tool in (self.modes, self.colouring, self.cut, whole):
            self.tools.addWidget(tool)
        self.body.setLayout(column(self.canvas))
        self._arranger = arranger
        for changed in (self.modes.changed, self.colouring.changed, self.cut.changed, arranger.changed):
            changed.connect(self.redraw)
        self.canvas.clicked.connect(self._select)

    def inputs(self) -> tuple[object, ...]:
        return (
            *super().inputs(),
            self._arranger.arrangement,
            self.session.book.held_assets,
            self.session.hedge,
        )

    def draw(self) -> None:
        history, view, arrangement = self.session.history, self.session.view, self._arranger.arrangement
        assert history
        self.hint.say(_HINTS[self.modes.value()], "muted")
        if view is None:
            self.show_no_view()
            return
        if arrangement is None:
            self._show_no_layout()
            return
        earlier, scale = self.canvas.scene, self.colouring.value()
        chosen = [history.assets.index(name) for name in self.session.lit_assets]
        breaks = open_breaks(self.session)
        loud = [name for name, alert in breaks.items() if alert.severity >= Severity.MAJOR]
        selected = self.session.selection.asset
        if selected in breaks:
            troubled = [selected]
        else:
            troubled = loud if len(loud) <= _MOST_TROUBLED else [] if chosen else loud[:1]
        scene = make_scene(
            history.assets,
            (view.reference.partial, view.recent.partial),
            2 * scale.shares(scale.sizes(history[-1:]))[0],
            self.modes.value(),
            self.cut.value(),
            chosen,
            loud,
            self.session.book.held_assets,
            scale.words,
            [history.assets.index(name) for name in troubled],
            arrangement.layout.region_of,
        )
        self.canvas.show_scene(scene, arrangement)
        if not len(scene.ends):
            self.hint.say(_NO_LINKS, "warning")
        elif scene.lost:
            self.hint.say(_losses(scene), "text")
        if earlier is None or earlier.names != scene.names:
            self.canvas.fit()
        elif chosen and scene.chosen[:1] != earlier.chosen[:1]:
            self.canvas.reveal(chosen[0])
        self.show_content()

    def show_no_prices(self) -> None:
        """Also give the feed's whole message, for which only this panel has room."""
        super().show_no_prices()
        state = self.session.state
        first_launch = not self.session.preferences.value.geometry and self.canvas.scene is None
        if state and state.status.state in (FeedState.FAILED, FeedState.OFFLINE):
            self.show_empty("No prices", state.status.message)
        elif state and first_launch:
            self.show_empty("Getting ready", _FIRST_LAUNCH)

    def add_exports(self, menu: QMenu) -> None:
        self.add_picture_exports(menu, self.canvas)

    def _show_no_layout(self) -> None:
        if self._arranger.problem:
            self.show_failed(self._arranger.problem, "The network could not be arranged")
            self.offer("Try again", self._arranger.rearrange)
        else:
            self.show_loading("Arranging the network…")

    def _select(self, target: Target, modified: bool) -> None:
        assert self.canvas.scene
        names, selected = [self.canvas.scene.names[node] for node in target], self.session.selection.asset
        if len(names) == 2:
            self.session.select_pair(*sorted(names, key=lambda name: name != selected))
        elif names and modified and selected:
            self.session.select_pair(selected, names[0])
        elif names:
            self.session.select_asset(names[0], "pair")
        else:
            self.session.select_asset(None)

    def _describe(self, target: Target) -> str:
        history, view, scene = self.session.history, self.session.view, self.canvas.scene
        if not history or not view or not scene or scene.names != history.assets:
            return ""
        names = [history.assets[node] for node in target]
        if len(target) == 2:
            usual, recent = view.reference.partial[target], view.recent.partial[target]
            return f"{' / '.join(names)}\nPartial correlation: {usual:+.2f} usually, {recent:+.2f} recently"
        node = target[0]
        state, _ = condition(history, -1, node, open_breaks(self.session).get(names[0]))
        lines = [f"{names[0]}: {state.lower()}"]
        lines += readout(history, -1, node)
        if closest := [history.assets[other] for other in neighbours(view.reference.partial[node])]:
            lines.append(f"Usually follows {', '.join(closest[:_NAMED_NEIGHBOURS])}")
        return "\n".join(lines)


def _losses(scene: Scene) -> str:
    """Name the links that each asset in trouble has lost, the more briefly if there are several."""
    lost = {
        scene.names[node]: [scene.names[other] for other in others] for node, others in scene.lost.items()
    }
    if len(lost) > 1 and any(lost.values()):
        each = (f"{name} to {', '.join(others)}" for name, others in lost.items() if others)
        return f"Links lost or halved: {'; '.join(each)}."
    if not any(lost.values()):
        return f"{listed([*lost])} {'has kept its' if len(lost) == 1 else 'have kept their'} main links."
    ((name, others),) = lost.items()
    return f"{name} has lost or halved its link{'s' * (len(others) > 1)} to {listed(others, STRONG_LINKS)}."
