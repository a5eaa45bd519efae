"""Hyperliquid's one public endpoint. A coin such as XYZ-TSLA is on the market of the builder xyz."""

from tests.local_exchange.shapes import Reply, length_ms, route


def wire_names(book, dex=None):
    """By its name on the wire, each coin of that builder's market, or of all."""
    parts = {coin: coin.rpartition("-") for coin in list(book.closes)}
    return {
        f"{builder.lower()}:{name}" if builder else name: coin
        for coin, (builder, _, name) in parts.items()
        if dex in (None, builder.lower())
    }


@route("/info/spotMeta", "markets")
def currencies(book, query):
    return {"tokens": [{"name": "USDC", "index": 0, "szDecimals": 8, "weiDecimals": 8}], "universe": []}


@route("/info/perpDexs", "markets")
def builders(book, query):
    return [
        None,
        *({"name": dex} for dex in {name.split(":")[0] for name in wire_names(book) if ":" in name}),
    ]


@route("/info/metaAndAssetCtxs", "markets")
def markets(book, query):
    coins = wire_names(book, query.get("dex", ""))
    universe = [
        {"name": name, "szDecimals": 3, "isDelisted": coin in book.inactive} for name, coin in coins.items()
    ]
    contexts = [
        dict.fromkeys(("midPx", "markPx"), repr(book.price(coin)))
        | {"dayNtlVlm": str(book.turnover.get(coin, 1))}
        for coin in coins.values()
    ]
    return [{"universe": universe, "collateralToken": 0}, contexts]


@route("/info/exchangeStatus", "time")
def status(book, query):
    return {"specialStatuses": None, "time": book.clock.now_ms}


@route("/info/allMids", "tickers")
def mids(book, query):
    return {name: repr(book.price(coin)) for name, coin in wire_names(book, query.get("dex", "")).items()}


@route("/info/candleSnapshot", "candles")
def candles(book, query):
    if not (coin := wire_names(book).get(query["coin"])):
        return Reply(500, None)
    interval_ms = length_ms(query["interval"])
    first_ms = max(query["startTime"], book.clock.now_ms - 5000 * interval_ms + 1)
    return [
        {"t": each.time_ms, "s": query["coin"], "v": repr(each.volume)}
        | dict.fromkeys("ohlc", repr(each.close))
        for each in book.candles(coin, interval_ms, first_ms, query["endTime"])
    ]


@route("/info/fundingHistory", "funding")
def funding(book, query):
    payments = book.payments(wire_names(book).get(query["coin"]), query["startTime"], query.get("endTime"))
    return [{"coin": query["coin"], "fundingRate": rate, "time": time_ms} for time_ms, rate in payments[:500]]
