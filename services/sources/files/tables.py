"""Small tables that are not prices, such as holdings, in the spellings that spreadsheets save."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from models.arrays import Floats, Mask
from services.core.errors import UserError
from services.sources.files.delimited import SEPARATORS, split_rows, unwrapped
from services.sources.files.documents import read_bytes
from services.sources.files.formats import WORKBOOK_STARTS, decode, read_sheets
from services.sources.files.grid import cell_text
from services.sources.files.numerals import MISSING, find_mark, to_numbers
from services.sources.files.roles import name_key, tidy
from services.sources.files.stamps import in_zone, read_stamps

MAX_TABLE_BYTES = 20_000_000


@dataclass(frozen=True)
class TextTable:
    """Its errors are `UserError`s that name the row, but not the file."""

    header: list[str]
    rows: list[list[str]]
    """As wide as the header, and never blank."""
    row_numbers: list[int]
    """As the user's spreadsheet shows them."""
    separator: str

    def column(self, *names: str) -> int | None:
        """That of the first name that the header has, whatever its case, spaces or unit in brackets."""
        keys = list(map(_key, self.header))
        return next((keys.index(_key(name)) for name in names if _key(name) in keys), None)

    def texts(self, column: int) -> list[str]:
        """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
        return [re.sub(r"^'(?=[-=+@\t\r])", "", row[column]) for row in self.rows]

    def numbers(self, column: int, decimal: str | None = None) -> Floats:
        """NaN where a cell is empty."""
        cells = self.texts(column)
        texts = pa.chunked_array([cells], pa.string())
        sample = [tidy(cell) for row in [cells, *self.rows[:100]] for cell in row]
        values, strange = to_numbers(texts, decimal or find_mark(sample, [texts], self.separator))
        self._refuse(column, strange | np.isinf(values), "a number")
        return values

    def times(self, column: int, day_first: bool | None = None, timezone: str | None = None) -> Floats:
        """Milliseconds since 1970, NaN where a cell is empty. Without a zone, a time is UTC."""
        cells = self.texts(column)
        if not (filled := np.array([not MISSING.fullmatch(cell) for cell in cells])).any():
            return np.full(len(cells), np.nan)
        stamps = read_stamps(pa.chunked_array([cells]), day_first)
        self._refuse(column, filled & np.isnan(stamps.ms), "a time")
        return in_zone(stamps, timezone, np.arange(len(cells))).ms

    def _refuse(self, column: int, wrong: Mask, wanted: str) -> None:
        for row in np.flatnonzero(wrong):
            cell, name = self.rows[row][column][:40], self.header[column]
            raise UserError(f"Row {self.row_numbers[row]} has {cell!r} as {name}, which is not {wanted}.")


def read_table(path: str | Path, names: Collection[str], encoding: str | None = None) -> TextTable:
    """The rows of a text file or workbook, below the first row that has the most of these column `names`."""
    wanted, sheets = set(map(_key, names)), list(_sheets(read_bytes(path, MAX_TABLE_BYTES), encoding))
    matches = [
        (len(wanted & set(map(_key, row))), rows, separator, number)
        for rows, separator in sheets
        for number, row in enumerate(rows[:100], 1)
    ]
    count, rows, separator, first = max(matches, key=lambda match: match[0], default=(0, [], "", 0))
    if not count:
        raise UserError(f"It has no header row with names such as {', '.join(list(names)[:4])}.")
    header = rows[first - 1]
    body = {number: row for number, row in enumerate(rows[first:], first + 1) if row != header}
    body = {number: row for number, row in body.items() if re.search(r"\w", "".join(row))}
    for number, row in body.items():
        if any(row[len(header) :]):
            raise UserError(f"Row {number} has more cells than the header. Is a number split at a comma?")
    even = [(row + [""] * len(header))[: len(header)] for row in body.values()]
    return TextTable(header, even, list(body), separator)


def _sheets(data: bytes, encoding: str | None) -> Iterator[tuple[list[list[str]], str]]:
    """Each way to read the file as rows, with its separator."""
    if data.startswith(WORKBOOK_STARTS):
        for _, rows in read_sheets(data):
            yield [[cell_text(cell).strip() for cell in row] for row in rows], ""
    else:
        whole = decode(data, encoding).rstrip("\x1a")
        for text in dict.fromkeys([whole, unwrapped(whole)]):
            for separator in SEPARATORS:
                yield [list(map(str.strip, row)) for row in split_rows(text, separator)], separator


def _key(name: str) -> str:
    return name_key(re.sub(r"[(\[].*", "", tidy(name[:100])))
