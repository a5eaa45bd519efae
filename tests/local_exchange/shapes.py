"""The venues' public REST endpoints, with no more fields than ccxt and lassowatch need."""

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from services.core.times import DAY_MS, MINUTE_MS, UNITS_MS

ROUTES = []
"""(pattern of the path, kind, handler). The kinds are markets, time, tickers, candles and funding."""
LOT = "0.001"
"""In contracts on OKX, and in coins elsewhere."""


class Reply(NamedTuple):
    status: int
    body: Any
    """Text is sent as it is, and anything else as JSON."""
    headers: tuple[tuple[str, str], ...] = ()


def route(path, kind):
    def register(handler):
        ROUTES.append((re.compile(path), kind, handler))
        return handler

    return register


def length_ms(interval):
    """Of 5m, 1H, 1Dutc, 5min or 1hour."""
    count, unit = re.match(r"(\d+)(.)", interval).groups()
    return int(count) * UNITS_MS[unit.lower()]


def number(query, name, default=None):
    return int(query[name]) if name in query else default


def ohlcv(candle):
    return [repr(candle.close)] * 4 + [repr(candle.volume)]


def coin_in(book, market_id, quote):
    coin = market_id.removesuffix(quote)
    return coin if coin in book.closes else None


# Binance


@route("/(api/v3|fapi/v1)/exchangeInfo", "markets")
def binance_markets(book, query, api):
    def market(coin):
        names = {"symbol": f"{coin}USDT", "baseAsset": coin, "quoteAsset": "USDT"}
        terms = {
            "status": "BREAK" if coin in book.inactive else "TRADING",
            "filters": [{"filterType": "LOT_SIZE", "stepSize": LOT}],
        }
        contract = {
            "contractType": "TRADIFI_PERPETUAL" if coin in book.stocks else "PERPETUAL",
            "deliveryDate": 4133404800000,
            "marginAsset": "USDT",
        }
        return names | terms | (contract if api == "fapi/v1" else {})

    return {"symbols": [market(coin) for coin in list(book.closes)]}


@route("/(?:api/v3|fapi/v1)/time", "time")
def binance_time(book, query):
    return {"serverTime": book.clock.now_ms}


@route("/(?:api/v3|fapi/v1)/ticker/24hr", "tickers")
def binance_tickers(book, query):
    return [
        {"symbol": f"{coin}USDT", "lastPrice": repr(price), "quoteVolume": str(turnover)}
        for coin, price, turnover in book.tickers()
    ]


@route("/(api/v3|fapi/v1)/ticker/bookTicker", "tickers")
def binance_book_tickers(book, query, api):
    stamp = {"time": book.clock.now_ms} if api == "fapi/v1" else {}
    return [
        {"symbol": f"{coin}USDT", "bidPrice": repr(price), "bidQty": "1", "askPrice": repr(price)} | stamp
        for coin, price, _ in book.tickers()
    ]


@route("/fapi/v1/fundingRate", "funding")
def binance_funding(book, query):
    coin = coin_in(book, query["symbol"], "USDT")
    payments = book.payments(coin, number(query, "startTime"), number(query, "endTime"))
    return [
        {"symbol": query["symbol"], "fundingTime": time_ms, "fundingRate": rate}
        for time_ms, rate in payments[: min(number(query, "limit", 100), 1000)]
    ]


@route("/(?:api/v3|fapi/v1)/klines", "candles")
def binance_candles(book, query):
    if not (coin := coin_in(book, query["symbol"], "USDT")):
        return Reply(400, {"code": -1121, "msg": "Invalid symbol."})
    first_ms, limit = number(query, "startTime"), min(number(query, "limit", 500), 1000)
    candles = book.candles(coin, length_ms(query["interval"]), first_ms, number(query, "endTime"))
    return [
        [each.time_ms, *ohlcv(each)] for each in (candles[-limit:] if first_ms is None else candles[:limit])
    ]


# Bybit


def bybit(rows, **more):
    return {"retCode": 0, "retMsg": "OK", "result": {"list": rows, **more}}


