"""What a column's name says about it."""

import re
import unicodedata
from enum import Enum
from functools import lru_cache


class Role(Enum):
    """Each with the names that it goes by, as `name_key` spells them."""

    OPEN_TIME = """opentime timeopen starttime timestart start begin periodstart timeperiodstart opendate
        opentimestamp windowstart candlebegintime 開始時刻 開始日時"""
    TIME = """time date dates datetime timestamp unix unixtime unixtimestamp epoch ts t dt day month week
        period gmttime localtime tradedate tradingday observationdate dtyyyymmdd tsevent mts calctime datum
        fundingtime fundingratetimestamp zeit uhrzeit fecha hora heure ora data дата 日付 日時 時刻 時間 年月
        年月日 取引日 基準日 データ日付 タイムスタンプ 日期 时间 交易日期 날짜 일자 시간"""
    CLOSE_TIME = """closetime timeclose endtime timeend end periodend timeperiodend closetimestamp snappedat
        終了時刻"""
    ADJUSTED = """adjclose adjustedclose closeadj closeadjusted adjusted adjustmentclose adjustedclosingprice
        adjc 調整後終値 終値調整値 調整済み終値 調整済終値 調整終値 修正後終値 修正終値"""
    CLOSE = """close closing closeprice priceclose closingprice closelast pxlast schluss schlusskurs cloture
        cierre chiusura fechamento slot slotkoers zamkniecie закрытие 終値 引値 收盘 收盘价 收盤價 종가"""
    PRICE = """price last lastprice lasttrade tradeprice prc value rate settle settlement kurs preis zuletzt
        letzter dernier cours prix ultimo precio prezzo цена 価格 株価 現在値 基準価額 レート"""
    OPEN = """open openprice priceopen openingprice pxopen eroffnung erster ouv ouverture apertura otwarcie
        始値 开盘 开盘价 開盤價 시가"""
    HIGH = (
        "high highprice pricehigh pxhigh askhi hoch plushaut maximo massimo najwyzszy 高値 最高 最高价 고가"
    )
    LOW = "low lowprice pricelow pxlow bidlo tief plusbas minimo najnizszy 安値 最低 最低价 저가"
    QUOTE = "bid ask mid vwap bidprice askprice midprice bidclose askclose closebid closeask 買値 売値 仲値"
    VOLUME = "volume vol volumen wolumen totalvolume pxvolume basevolume 出来高 売買高 取引量 거래량"
    MARKET_CAP = "marketcap"
    FUNDING = "fundingrate lastfundingrate funding"
    SYMBOL = """symbol symbols ticker tickers pair instrument code tscode stockcode securitycode isin ric
        productid instid symbolid 銘柄コード 証券コード コード シンボル ティッカー 通貨ペア"""
    # May tell assets apart, or may be the same for all of them.
    NAME = "name asset coin stock security company market variable id slug 銘柄 銘柄名 名称 通貨"
    OTHER = """index unnamed level no year change changepct dividends stocksplits count trades ret tickvol
        openinterest turnover umsatz prevclose previousclose preclose 前日比 変化率 前日終値"""


# The first two are in order of preference.
TIMES = (Role.OPEN_TIME, Role.TIME, Role.CLOSE_TIME)
CLOSES = (Role.ADJUSTED, Role.CLOSE, Role.FUNDING, Role.PRICE)
RANGE = (Role.HIGH, Role.LOW, Role.OPEN)
NO_PRICES = (Role.VOLUME, Role.MARKET_CAP, Role.OTHER)

_ROLES = {name: role for role in Role for name in role.value.split()}
_FIELDS = {name for name, role in _ROLES.items() if role in (*CLOSES, *RANGE, Role.VOLUME)}
_LONGEST_NAME = 100  # The patterns below would be slow on a paragraph.
_UNIT = re.compile(r"(?<=\w)\W*\(.*\)|(?<=\w)\W*\[.*\]|[ _](usdt?|eur|jpy|gbp|utc|jst|[mun]?s)$")
_VOLUME = re.compile("volume|出来高|成交[量额額]|거래량|объ[её]м")
_NOT_IN_UNITS = re.compile("usd|eur|jpy|gbp|quote|tick|taker|buy|sell|24h|avg|ma$|to$|[额額手]")
_GAPS = "_ .,:/|()'-"


def tidy(text: str) -> str:
    """With full-width letters made ordinary, and odd spaces and control codes made plain spaces."""
    if text.isascii() and text.isprintable():
        return text.strip()
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff]", " ", unicodedata.normalize("NFKC", text))
    return " ".join(text.split())


def name_key(name: str) -> str:
    """The same for "Adj Close**", "<ADJ_CLOSE>" and "5. adj close"."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return re.sub(r"^\d\.|[\W_]+", "", unicodedata.normalize("NFC", unaccented))


@lru_cache(maxsize=4_096)
def role_of(name: str) -> Role | None:
    if len(name) > _LONGEST_NAME:
        return None
    if re.fullmatch(r"(?i)unnamed: ?\d+.*|level_\d|__index_level_\d__|.*%.*", name):
        return Role.OTHER
    role = _ROLES.get(name_key(name)) or _ROLES.get(name_key(_UNIT.sub("", name.lower())))
    if role is Role.VOLUME or _VOLUME.search(name.lower()):
        return Role.OTHER if _NOT_IN_UNITS.search(name.lower()) else Role.VOLUME
    return role


def split_joined(names: list[str]) -> dict[str, tuple[str, str]]:
    """The asset and field of names such as "AAPL.Close", "('Close', 'AAPL')" or "DClose".

    "Russell Value" and FLOW split too, so it takes three signs for an asset: each field that it has, a gap
    beside the field, and the plain word for a close. The D of a lone DClose is no asset.
    """
    by_asset: dict[str, dict[str, str]] = {}
    for name in (name for name in names if len(name) <= _LONGEST_NAME and name_key(name) not in _ROLES):
        ends = (end for cut in range(1, len(name)) for end in (name[cut:], name[:-cut]))
        if field := next((end for end in ends if name_key(end) in _FIELDS), ""):
            asset = name.removesuffix(field) if name.endswith(field) else name.removeprefix(field)
            by_asset.setdefault(asset.strip(_GAPS), {})[name] = field
    found: dict[str, tuple[str, str]] = {}
    for asset, fields in by_asset.items():
        roles = set(map(role_of, fields.values()))
        gap = any(field != field.strip(_GAPS) or not field.isascii() for field in fields.values())
        plain = any(re.search("(?i)close|adjusted|price|終値", field) for field in fields.values())
        if asset and len(roles) + (gap + plain if roles & set(CLOSES) else 0) >= 3:
            lone = not gap and sum(len(each) > 1 for each in by_asset.values()) == 1
            found |= {name: ("" if lone else asset, field) for name, field in fields.items()}
    return found
