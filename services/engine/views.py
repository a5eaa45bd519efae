"""Questions about the past, answered from a snapshot. All but `asset_path` belong off the GUI thread."""

from dataclasses import dataclass

import numpy as np

from models.alarm.trigger import new_trigger, raise_alerts
from models.arrays import Floats, Ints
from models.correlation import well_covered
from models.glasso import graphical_lasso
from services.core.alerts import Alert, Severity
from services.core.events.market import Break, ManyBreaks
from services.core.prices import Prices
from services.core.settings import Settings
from services.engine.alarm import line_rates
from services.engine.coverage import Coverage
from services.engine.history import History
from services.engine.kl_scores import KlScorer, network_of, window_correlation
from services.engine.quality import clean_returns
from services.engine.snapshot import BarView, Network, Snapshot
from services.engine.windows import References

_BARS_BEFORE_ONSET = 48


def view_at(snapshot: Snapshot, bar: int) -> BarView | None:
    """Refit one row of the history, from nothing later than it."""
    history = snapshot.history
    coverage, rows = (
        Coverage(References(snapshot.settings, snapshot.pinned), history, bar),
        slice(bar, bar + 1),
    )
    scorer = KlScorer(snapshot.settings, coverage)
    scorer.score(history, rows, coverage.members(history, rows))
    return scorer.view(history, bar)


@dataclass(frozen=True, eq=False)
class AssetPath:
    """Cumulative log returns, both zero at the last bar before the onset, and NaN in holes."""

    times: Ints
    actual: Floats
    predicted: Floats


def asset_path(history: History, asset: str, since_ms: int, until_ms: int) -> AssetPath:
    column, onset = history.assets.index(asset), history.bar_at(min(since_ms, until_ms))
    first = max(onset - _BARS_BEFORE_ONSET, 0)
    shown = history[first : history.bar_at(until_ms) + 1]
    moves = np.array([shown.returns[:, column], shown.predicted[:, column]], np.float64)
    known = np.isfinite(moves).all(axis=0)
    paths = np.cumsum(np.where(known, moves, 0.0), axis=1)
    paths -= paths[:, [max(onset - first - 1, 0)]]
    return AssetPath(shown.times, *np.where(known, paths, np.nan))


def preview_alerts(history: History, alerts_per_day: float) -> tuple[Alert, ...]:
    """The `break` and `market` alerts that this budget would have raised, without their reasons."""
    rates = line_rates(Settings(alerts_per_day=alerts_per_day), history.interval_ms)
    raised = raise_alerts(
        new_trigger(len(history.assets)), rates, history.evidence.copy(), history.market.copy()
    )
    times, unexplained = history.times.tolist(), Break(0, (), clear=False)
    alerts = [
        Alert(times[row], unexplained, history.assets[asset], Severity(raised.levels[row, asset]))
        for row, asset in np.argwhere(raised.levels)
    ]
    for row in np.flatnonzero(raised.market):
        alerts.append(Alert(times[row], ManyBreaks(), severity=Severity(raised.market[row])))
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
