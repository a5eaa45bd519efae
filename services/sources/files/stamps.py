"""Times as files write them: ISO, local dates, epochs in any unit, and spreadsheet serials."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_datetime
from services.sources.files.numerals import is_text, matches, tidy_cells

_MONTH_NAMES = (
    "jan jän ene gen, feb fév fev, mar mär mrz mrt maa, apr avr abr, may mai mei mag, jun juin giu, "
    "jul juil lug, aug aoû ago, sep set, oct okt ott out, nov, dec dez déc dic"
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES.split(","), 1) for name in names.split()}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "jst": 9, "cet": 1, "cest": 2, "est": -5, "edt": -4}

# These patterns are read by both Python and Arrow, on lower-case text.
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-zéû]*"
_CLOCK = (
    r"(?P<before>午前|午後)? ?(?P<hour>\d{1,2})(?:[:時](?P<minute>\d\d?)分?)?"
    r"(?::?(?P<second>\d\d(?:[.,]\d+)?)秒?)?[ -]?(?P<after>am|pm)?"
)
_STAMP = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>\d{{1,4}}|{_MONTH})(?P<mark>[-/. 年]+)"
    rf"(?P<b>\d\d?|{_MONTH})[-/., 月]+(?P<c>\d{{1,4}})日?(?: ?\(.\))?(?:[t ,_]+{_CLOCK})?"
    rf" ?(?P<zone>(?:{'|'.join(_ZONE_HOURS)})?(?:[+-]\d\d?:?(?:\d\d)?)?)"
)
_DAY = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
_RESPELLINGS = (
    (rf"^{_DAY}[t ]?([0-2]\d)([0-5]\d)([0-5]\d)?(z?)$", r"\1-\2-\3 \4:\5\6\7"),
    (rf"^{_DAY}(?:\.0$|$|( .*))", r"\1-\2-\3\4"),
    (r"^(\d{4})[-/年](\d\d?)月?$", r"\1-\2-1"),
    (rf"^({_MONTH})[ -](\d{{4}})$", r"1 \1 \2"),
)
_NUMBER = r"-?\d+(?:[.,]\d+)?(?:e\+?\d+)?"
_GROUPED = r"\d{1,3}(?:[., ]\d{3}){3,}"
_DATE_RE = re.compile("|".join([_STAMP, *(pattern for pattern, _ in _RESPELLINGS)]))
_NUMBER_RE, _GROUPED_RE = re.compile(_NUMBER), re.compile(_GROUPED)

_SERIALS = (10_000, 80_000)
_SERIAL_OF_1970 = 25_569
_FIRST_EPOCH_S = 1e8
_SPAN_MS = (-70 * 365 * DAY_MS, 130 * 365 * DAY_MS)


class RoundedTimes(UserError):
    pass


@dataclass(frozen=True)
class Stamps:
    ms: Floats
    """NaN where the cell is no time."""
    offsets_ms: Floats
    """Of each time's own zone from UTC; NaN where none was written."""


def is_date(cell: str) -> bool:
    return bool(_DATE_RE.fullmatch(cell.lower()))


def is_time(cell: str) -> bool:
    """Whether it could be one. Large prices and volumes pass too."""
    if _NUMBER_RE.fullmatch(cell.lower()):
        value = float(cell.replace(",", "."))
        return value >= _FIRST_EPOCH_S or _SERIALS[0] <= value < _SERIALS[1] or is_date(cell)
    return is_date(cell) or bool(_GROUPED_RE.fullmatch(cell))


def is_clock(cell: str) -> bool:
    return ":" in cell and bool(re.fullmatch(_CLOCK, cell.lower()))


def read_stamps(column: pa.ChunkedArray, day_first: bool | None) -> Stamps:
    stamps = _read_plain(column) or _read_any(column, day_first)
    plausible = (stamps.ms > _SPAN_MS[0]) & (stamps.ms < _SPAN_MS[1])
    return Stamps(np.where(plausible, stamps.ms, np.nan), stamps.offsets_ms)


def read_clock(column: pa.ChunkedArray) -> Floats:
    """Milliseconds since midnight, from 9:30, 93000, 930 or a spreadsheet's fraction of a day."""
    encoded = pc.utf8_lower(tidy_cells(column)).dictionary_encode()
    cells = encoded.dictionary
    numbers = _numbers(cells)
    if np.isnan(numbers).all():
        clock = _clock_ms(pc.extract_regex(cells, f"^{_CLOCK}$"))
    elif np.nanmax(numbers) < 1:
        clock = np.round(numbers * DAY_MS, -3)
    else:
        digits = numbers * (100 if np.nanmax(numbers) <= 2_400 else 1)
        clock = digits // 10_000 * HOUR_MS + digits // 100 % 100 * MINUTE_MS + digits % 100 * SECOND_MS
    return clock[np.asarray(encoded.indices)]


