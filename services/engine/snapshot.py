"""Frozen results, safe to hand to any thread."""

from dataclasses import dataclass

from models.arrays import Floats, Ints
from services.core.alerts import Severity
from services.core.settings import Settings
from services.engine.history import History


@dataclass(frozen=True, eq=False)
class ReferenceWindow:
    """The (bars, assets) returns that count as normal, and the times of their first and last bar."""

    returns: Floats
    first_ms: int
    last_ms: int


@dataclass(frozen=True, eq=False)
class Network:
    """One window's graphical lasso, over all of the watchlist."""

    partial: Floats
    """(assets, assets) partial correlations: zero on the diagonal, for no link, and for assets left out."""
    first_ms: int
    last_ms: int
    residual: float
    """The fit's optimality residual."""


@dataclass(frozen=True, eq=False)
class BarView:
    """The two networks and the score's parts at one bar. Vectors are (assets,), NaN where not scored."""

    time_ms: int
    reference: Network
    recent: Network
    forward: Floats
    """KL divergence from the reference to the recent window."""
    backward: Floats
    score: Floats
    terms: Floats
    """(3, assets), for the larger direction: links, tightness of the neighbourhood, own precision."""
    hedge_part: Floats
    """With `variance_part`, the two non-negative parts that add up to the score."""
    variance_part: Floats
    links_before: Ints
    links_after: Ints


@dataclass(frozen=True)
class OpenBreak:
    """An asset's open incident. The onset and the severity are those of its latest alert."""

    id: str
    asset: str
    opened_ms: int
    latest_ms: int
    since_ms: int
    severity: Severity


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All of an engine's results at its newest bar."""

    settings: Settings
    history: History
    view: BarView | None
    """The newest bar's; None while warming up, or where fewer than two assets can be scored."""
    open_incidents: tuple[OpenBreak, ...]
    warm_up_left: int
    """Bars to go until the first scores."""
    pinned: ReferenceWindow | None = None
    """The pinned reference, once it is in use."""
    deferred_bars: int = 0
    """How many bars still lack their KL scores. While it falls, `history` fills in."""
