"""Every layout holds the same three days, so every one must give the same closes."""

import csv
import json

import numpy as np
import pytest

from services.core.errors import UserError
from services.core.times import DAY_MS, iso
from services.sources.files.reader import read_files
from services.sources.spec import FileSource

FIRST_MS = 1_705_276_800_000  # 2024-01-15
CLOSES = [101.25, 102.25, 103.25]


def table(header, *rows):
    """Each row is written once for each day; {c} is ABC's close and {x} is XYZ's."""
    lines = [header] if header else []
    for day, close in enumerate(CLOSES):
        ms = FIRST_MS + day * DAY_MS
        values = {
            "d": 15 + day,
            "next": 16 + day,
            "ms": ms,
            "s": ms // 1000,
            "end": ms + DAY_MS - 1,
            "n": day,
        }
        values |= {"o": close - 0.5, "h": close + 1, "l": close - 1, "c": close, "x": close * 2}
        lines += [row.format(date=f"2024-01-{15 + day}", **values) for row in rows]
    return "\n".join(lines) + "\n"


ONE_ASSET = {
    "adjusted close wins": ("Date,Open,High,Low,Close*,Adj Close**,Volume", "{date},{o},{h},{l},{o},{c},5"),
    "empty adjusted close": ("Date,Close,Adj Close", "{date},{c},"),
    "nasdaq": ("Date,Close/Last,Volume,Open,High,Low", "01/{d}/2024,${c},5,${o},${h},${l}"),
    "stooq": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>",
        "ABC,D,202401{d},000000,{o},{h},{l},{c}",
    ),
    "stooq, polish": ("Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen", "{date},{o},{h},{l},{c},5"),
    "metatrader 5": (
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>",
        "2024.01.{d}\t00:00:00\t{o}\t{h}\t{l}\t{c}",
    ),
    "metatrader 4": ("", "2024.01.{d},00:00,{o},{h},{l},{c},5"),
    "histdata": ("", "202401{d} 000000;{o};{h};{l};{c};0"),
    "dukascopy": ("Gmt time,Open,High,Low,Close", "{d}.01.2024 00:00:00.000,{o},{h},{l},{c}"),
    "japanese": ("日付,始値,高値,安値,終値,出来高,終値調整値", "2024年1月{d}日,{o},{h},{l},{o},5,{c}"),
    "japanese with units": ("日付,終値（円）,前日比", "2024/1/{d}(月),{c}円,▲1"),
    "german": ("Datum,Zuletzt,Eröffn.,Hoch,Tief,Vol.,+/- %", "{d}.01.2024,{c},{o},{h},{l},5K,1%"),
    "binance": ("", "{ms},{o},{h},{l},{c},5,{end},7,8,9,10,0"),
    "low before high": ("", "{s},{l},{h},{o},{c},5"),
    "close before high": ("", "{ms},{o},{c},{h},{l},5"),
    "two bare columns": ("", "{date} {c}"),
    "bare with a symbol": ("", "ABC,{date},{o},{h},{l},{c},5"),
    "single letters": ("v,o,c,h,l,t", "5,{o},{c},{h},{l},{ms}"),
    "alpha vantage": ("date,1. open,2. high,3. low,4. close", "{date},{o},{h},{l},{c}"),
    "coingecko": ("snapped_at,price,market_cap,total_volume", "2024-01-{next} 00:00:00 UTC,{c},9000000000,5"),
    "only the closing time": ("close_time,close", "{end},{c}"),
    "closing time first": ("close_time,close,open_time", "{end},{c},{ms}"),
    "indicators": ("date,close,sma20,rsi,prev close", "{date},{c},{o},55,{l}"),
    "indicators in capitals": ("DATE,CLOSE,SMA20,RSI", "{date},{c},{o},55"),
    "row numbers": (",date,close", "{n},{date},{c}"),
    "currency column": ("Date,Close,Currency", "{date},{c},USD"),
    "titles and units": ("Report\nExported,2024-02-01\n\nDate,Close\n,USD", "{date},{c}"),
    "a commented header": ("# date,close", "{date},{c}"),
    "whole lines in quotes": ('"Date,""Close"""', '"{date},""{c}"""'),
    "quotes after spaces": ('"Date", "Close"', '"Jan {d}, 2024", "{c}"'),
    "rounded epoch beside a date": ("unix,date,symbol,close", "1.7053E+12,{date},ABC,{c}"),
    "a prefix on every field": (
        "DDate,DOpen,DHigh,DLow,DClose,Volume,Interest",
        "202401{d},{o},{h},{l},{c},5,77",
    ),
    "a suffix in another language": ("Datum,HochEUR,TiefEUR,SchlussEUR", "{date},{h},{l},{c}"),
    "indicators beside joined fields": ("Date,ABC.High,ABC.Low,ABC.Close,mavg", "{date},{h},{l},{c},{o}"),
    "chinese": ("日期,开盘,最高,最低,收盘,成交量", "{date},{o},{h},{l},{c},5"),
    "korean": ("날짜,종가,시가,고가,저가,누적거래량", "{date},{c},{o},{h},{l},5"),
    "a volume beside a bare close": ("Date,ABC,ABC Volume", "{date},{c},5"),
    "named by its column": ("observation_date,ABC", "{date},{c}"),
}

