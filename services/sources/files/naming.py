"""An asset's name from its file's name, the same for all of its monthly files."""

import re
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np

from models.arrays import Ints
from services.core.times import MINUTE_MS, to_datetime
from services.sources.files.documents import SUFFIXES
from services.sources.files.roles import Role, role_of, tidy
from services.sources.files.spacing import usual_step

_GAP = r"[-_ ,.]"
# In capitals these may be symbols, such as DATA, MAR or the TO of Toronto.
_LOWER = r"(?![A-Z]{2})"
_WORD = (
    rf"{_LOWER}(?i:historical|history|data|prices?|candles|klines|ohlcv?t?|daily|hourly|weekly|monthly|"
    r"funding(?:[-_ ]?rates?)?|coinmarketcap|export|copy|part-?\d+|株価|時系列|過去データ|コピー)"
)
_MONTH = rf"{_LOWER}(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|q[1-4])"
_INTERVAL = r"\d+ ?(?i:[smhdw]|mins?|mo|hours?|days?)|(?i:m(?:1|5|15|30)|h[14])|D1|W1|MN1|[dwm]$"
_FULL_DATE = r"(?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d\d*"


def asset_name(path: PurePath, times: Ints) -> str:
    """The file's name less its dates, its interval and words such as "history", or else its folder's.

    Numbers go only where they are this data's own years or interval, so that 7203 and SPX_500 stay.
    """
    if asset := _partition(path):
        return asset
    stem = tidy(path.stem if path.suffix.lower() in SUFFIXES else path.name)
    date = _date_pattern(to_datetime(times[0]).year, to_datetime(times[-1]).year)
    name = re.sub(r" ?\(\d+\)$", "", stem)
    name = re.sub(rf"{_GAP}+(?:{_WORD}|{_INTERVAL}|{date}|to(?={_GAP}\d))(?={_GAP}|$)", "", name)
    # Such a file holds a period or a part of what its folder names.
    if re.fullmatch(
        rf"{_WORD}|\d+[mhd]|0[1-9]|1[0-2]|(?=.{{5}})(?:{date})|{to_datetime(times[0]).year}", name
    ):
        return tidy(path.parent.name).rpartition("=")[2] or stem
    name = re.sub(rf"^(?:{_WORD}{_GAP}+(?=\D)|(?=\d+{_GAP}?\d\d{_GAP})(?:{date}){_GAP}+)", "", name)
    minutes = (usual_step(np.unique(times[:1_000])) or 0) // MINUTE_MS
    # Kraken and TradingView write the minutes after a gap; MetaTrader 4 joins them to a currency pair.
    return re.sub(rf"(?:(?<=[A-Z]{{4}})_|, |(?<=^[A-Z]{{6}})){minutes}$", "", name) or stem


def _partition(path: PurePath) -> str:
    """The symbol in a partitioned table's folder name, such as ticker=AAPL. Empty if there is none."""
    for folder in reversed(path.parent.parts):
        column, _, value = folder.partition("=")
        if value and role_of(column) in (Role.SYMBOL, Role.NAME):
            return tidy(unquote(value))
    return ""


def _date_pattern(first_year: int, last_year: int) -> str:
    years = "|".join(map(str, range(first_year - 1, last_year + 2)))
    before = rf"\d\d?{_GAP}\d\d?{_GAP}|{_MONTH}{_GAP}?"
    after = rf"(?:{_GAP}?\d\d?){{0,5}}|{_GAP}?{_MONTH}"
    return rf"(?:{before})?(?:{years})(?:{after})|{_FULL_DATE}"
