"""A whole history through the engine at once."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from typing import IO

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.outlook.outcomes import HORIZON_BARS
from services.commands import wide_csv
from services.core.alerts import Alert, Kind
from services.core.errors import UserError
from services.core.names import listed
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.settings import Settings
from services.core.times import DAY_MS, interval_name, to_datetime
from services.core.warm_up import require_scorable
from services.engine.engine import Engine
from services.engine.history import History, Standing
from services.engine.track_record import TrackRecord, is_loud, track_record
from services.wording.alerts import sentence
from services.wording.market import TROUBLE_WORDS, track_record_words

_CHUNK_BARS = 768
_LATEST_SHOWN = 10


@dataclass(frozen=True, eq=False)
class ScanResult:
    alerts: list[Alert]
    scored_bars: Ints
    """(assets,) in the order of the prices."""
    record: TrackRecord


def scan(
    prices: Prices,
    settings: Settings,
    progress: Progress,
    scores_file: IO[bytes] | None = None,
    threads: int | None = None,
) -> ScanResult:
    """Find the alerts. KL scores are computed only for a `scores_file`, and written as they come."""
    require_scorable(prices, settings)
    kl_scores = scores_file is not None
    engine = Engine(
        prices.assets, prices.interval_ms, settings, _CHUNK_BARS + HORIZON_BARS, threads, kl_scores
    )
    alerts: list[Alert] = []
    scored_bars, record, first_uncounted = np.zeros(len(prices.assets), np.int64), TrackRecord(), 0
    if scores_file:
        wide_csv.write_header(scores_file, prices.assets)
    for first in range(0, len(prices), _CHUNK_BARS):
        progress("Scoring", first / len(prices))
        chunk = prices[first : first + _CHUNK_BARS]
        alerts += engine.advance(chunk)
        history = engine.snapshot().history
        scored_bars += (_aligned(history.standing == Standing.SCORED.value, history, chunk) == 1).sum(axis=0)
        # The outcomes of a chunk's last bars are known only with the next chunk.
        pending = history[int(np.searchsorted(history.number, first_uncounted)) :]
        if len(pending) > HORIZON_BARS:
            first_alert = bisect_left(alerts, pending.times[0], key=lambda alert: alert.time_ms)
            record = record.plus(track_record(pending, alerts[first_alert:]))
            first_uncounted = pending.number[-HORIZON_BARS]
        if scores_file:
            wide_csv.write_rows(scores_file, chunk.times, _aligned(history.score, history, chunk))
    if not scored_bars.any():
        raise UserError("Nothing could be scored: no two assets have enough moving prices at the same times.")
    return ScanResult(alerts, scored_bars, record)


def _aligned(table: Floats | Mask, history: History, chunk: Prices) -> Floats:
    """A table of `history` in the rows and columns of `chunk`, with NaN where it has no row."""
    _, rows, recorded = np.intersect1d(chunk.times, history.times, assume_unique=True, return_indices=True)
    aligned = np.full(chunk.closes.shape, np.nan, np.float32)
    aligned[rows] = table[recorded][:, [history.assets.index(asset) for asset in chunk.assets]]
    return aligned


def summary(title: str, prices: Prices, settings: Settings, result: ScanResult) -> str:
    counts = Counter(alert.kind for alert in result.alerts)
    days = result.scored_bars.max() * prices.interval_ms / DAY_MS
    per_day, loud = (counts[Kind.BREAK] + counts[Kind.MARKET]) / days, sum(map(is_loud, result.alerts))
    told = [alert for alert in result.alerts if alert.kind in (Kind.BREAK, Kind.RISK, Kind.MARKET)]
    budget = settings.daily_budget(prices.interval_ms)
    lines = [
        f"{title}: {len(prices.assets):,} assets, {len(prices):,} bars "
        f"of {interval_name(prices.interval_ms)}, "
        f"{_minute(prices.times[0])} to {_minute(prices.times[-1])} UTC",
        "Alerts: " + (", ".join(f"{counts[kind]:,} {kind}" for kind in Kind if counts[kind]) or "none"),
        f"Break and market alerts per day: {per_day:.3g} (budget {budget:.3g})",
        f"Loud break and risk alerts per day: {loud / days:.3g}",
        f"Track record: {track_record_words(result.record)} {TROUBLE_WORDS}",
    ]
    if unscored := [
        asset for asset, bars in zip(prices.assets, result.scored_bars, strict=True) if bars == 0
    ]:
        lines.append(f"Never scored, for too few moving prices: {listed(unscored, most=12)}")
    if told:
        lines += ["", "The latest:"]
    lines += [
        f"  {_minute(alert.time_ms)}  {alert.severity.name.lower():8}  {sentence(alert)}"
        for alert in told[-_LATEST_SHOWN:]
    ]
    return "\n".join(lines)


def _minute(time_ms: int) -> str:
    return f"{to_datetime(time_ms):%Y-%m-%d %H:%M}"
