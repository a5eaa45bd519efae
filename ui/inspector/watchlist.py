"""All assets, the most unusual first: what the inspector shows while nothing is selected."""

from dataclasses import dataclass

import numpy as np

from ui.alerts.incidents import open_breaks
from ui.base.scales import EVIDENCE, RISK
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.theme import Role
from ui.base.words import condition


@dataclass(frozen=True)
class Row:
    asset: str
    state: str
    tone: Role
    risk: float
    either_way: float
    alarm: float
    times_usual: float
    follows: str


_COLUMNS = (
    Column("Asset", lambda row: row.asset),
    Column("State", lambda row: row.state, tone=lambda row: row.tone),
    Column("Follows", lambda row: row.follows, hint="Its strongest neighbour"),
    Column("Risk", lambda row: row.risk, ".1f", "Own moves expected over the next 24 bars, times usual"),
    Column("Range", lambda row: row.either_way, ".1%", "Either way: holds their sum 80% of the time"),
    Column("Evidence", lambda row: row.alarm, ".0%", "Of a break, as a share of the alert line"),
    Column("KL", lambda row: row.times_usual, ".1f", "The KL score, times the asset's usual one"),
)


def watchlist_table() -> Table:
    return Table("Watchlist", _COLUMNS, identity=lambda row: row.asset)


def watchlist_rows(session: Session) -> list[Row]:
    history, view, broken = session.history, session.view, open_breaks(session)
    assert history
    alarm, score = history.alarm[-1], history.score[-1]
    ratio = score / np.maximum(history.usual_score[-1], 1e-9)
    follows = [""] * len(history.assets)
    if view:
        links = np.abs(view.reference.partial)
        follows = np.where(links.any(axis=1), np.array(history.assets)[links.argmax(axis=1)], "").tolist()
    figures = np.column_stack([history.risk[-1], history.risk_range[-1], alarm, ratio]).tolist()
    severities = np.array([broken[name].severity if name in broken else 0 for name in history.assets])
    unusual = np.fmax(*(scale.shares(scale.sizes(history[-1:]))[0] for scale in (EVIDENCE, RISK)))
    rows = [
        Row(name, *condition(history, -1, asset, broken.get(name)), *figures[asset], follows[asset])  # type: ignore[call-arg]
        for asset, name in enumerate(history.assets)
    ]
    return [rows[asset] for asset in np.lexsort((-history.evidence[-1], -unusual, -severities))]
