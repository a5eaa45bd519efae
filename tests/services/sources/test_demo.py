import tracemalloc
from itertools import islice

import numpy as np
import pytest
from scipy.stats import kurtosis
from statsmodels.tsa.stattools import coint

from main import main
from services.core.alerts import Kind
from services.core.settings import Settings
from services.engine.engine import Engine
from services.sources import demo
from services.sources.replay import BARS_PER_SECOND
from services.sources.spec import DemoSource, ExchangeSource, FileSource, title


@pytest.fixture(scope="module")
def prices():
    return demo.demo_prices()


@pytest.fixture(scope="module")
def calm(prices):
    """The returns of the assets that the script leaves alone."""
    return np.diff(np.log(prices.closes[:, [prices.column(a) for a, _ in demo.PAIRS]]), axis=0)


@pytest.fixture(scope="module")
def alerts(prices):
    return Engine(prices.assets, prices.interval_ms, Settings()).advance(prices)


def test_it_is_the_same_on_every_run_and_at_any_length(prices):
    np.testing.assert_array_equal(demo.demo_prices(1_001).closes, prices.closes[:1_001])
    assert set(np.diff(prices.times)) == {prices.interval_ms}


@pytest.mark.parametrize("command", [["prices"], ["pairs", "--json"]])
def test_it_says_that_it_is_simulated(command, prices, capsys):
    assert main([*command, "--demo"]) == 0
    assert "simulated" in capsys.readouterr().err
    assert "simulated" in title(DemoSource())
    assert all(asset.startswith("sim") for asset in prices.assets)


def test_titles_name_the_source_but_no_password():
    assert title(FileSource(("a/one.csv", "two.csv"))) == "one.csv and 1 more"
    mirror = ExchangeSource("okx", url="https://me:secret@mirror.example/")
    assert title(mirror) == "okx spot 5m, top 30, through mirror.example"


def test_tails_are_heavy_and_volatility_clusters(calm):
    for returns in calm.T:
        assert kurtosis(returns) > 2
        assert np.corrcoef(abs(returns[1:]), abs(returns[:-1]))[0, 1] > 0.1


def test_sectors_move_together(prices):
    early = prices[: 8 * demo.EPISODE_BARS]
    correlation = np.corrcoef(np.diff(np.log(early.closes), axis=0).T)
    oak, ash, owl = map(prices.column, ("simOak", "simAsh", "simOwl"))
    assert correlation[oak, ash] > correlation[oak, owl] + 0.1 > 0.4


@pytest.mark.parametrize("pair", demo.PAIRS)
def test_its_pairs_are_cointegrated(prices, pair):
    a, b = (np.log(prices.closes[-1_000:, prices.column(name)]) for name in pair)
    assert coint(a, b, maxlag=1)[1] < 1e-3


def test_it_plays_on_in_flat_memory():
    episodes = demo.episodes()
    next(episodes)
    tracemalloc.start()
    for episode in islice(episodes, 350):
        assert 1e-4 < np.nanmin(episode.closes) < np.nanmax(episode.closes) < 1e8
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500_000


def test_a_break_is_found_within_seconds_of_launch(alerts):
    event = demo.scripted(demo.PAST_EPISODES)
    bars = [
        (alert.time_ms - event.time_ms) / demo.INTERVAL_MS
        for alert in alerts
        if alert.kind is Kind.BREAK and alert.asset == event.asset
    ]
    assert any(0 <= bar <= 3 * BARS_PER_SECOND for bar in bars)


def test_it_shows_every_kind_of_market_alert(alerts):
    assert {alert.kind for alert in alerts} == set(Kind) - {Kind.PAIR}