@route("/v5/market/instruments-info", "markets")
def bybit_markets(book, query):
    def market(coin):
        status = "Closed" if coin in book.inactive else "Trading"
        names = {"symbol": f"{coin}USDT", "baseCoin": coin, "quoteCoin": "USDT", "status": status}
        if query["category"] == "spot":
            return names | {"lotSizeFilter": {"basePrecision": LOT}}
        contract = {"contractType": "LinearPerpetual", "settleCoin": "USDT", "fundingInterval": 480}
        kind = "stock" if coin in book.stocks else ""
        return names | contract | {"symbolType": kind, "lotSizeFilter": {"qtyStep": LOT}}

    listed = query["category"] in ("spot", "linear") and "status" not in query
    return bybit([market(coin) for coin in list(book.closes) if listed], category=query["category"])


@route("/v5/market/time", "time")
def bybit_time(book, query):
    return bybit([]) | {"time": book.clock.now_ms}


@route("/v5/market/tickers", "tickers")
def bybit_tickers(book, query):
    contract = {"markPrice": "1", "fundingRate": "0"} if query["category"] == "linear" else {}
    return bybit(
        [
            {"symbol": f"{coin}USDT", "lastPrice": repr(price), "turnover24h": str(turnover)} | contract
            for coin, price, turnover in book.tickers()
        ]
    )


@route("/v5/market/funding/history", "funding")
def bybit_funding(book, query):
    if "startTime" in query and "endTime" not in query:
        return {"retCode": 10001, "retMsg": "params error: Time Is Invalid", "result": {}}
    coin = coin_in(book, query["symbol"], "USDT")
    payments = book.payments(coin, number(query, "startTime"), number(query, "endTime"))
    return bybit(
        [
            {"symbol": query["symbol"], "fundingRateTimestamp": str(time_ms), "fundingRate": rate}
            for time_ms, rate in payments[::-1][: min(number(query, "limit", 200), 200)]
        ]
    )


@route("/v5/market/kline", "candles")
def bybit_candles(book, query):
    if not (coin := coin_in(book, query["symbol"], "USDT")):
        return {"retCode": 10001, "retMsg": "Not supported symbols", "result": {}}
    interval_ms = DAY_MS if query["interval"] == "D" else int(query["interval"]) * MINUTE_MS
    candles = book.candles(coin, interval_ms, number(query, "start"), number(query, "end"))
    newest = candles[::-1][: min(number(query, "limit", 200), 1000)]
    return bybit([[str(each.time_ms), *ohlcv(each), "0"] for each in newest])


# OKX


def okx(rows):
    return {"code": "0", "msg": "", "data": rows}


@route("/api/v5/public/instruments", "markets")
def okx_markets(book, query):
    def market(coin):
        state = "suspend" if coin in book.inactive else "live"
        terms = {"instType": query["instType"], "state": state, "lotSz": LOT}
        if query["instType"] == "SPOT":
            return terms | {"instId": f"{coin}-USDT", "baseCcy": coin, "quoteCcy": "USDT"}
        names = {
            "instId": f"{coin}-USDT-SWAP",
            "uly": f"{coin}-USDT",
            "settleCcy": "USDT",
            "ctType": "linear",
        }
        size = {"ctVal": repr(book.contract_sizes.get(coin, 1)), "ctValCcy": coin}
        return terms | names | size | {"instCategory": "3" if coin in book.stocks else "1"}

    return okx([market(coin) for coin in list(book.closes) if query["instType"] in ("SPOT", "SWAP")])


@route("/api/v5/public/time", "time")
def okx_time(book, query):
    return okx([{"ts": str(book.clock.now_ms)}])


