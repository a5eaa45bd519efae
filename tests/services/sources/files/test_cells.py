"""Numbers, times and text as spreadsheets save them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from services.core.errors import UserError
from services.core.times import HOUR_MS, iso

reuses_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def with_closes(*closes, separator=";"):
    rows = [f'2024-01-{day:02}{separator}"{close}"' for day, close in enumerate(closes, 1)]
    return "\r\n".join([f"Date{separator}Close", *rows, ""])


def with_times(*times):
    return "Date;Close\n" + "".join(f"{time};{number}.5\n" for number, time in enumerate(times, 1))


@reuses_files
@given(st.lists(st.floats(1e-12, 1e12), min_size=2, max_size=20), st.sampled_from(".,"))
def test_closes_round_trip_exactly(read, closes, mark):
    text = with_closes(*(repr(close).replace(".", mark) for close in closes))
    assert read(text, decimal=mark).closes[:, 0].tolist() == closes


@pytest.mark.parametrize(
    "written",
    ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\xa0234,5", "1'234.50", "$1,234.50", "1.234,50 €",
     "US$ 1234.5", "\\1,234.5", "１２３４．５", "1.2345E+03", "1,2345E+03", " 1234.5 ",
     "1234.5 USD", "£1234.5"],
)  # fmt: skip
def test_spellings_of_a_number(read, written):
    assert read(with_closes(written, written)).closes[:, 0].tolist() == [1234.5, 1234.5]


@pytest.mark.parametrize(("written", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_a_doubtful_mark_names_its_option(read, written, point, comma):
    with pytest.raises(UserError, match=r"could be 1\.234 or 1234.*--decimal"):
        read(with_closes(written, written))
    assert read(with_closes(written, written), decimal=".").closes[0, 0] == point
    assert read(with_closes(written, written), decimal=",").closes[0, 0] == comma
    assert read(with_closes(written, written, separator=",")).closes[0, 0] == point


def test_one_late_cell_settles_the_mark(read):
    text = "Date;Close\n" + "".join(f"{45_000 + day};1.234\n" for day in range(60)) + "45060;1.234,5\n"
    assert read(text).closes[[0, -1], 0].tolist() == [1234, 1234.5]


@pytest.mark.parametrize("gap", ["", "-", "null", "NaN", "n/a", "#N/A", "#DIV/0!", "#NV", "."])
def test_marks_of_a_missing_price(read, gap):
    assert read(with_closes(1.5, gap, 2.5, 3.5)).closes[:, 0].tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("bad", ["0", "-1.5", "inf"])
def test_impossible_prices_are_left_out_aloud(read, notes, bad):
    assert read(with_closes(1.5, bad, 2.5, 3.5)).closes[:, 0].tolist() == [1.5, 2.5, 3.5]
    assert "row 3" in notes[0]


@pytest.mark.parametrize("bad", ["about 2", "01. Mai", "2,5", "2.5%", "2.5K", "2万"])
def test_a_garbled_price_is_refused_with_its_row(read, bad):
    with pytest.raises(UserError, match=f"Row 3 has '{bad}' as Close"):
        read(with_closes(1.5, bad, 2.5))


def test_points_taken_for_thousands_are_refused(read):
    with pytest.raises(UserError, match="original file"):
        read(with_closes("7.200.174.316", "69.854.702", "7.344.884.277"))


def test_returns_are_refused(read):
    with pytest.raises(UserError, match="not returns"):
        read(with_closes(0.01, -0.02, 0.03, -0.01))


SPELLINGS = [
    "{t:%Y-%m-%dT%H:%M:%SZ}", "{t:%Y-%m-%d %H:%M}", "{t.year}/{t.month}/{t.day} {t.hour}:{t:%M}",
    "{t:%d.%m.%Y %H:%M}", "{t:%d.%m.%y %H:%M}", "{t:%d/%m/%Y %H:%M:%S}", "{t.month}/{t.day}/{t:%Y %I:%M %p}",
    "{t:%m/%d/%y %H:%M}", "{t:%y/%m/%d %H:%M}", "{t:%d-%b-%y %H:%M}", "{t:%a, %d %B %Y %H:%M:%S GMT}",
    "{t:%b %d, %Y %H:%M}", "{t:%Y%m%d%H%M}", "{t:%Y%m%d%H%M%S}", "{t:%Y%m%d %H%M%S}", "{t:%Y%m%d  %H:%M:%S}",
    "{t.year}年{t.month}月{t.day}日 {t.hour}時{t:%M}分", "{tokyo:%Y-%m-%dT%H:%M:%S}+09:00",
    "{tokyo:%Y/%m/%d %H:%M} JST", "{tokyo:%d.%m.%Y %H:%M:%S}.000 GMT+0900",
    "{s}", "{s}.0", "{s}000", "{s}000000", "{s}000000000", "{s:,}", "{s:.9E}", "{serial:.6f}",
]  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_a_time(read, spelling):
    times = [datetime(2024, 2, 27, 0, 30, tzinfo=UTC) + timedelta(hours=hour) for hour in range(100)]
    written = [
        spelling.format(
            t=t, tokyo=t + timedelta(hours=9), s=int(t.timestamp()), serial=t.timestamp() / 86_400 + 25_569
        )
        for t in times
    ]
    assert read(with_times(*written)).times.tolist() == [t.timestamp() * 1000 for t in times]


def test_an_epoch_may_change_its_unit(read):
    prices = read(with_times(1_704_067_200, 1_704_070_800_000, 1_704_074_400_000_000))
    assert np.diff(prices.times).tolist() == [HOUR_MS, HOUR_MS]


@pytest.mark.parametrize(
    "clocks", [("9:30", "9:35"), ("093000", "093500"), ("93000", "93500"), ("930", "935")]
)
def test_a_clock_in_its_own_column(read, clocks):
    prices = read("Date,Time,Close\n" + "".join(f"20240115,{clock},1.5\n" for clock in clocks))
    assert [iso(time)[:16] for time in prices.times] == ["2024-01-15T09:30", "2024-01-15T09:35"]


def test_doubtful_dates_name_their_options(read):
    text = with_times("01/02/2024", "02/02/2024", "03/02/2024")
    with pytest.raises(UserError, match=r"1 February 2024 or 2 January 2024.*--day-first or --month-first"):
        read(text)
    assert iso(read(text, day_first=True).times[0]).startswith("2024-02-01")
    assert iso(read(text, day_first=False).times[0]).startswith("2024-01-02")


@pytest.mark.parametrize(
    "times", [("1.70407E+12", "1.70415E+12", "1.70424E+12"), ("1,7E+12",) * 3, (1704070000000, 1704150000000)]
)
def test_epochs_that_a_spreadsheet_rounded_are_refused(read, times):
    with pytest.raises(UserError, match=r"rounded.*original file"):
        read(with_times(*times))


@pytest.mark.parametrize("bad", ["2024-02-30", "soon", "", "########"])
@pytest.mark.parametrize("place", [0, 1])
def test_a_price_without_a_time_is_refused(read, bad, place):
    times = ["2024-01-01", "2024-01-02", "2024-01-03"]
    times[place] = bad
    with pytest.raises(UserError, match=r"has prices, but .*time"):
        read(with_times(*times))


@pytest.mark.parametrize("order", [1, -1])
def test_local_times_through_the_hour_that_repeats(read, order):
    rows = [f"2024-10-27 {hour:02}:00,{close}.5" for close, hour in enumerate([1, 2, 2, 3])]
    text = "\n".join(["time,close", *rows[::order]])
    with pytest.raises(UserError, match="--timezone"):
        read(text)
    prices = read(text, timezone="Europe/Berlin")
    assert iso(prices.times[0]) == "2024-10-26T23:00:00+00:00"
    assert np.diff(prices.times).tolist() == [HOUR_MS] * 3
    assert prices.closes[:, 0].tolist() == [0.5, 1.5, 2.5, 3.5]


def test_a_time_zone_moves_only_times_without_one(read):
    assert read(with_times(1_704_067_200, 1_704_070_800), timezone="Asia/Tokyo").times[0] == 1_704_067_200_000
    with pytest.raises(UserError, match="not a time zone"):
        read(with_times(1_704_067_200, 1_704_070_800), timezone="Tokyo")
    with pytest.raises(UserError, match="skipped 2024-03-31 02:00"):
        read(with_times("2024-03-31 01:00", "2024-03-31 02:00"), timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("names", "encoding"),
    [(("日付", "トヨタ", "任天堂"), each) for each in ("cp932", "utf-8", "utf-8-sig", "utf-16", "utf-16-le")]
    + [(names, "gbk") for names in (("日期", "贵州茅台", "五粮液"), ("date", "黄金", "白银"))]
    + [(("日期", "台積電", "聯發科"), "cp950")]
    + [(names, "cp949") for names in (("날짜", "삼성전자", "SK하이닉스"), ("Date", "카카오", "NAVER"))]
    + [(("Datum", "Nestlé", "Münchener Rück"), each) for each in ("cp1252", "utf-8", "utf-16")],
)
def test_encodings(read, names, encoding):
    rows = "".join(f"2024/1/{day}\t{day}.5\t2.5\r\n" for day in range(1, 29))
    assert read(("\t".join(names) + "\r\n" + rows).encode(encoding)).assets == names[1:]


def test_blank_rows_repeated_headers_and_footers(read, notes):
    text = "Date,Close,\n2024-01-01,1.5,\n\n  \nDate,Close\n2024-01-02,2.5,\nTotal,4,\nSource: us\n,,\n,,\n"
    assert read(text).closes[:, 0].tolist() == [1.5, 2.5]
    assert "row 7" in notes[0]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("2024-01-01,999.5,5\n2024-01-02,1,234.5,5\n", "split at a comma"),
        ("2024-01-01,999.5,5\n" * 50 + "2024-01-02,1,234.5,5\n", "Row 52 has more cells"),
        ("2024-01-01,999.5,5\n" * 500 + "2024-01-02,1,234.5,5\n", "Row 502 has more cells"),
        ("2024-01-01,999.5,5\n2024-01-02,998.5,5\n2024-01-03,99", "cut short"),
        ('2024-01-01,999.5,5\n2024-01-02,998.5,"5\n2024-01-03,997.5,5\n', "quotation marks"),
    ],
)
def test_broken_rows_are_refused(read, rows, cause):
    with pytest.raises(UserError, match=cause):
        read("Date,Close,Volume\n" + rows)


@settings(reuses_files, max_examples=300)
@given(st.lists(st.lists(st.sampled_from(
    ["Date", "time", "close", "Open", "High", "Low", "Ticker", "A", "", "2024-01-01", "2024-01-02",
     "1/2/24", "10:00", "1.5", "1,234", "0", "-3", "45000", "1704067200", "1e999", "9" * 20, '"', "#", "nan"]
), max_size=6), max_size=6), st.sampled_from(",;\t"))  # fmt: skip
def test_any_table_is_read_or_refused_plainly(read, rows, separator):
    try:
        prices = read("\n".join(separator.join(row) for row in rows))
    except UserError:
        return
    assert (np.diff(prices.times) > 0).all()
    assert np.nanmin(prices.closes) > 0


@pytest.mark.parametrize("name", ["Hermès", "Telefónica", "Öffnung AG", "Clôture SA", "Fonds (€)"])
def test_one_accent_in_a_long_windows_file_survives(read, name):
    rows = "".join(f"{1_704_067_200 + 86_400 * day};{100 + day};50\r\n" for day in range(600))
    assert read(f"Date;{name};BMW\r\n{rows}".encode("cp1252")).assets == (name, "BMW")


def test_an_accent_far_down_a_long_table_survives(read):
    rows = [
        f"{1_704_067_200 + 3_600 * hour};{name};1.5" for name in ("BMW", "Hermès") for hour in range(9_000)
    ]
    for encoding in ("cp1252", "utf-8"):
        assert read("\n".join(["time;name;close", *rows]).encode(encoding)).assets == ("BMW", "Hermès")


def test_a_named_encoding_is_obeyed(read):
    data = "Дата;Сбербанк;Газпром\n2024-01-01;1;2\n2024-01-02;1;2\n".encode("cp1251")
    assert read(data, encoding="windows-1251").assets == ("Сбербанк", "Газпром")
    with pytest.raises(UserError, match=r"not text in utf-8.*--encoding"):
        read(data, encoding="utf-8")
    with pytest.raises(UserError, match="'klingon' is not an encoding"):
        read(data, encoding="klingon")


def test_line_breaks_in_quoted_cells(read):
    rows = "".join(f'"\n  Jan {day}, 2024\r\n ","{day}.5","a ""b""\nc"\n' for day in range(1, 29))
    prices = read(f'My 5" report\n"Date","Adj\nClose","Remark"\n{rows}')
    assert prices.closes[:, 0].tolist() == [day + 0.5 for day in range(1, 29)]


def test_back_adjusted_closes_lose_only_their_negative_start(read, notes):
    assert read(with_closes(*range(-12, 8, 2))).closes[:, 0].tolist() == [2, 4, 6]
    assert "7 zero, negative" in notes[0] and "back-adjusted" in notes[0]
