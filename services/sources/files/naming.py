"""An asset's name from its file's name, the same for all of its monthly files."""

import re
from pathlib import PurePath

import numpy as np

from models.arrays import Ints
from services.sources.files.documents import SUFFIXES
from services.sources.files.roles import tidy
from services.sources.files.spacing import usual_step
from services.times import MINUTE_MS, to_datetime

_GAP = r"[-_ ,.]"
_WORDS = (
    "historical ?data|historical|history|data|prices?|candles|klines|ohlcv?t?|daily|hourly|weekly|monthly|"
    "coinmarketcap|export|copy|株価|時系列|過去データ|コピー"
)
_INTERVAL = r"\d+ ?(?:[smhdw]|min|mo|hour|day)|[mhdw]\d\d?|mn1|(?-i:[dwm])$"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|q[1-4]"
_PART = re.compile(r"(?i)(part|data|chunk)?[-_]?(0\d?|1[0-2]?|[1-9]|0{3,}\d+)?")


def asset_name(path: PurePath, times: Ints) -> str:
    """Numbers go only where they are this data's own years or interval, so that 7203 and SPX_500 stay."""
    stem = tidy(path.stem if path.suffix.lower() in SUFFIXES else path.name)
    first, last = (to_datetime(time).year for time in (times.min(), times.max()))
    years = "|".join(map(str, range(first - 1, last + 2)))
    minutes = (usual_step(np.unique(times[:1_000])) or 0) // MINUTE_MS
    date = (
        rf"(?:\d\d?{_GAP}\d\d?{_GAP}|(?:{_MONTHS}){_GAP}?)?(?:{years})"
        rf"(?:(?:{_GAP}?\d\d?){{0,5}}|{_GAP}?(?:{_MONTHS}))|(?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d\d*"
    )
    name = re.sub(r" ?\(\d+\)$", "", stem)
    name = re.sub(rf"(?i){_GAP}+(?:{_WORDS}|{_INTERVAL}|{date}|to|part\d+)(?={_GAP}|$)", "", name)
    name = re.sub(rf"(?i)^(?:(?:{_WORDS}){_GAP}+(?=\D)|(?=\d+{_GAP}?\d\d{_GAP})(?:{date}){_GAP}+)", "", name)
    # Kraken and TradingView write the minutes apart, MetaTrader 4 joins them on.
    name = re.sub(
        rf"(?:_|, |(?<=^[A-Z]{{6}})){minutes}$"
        if minutes > 1
        else r"(?<=[A-Z]{3})(?:_|, )?1$"
        if minutes
        else "$",
        "",
        name,
    )
    is_period = re.fullmatch(rf"(?i){date}", stem) and (len(stem) > 4 or first == last == int(stem))
    if is_period or _PART.fullmatch(name) or re.fullmatch(rf"(?i){_WORDS}|\d+[mhd]", stem) and stem.islower():
        return tidy(path.parent.name).rpartition("=")[2] or stem
    return name
