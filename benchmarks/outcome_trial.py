"""The outcome trial: what followed lassowatch's loud alerts on unchanged prices, beside a moving average.

    python -m benchmarks.outcome_trial PANEL[:first|:second] [PANEL ...] [--alerts-per-day N]

An alert is followed if own moves over the next 24 bars are at least 1.5 times usual. A costly day is named by
an alert from 24 bars before it to its end, and early if that comes before half of its move. The moving
average gets the threshold at which it raises as many alerts. Several panels are also pooled. Every number in
every alert is recomputed from the closes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.baselines import alerts_at_count
from benchmarks.common import read_panel
from benchmarks.outcomes import DAY, FIRST_BAR, find_outcomes, market_falls, shares
from benchmarks.recompute import wrong_figures
from models.arrays import Mask
from services.core.alerts import Alert, Kind, Severity
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import WEEK_MS
from services.engine.engine import Engine
from services.engine.history import History
from services.engine.track_record import is_loud


def read_part(argument: str) -> Prices:
    path, _, part = (
        argument.rpartition(":") if argument.endswith((":first", ":second")) else (argument, "", "")
    )
    prices = read_panel(path)
    return {"first": prices[: len(prices) // 2], "second": prices[len(prices) // 2 :], "": prices}[part]


def marks(history: History, alerts: list[Alert]) -> Mask:
    marked = np.zeros(history.closes.shape, bool)
    for alert in alerts:
        marked[history.bar_at(alert.time_ms), history.assets.index(alert.asset)] = True
    return marked


def run_trial(prices: Prices, settings: Settings, first_bar: int) -> tuple[pd.DataFrame, dict[str, str]]:
    """Both contestants' counts, and lassowatch's further figures."""
    engine = Engine(prices.assets, prices.interval_ms, settings, len(prices), kl_scores=False)
    alerts, history = engine.advance(prices), engine.snapshot().history
    outcomes = find_outcomes(history.returns.astype(np.float64), first_bar)
    loud = marks(history, [alert for alert in alerts if is_loud(alert)])
    minor = marks(history, [alert for alert in alerts if alert.kind is Kind.BREAK and not is_loud(alert)])
    rival = alerts_at_count(outcomes.moving_average(), loud[first_bar:].sum(), first_bar)
    counts = pd.DataFrame({"lassowatch": outcomes.counts(loud), "moving average": outcomes.counts(rival)})

    judged = np.isfinite(outcomes.next_move) & np.isfinite(history.risk_range)
    judged[:first_bar] = False
    held = np.abs(outcomes.next_move) <= history.risk_range
    notices = np.array([history.bar_at(alert.time_ms) for alert in alerts if alert.kind is Kind.MARKET])
    is_red = (history.incident >= Severity.MAJOR).any(axis=1)
    falls = market_falls(history.returns)
    told = sum(((notices >= fall - DAY) & (notices <= fall + DAY // 2)).any() for fall in falls)
    return counts, {
        "followed, at a random bar": f"{shares(outcomes.counts(judged))['followed']:.2f}",
        "followed, after a minor break": f"{shares(outcomes.counts(minor))['followed']:.2f}",
        "held by the 80% range": f"{held[judged].mean():.2f}",
        "the same, after loud alerts": f"{held[judged & loud].mean():.2f}",
        "bars with a loud incident open": f"{is_red[first_bar:].mean():.2f}",
        "market falls told": f"{told} of {len(falls)}",
        "market notices a week": f"{len(notices) * WEEK_MS / np.ptp(history.times):.2f}",
        "figures that the closes do not bear out": str(len(wrong_figures(history, alerts))),
    }


def report(title: str, counts: pd.DataFrame, further: dict[str, str]) -> str:
    table = pd.DataFrame({name: shares(counts[name]) for name in counts}).round(3).to_string()
    return "\n".join([title, table, *(f"{name}: {figure}" for name, figure in further.items()), ""])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("panels", nargs="+")
    parser.add_argument("--alerts-per-day", type=float)
    parser.add_argument("--first-bar", type=int, default=FIRST_BAR, help="the first that counts")
    arguments = parser.parse_args()
    settings, pooled = Settings(alerts_per_day=arguments.alerts_per_day), []
    for panel in arguments.panels:
        counts, further = run_trial(read_part(panel), settings, arguments.first_bar)
        print(report(Path(panel).name, counts, further))
        pooled.append(counts)
    if len(pooled) > 1:
        print(report("Pooled", sum(pooled), {}))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