@route("/api/v5/market/tickers", "tickers")
def okx_tickers(book, query):
    def ticker(coin, price, turnover):
        shared = {"instType": query["instType"], "last": repr(price), "ts": str(book.clock.now_ms)}
        if query["instType"] == "SPOT":
            return shared | {"instId": f"{coin}-USDT", "volCcy24h": str(turnover)}
        contracts = turnover / price / book.contract_sizes.get(coin, 1)
        return shared | {
            "instId": f"{coin}-USDT-SWAP",
            "vol24h": str(contracts),
            "volCcy24h": str(turnover / price),
        }

    return okx([ticker(*each) for each in book.tickers()])


@route("/api/v5/public/funding-rate-history", "funding")
def okx_funding(book, query):
    first_ms = max(number(query, "before", 0), book.clock.now_ms - 92 * DAY_MS) + 1
    coin = coin_in(book, query["instId"], "-USDT-SWAP")
    payments = book.payments(coin, first_ms, number(query, "after", 2**62) - 1)
    return okx(
        [
            {"instId": query["instId"], "fundingTime": str(time_ms), "fundingRate": "1", "realizedRate": rate}
            for time_ms, rate in payments[::-1][: min(number(query, "limit", 400), 400)]
        ]
    )


@route("/api/v5/market/(history-)?candles", "candles")
def okx_candles(book, query, history):
    if not (coin := coin_in(book, query["instId"].removesuffix("-SWAP"), "-USDT")):
        return {"code": "51001", "msg": "Instrument ID does not exist", "data": []}
    interval_ms = length_ms(query["bar"])
    kept_from_ms = 0 if history else book.clock.now_ms - 1440 * interval_ms
    first_ms = max(number(query, "before", 0), kept_from_ms) + 1
    candles = book.candles(coin, interval_ms, first_ms, number(query, "after", 2**62) - 1)
    newest = candles[::-1][: min(number(query, "limit", 100), 300)]
    size = book.contract_sizes.get(coin, 1) if query["instId"].endswith("-SWAP") else 1
    return okx(
        [
            [str(each.time_ms), *ohlcv(each)[:4], repr(each.volume / size), repr(each.volume), "0", "1"]
            for each in newest
        ]
    )


# Kraken


def kraken(result):
    return {"error": [], "result": result}


def kraken_ids(book):
    """By pair id: the coin, and Kraken's id for it."""
    return {
        "XXBTZUSD" if coin == "BTC" else f"{coin}USD": (coin, "XXBT" if coin == "BTC" else coin)
        for coin in list(book.closes)
    }


@route("/0/public/Assets", "markets")
def kraken_assets(book, query):
    names = {id: id for _, id in kraken_ids(book).values()} | {"XXBT": "XBT", "ZUSD": "USD"}
    return kraken({id: {"altname": name, "decimals": 8, "status": "enabled"} for id, name in names.items()})


@route("/0/public/AssetPairs", "markets")
def kraken_markets(book, query):
    def market(coin, id):
        names = {"altname": f"{coin}USD", "wsname": f"{coin}/USD", "base": id, "quote": "ZUSD"}
        status = "delisted" if coin in book.inactive else "online"
        return names | {"lot_decimals": 8, "pair_decimals": 5, "status": status}

    return kraken({pair: market(*ids) for pair, ids in kraken_ids(book).items()})


