from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.covariance import graphical_lasso as sklearn_lasso

from models.divergence import conditional_kl
from services.core.settings import Settings
from services.core.warm_up import WARM_UP_BARS
from services.engine.engine import Engine
from services.engine.history import Standing
from services.engine.views import asset_path, latest_network, preview_alerts, view_at
from services.wording.alerts import reason
from tests.markets import decoupled, prices_from, sector_returns


def run(prices, settings=None, step=None, **options):
    engine, step = (
        Engine(prices.assets, prices.interval_ms, settings or Settings(), **options),
        step or len(prices),
    )
    alerts = [
        alert for first in range(0, len(prices), step) for alert in engine.advance(prices[first:][:step])
    ]
    return engine, alerts


def assert_same(history, other):
    for name, table in history.tables().items():
        assert np.array_equal(table, other.tables()[name], equal_nan=True), name


@pytest.fixture(scope="module")
def prices():
    """Two breaks, holes, a redenomination, and bad closes that end the runs which the tests cut."""
    prices = prices_from(decoupled(decoupled(sector_returns(1_100), 4, 500), 7, 900))
    closes = prices.closes.copy()
    closes[300:340, 1], closes[::17, 2] = np.nan, np.nan
    closes[600:, 9] *= 1_000
    closes[[199, 479, 529, 700], [3, 5, 6, 3]] *= 0.5, 10, 1.3, 0.01
    return replace(prices, closes=closes)


@pytest.fixture(scope="module")
def whole(prices):
    engine, alerts = run(prices)
    assert {"break", "resolved", "data"} <= {alert.kind for alert in alerts}
    return engine.snapshot(), alerts


@pytest.mark.parametrize(("step", "threads"), [(1, 1), (37, 1), (500, 3)])
def test_batching_and_threads_change_nothing(prices, whole, step, threads):
    engine, alerts = run(prices, step=step, threads=threads)
    assert alerts == whole[1]
    assert_same(engine.snapshot().history, whole[0].history)


@pytest.mark.parametrize("bars", [200, 515, 910])
def test_cutting_the_history_short_changes_nothing_earlier(prices, whole, bars):
    engine, alerts = run(prices[:bars])
    assert alerts == [alert for alert in whole[1] if alert.time_ms < prices.times[bars]]
    assert_same(engine.snapshot().history, whole[0].history[:bars])


def test_reordering_and_rescaling_change_nothing(prices, whole):
    order = np.random.default_rng(0).permutation(len(prices.assets))
    closes = (prices.closes * 3.7 ** np.arange(-6, 6))[:, order]
    engine, alerts = run(
        replace(prices, assets=tuple(prices.assets[column] for column in order), closes=closes)
    )
    assert [(alert.key, reason(alert)) for alert in alerts] == [(each.key, reason(each)) for each in whole[1]]
    assert engine.snapshot().history.score == pytest.approx(whole[0].history.score, abs=1e-3, nan_ok=True)


def test_keeping_fewer_bars_changes_no_result(prices, whole):
    settings = Settings(reference_bars=200)
    (short, alerts), (long, expected) = run(prices, settings, keep_bars=1), run(prices, settings)
    kept = short.snapshot().history
    assert alerts == expected
    assert len(kept) < len(prices) / 2
    assert_same(kept, long.snapshot().history[-len(kept) :])