TWO_ASSETS = {
    "wide": ("time,ABC,XYZ", "{date},{c},{x}"),
    "wide without a corner": (",ABC,XYZ", "{ms},{c},{x}"),
    "wide from R": ('"ABC" "XYZ"', '"{date}" {c} {x}'),
    "wide with row numbers": ("Unnamed: 0,Date,ABC,XYZ", "{n},{date},{c},{x}"),
    "long": ("date,ticker,close", "{date},ABC,{c}", "{date},XYZ,{x}"),
    "long by name": ("date,open,close,Name", "{date},1,{x},XYZ", "{date},1,{c},ABC"),
    "long, melted": ("Date,variable,value", "{date},ABC,{c}", "{date},XYZ,{x}"),
    "long, strangely named": ("when,what,px", "{date},ABC,{c}", "{date},XYZ,{x}"),
    "long with a venue": ("date,venue,thing,close", "{date},X,ABC,{c}", "{date},X,XYZ,{x}"),
    "long and bare": ("", "{date},ABC,{c}", "{date},XYZ,{x}"),
    "long, japanese": ("日付,銘柄,終値", "{date},ABC,{c}", "{date},ＸＹＺ,{x}"),
    "fields over tickers": (
        "Price,Close,Close,Low,Low\nTicker,ABC,XYZ,ABC,XYZ\nDate,,,,",
        "{date},{c},{x},1,1",
    ),
    "tickers over fields": (
        "Ticker,ABC,ABC,XYZ,XYZ\nPrice,Low,Close,Low,Close\nDate,,,,",
        "{date},1,{c},1,{x}",
    ),
    "merged fields": (",Adj Close,,Close,\n,ABC,XYZ,ABC,XYZ\nDate,,,,", "{date},{c},{x},1,1"),
    "merged tickers": (",ABC,,XYZ,\nDates,PX_LAST,PX_VOLUME,PX_LAST,PX_VOLUME", "{date},{c},1,{x},1"),
    "side by side": ("ABC,,,XYZ,\nDate,Close,,Date,Close", "{date},{c},,{date},{x}"),
    "blocks of any one field": (",ABC,,,XYZ,\n,Date,NAV_X,,Date,NAV_X", ",{date},{c},,{date},{x}"),
    "crsp": (
        "PERMNO,date,TICKER,BIDLO,ASKHI,PRC,VOL,RET",
        "70001,{date},ABC,{l},{h},{c},5,C",
        "70002,{date},XYZ,{l},{h},{x},5,0.01",
    ),
    "fields without a gap": ("Date,ABCOpen,ABCClose,XYZOpen,XYZClose", "{date},1,{c},1,{x}"),
    "side by side, wide": ("Date,ABC,Date,XYZ", "{date},{c},{date},{x}"),
    "suffixes": ("Index,ABC.Close,ABC.Adjusted,ABC.Volume,XYZ.Close", "{date},1,{c},5,{x}"),
    "one suffix": ("Date,ABC Price,XYZ", "{date},{c},{x}"),
    "prefixes": ("Date,Close_ABC,Close_XYZ,Open_ABC", "{date},{c},{x},1"),
    "tuples": ("Date,\"('Close', 'ABC')\",\"('Close', 'XYZ')\",\"('Low', 'ABC')\"", "{date},{c},{x},1"),
}


def assert_days(prices, assets):
    assert prices.assets == assets
    assert prices.times.tolist() == [FIRST_MS + day * DAY_MS for day in range(3)]
    assert prices.closes.T.tolist() == [CLOSES, [2 * close for close in CLOSES]][: len(assets)]
    assert prices.interval_ms == DAY_MS


@pytest.mark.parametrize("layout", ONE_ASSET)
def test_one_asset(read, layout):
    assert_days(read(table(*ONE_ASSET[layout])), ("ABC",))


@pytest.mark.parametrize("layout", TWO_ASSETS)
def test_two_assets(read, layout):
    assert_days(read(table(*TWO_ASSETS[layout]), "prices.csv"), ("ABC", "XYZ"))


