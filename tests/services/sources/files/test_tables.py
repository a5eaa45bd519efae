"""Hand-made tables that are not prices."""

import io
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from services.core.errors import UserError
from services.sources.files import tables

PLAIN = "asset,value,opened\nBTC,1234.5,2024-01-31 09:30\nETH,-2000,\n"
OPENED_MS = 1_706_693_400_000


def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    opened = datetime.fromisoformat("2024-01-31 09:30")
    for row in (["My book"], [], ["asset", "value", "opened"], ["BTC", 1234.5, opened], ["ETH", -2000]):
        sheet.append(row)
    book.save(content)
    return content.getvalue()


SAVED = {
    "plain": PLAIN,
    "bom and crlf": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "german": "sep=;\nAsset;Value (€);Opened\nBTC;1.234,50 €;31.01.2024 09:30\nETH;-2.000 €;\n".encode(
        "cp1252"
    ),
    "titles and blanks": "Exported,2024-02-01\nValue\n\n" + PLAIN.replace("\n", "\n,,\n"),
    "accounting": 'ASSET, VALUE, OPENED\nBTC, "$1,234.50", 1/31/24 9:30 AM\nETH, "($2,000.00)"\n',
    "minus before the sign": PLAIN.replace("-2000", "-$2000"),
    "true minus": PLAIN.replace("-2000", "−2 000"),
    "other order": ",opened,value,asset\n0,2024-01-31T18:30:00+09:00,1234.5,BTC\n1,-,-2000,ETH",
    "whole lines in quotes": "".join(f'"{line}"\n' for line in PLAIN.splitlines()),
    "workbook": workbook(),
}


@pytest.fixture
def table(tmp_path):
    def read(content):
        (tmp_path / "table").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tables.read_table(tmp_path / "table", ("asset", "value", "opened"))

    return read


@pytest.mark.parametrize("form", SAVED)
def test_every_spelling_gives_the_same_table(table, form):
    read = table(SAVED[form])
    assert read.texts(read.column("symbol", "asset")) == ["BTC", "ETH"]
    assert read.numbers(read.column("value")).tolist() == [1234.5, -2000]
    np.testing.assert_array_equal(read.times(read.column("opened")), [OPENED_MS, np.nan])
    assert read.column("note") is None


def test_text_comes_back_as_it_was_written(table):
    read = table('asset,value\n\'=A,"one, ""two""\nｔｈｒｅｅ"\n\n007,NA\n')
    assert (read.texts(0), read.texts(1)) == (["=A", "007"], ['one, "two"\nｔｈｒｅｅ', "NA"])
    assert read.row_numbers == [2, 4]


def test_what_is_ambiguous_is_asked(table):
    read = table("asset;value;opened\nBTC;1.234;01/02/2024\n")
    with pytest.raises(UserError, match=r"could be 1\.234 or 1234"):
        read.numbers(1)
    with pytest.raises(UserError, match="--day-first"):
        read.times(2)
    assert read.numbers(1, decimal=",")[0] == 1234
    assert read.times(2, day_first=True, timezone="Asia/Tokyo")[0] == 1_706_713_200_000


def test_a_table_may_have_no_rows(table):
    read = table("asset,value,opened\n")
    assert len(read.numbers(1)) == len(read.times(2)) == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("BTC,5\n", "no header row with names such as asset, value"),
        (PLAIN.replace("-2000", "lots"), "Row 3 has 'lots' as value, which is not a number"),
        (PLAIN.replace("-2000", "inf"), "not a number"),
        (PLAIN.replace("01-31", "02-31"), "Row 2 has .* as opened, which is not a time"),
        (PLAIN.replace("1234.5", "1,234.5"), "Row 2 has more cells"),
        (PLAIN + 'SOL,"5,\nXRP,7,\n', "not a number|quotation"),
        (PLAIN * 99, "too large"),
    ],
)
def test_faults_are_named(table, monkeypatch, content, cause):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 1_000)
    with pytest.raises(UserError, match=cause):
        read = table(content)
        read.numbers(1), read.times(2)
