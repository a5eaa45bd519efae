"""Finds the time, symbol and close columns by their role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from services.core.errors import UserError
from services.sources.files.grid import NoTable
from services.sources.files.header import SampledColumn
from services.sources.files.numerals import readings, shown_mark
from services.sources.files.roles import CLOSES, RANGE, TIMES, Role, name_key, role_of, split_joined

# Where high, low and close stand among a candle's first four numbers:
# open-high-low-close, Coinbase's low-high-open-close, and open-close-high-low.
_CANDLE_ORDERS = ((1, 2, 3), (1, 0, 3), (2, 3, 1))


@dataclass(frozen=True)
class ColumnRoles:
    times: list[SampledColumn]
    """Best first."""
    clock: SampledColumn | None
    """The time of day, where the date stands apart."""
    closes: list[tuple[str, SampledColumn]]
    """With each one's asset; empty where the rows or the file's name tell it."""
    labels: list[SampledColumn]
    """Columns that may tell the asset of each row, best first."""


def find_layouts(columns: list[SampledColumn], price_column: str | None) -> list[ColumnRoles]:
    """Several where tables stand side by side, each with its own dates."""
    starts = [each for each in columns if each.holds_dates and not each.holds_numbers]
    alike = len({name_key(each.name).rstrip("0123456789") for each in starts}) == 1
    if len(starts) > 1 and alike and all(right.index > left.index + 1 for left, right in pairwise(starts)):
        edges = [0, *(each.index for each in starts[1:]), len(columns)]
        return [_layout(columns[left:right], price_column) for left, right in pairwise(edges)]
    return [_layout(columns, price_column)]


def _layout(columns: list[SampledColumn], price_column: str | None) -> ColumnRoles:
    times = _time_columns(columns)
    clock = _clock_column(columns, times[0])
    timing = {each.index for each in [*times, *filter(None, [clock])]}
    rest = [each for each in columns if each.index not in timing]
    labels = _labels(rest)
    rest = [each for each in rest if not (each.role is Role.SYMBOL and each in labels)]
    if price_column is not None:
        closes = _chosen(rest, price_column)
    elif not any(each.name for each in columns):
        closes = [("", _unnamed_close([each for each in rest if each.filled and each.holds_numbers]))]
    else:
        long = any(each.role in (Role.SYMBOL, Role.NAME) for each in labels)
        closes = _named_closes(rest, long, times[0].name.isupper())
    return ColumnRoles(times, clock, closes, labels if len(closes) == 1 and not closes[0][1].group else [])


def _time_columns(columns: list[SampledColumn]) -> list[SampledColumn]:
    def rank(column: SampledColumn) -> tuple[int, int, bool]:
        by_name = {Role.OPEN_TIME: 0, Role.TIME: 1, Role.CLOSE_TIME: 3}.get(column.role or Role.OTHER, 2)
        # An epoch needs no guess about its zone.
        return by_name, -len(set(column.filled)), column.holds_dates

    # A ticker may be called DAY or TS, so a number is a time by its name only where nothing is plainer.
    dates = [each for each in columns if each.holds_dates and (not each.holds_numbers or each.role in TIMES)]
    named = [each for each in columns if each.role in TIMES and each.holds_times and each not in dates]
    if dates:
        named = [each for each in named if min(readings(each.filled[0]).values(), default=0) > 1e8]
    unnamed = [each for each in columns[:2] if each.holds_times and each.role in (None, Role.OTHER)]
    unnamed = [each for each in unnamed if each.index == 0 or not each.name]
    if not (found := dates + named or unnamed[:1]):
        raise NoTable("It has no column of dates or times.")
    return sorted(found, key=rank)


def _clock_column(columns: list[SampledColumn], dates: SampledColumn) -> SampledColumn | None:
    if any(":" in cell and "00:00:00" not in cell for cell in dates.filled):
        return None
    if min(readings(dates.filled[0]).values(), default=0) > 1e8:
        return None
    # In a table of closes alone, TIME is a symbol.
    candles = any(each.role in CLOSES for each in columns)
    for column in columns:
        named = (
            candles and name_key(column.name) in ("time", "時刻", "時間", "uhrzeit") and column is not dates
        )
        digits = all(re.fullmatch(r"\d{1,6}|0[.,]\d+", cell) for cell in column.filled)
        if column.holds_clock or (named and column.filled and digits):
            return column
    return None


def _labels(columns: list[SampledColumn]) -> list[SampledColumn]:
    """Codes may be numbers, but in a table of closes alone CODE is itself a symbol."""
    candles = any(each.role in CLOSES for each in columns)
    return [
        each
        for role in (Role.SYMBOL, Role.NAME, None)
        for each in columns
        if each.role is role and (not each.holds_numbers or (candles and role is Role.SYMBOL))
    ]


def _chosen(columns: list[SampledColumn], wanted: str) -> list[tuple[str, SampledColumn]]:
    key = name_key(wanted)
    found = [(each.group, each) for each in columns if each.name and name_key(each.name) == key]
    found = found or [(asset, each) for asset, field, each in _joined(columns) if name_key(field) == key]
    found = found or [("", each) for each in columns if str(each.index + 1) == wanted]
    if not found or len({asset for asset, _ in found}) < len(found):
        problem = "Several columns are" if found else "No column is"
        raise UserError(f"{problem} named {wanted!r}. --price-column takes {_choices(columns)}.")
    return found


def _unnamed_close(numbers: list[SampledColumn]) -> SampledColumn:
    if not numbers:
        raise NoTable("It has no column of prices.")
    if len(numbers) == 1:
        return numbers[0]
    candles = _values(numbers[:4]) if len(numbers) >= 4 else []
    for high, low, close in _CANDLE_ORDERS:
        fitting = sum(row[high] == max(row) and row[low] == min(row) for row in candles)
        if fitting > 0.8 * len(candles) and _move_together(candles):
            return numbers[close]
    raise UserError(f"Its columns have no names. Add a header, or give --price-column {_choices(numbers)}.")


def _named_closes(
    columns: list[SampledColumn], long: bool, all_capitals: bool
) -> list[tuple[str, SampledColumn]]:
    """`all_capitals` says that even the time is named in capitals, so that they mark no symbol."""
    numbers = [each for each in columns if each.holds_numbers and each.name]
    by_name = {each.name.lower(): each for each in numbers}
    if set("ohlc") <= set(by_name) and _is_candle([by_name[letter] for letter in "hloc"]):
        return [("", by_name["c"])]
    plain = [(each.group, each.role, each) for each in columns if each.role in CLOSES]
    if plain and (long or plain[0][0] or _is_one_asset(numbers, all_capitals)):
        return _best_of_each(plain)
    if joined := [(asset, role_of(field), each) for asset, field, each in _joined(numbers) if not each.role]:
        closes = _best_of_each(joined)
        known = re.compile("|".join(rf"(?<![^\W_]){re.escape(asset)}(?![A-Za-z0-9])" for asset, _ in closes))
        others = [each for each in numbers if not (long or each.role or known.search(each.name))]
        return closes + [(each.name, each) for each in others]
    return _bare_closes(columns, numbers, long)


def _bare_closes(
    columns: list[SampledColumn], numbers: list[SampledColumn], long: bool
) -> list[tuple[str, SampledColumn]]:
    """No name says "close", so either each column is an asset, or the user must choose."""
    if not numbers:
        raise NoTable("It has no column of prices.")
    prices = [each for each in numbers if each.role not in (Role.VOLUME, Role.OTHER)]
    if long and len(prices) == 1 and prices[0].role not in RANGE:
        return [("", prices[0])]
    fields_only = all(each.role for each in numbers) and not all(each.name.isupper() for each in numbers)
    if long or fields_only or sum(each.role is Role.QUOTE for each in numbers) > 1 or _has_range(numbers):
        raise _no_plain_close(numbers)
    return [
        (each.name, each) for each in (numbers if len(numbers) == 1 else columns) if each.name or each.filled
    ]


def _is_one_asset(numbers: list[SampledColumn], all_capitals: bool) -> bool:
    """Whether a name such as Close or LAST is an asset's field, rather than one symbol among others."""
    roles = [each.role for each in numbers]
    if None not in roles or any(name_key(each.name) == "volume" for each in numbers) or _has_range(numbers):
        return True
    says_close = Role.CLOSE in roles or Role.ADJUSTED in roles
    if all(each.name == each.name.upper() and each.name.isascii() for each in numbers):
        return all_capitals and (says_close or roles.count(None) == 1)
    if not says_close and roles.count(None) == len(roles) - 1 > 1:
        raise _no_plain_close(numbers)
    return True


