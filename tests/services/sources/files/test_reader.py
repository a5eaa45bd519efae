"""Formats, folders, intervals and limits."""

import errno
import gzip
import io
import os
import zipfile
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from services.core import limits
from services.core.errors import UserError
from services.core.logs import explain
from services.core.times import DAY_MS, HOUR_MS, WEEK_MS
from services.sources.files import documents
from services.sources.files.reader import read_files
from services.sources.spec import FileSource


def frame(times, assets=("close",), seed=0):
    closes = 100 * np.exp(np.random.default_rng(seed).normal(0, 0.01, (len(times), len(assets))).cumsum(0))
    return pd.DataFrame(closes, pd.DatetimeIndex(times, name="time"), list(assets))


def bars(step="h", start="2024-01-01", count=60, **options):
    return frame(pd.date_range(start, periods=count, freq=step, **options)).to_csv()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def saved(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


WRITERS = {
    "parquet": lambda table: table.tz_localize("UTC").tz_convert("Asia/Tokyo").to_parquet(),
    "feather": lambda table: saved(table.reset_index().to_feather),
    "xlsx": lambda table: saved(table.to_excel),
    "csv.gz": lambda table: gzip.compress(table.to_csv().encode()),
    "zip": lambda table: zipped({"inner.csv": table.to_csv(), "__MACOSX/._inner.csv": "junk"}),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_formats(read, suffix):
    table = frame(pd.date_range("2024-01-01", periods=50, freq="h"), ["B", "A", "LATE"]).round(3)
    table.iloc[:40, 2] = np.nan
    prices = read(WRITERS[suffix](table), f"all.{suffix}")
    assert prices.assets == ("B", "A", "LATE")
    assert prices.times.tolist() == table.index.as_unit("ms").asi8.tolist()
    np.testing.assert_array_equal(prices.closes, table.to_numpy())


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_cut_download_is_refused(read, suffix):
    data = WRITERS[suffix](frame(pd.date_range("2024-01-01", periods=50)))
    with pytest.raises(UserError, match="damaged"):
        read(data[: len(data) // 2], f"all.{suffix}")


def test_a_workbook_with_a_sheet_for_each_asset(read, notes):
    def write(content):
        with pd.ExcelWriter(content) as book:
            pd.DataFrame({"Notes": ["from my broker"]}).to_excel(book, sheet_name="Read me")
            for name in ("BTC", "ETH"):
                frame(pd.date_range("2024-01-01", periods=5)).to_excel(book, sheet_name=name)

    assert read(saved(write), "book.xlsx").assets == ("BTC", "ETH")
    assert "Read me" in notes[0]


def test_monthly_archives_join_into_one_series_for_each_asset(read, notes):
    files = {"notes.pdf": "", "README.txt": "From the exchange.\nSaved in 2024."}
    for asset in ("BTCUSDT", "ETHUSDT"):
        for month, days in (("2024-01", 31), ("2024-02", 29)):
            name = f"{asset}-1d-{month}"
            files[f"{asset}/{name}.zip"] = zipped({f"{name}.csv": bars("D", month, days)})
            files[f"{asset}/{name}.zip.CHECKSUM"] = "abc"
    prices = read(files)
    assert (prices.assets, len(prices)) == (("BTCUSDT", "ETHUSDT"), 60)
    assert not np.isnan(prices.closes).any()
    assert len(notes) == 2 and "notes.pdf" in notes[0] and "README.txt" in notes[1]


@pytest.mark.parametrize(
    ("name", "asset"),
    [
        ("BTC_USDT-1h.json", "BTC_USDT"), ("XBTUSD_60.csv", "XBTUSD"), ("EURUSD60.csv", "EURUSD"),
        ("EURUSD_H1_202401010000_202401031100.csv", "EURUSD"), ("NASDAQ_AAPL, 60.csv", "NASDAQ_AAPL"),
        ("Gold Historical Data (2).csv", "Gold"), ("AAPL_jan_2024.csv", "AAPL"), ("2024-01_SOL.csv", "SOL"),
        ("prices_SOL.csv", "SOL"), ("SOL/2024-01.csv", "SOL"), ("symbol=SOL/part-0.csv", "SOL"),
        ("7203.T.csv", "7203.T"), ("SPX_500.csv", "SPX_500"), ("stock_2002.csv", "stock_2002"),
        ("3M.csv", "3M"), ("SOL/1h.csv", "SOL"),
        ("BRK-B.csv", "BRK-B"), ("1INCH.csv", "1INCH"), ("coin_1.csv", "coin_1"), ("DATA.csv", "DATA"),
        ("DATA-USD.csv", "DATA-USD"), ("RY.TO.csv", "RY.TO"), ("0001.csv", "0001"), ("7.csv", "7"),
        ("NASDAQ_MAR.csv", "NASDAQ_MAR"), ("BINANCE_DATA.csv", "BINANCE_DATA"), ("SGX_D05.csv", "SGX_D05"),
    ],
)  # fmt: skip
def test_names_from_files(read, name, asset):
    assert read(bars(), name).assets == (asset,)


def test_overlapping_files_must_agree(read):
    assert len(read({"A.csv": bars(), "A (1).csv": bars(count=80)})) == 80
    with pytest.raises(UserError, match=r"A\.csv.*has two prices"):
        read({"futures/A.csv": bars(start="2024-01-02")})


def test_a_revised_row_wins_aloud(read, notes):
    prices = read(bars(count=200) + "2024-01-01 00:00:00,77.5\n")
    assert (len(prices), prices.closes[0, 0]) == (200, 77.5)
    assert "two prices at 2024-01-01T00:00" in notes[0]


def sessions(clocks, zone="America/New_York"):
    days = pd.bdate_range("2024-02-15", "2024-03-20")
    return pd.DatetimeIndex([f"{day:%F} {clock}" for day in days for clock in clocks]).tz_localize(zone)


@pytest.mark.parametrize(
    ("times", "interval_ms"),
    [
        (sessions(["00:00"]), DAY_MS),
        (sessions([f"{hour}:30" for hour in range(9, 16)]), HOUR_MS),
        (sessions(["9:30", "13:30"]), 4 * HOUR_MS),
        (sessions(["9:30", *(f"{hour}:00" for hour in range(10, 16))]), HOUR_MS),
        (sessions(["9:00", "10:00", "11:00", "12:30", "13:30", "14:30"], "Asia/Tokyo"), HOUR_MS),
        (pd.date_range("2024-01-01", periods=60, freq="W", tz="Europe/London"), WEEK_MS),
        (pd.date_range("2020-01-01", periods=60, freq="MS"), 30 * DAY_MS),
        (pd.date_range("2020-01-01", periods=60, freq="BME"), 30 * DAY_MS),
    ],
)
def test_sessions_and_calendars_keep_every_row(read, notes, times, interval_ms):
    prices = read({"A.csv": frame(times).to_csv(), "B.csv": frame(times[5:]).to_csv()})
    assert (prices.interval_ms, len(prices), notes) == (interval_ms, len(times), [])


def test_a_thin_market_is_no_other_interval(read):
    times = pd.date_range("2024-01-01", periods=2_000, freq="h")
    rng = np.random.default_rng(1)
    thin = {
        f"T{n}.csv": frame(times[rng.random(2_000) < share]).to_csv()
        for n, share in enumerate([0.004, 0.02, 0.3])
    }
    assert read({"A.csv": frame(times).to_csv(), **thin}).interval_ms == HOUR_MS


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"A.csv": bars("h"), "B.csv": bars("D")}, r"B\.csv has 1d bars, but those of A in .* are 1h"),
        ({"A.csv": bars("h", count=3), "B.csv": bars("D")}, "has 1h bars"),
        ({"A-1h.csv": bars("h"), "A-4h.csv": bars("4h", "2023-01-01")}, "4h bars"),
        ({"A.csv": bars("B"), "B.csv": bars("W")}, "1w bars"),
        ({"A.csv": bars("D", count=20) + bars("h", "2024-02-01")}, "1d bars from 2024-01-01"),
        ({"A.csv": bars("h"), "B.csv": bars("h", "2024-01-01 00:30")}, "do not line up"),
        ({"A.csv": bars("W-MON"), "B.csv": bars("W-FRI")}, "do not line up"),
        ({"A.csv": bars("MS"), "B.csv": bars("ME")}, "do not line up"),
        (
            {"A.csv": "time,price\n" + "".join(f"{1704067200 + n * n},1.5\n" for n in range(50))},
            "not evenly spaced",
        ),
    ],
)
def test_different_bars_are_never_mixed(read, files, cause):
    with pytest.raises(UserError, match=cause):
        read(files)