def in_zone(stamps: Stamps, zone: str | None, assets: Ints) -> Stamps:
    """Place the times that name no zone. Where clocks go back, each asset's earlier row is summer time."""
    if not zone:
        return stamps
    import pandas as pd

    local = np.isnan(stamps.offsets_ms) & ~np.isnan(stamps.ms)
    wall_ms = stamps.ms[local].astype(np.int64)
    keep = "first" if np.sign(np.diff(wall_ms)).sum() >= 0 else "last"
    first = ~pd.DataFrame({"time": wall_ms, "asset": assets[local]}).duplicated(keep=keep).to_numpy()
    skipped = "NaT" if (wall_ms % DAY_MS).any() else "shift_forward"
    try:
        placed = pd.to_datetime(wall_ms, unit="ms").tz_localize(ZoneInfo(zone), first, skipped)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise UserError(f"{zone!r} is not a time zone. --timezone takes one such as Asia/Tokyo.") from error
    if placed.hasnans:
        when = to_datetime(wall_ms[placed.isna().argmax()])
        raise UserError(f"Clocks in {zone} skipped {when:%Y-%m-%d %H:%M}, so --timezone must be another.")
    ms = stamps.ms.copy()
    ms[local] = placed.as_unit("ms").asi8
    return Stamps(ms, np.where(local, stamps.ms - ms, stamps.offsets_ms))