def _no_plain_close(numbers: list[SampledColumn]) -> UserError:
    return UserError(f"No column is plainly the close. Name it with --price-column: {_choices(numbers)}.")


def _has_range(numbers: list[SampledColumn]) -> bool:
    by_role = {each.role: each for each in numbers}
    return set(RANGE) <= set(by_role) and _is_candle(
        [by_role[role] for role in (Role.HIGH, Role.LOW, Role.OPEN)]
    )


def _is_candle(high_low_others: list[SampledColumn]) -> bool:
    rows = _values(high_low_others)
    fitting = sum(row[0] == max(row) and row[1] == min(row) for row in rows)
    return fitting > 0.8 * len(rows) and _move_together(rows)


def _move_together(rows: list[list[float]]) -> bool:
    return median(max(row) / min(row) for row in rows) < 1.5


def _values(columns: list[SampledColumn]) -> list[list[float]]:
    """The sample's rows in which all these columns have a price."""
    mark = shown_mark(cell for each in columns for cell in each.filled) or "."
    rows = zip(*(each.cells[:12] for each in columns), strict=True)
    values = ([readings(cell).get(mark, 0.0) for cell in row] for row in rows)
    return [row for row in values if min(row) > 0]


def _joined(columns: list[SampledColumn]) -> list[tuple[str, str, SampledColumn]]:
    return [(*parts, each) for each in columns if (parts := split_joined(each.name))]


def _best_of_each(
    candidates: Sequence[tuple[str, Role | None, SampledColumn]],
) -> list[tuple[str, SampledColumn]]:
    by_asset: dict[str, list[tuple[tuple[bool, int], SampledColumn]]] = {}
    for asset, role, column in candidates:
        by_asset.setdefault(asset, []).append(((not column.filled, CLOSES.index(role)), column))
    closes = []
    for asset, ranked in by_asset.items():
        best = [column for rank, column in ranked if rank == min(rank for rank, _ in ranked)]
        if len(best) > 1:
            raise UserError(
                f"Several columns could be the close. Choose with --price-column: {_choices(best)}."
            )
        closes.append((asset, best[0]))
    return closes


def _choices(columns: list[SampledColumn]) -> str:
    names = [each.name for each in columns]
    shown = [
        repr(each.name) if each.name and names.count(each.name) == 1 else str(each.index + 1)
        for each in columns
        if each.name or each.filled
    ]
    return " or ".join(shown[:12]) + " or another" * (len(shown) > 12)
