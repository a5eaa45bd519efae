"""Bitget's public endpoints, for spot and perpetuals."""

from services.core.times import DAY_MS
from tests.local_exchange.shapes import LOT, Reply, coin_in, length_ms, number, ohlcv, route


def bitget(data):
    return {"code": "00000", "msg": "success", "data": data}


def refusal(code, text):
    return Reply(400, {"code": code, "msg": text, "data": None})


def names(coin):
    return {"symbol": f"{coin}USDT", "baseCoin": coin, "quoteCoin": "USDT"}


@route("/api/(?:v2/margin/currencies|v3/market/instruments)", "markets")
def other_products(book, query):
    return bitget([])


@route("/api/v2/spot/public/symbols", "markets")
def spot_markets(book, query):
    terms = {"pricePrecision": "4", "quantityPrecision": "3"}
    return bitget(
        [
            names(coin) | terms | {"status": "halt" if coin in book.inactive else "online"}
            for coin in list(book.closes)
        ]
    )


@route("/api/v2/mix/market/contracts", "markets")
def contracts(book, query):
    def contract(coin):
        kind = {"symbolType": "perpetual", "supportMarginCoins": ["USDT"]}
        steps = {"pricePlace": "4", "priceEndStep": "1", "volumePlace": "3", "sizeMultiplier": LOT}
        state = {
            "symbolStatus": "off" if coin in book.inactive else "normal",
            "isRwa": "YES" if coin in book.stocks else "NO",
        }
        return names(coin) | kind | steps | state

    return bitget([contract(coin) for coin in list(book.closes) if query["productType"] == "USDT-FUTURES"])


@route("/api/v2/public/time", "time")
def server_time(book, query):
    return bitget({"serverTime": str(book.clock.now_ms)})


@route("/api/v2/(spot|mix)/market/tickers", "tickers")
def tickers(book, query, kind):
    shared = {"ts": str(book.clock.now_ms)} | ({"markPrice": "1"} if kind == "mix" else {})
    return bitget(
        [
            {"symbol": f"{coin}USDT", "lastPr": repr(price), "quoteVolume": str(turnover)} | shared
            for coin, price, turnover in book.tickers()
        ]
    )


@route("/api/v2/(spot|mix)/market/(history-)?candles", "candles")
def candles(book, query, kind, history):
    """The strictest reading of a range: its start is left out, and history has only finished candles."""
    if not (coin := coin_in(book, query["symbol"], "USDT")):
        return refusal("40034", f"Parameter {query['symbol']} does not exist")
    interval_ms, limit = length_ms(query["granularity"]), number(query, "limit", 100)
    first_ms, last_ms = number(query, "startTime"), number(query, "endTime", book.clock.now_ms)
    if limit > (200 if history else 1000) or (
        kind == "mix" and last_ms - (first_ms or last_ms) > 90 * DAY_MS
    ):
        return refusal("40017", "Parameter verification failed")
    found = book.candles(coin, interval_ms, (first_ms or 0) + 1, last_ms - (interval_ms if history else 0))
    return bitget([[str(each.time_ms), *ohlcv(each), "0"] for each in found[-limit:]])


@route("/api/v2/mix/market/history-fund-rate", "funding")
def funding(book, query):
    size, page = min(number(query, "pageSize", 20), 100), number(query, "pageNo", 1)
    payments = book.payments(coin_in(book, query["symbol"], "USDT"))[::-1][(page - 1) * size :][:size]
    return bitget(
        [
            {"symbol": query["symbol"], "fundingTime": str(time_ms), "fundingRate": rate}
            for time_ms, rate in payments
        ]
    )
