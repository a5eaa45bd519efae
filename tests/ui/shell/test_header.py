import numpy as np
import pytest

from services.core.errors import UserError
from services.core.prices import Prices
from ui.shell.header import countdown, find_assets

NAMES = ("ETH", "ETHW", "SOL", "BTC/USDT", "ADA/USDT", "Brent Oil")
PRICES = Prices(np.zeros(0, np.int64), NAMES, np.zeros((0, len(NAMES))), 1)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("eth", ["ETH"]),
        ("brent oil", ["Brent Oil"]),
        ("btc/usdt", ["BTC/USDT"]),
        ("sol/eth", ["SOL", "ETH"]),
        ("sol / ethw", ["SOL", "ETHW"]),
        ("btc/ada", ["BTC/USDT", "ADA/USDT"]),
        ("BTC/USDT, ADA/USDT", ["BTC/USDT", "ADA/USDT"]),
    ],
)
def test_find_takes_a_name_or_a_pair_as_traders_type_them(typed, found):
    assert find_assets(PRICES, typed) == found


@pytest.mark.parametrize("typed", ["sool", "eth/sool"])
def test_find_suggests_what_was_meant(typed):
    with pytest.raises(UserError, match="Did you mean SOL"):
        find_assets(PRICES, typed)


def test_countdown():
    assert [countdown(seconds) for seconds in (-1, 0.2, 160.5, 3_699.5)] == [
        "due",
        "in 0:01",
        "in 2:41",
        "in 1:01:40",
    ]
