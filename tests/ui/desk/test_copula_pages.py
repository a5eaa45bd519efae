import numpy as np
import pytest
from scipy import stats

from services.desk.dependence import chance_reach, running_sums
from tests.pair_markets import market_with_pair, with_closes
from tests.ui.driving import LEFT
from ui.base.tasks import Task
from ui.desk.pair import PairPanel


@pytest.fixture
def pair(show, session, wait):
    session.show_state(None)
    session.show_prices(with_closes(market_with_pair(0), lambda closes: closes[-20:-18, 0].fill(np.nan)))
    session.select_pair("AAA", "BBB")
    panel = show(PairPanel)
    panel.settle = lambda: wait(
        lambda: panel.tabs.pictures and not any(t.busy for t in panel.findChildren(Task))
    )
    panel.settle()
    return panel


def open_page(qtbot, pair, name):
    qtbot.mouseClick(next(tab for tab in pair.tabs.choice.buttons if tab.text() == name), LEFT)
    pair.settle()


@pytest.mark.parametrize("size", [(490, 500), (900, 450), (600, 1100)])
def test_both_axes_have_one_scale(pair, qtbot, size):
    pair.resize(*size)
    page = pair.tabs.copula
    for scale, comparison in (("returns", "fit"), ("uniform", "simulated"), ("normal", "windows")):
        page.scale.choose(scale)
        page.comparison.choose(comparison)
        pair.settle()
        for view in filter(lambda view: view.isVisible(), page.clouds):
            box = view.plot.getViewBox()
            across, up = box.viewPixelSize()
            assert across == pytest.approx(up) and box.width() == pytest.approx(box.height(), abs=3)


def test_then_and_now_share_one_full_sized_plot(pair):
    page, returns = pair.tabs.copula, pair.tabs.pictures.fit.returns
    view = page.clouds[0]
    size = view.plot.size()
    page.comparison.choose("windows")
    pair.settle()
    now = len(view.recent.data)
    assert view.plot.size() == size and 44 <= now <= 48 and len(view.older.data) == len(returns) - now
    assert np.isfinite(view.recent_contours.xData).sum() > 50
    for caption, part in ((page.caption, returns[:-now]), (page.recent_caption, returns[-now:])):
        assert f"tau {stats.kendalltau(*part.T).statistic:.2f}" in caption.text()
    page.comparison.choose("fit")
    pair.settle()
    assert not page.recent_caption.isVisible() and not len(view.recent_contours.xData)


def test_the_margins_show_their_parameters(pair, qtbot):
    open_page(qtbot, pair, "Margins")
    pair.tabs.margins.margin.choose("normal")
    pair.settle()
    returns = 100 * pair.tabs.pictures.fit.returns[:, 1]
    shown = pair.tabs.margins.legs[1].parameters.text().split()
    assert shown == ["loc", f"{returns.mean():.3g}%,", "scale", f"{returns.std():.3g}%"]


def test_the_probabilities_and_their_sum_stand_at_their_own_bars(pair, qtbot):
    fit, window, page = pair.tabs.pictures.fit, pair.tabs.pictures.window, pair.tabs.mispricing
    gaussian = next(each for each in fit.copulas if each.name == "Gaussian")
    pair.tabs.families.table.chosen.emit(gaussian)
    open_page(qtbot, pair, "Mispricing")
    rho, (a, b) = gaussian.parameters["rho"], stats.norm.ppf(fit.uniforms).T
    expected = stats.norm.cdf((a - rho * b) / np.sqrt(1 - rho**2))
    for bars in (48, 168):
        page.span.choose(bars)
        pair.settle()
        x, chances = page.chances[0].getData()
        np.testing.assert_allclose(chances, 100 * expected[-bars:], atol=1e-3)
        np.testing.assert_allclose(page.sums[0].yData, np.cumsum(expected[-bars:] - 0.5), atol=1e-3)
        np.testing.assert_array_equal(
            1_000 * x, window.times[np.isfinite(window.returns).all(axis=1)][-bars:]
        )
    assert page.chance_keys[0].text().endswith(f"AAA {expected[-1]:.1%}")


def test_chance_keeps_a_running_sum_within_its_band_19_times_in_20():
    sums = running_sums(np.random.default_rng(0).random((48, 20_000)))
    inside = (np.abs(sums) <= chance_reach(48)[:, None]).mean(axis=1)
    np.testing.assert_allclose(inside[5:], 0.95, atol=0.01)
