from dataclasses import replace

import numpy as np
import pytest

from services.core.funding import Funding
from services.core.prices import Prices
from services.core.times import HOUR_MS

HOURS = np.array([100, 101, 102, 105, 106])
ASSETS = ("A", "B", "C")
PAYMENTS = {
    "A": (np.array([104, 101, 101, 107]) * HOUR_MS + [3, 0, 12, -1], np.array([0.02, 0.01, 0.01, -0.04])),
    "C": (np.array([104, 105, 106]) * HOUR_MS, np.array([0.1, 0.2, 0.3])),
}
CLOSES = np.arange(1.0, 16).reshape(5, 3)
PRICES = Prices(HOURS * HOUR_MS, ASSETS, CLOSES, HOUR_MS, 10 * CLOSES, Funding.of(PAYMENTS, ASSETS))


def test_a_payment_belongs_to_the_first_bar_that_closes_at_or_after_it():
    expected = [[0.01, 0, 0, 0.02, -0.04], [np.nan] * 5, [0, 0, 0, 0.6, 0]]
    np.testing.assert_allclose(PRICES.funding_per_bar().T, expected)


@pytest.mark.parametrize("cut", range(6))
def test_two_slices_share_out_the_payments(cut):
    early, late = PRICES[:cut], PRICES[cut:]
    assert [*early.funding.times, *late.funding.times] == [*PRICES.funding.times]
    assert all(early.funding.times <= early.times[-1:] + HOUR_MS) if cut else not len(early.funding.times)
    np.testing.assert_array_equal(late.volumes, 10 * late.closes)


def test_selecting_carries_every_field_and_leaves_an_unknown_asset_empty():
    chosen = PRICES.select(["C", "Z", "A"])
    for field in (lambda p: p.closes, lambda p: p.volumes, Prices.funding_per_bar):
        np.testing.assert_array_equal(field(chosen)[:, [0, 2]], field(PRICES)[:, [2, 0]])
        assert np.isnan(field(chosen)[:, 1]).all()


def test_funding_is_unknown_long_before_and_after_its_record():
    for shift in (-50, 50):
        assert np.isnan(replace(PRICES, times=(HOURS + shift) * HOUR_MS).funding_per_bar()).all()
