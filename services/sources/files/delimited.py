"""Tables written as text."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from services.core.errors import UserError
from services.sources.files.grid import MAX_HEAD_ROWS, SAMPLE_ROWS, Grid, find_start
from services.sources.files.roles import tidy

# A comma is tried late, as it also marks decimals and thousands.
SEPARATORS = "\t;|, "
# A line, with any line breaks inside its quoted cells. A stray quotation mark swallows nothing.
_RECORD = re.compile(r'(?!\Z)(?:[^"\r\n]+|(?<![^\s;|,])"(?:[^"]+|"")*+"(?![^\s;|,])|")*+(?:\r\n?|\n|\Z)')
_BLOCK_BYTES = 1 << 22


def delimited_grid(text: str) -> Grid | None:
    """The table in `text`, split at the first of `SEPARATORS` that gives rows of data. None without any."""
    records = [record[0] for record in islice(_RECORD.finditer(text), MAX_HEAD_ROWS + SAMPLE_ROWS)]
    clean = tidy if re.search(r"[^#-~ \t\r\n]", head := "".join(records)) else str.strip  # For speed alone.
    for separator in SEPARATORS:
        if sum(separator in record for record in records) > len(records) // 10:
            top = [list(map(clean, row)) for row in split_rows(head, separator)]
            if (start := find_start(top)) is not None:
                return _grid(text[sum(map(len, records[:start])) :], separator, top, start)
    return None


def split_rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    for record in _RECORD.finditer(text):
        try:
            yield next(csv.reader([record[0]], delimiter=separator, skipinitialspace=True, strict=strict))
        except csv.Error as error:
            if strict:
                raise UserError(f"Its quotation marks do not pair up in {record[0][:40]!r}.") from error
            yield []


def unwrapped(text: str) -> str:
    """Take off the quotes that a spreadsheet put around whole lines, when it expected another separator."""
    if not all(len(row) < 2 for row in islice(split_rows(text, ","), MAX_HEAD_ROWS)) or '"' not in text[:999]:
        return text
    return "\n".join("".join(row) for row in split_rows(text, ","))


def _grid(text: str, separator: str, top: list[list[str]], start: int) -> Grid:
    # Spreadsheets may add a million rows of bare separators.
    end = re.compile(r"[\r\n]|\Z").search(text, len(text.rstrip(f"{separator} \r\n\x1a")))
    body = text[: end.end() if end else None].encode()
    lines = (body.count(b"\n") or body.count(b"\r")) + (not body.endswith((b"\n", b"\r")))

    def load(columns: Sequence[int]) -> list[pa.ChunkedArray]:
        if separator != " " and f'{separator} "'.encode() not in body[:10_000]:
            with suppress(pa.ArrowInvalid, pa.ArrowKeyError):
                table = _load_even(body, separator, len(top[start]), columns)
                # With fewer rows than lines, a stray quotation mark may have swallowed some.
                if len(table) == lines:
                    return list(table.columns)
        return _load_ragged(body.decode(), separator, max(map(len, top[: start + 1])), columns, start + 1)

    return Grid(top[:start], top[start : start + SAMPLE_ROWS], lines, load, separator, start + 1)


def _load_even(body: bytes, separator: str, width: int, columns: Sequence[int]) -> pa.Table:
    """Read columns as text with Arrow, which is fast but needs `width` cells in every row."""
    names, threads = list(map(str, range(width))), len(body) > _BLOCK_BYTES
    return pyarrow.csv.read_csv(
        pa.py_buffer(body),
        pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=threads),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=list(map(str, columns)),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _load_ragged(
    body: str, separator: str, width: int, columns: Sequence[int], first_row: int
) -> list[pa.ChunkedArray]:
    """Read columns as text with the csv module, which takes short rows and stray quotation marks."""
    rows = enumerate(split_rows(body, separator, strict=True), first_row)
    chunks: list[list[pa.Array]] = [[] for _ in columns]
    while batch := list(islice(rows, 1 + 1_000_000 // width)):
        for number, row in batch:
            if "".join(row[width:]).strip() and any(map(str.isdigit, row[0] + row[1])):
                raise UserError(f"Row {number} has more cells than the others. Is a number split at a comma?")
        for index, chunk in zip(columns, chunks, strict=True):
            cells = [row[index] or None if index < len(row) else None for _, row in batch]
            chunk.append(pa.array(cells, pa.string()))
    if 1 < len(row) <= min(max(columns) + 1, width - 1) and re.search(r"\d", row[0]) and body[-1] > "\r":
        raise UserError(f"It ends in the middle of row {number}, like a download that was cut short.")
    return list(map(pa.chunked_array, chunks))