def _read_plain(column: pa.ChunkedArray) -> Stamps | None:
    """Typed times, epochs and ISO dates, without the cost of patterns."""
    first = "" if pa.types.is_temporal(column.type) else str(column[0].as_py())
    with suppress(pa.ArrowInvalid):
        if re.fullmatch(r"\d{10}|\d{13}|\d{16}", first):
            return _from_numbers(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        if zone := getattr(column.type, "tz", None):
            wall = column if zone == "UTC" else pa.array(column.to_pandas().dt.tz_localize(None))
        elif re.match(r"\d{4}-\d\d-\d\d.*[Z+-]", first):
            wall = pc.binary_slice(column.cast(pa.binary()), 0, 19).cast(pa.string())
            column = column.cast(pa.timestamp("us", "UTC"))
        elif pa.types.is_temporal(column.type) or re.match(r"\d{4}-\d\d-\d\d", first):
            return Stamps(_epoch_ms(column), np.full(len(column), np.nan))
        else:
            return None
        ms = _epoch_ms(column)
        return Stamps(ms, _epoch_ms(wall) // SECOND_MS * SECOND_MS - ms // SECOND_MS * SECOND_MS)
    return None


def _epoch_ms(column: pa.ChunkedArray) -> Floats:
    times = column.cast(pa.timestamp("us")) if is_text(column) else column
    ms = times.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
    return ms.to_numpy(zero_copy_only=False).astype(float)


def _read_any(column: pa.ChunkedArray, day_first: bool | None) -> Stamps:
    encoded = pc.utf8_lower(tidy_cells(column)).dictionary_encode()
    cells = dates = encoded.dictionary
    for pattern, spelling in _RESPELLINGS:
        dates = pc.replace_substring_regex(dates, pattern, spelling)
    parts = pc.extract_regex(dates, f"^{_STAMP}$")
    numbers = _numbers(cells)
    # A few epochs read as dates by chance; a column of dates holds no other numbers.
    if (np.isfinite(numbers) & np.asarray(parts.is_null())).sum() > len(parts) - parts.null_count:
        stamps = _from_numbers(numbers)
    else:
        offsets = _lookup(parts, "zone", _offset_ms)
        wall = _days(parts, cells, day_first) * DAY_MS + _clock_ms(parts)
        stamps = Stamps(wall - np.nan_to_num(offsets), offsets)
    rows = np.asarray(encoded.indices)
    return Stamps(stamps.ms[rows], stamps.offsets_ms[rows])


def _numbers(cells: pa.Array) -> Floats:
    cells = pc.if_else(matches(cells, _GROUPED), pc.replace_substring_regex(cells, "[., ]", ""), cells)
    plain = pc.if_else(matches(cells, _NUMBER), pc.replace_substring(cells, ",", "."), None)
    numbers = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _from_numbers(values: Floats) -> Stamps:
    """Each value's size tells its unit, since some vendors changed units in mid-file."""
    values = np.where(np.isfinite(values), values, np.nan)
    if np.nanmedian(values) < _SERIALS[1]:
        ms = np.round((values - _SERIAL_OF_1970) * DAY_MS, -3)
        return Stamps(np.where(values >= _SERIALS[0], ms, np.nan), np.full(len(values), np.nan))
    size = np.abs(values)
    _refuse_rounded(size[size >= _FIRST_EPOCH_S])
    # Times near 1970 are small in any unit, so they take that of the largest.
    size = np.where((size < 1e9) | ((size > 5e9) & (size < 1e11)), np.nanmax(size), size)
    ms = np.select(
        [size < 1e11, size < 1e14, size < 1e17],
        [np.round(values * 1e3), np.round(values), values // 1e3],
        np.round(values / 1e3) // 1e3,
    )
    return Stamps(ms, np.zeros(len(values)))


def _refuse_rounded(epochs: Floats) -> None:
    sixth_digit = 10 ** (np.floor(np.log10(epochs)) - 5)
    if len(epochs) and np.mean(epochs % sixth_digit == 0) > 0.9:
        raise RoundedTimes(
            f"Its times were rounded to the likes of {epochs[0]:.5E}, as a spreadsheet does when it saves "
            "long numbers, and cannot be recovered. Use the original file."
        )


def _days(parts: pa.StructArray, cells: pa.Array, day_first: bool | None) -> Floats:
    """Days since 1970. Each row that begins with its year or names its month speaks for itself."""
    a, b, c = (_lookup(parts, name, _number_or_month) for name in "abc")
    named_first, named_second = (matches(pc.struct_field(parts, name), _MONTH) for name in "ab")
    year_first, day_month, month_day = _civil(a, b, c), _civil(c, b, a), _civil(c, a, b)
    known = np.select([a > 99, named_first, named_second], [year_first, month_day, day_month], np.nan)
    open_rows = (a <= 99) & ~named_first & ~named_second
    if not open_rows.any():
        return known
    dotted = matches(pc.struct_field(parts, "mark"), r"\. ?")[open_rows].all()
    if day_first is not None:
        return np.where(open_rows, day_month if day_first else month_day, known)
    orders = [day_month] if dotted else [day_month, month_day]
    chosen = _choose_order(
        [order[open_rows] for order in orders], year_first[open_rows], cells.filter(open_rows)
    )
    known[open_rows] = chosen
    return known


def _choose_order(orders: list[Floats], year_first: Floats, cells: pa.Array) -> Floats:
    valid = [order for order in orders if np.isfinite(order).all()]
    # Read the wrong way round, 24/01/31 and its neighbours would lie years apart.
    if np.isfinite(year_first).all() and all(np.ptp(year_first) < np.ptp(order) / 2 for order in valid):
        return year_first
    if len(valid) == 2 and (differ := valid[0] != valid[1]).any():
        row = int(differ.argmax())
        dates = " or ".join(f"{to_datetime(order[row] * DAY_MS):%d %B %Y}".lstrip("0") for order in valid)
        raise UserError(
            f"{cells[row].as_py()} could be {dates}. Say which with --day-first or --month-first."
        )
    return min(orders, key=lambda order: np.isnan(order).sum())


def _civil(year: Floats, month: Floats, day: Floats) -> Floats:
    year = np.where(year > 99, year, year + np.where(year < 60, 2_000, 1_900))
    months = np.nan_to_num((year - 1_970) * 12 + month - 1).astype(np.int64)
    first, following = (
        (months + step).astype("datetime64[M]").astype("datetime64[D]").astype(float) for step in (0, 1)
    )
    days = first + day - 1
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (days < following), days, np.nan)


def _clock_ms(parts: pa.StructArray) -> Floats:
    hour, minute, second = (
        _lookup(parts, name, lambda text: float(text.replace(",", ".") or 0))
        for name in ("hour", "minute", "second")
    )
    for name in ("before", "after"):
        half = _lookup(parts, name, lambda text: {"am": 0, "午前": 0, "pm": 12, "午後": 12}.get(text, np.nan))
        hour = np.where(np.isnan(half), hour, hour % 12 + half)
    clock = hour * HOUR_MS + minute * MINUTE_MS + np.floor(second * SECOND_MS + 1e-6)
    return np.where((clock <= DAY_MS) & (minute < 60) & (second < 60), clock, np.nan)


def _lookup(parts: pa.StructArray, name: str, convert: Callable[[str], float]) -> Floats:
    """Convert each distinct text of a field once. NaN where the row did not match."""
    encoded = pc.struct_field(parts, name).dictionary_encode()
    values = np.array([*map(convert, encoded.dictionary.to_pylist()), np.nan], float)
    return values[np.asarray(encoded.indices.fill_null(-1))]


def _number_or_month(text: str) -> float:
    return int(text) if text.isdigit() else _MONTHS.get(text[:4]) or _MONTHS[text[:3]]


def _offset_ms(zone: str) -> float:
    if found := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        return int(found[1] + "1") * (int(found[2]) * HOUR_MS + int(found[3] or 0) * MINUTE_MS)
    return _ZONE_HOURS.get(zone, np.nan) * HOUR_MS
