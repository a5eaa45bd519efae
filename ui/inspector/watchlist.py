"""All assets, the most unusual first: what the inspector shows while nothing is selected."""

from dataclasses import dataclass

import numpy as np

from ui.alerts.incidents import open_breaks
from ui.base.session import Session
from ui.base.tables import Column, Table
from ui.base.theme import Role
from ui.base.words import condition


@dataclass(frozen=True)
class Row:
    asset: str
    state: str
    tone: Role
    alarm: float
    score: float
    times_usual: float
    follows: str


_COLUMNS = (
    Column("Asset", lambda row: row.asset),
    Column("State", lambda row: row.state, tone=lambda row: row.tone),
    Column("Follows", lambda row: row.follows, hint="Its strongest neighbour"),
    Column("Evidence", lambda row: row.alarm, ".0%", "Of a break, as a share of the alert line"),
    Column("KL score", lambda row: row.score, ".3f", "How far its relation to the others has moved"),
    Column("× usual", lambda row: row.times_usual, ".1f", "The KL score against the asset's usual one"),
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
    figures = np.column_stack([alarm, score, ratio]).tolist()
    unbroken = [name not in broken for name in history.assets]
    rows = [
        Row(name, *condition(history, -1, asset, name in broken), *figures[asset], follows[asset])  # type: ignore[call-arg]
        for asset, name in enumerate(history.assets)
    ]
    return [rows[asset] for asset in np.lexsort((-history.evidence[-1], -alarm, unbroken))]
