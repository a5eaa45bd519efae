import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from services.engine.history import blank_history
from ui.base.scales import SCALES
from ui.heatmap.raster import rasterise
from ui.heatmap.viewport import FIRST_BARS, Viewport

BAR_MS = 1_000
EVIDENCE = SCALES["Evidence"]


def calm(bar_numbers, assets):
    history = blank_history(tuple(map(str, range(assets))), BAR_MS, len(bar_numbers))
    history.times[:], history.alarm[:] = np.array(bar_numbers) * BAR_MS, 0
    return history


@given(st.integers(0, 4_999), st.integers(0, 59), st.integers(20, 7_000), st.integers(5, 80))
def test_a_one_bar_spike_survives_any_zoom_in_its_own_place(bar, asset, width, height):
    history = calm(range(5_000), 60)
    history.alarm[bar, asset] = 2
    shares = rasterise(
        history, history.times, EVIDENCE, np.arange(60), np.linspace(0, 5_000 * BAR_MS, width + 1), height
    )
    rows, columns = np.nonzero(shares == 1)
    assert len(columns) and (np.abs(columns + 0.5 - (bar + 0.5) * width / 5_000) <= 1.5).all()
    assert (np.abs(rows - asset * len(shares) / 60) <= 1).all()


def test_outages_and_unscored_bars_are_missing_not_calm():
    history = calm([0, 1, 4], 1)
    history.alarm[1] = np.nan
    shares = rasterise(history, history.times, EVIDENCE, np.arange(1), np.arange(-1, 6.1, 0.5) * BAR_MS, 10)
    np.testing.assert_array_equal(shares[0], np.repeat([np.nan, 0, np.nan, np.nan, np.nan, 0, np.nan], 2))


def test_a_missing_asset_hides_a_calm_one_but_no_break():
    history = calm([0, 1], 2)
    history.alarm[:] = [[np.nan, 0], [np.nan, 1]]
    shares = rasterise(history, history.times, EVIDENCE, np.arange(2), np.arange(3.0) * BAR_MS, 1)
    np.testing.assert_array_equal(shares, [[np.nan, 0.5]])


def test_the_kl_scale_is_fixed_against_the_usual_score():
    history = calm([0, 1, 2], 1)
    history.score[:, 0], history.usual_score[:, 0] = [0.1, 0.8, 0.16], [0.2, 0.2, 0.01]
    shares = rasterise(history, history.times, SCALES["KL score"], np.arange(1), np.arange(4.0) * BAR_MS, 10)
    np.testing.assert_allclose(shares, [[0, 0.5, 1]], atol=1e-6)


def test_the_viewport_follows_new_bars_until_it_is_panned_away():
    times, viewport = np.arange(1_000) * BAR_MS, Viewport()
    viewport.reset(times[:10], BAR_MS, 5)
    viewport.extend(times[:800], BAR_MS, follow=True)
    assert (viewport.time.end, viewport.time.length) == (800 * BAR_MS, FIRST_BARS * BAR_MS)
    viewport.time.move(100 * BAR_MS)
    viewport.extend(times, BAR_MS, follow=True)
    assert viewport.time.start == 100 * BAR_MS
