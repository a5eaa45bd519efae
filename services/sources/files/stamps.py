"""Times as files write them: ISO, local dates, epochs in any unit, and spreadsheet serials."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.arrays import Floats, Ints
from services.core.errors import UserError
from services.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_datetime
from services.sources.files.numerals import floats, is_text, matches, tidy_cells

_MONTH_NAMES = (
    "jan jän ene gen, feb fév fev, mar mär mrz mrt maa, apr avr abr, may mai mei mag, jun juin giu, "
    "jul juil lug, aug aoû ago, sep set, oct okt ott out, nov, dec dez déc dic"
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES.split(","), 1) for name in names.split()}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "jst": 9, "cet": 1, "cest": 2, "est": -5, "edt": -4}

# These patterns are read by both Python and Arrow, on lower-case text.
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-zéû]*"
_CLOCK = r"(?:午前|午後)? ?\d\d?(?:[:時]\d\d?分?|\d\d)?(?::?\d\d(?:[.,]\d+)?秒?)?[ -]?(?:am|pm)?"
_STAMP = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<day>(?:\d{{1,4}}|{_MONTH})[-/. 年]+(?:\d\d?|{_MONTH})[-/., 月]+\d{{1,4}}日?"
    rf"|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d|\d{{4}}[-/年]\d\d?月?|{_MONTH}[ -]\d{{4}})(?:\.0)?(?: ?\(.\))?"
    rf"(?P<clock>[t ,_]+{_CLOCK}|\d{{6}}|\d{{4}})?"
    rf" ?(?P<zone>(?:{'|'.join(_ZONE_HOURS)})?(?:[+-]\d\d?:?(?:\d\d)?)?)"
)
_NUMBER, _GROUPED = r"-?\d+(?:[.,]\d+)?(?:e\+?\d+)?", r"\d{1,3}(?:[., ]\d{3}){3,}"

_SERIALS = (10_000, 80_000)
_SERIAL_OF_1970 = 25_569
_FIRST_EPOCH_S = 1e8
_SPAN_MS = (-70 * 365 * DAY_MS, 130 * 365 * DAY_MS)


class Stamps(NamedTuple):
    ms: Floats
    """NaN where the cell is no time."""
    offsets_ms: Floats
    """Of each time's own zone from UTC; NaN where none was written."""


def is_date(cell: str) -> bool:
    return bool(re.fullmatch(_STAMP, cell.lower()))


def is_epoch(cell: str) -> bool:
    """Whether it could count seconds or less since 1970. Large prices and volumes pass too."""
    return _size(cell) >= _FIRST_EPOCH_S or bool(re.fullmatch(_GROUPED, cell))


def is_time(cell: str) -> bool:
    return is_epoch(cell) or _SERIALS[0] <= _size(cell) < _SERIALS[1] or is_date(cell)


def is_clock(cell: str) -> bool:
    return ":" in cell and bool(re.fullmatch(_CLOCK, cell.lower()))


def read_stamps(column: pa.ChunkedArray, day_first: bool | None) -> Stamps:
    ms, offsets_ms = _read_plain(column) or _read_any(column, day_first)
    return Stamps(np.where((ms > _SPAN_MS[0]) & (ms < _SPAN_MS[1]), ms, np.nan), offsets_ms)


def read_clock(column: pa.ChunkedArray) -> Floats:
    """Milliseconds since midnight, from 9:30, 93000, 930 or a spreadsheet's fraction of a day."""
    cells = pc.utf8_lower(tidy_cells(column))
    if np.isnan(numbers := _numbers(cells)).all():
        return _by_text(cells, lambda text: _clock_ms(text) if is_clock(text) else np.nan)
    if np.nanmax(numbers) < 1:
        return np.round(numbers * DAY_MS, -3)
    digits = numbers * (100 if np.nanmax(numbers) <= 2_400 else 1)
    return digits // 10_000 * HOUR_MS + digits // 100 % 100 * MINUTE_MS + digits % 100 * SECOND_MS


