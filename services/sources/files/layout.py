"""Finds the time, symbol, close and volume columns by their role."""

import re
from dataclasses import dataclass
from itertools import compress, pairwise

from services.core.errors import UserError
from services.core.progress import Note
from services.sources.files.grid import NoTable
from services.sources.files.header import Columns, SampledColumn, sample_values
from services.sources.files.roles import CLOSES, NO_PRICES, RANGE, TIMES, Role, name_key, split_joined
from services.sources.files.shapes import has_candles, is_range, move_like_volumes
from services.sources.files.stamps import is_clock, is_epoch, is_time

# Where high, low and close stand among a candle's first four numbers:
# open-high-low-close, Coinbase's low-high-open-close, and open-close-high-low.
_CANDLE_ORDERS = ((1, 2, 3), (1, 0, 3), (2, 3, 1))
_LETTERS = dict(zip("ohlcv", ("open", "high", "low", "close", "volume"), strict=True))


@dataclass(frozen=True)
class ColumnRoles:
    time: SampledColumn
    clock: SampledColumn | None
    """The time of day, where the date stands apart."""
    closes: Columns
    """Each one's `asset` is empty where the rows or the file's name tell it."""
    volumes: dict[str, SampledColumn]
    labels: Columns
    """Columns that may tell the asset of each row, best first."""


def find_layouts(columns: Columns, price_column: str | None, note: Note) -> list[ColumnRoles]:
    """The roles of a table's columns: one set, or several where tables with their own dates stand abreast."""
    starts = [each.index for each in columns if each.holds_dates and not each.holds_numbers]
    alike = len({name_key(columns[start].name).rstrip("0123456789") for start in starts}) == 1
    apart = all(right > left + 1 for left, right in pairwise(starts))
    edges = [0, *(starts[1:] if alike and apart else ()), len(columns)]
    return [_layout(columns[left:right], price_column, note) for left, right in pairwise(edges)]


def _layout(columns: Columns, price_column: str | None, note: Note) -> ColumnRoles:
    # In a table of closes alone, TIME and CODE are symbols.
    fields = any(each.role in CLOSES for each in columns)
    time, *other_times = _time_columns(columns)
    clock = _clock_column(columns, time, fields)
    rest = [each for each in columns if each not in (time, *other_times, clock)]
    labels = [
        each
        for role in (Role.SYMBOL, Role.NAME, None)
        for each in rest
        if each.role is role and (not each.holds_numbers or (fields and role is Role.SYMBOL))
    ]
    long = any(each.role for each in labels)
    rest = _with_fields([each for each in rest if not (each.role and each in labels)], long)
    closes = _chosen(rest, price_column) if price_column else _closes(rest, long, time.name, note)
    if len(closes) > 1 or closes[0].asset not in ("", closes[0].name):
        labels = []
    # Sites that give a market cap count volume in money.
    counted = [] if any(each.role is Role.MARKET_CAP for each in rest) else rest
    volumes = {each.asset: each for each in reversed(counted) if each.role is Role.VOLUME}
    return ColumnRoles(time, clock, closes, volumes, labels[:3])


def _time_columns(columns: Columns) -> Columns:
    """The columns that hold times, the best first."""

    def rank(column: SampledColumn) -> tuple[bool, int, int, bool]:
        by_name = {Role.OPEN_TIME: 0, Role.TIME: 1, Role.CLOSE_TIME: 3}.get(column.role or Role.OTHER, 2)
        rounded = column.mostly(lambda cell: bool(re.fullmatch(r"\d[.,]?\d{0,5}(E\+\d+|0{7,})", cell)))
        # An epoch needs no guess about its zone.
        return rounded, by_name, -len(set(column.filled)), column.holds_dates

    # A ticker may be called DAY or TS, so a number is a time by its name only where nothing is plainer.
    dates = [each for each in columns if each.holds_dates and (not each.holds_numbers or each.role in TIMES)]
    named = [each for each in columns if each.role in TIMES and each.mostly(is_time) and each not in dates]
    named = [each for each in named if each.mostly(is_epoch) or not dates]
    unnamed = [each for each in columns[:2] if each.mostly(is_time) and each.role in (None, Role.OTHER)]
    unnamed = [each for each in unnamed if each.index == 0 or not each.name]
    if not (found := dates + named or unnamed[:1] or [each for each in columns if each.holds_dates]):
        raise NoTable("It has no column of dates or times.")
    return sorted(found, key=rank)


def _clock_column(columns: Columns, dates: SampledColumn, fields: bool) -> SampledColumn | None:
    """The column with the time of day, where `dates` lacks it."""
    if dates.mostly(is_epoch) or any(":" in cell and "00:00:00" not in cell for cell in dates.filled):
        return None
    for column in columns:
        named = column is not dates and name_key(column.name) in ("time", "時刻", "時間", "uhrzeit")
        digits = all(re.fullmatch(r"\d{1,6}|0[.,]\d+", cell) for cell in column.filled)
        if column.mostly(is_clock) or (fields and named and column.filled and digits):
            return column
    return None


