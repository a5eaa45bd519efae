import csv
import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.stattools import coint

from main import main
from tests.local_exchange import LocalExchange
from tests.local_exchange.watching import random_prices
from tests.pair_markets import market_with_pair


@pytest.fixture
def frame():
    prices = market_with_pair(0)
    frame = pd.DataFrame(prices.closes, pd.to_datetime(prices.times, unit="ms", utc=True), prices.assets)
    frame.iloc[-300, 2] = np.nan
    frame["NEW"] = frame["W001"].where(np.arange(len(frame)) >= 1480) * 3
    return frame.assign(COPY=frame["W002"], FLAT=1.0).rename_axis("time")


@pytest.fixture
def run(frame, tmp_path, capsys):
    frame.to_csv(tmp_path / "prices.csv")

    def run(*arguments):
        try:
            status = main([*arguments, "--file", str(tmp_path / "prices.csv")])
        except SystemExit as end:
            status = end.code
        return status, *capsys.readouterr()

    return run


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("options", [(), ("--lags", "3", "--bars", "400")])
def test_every_row_of_pairs_can_be_recomputed(run, frame, options):
    status, out, err = run("pairs", "--json", *options)
    rows = strict(out)
    assert status == 0
    assert [(row["a"], row["b"]) for row in rows if row["tradeable"] is True] == [("AAA", "BBB")]
    assert all(name in err for name in ("NEW", "FLAT", "COPY/W002"))
    for row in rows:
        logs = np.log(frame.tail(row["bars"]))
        expected = coint(logs[row["a"]], logs[row["b"]], maxlag=row["lags"], autolag=None)[0]
        assert row["coint_stat"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ("aaa", "bbb", "in line"),
        ("W002", "COPY", "in line"),
        ("AAA", "NEW", "too little data"),
        ("AAA", "FLAT", "too little data"),
    ],
)
def test_pair_prints_the_same_verdict_as_text_and_json(run, a, b, verdict):
    assert strict(run("pair", a, b, "--json")[1])["verdict"] == verdict
    assert f"\n{verdict.capitalize()}.\n" in run("pair", a, b)[1]


def test_pair_reports_an_earlier_bar_with_the_options_given(run, frame):
    until = frame.index[999].isoformat()
    options = ("--until", until, "--margin", "student-t", "--rank-by", "bic", "--notional", "800")
    report = strict(run("pair", "AAA", "BBB", "--json", *options)[1])
    assert report["time"] == until
    assert report["spread"]["partial_correlation"] > 0.3
    assert np.abs(report["trade"]["quantities"]) @ frame.iloc[999, :2] == pytest.approx(800)
    assert {margin["name"] for margin in report["copula"]["margins"]} == {"Student t"}
    scores = [family["bic"] for family in report["copula"]["families"]]
    assert scores == sorted(scores)


def test_backtest_lists_four_variants_and_its_trades(run, tmp_path):
    variants = strict(run("backtest", "--json", "--trades", str(tmp_path / "trades.csv"))[1])["variants"]
    trades = list(csv.DictReader((tmp_path / "trades.csv").read_text().splitlines()))
    assert len(variants) == 4
    assert len(trades) == sum(variant["trades"] for variant in variants) > 0
    assert f"{variants[0]['net_return']:+.1%}" in run("backtest")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("pair", "AAA", "BBC"), "Did you mean BBB"),
        (("pair", "AAA", "BBB", "--notional", "nan"), "notional"),
        (("pairs", "--bars", "5"), "from 120"),
        (("pairs", "--until", "1999-01-01"), "before the first bar"),
        (("pairs", "--until", "soon"), "needs a time"),
        (("hedge", "NEW"), "cannot be hedged"),
        (("hedge", "--legs", "6"), "from 1 to 5"),
        (("hedge", "AAA", "--value", "nan"), "needs a number"),
        (("pair", "AAA", "BBB+AAA"), "AAA twice"),
        (("risk",), "no open position"),
        (("risk", "--what-if", "AAA"), "such as SOL:-10"),
        (("backtest", "--stop-z", "1"), "below the stop"),
        (("backtest", "--fee", "-1"), "fee must lie"),
        (("backtest", "--formation-bars", "5000"), "5,012 bars"),
    ],
)
def test_a_mistake_gets_one_plain_line(run, arguments, words):
    status, out, err = run(*arguments)
    assert status != 0
    assert not out
    assert words in err.splitlines()[-1]


def test_the_trades_never_replace_the_prices(run, tmp_path):
    before = (tmp_path / "prices.csv").read_bytes()
    status, _, err = run("backtest", "--trades", str(tmp_path / "prices.csv"))
    assert (status, (tmp_path / "prices.csv").read_bytes()) == (1, before)
    assert "overwritten" in err