def in_zone(stamps: Stamps, zone: str | None, assets: Ints) -> Stamps:
    """Place the times that name no zone. Where clocks go back, each asset's earlier row is summer time."""
    if not zone:
        return stamps
    import pandas as pd

    wall_ms = np.where(local := np.isnan(stamps.offsets_ms), stamps.ms, np.nan)
    keep = "first" if np.nansum(np.sign(np.diff(wall_ms))) >= 0 else "last"
    first = ~pd.DataFrame({"time": wall_ms, "asset": assets}).duplicated(keep=keep).to_numpy()
    wall = pd.DatetimeIndex(wall_ms.astype("datetime64[ms]"))
    try:
        placed = wall.tz_localize(ZoneInfo(zone), first, "NaT" if wall.hour.max() else "shift_forward")
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise UserError(f"{zone!r} is not a time zone. --timezone takes one such as Asia/Tokyo.") from error
    for skipped in wall[placed.isna() & wall.notna()]:
        raise UserError(f"Clocks in {zone} skipped {skipped:%Y-%m-%d %H:%M}, so --timezone must be another.")
    ms = np.where(wall.notna(), placed.as_unit("ms").asi8, stamps.ms)
    return Stamps(ms, np.where(local, stamps.ms - ms, stamps.offsets_ms))


def _size(cell: str) -> float:
    return float(cell.replace(",", ".")) if re.fullmatch(_NUMBER, cell.lower()) else 0


def _read_plain(column: pa.ChunkedArray) -> Stamps | None:
    """Typed times, epochs and ISO dates, without the cost of patterns."""
    first = "" if pa.types.is_temporal(column.type) else str(column[0].as_py())
    with suppress(pa.ArrowInvalid):
        if re.fullmatch(r"\d{10}|\d{13}|\d{16}", first):
            return _from_numbers(floats(column))
        if zone := getattr(column.type, "tz", None):
            wall = column if zone == "UTC" else pa.array(column.to_pandas().dt.tz_localize(None))
        elif re.match(r"\d{4}-\d\d-\d\d.*[Z+-]", first):
            wall, column = pc.utf8_slice_codeunits(column, 0, 19), column.cast(pa.timestamp("us", "UTC"))
        else:
            plain = pa.types.is_temporal(column.type) or re.match(r"\d{4}-\d\d-\d\d", first)
            return Stamps(_epoch_ms(column), np.full(len(column), np.nan)) if plain else None
        return Stamps(ms := _epoch_ms(column), np.round((_epoch_ms(wall) - ms) / MINUTE_MS) * MINUTE_MS)
    return None


def _epoch_ms(column: pa.ChunkedArray) -> Floats:
    times = column.cast(pa.timestamp("us")) if is_text(column) else column
    return floats(times.cast(pa.timestamp("ms"), safe=False).cast(pa.int64()))


def _read_any(column: pa.ChunkedArray, day_first: bool | None) -> Stamps:
    encoded = pc.utf8_lower(tidy_cells(column)).dictionary_encode()
    parts, numbers = pc.extract_regex(encoded.dictionary, f"^{_STAMP}$"), _numbers(encoded.dictionary)
    # A few epochs read as dates by chance; a column of dates holds no other numbers.
    if (np.isfinite(numbers) & np.asarray(parts.is_null())).sum() > len(parts) - parts.null_count:
        ms, offsets_ms = _from_numbers(numbers)
    else:
        days, clocks, zones = parts.flatten()
        order = _date_order(days.drop_null().unique().to_pylist(), day_first)
        offsets_ms = _by_text(zones, _offset_ms)
        wall_ms = _by_text(days, lambda text: _day(text, order)) * DAY_MS + _by_text(clocks, _clock_ms)
        ms = wall_ms - np.nan_to_num(offsets_ms)
    return Stamps(ms[encoded.indices], offsets_ms[encoded.indices])