@pytest.mark.parametrize(
    ("step", "quoted"),
    [("h", "2024-01-03T11:17:05"), ("D", "2024-02-29T20:00:00"), ("W", "2025-02-21T00:00:00")],
)
def test_a_last_quote_between_bars_is_left_out_aloud(read, notes, step, quoted):
    assert len(read(bars(step) + f"{quoted},100\n")) == 60
    assert quoted in notes[0]


def test_columns_without_prices_are_left_out_aloud(read, notes):
    assert read("Date,A,GONE,Remarks,B\n2024-01-01,1,,ok,2\n2024-01-02,1,,see 3,2\n").assets == ("A", "B")
    assert "GONE" in notes[0] and "Remarks" in notes[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"), ("Date,Close\n", "no rows"), ("<!DOCTYPE html>\n<p>Error 404", "web page"),
        ("A,B\n1.5,2.5\n1.6,2.6\n", "no rows with a time"), ("Date,Close\n2024-01-01,1.5\n", "only one bar"),
        ('[[1704067200, 1.5],', "not valid JSON"), (np.random.default_rng(0).bytes(2_000), "not text"),
    ],
    ids=range(7),
)  # fmt: skip
def test_unusable_files_say_why(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


def test_paths(tmp_path):
    with pytest.raises(UserError, match="no file or folder"):
        read_files(FileSource((str(tmp_path / "A.csv"),)))
    with pytest.raises(UserError, match="holds no price files"):
        read_files(FileSource((str(tmp_path),)))
    (tmp_path / "A.csv").write_text(bars())
    assert read_files(FileSource((str(tmp_path / "*.csv"),))).assets == ("A",)


def test_limits(read, monkeypatch):
    with pytest.raises(UserError, match="1,001 assets are too many"):
        read(frame(pd.date_range("2024-01-01", periods=3), [f"A{n}" for n in range(1_001)]).to_csv())
    monkeypatch.setattr(limits, "MAX_PRICES", 200)
    with pytest.raises(UserError, match="too many prices"):
        read({"ABC.csv": bars(), "B.csv": bars(start="2025-01-01")})
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 10_000)
    for packed in (gzip.compress(b" " * 20_000), zipped({"A.csv": " " * 20_000})):
        with pytest.raises(UserError, match="too large"):
            read(packed)


def test_a_partitioned_table_names_its_assets_by_folder(tmp_path):
    wide = frame(pd.date_range("2023-12-25", periods=20), ["BTC/USDT", "NA"])
    long = wide.stack().rename_axis(["date", "ticker"]).reset_index(name="close")
    long.assign(year=long["date"].dt.year).to_parquet(tmp_path / "table", partition_cols=["ticker", "year"])
    prices = read_files(FileSource((str(tmp_path / "table"),)))
    assert prices.assets == tuple(wide)
    np.testing.assert_array_equal(prices.closes, wide)


@pytest.mark.parametrize(
    "error",
    [
        pa.ArrowMemoryError("malloc of size 64 failed"),
        pa.ArrowException("Unknown error: Failed to launch worker thread: Resource temporarily unavailable"),
        OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)),
    ],
)
def test_running_out_of_memory_is_no_damage(read, monkeypatch, error):
    monkeypatch.setattr("pyarrow.csv.read_csv", Mock(side_effect=error))
    with pytest.raises(type(error)) as raised:
        read(bars())
    assert "not enough memory" in explain(raised.value)
