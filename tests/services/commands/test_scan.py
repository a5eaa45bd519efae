import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import main
from services.core.settings import Settings
from services.engine.engine import Engine
from services.wording.alerts import json_line
from tests.markets import decoupled, prices_from, sector_returns


def write(path, prices):
    index = pd.to_datetime(prices.times, unit="ms", utc=True).rename("time")
    pd.DataFrame(prices.closes, index, prices.assets).to_csv(path)
    return str(path)


@pytest.fixture
def prices():
    prices = prices_from(decoupled(sector_returns(500), 4, 400))
    closes = prices.closes[:, ::-1].copy()
    closes[200:203, 0] = np.nan
    return replace(prices, assets=prices.assets[::-1], closes=closes)


def test_scan_writes_the_engines_scores_and_alerts_over_old_files(tmp_path, prices, capsys):
    alerts, scores = tmp_path / "alerts.jsonl", tmp_path / "scores.csv"
    alerts.write_text("old\n" * 10_000)
    arguments = [
        "--file",
        write(tmp_path / "p.csv", prices),
        "--alerts",
        str(alerts),
        "--scores",
        str(scores),
    ]
    assert main.main(["scan", *arguments, "--alerts-per-day", "2"]) == 0
    engine = Engine(prices.assets, prices.interval_ms, Settings(alerts_per_day=2))
    assert alerts.read_text().splitlines() == [json_line(alert) for alert in engine.advance(prices)]
    assert {"time", "kind", "asset", "reason", "since"} <= json.loads(
        alerts.read_text().splitlines()[0]
    ).keys()
    table = pd.read_csv(scores, index_col="time")
    assert (tuple(table.columns), table.index[0]) == (prices.assets, "2024-01-01T00:00:00+00:00")
    assert table.to_numpy()[:, ::-1] == pytest.approx(engine.snapshot().history.score, nan_ok=True)
    assert "A04 " in capsys.readouterr().out


def test_prices_reads_back_exactly_and_keeps_formulas_as_text(tmp_path, prices, capsys):
    named = replace(prices, assets=("=1+1", *prices.assets[1:]))
    assert main.main(["prices", "--file", write(tmp_path / "p.csv", named)]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="time")
    assert table.columns[0] == "'=1+1"
    assert np.array_equal(table.to_numpy(), prices.closes, equal_nan=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--file", "short.csv"], "too short"),
        (["--file", "absent.csv"], "absent.csv"),
        (["--file", "flat.csv"], "moving prices"),
        (["--file", "short.csv", "--scores", "short.csv"], "overwritten"),
        (["--demo", "--scores", "nowhere/scores.csv"], "nowhere"),
        (["--demo", "--alerts-per-day", "0"], "above zero"),
        (["--demo", "--penalty", "nan"], "penalty"),
        (["--demo", "--top", "5"], "--exchange"),
    ],
)
def test_a_failure_is_one_message_and_loses_nothing(tmp_path, monkeypatch, prices, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write("short.csv", prices[:50])
    write("flat.csv", replace(prices, closes=np.ones_like(prices.closes)))
    (tmp_path / "kept").write_text("earlier alerts")
    assert main.main(["scan", *arguments, "--alerts", "kept"]) == 1
    output = capsys.readouterr()
    assert (output.out, len(output.err.splitlines())) == ("", 1)
    assert cause in output.err
    assert (tmp_path / "kept").read_text() == "earlier alerts"


@pytest.mark.parametrize("arguments", [["scan"], ["scan", "--demo", "--bogus"], ["sacn"], ["--demo", "scan"]])
def test_a_bad_option_is_one_line(capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        main.main(arguments)
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("command", main.COMMANDS)
def test_help_shows_an_example(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main.main([command, "--help"])
    assert f"  lassowatch {command} " in capsys.readouterr().out
