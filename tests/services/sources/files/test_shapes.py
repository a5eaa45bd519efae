"""Fields never become assets, whatever they are called, and assets are not taken for fields."""

import numpy as np
import pandas as pd
import pytest

from services.core.errors import UserError


def candles(seed, bars, gap=0.0):
    """`gap` is the size of the move between bars, as a share of that within one."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 0.003, (bars, 12))
    steps[:, 0] *= gap * np.sqrt(12)
    paths = 100 * np.exp(steps.cumsum().reshape(bars, 12))
    fields = {"o": paths[:, 0], "h": paths.max(1), "l": paths.min(1), "c": paths[:, -1]}
    return pd.DataFrame(fields | {"v": rng.lognormal(9, 0.5, bars)}, pd.date_range("2024", periods=bars))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("order", "bars", "gap"),
    [
        ("ohlcv", 8, 0),
        ("ohlcv", 60, 0.7),
        ("cohl", 60, 0.7),
        ("lhoc", 8, 0),
        ("hlc", 60, 0),
        ("cvohl", 60, 0),
    ],
)
def test_candles_under_unknown_names_ask_for_the_close(read, seed, order, bars, gap):
    table = candles(seed, bars, gap)[list(order)].rename(columns=lambda field: f"kenttä {ord(field)}")
    text = table[:: 1 if seed % 2 else -1].to_csv(index_label="päivä")
    with pytest.raises(UserError, match="--price-column"):
        read(text)
    prices = read(text, price_column="kenttä 99")
    assert prices.assets == ("ABC",)
    np.testing.assert_array_equal(prices.closes[:, 0], table["kenttä 99"])


def test_a_volume_under_an_unknown_name_is_no_asset(read, notes):
    table = candles(0, 60)[["c", "v"]].set_axis(["Nokia", "vaihto"], axis=1)
    assert read(table.to_csv()).assets == ("Nokia",)
    assert "vaihto, which moves like a volume" in notes[0]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("size", [0.002, 0.05])
def test_related_assets_that_start_at_one_price_stay_assets(read, notes, seed, size):
    shocks = np.random.default_rng(seed).normal(0, size, (200, 41))
    closes = 100 * np.exp((2 * shocks[:, :1] + shocks[:, 1:]).cumsum(0))
    table = pd.DataFrame(closes, pd.date_range("2024", periods=200)).add_prefix("fund ")
    assert (read(table.to_csv()).assets, notes) == (tuple(table), [])
