import json

import pytest

from main import main
from services.book.risk import with_held
from services.desk.risk import RiskModel
from tests.local_exchange import LocalExchange
from tests.pair_markets import sector_market


def test_held_assets_and_their_newer_bars_join_the_watchlist():
    prices = sector_market(0)
    joined = with_held(prices[:-1].select(["A0", "A1"]), prices[-300:].select(["A1", "B0"]))
    assert (joined.assets, len(joined)) == (("A0", "A1", "B0"), 1500)
    assert joined.closes[:, 1].tolist() == prices.closes[:, 1].tolist()
    assert (joined.closes > 0).sum(axis=0).tolist() == [1499, 1500, 300]


def test_a_coin_off_the_watchlist_counts_in_the_stored_books_risk(capsys):
    prices = sector_market(0)
    with LocalExchange(prices, closed_bars=1400) as server:
        source = [
            "--exchange",
            "binance",
            "--interval",
            "1h",
            "--url",
            server.url,
            "--symbols",
            "A0,A1,A2,BTC",
        ]
        assert main(["positions", "add", "--leg", "A0:10", "--leg", "B0:-10", *source]) == 0
        capsys.readouterr()
        assert main(["risk", "--json", *source]) == 0
    report = json.loads(capsys.readouterr().out)
    values = {"A0": 10 * prices.closes[1399, 0], "B0": -10 * prices.closes[1399, 4]}
    assert (report["not_counted"], report["net"]) == ([], pytest.approx(sum(values.values()), rel=1e-4))
    assert report["var_95"] == pytest.approx(
        RiskModel(prices[:1400]).track(values).value_at_risk[-1], rel=0.15
    )