def _numbers(cells: pa.Array) -> Floats:
    cells = pc.if_else(matches(cells, _GROUPED), pc.replace_substring_regex(cells, "[., ]", ""), cells)
    numbers = floats(pc.if_else(matches(cells, _NUMBER), pc.replace_substring(cells, ",", "."), None))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _from_numbers(values: Floats) -> Stamps:
    """Read serials or epochs. Each value's size tells its unit, since some vendors changed it in mid-file."""
    size = np.abs(values := np.where(np.isfinite(values), values, np.nan))
    if np.nanmedian(values) < _SERIALS[1]:
        ms = np.round((values - _SERIAL_OF_1970) * DAY_MS, -3)
        return Stamps(np.where(values >= _SERIALS[0], ms, np.nan), np.full(len(values), np.nan))
    epochs = size[size >= _FIRST_EPOCH_S]
    if len(epochs) and np.mean(epochs % 10 ** (np.floor(np.log10(epochs)) - 5) == 0) > 0.9:
        raise UserError(f"A spreadsheet rounded its times, as to {epochs[0]:.5E}. Use the original file.")
    # Times near 1970 are small in any unit, so they take that of the largest.
    size = np.where((size < 1e9) | ((size > 5e9) & (size < 1e11)), np.nanmax(size), size)
    in_units = [np.round(values * 1e3), np.round(values), values // 1e3]
    ms = np.select([size < 1e11, size < 1e14, size < 1e17], in_units, np.round(values / 1e3) // 1e3)
    return Stamps(ms, np.zeros(len(values)))


def _date_order(texts: list[str], day_first: bool | None) -> str:
    """The order of day, month and year, such as "dmy", in which the most texts are dates."""
    if day_first is not None:
        return "dmy" if day_first else "mdy"
    days = {order: np.array([_day(text, order) for text in texts]) for order in ("dmy", "mdy", "ymd")}
    known = {order: each[~np.isnan(each)] for order, each in days.items()}
    if all("." in text for text in texts):
        del known["mdy"]
    most = max(map(len, known.values()))
    valid = [order for order in known if order != "ymd" and len(known[order]) == most]
    # Read the wrong way round, 24/01/31 and its neighbours would lie years apart.
    spans = {order: np.ptp(each) for order, each in known.items() if len(each) == most > 0}
    if "ymd" in spans and all(spans["ymd"] < spans[order] / 2 for order in valid):
        return "ymd"
    for row in np.flatnonzero(np.abs(days["dmy"] - days["mdy"]) > 0) if len(valid) == 2 else ():
        dates = " or ".join(f"{to_datetime(days[each][row] * DAY_MS):%d %B %Y}".lstrip("0") for each in valid)
        raise UserError(f"{texts[row]} could be {dates}. Say which with --day-first or --month-first.")
    return valid[0]


@lru_cache(maxsize=100_000)
def _day(text: str, order: str) -> float:
    """Days since 1970. A text that begins with its year or names its month has its own order."""
    parts = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(rf"\d+|{_MONTH}", text)
    if re.match(r"\d{3}", text):
        order = "ymd"
    elif not "".join(parts).isdigit():
        order = "dmy" if parts[0].isdigit() else "mdy" if len(parts) == 3 else "my"
    numbers = (int(part) if part.isdigit() else _MONTHS.get(part[:4]) or _MONTHS[part[:3]] for part in parts)
    found = {"d": 1} | dict(zip(order, numbers, strict=False))
    year = found["y"] + (0 if found["y"] > 99 else 2_000 if found["y"] < 60 else 1_900)
    with suppress(ValueError):
        return (date(year, found["m"], found["d"]) - date(1970, 1, 1)).days
    return np.nan


def _clock_ms(text: str) -> float:
    parts = [float(part.replace(",", ".")) for part in re.findall(r"\d\d?(?:[.,]\d+)?", text)]
    hour, minute, second = [*parts, 0, 0, 0][:3]
    if half := re.search("am|午前|(pm|午後)", text):
        hour = hour % 12 + 12 * bool(half[1])
    clock = hour * HOUR_MS + minute * MINUTE_MS + int(second * SECOND_MS + 1e-6)
    return clock if clock <= DAY_MS and minute < 60 and second < 60 else np.nan


def _offset_ms(zone: str) -> float:
    if found := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        return int(found[1] + "1") * (int(found[2]) * HOUR_MS + int(found[3] or 0) * MINUTE_MS)
    return _ZONE_HOURS.get(zone, np.nan) * HOUR_MS


def _by_text(texts: pa.Array, convert: Callable[[str], float]) -> Floats:
    """Converts each distinct text once. NaN where there is none."""
    encoded = texts.dictionary_encode()
    return np.array([*map(convert, encoded.dictionary.to_pylist()), np.nan])[encoded.indices.fill_null(-1)]