@pytest.mark.parametrize(
    "names",
    ["LOW,OPEN", "NA,NULL", "HIGH,LOW,OPEN", "O,H,L,C,V,T", "INDEX,VOL", "TIME,DATA", "COIN,PAIR",
     "7203,35420", "LAST,AAPL,MSFT", "BID,AAPL",
     "OPEN,CLOSE,AAPL", "CODE,RIC", "NAN,TRUE", "hd,low", "FLOW,FRATE,GLOW",
     "Russell Value,High Beta,Low Beta", "=CMD,<b>"],
)  # fmt: skip
def test_tickers_named_like_roles_are_tickers(read, names):
    count = names.count(",") + 1
    closes = [f"{0.3 * 7**column:.2f}{{n}}1" for column in range(count)]
    prices = read(table(f"Date,{names}", ",".join(["{date}", *closes])))
    assert prices.assets == tuple(names.split(","))
    assert prices.closes[1].tolist() == [float(close.format(n=1)) for close in closes]


@pytest.mark.parametrize("symbols", [("NA", "NULL"), ("6758", "7203"), ("005930", "130A"), ("LOW", "OPEN")])
def test_symbols_of_a_long_table_stay_as_written(read, symbols):
    assert_days(
        read(table("date,code,close", f"{{date}},{symbols[0]},{{c}}", f"{{date}},{symbols[1]},{{x}}")),
        symbols,
    )


DAYS = [(FIRST_MS + day * DAY_MS, close) for day, close in enumerate(CLOSES)]
CANDLES = [[ms, close - 0.5, close + 1, close - 1, close, 5] for ms, close in DAYS]
JSON = {
    "rows": CANDLES,
    "rows of text": [[str(cell) for cell in row] for row in CANDLES],
    "records": [{"time": ms, "close": close} for ms, close in DAYS],
    "columns": {"s": "ok", "t": [ms // 1000 for ms, _ in DAYS], "close": CLOSES},
    "a reply": {"error": [], "result": {"ABC": CANDLES, "last": 5}},
    "prices among others": {"market_caps": [[ms, 9] for ms, _ in DAYS], "prices": DAYS},
    "pandas by columns": {"ABC": dict(DAYS)},
    "pandas by index": {ms: {"close": close} for ms, close in DAYS},
    "pandas split": {
        "columns": ["ABC"],
        "index": [ms for ms, _ in DAYS],
        "data": [[each] for each in CLOSES],
    },
}


@pytest.mark.parametrize("shape", JSON)
def test_json(read, shape):
    assert_days(read(json.dumps(JSON[shape]), "ABC.json"), ("ABC",))


@pytest.mark.parametrize("form", ["[\n{},\n]\n", "{},\n"])
def test_json_with_a_comma_after_every_row(read, form):
    assert_days(read(form.format(",\n".join(map(json.dumps, JSON["records"]))), "ABC.json"), ("ABC",))


def test_json_lines_and_an_object_of_assets(read):
    assert_days(read("\n".join(map(json.dumps, JSON["records"])), "ABC.jsonl"), ("ABC",))
    both = {"ABC": DAYS, "XYZ": [[ms, 2 * close] for ms, close in DAYS]}
    assert_days(read(json.dumps(both), "all.json"), ("ABC", "XYZ"))


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("time,bid,ask", "{date},{c},{h}", "bid"),
        ("Date,Open,High,Low,Sluiting", "{date},{o},{h},{l},{c}", "sluiting"),
        ("시간,시가,고가,저가,중가,누적거래량", "{date},{o},{h},{l},{c},5", "중가"),
        ("date,high,low,fin", "{date},{h},{l},{c}", "fin"),
        ("Date,Open,Sluiting", "{date},{o},{c}", "Sluiting"),
        ("Date,DOpen,DHigh,DLow,DFin", "{date},{o},{h},{l},{c}", "DFin"),
        ("Date,Price,Last", "{date},{o},{c}", "Last"),
        ("date,gold,silver,value", "{date},1,2,{c}", "value"),
        ("date,symbol,a,b", "{date},ABC,{c},{h}", "a"),
        ("", "{date},7,{c}", "3"),
    ],
)
def test_a_doubtful_close_names_the_option_that_settles_it(read, header, row, column):
    with pytest.raises(UserError, match="--price-column"):
        read(table(header, row))
    assert_days(read(table(header, row), price_column=column), ("ABC",))


def test_an_unknown_price_column_lists_the_choices(read):
    with pytest.raises(UserError, match=r"No column is named 'mid'.*'Open' or 'Close'"):
        read(table("Date,Open,Close", "{date},{o},{c}"), price_column="mid")


def test_real_vendors_files(shared_data):
    with (shared_data / "layouts_expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert expected
    for row in expected:
        prices = read_files(FileSource((str(shared_data / "layouts" / row["file"]),)))
        closes = prices.closes[:, prices.column(row["column"]) if row["column"] else 0]
        first, *_, last = priced = np.flatnonzero(~np.isnan(closes))
        assert len(priced) == int(row["prices"]), row
        assert (iso(prices.times[first]), closes[first]) == (row["first_time"], float(row["first_close"]))
        assert (iso(prices.times[last]), closes[last]) == (row["last_time"], float(row["last_close"]))
