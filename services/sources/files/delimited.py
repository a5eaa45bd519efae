"""Tables written as text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from services.core.errors import UserError
from services.sources.files.grid import MAX_HEAD_ROWS, SAMPLE_ROWS, Grid, find_start
from services.sources.files.roles import tidy

# A comma is tried late, as it also marks decimals and thousands.
_SEPARATORS = "\t;|, "
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BLOCK_BYTES = 1 << 22


def delimited_grid(text: str, unwrap: bool = True) -> Grid | None:
    lines = [line[0] for line in islice(_LINE.finditer(text), MAX_HEAD_ROWS + SAMPLE_ROWS)]
    for separator in _SEPARATORS:
        if sum(separator in line for line in lines) > len(lines) // 10 and (
            grid := _split(text, lines, separator)
        ):
            return grid
    if unwrap and lines and lines[-1].startswith('"'):
        # A spreadsheet that expected semicolons took each line for one cell, and saved it in quotes.
        return delimited_grid("\n".join(row[0] if row else "" for row in _rows(text, ";")), unwrap=False)
    return None


def _split(text: str, lines: list[str], separator: str) -> Grid | None:
    # Line by line, so that a stray quote in a title swallows nothing.
    for count in (5 + SAMPLE_ROWS, len(lines)):
        rows = [[tidy(cell) for cell in next(_rows(line, separator), [])] for line in lines[:count]]
        start = find_start(rows)
        if start is not None and start <= 5:
            break
    if start is None:
        return None
    width = len(rows[start])
    body = _without_blank_end(text, sum(map(len, lines[:start])), separator).encode()
    widest = max([width, *map(len, rows[:start])])
    height = (_count(body, "\n") or _count(body, "\r")) + (not body.endswith((b"\n", b"\r")))

    def load(columns: Sequence[int]) -> list[pa.ChunkedArray]:
        cells = _load_even(body, separator, width, columns)
        # With fewer rows than lines, a stray quotation mark may have swallowed some.
        if cells and len(cells[0]) == height:
            return cells
        return _load_ragged(body, separator, widest, columns, start + 1)

    return Grid(rows[:start], rows[start : start + SAMPLE_ROWS], height, load, separator, start + 1)


def _count(body: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    codes = np.frombuffer(body, np.uint8)
    blocks = (codes[start : start + _BLOCK_BYTES] for start in range(0, len(codes), _BLOCK_BYTES))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _without_blank_end(text: str, start: int, separator: str) -> str:
    """Spreadsheets may add a million rows of bare separators. The last line keeps one line end."""
    filled = len(text)
    while filled and not (tail := text[max(0, filled - 4_096) : filled].rstrip(f"{separator} \r\n\x1a")):
        filled = max(0, filled - 4_096)
    filled = max(0, filled - 4_096) + len(tail)
    line_end = re.compile("[\r\n]").search(text, filled)
    return text[start : line_end.end() if line_end else None]


def _load_even(
    body: bytes, separator: str, width: int, columns: Sequence[int]
) -> list[pa.ChunkedArray] | None:
    """None unless all rows have the same width."""
    if separator == " " or f'{separator} "'.encode() in body[:10_000]:
        return None
    names = [str(index) for index in range(width)]
    if max(columns) >= width:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(body),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=_BLOCK_BYTES, use_threads=len(body) > _BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[index] for index in columns],
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _load_ragged(
    body: bytes, separator: str, width: int, columns: Sequence[int], first_row: int
) -> list[pa.ChunkedArray]:
    rows = enumerate(_rows(body.decode(), separator, strict=True), first_row)
    chunks: list[list[pa.Array]] = [[] for _ in columns]
    while batch := list(islice(rows, 1 + 1_000_000 // width)):
        for number, row in batch:
            if any(cell.strip() for cell in row[width:]) and any(map(str.isdigit, row[0] + row[1])):
                raise UserError(f"Row {number} has more cells than the others. Is a number split at a comma?")
        for index, chunk in zip(columns, chunks, strict=True):
            chunk.append(
                pa.array([row[index] or None if index < len(row) else None for _, row in batch], pa.string())
            )
        last_number, last = batch[-1]
    short = 1 < len(last) <= min(max(columns) + 1, width - 1)
    if short and any(map(str.isdigit, last[0])) and not body.endswith((b"\n", b"\r")):
        raise UserError(f"It ends in the middle of row {last_number}, like a download that was cut short.")
    return list(map(pa.chunked_array, chunks))


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    try:
        yield from reader
    except csv.Error as error:
        if strict:
            raise UserError(f"Its quotation marks do not pair up ({error}).") from error