@pytest.mark.parametrize(("saved_at", "damage"), [(530, False), (480, False), (100, False), (530, True)])
def test_a_resumed_engine_goes_on_as_an_unbroken_one(prices, whole, saved_at, damage):
    saved, replayed = run(prices[:saved_at])[0].save(), []
    engine = Engine.resume(
        Settings(),
        whole[0].history[:540],
        saved[:99] if damage else saved,
        5_000,
        lambda *_: replayed.append(1),
    )
    assert engine.advance(prices[540:]) == [alert for alert in whole[1] if alert.time_ms >= prices.times[540]]
    assert_same(engine.snapshot().history, whole[0].history)
    assert len(replayed) == -(-(540 - (0 if damage else saved_at)) // 24)


@pytest.mark.parametrize("kind", ["normal-scores", "pearson"])
def test_the_score_agrees_with_the_textbook_recipe(kind):
    returns = decoupled(sector_returns(865), 4, 810, 55)
    fits = []
    for window in (returns[-768:-48], returns[-48:]):
        values = (
            window
            if kind == "pearson"
            else stats.norm.ppf(stats.rankdata(window, axis=0) / (len(window) + 1))
        )
        fits.append(sklearn_lasso(np.corrcoef(values.T), 0.3, tol=1e-8, enet_tol=1e-12, max_iter=1_000)[1])
    expected = np.maximum(conditional_kl(*fits), conditional_kl(*fits[::-1]))
    view = run(prices_from(returns), Settings(correlation=kind))[0].snapshot().view
    assert view.score == pytest.approx(expected, abs=1e-3)
    assert view.score.argmax() == 4
    assert view.links_after[4] < view.links_before[4]


def test_scores_and_evidence_begin_early(whole):
    history = whole[0].history
    assert np.isfinite(history.score[:, 0]).argmax() == WARM_UP_BARS
    assert np.isfinite(history.evidence[:, 0]).argmax() < 300


def test_an_asset_without_data_sits_out_visibly_and_rejoins(whole):
    history = whole[0].history
    assert np.isnan(history.score[300:341, 1]).all()
    assert np.isfinite(history.score[WARM_UP_BARS:, 0]).all()
    assert history.standing[[320, 345, 400], 1].tolist() == [
        Standing.MISSING,
        Standing.WARMING_UP,
        Standing.SCORED,
    ]
    assert history.standing[[600, 650, 900], 9].tolist() == [
        Standing.NEW_SERIES,
        Standing.WARMING_UP,
        Standing.SCORED,
    ]


def test_a_snapshot_is_frozen(prices):
    engine = run(prices[:300])[0]
    snapshot = engine.snapshot()
    scores = snapshot.history.score.copy()
    engine.advance(prices[300:])
    assert np.array_equal(snapshot.history.score, scores, equal_nan=True)
    assert not snapshot.history.score.flags.writeable
    with pytest.raises(ValueError, match="order"):
        engine.advance(prices[-1:])


def test_a_past_view_is_what_was_live_then(prices, whole):
    live, past = run(prices[:650])[0].snapshot().view, view_at(whole[0], 649)
    assert past.score == pytest.approx(live.score, abs=1e-3, nan_ok=True)
    assert past.recent.partial == pytest.approx(live.recent.partial, abs=1e-3)
    assert view_at(whole[0], 10) is None


def test_a_pinned_reference_does_not_forget():
    prices = prices_from(decoupled(sector_returns(1_000), 4, 400, 600))
    rolling = Settings(reference_bars=200)
    pinned = replace(rolling, pinned_ms=(int(prices.times[50]), int(prices.times[350])))
    forgetful, mindful = (run(prices, settings)[0].snapshot() for settings in (rolling, pinned))
    assert mindful.view.score[4] > 5 * forgetful.view.score[4]
    assert (mindful.view.reference.first_ms, mindful.view.reference.last_ms) == pinned.pinned_ms
    assert_same(mindful.history[:351], forgetful.history[:351])


def test_a_pin_outside_the_history_is_reported_once():
    alerts = run(prices_from(sector_returns(400)), Settings(pinned_ms=(1, 2)))[1]
    assert sum("pinned" in reason(alert) for alert in alerts) == 1


def test_the_preview_is_what_that_budget_raises():
    def raised(alerts):
        return [
            (a.time_ms, a.kind, a.asset, a.severity) for a in alerts if a.kind in ("break", "risk", "market")
        ]

    prices = prices_from(decoupled(decoupled(sector_returns(1_100), 4, 500), 7, 900))
    history = run(prices, kl_scores=False)[0].snapshot().history
    for budget in (0.05, 8.0):
        expected = raised(run(prices, Settings(alerts_per_day=budget), kl_scores=False)[1])
        assert raised(preview_alerts(history, budget)) == expected != []


def test_the_paths_meet_at_the_onset_and_show_nothing_later(prices, whole):
    path = asset_path(whole[0].history, "A04", prices.times[500], prices.times[530])
    assert path.times[-1] == prices.times[530]
    assert path.actual[47] == path.predicted[47] == 0
    assert path.actual[-1] == pytest.approx(np.log(prices.closes[530, 4] / prices.closes[499, 4]), abs=1e-6)


def test_the_latest_network_finds_the_sectors():
    partial = latest_network(prices_from(sector_returns()), Settings()).partial
    assert (partial.argmax(axis=1) // 3 == np.arange(12) // 3).all()


def test_scores_and_evidence_are_those_of_the_first_release():
    history = run(prices_from(decoupled(sector_returns(600), 4, 500)))[0].snapshot().history
    scores = np.array([[0.0051, 0.0266], [0.0176, 0.3433], [0.0221, 0.5079]])
    evidence = np.array([[-5.725, -3.882], [-6.326, 3.546], [-7.459, 8.0]])
    assert history.score[[200, 520, 560]][:, [0, 4]] == pytest.approx(scores, abs=1e-3)
    assert history.evidence[[200, 510, 520]][:, [0, 4]] == pytest.approx(evidence, abs=0.02)


def test_the_alarm_needs_no_kl_scores(prices, whole):
    engine, alerts = run(prices, kl_scores=False)
    assert alerts == whole[1]
    assert np.isnan(engine.snapshot().history.score).all()


def test_deferred_scores_reach_their_rows_after_the_oldest_have_gone(prices):
    settings = Settings(reference_bars=200)
    engine = run(prices[:400], settings, keep_bars=1, kl_scores=False)[0]
    engine.backfill()
    engine.advance(prices[400:750])
    engine.advance(prices[750:760])
    while engine.backfill() is not None:
        pass
    kept, expected = engine.snapshot().history, run(prices[:760], settings)[0].snapshot().history
    assert 200 < kept.number[0] < 380
    np.testing.assert_array_equal(kept.score, expected.score[-len(kept) :])


def test_volumes_are_recorded_beside_the_closes(prices):
    volumes = np.arange(prices.closes.size, dtype=float).reshape(prices.closes.shape)
    reversed_prices = replace(prices, volumes=volumes).select(prices.assets[::-1])
    assert np.array_equal(run(reversed_prices[:50])[0].snapshot().history.prices.volumes, volumes[:50])
