import numpy as np
import pytest

from services.book.bars import BookBars
from services.book.recording import new_watch, risk_limit
from services.book.watches import WatchFollower
from services.core.book import Measure, WatchState
from services.desk.risk import RiskModel
from services.wording.alerts import reason
from tests.pair_markets import market_with_pair, with_closes
from tests.services.monitor.helpers import market, unbroken


def follow(prices, first, measure, assets, level=None, above=True, history=None, times=1):
    watch = new_watch(prices[:first], measure, assets, level, above)
    state = WatchState(watch.name, watch.since_ms, watch.since_ms)
    follower = WatchFollower(BookBars(prices, int(prices.times[-1])), history)
    return [alert for _ in range(times) for alert in follower.follow(watch, state)]


@pytest.mark.parametrize(
    ("assets", "above"), [(["SOL"], True), (["SOL", "BTC"], True), (["BTC", "SOL"], False)]
)
def test_a_price_or_a_ratio_alerts_at_the_first_close_past_its_level(assets, above):
    prices = market(480)
    values = np.divide.reduce(prices.select(assets).closes, axis=1)
    level = float(values[440] * (1.3 if above else 0.7))
    (alert,) = follow(
        prices, 441, Measure.PRICE if len(assets) == 1 else Measure.RATIO, assets, level, above, times=2
    )
    bar = 441 + np.argmax(values[441:] >= level if above else values[441:] <= level)
    assert (alert.time_ms, alert.event.value, alert.held) == (prices.times[bar], values[bar], False)


def test_a_bad_close_passes_no_level():
    prices = with_closes(market(300), lambda closes: closes[280].__imul__(10))
    assert follow(prices, 270, Measure.PRICE, ["SOL"], 3 * prices.closes[269, 0]) == []


def test_a_kl_score_alerts_and_an_asset_off_the_watchlist_is_told_once():
    prices = market(480)
    history, _ = unbroken(prices)
    scores = history.score[441:, history.assets.index("SOL")]
    level = float(scores.max() + scores[0]) / 2
    alert = follow(prices, 441, Measure.KL_SCORE, ["SOL"], level, history=history)[0]
    assert alert.time_ms == prices.times[441 + np.argmax(scores >= level)]
    (idle,) = follow(prices, 441, Measure.KL_SCORE, ["NEAR"], level, history=history, times=2)
    assert "the watchlist lacks NEAR" in reason(idle)


def test_a_pair_that_becomes_stretched_or_tradeable_alerts():
    prices = with_closes(market_with_pair(0)[:900], lambda c: c[-12:, 0].__imul__(1 + 0.003 * np.arange(12)))
    alert = follow(prices, 892, Measure.STRETCHED, ["AAA", "BBB"])[0]
    assert alert.event.value >= 2 and "has become stretched" in reason(alert)
    history, _ = unbroken(prices[:880])
    assert len(follow(prices[:880], 879, Measure.TRADEABLE, ["BBB", "AAA"], history=history)) == 1
    assert follow(prices[:880], 879, Measure.TRADEABLE, ["W000", "W001"], history=history) == []


def test_a_risk_limit_is_held_against_the_figure_of_the_whole_watchlist():
    prices, values, watch = market(480), {"SOL": 1_000.0, "BTC": -500.0}, risk_limit(1)
    history, _ = unbroken(prices)
    state, held = WatchState(watch.name, 0, 0), BookBars(prices.select(list(values)), int(prices.times[-1]))
    (alert,) = [
        alert
        for scored in (None, history[:-1], history)
        for alert in WatchFollower(held, scored, values).follow(watch, state)
    ]
    assert alert.event.value == pytest.approx(RiskModel(prices).assess({"all": values}).value_at_risk)
