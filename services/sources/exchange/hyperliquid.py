"""What Hyperliquid does unlike the other venues. Does not import ccxt."""

import re
from collections.abc import Mapping
from math import ceil
from typing import Any

from services.core.times import HOUR_MS
from services.sources.spec import length_ms

_LIGHT_REQUESTS = ("allMids", "exchangeStatus")
_LIGHT_WEIGHT, _USUAL_WEIGHT = 2, 20
_CANDLES_PER_WEIGHT, _PAYMENTS_PER_WEIGHT, _MOST_PAYMENTS = 60, 20, 500
_BUILDER_COIN = re.compile(r"([A-Z0-9]+)[-:](?!(?:USD[A-Z]?0?|PERP)\b)([A-Z0-9]+)(/.+)?")


def weight(path: str, params: Mapping[str, Any]) -> float:
    """Of a request, with as many rows as its range can bring. ccxt charges far less than the venue."""
    if params.get("type") == "candleSnapshot":
        asked = params["req"]
        rows = (asked["endTime"] - asked["startTime"]) // length_ms(asked["interval"]) + 1
        return _USUAL_WEIGHT + ceil(rows / _CANDLES_PER_WEIGHT)
    if params.get("type") == "fundingHistory":
        rows = min((params["endTime"] - params["startTime"]) // HOUR_MS + 1, _MOST_PAYMENTS)
        return _USUAL_WEIGHT + ceil(rows / _PAYMENTS_PER_WEIGHT)
    return _LIGHT_WEIGHT if params.get("type") in _LIGHT_REQUESTS else _USUAL_WEIGHT


def builder_coin(name: str) -> tuple[str, str] | None:
    """The coin and the rest of a name such as xyz:TSLA or XYZ-TSLA/USDC, which is on a builder's market."""
    match = _BUILDER_COIN.fullmatch(name.strip().upper())
    return (f"{match[1]}-{match[2]}", match[3] or "") if match else None


async def fetch_mids(api: Any, symbols: list[str]) -> dict[str, dict[str, float]]:
    """Tickers that hold the mid price alone, for a tenth of the weight of ccxt's."""
    markets = {symbol: api.market(symbol)["info"] for symbol in symbols}
    mids: dict[str, str] = {}
    for dex in sorted({market.get("dex", "") for market in markets.values()}):
        mids |= await api.publicPostInfo({"type": "allMids"} | ({"dex": dex} if dex else {}))
    return {
        symbol: {"last": float(mids[market["name"]])}
        for symbol, market in markets.items()
        if market["name"] in mids
    }
