import numpy as np
import pandas as pd
import pytest

from services.core.errors import UserError
from services.core.times import HOUR_MS
from services.sources.files.reader import read_files
from services.sources.spec import FileSource
from tests.services.sources.files.test_layouts import FIRST_MS, table

VOLUMES = {
    "named": ("Date,Close,Volume", "{date},{c},1500"),
    "in coins and in money": ("Date,Close,Volume USDT,Volume ABC,taker_buy_volume", "{date},{c},9,1500,7"),
    "abbreviated": ("Date;Price;Vol.", "{date};101,5;1,50K"),
    "single letters": ("t,o,h,l,c,v", "{ms},{o},{h},{l},{c},1500"),
    "no header": ("", "{ms},{o},{h},{l},{c},1500,{end},9"),
    "no header, with an average price": ("", "{s},{o},{h},{l},{c},{c},1500,9"),
    "long": ("date,symbol,close,volume", "{date},XYZ,{x},3", "{date},ABC,{c},1500"),
    "joined": ("Date,XYZ.Close,XYZ.Volume,ABC.Volume,ABC.Close", "{date},{x},3,1500,{c}"),
    "two levels": ("Price,Close,Close,Volume,Volume\nTicker,ABC,XYZ,XYZ,ABC", "{date},{c},{x},3,1500"),
}


@pytest.mark.parametrize("layout", VOLUMES)
def test_volume_travels_with_its_close(read, layout):
    prices = read(table(*VOLUMES[layout]))
    assert prices.volumes[:, prices.column("ABC")].tolist() == [1500] * 3


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("ABC.csv", "Date,Close", "{date},{c}"),
        ("ABC.csv", "Date,Close,Vol (USD)", "{date},{c},5"),
        ("ABC.csv", "Date,Close,tick_volume", "{date},{c},5"),
        ("ABC.csv", "Date,Close,Volume,Market Cap", "{date},{c},5,9"),
        ("ABC-USD.csv", "Date,Close,Volume", "{date},{c},5"),
        ("ABC.csv", "Date,Close,Volume", "{date},{c},heavy"),
    ],
)
def test_a_volume_that_may_not_count_coins_or_shares_is_unknown(read, name, header, row):
    assert read(table(header, row), name).volumes is None


def test_volume_is_unknown_only_where_a_file_lacks_it(read):
    prices = read(
        {
            "A-2024-01.csv": "Date,Close,Volume\n2024-01-31,2.5,0\n2024-01-30,1.5,7\n",
            "A-2024-02.csv": "Date,Close\n2024-02-01,3.5\n2024-02-02,4.5\n",
            "B.csv": "Date,Close\n2024-01-31,1\n2024-02-01,1\n",
        }
    )
    np.testing.assert_array_equal(prices.volumes.T, [[7, 0, np.nan, np.nan], [np.nan] * 4])


PRICES = table("time,ABC,XYZ", "{date},{c},{x}")
RATES = [0.0001, -0.0002, 0.0]


def payments(header, row):
    times = (FIRST_MS + 8 * HOUR_MS * np.arange(1, 4)).tolist()
    rows = [
        row.format(ms=ms + 3, rate=rate, pct=f"{rate:.4%}") for ms, rate in zip(times, RATES, strict=True)
    ]
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        (
            "XYZ-fundingRate-2024-01.csv",
            "calc_time,funding_interval_hours,last_funding_rate",
            "{ms},8,{rate}",
        ),
        ("reply.csv", "symbol,fundingTime,fundingRate,markPrice", "xyz,{ms},{rate},202.5"),
        ("funding.csv", "time,symbol,rate", "{ms},XYZ,{rate}"),
        ("funding.csv", "time,XYZ", "{ms},{rate}"),
        ("funding/XYZ.csv", "time,rate", "{ms},{rate}"),
        ("XYZ.csv", "Time,Funding Interval,Funding Rate", "{ms},8h,{pct}"),
    ],
)
def test_funding_files(read, notes, name, header, row):
    prices = read({"prices.csv": PRICES, name: payments(header, row)})
    assert (prices.assets, len(prices), notes) == (("ABC", "XYZ"), 3, [])
    times, rates = prices.funding.payments(1)
    assert ((times - FIRST_MS) / HOUR_MS).tolist() == [8, 16, 24]
    assert rates.tolist() == RATES and not len(prices.funding.payments(0)[0])


def test_prices_are_not_funding_for_their_files_name(read):
    assert read(PRICES, "funding_arb.csv").assets == ("ABC", "XYZ")
    assert read(table("time,close,funding_rate", "{date},{c},0.0001")).funding is None


def test_funding_that_cannot_be_used_is_named(read, notes):
    rates = payments("time,symbol,funding_rate", "{ms},XYZUSDT,{rate}")
    with pytest.raises(UserError, match="funding rates but no prices"):
        read(rates, "rates.csv")
    assert read({"prices.csv": PRICES}).funding is None
    assert "funding of XYZUSDT" in notes[0]
    with pytest.raises(UserError, match="% sign"):
        read({"rates.csv": payments("time,symbol,funding_rate", "{ms},XYZ,0.01")})


def test_real_perpetuals(shared_data):
    folder = shared_data / "perpetuals"
    prices = read_files(FileSource((str(folder),)))
    candles, funding = (pd.read_parquet(folder / f"{name}.parquet") for name in ("candles", "funding"))
    volumes = candles.pivot(index="time", columns="symbol", values="volume")
    np.testing.assert_array_equal(prices.volumes, volumes[list(prices.assets)])
    for asset, paid in funding.groupby("symbol"):
        assert prices.funding.payments(prices.column(asset))[1].tolist() == paid["rate"].tolist()