def test_pair_and_pairs_give_one_status_spread_and_odds(run):
    rows = strict(run("pairs", "--json")[1])
    assert all((row["p_stop"] is None) == (abs(row["z"]) < 2) for row in rows)
    for row in (rows[0], max(rows, key=lambda row: abs(row["z"]))):
        report = strict(run("pair", row["a"], row["b"], "--json")[1])
        assert (report["status"], report["tradeable"]) == (row["status"], row["tradeable"])
        names = ("z", "hedge_ratio", "spread_sd", "coint_stat", "p_target", "p_stop")
        assert [report["spread"][name] for name in names] == pytest.approx([row[name] for name in names])
    assert "similar trades on hourly coins made" in " ".join(run("pair", row["a"], row["b"])[1].split())


@pytest.mark.parametrize(
    "options", [("--min-correlation", "0.5"), ("--linked",), ("--with", "bbb", "--rows", "1")]
)
def test_a_filter_leaves_the_planted_pair_as_it_was(run, options):
    assert strict(run("pairs", "--json", *options)[1]) == strict(run("pairs", "--json")[1])[:1]


def test_hedge_gives_weights_to_sell_for_one_asset_or_each(run):
    rows = {row["asset"]: row for row in strict(run("hedge", "--json", "--legs", "1")[1])}
    (short,) = strict(run("hedge", "aaa", "--json", "--legs", "1", "--value", "-500")[1])
    for row in (rows["AAA"], short):
        assert [(leg["asset"], leg["weight"]) for leg in row["legs"]] == [
            ("BBB", pytest.approx(1.2, abs=0.2))
        ]
    assert short["legs"][0]["quantity"] > 0
    assert "sell" in run("hedge", "AAA")[1]
    assert "BBB" not in run("hedge", "AAA", "--exclude", "bbb")[1]
    assert "BBB" in run("hedge")[1]


def test_risk_of_a_file_and_of_the_same_stored_book(run, frame, tmp_path):
    (tmp_path / "held.csv").write_text("Asset;Value\naaa;600,5\nAAA;399,5\nBBB;-1200\n")
    options = "--holdings", str(tmp_path / "held.csv"), "--track", str(tmp_path / "track.csv")
    report = strict(run("risk", "--json", *options, "--what-if", "bbb:-10%")[1])
    track = pd.read_csv(tmp_path / "track.csv")
    assert (list(track), len(track)) == (["time", "var_95"], len(frame))
    assert track.var_95.iloc[-1] == pytest.approx(report["var_95"])
    assert report["net"] == -200
    assert abs(report["what_if"][0]["profit"]) < 15
    legs = (f"--leg={name}:{value / frame[name].iloc[-1]}" for name, value in (("AAA", 1000), ("BBB", -1200)))
    assert run("positions", "add", *legs)[0] == 0
    stored = strict(run("risk", "--json")[1])
    assert (stored["var_95"], stored["positions"][0]["name"]) == (pytest.approx(report["var_95"]), "AAA/BBB")
    assert "One time in twenty" in run("risk")[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("asset,value\nAAA,\n", "Row 2"),
        ("asset,qty\nAAA,1\n", "asset and value"),
        ("asset,value\nAAB,1\n", "AAB"),
    ],
)
def test_a_bad_holdings_file_is_refused_with_its_cause(run, tmp_path, text, words):
    (tmp_path / "held.csv").write_text(text)
    status, _, err = run("risk", "--holdings", str(tmp_path / "held.csv"))
    assert status == 1
    assert words in err


def test_the_spelling_of_holdings_can_be_named_beside_any_source(tmp_path, capsys):
    (tmp_path / "held.csv").write_text("asset;value\nsimOak;1.500\n")
    command = ["risk", "--demo", "--json", "--holdings", str(tmp_path / "held.csv")]
    assert main(command) == 1
    assert "--decimal" in capsys.readouterr().err
    assert main([*command, "--decimal", ","]) == 0
    assert strict(capsys.readouterr().out)["net"] == 1500


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("hedge", "ETH", "--exclude", "ADA"), "Hedge of 10,000 in ETH"),
        (("backtest", "--reference", "ADA"), "3 assets"),
        (("backtest", "--pair", "ETH/USDT:USDT", "SOL-PERP"), "2 assets"),
    ],
)
def test_a_coin_that_an_option_names_need_not_be_on_the_watchlist(capsys, arguments, words):
    with LocalExchange(random_prices(600)) as exchange:
        source = ["--exchange", "binance", "--interval", "1h", "--history", "600", "--url", exchange.url]
        assert main([*arguments, *source, "--symbols", "ETH,SOL"]) == 0
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    ("names", "title"), [({"W003": "ETH"}, "ETH"), ({"W003": "ETH", "BBB": "BTC"}, "BTC")]
)
def test_the_table_of_hedges_names_the_benchmark_that_it_used(run, frame, tmp_path, names, title):
    frame.rename(columns=names).to_csv(tmp_path / "prices.csv")
    out = run("hedge")[1]
    assert f"No hedge {title} One leg" in " ".join(out.split())
    assert ("BTC itself is compared with ETH" in out) == (title == "BTC")
