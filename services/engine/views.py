"""Questions about the past, answered from a snapshot. All but `asset_path` belong off the GUI thread."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.correlation import well_covered
from models.glasso import graphical_lasso
from services.core.alerts import Alert, Severity
from services.core.events.market import Break, RiskRaised
from services.core.prices import Prices
from services.core.settings import Settings
from services.engine.alerting import Alerter
from services.engine.history import History
from services.engine.kl_scores import KlScorer, network_of, window_correlation
from services.engine.quality import clean_returns
from services.engine.snapshot import BarView, Network, Snapshot
from services.engine.windows import References

_BARS_BEFORE_ONSET = 48


def view_at(snapshot: Snapshot, bar: int) -> BarView | None:
    """Refit one row of the history, from nothing later than it."""
    history = snapshot.history
    scorer = KlScorer(References(snapshot.settings, snapshot.pinned), history, bar)
    scorer.score(history, slice(bar, bar + 1))
    return scorer.view(history, bar)


@dataclass(frozen=True, eq=False)
class AssetPath:
    """Cumulative log returns, both zero at the last bar before the onset, and NaN in holes."""

    times: Ints
    actual: Floats
    predicted: Floats


def asset_path(history: History, asset: str, since_ms: int, until_ms: int) -> AssetPath:
    """An asset's path and its neighbours' prediction of it, from some bars before an onset."""
    column, onset = history.assets.index(asset), history.bar_at(min(since_ms, until_ms))
    first = max(onset - _BARS_BEFORE_ONSET, 0)
    shown = history[first : history.bar_at(until_ms) + 1].repaired()
    moves = np.array([shown.returns[:, column], shown.predicted[:, column]], np.float64)
    known = np.isfinite(moves).all(axis=0)
    paths = np.cumsum(np.where(known, moves, 0.0), axis=1)
    paths -= paths[:, [max(onset - first - 1, 0)]]
    return AssetPath(shown.times, *np.where(known, paths, np.nan))


def preview_alerts(history: History, alerts_per_day: float) -> tuple[Alert, ...]:
    """The `break`, `risk` and `market` alerts that this budget would have raised, without symptoms."""
    alerter = Alerter(Settings(alerts_per_day=alerts_per_day), len(history.assets), history.interval_ms)
    raised, (severities, _), alerts = alerter.decide(history, slice(0, len(history)))
    for row, asset in np.argwhere(severities):
        event = (Break if raised.fresh[row, asset] or raised.leaps[row, asset] else RiskRaised)(0, (), False)
        alerts.append(
            Alert(int(history.times[row]), event, history.assets[asset], Severity(severities[row, asset]))
        )
    return tuple(sorted(alerts, key=lambda alert: alert.time_ms))


def latest_network(prices: Prices, settings: Settings) -> Network | None:
    """The network of a reference window that ends at the newest bar, in the order of `prices.assets`."""
    newest = prices[-settings.reference_bars - 1 :]
    returns = clean_returns(newest)
    members = np.flatnonzero(well_covered(returns))
    if len(members) < 2:
        return None
    fit = graphical_lasso(window_correlation(returns[:, members], settings), settings.penalty)
    return network_of(fit, members, len(prices.assets), int(newest.times[0]), int(newest.times[-1]))