def _with_fields(columns: Columns, long: bool) -> Columns:
    """With each field spelt out, where there are no names, or a name is one letter or holds its asset too."""
    numbers = [each for each in columns if each.holds_numbers and each.filled]
    by_name = {each.name.lower(): each for each in numbers}
    if not any(each.name for each in columns):
        fields = _fields_by_place(numbers)
        return [each.named("", fields.get(each.index, "")) for each in columns]
    if set("ohlc") <= set(by_name) and is_range(sample_values([by_name[letter] for letter in "hloc"])):
        return [each.named("", _LETTERS.get(each.name.lower(), "")) for each in columns]
    if any(each.asset or each.role in CLOSES for each in columns):
        return columns
    joined = split_joined([each.name for each in columns if each.holds_numbers])
    split = [each.named(*joined[each.name]) if each.name in joined else each for each in columns]
    if long or not joined or any(each.role in RANGE for each in split):
        return split
    # Beside closes alone, a column that mentions none of their assets is one itself.
    known = "|".join(rf"(?<![^\W_]){re.escape(asset)}(?![^\W_])" for asset, _ in joined.values())
    bare = [each for each in split if each.holds_numbers and not (each.role or re.search(known, each.name))]
    return [each.named(each.name, "close") if each in bare else each for each in split]


def _fields_by_place(numbers: Columns) -> dict[int, str]:
    """The close and the volume among unnamed columns, by index, from where a candle's high and low stand."""
    values = sample_values(numbers[:5])
    for high, low, close in _CANDLE_ORDERS if len(numbers) >= 4 else ():
        if is_range(values[:, [high, low, *range(4)]]):
            # Kraken puts an average price before the volume.
            volumes = numbers[4 + is_range(values[:, [high, low, -1]]) :][:1]
            return {numbers[close].index: "close"} | {each.index: "volume" for each in volumes}
    return {numbers[0].index: "close"} if len(numbers) == 1 else {}


def _chosen(columns: Columns, wanted: str) -> Columns:
    """The columns that --price-column names, by name or by number."""
    key = name_key(wanted)
    found = [each for each in columns if key and key in (name_key(each.name), name_key(each.field))]
    found = found or [each for each in columns if str(each.index + 1) == wanted]
    if not found or len({each.asset for each in found}) < len(found):
        problem = "Several columns are" if found else "No column is"
        raise UserError(f"{problem} named {wanted!r}. --price-column takes {_choices(columns)}.")
    return found


def _closes(columns: Columns, long: bool, time_name: str, note: Note) -> Columns:
    numbers = [each for each in columns if each.holds_numbers or each.role in CLOSES]
    if not (numbers := [each for each in numbers if each.name or each.filled]):
        raise NoTable("It has no column of prices.")
    if not (long or _names_fields(numbers, time_name)):
        return _assets(columns, numbers, note)
    assets = list(dict.fromkeys(each.asset for each in numbers if each.asset)) or [""]
    return [_close([each for each in numbers if each.asset == asset]) for asset in assets]


def _assets(columns: Columns, numbers: Columns, note: Note) -> Columns:
    """Each column is an asset, and named after it, unless its numbers or its name say otherwise."""
    if has_candles(values := sample_values(numbers)):
        raise _no_plain_close(numbers)
    volume_like = list(compress(numbers, move_like_volumes(values)))
    assets = []
    for each in columns if numbers[1:] else numbers:
        # In capitals, INDEX and VOL are symbols, unless the column counts its rows.
        counts = each.cells[:3] in (["0", "1", "2"], ["1", "2", "3"])
        symbol = each.name.isupper() and "VOLUME" not in each.name and not counts
        if each in volume_like:
            note(f"left out column {each.name or each.index + 1}, which moves like a volume.")
        elif each.name and (symbol or each.role not in (*NO_PRICES, Role.TIME)):
            assets.append(each.named(each.name, ""))
        elif each.index and each.filled:
            note(f"left out column {each.name or each.index + 1}, which names no asset.")
    if not assets:
        raise _no_plain_close(numbers)
    return assets


def _names_fields(numbers: Columns, time_name: str) -> bool:
    """Whether names such as Close or LAST are an asset's fields, rather than symbols among others."""
    if any(each.asset or each.field for each in numbers) or not any(each.name for each in numbers):
        return True
    # LOW and low may be Lowe's, unless a high lies just above. Low is not.
    ranges = [each for role in RANGE for each in numbers if each.role is role]
    if any(not (each.name.isupper() or each.name.islower()) for each in ranges):
        return True
    if [each.role for each in ranges[:2]] == [Role.HIGH, Role.LOW] and is_range(sample_values(ranges)):
        return True
    roles = [each.role for each in numbers if each.name]
    closes = set(roles) & set(CLOSES)
    if closes and (None not in roles or any(name_key(each.name) == "volume" for each in numbers)):
        return True
    if all(each.name == each.name.upper() and each.name.isascii() for each in numbers):
        # Capitals mark symbols, unless even the time is named in them.
        return time_name.isupper() and bool(closes - {Role.PRICE} or (closes and roles.count(None) == 1))
    if closes == {Role.PRICE} and roles.count(None) == len(roles) - 1 > 1:
        raise _no_plain_close(numbers)
    return bool(closes) or None not in roles or roles.count(Role.QUOTE) > 1


def _close(fields: Columns) -> SampledColumn:
    """The close among one asset's columns: the best named, or else the only one that could be a price."""
    ranks = {each: (not each.filled, CLOSES.index(each.role)) for each in fields if each.role in CLOSES}
    best = [each for each in ranks if ranks[each] == min(ranks.values())]
    best = best or [each for each in fields if each.role not in NO_PRICES]
    if len(best) != 1 or best[0].role in RANGE:
        raise _no_plain_close(best if ranks else fields)
    return best[0]


def _no_plain_close(columns: Columns) -> UserError:
    return UserError(f"No column is plainly the close. Name it with --price-column: {_choices(columns)}.")


def _choices(columns: Columns) -> str:
    names = ["", *(each.name for each in columns)]
    shown = [repr(each.name) if names.count(each.name) == 1 else each.index + 1 for each in columns]
    return " or ".join(map(str, shown[:12])) + " or another" * (len(shown) > 12)
