"""A table of cells in any format, before its columns have roles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

from services.core.errors import UserError
from services.core.limits import MAX_ASSETS
from services.sources.files.numerals import is_number
from services.sources.files.roles import TIMES, role_of, tidy
from services.sources.files.stamps import is_date, is_time

MAX_HEAD_ROWS = 100
SAMPLE_ROWS = 60
MAX_COLUMNS = 10 * MAX_ASSETS

Rows = Sequence[Sequence[Any]]


class NoTable(UserError):
    """A file holds no table of prices, and may be there for another purpose."""


class NoPrices(NoTable):
    """A file is empty or has only a header, so leaving it out loses nothing."""


@dataclass(frozen=True)
class Grid:
    head: list[list[str]]
    """The rows above the data: titles, names and units."""
    sample: list[list[str]]
    """The first rows of data."""
    height: int
    """Rows of data, at most."""
    load: Callable[[Sequence[int]], list[pa.ChunkedArray]]
    """Reads whole columns."""
    separator: str = ""
    first_row: int = 1
    """The number that the user's editor shows for the first row of data."""
    sheet: str = ""


def from_rows(rows: Rows, sheet: str = "") -> Grid | None:
    """From cells of any Python type. None where they hold no data."""
    top = [[tidy(cell_text(cell)) for cell in row] for row in rows[: MAX_HEAD_ROWS + SAMPLE_ROWS]]
    start = find_start(top)
    if start is None:
        return None

    def load(columns: Sequence[int]) -> list[pa.ChunkedArray]:
        return [pa.chunked_array([_column(rows[start:], index)]) for index in columns]

    return Grid(top[:start], top[start : start + SAMPLE_ROWS], len(rows) - start, load, "", start + 1, sheet)


def find_start(rows: list[list[str]]) -> int | None:
    """The first row of data. A title or a note may hold a date too, but stands alone and has no price."""
    check_width(max(map(len, rows), default=0))
    filled = {number: row for number, row in enumerate(rows) if any(row) and not is_comment(row)}
    for place, (number, row) in enumerate(filled.items()):
        if _is_timed(row):
            values = sum(is_number(cell) or is_date(cell) for cell in row[:MAX_HEAD_ROWS])
            following = list(filled.values())[place + 1 : place + 5] if len(row) > 1 else []
            if (values > 1 and any(map(is_number, row))) or (following and all(map(_is_timed, following))):
                return number
    return None


def is_comment(row: list[str]) -> bool:
    """Whether it begins with # and holds no number, unlike a row that begins with #N/A or ####."""
    return bool(row) and row[0].startswith("#") and not any(map(is_number, row))


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{columns:,} columns are too many: the limit is {MAX_ASSETS:,} assets.")


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        # With an exponent, 1.234 cannot be taken for a thousand and more.
        return str(int(cell)) if cell.is_integer() else f"{cell:.16e}"
    if isinstance(cell, datetime):
        # Filling a column down leaves its times a few milliseconds off.
        return str((cell + timedelta(milliseconds=500)).replace(microsecond=0))
    return "" if cell is None else str(cell)


def _is_timed(row: list[str]) -> bool:
    return any(map(is_time, row)) and role_of(row[0]) not in TIMES


def _column(rows: Rows, index: int) -> pa.Array:
    cells = [row[index] if index < len(row) and row[index] != "" else None for row in rows]
    if set(map(type, cells)) <= {float, int, type(None)}:
        return pa.array([cell if cell is None else float(cell) for cell in cells], pa.float64())
    return pa.array([cell_text(cell) or None for cell in cells], pa.string())
