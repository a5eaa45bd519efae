"""What a column's name says about it."""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache


class Role(Enum):
    OPEN_TIME = auto()
    TIME = auto()
    CLOSE_TIME = auto()
    ADJUSTED = auto()
    CLOSE = auto()
    PRICE = auto()
    OPEN = auto()
    HIGH = auto()
    LOW = auto()
    QUOTE = auto()
    """A price, but not plainly the one to use."""
    VOLUME = auto()
    SYMBOL = auto()
    NAME = auto()
    """May tell assets apart, or may be the same for all of them."""
    OTHER = auto()
    """Known not to be a price."""


TIMES = (Role.OPEN_TIME, Role.TIME, Role.CLOSE_TIME)
"""Best first."""
CLOSES = (Role.ADJUSTED, Role.CLOSE, Role.PRICE)
"""Best first."""
RANGE = (Role.OPEN, Role.HIGH, Role.LOW)

_NAMES = {
    Role.OPEN_TIME: "opentime timeopen starttime timestart start begin periodstart timeperiodstart "
    "opendate opentimestamp windowstart candlebegintime 開始時刻 開始日時",
    Role.TIME: "time date dates datetime timestamp unix unixtime unixtimestamp epoch ts t dt day month "
    "week period gmttime localtime snappedat tradedate tradingday observationdate dtyyyymmdd tsevent mts "
    "datum zeit uhrzeit fecha hora heure ora data 日付 日時 時刻 時間 年月日 年月 取引日 基準日 データ日付 "
    "タイムスタンプ 日期 时间",
    Role.CLOSE_TIME: "closetime timeclose endtime timeend end periodend timeperiodend closetimestamp "
    "終了時刻",
    Role.ADJUSTED: "adjclose adjustedclose closeadj closeadjusted adjusted adjustmentclose "
    "adjustedclosingprice adjc 調整後終値 終値調整値 調整済み終値 調整済終値 調整終値 修正後終値 修正終値",
    Role.CLOSE: "close closing closeprice priceclose closingprice closelast pxlast schluss schlusskurs "
    "cloture cierre chiusura fechamento slot slotkoers zamkniecie 終値 引値 收盘 收盘价 종가",
    Role.PRICE: "price last lastprice tradeprice value rate settle settlement kurs preis zuletzt letzter "
    "dernier cours prix ultimo precio prezzo 価格 株価 現在値 基準価額 レート",
    Role.OPEN: "open openprice priceopen openingprice pxopen eroffnung erster ouv ouverture apertura "
    "otwarcie 始値",
    Role.HIGH: "high highprice pricehigh pxhigh hoch plushaut maximo massimo najwyzszy 高値",
    Role.LOW: "low lowprice pricelow pxlow tief plusbas minimo najnizszy 安値",
    Role.QUOTE: "bid ask mid vwap bidprice askprice midprice bidclose askclose closebid closeask 買値 売値 "
    "仲値",
    Role.VOLUME: "volume vol volumen tickvol totalvolume pxvolume 出来高 売買高 取引量",
    Role.SYMBOL: "symbol symbols ticker tickers pair instrument code tscode stockcode securitycode isin "
    "ric productid instid symbolid 銘柄コード 証券コード コード シンボル ティッカー 通貨ペア",
    Role.NAME: "name asset coin stock security company market variable id slug 銘柄 銘柄名 名称 通貨",
    Role.OTHER: "index unnamed level no year change changepct marketcap dividends stocksplits count trades "
    "prevclose previousclose preclose 前日比 変化率 前日終値",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
# The patterns below would be slow on a paragraph.
_LONGEST_NAME = 100
_UNIT = re.compile(r"(?<=\w)\W*\(.*\)|(?<=\w)\W*\[.*\]|[ _](usdt?|eur|jpy|gbp|utc|jst|[mun]?s)$")
_FIELD = r"(?:adj(?:usted)?[\W_]*)?close|adjusted|price|(?:調整後)?終値"
_JOINED = (
    re.compile(rf"\(?'?(?P<asset>.+?)(?:[\W_]+|(?=[調終]))(?P<field>{_FIELD})'?\)?", re.IGNORECASE),
    re.compile(rf"\(?'?(?P<field>{_FIELD})['_ .,:/|(-]+(?P<asset>.+?)'?\)?", re.IGNORECASE),
)


def tidy(text: str) -> str:
    """With full-width letters made ordinary, and odd spaces and control codes made plain spaces."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return " ".join(
        re.sub(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff]", " ", unicodedata.normalize("NFKC", text)).split()
    )


def name_key(name: str) -> str:
    """The same for "Adj Close**", "<ADJ_CLOSE>" and "5. adj close"."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return re.sub(r"^\d\.|[\W_]+", "", unicodedata.normalize("NFC", unaccented))


@lru_cache(maxsize=4_096)
def role_of(name: str) -> Role | None:
    if len(name) > _LONGEST_NAME:
        return None
    if re.fullmatch(r"(?i)unnamed: ?\d+.*|level_\d|__index_level_\d__", name):
        return Role.OTHER
    if "%" in name:
        return Role.OTHER
    return _ROLES.get(name_key(name)) or _ROLES.get(name_key(_UNIT.sub("", name.lower())))


def split_joined(name: str) -> tuple[str, str] | None:
    """The asset and the field of a name such as "AAPL.Close" or "('Close', 'AAPL')"."""
    if len(name) > _LONGEST_NAME:
        return None
    found = next(filter(None, (pattern.fullmatch(name) for pattern in _JOINED)), None)
    return (found["asset"], found["field"]) if found else None