@route("/0/public/Time", "time")
def kraken_time(book, query):
    return kraken({"unixtime": book.clock.now_ms // 1000})


@route("/0/public/Ticker", "tickers")
def kraken_tickers(book, query):
    return kraken(
        {
            pair: {"c": [repr(book.price(coin)), "1"], "p": ["1", "1"], "v": [str(book.turnover[coin])] * 2}
            for pair, (coin, _) in kraken_ids(book).items()
        }
    )


@route("/0/public/OHLC", "candles")
def kraken_candles(book, query):
    if query["pair"] not in kraken_ids(book):
        return {"error": ["EQuery:Unknown asset pair"]}
    interval_ms = int(query["interval"]) * MINUTE_MS
    first_ms = max(number(query, "since", 0) * 1000, book.clock.now_ms - 720 * interval_ms) + 1
    candles = book.candles(kraken_ids(book)[query["pair"]][0], interval_ms, first_ms)
    rows = [[each.time_ms // 1000, *ohlcv(each)[:4], "0", repr(each.volume), 1] for each in candles]
    return kraken({query["pair"]: rows, "last": book.clock.now_ms // 1000})


# Coinbase

GRANULARITIES = {
    "ONE_MINUTE": "1m", "FIVE_MINUTE": "5m", "FIFTEEN_MINUTE": "15m", "THIRTY_MINUTE": "30m",
    "ONE_HOUR": "1h", "TWO_HOUR": "2h", "SIX_HOUR": "6h", "ONE_DAY": "1d",
}  # fmt: skip


@route("/v2/(?:currencies|currencies/crypto|exchange-rates)", "markets")
def coinbase_currencies(book, query):
    return {"data": []}


@route("/api/v3/brokerage/market/products", "markets")
def coinbase_markets(book, query):
    def market(coin):
        names = {"product_id": f"{coin}-USD", "base_currency_id": coin, "quote_currency_id": "USD"}
        volume = {"approximate_quote_24h_volume": str(book.turnover[coin]), "price": repr(book.price(coin))}
        return names | volume | {"product_type": "SPOT", "trading_disabled": coin in book.inactive}

    return {
        "products": [] if query.get("product_type") == "FUTURE" else [market(c) for c in list(book.closes)]
    }


@route("/v2/time", "time")
def coinbase_time(book, query):
    return {"data": {"epoch": book.clock.now_ms // 1000}}


@route("/api/v3/brokerage/market/products/([^/]+)/candles", "candles")
def coinbase_candles(book, query, product):
    if not (coin := coin_in(book, product, "-USD")):
        return Reply(400, {"error": "INVALID_ARGUMENT", "message": "ProductID is invalid"})
    interval_ms = length_ms(GRANULARITIES[query["granularity"]])
    first_ms, last_ms = int(query["start"]) * 1000, int(query["end"]) * 1000
    if last_ms - first_ms > 350 * interval_ms:
        return Reply(400, {"error": "INVALID_ARGUMENT", "message": "too many candles requested"})
    fields = ("start", "open", "high", "low", "close", "volume")
    rows = [
        [str(each.time_ms // 1000), *ohlcv(each)]
        for each in book.candles(coin, interval_ms, first_ms, last_ms)
    ]
    return {"candles": [dict(zip(fields, row, strict=True)) for row in rows[::-1]]}


# bitbank


@route("(?:/v1)?/spot/pairs", "markets")
def bitbank_markets(book, query):
    def market(coin):
        names = {"name": f"{coin.lower()}_jpy", "base_asset": coin.lower(), "quote_asset": "jpy"}
        return names | {"is_enabled": coin not in book.inactive}

    return {"success": 1, "data": {"pairs": [market(coin) for coin in list(book.closes)]}}


@route(r"/([^/]+)/candlestick/(\w+)/(\d+)", "candles")
def bitbank_candles(book, query, pair, interval, date):
    coin, interval_ms = coin_in(book, pair.upper(), "_JPY"), length_ms(interval)
    by_year, candles = interval_ms >= length_ms("4h"), []
    if coin and len(date) == (4 if by_year else 8):
        first, last = (f"{date}0101", f"{date}1231") if by_year else (date, date)
        first_ms, last_ms = (
            int(datetime.strptime(day, "%Y%m%d").replace(tzinfo=UTC).timestamp()) * 1000
            for day in (first, last)
        )
        candles = book.candles(coin, interval_ms, first_ms, last_ms + DAY_MS - 1)
    if not candles:
        return Reply(404, {"success": 0, "data": {"code": 10000}})
    rows = [[*ohlcv(each), each.time_ms] for each in candles]
    return {"success": 1, "data": {"candlestick": [{"type": interval, "ohlcv": rows}]}}


@route("/([^/]+)/ticker", "tickers")
def bitbank_ticker(book, query, pair):
    price = book.price(coin_in(book, pair.upper(), "_JPY"))
    return {"success": 1, "data": {"last": repr(price), "timestamp": book.clock.now_ms}}
