import json
import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from benchmarks.outcomes import find_outcomes
from benchmarks.recompute import figures, forecasts, wrong_figures
from models import arrays
from services.commands.scanning import scan, summary
from services.core.settings import Settings
from services.engine.engine import Engine
from services.engine.track_record import is_loud, track_record
from services.sources.files.reader import read_files
from services.sources.spec import FileSource
from services.wording.alerts import json_line
from tests.markets import decoupled, prices_from, sector_returns


@pytest.fixture(scope="module")
def prices():
    """Changes of every kind, with holes, an outage, a frozen price, a bad close and a redenomination."""
    rng, returns = np.random.default_rng(0), decoupled(sector_returns(1_700, 15), 4, 400)
    market = returns.mean(axis=1)
    returns[600:660, 7] += 0.8 * np.roll(market, 1)[600:660]
    returns[700:760, 1] = returns[700:760, 13] + 0.1 * returns[700:760, 1]
    returns[850:900, 10] += 0.015 * rng.standard_normal(50)
    returns[950:1_010, 6] -= 0.7 * market[950:1_010]
    returns[1_100, 2] -= 0.3
    returns[1_200:1_224] -= 0.01
    returns[1_350] += 0.15
    returns[1_500:1_530, 9] += 0.01
    prices = prices_from(returns)
    closes = prices.closes.copy()
    closes[1_100, 2] = closes[::23, 5] = closes[500:540, 3] = closes[1_490:1_493] = np.nan
    closes[1_300:1_320, 8] = closes[1_299, 8]
    closes[1_000:, 11] *= 1_000
    closes[830, 10] *= 0.5
    return replace(prices, closes=closes)


@pytest.fixture(scope="module")
def run(prices):
    engine = Engine(prices.assets, prices.interval_ms, Settings(), kl_scores=False)
    alerts = engine.advance(prices)
    return engine.snapshot().history, alerts


def test_every_number_in_every_alert_can_be_recomputed_from_the_closes(run):
    checked = {name for _, (name, *_) in figures(*run)}
    assert checked >= {
        "level",
        "slope",
        "lag",
        "link",
        "spread",
        "fall",
        "shock",
        "times_usual",
        "range",
        "usual",
    }
    assert wrong_figures(*run) == []


def test_a_wrong_number_would_be_noticed(run):
    alert = next(filter(is_loud, run[1]))
    outlook = msgspec.structs.replace(alert.event.outlook, range=1.01 * alert.event.outlook.range)
    wrong = replace(alert, event=msgspec.structs.replace(alert.event, outlook=outlook))
    assert [figure[0] for _, figure in wrong_figures(run[0], [wrong])] == ["range"]


def test_the_forecast_of_every_bar_agrees_with_pandas(run):
    history, known = run[0], np.isfinite(run[0].risk)
    assert known[200:].mean() > 0.95
    known[830:860] = False  # The row of the bad close keeps the predictions that were made with it.
    assert history.risk[known] == pytest.approx(forecasts(history)["times_usual"].to_numpy()[known], rel=2e-3)


def test_the_words_show_the_numbers_of_the_json_line(run):
    line = json.loads(json_line(next(alert for alert in run[1] if alert.asset == "A02" and is_loud(alert))))
    (level, *_), outlook = line["event"]["symptoms"], line["event"]["outlook"]
    gap, own, theirs, multiple, either_way = map(float, re.findall(r"-?\d+\.\d+", line["reason"]))
    after, before = 100 * np.expm1([level["after"], level["before"]])
    expected = [after - before, after, before, outlook["times_usual"], 100 * outlook["range"]]
    assert [-gap, own, theirs, multiple, either_way] == pytest.approx(expected, abs=0.051)


def test_the_track_record_of_a_scan_is_that_of_the_whole_history(prices, run):
    result, record = scan(prices, Settings(), lambda *_: None), track_record(*run)
    assert result.record == record
    assert record.alerts_followed / record.alerts > 10 * record.bars_followed / record.bars > 0
    assert f"followed {record.alerts_followed} of {record.alerts} loud" in summary(
        "", prices, Settings(), result
    )


@pytest.mark.parametrize("block_bars", [5, 100])
def test_a_track_record_in_small_blocks_is_that_of_one_block(monkeypatch, run, block_bars):
    whole = track_record(*run)
    monkeypatch.setattr(arrays, "_BLOCK_CELLS", block_bars * len(run[0].assets))
    assert track_record(*run) == whole


def test_own_moves_are_those_of_the_outcome_trial_and_the_range_holds_on_a_plain_market():
    prices = prices_from(sector_returns(2_000, 20, seed=3))
    engine = Engine(prices.assets, prices.interval_ms, Settings(), kl_scores=False)
    engine.advance(prices)
    history, bars = engine.snapshot().history, slice(800, -24)
    outcomes = find_outcomes(history.returns.astype(float))
    assert history.own_move[bars] == pytest.approx(outcomes.own[bars], abs=1e-6)
    assert history.usual_move[bars] == pytest.approx(outcomes.usual[bars], rel=1e-4)
    assert np.median(history.risk[bars]) == pytest.approx(1, abs=0.1)
    assert (np.abs(outcomes.next_move) <= history.risk_range)[bars].mean() == pytest.approx(0.8, abs=0.06)


def test_loud_alerts_follow_the_budget(shared_data):
    prices = read_files(FileSource((str(shared_data / "panels" / "binance_perp_1h.parquet"),)))[:3_000]
    for budget in (0.3, 2.0):
        alerts = Engine(
            prices.assets, prices.interval_ms, Settings(alerts_per_day=budget), kl_scores=False
        ).advance(prices)
        assert 0.5 < sum(map(is_loud, alerts)) / (budget * len(prices) / 24) < 1.5
